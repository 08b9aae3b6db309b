"""One way to compile kernels. numba is imported only by the plugins that ask for this."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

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
    from numba import config, njit

    from moframe.support.jit_cache import enable_caching

    if config.DISABLE_JIT:
        return _interpreted(function)
    kernel = njit(fastmath=liberties, error_model="numpy", nogil=True)(function)
    enable_caching(kernel)
    return cast(Function, kernel)


def _interpreted(function: Function) -> Function:
    """Kernels rely on NaN and infinity, where NumPy would warn and a Python float would raise."""

    @wraps(function)
    def kernel(*arguments: object, **options: object) -> object:
        with np.errstate(all="ignore"):
            return function(
                *(np.float64(a) if type(a) is float else a for a in arguments), **options
            )

    return cast(Function, kernel)
