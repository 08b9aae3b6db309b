"""Which points belong on the front. Every tolerance is relative to the objectives' ranges."""

from collections.abc import Sequence

import numpy as np

from moframe.fronts.point import Point
from moframe.solvers.base import FEASIBLE

RESOLUTION = 1e-7
"""Points closer than this in every objective are one point."""
TIE = 1e-9
"""Answers closer than this in the objective that they minimize are tied in it."""


def non_dominated(points: Sequence[Point]) -> list[Point]:
    """The feasible, distinct, non-dominated points, sorted by their objectives."""
    points = [point for point in points if point.status in FEASIBLE]
    if not points:
        return []
    F = np.array([point.f for point in points])
    order = np.lexsort(F.T[::-1])
    ranges = F.max(axis=0) - F.min(axis=0)
    proved = np.array([point.status == "optimal" for point in points])
    if F.shape[1] == 2:  # usually the points already form a staircase
        steps = np.diff(F[order], axis=0) * [1, -1]
        least = 0 if proved.all() else TIE * ranges
        if (steps > least).all() and (steps > RESOLUTION * ranges).any(axis=1).all():
            return [points[i] for i in order.tolist()]

    # A subproblem that minimizes a single objective may return any of its ties, such as a
    # least-squares fit with a needlessly large penalty. Such a point also yields to one that is
    # only as good in that objective. Elsewhere a tolerance would discard true Pareto points.
    weighted = np.array([point.weights for point in points]) > 0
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
    return [points[i] for i in order[kept[order]]]
