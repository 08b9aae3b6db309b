"""How the search steers in a region that has floors, such as a least cost.

The problem has them as inequalities. But kept to those, the search would polish designs that are
merely wasteful, and turn from the better ones just outside. So it waives them, and counts a design
below a floor as if it lay on it: that dominates the same designs in the region, and gains nothing
by going lower. While no design in the region is on the front, it follows the front beside it.
"""

import numpy as np

import moframe as mf


class Floors:
    def __init__(self, run: mf.Run) -> None:
        problem, region = run.problem, run.plan.region
        # Under equalities only checked designs count, and the checker passes none outside.
        steers = region is not None and region.has_floors and not problem.n_eq_constr
        self._levels = region.floors if region and steers else np.full(problem.n_obj, -np.inf)
        last = problem.n_obj + problem.n_ieq_constr
        self._sides = slice(last - np.isfinite(self._levels).sum(), last)
        self._beside = run.archive_of(self.waived) if steers else run.archive
        self._inside = run.archive_of(self._waived_and_lifted) if steers else run.archive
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

    def waived(self, values: mf.Array) -> mf.Array:
        """As if every floor were met."""
        values = values.copy()
        values[:, self._sides] = np.minimum(values[:, self._sides], 0)
        return values

    def _waived_and_lifted(self, values: mf.Array) -> mf.Array:
        values, k = self.waived(values), len(self._levels)
        values[:, :k] = np.maximum(values[:, :k], self._levels)
        return values
