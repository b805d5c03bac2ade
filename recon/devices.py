"""The torch device, and threads that use it."""

import ctypes
import platform
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import torch


def choose_device(name: str = "auto") -> torch.device:
    """Raises LookupError if there is no such device."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise LookupError(name) from error
    return device


def torch_workers(count: int, threads_each: int) -> ThreadPoolExecutor:
    """torch keeps a thread count for each thread, but setting one also sets the default, which is put back."""
    default, started, pool = torch.get_num_threads(), Barrier(count), ThreadPoolExecutor(count)

    def start(_: int) -> None:
        torch.get_num_threads()  # its first use in a thread applies the default
        torch.set_num_threads(threads_each)
        started.wait()

    list(pool.map(start, range(count)))
    torch.set_num_threads(default)
    return pool


def keep_freed_memory() -> None:
    """glibc hands each large block back to the system when it is freed, and faulting it in again for the next picture
    takes a tenth of a run. This keeps up to 200 MB for reuse."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold, mallopt = -3, -1, ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 200 * 2**20)
