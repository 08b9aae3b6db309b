"""What the search strives for: some scalarizations, each with the best design that it has.

Seen from a reference point, the hypervolume is the mean over all directions of how far the front
reaches, to the power of the number of objectives (Deng and Zhang, IEEE Transactions on Evolutionary
Computation 23, 2019). So a few hundred directions measure any gain at a level cost, for any number
of objectives. The ends are goals too, as they move the reference point.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

import moframe as mf
from moframe_search.ledger import Rows

REFERENCE = 1.1  # in objectives that are scaled to the front, as in the final choice
TIE_BREAK = 1e-3  # the weight of the other objectives at an end
END_WORTH = (
    0.1  # of hypervolume for each range by which an end moves: the strip up to the reference
)
EDGE = 1e-3  # stands in for a ray's component of 0
CAP_PRICE = 100.0  # for each range by which a given bound is broken


@dataclass(frozen=True, eq=False)
class Goals:
    """Goal g scores the scaled objectives f by max(slopes[g]·f + levels[g]) + weights[g] @ f."""

    slopes: mf.Array
    levels: mf.Array
    weights: mf.Array
    n_linear: int
    """The first goals are worth their score itself. The others' is minus the reach."""
    linear_worth: float

    @classmethod
    def along(
        cls, directions: mf.Array, reference: float = REFERENCE, end_worth: float = END_WORTH
    ) -> Self:
        """The ends, and then unit directions from the reference point towards the front."""
        k = directions.shape[1]
        slopes = np.vstack([np.zeros((k, k)), 1 / directions])
        weights = np.vstack([np.eye(k) + TIE_BREAK / k, np.zeros_like(directions)])
        return cls(slopes, -reference * slopes, weights, k, end_worth)

    @classmethod
    def on_lattice(cls, k: int, count: int) -> Self:
        """Chebyshev's, along rays from the ideal point, as in NSGA-III.

        With many objectives the points of most hypervolume lie on the front's edges, as most of
        these rays do, and as random directions never do.
        """
        slopes = 1 / np.maximum(np.vstack([np.eye(k), mf.lattice(k, count - k)]), EDGE)
        weights = np.full(slopes.shape, TIE_BREAK)
        return cls(slopes, np.zeros(slopes.shape), weights, len(slopes), EDGE / len(slopes))

    @classmethod
    def of(cls, subproblems: list[mf.Subproblem], ideal: mf.Array, ranges: mf.Array) -> Self:
        """The user's own, with their caps as exact penalties."""
        slopes, levels, weights = np.zeros((3, len(subproblems), len(ideal)))
        for g, s in enumerate(subproblems):
            unit = (s.W @ ranges).max()
            W, c = s.W * ranges / unit, (s.c + s.W @ ideal) / unit
            weights[g], capped = W.min(axis=0), s.caps < np.inf
            if len(W) > 1:  # each objective is taken to lead one row, as in Chebyshev's method
                slopes[g] = W.max(axis=0) - weights[g]
                levels[g] = np.where(slopes[g] > 0, c[W.argmax(axis=0)], -1e6)
            else:
                slopes[g, capped] = CAP_PRICE
                levels[g, capped] = -CAP_PRICE * ((s.caps - ideal) / ranges)[capped]
        return cls(slopes, levels, weights, len(subproblems), 1 / len(subproblems))

    def __len__(self) -> int:
        return len(self.slopes)

    def scores(self, F: mf.Array, which: Rows | slice = slice(None)) -> mf.Array:
        """A row for each design and a column for each goal. Less is better."""
        slopes, levels = self.slopes[which].T, self.levels[which].T
        highest = F[:, :1] * slopes[0] + levels[0]
        for j in range(1, F.shape[1]):
            np.maximum(highest, F[:, j : j + 1] * slopes[j] + levels[j], out=highest)
        return np.asarray(highest + F @ self.weights[which].T)

    def worth(self, scores: mf.Array, which: Rows) -> mf.Array:
        """What each score adds to the hypervolume, which is about 1 in all."""
        k, directions = self.slopes.shape[1], max(len(self) - self.n_linear, 1)
        reach = np.maximum(scores * (-1 / REFERENCE), 0)
        volume = reach * (orthant_volume(k) / directions)
        for _ in range(k - 1):  # several times faster than a power
            volume *= reach
        return np.where(which < self.n_linear, -self.linear_worth * scores, volume)


def orthant_volume(k: int) -> float:
    """Of the unit ball's part in one orthant, but no less than with four objectives."""
    return float(np.pi / 4) ** min(k - 1, 3)


def spread_directions(k: int, count: int, rng: np.random.Generator) -> mf.Array:
    """Uniform on the unit sphere's positive part, and evenly spaced for two objectives."""
    if k == 2:
        angles = (np.arange(count) + 0.5) / count * np.pi / 2
        return np.column_stack([np.cos(angles), np.sin(angles)])
    return unit_rows(np.abs(rng.normal(size=(count, k))))


def unit_rows(vectors: mf.Array) -> mf.Array:
    vectors = np.maximum(vectors, 1e-3)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
