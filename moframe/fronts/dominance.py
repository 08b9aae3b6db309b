"""Which points belong on the front. Every tolerance is relative to the objectives' ranges."""

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.indicators import spans
from moframe.fronts.point import Points
from moframe.support.inputs import Array

RESOLUTION = 1e-7
"""Points closer than this in every objective are one point."""
TIE = 1e-9
"""Answers closer than this in the objective that they minimize are tied in it."""
TRADE_OFF = 1e-4
"""A point that gains less than this for each unit that it loses may be an unbroken tie."""
HAIR = 1e-6


def non_dominated(points: Points) -> NDArray[np.intp]:
    """The indices of the feasible, distinct, non-dominated points, sorted by their objectives."""
    feasible = np.flatnonzero(points.solved | (points.status == "limit"))
    if len(feasible) < 2:
        return feasible
    order = feasible[np.lexsort(points.f[feasible].T[::-1])]
    F, proved = points.f[order], points.status[order] == "optimal"
    if F.shape[1] == 2:  # usually the points already form a staircase
        steps = (F[1:] - F[:-1]) / np.where(F[-1] != F[0], np.abs(F[-1] - F[0]) * [1, -1], np.inf)
        if steps.min() > (0 if proved.all() else TIE) and steps.max(axis=1).min() > RESOLUTION:
            return order

    ranges = np.ptp(F, axis=0)
    # A subproblem that minimizes a single objective may return any of its ties, such as a
    # least-squares fit with a needlessly large penalty. Such a point also yields to one that is
    # only as good in that objective. Elsewhere a tolerance would discard true Pareto points.
    weighted = points.weights[order] > 0
    may_tie = weighted & ((weighted.sum(axis=1) == 1) & ~proved)[:, None]
    reach = F + TIE * ranges * may_tie

    # Of several copies of a point, keep one that is proved, or else one that is an end.
    is_end = (F.min(axis=0) == F).any(axis=1)
    rank = np.argsort(np.lexsort((F[:, 0], ~is_end, ~proved)))
    kept = np.empty(len(F), dtype=bool)
    for rows in np.array_split(np.arange(len(F)), 1 + len(F) ** 2 // 10**6):
        same = covers = np.ones((len(rows), len(F)), dtype=bool)
        for j, column in enumerate(F.T):
            same = same & (np.abs(column - column[rows, None]) <= RESOLUTION * ranges[j])
            covers = covers & (column <= reach[rows, j, None])
        kept[rows] = ~np.where(same, rank < rank[rows, None], covers).any(axis=1)
    return order[kept]


def of_bounded_trade_off(F: Array, least: float) -> list[int]:
    """The rows that gain at least this much on any other, for each unit that they lose."""
    from moocore import is_nondominated

    return list(np.flatnonzero(is_nondominated(F + least * F.sum(axis=1, keepdims=True))))


def properly_non_dominated(F: Array) -> list[int]:
    """The non-dominated rows, without those that gain next to nothing for a great loss."""
    from moocore import is_nondominated

    kept = np.flatnonzero(is_nondominated(F))
    # The middle of the points sets the scale, as the very outliers in question would ruin a range.
    low, high = np.quantile(F[kept], [0.1, 0.9], axis=0)
    scaled = (F[kept] - low) / np.maximum(high - low, 1e-3 * spans(F[kept]))
    proper = np.isin(np.arange(len(kept)), of_bounded_trade_off(scaled, TRADE_OFF))
    # A long flat tail is no tie: some point must also be as good to within a hair.
    doubtful = np.flatnonzero(~proper)
    if len(doubtful):
        unmatched = is_nondominated(np.vstack([scaled[proper] - HAIR, scaled[doubtful]]))
        proper[doubtful] = unmatched[-len(doubtful) :]
    return list(kept[proper])
