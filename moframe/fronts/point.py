"""The record of one subproblem, and of many as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import compress
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.storage import Parts, require
from moframe.solvers.base import Status
from moframe.support.inputs import Array

MOST_CONSTRAINTS = 1000  # of a larger model, points do not keep their values

NO_DESIGN_YET = "it reached a limit before it had a feasible design"
NONE_ACTIVE = np.array([frozenset()])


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
    constraints: Array = field(default_factory=lambda: np.empty(0), repr=False)
    """In a run, the last columns of `evaluate`. On a front, the outputs that those limit."""
    corner: bool = False
    """Whether a front of two objectives passes from one piece to the next here."""
    active: frozenset[str] = field(default=frozenset(), repr=False)
    """On a front, the limited outputs that are on a limit at this design."""
    _seal: object = field(default=None, init=False, repr=False)
    """That of the checker which it has passed. An altered copy does not inherit it."""

    @property
    def feasible(self) -> bool:
        """Whether x meets all constraints, be it optimal or not."""
        return self.status.solved or self.status is Status.LIMIT

    @property
    def cut_short(self) -> bool:
        """Whether its solve has reached a limit, with a design or without."""
        return self.status is Status.LIMIT or self.message == NO_DESIGN_YET


FIELDS = tuple(column.name for column in fields(Point) if column.init)
_STORED_AS_ARRAYS = FIELDS[: FIELDS.index("message")]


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
    constraints: Array
    corner: NDArray[np.bool_]
    active: NDArray[np.object_]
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
        table = cls(*map(np.asarray, columns.values()))
        return sealed(table, seals.pop() if len(seals) == 1 else None)

    @classmethod
    def of_designs(cls, X: Array, F: Array, n_constraints: int = 0) -> Self:
        """Unchecked points that answer no subproblem."""
        count = len(X)
        return cls(
            x=X,
            f=F,
            status=np.full(count, Status.CONVERGED.value),
            weights=np.zeros(F.shape),
            caps=np.full(F.shape, np.inf),
            gap=np.full(count, np.inf),
            iterations=np.zeros(count, int),
            evaluations=np.zeros(count, int),
            message=np.full(count, "", object),
            constraints=np.full((count, n_constraints), np.nan),
            corner=np.zeros(count, bool),
            active=NONE_ACTIVE.repeat(count),
        )

    @classmethod
    def join(cls, tables: Sequence["Points"]) -> "Points":
        """Their rows as one table, which is the caller's to change."""
        if len(tables) == 1:
            tables[0].x.setflags(write=True)
            tables[0].f.setflags(write=True)
            return sealed(tables[0], None)
        return cls(*(np.concatenate([getattr(t, name) for t in tables]) for name in FIELDS))

    def stored(self, output_names: Sequence[str]) -> dict[str, Any]:
        parts = {f"point_{name}": getattr(self, name) for name in _STORED_AS_ARRAYS}
        parts["messages"] = list(map(str, self.message))
        if output_names:
            parts["limit_values"] = self.constraints
            marks = [[name in active for name in output_names] for active in self.active]
            parts["limit_active"] = np.array(marks, bool).reshape(self.constraints.shape)
        parts["corner_points"] = np.flatnonzero(self.corner).tolist() or None
        return parts

    @classmethod
    def restored(cls, parts: Parts, n_var: int, n_obj: int, output_names: Sequence[str]) -> Self:
        messages = parts.texts("messages")
        count, corners = len(messages), parts.value("corner_points", list, [])
        require(set(corners) <= set(range(count)))
        n_outputs, constraints = len(output_names), np.empty((count, 0))
        if n_outputs:
            constraints = parts.array("limit_values", (count, n_outputs))
        marks = parts.array("limit_active", constraints.shape, "b", default=np.zeros((count, 0)))
        if count == 0:  # its columns may be flat
            for name in _STORED_AS_ARRAYS:
                require(parts.arrays.pop(f"point_{name}").size == 0)
            return cls.of_designs(np.empty((0, n_var)), np.empty((0, n_obj)), n_outputs)
        points = cls(
            x=parts.array("point_x", (count, n_var)),
            f=parts.array("point_f", (count, n_obj)),
            status=parts.array("point_status", (count,), "U"),
            weights=parts.array("point_weights", (count, n_obj)),
            caps=parts.array("point_caps", (count, n_obj)),
            gap=parts.array("point_gap", (count,)),
            iterations=parts.array("point_iterations", (count,)),
            evaluations=parts.array("point_evaluations", (count,)),
            message=np.array(messages, dtype=object),
            constraints=constraints,
            corner=np.isin(np.arange(count), corners),
            active=named_marks(marks, output_names),
        )
        require(set(points.status.tolist()) <= set(Status))
        require(np.isfinite([points.iterations, points.evaluations]).all())
        return points

    def unproved(self) -> "Points":
        """Without their gaps, and so with none `optimal`."""
        statuses = np.where(self.status == Status.OPTIMAL, Status.CONVERGED, self.status)
        return replace(self, status=statuses, gap=np.full(len(self), np.inf))

    @property
    def feasible(self) -> NDArray[np.bool_]:
        """Whether each x meets all constraints, be it optimal or not."""
        return np.asarray(self.solved | (self.status == "limit"))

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
            x=self.x[i],
            f=self.f[i],
            status=Status(self.status[i]),
            weights=self.weights[i],
            caps=self.caps[i],
            gap=gap if gap < np.inf else None,
            iterations=int(self.iterations[i]),
            evaluations=int(self.evaluations[i]),
            message=self.message[i],
            constraints=self.constraints[i],
            corner=bool(self.corner[i]),
            active=self.active[i],
        )
        return sealed(point, self._seal)


def named_marks(marks: NDArray[np.bool_], names: Sequence[str]) -> NDArray[np.object_]:
    """For each row, the set of the names that it marks."""
    return np.array([frozenset(compress(names, row)) for row in marks.tolist()], object)


Checked = TypeVar("Checked", Point, Points)


def sealed(points: Checked, seal: object) -> Checked:
    object.__setattr__(points, "_seal", seal)
    if seal is not None:
        points.x.setflags(write=False)
        points.f.setflags(write=False)
    return points
