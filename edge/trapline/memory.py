"""Hands back to Linux the memory that a station no longer needs."""

import ctypes
import mmap
import platform
from collections.abc import Collection
from pathlib import Path

LARGE_BYTES = 4_000_000
"""Larger blocks go back at once. Not a raw 1080p frame: fresh pages for each would cost CPU."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def slim_down(models: Collection[Path]) -> None:
    """Call it once the models are loaded, and before the sensors start."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    # Otherwise each thread keeps a heap of its own, as large as the most frames that it ever held.
    libc.mallopt(_M_ARENA_MAX, 1)
    libc.mallopt(_M_MMAP_THRESHOLD, LARGE_BYTES)
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * LARGE_BYTES)
    libc.malloc_trim(0)
    # LiteRT has repacked the weights. What it still needs of a file, it reads again.
    files = tuple(f" {path.resolve()}" for path in models)
    for mapping in Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines():
        span, access, *_ = mapping.split()
        if mapping.endswith(files) and "w" not in access:
            start, end = (int(address, 16) for address in span.split("-"))
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
