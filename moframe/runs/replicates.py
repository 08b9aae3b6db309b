"""A run's evaluations by design, and what the repeats among them say of noise."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.problems.tolerances import SAME
from moframe.support.inputs import Array

NEGLIGIBLE = 1e-3  # of a value's spread: less noise, or a table's rounding, misleads no search
PENALTY = 100  # spreads from the usual values: those include the noise, so none reaches so far
FIRST = 30  # designs


class Afresh(NamedTuple):
    """Designs that are to be evaluated, even those that have been before."""

    X: Array


class Replicates:
    """The distinct designs, in the order of their first evaluations.

    A failed call or a skipped output counts for nothing, so each value has a count of its own.
    Nor does a penalty count, if another call at that design has given an ordinary value.
    The columns from `n_obj` on are distances from limits.
    """

    def __init__(self, X: Array, values: Array, n_obj: int | None = None) -> None:
        places: dict[bytes, int] = {}
        rows = np.array([places.setdefault(x.tobytes(), len(places)) for x in X + 0.0], np.intp)
        first = np.unique(rows, return_index=True)[1]
        self.X, self.calls = X[first], np.bincount(rows)
        self._rows, self._first = rows, first
        values = np.where(np.isfinite(values), values, np.nan)
        with np.errstate(all="ignore"):
            penalties = self._penalties(values)
            self.has_penalties = bool(penalties.any())
            values[penalties] = np.nan
            # Sums begin at one of the design's own values, so that equal ones have just that mean.
            origins = np.where(np.isnan(values[first]), self._least(values), values[first])
            repeated = self.calls[rows] > 1
            values[repeated] = _unless_rounded(values[repeated], origins[rows[repeated]])
            self.counts = self._sums(1.0 * ~np.isnan(values))
            self.means = origins + self._sums(values - origins[rows]) / self.counts
            self.squares = self._sums((values - self.means[rows]) ** 2)
            if self.squares.any():
                self.squares[self.squares <= self.counts * self._residues(n_obj) ** 2] = 0
        self.least = np.fmin.reduce(values, axis=0, initial=np.inf)
        self.greatest = np.fmax.reduce(values, axis=0, initial=-np.inf)
        """Of each value, in any call."""

    @cached_property
    def repeats(self) -> Array:
        """Of each value: the degrees of freedom of its scatter."""
        return np.asarray(np.maximum(self.counts - 1, 0).sum(axis=0))

    @cached_property
    def scatter(self) -> Array:
        """Each value's pooled standard deviation, which is 0 without repeats."""
        return np.asarray(np.sqrt(self.squares.sum(axis=0) / np.maximum(self.repeats, 1)))

    @cached_property
    def spreads(self) -> Array:
        """Of each value. A search may close in on one place, so its first designs count apart."""
        columns = (column[np.isfinite(column)] for column in self.means.T)
        return np.array([max(_spread(column), _spread(column[:FIRST])) for column in columns])

    @property
    def exact(self) -> NDArray[np.bool_]:
        """The values that have been repeated, and have never differed."""
        return np.asarray((self.repeats > 0) & (self.scatter == 0))

    @property
    def show_noise(self) -> bool:
        return bool(self.scatter.any() and (self.scatter > NEGLIGIBLE * self.spreads).any())

    @property
    def disagree(self) -> bool:
        """Whether two calls at a design have differed, be it by little, a penalty or a failure."""
        is_patchy = (self.counts > 0) & (self.counts < self.calls[:, None])
        return bool(self.scatter.any() or is_patchy.any())

    def _sums(self, terms: Array) -> Array:
        """By design, without NaN."""
        sums = np.zeros((len(self.X), terms.shape[1]))
        np.add.at(sums, self._rows, np.where(np.isnan(terms), 0, terms))
        return sums

    def _least(self, terms: Array) -> Array:
        """By design, without NaN."""
        least = terms[self._first]
        np.fmin.at(least, self._rows, terms)
        return least

    def _penalties(self, values: Array) -> NDArray[np.bool_]:
        if len(values) == len(self.X):
            return np.zeros(values.shape, bool)
        centres, scales = np.array([_usual(column) for column in values[self._first].T]).T
        distances = np.abs(values - centres)
        nearest = self._least(distances)[self._rows]
        return np.asarray(distances > PENALTY * np.maximum(nearest, scales))

    def _residues(self, n_obj: int | None) -> Array:
        """By how much each design's values may differ from call to call, and be the same."""
        sizes = np.abs(self.means)
        residues = SAME * np.maximum(sizes, self.spreads)
        if n_obj is not None:
            # A limit's value may be what is left of a sum that cancels, which shows no size of its
            # own. It is judged by the largest one, and by how near any design comes to the limit.
            distances = sizes[:, n_obj:]
            cancelled = SAME * np.minimum(np.fmax.reduce(distances), 1)
            harmless = NEGLIGIBLE * np.fmin.reduce(distances)
            residues[:, n_obj:] = np.maximum(residues[:, n_obj:], np.maximum(cancelled, harmless))
        return np.asarray(residues)


def _usual(values: Array) -> tuple[float, float]:
    """Their median, and a scale, which is infinite if they are too few to show one."""
    values = values[~np.isnan(values)]
    if len(values) < 4:
        return 0.0, np.inf
    median = float(np.median(values))
    return median, _spread(values) or abs(median) or np.inf


def _unless_rounded(values: Array, originals: Array) -> Array:
    """The original in place of a value, where one is just the other with fewer digits."""
    for decimals in range(1, 16) if len(values) else ():
        alike = (values.round(decimals) == originals) | (originals.round(decimals) == values)
        values = np.where(alike, originals, values)
    return values


def _spread(values: Array) -> float:
    """Of the better half, which no penalty affects."""
    return float(np.ptp(np.quantile(values, [0.05, 0.5]))) if len(values) else 0.0
