"""How the search steers in a region that has floors, such as a least cost.

Kept to them as constraints, the search would polish designs that are merely wasteful, and turn from
the better ones just outside. So it counts a design below a floor as if it lay on it: that dominates
the same designs in the region, and gains nothing by going lower. While no design in the region is
on the front, it follows the front beside it.
"""

import numpy as np

import moframe as mf


class Floors:
    def __init__(self, run: mf.Run) -> None:
        region = run.plan.region
        self._levels = region.floors if region else np.full(run.problem.n_obj, -np.inf)
        self._beside = self._inside = run.archive
        if region and region.has_floors:
            self._inside = run.archive_of(self._with_lifted_objectives)
        self.archive = self._beside
        """The one to steer by."""

    def review(self) -> bool:
        """Whether `archive` has changed, as the front has entered the region or left it."""
        before = self.archive
        if self._inside is not self._beside:
            entered = (self._levels < self._inside.F).all(axis=1).any()
            self.archive = self._inside if entered else self._beside
        return self.archive is not before

    def lifted(self, F: mf.Array) -> mf.Array:
        """The objectives as `archive` counts them."""
        return F if self.archive is self._beside else np.maximum(F, self._levels)

    def _with_lifted_objectives(self, values: mf.Array) -> mf.Array:
        k = len(self._levels)
        return np.hstack([np.maximum(values[:, :k], self._levels), values[:, k:]])
