"""Which torch device to use, and how to get its speed."""

import logging
from functools import cache

import torch
import torch.nn.functional as F

from streamvos.core.errors import InputError
from streamvos.core.int8_product import int8_product_works

log = logging.getLogger("streamvos")


def device_fault(name: str) -> str | None:
    """Computes a convolution and a matrix product on a device, and says what went wrong. None if nothing did.

    torch calls a GPU available even if its build has no kernels for that card.
    """
    try:
        device = torch.device(name)
        ones = torch.ones(1, 8, 4, 4, device=device, dtype=fast_dtype(device))
        sums = F.conv2d(ones, ones).view(1, 1) @ ones.view(1, -1)
        is_right = sums.cpu().eq(ones.numel()).all()
    except (RuntimeError, AssertionError, ImportError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None if is_right else "it computes wrong sums"


@cache
def _automatic_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := device_fault("cuda"):
        log.warning("The GPU does not work with this build of torch (%s). Using the CPU.", fault)
        return torch.device("cpu")
    return torch.device("cuda")


def choose_device(name: str = "auto") -> torch.device:
    """Resolves --device to a torch device that works. "auto" is CUDA if that passes a trial, and otherwise the CPU."""
    if name == "auto":
        return _automatic_device()
    if fault := device_fault(name):
        raise InputError(f"Device {name!r} is not available on this computer ({fault}). Use --device auto, or cpu.")
    return torch.device(name)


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
    has_onednn = torch.backends.mkldnn.is_available()
    return fast_dtype(device) == torch.float32 and has_avx and has_onednn and int8_product_works()


def autocast(device: torch.device) -> torch.autocast:
    """Makes a context in which networks run in mixed precision, if that is quicker on this device."""
    dtype = fast_dtype(device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
