"""Numbers from users, checked once at the door. Past a limit they are refused before any work."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError, PluginError

Array: TypeAlias = NDArray[np.float64]

EPSILON = float(np.finfo(float).eps)

MOST_VARIABLES = 10**7
MOST_OBJECTIVES = 100
MOST_POINTS = 10**6
MOST_CELLS = 10**9
"""Points times variables, of which a front holds one float each."""


def as_array(
    values: ArrayLike,
    name: str,
    *,
    ndim: int | None = None,
    allow: Literal["finite", "infinite", "nan"] = "finite",
) -> Array:
    """`values` as real floats, of which `allow` names the worst. It may share their memory."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InputError(f"{name} has masked values; fill or drop them first.")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":  # NumPy would drop the imaginary part, or the unit of time
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        wanted = "a number" if ndim == 0 else "a rectangular array of real numbers"
        raise InputError(f"{name} must be {wanted}.") from None
    if ndim is not None and array.ndim != ndim:
        shape = {0: "a number", 1: "a vector", 2: "a matrix"}[ndim]
        raise InputError(f"{name} must be {shape}, but its shape is {array.shape}.")
    if allow == "nan":
        return array
    good = ~np.isnan(array) if allow == "infinite" else np.isfinite(array)
    if not good.all():
        index = tuple(np.argwhere(~good)[0].tolist())
        what = "NaN" if np.isnan(array[index]) else "infinite"
        raise InputError(f"{name}{list(index) if index else ''} is {what}.")
    return array


def require_positive(value: object, name: str) -> None:
    """Raise an InputError unless the value is a positive, finite number."""
    if not (
        isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf
    ):
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def require_count(value: object, name: str, *, least: int = 1) -> None:
    """Raise an InputError unless the value is a whole number of at least `least`."""
    if not (isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def has_names(given: Any) -> bool:
    """Whether it is a dictionary, or a Series or DataFrame whose labels are texts."""
    labels = given.keys() if hasattr(given, "keys") else ()
    return isinstance(given, Mapping) or any(isinstance(label, str) for label in labels)


def weight_rows(weights: ArrayLike) -> Array:
    rows = np.array(as_array(weights, "weights"), ndmin=2)
    if rows.ndim != 2 or rows.size == 0:
        raise InputError("weights must have one or more rows, with a weight per objective.")
    if (least := rows.min()) < 0:
        raise InputError(f"Weights cannot be negative, but one is {least:g}.")
    if least == 0 and not rows.any(axis=1).all():
        raise InputError("Every row of weights needs a positive weight, but one is all zero.")
    return rows


def require_at_most(count: int, most: int, name: str) -> None:
    if count > most:
        raise InputError(f"{name} may be at most {most:,}, but is {count:,}.")


def require_interface(subclass: type, base: type) -> None:
    """A plugin's flags must stay flags, and its methods methods.

    A method in a flag's place would count as True whatever it returns, and so as a promise.
    """
    for name, usual in vars(base).items():
        if name.startswith("_") or callable(getattr(subclass, name)) == callable(usual):
            continue
        member = f"{subclass.__name__}.{name}"
        if callable(usual):
            raise PluginError(f"{member} must be a method, as in {base.__name__}.")
        raise PluginError(f"{member} must be a value, as in `{name} = {usual!r}`, and no method.")
