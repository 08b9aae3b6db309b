"""The region of interest: the part of the objective space that `within=` asks for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, index_of
from moframe.problems.base import Problem
from moframe.problems.tolerances import exceeds, usual_values
from moframe.support.inputs import Array, as_array
from moframe.support.output import readable

Interval: TypeAlias = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False)
class Region:
    """floors <= f <= caps, with every objective minimized. An open side is infinite."""

    floors: Array
    caps: Array
    usual: Callable[[], Array] | None = None
    """Some rows of objectives, by which to tell rounding at a side of 0."""

    @classmethod
    def of(cls, within: object, problem: Problem) -> Self | None:
        """From (low, high) in the user's signs, by name. None if that leaves every side open."""
        if not isinstance(within, Mapping):
            raise InputError(f"within must be like {{'cost': (None, 100)}}, not {within!r}.")
        sides = np.tile([-np.inf, np.inf], (problem.n_obj, 1))
        for name, pair in within.items():
            sides[index_of(name, problem.objective_names, "objective")] = interval(pair, name)
        floors, caps = np.sort(sides * problem.signs[:, None]).T
        if not np.isfinite(sides).any():
            return None
        return cls(floors, caps, partial(usual_values, problem, slice(problem.n_obj)))

    @property
    def has_floors(self) -> bool:
        return bool((self.floors > -np.inf).any())

    def violations(self, F: Array) -> Array:
        """By how much each objective is above its cap, or 0 if that is only rounding."""
        return np.where(exceeds(F - self.caps, self.caps, self.usual), F - self.caps, 0)

    def below_floors(self, F: Array, slack: Array | float = 0.0) -> NDArray[np.bool_]:
        """Whether each objective is better than the region allows."""
        return exceeds(self.floors - slack - F, self.floors, self.usual)

    def holds(self, F: Array) -> NDArray[np.bool_]:
        """Whether each row of F is inside."""
        return np.asarray(~((self.violations(F) > 0) | self.below_floors(F)).any(axis=-1))

    @property
    def sides(self) -> tuple[NDArray[np.intp], Array, Array]:
        """The finite ones, as sign × (f[objective] − level) <= 0."""
        levels, k = np.append(self.caps, self.floors), len(self.caps)
        finite = np.flatnonzero(np.isfinite(levels))
        return finite % k, np.where(finite < k, 1.0, -1.0), levels[finite]

    def with_sides(self, values: Array, place: int) -> Array:
        """Rows of `evaluate`, with the sides as further inequalities before a column."""
        objectives, signs, levels = self.sides
        sides = signs * (values[:, objectives] - levels)
        return np.hstack([values[:, :place], sides, values[:, place:]])

    def by_name(self, problem: Problem) -> dict[str, Interval]:
        """As the user has given it."""
        sides = np.sort(np.column_stack([self.floors, self.caps]) * problem.signs[:, None]).tolist()
        return {
            name: (low if low > -np.inf else None, high if high < np.inf else None)
            for name, (low, high) in zip(problem.objective_names, sides, strict=True)
            if low > -np.inf or high < np.inf
        }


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


def in_words(within: Mapping[str, Interval]) -> str:
    """Such as "80 ≤ cost ≤ 100 and mass ≤ 3"."""
    parts = []
    for name, (low, high) in within.items():
        left = "" if low is None else f"{readable(low, 12)} ≤ "
        parts.append(left + name + ("" if high is None else f" ≤ {readable(high, 12)}"))
    return " and ".join(parts)
