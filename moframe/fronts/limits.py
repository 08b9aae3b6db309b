"""The limits under which a front's designs were found, kept to show beside them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.support.inputs import Array

MOST_LIMITS = 1000  # constraints; of a larger model only the bounds are kept


class Limits(NamedTuple):
    bounds: Array | None = None
    """The variables' lower and upper bounds as two rows, if any is finite."""
    names: tuple[str, ...] = ()
    """Of the constrained quantities."""
    sides: Array | None = None
    """Their floors and ceilings, as two rows."""
    values: Array | None = None
    """A row for each of the front's attempts, and a column for each name."""
    whole: NDArray[np.bool_] | None = None
    """Which variables are integers, if any is."""


def limits_of(problem: Problem, constraints: Array | None) -> Limits:
    """`constraints` are the last columns of `evaluate`. Two sides of one quantity become one."""
    bounds = np.array([problem.lower, problem.upper]) if problem.bounded else None
    whole = problem.integers if problem.has_integers else None
    if constraints is None:
        return Limits(bounds, whole=whole)
    columns = problem.constraint_columns
    places = {name: j for j, name in enumerate(dict.fromkeys(c.output for c in columns))}
    sides = np.tile([[-np.inf], [np.inf]], len(places))
    values = np.empty((len(constraints), len(places)))
    for i, (name, sign, offset) in enumerate(columns):
        values[:, places[name]] = _restored(offset + sign * constraints[:, i], offset)
        sides[[0, 1] if i >= problem.n_ieq_constr else int(sign > 0), places[name]] = offset
    return Limits(bounds, tuple(places), sides, values, whole)


def _restored(values: Array, offset: float) -> Array:
    """Without the digits that were lost beside the offset: 250 + (0.1 − 250) is not 0.1."""
    if not 1e-100 < abs(offset) < 1e100:
        return values
    decimals = 14 - int(np.floor(np.log10(abs(offset))))
    return np.where(
        np.abs(values) < abs(offset), values.clip(-1e100, 1e100).round(decimals), values
    )
