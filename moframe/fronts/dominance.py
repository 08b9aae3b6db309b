"""Which points belong on the front. Every tolerance is relative to the objectives' ranges."""

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.point import Points

RESOLUTION = 1e-7
"""Points closer than this in every objective are one point."""
TIE = 1e-9
"""Answers closer than this in the objective that they minimize are tied in it."""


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
