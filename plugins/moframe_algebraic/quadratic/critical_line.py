"""The exact front of a linear objective against a quadratic one, read off its path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import moframe as mf
from moframe_algebraic.pieces import between_corners, evenly, lengths_of
from moframe_algebraic.solvers import ActiveSet


@dataclass(frozen=True)
class CriticalLine(mf.Strategy):
    """The corners of a quadratic model's front, and points on the arcs between them."""

    takes = ("all",)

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
        yield (ends := replace(mf.find_ends(run), are_corners=True))
        if ends.ranges is None or len(path.pieces) == 0:
            return
        lengths = lengths_of(path.objectives(np.append(path.pieces, path.last)))
        places = [(piece, 0.0) for piece in range(1, len(lengths))]
        if len(places) > plan.most_points - 2:
            places = evenly(lengths, plan.most_points - 2)
        elif not plan.all_points:
            places += between_corners(lengths, plan.points - 2 - len(places))
        for piece, share in places:
            weights = path.weights(place := path.pieces[piece] + share)
            scale = 1 / weights[weights > 0][0]
            subproblem = mf.Subproblem.weighted(run.problem, scale * weights, ranges=ends.ranges)
            point = run.check(subproblem, path.solution(place, scale))
            yield point if share else mf.Corners([point])
