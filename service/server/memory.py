"""Tunes the C allocator for processes that make and drop large arrays all day."""

import ctypes
from contextlib import suppress

# glibc's option numbers.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """By default each batch's few megabytes go back to the system, to be faulted in again."""
    with suppress(AttributeError):  # another C library
        set_option = ctypes.CDLL(None).mallopt
        set_option(M_MMAP_THRESHOLD, 32 << 20)
        set_option(M_TRIM_THRESHOLD, 64 << 20)
        set_option(M_TOP_PAD, 16 << 20)
