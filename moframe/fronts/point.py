"""The record of one subproblem, and of many as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from moframe.solvers.base import Status
from moframe.support.inputs import Array


@dataclass(frozen=True, slots=True, eq=False)
class Point:
    """A checked answer to one subproblem.

    Attributes:
        x, f: The design and its objectives.
        status, message: How the solve ended, and why if it failed.
        gap: A proved bound on how far the subproblem's value is above its minimum, or None.
        weights, caps: The subproblem's weight and upper bound for each objective.
        iterations, evaluations: What the solve cost.
    """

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
    _seal: object = field(default=None, init=False, repr=False)
    """That of the checker which it has passed. An altered copy does not inherit it."""

    @property
    def feasible(self) -> bool:
        """Whether x meets all constraints, be it optimal or not."""
        return self.status.solved or self.status is Status.LIMIT


FIELDS = tuple(column.name for column in fields(Point) if column.init)


@dataclass(frozen=True, eq=False)
class Points(Sequence[Point]):
    """A sequence of points that also gives each field as an array. A missing gap is infinite."""

    x: Array
    f: Array
    status: NDArray[np.str_]
    weights: Array
    caps: Array
    gap: Array
    iterations: NDArray[np.int_]
    evaluations: NDArray[np.int_]
    message: NDArray[np.object_]
    _seal: object = field(default=None, init=False, repr=False)

    @classmethod
    def of(cls, points: Sequence[Point]) -> "Points":
        """The table of some points."""
        if isinstance(points, Points):
            return points
        columns: dict[str, Any] = {name: [getattr(p, name) for p in points] for name in FIELDS}
        columns["gap"] = [np.inf if gap is None else gap for gap in columns["gap"]]
        columns["message"] = np.array(columns["message"], dtype=object)
        seals = {point._seal for point in points}
        return sealed(
            cls(*map(np.asarray, columns.values())), seals.pop() if len(seals) == 1 else None
        )

    @classmethod
    def join(cls, tables: Sequence["Points"]) -> "Points":
        """Their rows as one table, which is the caller's to change."""
        if len(tables) == 1:
            columns = [getattr(tables[0], name) for name in FIELDS]
            for column in columns[:2]:
                column.setflags(write=True)
            return cls(*columns)
        return cls(*(np.concatenate([getattr(t, name) for t in tables]) for name in FIELDS))

    @property
    def solved(self) -> NDArray[np.bool_]:
        """Whether each is `optimal` or `converged`."""
        return np.asarray((self.status == "optimal") | (self.status == "converged"))

    @property
    def all_proved(self) -> bool:
        """Whether all are `optimal`."""
        return bool((self.status == "optimal").all())

    def __len__(self) -> int:
        return len(self.status)

    @overload
    def __getitem__(self, i: int) -> Point: ...
    @overload
    def __getitem__(self, i: slice | NDArray[np.intp]) -> "Points": ...
    def __getitem__(self, i: int | slice | NDArray[np.intp]) -> "Point | Points":
        if isinstance(i, slice | np.ndarray):
            return sealed(Points(*(getattr(self, name)[i] for name in FIELDS)), self._seal)
        gap = float(self.gap[i])
        point = Point(
            self.x[i], self.f[i], Status(self.status[i]), self.weights[i], self.caps[i],
            gap if gap < np.inf else None, int(self.iterations[i]), int(self.evaluations[i]),
            self.message[i],
        )  # fmt: skip
        return sealed(point, self._seal)


Checked = TypeVar("Checked", Point, Points)


def sealed(points: Checked, seal: object) -> Checked:
    object.__setattr__(points, "_seal", seal)
    if seal is not None:
        points.x.setflags(write=False)
        points.f.setflags(write=False)
    return points
