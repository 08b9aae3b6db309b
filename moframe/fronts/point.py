"""The record of one subproblem, and of many as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from moframe.solvers.base import Status
from moframe.support.inputs import Array


@dataclass(slots=True, eq=False)
class Point:
    x: Array
    """NaN if the solver gave no usable point."""
    f: Array
    """The objectives at x, as the core evaluated them."""
    status: Status
    weights: Array
    """Each objective's weight in the subproblem; the largest, where it had several rows.

    All are 0 for a point that a search found outside any subproblem.
    """
    caps: Array
    """The bound on each objective in the subproblem, or infinity."""
    gap: float | None
    """A proved bound on how far the subproblem's value at x is above its minimum, or None."""
    iterations: int
    evaluations: int
    message: str

    @property
    def feasible(self) -> bool:
        return self.status.solved or self.status is Status.LIMIT


FIELDS = tuple(field.name for field in fields(Point))


@dataclass(frozen=True, eq=False)
class Points(Sequence[Point]):
    """An array for each field of Point, with a row for each point. No gap is an infinite one."""

    x: Array
    f: Array
    status: NDArray[np.str_]
    weights: Array
    caps: Array
    gap: Array
    iterations: NDArray[np.int_]
    evaluations: NDArray[np.int_]
    message: NDArray[np.object_]

    @classmethod
    def of(cls, points: Sequence[Point]) -> "Points":
        if isinstance(points, Points):
            return points
        columns: dict[str, Any] = {name: [getattr(p, name) for p in points] for name in FIELDS}
        columns["gap"] = [np.inf if gap is None else gap for gap in columns["gap"]]
        columns["message"] = np.array(columns["message"], dtype=object)
        return cls(*map(np.asarray, columns.values()))

    @classmethod
    def join(cls, tables: Sequence["Points"]) -> "Points":
        if len(tables) == 1:
            return tables[0]
        return cls(*(np.concatenate([getattr(t, name) for t in tables]) for name in FIELDS))

    @property
    def solved(self) -> NDArray[np.bool_]:
        return np.asarray((self.status == "optimal") | (self.status == "converged"))

    def __len__(self) -> int:
        return len(self.status)

    @overload
    def __getitem__(self, i: int) -> Point: ...
    @overload
    def __getitem__(self, i: slice | NDArray[np.intp]) -> "Points": ...
    def __getitem__(self, i: int | slice | NDArray[np.intp]) -> "Point | Points":
        if isinstance(i, slice | np.ndarray):
            return Points(*(getattr(self, name)[i] for name in FIELDS))
        gap = float(self.gap[i])
        return Point(
            self.x[i], self.f[i], Status(self.status[i]), self.weights[i], self.caps[i],
            gap if gap < np.inf else None, int(self.iterations[i]), int(self.evaluations[i]),
            self.message[i],
        )  # fmt: skip
