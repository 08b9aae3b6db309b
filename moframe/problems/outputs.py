"""What a user's function returns, as real numbers or else as a message that names the fault."""

from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.support.inputs import Array


def real_numbers(array: Any, name: str) -> Array:
    """A copy as floats. NumPy alone would make NaN of None, and drop an imaginary part."""
    if array.dtype.kind == "c":
        return np.where(array.imag == 0, array.real, np.nan)  # as of (−1.0) ** 0.5: undefined
    if array.dtype.kind == "O" and any(item is None for item in array.flat):
        raise InputError(f"{name} returned None in place of a number.")
    return np.array(array, dtype=float)


def truth_values(name: str) -> str:
    return (
        f"{name} gives True or False, but a constraint must be a number that is at most 0 where "
        "it holds: write x[0] - 0.5 for x[0] <= 0.5."
    )
