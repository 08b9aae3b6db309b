"""One way to compile kernels. numba is imported only by the plugins that ask for this."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba at the first call, and keep the machine code on disk.

    Sums may be reordered so that they vectorize, but NaN and infinity keep their meaning. A kernel
    may call the kernels of other files in its folder.
    """
    return _compile(function, {"reassoc", "contract"})


def compiled_in_order(function: Function) -> Function:
    """`compiled`, with sums left in order. Over scattered entries that beats vector gathers."""
    return _compile(function, {"contract"})


def _compile(function: Function, liberties: set[str]) -> Function:
    from numba import njit

    kernel = njit(fastmath=liberties, error_model="numpy", nogil=True)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel.enable_caching()
        # numba watches only the function's own file, and would miss a change in a callee's.
        own_key, folder = kernel._cache._index_key, Path(inspect.getfile(function)).parent
        kernel._cache._index_key = lambda *arguments: (*own_key(*arguments), _digest(folder))
    return cast(Function, kernel)


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).hexdigest()
