"""What a user's function returns, as real numbers or else as a message that names the fault."""

from typing import Any

import numpy as np

from moframe.errors import InputError, ModelError
from moframe.problems.probing import Probed
from moframe.support.inputs import Array


def checked_result(problem: Probed, result: Any, shape: tuple[int, int], method: str) -> Array:
    """What a problem's `evaluate` or `jacobian` has returned."""
    if type(result) is np.ndarray and result.dtype.char == "d" and result.shape == shape:
        return result
    name, cells = f"{type(problem).__name__}.{method}", np.asarray(result, dtype=object)
    if cells.shape != shape:
        found = "None" if result is None else cells.shape
        each = "x" if method == "evaluate" else "value"
        raise InputError(
            f"{name} must return shape {shape}, a row for each {each}, but returned {found}."
        )
    constraints = cells[:, problem.n_obj :] if method == "evaluate" else cells[:0]
    if any(isinstance(cell, bool | np.bool_) for cell in constraints.flat):
        raise ModelError(truth_values(name))
    return real_numbers(np.asarray(result), name)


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
