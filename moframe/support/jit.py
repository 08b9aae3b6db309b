"""One way to compile kernels. numba is imported at the first call that needs it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_interpreting: list[None] = [None] * (os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"))

# The seconds that it takes to get machine code, from the disk or from the compiler.
LOADING, COMPILING = 0.5, 20.0
_interpreted_seconds = [0.0]


def compiled(function: Function) -> Function:
    """Compile with numba at the first call, and keep the machine code on disk.

    Sums may be reordered so that they vectorize, but NaN and infinity keep their meaning. A kernel
    may call the kernels of other files in its folder.
    """
    return cast(Function, Compiled(function, {"reassoc", "contract"}))


def compiled_in_order(function: Function) -> Function:
    """`compiled`, with sums left in order. Over scattered entries that beats vector gathers."""
    return cast(Function, Compiled(function, {"contract"}))


def compiled_for(vectorized: Callable[..., Any]) -> Callable[[Function], Function]:
    """`compiled`, for a loop that has a NumPy equivalent, which `interpreted` calls instead."""

    def decorate(loop: Function) -> Function:
        return cast(Function, Compiled(loop, {"reassoc", "contract"}, vectorized))

    return decorate


@contextmanager
def interpreted(when: bool = True, *, until_worth: str | None = None) -> Iterator[None]:
    """Run all kernels of the process as Python. A small job is done before numba would start.

    `until_worth` names a file of kernels. The job is then compiled after all if other kernels have
    been, or if such jobs have by now taken as long as it takes to get that folder's machine code.
    """
    if when and until_worth and not _interpreting:
        spent = np.inf if os.environ.get("NUMBA_DISABLE_JIT") == "0" else _interpreted_seconds[0]
        when = spent < LOADING or (spent < COMPILING and not _is_stored(until_worth))
    if not when:
        yield
        return
    started = time.perf_counter()
    _interpreting.append(None)
    try:
        yield
    finally:
        _interpreting.pop()
        if not _interpreting:
            _interpreted_seconds[0] += time.perf_counter() - started


@cache
def _is_stored(file: str) -> bool:
    """A guess that needs no numba: whether any machine code of the file's folder is on disk."""
    folder, elsewhere = Path(file).parent, os.environ.get("NUMBA_CACHE_DIR")
    if elsewhere:
        return any(Path(elsewhere).glob(f"{folder.name}_*/*.nbi"))
    return any(folder.glob("__pycache__/*.nbi"))


def pointer_to(function: Any, data: object) -> Callable[..., None] | None:
    """A problem's kernel as a function pointer, so that one cached loop serves all of its type."""
    native = getattr(function, "dispatcher", function)
    if "numba" not in sys.modules or not sys.modules["numba"].extending.is_jitted(native):
        return None
    from moframe.support.jit_cache import pointer

    return pointer(native, data)


class Compiled:
    def __init__(
        self,
        function: Callable[..., Any],
        liberties: set[str],
        vectorized: Callable[..., Any] | None = None,
    ) -> None:
        update_wrapper(self, function)
        self._function, self._liberties, self._vectorized = function, liberties, vectorized

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not _interpreting:
            return self._dispatcher(*arguments, **options)
        if self._vectorized:
            return self._vectorized(*arguments, **options)
        # Kernels rely on NaN and infinity, where NumPy would warn and a Python float would raise.
        with np.errstate(all="ignore"):
            scalars = (np.float64(a) if type(a) is float else a for a in arguments)
            return self._function(*scalars, **options)

    @property
    def dispatcher(self) -> Any:
        """numba's own object, or None while kernels are interpreted."""
        return None if _interpreting else self._dispatcher

    @cached_property
    def _numba_type_(self) -> Any:
        """numba's protocol, by which one kernel finds another. That needs no way in from Python."""
        import numba

        self._callee = self._njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)  # it must live
        return numba.typeof(self._callee)

    @cached_property
    def _dispatcher(self) -> Any:
        from moframe.support.jit_cache import enable_caching

        _interpreted_seconds[0] = np.inf
        enable_caching(kernel := self._njit(nogil=True))
        return kernel

    def _njit(self, **options: bool) -> Any:
        from numba import njit

        return njit(fastmath=self._liberties, error_model="numpy", **options)(self._function)
