"""BLAS threads, for solvers whose matrices are small."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_lock, _holders, _allowed = Lock(), list[None](), list[int]()


@contextmanager
def single_threaded(when: bool = True) -> Iterator[int]:
    """Hold NumPy's and SciPy's BLAS to one thread. Yields how many threads they had.

    On small matrices threads cost more than they save. The two libraries also keep a pool each,
    whose idle threads spin and take the cores from the other's.
    """
    if not when:
        yield 1
        return
    with _lock:  # the setting is global, so the last of several threads to leave restores it
        if not _holders:
            _allowed[:] = [pool.num_threads for pool in _pools()]
            for pool in _pools():
                pool.set_num_threads(1)
        _holders.append(None)
    try:
        yield min(_allowed, default=1)
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                for pool, count in zip(_pools(), _allowed, strict=True):
                    pool.set_num_threads(count)


@cache
def _pools() -> list[Any]:
    import scipy.linalg  # noqa: F401 (only a library that is loaded can be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)
