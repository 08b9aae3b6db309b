"""Where points of a nonconvex front can still be, given global solves.

Nothing that a known point dominates is missing. The rest of the objective space is the *search
region*, a union of zones {f < u}, whose corners u are the local upper bounds (Klamroth, Lacour and
Vanderpooten, European Journal of Operational Research 245, 2015). A global solve proves a zone
{f < e} *empty* of feasible points. A search zone within an empty one is closed, and
when all zones are closed the front is complete. Until then the missing points lie in boxes between
local lower and upper bounds, and the largest of the boxes' shortest sides bounds their error
(Eichfelder, Kirst, Meng and Stein, Journal of Global Optimization 80, 2021). A weighted sum under
caps proves more than a zone: a *facet*, below whose plane nothing under the caps is feasible.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.tolerances import resolution_of
from moframe.support.inputs import Array

BLOCK = 2**20  # pairs that are compared at a time


class Enclosure:
    """The known points and the zones proved empty of a front, with every objective minimized."""

    MOST_OBJECTIVES = 6  # the zones of n points can number n to the power of half the objectives

    def __init__(self, problem: Problem, ranges: Array) -> None:
        self.ranges, self.resolution = ranges, resolution_of(problem, ranges)
        """Each objective's step, or else the least difference that counts."""
        self.points, self.empty_zones = np.empty((2, 0, problem.n_obj))
        self.facets = np.empty((0, 2 * problem.n_obj + 1))
        self.zones = np.full((1, problem.n_obj), np.inf)
        """The local upper bounds of the zones that are still open."""
        self.refuted = False
        """Whether a point lies in an empty zone, so that the solver's proofs cannot be trusted."""
        self._lower, self._lower_count = -self.zones, 0

    def caps(self, zones: Array) -> Array:
        """The bounds on the objectives under which a point is in these zones."""
        return zones - self.resolution / 2

    def zones_of(self, f: Array) -> NDArray[np.bool_]:
        """Whether a point is in each open zone."""
        return np.asarray((f < self.caps(self.zones)).all(axis=1))

    def add_point(self, f: Array) -> bool:
        """Whether it was in an open zone, and so is new."""
        self.refuted |= bool((f + self.resolution < self.empty_zones).all(axis=1).any())
        self.refuted |= self._refutes(f[None], self.facets)
        if not (inside := self.zones_of(f)).any():
            return False
        kept, new = self.zones[~inside], _split(self.zones, inside, f)
        self.zones = np.vstack([kept, new[~self._closed(new, self.empty_zones)]])
        self.points = np.vstack([self.points[~self.dominated(self.points, by=f)], f])
        return True

    def add_empty_zones(self, empty_zones: Array) -> None:
        """Take in rows e, each a proof that no feasible f is below e in every objective."""
        self.refuted |= bool(_any_above(self.points + self.resolution, empty_zones).any())
        self.empty_zones = np.vstack([self.empty_zones, empty_zones])
        self.zones = self.zones[~self._closed(self.zones, empty_zones)]

    def add_facets(self, facets: Array) -> None:
        """Take in rows (caps, w, least), each a proof that w·f >= least wherever f <= caps."""
        self.refuted |= self._refutes(self.points, facets)
        self.facets = np.vstack([self.facets, facets])

    @property
    def complete(self) -> bool:
        """Whether no non-dominated point can be missing."""
        return len(self.zones) == 0 and not self.refuted

    def dominated(self, F: Array, by: Array) -> NDArray[np.bool_]:
        """Whether each row of F is nowhere better than a point."""
        return np.asarray((by <= F + self.resolution / 4).all(axis=1))

    def efficient(self, F: Array) -> NDArray[np.bool_]:
        """Whether each known point is proved non-dominated, as no open zone reaches it."""
        return ~_any_above(F - self.resolution / 4, self.zones)

    def boxes(self) -> tuple[Array, Array]:
        """The lower and upper corners of boxes that hold every missing point."""
        for corner in self.empty_zones[self._lower_count :]:
            if (inside := (corner > self._lower).all(axis=1)).any():
                new = -_split(-self._lower, inside, -corner)
                self._lower = np.vstack([self._lower[~inside], new])
        self._lower_count = len(self.empty_zones)
        pairs = [np.empty((0, 2), int)]
        for first, above in _comparisons(self._lower, self._reach(self.zones)):
            pairs.append(np.argwhere(above) + np.array([first, 0]))
        i, j = np.vstack(pairs).T
        return self._lower[i], self.zones[j]

    def depths(self) -> Array:
        """For each open zone u, the least d for which u − d·ranges is proved out of reach."""
        no_planes = np.pad(self.empty_zones, ((0, 0), (0, len(self.ranges) + 1)))
        return self._depths(self.zones, np.vstack([no_planes, self.facets]))

    def error_bound(self) -> float | None:
        """The share of the ranges within which a known point matches every missing one."""
        if self.refuted:
            return None
        width = self.depths().max(initial=0)
        return float(width) if width < np.inf else None

    def _depths(self, corners: Array, facets: Array) -> Array:
        """A corner must sink under the caps and the plane of one facet, which may have no plane."""
        caps, weights, least = np.hsplit(facets, [len(self.ranges), -1])
        slopes, depths = weights @ self.ranges, np.empty(len(corners))
        size = 1 + BLOCK // (1 + facets.size)
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN is a side that does not count
            for first in range(0, len(corners), size):
                block = corners[first : first + size, None]
                needed = (np.nansum(block * weights, axis=2) - least.T) / slopes
                needed = np.fmax(needed, np.fmax.reduce((block - caps) / self.ranges, axis=2))
                needed[np.isnan(needed)] = -np.inf
                depths[first : first + size] = needed.min(axis=1, initial=np.inf)
        return depths

    def _refutes(self, F: Array, facets: Array) -> bool:
        return len(facets) > 0 and bool((self._depths(F + self.resolution, facets) < 0).any())

    def _reach(self, zones: Array) -> Array:
        """A little short of the caps, so that rounding errors leave no zone open."""
        return np.minimum(zones - 0.75 * self.resolution, np.finfo(float).max)

    def _closed(self, zones: Array, empty_zones: Array) -> NDArray[np.bool_]:
        return _any_above(self._reach(zones), empty_zones)


def _split(bounds: Array, inside: NDArray[np.bool_], point: Array) -> Array:
    """The local upper bounds that replace those above a point: each lowered in one objective."""
    new = []
    for j, level in enumerate(point):
        lowered = bounds[inside]
        lowered[:, j] = level
        rivals = np.vstack([lowered, bounds[~inside & (bounds[:, j] == level)]])
        within = (lowered[:, None] <= rivals).all(axis=2)
        equal = (lowered[:, None] == rivals).all(axis=2)
        new.append(lowered[~(within & ~np.triu(equal)).any(axis=1)])  # of copies the first stays
    return np.vstack(new)


def _comparisons(rows: Array, others: Array) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """In blocks, each with its first row: whether an other is above a row in every objective."""
    size = 1 + BLOCK // (1 + len(others))
    for first in range(0, len(rows), size):
        block = rows[first : first + size]
        above = block[:, :1] < others[:, 0]
        for j in range(1, rows.shape[1]):
            above &= block[:, j, None] < others[:, j]
        yield first, above


def _any_above(rows: Array, others: Array) -> NDArray[np.bool_]:
    found = np.zeros(len(rows), bool)
    for first, above in _comparisons(rows, others):
        found[first : first + len(above)] = above.any(axis=1)
    return found
