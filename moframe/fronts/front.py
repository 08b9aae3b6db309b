"""A Pareto front, with the record of every attempt that led to it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.fronts import storage
from moframe.fronts.dominance import non_dominated
from moframe.fronts.point import Point, Points
from moframe.inputs import Array, as_array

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
    ) -> None:
        self.points = Points.of(points)
        """Every attempt in order, with those that failed, repeat another or are dominated."""
        self._order = non_dominated(self.points)
        self.objective_names, self.variable_names = tuple(objective_names), tuple(variable_names)
        self.solver = solver

    @cached_property
    def members(self) -> Points:
        """The points on the front, sorted by the first objective."""
        return self.points[self._order]

    @property
    def X(self) -> Array:
        return self.members.x

    @property
    def F(self) -> Array:
        return self.members.f

    def __len__(self) -> int:
        return len(self._order)

    def __repr__(self) -> str:
        return f"<Front: {len(self)} points from {len(self.points)} attempts by {self.solver}>"

    @property
    def evaluations(self) -> int:
        return int(self.points.evaluations.sum())

    def hypervolume(self, ref: ArrayLike | None = None) -> float:
        """The volume that the front dominates below `ref`, in the user's units.

        The default reference is the nadir plus 10% of the range, so that the ends count.
        """
        from pymoo.indicators.hv import HV

        if ref is not None and as_array(ref, "ref").shape != self.F.shape[1:]:
            raise InputError(f"ref must hold {self.F.shape[1]} numbers, one for each objective.")
        if not self.members:
            return 0.0
        default = self.F.max(axis=0) + 0.1 * np.ptp(self.F, axis=0)
        return float(HV(ref_point=default if ref is None else as_array(ref, "ref"))(self.F))

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: the objectives, the status, then the variables."""
        import pandas as pd

        frame = pd.DataFrame(np.hstack([self.F, self.X]))
        frame.insert(self.F.shape[1], "status", self.members.status)
        names: dict[str, None] = {}
        for name in (*self.objective_names, "status", *self.variable_names):
            while name in names:
                name += "_"
            names[name] = None
        return frame.set_axis(list(names), axis="columns")

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the front of two objectives. Pass the same `ax` again to overlay fronts."""
        from moframe.fronts.plots import plot_front

        return plot_front(self.members, self.objective_names, ax, label)

    def plot_variables(self, ax: Axes | None = None, *, scales: ArrayLike = 1.0) -> Axes:
        """Draw each variable times its scale against the last objective. A scale of 0 hides it."""
        from moframe.fronts.plots import plot_paths

        scales, n = as_array(scales, "scales"), len(self.variable_names)
        if scales.shape not in ((), (n,)):
            raise InputError(f"scales has shape {scales.shape}, but there are {n} variables.")
        scales = np.broadcast_to(scales, n)
        shown = np.flatnonzero(scales)
        names = [self.variable_names[j] for j in shown]
        paths = self.X[:, shown] * scales[shown]
        return plot_paths(self.F[:, -1], paths, self.objective_names[-1], names, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Store the whole front, for `moframe.load`."""
        storage.write(
            Path(path), self.points, self.objective_names, self.variable_names, self.solver
        )


def load(path: str | PathLike[str]) -> Front:
    """The front that `Front.save` stored. No code in the file is ever run."""
    return Front(*storage.read(Path(path)))
