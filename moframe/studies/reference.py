"""The one front against which all runs on a problem are scored. Every objective is minimized."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Self, cast

import moocore
import numpy as np

from moframe.fronts.dominance import outliers, properly_non_dominated
from moframe.fronts.indicators import spans
from moframe.fronts.thinning import REFERENCE, evenly
from moframe.support.inputs import Array
from moframe.support.lattice import lattice

SIZE = 1000  # points, at which distances are measured
MOST_EXACT = 6  # objectives; with more, one exact hypervolume can take hours
DIRECTIONS = 2**15  # of the estimate that then takes its place, which is good to about 0.2%
WORST = {"hypervolume": 0.0, "igd_plus": np.inf, "epsilon": np.inf, "igd": np.inf, "volume": 0.0}


@dataclass(frozen=True, eq=False)
class Reference:
    F: Array
    ranges: Array
    bound: float | None = None
    """How near it is proved to be to the true front."""
    source: str = "the best of all runs"
    is_given: bool = False
    """Whether F has come from outside the study. Distances are then measured at all its points."""
    point: Array | None = None
    """Of the hypervolume, if it is not at 1.1 in the scaled objectives."""
    known_volume: float | None = None
    """The true front's hypervolume at that point, if it is known better than F tells."""
    most_exact: float = MOST_EXACT

    @classmethod
    def given(cls, F: Array, source: str) -> Self:
        F = moocore.filter_dominated(F)
        return cls(F, spans(F), source=source, is_given=True)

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
        source = f"the true one, proved to within {bound:.0e} of its ranges"
        if len(F) < k:
            return cls(F, spans(F), bound, source)
        hull = ConvexHull(np.vstack([points, np.full((2, k), [[2], [3]])]), qhull_options="QJ")
        lower = (hull.equations[:, :-1].max(axis=1) < 1e-6) & (hull.simplices.max(axis=1) < len(F))
        facets = hull.simplices[lower]
        edges = points[facets[:, 1:]] - points[facets[:, :1]]
        sizes = np.sqrt(np.abs(np.linalg.det(edges @ edges.mT)))
        counts = (4 * SIZE * sizes / (sizes.sum() or 1)).astype(int).tolist()
        mixes = [lattice(k, count) @ F[facet] for facet, count in zip(facets, counts, strict=True)]
        return cls(np.vstack([F, *mixes]), spans(F), bound, source)

    def scaled(self, F: Array) -> Array:
        return np.asarray((F - self._ideal) / self.ranges)

    def scores(self, F: Array) -> dict[str, float]:
        """`igd` and `volume` are in the objectives' own units, as papers often give them."""
        if len(F) == 0:
            return WORST
        points = self.scaled(F)
        volume = self._volume(points)
        return {
            "hypervolume": volume / self._whole_volume,
            "igd_plus": moocore.igd_plus(points, self._targets),
            "epsilon": moocore.epsilon_additive(points, self._targets),
            "igd": moocore.igd(F, self.sample),
            "volume": volume * float(np.prod(self.ranges)),
        }

    def hypervolumes(self, F: Array, counts: Iterable[int]) -> list[float]:
        """The share of the hypervolume that the first so many rows reach.

        There may be thousands of rows, so with many objectives it is a rougher estimate.
        """
        if len(F) == 0 or len(self.F) == 0:
            return [0.0 for _ in counts]
        points = self.scaled(F)
        rough = partial(moocore.hv_approx, ref=self._corner, nsamples=DIRECTIONS // 8)
        volume = cache(
            lambda n: (self._exact if F.shape[1] <= 4 else rough)(points[:n]) if n else 0
        )
        return [volume(count) / self._whole_volume for count in counts]

    @cached_property
    def sample(self) -> Array:
        """Evenly spread, or the mean distance would favour where most runs put their points."""
        return self.F if self.is_given else self.F[evenly(self.F, SIZE)]

    @cached_property
    def _ideal(self) -> Array:
        return np.asarray(self.F.min(axis=0))

    @cached_property
    def _targets(self) -> Array:
        return self.scaled(self.sample)

    @cached_property
    def _corner(self) -> Array:
        return (
            np.full(len(self.ranges), REFERENCE) if self.point is None else self.scaled(self.point)
        )

    @cached_property
    def _exact(self) -> Callable[[Array], float]:
        return cast(Callable[[Array], float], moocore.Hypervolume(self._corner))

    def _volume(self, points: Array) -> float:
        if points.shape[1] <= self.most_exact:
            return float(self._exact(points))
        return float(moocore.hv_approx(points, self._corner, nsamples=DIRECTIONS))

    @cached_property
    def _whole_volume(self) -> float:
        """Infinite if nothing is below the reference point, so that every share is 0."""
        if self.known_volume:
            return self.known_volume / float(np.prod(self.ranges))
        return (
            self._volume(self.scaled(self.F) if self.F.shape[1] <= 4 else self._targets) or np.inf
        )
