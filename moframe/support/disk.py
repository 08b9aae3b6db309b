"""Holding a file for one process, and getting it onto the device, on any system."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """BlockingIOError if another holds it. The system frees it however the process ends.

    So a file system that has no such locks, as on some clusters, is left unlocked.
    """
    with path.open("ab") as file:
        if sys.platform == "win32":
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError:
                raise BlockingIOError from None
            yield
            return
        for lock in (fcntl.flock, fcntl.lockf):
            try:
                lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except (BlockingIOError, PermissionError):
                raise BlockingIOError from None
            except OSError:
                continue
        holder = os.getpid()
        try:
            yield
        finally:
            if os.getpid() == holder:  # a forked child shares the lock, and would keep it
                with suppress(OSError):
                    lock(file, fcntl.LOCK_UN)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # whose fsync stops at the drive's cache
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
