"""Which torch device to use, and how to get its speed."""

import torch

from streamvos.core.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Device {name!r} is not available on this computer. Use --device auto, or cpu.") from error
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it, and torch has not been told to do without. Emulated, it is slow."""
    if device.type != "cpu":
        return torch.float16
    native = torch.cpu.get_capabilities().get("avx512_bf16") and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.bfloat16 if native else torch.float32


def has_fast_int8(device: torch.device) -> bool:
    """Whether 8-bit integers are the quickest that this device has."""
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return fast_dtype(device) == torch.float32 and x86 and torch.backends.mkldnn.is_available()


def autocast(device: torch.device) -> torch.autocast:
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
