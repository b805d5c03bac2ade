"""Which torch device to use, and how to get its speed."""

import torch

from streamvos.core.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    """Resolves --device to a torch device that works. "auto" is CUDA where there is one, and otherwise the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Device {name!r} is not available on this computer. Use --device auto, or cpu.") from error
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """Chooses half precision where the hardware has it natively, and otherwise float32, since emulation is slow."""
    if device.type != "cpu":
        return torch.float16
    cpu_has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16")
    torch_uses_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"  # it can be told to do without
    return torch.bfloat16 if cpu_has_bfloat16 and torch_uses_avx512 else torch.float32


def has_fast_int8(device: torch.device) -> bool:
    """Tells whether 8-bit integers are the quickest arithmetic that this device has."""
    has_avx = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return fast_dtype(device) == torch.float32 and has_avx and torch.backends.mkldnn.is_available()


def autocast(device: torch.device) -> torch.autocast:
    """Makes a context in which networks run in mixed precision, if that is quicker on this device."""
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
