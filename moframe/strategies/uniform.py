"""Uniform placement: an even grid of parameters between the ends, as in the NFDA paper.

The grid is that of Das and Dennis (SIAM Journal on Optimization 8, 1998). On a curved front its
points are far from even.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.strategies.aiming import through, widened
from moframe.strategies.base import Strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import without_ties
from moframe.support.lattice import lattice


@dataclass(frozen=True)
class Uniform(Strategy):
    """An even grid of the scalarization's parameters."""

    takes = ("placement", "within")

    def suitability(self, plan: Plan) -> float:
        return 1.0 if plan.placement == "uniform" else 0.1

    def search(self, run: Run) -> Iterator[Finding]:
        problem, plan = run.problem, run.plan
        yield (ends := find_ends(run))
        if ends.ranges is None:
            return
        count, F = plan.points - len(ends.points), widened(ends.F, ends.ranges)
        if problem.n_obj > 2 and problem.convex and not plan.linear:
            for x in lattice(len(F), count) @ np.array([end.x for end in ends.points]):
                point = run.solve(through(run, x, np.ptp(F, axis=0), ends.ranges))
                yield without_ties(run, point, ends.ranges)
        elif len(grid := plan.scalarization.grid(F, count)):
            batch = plan.scalarization.subproblems(problem, grid)
            yield from run.solve_each(batch.scaled_by(ends.ranges))
