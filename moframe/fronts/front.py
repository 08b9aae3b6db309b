"""A Pareto front, with the record of every attempt that led to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError, unknown_name
from moframe.fronts import indicators, storage
from moframe.fronts.dominance import non_dominated, outliers
from moframe.fronts.point import Point, Points
from moframe.fronts.sandwich import facets
from moframe.support.inputs import Array, as_array, weight_rows
from moframe.support.labels import Options, distinct
from moframe.support.output import spreadsheet_text, write_files

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Front:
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

    @cached_property
    def members(self) -> Points:
        """The points on the front, sorted by the first objective."""
        return self.points[self.order]

    @property
    def X(self) -> Array:
        return self.members.x

    @property
    def F(self) -> Array:
        return self.members.f

    @property
    def corners(self) -> NDArray[np.bool_]:
        """Whether each row of X is a corner, on the exact front of a linear or quadratic model."""
        return np.isin(self.order, self.corner_points)

    def __len__(self) -> int:
        return len(self.order)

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
            return indicators.hypervolume(F, self._vector(ref, "ref") * self.signs)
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
        weights: ArrayLike | None = None,
        reference: ArrayLike | None = None,
    ) -> Point:
        """The "knee", the best point under `weights`, or the one that best meets `reference`.

        With the objectives scaled to their ranges, the knee has the least sum, and the worst
        shortfall from the reference is least. Weights are in the user's units, as in `Weighting`.
        """
        if rule not in (None, "knee"):
            raise InputError(unknown_name("rule", str(rule), ["knee"]))
        if sum(choice is not None for choice in (rule, weights, reference)) > 1:
            raise InputError("Select by one of 'knee', weights and reference.")
        if len(self) == 0:
            raise InputError("The front is empty, so there is no point to select.")
        F = self.F * self.signs
        ranges = indicators.spans(F[~outliers(F)])
        scores = ((F - F.min(axis=0)) / ranges).sum(axis=1)
        if weights is not None:
            scores = F @ weight_rows(self._vector(weights, "weights"))[0]
        elif reference is not None:
            shortfalls = (F - self._vector(reference, "reference") * self.signs) / ranges
            scores = shortfalls.max(axis=1) + 1e-9 * scores
        return self.members[int(scores.argmin())]

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: the objectives, the status, then the variables."""
        import pandas as pd

        frame = pd.DataFrame(np.hstack([self.F, self.X]))
        for j, labels in self.choice_labels.items():
            frame[self.F.shape[1] + j] = pd.Series([labels[int(i)] for i in self.X[:, j]])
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
        from moframe.fronts.plots import Band, plot_front

        bound, ranges = self.error_bound, self.ranges
        band = None
        if bound is not None and ranges is not None and not self.complete:
            band = Band(bound, ranges, self.signs, convex=self.enclosure_width is None)
        return plot_front(self.members, self.corners, self.objective_names, band, ax, label)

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

    def _vector(self, values: ArrayLike, name: str) -> Array:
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
    parts = (getattr(front, name) for name in storage.Contents._fields)
    return storage.encode(storage.Contents(*parts))


def load(path: str | PathLike[str]) -> Front:
    """The front that `Front.save` stored. No code in the file is ever run."""
    return Front(**storage.read(Path(path))._asdict())
