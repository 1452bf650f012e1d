"""Keeps a folder to one process."""

import fcntl
import os
from pathlib import Path

from trapline.errors import StoreError


def lock_folder(path: Path) -> int:
    """Returns a descriptor, whose closing ends the lock. It takes no room on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise StoreError(f"another Trapline is already running on {path}") from None
    return descriptor
