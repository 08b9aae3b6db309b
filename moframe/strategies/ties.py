"""Breaking ties. An answer that leaves an objective free need not be Pareto-optimal."""

import numpy as np

from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.runs.run import Run
from moframe.support.inputs import Array

TILT = 1e-5
"""The weight, relative to the ranges, that breaks ties for a solver that takes no caps."""


def without_ties(
    run: Run,
    point: Point,
    ranges: Array | None = None,
    *,
    favour: Array | float = 1.0,
    hint: Array | None = None,
    at_end: bool = False,
) -> Point:
    """Among the answers to a point's subproblem, one that is also best in what it left free.

    It minimizes those, weighted by `favour`, with the others capped. An end must not stay tied, so
    there a faint weight is tried next, and a failure shows in the status.
    """
    solver, problem = run.plan.solver, run.problem
    sizes = spans(point.f[None]) if ranges is None else ranges
    free = (point.weights == 0) & (point.caps - point.f > 1e-6 * np.minimum(np.abs(point.f), sizes))
    if solver is None or solver.exact or not (free.any() and point.status.solved):
        return point
    if point.x in run.known_ends:
        return point
    hint = point.x if hint is None and problem.convex else hint
    ways = [(favour * free / sizes, np.where(free, point.caps, point.f))]
    ways += [(np.where(free, TILT, 1) / sizes, point.caps)] * at_end
    for weights, caps in ways:
        subproblem = Subproblem.weighted(problem, weights, caps, hint=hint, ranges=ranges)
        if solver.refusal(subproblem):
            continue
        answer = run.attempt(subproblem, run.remaining / 20 if at_end else np.inf)
        if answer is None:
            return point  # a budget is better spent on the rest of the front
        # Both relaxations slide a little way along the front, which breaks no tie.
        change = (answer.f - point.f) / sizes
        if answer.feasible and change[~free].max() <= TILT and change[free].min() < -10 * TILT:
            point = run.checker.move(point, answer, ranges)
        point = run.checker.amend(point, cost_of=answer)
        if answer.status.solved:
            return point
    if at_end:
        return run.checker.amend(point, shortcoming="the tie at this end was not broken")
    return point
