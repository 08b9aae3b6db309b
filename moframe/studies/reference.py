"""The one front against which all runs on a problem are scored. Every objective is minimized."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import moocore
import numpy as np

from moframe.fronts.dominance import outliers, properly_non_dominated
from moframe.fronts.indicators import hypervolume, spans
from moframe.fronts.thinning import REFERENCE, evenly
from moframe.scalarizations.base import lattice
from moframe.support.inputs import Array

SIZE = 1000  # points, at which distances are measured
WORST = {"hypervolume": 0.0, "igd_plus": np.inf, "epsilon": np.inf}


@dataclass(frozen=True, eq=False)
class Reference:
    F: Array
    ranges: Array
    bound: float | None = None
    """How near it is proved to be to the true front."""

    @classmethod
    def pooled(cls, fronts: Sequence[Array]) -> Self:
        """The best of all runs, without far near-ties or penalties, which would stretch the ranges.

        Where the best have no range, as when one point beats all, that of all points serves.
        """
        F = np.vstack(fronts)
        if len(F) == 0:
            return cls(F, np.ones(F.shape[1]))
        best = moocore.filter_dominated(F)
        best = best[~outliers(best)]
        best = best[properly_non_dominated(best, remote=np.zeros(len(best), bool))]
        return cls(best, np.where(spans(best) == np.ptp(best, axis=0), spans(best), spans(F)))

    @classmethod
    def proved(cls, F: Array, bound: float) -> Self:
        """On a convex problem every mix of points can be reached, so the facets are filled in."""
        from scipy.spatial import ConvexHull

        points, k = (F - F.min(axis=0)) / spans(F), F.shape[1]
        if len(F) < k:
            return cls(F, spans(F), bound)
        hull = ConvexHull(np.vstack([points, np.full((2, k), [[2], [3]])]), qhull_options="QJ")
        lower = (hull.equations[:, :-1].max(axis=1) < 1e-6) & (hull.simplices.max(axis=1) < len(F))
        facets = hull.simplices[lower]
        edges = points[facets[:, 1:]] - points[facets[:, :1]]
        sizes = np.sqrt(np.abs(np.linalg.det(edges @ edges.mT)))
        counts = (4 * SIZE * sizes / (sizes.sum() or 1)).astype(int).tolist()
        mixes = [lattice(k, count) @ F[facet] for facet, count in zip(facets, counts, strict=True)]
        return cls(np.vstack([F, *mixes]), spans(F), bound)

    def scaled(self, F: Array) -> Array:
        return np.asarray((F - self.sample.min(axis=0)) / self.ranges)

    def scores(self, F: Array) -> dict[str, float]:
        if len(F) == 0:
            return WORST
        points, targets = self.scaled(F), self.scaled(self.sample)
        return {
            "hypervolume": hypervolume(points, np.full(F.shape[1], REFERENCE)) / self._volume,
            "igd_plus": moocore.igd_plus(points, targets),
            "epsilon": moocore.epsilon_additive(points, targets),
        }

    @cached_property
    def sample(self) -> Array:
        """Evenly spread, or the mean distance would favour where most runs put their points."""
        return self.F[evenly(self.F, SIZE)]

    @cached_property
    def _volume(self) -> float:
        F = self.F if self.F.shape[1] <= 4 else self.sample
        return hypervolume(self.scaled(F), np.full(F.shape[1], REFERENCE))
