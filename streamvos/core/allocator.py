"""Tunes the C library's allocator for work on pictures."""

import ctypes
import platform

# mallopt's parameters, as malloc.h numbers them.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MIB = 2**20


def keep_freed_memory() -> None:
    """Makes glibc keep up to 200 MB of freed memory for reuse. Does nothing with another C library.

    glibc hands each large block back to the system when it is freed, and faulting it in again for the next picture
    takes a tenth of a run.
    """
    library, _version = platform.libc_ver()
    if library != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
    mallopt(_M_TRIM_THRESHOLD, 200 * _MIB)
