"""Breaking ties. An answer that leaves an objective free need not be Pareto-optimal."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import FEASIBILITY, ROUNDING
from moframe.runs.run import Run
from moframe.solvers.base import Solver, Status
from moframe.solvers.subgradient import SubgradientSolver
from moframe.support.inputs import Array

WEIGHT = 1e-5
"""The weight, relative to the ranges, that breaks ties for a solver that takes no caps."""
COARSE_WEIGHT = 1e-2  # it leads a smooth method to the right side of a tie
FINE_WEIGHT = 1e-8  # with exact gradients, it takes back most of the slide along the front
SOLVER_ERROR = 100  # times a model's tolerances: an interior-point method may stop so far off


class _TooCostly(Exception):
    pass


def ranges_between(run: Run, points: Sequence[Point]) -> Array:
    """A range that may be only the solver's error gives way to the size of its terms."""
    F = np.array([point.f for point in points])
    if (own := run.problem.tolerances(points[0].x)) is None:
        return spans(F)
    own = own[: run.problem.n_obj]
    errors = own if run.plan.solves_globally else SOLVER_ERROR * own
    unclear = (np.ptp(F, axis=0) <= errors) & (own > 0) & (run.problem.objective_steps == 0)
    return np.where(unclear, np.maximum(own / FEASIBILITY, np.abs(F).max(axis=0)), spans(F))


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
    free = point.weights == 0
    if ranges is not None and not run.plan.solves_globally:
        # A cap that was placed within the ranges binds, where the user's own may not.
        free &= point.caps - point.f > 1e-6 * np.minimum(np.abs(point.f), ranges)
    if solver is None or solver.exact or not (free.any() and point.status.solved):
        return point
    if run.is_known_end(point):
        return point
    sizes = ranges_between(run, [point]) if ranges is None else ranges
    if solver.globally_optimal and at_end and problem.convex:
        # Free to move along its whole face, lest two ends share one of its corners.
        caps = np.where(free, point.caps, point.f)
        shares = np.where(free, favour / sizes, 0)
        second = Subproblem.weighted(
            problem, shares / shares.max(), caps, hint=point.x, ranges=ranges
        )
        return _better(run, point, second, run.solve(second))
    if solver.globally_optimal:
        return break_ties(run, [point], favour / sizes, ranges)[0]
    hint = point.x if hint is None and problem.convex else hint
    return _Tie(run, solver, point, free, sizes, ranges).broken(favour, hint, at_end)


@dataclass
class _Tie:
    """The second stage of a lexicographic solve, for a solver that is only locally accurate."""

    run: Run
    solver: Solver
    point: Point
    free: NDArray[np.bool_]
    """The objectives in which the point may be needlessly bad."""
    sizes: Array
    ranges: Array | None
    answers: list[Point] = field(default_factory=list)

    def broken(self, favour: Array | float, hint: Array | None, at_end: bool) -> Point:
        point, checker = self.point, self.run.checker
        try:
            caps = np.where(self.free, point.caps, point.f)
            capped = self._ask(np.where(self.free, favour, 0.0), caps, hint, at_end)
            solved = capped is not None and capped.status.solved
            if at_end and (self._may_stall or not solved):
                self._augment(hint, solved)
        except _TooCostly:
            at_end = False  # a budget is better spent on the rest of the front
        good = [
            answer for answer in self.answers if answer.status.solved and not self._slid(answer)
        ]
        if self.answers and self._gains(best := self._best(good or self.answers[-1:])):
            point = checker.move(point, best, self.ranges)
        for answer in self.answers:
            point = checker.amend(point, cost_of=answer)
        if at_end and not any(answer.status.solved for answer in self.answers):
            return checker.amend(point, shortcoming="the tie at this end was not broken")
        return point

    def _best(self, answers: list[Point]) -> Point:
        """The last, unless the cap has done about as well. That one has not slid at all."""
        first, last = answers[0], answers[-1]
        lead = (self._change(first) - self._change(last))[self.free].max()
        was_capped = (first.caps < self.point.caps).any()
        return first if was_capped and self._gains(first) and lead < 100 * WEIGHT else last

    @property
    def _may_stall(self) -> bool:
        """A smooth method may stay put under a cap whose gradient is 0, as at a variance of 0."""
        problem, nonsmooth = self.run.problem, isinstance(self.solver, SubgradientSolver)
        return problem.convex and not (problem.has_lower_bounds or nonsmooth)

    def _augment(self, hint: Array | None, cap_worked: bool) -> None:
        """Give the free objectives ever smaller weights in place of the cap."""
        problem, may_be_tied = self.run.problem, True

        def weighted(weight: float, start: Array | None) -> Point | None:
            return self._ask(np.where(self.free, weight, 1), self.point.caps, start, at_end=True)

        if self._may_stall and (coarse := weighted(COARSE_WEIGHT, hint)) and coarse.feasible:
            # Without a tie, a parabola gives back half of what the weight gains.
            change, hint = self._change(coarse), coarse.x
            gain, loss = -COARSE_WEIGHT * change[self.free].sum(), change[~self.free].sum()
            may_be_tied = problem.has_subgradients or gain > 3 * loss
        if may_be_tied or not cap_worked:
            answer = weighted(WEIGHT, hint)
            if answer and self._gains(answer) and problem.proves_by_cuts:
                weighted(FINE_WEIGHT, answer.x)

    def _ask(self, weights: Array, caps: Array, hint: Array | None, at_end: bool) -> Point | None:
        run, weights = self.run, weights / self.sizes
        subproblem = Subproblem.weighted(run.problem, weights, caps, hint=hint, ranges=self.ranges)
        if self.solver.refusal(subproblem):
            return None
        if (answer := run.attempt(subproblem, run.remaining / 20 if at_end else np.inf)) is None:
            raise _TooCostly
        self.answers.append(answer)
        return answer

    def _change(self, answer: Point) -> Array:
        return (answer.f - self.point.f) / self.sizes

    def _slid(self, answer: Point) -> bool:
        """Whether it has moved along the front, which breaks no tie."""
        return answer.feasible and bool(self._change(answer)[~self.free].max() > WEIGHT)

    def _gains(self, answer: Point | None) -> bool:
        if answer is None or not answer.feasible or self._slid(answer):
            return False
        return bool(self._change(answer)[self.free].min() < -10 * WEIGHT)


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
    return [_better(run, *each) for each in zip(points, subproblems, answers, strict=True)]


def _better(run: Run, point: Point, second: Subproblem, answer: Point) -> Point:
    if answer.status is Status.INFEASIBLE:  # the point itself meets its caps, but for rounding
        answer = run.solve(replace(second, caps=second.caps + ROUNDING * np.abs(second.caps)))
    if answer.feasible and answer.weights @ (answer.f - point.f) < 0:
        point = run.checker.move(point, answer, second.ranges)
    point = run.checker.amend(point, cost_of=answer)
    if answer.status.solved:
        return point
    return run.checker.amend(point, shortcoming="its tie was not broken")
