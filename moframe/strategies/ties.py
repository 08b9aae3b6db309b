"""Breaking ties. An answer that leaves an objective free need not be Pareto-optimal."""

from collections.abc import Sequence

import numpy as np

from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.runs.run import Run
from moframe.solvers.subgradient import SubgradientSolver
from moframe.support.inputs import Array

TILT = 1e-5
"""The weight, relative to the ranges, that breaks ties for a solver that takes no caps."""
PLAIN_TILT = 1e-2  # it leads a smooth method to the right side of a tie
FAINT_TILT = 1e-8  # with exact gradients, it takes back most of the slide along the front


class _TooCostly(Exception):
    pass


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
    if run.plan.solves_globally:
        free = point.weights == 0
    if solver is None or solver.exact or not (free.any() and point.status.solved):
        return point
    if point.x in run.known_ends:
        return point
    if solver.globally_optimal:
        return break_ties(run, [point], favour / sizes, ranges)[0]
    hint = point.x if hint is None and problem.convex else hint
    spent: list[Point] = []

    def ask(weights: Array, caps: Array, hint: Array | None) -> Point | None:
        subproblem = Subproblem.weighted(problem, weights / sizes, caps, hint=hint, ranges=ranges)
        if solver.refusal(subproblem):
            return None
        if (answer := run.attempt(subproblem, run.remaining / 20 if at_end else np.inf)) is None:
            raise _TooCostly
        spent.append(answer)
        return answer

    def gains(answer: Point) -> bool:
        """Both relaxations slide a little way along the front, which breaks no tie."""
        change = (answer.f - point.f) / sizes
        return answer.feasible and change[~free].max() <= TILT and change[free].min() < -10 * TILT

    # A smooth method may stay put under a cap whose gradient is 0, as at a variance of 0.
    doubtful = problem.convex and not (
        problem.has_lower_bounds or isinstance(solver, SubgradientSolver)
    )
    try:
        answer = ask(favour * free, np.where(free, point.caps, point.f), hint)
        if at_end and (
            answer is None or not answer.status.solved or (doubtful and not gains(answer))
        ):
            tilted, suspect = None, True
            if (
                doubtful
                and (led := ask(np.where(free, PLAIN_TILT, 1), point.caps, hint))
                and led.feasible
            ):
                # Without a tie, a parabola gives back half of what the tilt gains.
                change, hint = (led.f - point.f) / sizes, led.x
                suspect = (
                    problem.has_subgradients
                    or PLAIN_TILT * change[free].sum() < -3 * change[~free].sum()
                )
            if suspect or not (answer and answer.status.solved):
                tilted = ask(np.where(free, TILT, 1), point.caps, hint)
            if tilted and gains(tilted) and problem.proves_by_cuts:
                ask(np.where(free, FAINT_TILT, 1), point.caps, tilted.x)
    except _TooCostly:
        at_end = False  # a budget is better spent on the rest of the front
    slid = [
        answer
        for answer in spent
        if answer.feasible and (answer.f - point.f > TILT * sizes)[~free].any()
    ]
    solved = [answer for answer in spent if answer.status.solved and answer not in slid]
    for answer in (solved or spent)[-1:]:
        point = run.checker.move(point, answer, ranges) if gains(answer) else point
    for answer in spent:
        point = run.checker.amend(point, cost_of=answer)
    if at_end and not any(answer.status.solved for answer in spent):
        return run.checker.amend(point, shortcoming="the tie at this end was not broken")
    return point


def break_ties(
    run: Run, points: Sequence[Point], weights: Array, ranges: Array | None = None
) -> list[Point]:
    """For a global solver: each point made Pareto-optimal, by one more solve.

    It minimizes the weighted objectives that were free, among the designs that are no worse in any.
    """
    subproblems = []
    for point in points:
        free, caps = point.weights == 0, point.f + run.problem.objective_steps / 2
        shares = np.where(free, weights / weights[free].max(), 0)
        caps = np.where(free & (np.count_nonzero(free) == 1), point.caps, caps)
        subproblems.append(
            Subproblem.weighted(run.problem, shares, caps, hint=point.x, ranges=ranges)
        )
    answers = [answer for table in run.solve_each(subproblems) for answer in table]
    return [_better(run, *pair, ranges) for pair in zip(points, answers, strict=True)]


def _better(run: Run, point: Point, answer: Point, ranges: Array | None) -> Point:
    if answer.feasible and answer.weights @ (answer.f - point.f) < 0:
        point = run.checker.move(point, answer, ranges)
    point = run.checker.amend(point, cost_of=answer)
    if answer.status.solved:
        return point
    return run.checker.amend(point, shortcoming="its tie was not broken")
