"""The region of interest: the part of the objective space that `within=` asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, unknown_name
from moframe.problems.base import Problem
from moframe.support.inputs import EPSILON, Array, as_array
from moframe.support.output import readable

REGION_SIDE = "the region of"  # begins the name of a side that has become an inequality
Interval: TypeAlias = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False)
class Region:
    """floors <= f <= caps, with every objective minimized. An open side is infinite."""

    floors: Array
    caps: Array

    @classmethod
    def of(cls, within: object, problem: Problem) -> Self | None:
        """From (low, high) in the user's signs, by name. None if that leaves every side open."""
        if not isinstance(within, Mapping):
            raise InputError(f"within must be like {{'cost': (None, 100)}}, not {within!r}.")
        sides = np.tile([-np.inf, np.inf], (problem.n_obj, 1))
        for name, pair in within.items():
            sides[index_of(name, problem.objective_names, "objective")] = interval(pair, name)
        floors, caps = np.sort(sides * problem.signs[:, None]).T
        return cls(floors, caps) if np.isfinite(sides).any() else None

    @property
    def has_floors(self) -> bool:
        return bool((self.floors > -np.inf).any())

    def holds(self, F: Array, slack: Array | float = 0.0) -> NDArray[np.bool_]:
        """Whether each row of F is inside."""
        return np.asarray(((self.floors - slack <= F) & (self.caps + slack >= F)).all(axis=-1))

    def by_name(self, problem: Problem) -> dict[str, Interval]:
        """As the user has given it."""
        sides = np.sort(np.column_stack([self.floors, self.caps]) * problem.signs[:, None]).tolist()
        return {
            name: (low if low > -np.inf else None, high if high < np.inf else None)
            for name, (low, high) in zip(problem.objective_names, sides, strict=True)
            if low > -np.inf or high < np.inf
        }

    @property
    def sides(self) -> tuple[NDArray[np.intp], Array, Array]:
        """The finite ones, floors last, as sign × (f[objective] − level) <= 0."""
        levels, k = np.append(self.caps, self.floors), len(self.caps)
        finite = np.flatnonzero(np.isfinite(levels))
        return finite % k, np.where(finite < k, 1.0, -1.0), levels[finite]


def interval(pair: Any, name: str) -> tuple[float, float]:
    """A user's (low, high), in which None leaves a side open."""
    if not (isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2):
        raise InputError(
            f"The limits of {name!r} must be (low, high), as in (None, 100), not {pair!r}."
        )
    low, high = (
        default
        if side is None
        else float(as_array(side, f"A limit of {name!r}", ndim=0, allow="infinite"))
        for side, default in zip(pair, (-np.inf, np.inf), strict=True)
    )
    if not (low <= high and low < np.inf and high > -np.inf):
        raise InputError(f"No value of {name!r} lies between {low:g} and {high:g}.")
    return low, high


def rounding(values: Array) -> Array:
    """By how much each value may pass a limit, as 0.1 + 0.2 passes 0.3. Columns go apart."""
    sizes = np.abs(np.nan_to_num(values))
    return np.asarray(16 * EPSILON * (sizes + (np.median(sizes, axis=0) if len(sizes) else 0)))


def in_words(within: Mapping[str, Interval]) -> str:
    """Such as "80 ≤ cost ≤ 100 and mass ≤ 3"."""
    parts = []
    for name, (low, high) in within.items():
        left = "" if low is None else f"{readable(low, 12)} ≤ "
        parts.append(left + name + ("" if high is None else f" ≤ {readable(high, 12)}"))
    return " and ".join(parts)


def index_of(name: object, names: Sequence[str], kind: str) -> int:
    if name not in names:
        raise InputError(unknown_name(kind, str(name), names))
    return names.index(name)
