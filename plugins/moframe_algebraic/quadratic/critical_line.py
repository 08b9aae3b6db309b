"""The exact front of a linear objective against a quadratic one, read off its path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

import moframe as mf
from moframe_algebraic.corners import between_corners, evenly, lengths_of
from moframe_algebraic.solvers import ActiveSet

if TYPE_CHECKING:
    from moframe_algebraic.quadratic.path import Path

SLIVER = 1e-9  # of a piece: a region that takes in no more of it ends at its corner


@dataclass(frozen=True)
class CriticalLine(mf.Strategy):
    """The corners of a quadratic model's front, and points on the arcs between them."""

    takes = ("all", "within")

    def refusal(self, plan: mf.Plan) -> str | None:
        fits = isinstance(plan.solver, ActiveSet) and plan.linear
        return None if fits else "it solves weighted sums by the solver 'active-set'"

    def suitability(self, plan: mf.Plan) -> float:
        return 2.0

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        from moframe_algebraic.quadratic.path import path_of

        plan, path = run.plan, path_of(run.problem)
        if path is None:
            yield from mf.get_strategy("largest-box").search(run) or ()
            if plan.all_points and len(run.planes) > 1:
                run.warn("Rounding errors hide the corners of this front, so it has other points.")
            return
        ends = mf.find_ends(run) if plan.region else _ends(run, path)
        yield replace(ends, are_corners=True)
        if ends.ranges is None:
            return
        first, last = 0.0, float(path.last)
        if plan.region:
            first, last = sorted(
                path.place_at(1 - path.curved, end.f[1 - path.curved]) for end in ends.points
            )
        starts, stops = np.maximum(path.pieces, first), np.minimum(path.pieces + 1, last)
        starts, stops = starts[stops - starts > SLIVER], stops[stops - starts > SLIVER]
        lengths = lengths_of(path.objectives(np.append(starts, last))) if len(starts) else starts
        places = [(piece, 0.0) for piece in range(1, len(lengths))]
        if len(places) > plan.most_points - 2:
            places = evenly(lengths, plan.most_points - 2)
        elif not plan.all_points:
            places += between_corners(lengths, plan.points - 2 - len(places))
        if not places:
            return
        pieces, shares = np.array(places).T
        inside = starts[pieces.astype(int)] + shares * (stops - starts)[pieces.astype(int)]
        weights = path.weights(inside)
        scales = 1 / np.where(weights[:, 0] > 0, weights[:, 0], weights[:, 1])
        subproblems = mf.Subproblems(run.problem, scales[:, None] * weights, ranges=ends.ranges)
        points = run.check_each(subproblems, path.solutions(inside, scales))
        yield mf.Corners(points[np.flatnonzero(shares == 0)])
        if shares.any():
            yield points[np.flatnonzero(shares)]


def _ends(run: mf.Run, path: "Path") -> mf.Ends:
    """The path has broken their ties already."""
    alone = mf.Subproblems(run.problem, np.eye(2))
    extremes = tuple(point for table in run.solve_each(alone) for point in table)
    ranges = (extremes[1].f - extremes[0].f) * [1, -1]
    if len(path.pieces) == 0 or not (ranges > 0).all():
        return mf.Ends(extremes[path.curved : path.curved + 1])
    return mf.Ends(extremes, ranges)
