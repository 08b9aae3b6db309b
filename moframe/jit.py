"""One way to compile kernels. numba is imported only by the plugins that ask for this."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba at the first call, and keep the machine code on disk.

    Sums may be reordered so that they vectorize, but NaN and infinity keep their meaning. The
    cache watches only the function's own file, so a kernel calls no kernel of another file.
    """
    from numba import njit

    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "nogil": True}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, njit(**options)(function))
