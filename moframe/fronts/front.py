"""A Pareto front, with the record of every attempt that led to it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError, unknown_name
from moframe.fronts import indicators, selection, storage
from moframe.fronts.band import Band
from moframe.fronts.conditions import meets
from moframe.fronts.dominance import non_dominated
from moframe.fronts.limits import Limits
from moframe.fronts.member import Member
from moframe.fronts.point import FIELDS, Point, Points
from moframe.fronts.sandwich import facets
from moframe.fronts.trade_offs import normals
from moframe.problems.interest import Interval, index_of
from moframe.support.inputs import Array, as_array, weight_rows
from moframe.support.labels import Options, distinct
from moframe.support.output import spreadsheet_text, write_files

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Front:
    """The non-dominated points that a run has found, sorted by the first objective.

    It is a sequence of points. `front[3]` is one, `front[mask]` and `front.where(...)` are smaller
    fronts, and `front["cost"]` is a column. `select` picks a point, and `report` shows them all.

    Attributes:
        F, X: The objectives, in the user's signs, and the variables: a row for each point.
        members: Those points as a table, with each one's status and duality gap.
        points: Every attempt of the run in order, with those that failed or are dominated.
        error_bound: The proved distance from the true front, as a share of `ranges`, or None.
        complete: Whether it is proved to hold every non-dominated objective vector.
        within: The region that it was solved in, to which those two refer. Empty for the whole.
        partial: Whether a budget or Ctrl-C ended the run early.
        evaluations, failures: How often the problem was evaluated, and how often that failed.
    """

    def __init__(
        self,
        points: Sequence[Point],
        objective_names: Sequence[str],
        variable_names: Sequence[str],
        solver: str,
        *,
        order: NDArray[np.intp] | None = None,
        signs: Array | None = None,
        ranges: Array | None = None,
        planes: Array | None = None,
        evaluations: int = 0,
        failures: int = 0,
        partial: bool = False,
        complete: bool = False,
        choice_labels: Mapping[int, Sequence[object]] | None = None,
        enclosure_width: float | None = None,
        corner_points: Sequence[int] = (),
        limits: Limits | None = None,
        weights_are_normals: bool = False,
        within: Mapping[str, Interval] | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        self.points = Points.of(points)
        """Every attempt in order, with those that failed, repeat another or are dominated."""
        self.objective_names, self.variable_names = tuple(objective_names), tuple(variable_names)
        self.solver, self.evaluations = solver, evaluations
        self.failures = failures
        """How many of the evaluations failed."""
        self.partial = partial
        """Whether a budget or Ctrl-C ended the run early."""
        self.complete = complete
        """Whether it is proved to hold every non-dominated objective vector."""
        self.choice_labels = (
            {j: Options(labels).shown for j, labels in choice_labels.items()}
            if choice_labels
            else {}
        )
        """By a variable's index: what its values 0, 1, … stand for, as numbers or texts."""
        self.order = non_dominated(self.points) if order is None else order
        """Which of the points are on the front."""
        self.signs = np.ones(len(objective_names)) if signs is None else signs
        """−1 for an objective that is maximized. `planes` are in the objectives times these."""
        self.ranges = ranges
        """Of the objectives between the end points, where those were solved for."""
        self.planes = np.empty((0, len(objective_names) + 1)) if planes is None else planes
        """Rows (w, least), each a proof that w·F >= least for every feasible x."""
        self.enclosure_width = enclosure_width
        """The error bound of a nonconvex front, where global solves prove one."""
        self.corner_points = corner_points
        """Which of the points are corners."""
        self.limits = limits or Limits()
        self.weights_are_normals = weights_are_normals
        """Whether the points minimize weighted sums on a convex problem."""
        self.within = dict(within or {})
        """The region that it was solved in, to which `complete` and `error_bound` refer."""
        self.remarks = tuple(remarks)
        """The run's warnings about the front."""

    @cached_property
    def members(self) -> Points:
        """The points on the front, sorted by the first objective."""
        return self.points[self.order]

    @property
    def X(self) -> Array:
        """The variables, a row for each point. A choice is the index of its option."""
        return self.members.x

    @property
    def F(self) -> Array:
        """The objectives in the user's signs, a row for each point."""
        return self.members.f

    @property
    def corners(self) -> NDArray[np.bool_]:
        """Whether each row of X is a corner, on the exact front of a linear or quadratic model."""
        return np.isin(self.order, self.corner_points)

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Member]:
        return map(self._member, range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Member: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | list[int] | list[bool] | NDArray[Any]) -> Front: ...
    def __getitem__(self, key: Any) -> Member | NDArray[Any] | Front:
        if isinstance(key, str):
            return self._column(key)
        if isinstance(key, list) and any(isinstance(item, str) for item in key):
            raise IndexError("A front takes one name at a time; to_frame() has them all.")
        rows = np.arange(len(self))[key if isinstance(key, slice | list) else np.asarray(key)]
        if isinstance(key, tuple) or rows.ndim > 1:
            raise IndexError("A front takes one index, a slice, a mask, or a list of indices.")
        if rows.ndim == 0:
            return self._member(int(rows))
        parts = self._contents._asdict()
        if len(kept := np.unique(rows)) < len(self):  # the proofs were of the whole
            parts |= {"complete": False, "ranges": None, "enclosure_width": None}
        parts["order"] = self.order[kept]
        return Front(**parts)

    def where(self, limits: Mapping[str, object] | None = None, /, **more: object) -> Front:
        """The points within some limits, as in `where(cost=(None, 100), material="steel")`.

        A name is that of an objective, a variable or a limited output; give a dictionary if it is
        no Python name. A limit is `(low, high)`, which includes both and leaves None open, or one
        value, or a set of values. For a choice, a list is a set of options too.
        """
        kept = np.ones(len(self), bool)
        for name, limit in {**(limits or {}), **more}.items():
            column = self._column(name)
            labels = self.choice_labels.get(self._place(name) - len(self.signs))
            kept &= meets(column, limit, name, labels)
        return self[kept]

    def trade_offs(self, of: str, per: str) -> Array:
        """At each point, by how much the objective `of` worsens for each unit that `per` improves.

        Any other objectives are held. The rate is exact where a solve's Lagrange multipliers give
        it, and at a corner it lies between those of the two sides. Otherwise it is estimated from
        the neighbouring points, and is NaN if they are too few.
        """
        return self._trade_offs(of, per, list(range(len(self))))

    def report(self, title: str = "Pareto front") -> bytes:
        """An interactive HTML page that needs no other file and no network."""
        from moframe.fronts.page import page

        return page(self._contents, title, self._band, self._normals)

    def _repr_html_(self) -> str:
        from moframe.fronts.notebook import notebook_view

        return notebook_view(repr(self)[1:-1], self.to_frame(), len(self.signs), self.plot)

    def __repr__(self) -> str:
        kind = "Partial front" if self.partial else "Complete front" if self.complete else "Front"
        return f"<{kind}: {len(self)} points from {len(self.points)} attempts by {self.solver}>"

    @cached_property
    def error_bound(self) -> float | None:
        """Each true Pareto point is matched to within this share of `ranges` by one of ours.

        On a convex front, a mix of our points may be the match.
        """
        if self.enclosure_width is not None:
            return self.enclosure_width
        if self.ranges is None or len(self.planes) == 0 or len(self.signs) > 3 or len(self) == 0:
            return None
        bound = facets(self.F * self.signs, self.planes, self.ranges).depths.max()
        return float(bound + 1e-14) if np.isfinite(bound) else None

    def hypervolume(self, ref: ArrayLike | None = None) -> float:
        """The volume between the front and `ref`, in the user's units.

        The default reference is the nadir plus 10% of the range, so that the ends count.
        """
        F = self.F * self.signs
        if ref is not None:
            return indicators.hypervolume(F, self._vector(ref, "ref", np.nan) * self.signs)
        return (
            indicators.hypervolume(F, F.max(axis=0) + 0.1 * indicators.spans(F)) if len(F) else 0.0
        )

    def igd_plus(self, reference: Front | ArrayLike) -> float:
        """The mean distance by which it falls short of a reference front, in that one's ranges."""
        return indicators.igd_plus(self.F * self.signs, self._reference(reference))

    def epsilon_indicator(self, reference: Front | ArrayLike) -> float:
        """The most by which it falls short of a reference front, in that one's ranges."""
        return indicators.epsilon_indicator(self.F * self.signs, self._reference(reference))

    def select(
        self,
        rule: str | None = None,
        *,
        weights: Mapping[str, float] | ArrayLike | None = None,
        reference: Mapping[str, float] | ArrayLike | None = None,
    ) -> Member:
        """Pick one point: the knee, the best under `weights`, or the best for a `reference`.

        Args:
            rule: "knee", the default, is where the front bulges most towards the ideal point, with
                the objectives scaled to their ranges. On a concave or straight front it is the
                point whose worst objective is best.
            weights: What a unit of each objective is worth, by name or in order. One that is left
                out counts for nothing.
            reference: Wished-for values, by name or in order. If some objectives are left out, it
                is the point that meets the wishes and is best in the rest. Otherwise, or if no
                point meets them, the worst shortfall is least, as a share of its range.
        """
        if isinstance(rule, Mapping):
            raise InputError("Say what the numbers are: select(reference=…) or select(weights=…).")
        if rule not in (None, "knee"):
            raise InputError(unknown_name("rule", str(rule), ["knee"]))
        if sum(choice is not None for choice in (rule, weights, reference)) > 1:
            raise InputError("Select by one of 'knee', weights and reference.")
        if len(self) == 0:
            raise InputError("The front is empty, so there is no point to select.")
        F = self.F * self.signs
        if weights is not None:
            return self[selection.by_weights(F, weight_rows(self._vector(weights, "weights"))[0])]
        if reference is not None:
            return self[
                selection.by_reference(F, self._vector(reference, "reference", np.nan) * self.signs)
            ]
        return self[selection.knee(F)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: the objectives, the status, then the variables."""
        import pandas as pd

        if len(self) and (self.choice_labels or self.limits.whole is not None):
            variables = (self._variable(j, self.X).tolist() for j in range(self.X.shape[1]))
            frame = pd.DataFrame(dict(enumerate([*self.F.T, *variables])))
        else:
            frame = pd.DataFrame(np.hstack([self.F, self.X]))
        frame.insert(self.F.shape[1], "status", self.members.status)
        names = distinct([*self.objective_names, "status", *self.variable_names])
        return frame.set_axis(names, axis="columns")

    def to_csv(self) -> bytes:
        """`to_frame` as CSV, with names and labels that a spreadsheet cannot take for formulas."""
        frame = self.to_frame().rename(columns=spreadsheet_text)
        for j in self.choice_labels:
            name = frame.columns[self.F.shape[1] + 1 + j]
            frame[name] = [spreadsheet_text(c) if isinstance(c, str) else c for c in frame[name]]
        return frame.to_csv(index=False).encode()

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the front. Pass the same `ax` again to overlay fronts."""
        from moframe.fronts.plots import plot_front

        return plot_front(self.members, self.corners, self.objective_names, self._band, ax, label)

    def plot_variables(
        self, ax: Axes | None = None, *, scales: ArrayLike = 1.0, along: Array | None = None
    ) -> Axes:
        """Draw each variable times its scale, against the last objective or a value for each point.

        A scale of 0 hides a variable.
        """
        from moframe.fronts.plots import plot_paths

        scales, n = as_array(scales, "scales"), len(self.variable_names)
        if scales.shape not in ((), (n,)):
            raise InputError(f"scales has shape {scales.shape}, but there are {n} variables.")
        scales = np.broadcast_to(scales, n)
        shown = np.flatnonzero(scales)
        names = [self.variable_names[j] for j in shown]
        paths = self.X[:, shown] * scales[shown]
        along, name = (self.F[:, -1], self.objective_names[-1]) if along is None else (along, "")
        return plot_paths(along, paths, name, names, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Store the whole front, for `moframe.load`."""
        write_files({Path(path): encode(self)})

    @property
    def _band(self) -> Band | None:
        bound, ranges, signs = self.error_bound, self.ranges, self.signs
        if bound is None or ranges is None or self.complete:
            return None
        return Band(bound, -bound * ranges * signs, signs, convex=self.enclosure_width is None)

    @property
    def _contents(self) -> storage.Contents:
        return storage.Contents(*(getattr(self, name) for name in storage.Contents._fields))

    def _member(self, row: int) -> Member:
        point = self.members[row]
        return Member(*(getattr(point, name) for name in FIELDS), _front=self, row=row)

    def _place(self, name: str) -> int:
        """Among the objectives, the variables and the limited outputs."""
        names = distinct(self.objective_names + self.variable_names + self.limits.names)
        return index_of(name, names, "objective, variable or limit")

    def _column(self, name: str) -> NDArray[Any]:
        j, k, n = self._place(name), len(self.objective_names), len(self.variable_names)
        if j >= k + n:
            assert self.limits.values is not None
            return np.array(self.limits.values[self.order, j - k - n])
        if not len(self):
            return np.empty(0)
        return np.array(self.F[:, j]) if j < k else self._variable(j - k, self.X)

    def _variable(self, j: int, X: Array) -> NDArray[Any]:
        """A column of X as the user knows it."""
        if labels := self.choice_labels.get(j):
            return np.array([labels[int(i)] for i in X[:, j]], object)
        whole = self.limits.whole is not None and self.limits.whole[j]
        return X[:, j].astype(int if whole and (np.abs(X[:, j]) < 2**53).all() else float)

    @cached_property
    def _whole(self) -> tuple[Array, NDArray[np.intp]]:
        """The minimized front before any narrowing, and the row there of each of our points."""
        minimized = replace(self.points, f=self.points.f * self.signs)
        rows = np.union1d(non_dominated(minimized), self.order)
        by_first = np.argsort(minimized.f[rows, 0], kind="stable")
        return minimized.f[rows[by_first]], np.argsort(by_first)[np.searchsorted(rows, self.order)]

    def _normals(self, rows: list[int]) -> Array:
        if not rows:
            return np.empty((0, len(self.signs)))
        (F, places), points = self._whole, self.members[np.array(rows)]
        known = self.weights_are_normals & points.solved & np.isinf(points.caps).all(axis=1)
        return normals(F, places[rows].tolist(), points.weights * known[:, None], self.planes)

    def _trade_offs(self, of: str, per: str, rows: list[int]) -> Array:
        i, j = (index_of(name, self.objective_names, "objective") for name in (of, per))
        if i == j:
            raise InputError(f"A trade-off needs two objectives, and not {of!r} twice.")
        found = self._normals(rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            return found[:, j] / found[:, i]

    def _vector(self, values: Any, name: str, default: float = 0.0) -> Array:
        """A number for each objective. Those that are left out or None get the default."""
        names = distinct(self.objective_names)
        if isinstance(values, list | tuple) and len(values) == len(names):
            values = dict(zip(names, values, strict=True))
        if isinstance(values, Mapping):
            vector = np.full(len(self.signs), np.nan)
            for key, value in values.items():
                j = index_of(key, names, "objective")
                vector[j] = np.nan if value is None else as_array(value, f"{name}[{key!r}]", ndim=0)
            if np.isnan(vector).all():
                raise InputError(f"{name} needs a number for at least one objective.")
            return np.where(np.isnan(vector), default, vector)
        vector = as_array(values, name)
        if vector.shape != self.signs.shape:
            raise InputError(f"{name} must hold {len(self.signs)} numbers, one for each objective.")
        return vector

    def _reference(self, reference: Front | ArrayLike) -> Array:
        F = (
            reference.F
            if isinstance(reference, Front)
            else as_array(reference, "reference", ndim=2)
        )
        if F.shape[1] != len(self.signs):
            raise InputError(f"The reference has {F.shape[1]} objectives, not {len(self.signs)}.")
        return F * self.signs


def encode(front: Front) -> bytes:
    """The content of the file that `Front.save` writes."""
    return storage.encode(front._contents)


def load(path: str | PathLike[str]) -> Front:
    """Open a front that `Front.save` or `moframe solve` has stored. No code in the file is run."""
    return Front(**storage.read(Path(path))._asdict())
