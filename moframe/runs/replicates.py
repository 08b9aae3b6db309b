"""A run's evaluations by design, and what the repeats among them say of noise."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import Array

SAME = 1e-9  # of a value's size, by which another processor may round it otherwise
NEGLIGIBLE = 1e-3  # of a value's spread: less noise, or a table's rounding, misleads no search
FIRST = 30  # designs


class Afresh(NamedTuple):
    """Designs that are to be evaluated, even those that have been before."""

    X: Array


class Replicates:
    """The distinct designs, in the order of their first evaluations.

    A failed call or a skipped output counts for nothing, so each value has a count of its own.
    """

    def __init__(self, X: Array, values: Array) -> None:
        places: dict[bytes, int] = {}
        rows = np.array([places.setdefault(x.tobytes(), len(places)) for x in X + 0.0], np.intp)
        first = np.unique(rows, return_index=True)[1]
        self.X, self.calls = X[first], np.bincount(rows)
        measured = np.isfinite(values)

        def sums(terms: Array) -> Array:
            total = np.zeros((len(first), values.shape[1]))
            np.add.at(total, rows, np.where(measured, terms, 0))
            return total

        self.counts = sums(np.ones(values.shape))
        with np.errstate(all="ignore"):
            # From the first value, so that equal ones have just that mean.
            origins = np.where(measured[first], values[first], 0)
            again = np.flatnonzero(first[rows] != np.arange(len(rows)))
            values = values.copy()
            values[again] = _unless_rounded(values[again], origins[rows[again]])
            self.means = origins + sums(values - origins[rows]) / self.counts
            self.squares = sums((values - self.means[rows]) ** 2)
            self.squares[self.squares <= self.counts * (SAME * self.means) ** 2] = 0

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


def _unless_rounded(values: Array, originals: Array) -> Array:
    """The original in place of a value, where one is just the other with fewer digits."""
    for decimals in range(1, 16) if len(values) else ():
        alike = (values.round(decimals) == originals) | (originals.round(decimals) == values)
        values = np.where(alike, originals, values)
    return values


def _spread(values: Array) -> float:
    """Of the better half, which no penalty affects."""
    return float(np.ptp(np.quantile(values, [0.05, 0.5]))) if len(values) else 0.0
