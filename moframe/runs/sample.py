"""A run's first scattered designs, which tell each objective's usual spread.

The front's own ranges cannot: one penalty of 1e16 on it would make all the rest one point.
"""

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.indicators import spans
from moframe.problems.base import Problem
from moframe.support.inputs import Array

SIZE, MOST_SEEN = 40, 400  # designs
APART = 1e-2  # of a variable's scale; the steps of a local solve are no sample
EDGE = 1e-3  # of a width, within which a design is at a bound
REMOTE = 1e3  # spreads above the usual values


class FirstSample:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._seen = problem, 0
        self._X, self._F = np.empty((0, problem.n_var)), np.empty((0, problem.n_obj))
        self._spread, self._ceiling = np.zeros(problem.n_obj), np.full(problem.n_obj, np.inf)

    def extend(self, X: Array, F: Array) -> None:
        if len(self._X) >= SIZE or self._seen >= MOST_SEEN or len(X) == 0:
            return
        problem, size = self._problem, len(self._X)
        widths = problem.upper - problem.lower
        for x, f in zip(X[: MOST_SEEN - self._seen], F, strict=False):
            # At a bound an objective often degenerates, as to the 6e-17 of cos(π/2).
            room = np.minimum(x - problem.lower, problem.upper - x)
            inside = room > EDGE * np.where(widths < np.inf, widths, np.abs(problem.start))
            inside |= problem.integers | (widths == 0)
            least = APART * np.where(widths < np.inf, widths, np.abs(x - problem.start))
            apart = (np.abs(self._X - x) > least).any(axis=1).all()
            if len(self._X) < SIZE and inside.all() and apart:
                self._X, self._F = np.vstack([self._X, x]), np.vstack([self._F, f])
        self._seen += len(X)
        if len(self._X) > size:
            self._spread, self._ceiling = np.array([_measure(column) for column in self._F.T]).T

    def spread(self, F: Array) -> Array:
        """Where the sample shows none, the ranges of F stand in."""
        return np.where(self._spread > 0, self._spread, spans(F))

    def remote(self, F: Array) -> NDArray[np.bool_]:
        """The values that are far worse than usual."""
        return np.asarray(self._ceiling < F)


def _measure(values: Array) -> tuple[float, float]:
    """An objective's spread, and the value from which it is remote."""
    ordinary = np.sort(values)
    # A penalty may cover most of the box, so only the values below the first jump count.
    below = (ordinary - ordinary[0])[:-1]
    jumps = (np.diff(ordinary) / REMOTE > below) & (below > 0) & (np.arange(len(below)) >= 3)
    if jumps.any() and _has_scale(ordinary[: jumps.argmax() + 1]):
        ordinary = ordinary[: jumps.argmax() + 1]
    low, high = np.quantile(ordinary, [0.1, 0.6])
    if not high - low > 1e-14 * abs(high):
        return 0.0, np.inf
    if len(ordinary) < 4 or not _has_scale(ordinary[: len(ordinary) * 9 // 10]):
        return np.ptp(ordinary), np.inf
    return high - low, high + REMOTE * (high - low)


def _has_scale(ascending: Array) -> bool:
    """Values such as x¹⁰⁰ spread evenly over many decades, and so have no usual size."""
    return bool(np.median(ascending) - ascending[0] > 3e-2 * np.ptp(ascending))
