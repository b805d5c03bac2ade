"""Tunes the C library's allocator for work on pictures."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """glibc hands each large block back to the system when it is freed, and faulting it in again for the next picture
    takes a tenth of a run. This keeps up to 200 MB for reuse."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold, mallopt = -3, -1, ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 200 * 2**20)
