"""The ways through a run: given parameters, placement, exploration, or a population solver."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moframe.errors import InputError, MoframeWarning
from moframe.fronts.point import Point, Points
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblems
from moframe.scalarizations.base import Scalarization
from moframe.search.archive import Archive, found_points
from moframe.search.checks import Source, check
from moframe.search.ends import find_ends, without_ties
from moframe.search.exploration import Exploration
from moframe.search.placement import PLACEMENTS, deepest_facet, is_linear, through
from moframe.search.run import Run
from moframe.search.schedule import explore
from moframe.solvers.base import Solutions, Status
from moframe.solvers.population import PopulationSolver, Task
from moframe.support.inputs import Array

SCOUTING = 0.25  # of the budget, spent on starts before a nonconvex problem's subproblems


@dataclass(frozen=True)
class Plan:
    scalarization: Scalarization
    placement: str
    points: int
    tol: float | None
    seed: int

    def usual_budget(self, problem: Problem) -> int:
        """For searches that have no end of their own."""
        solving = 30 * self.points * problem.n_var if problem.n_eq_constr else 0  # a solve a point
        return max(10_000, 200 * self.points, 250 * problem.n_var, solving)


def as_given(run: Run, plan: Plan, parameters: Array) -> Sequence[Point]:
    points = run.solve(plan.scalarization.subproblems(run.problem, parameters))
    return points if run.solver.exact else [without_ties(run, point) for point in points]


def placed(run: Run, plan: Plan, exploration: Exploration | None) -> list[Point]:
    many = run.problem.n_obj > 2 and plan.placement == "adaptive"
    if (
        exploration
        and many
        and len(exploration.archive.F)
        and not is_linear(plan.scalarization, run)
    ):
        # Between the points of such a front there may be nothing to aim at, so the archive leads.
        run.ranges = ranges = exploration.archive.ranges
        X, values = exploration.chosen()
        targets = map(exploration.archive.target, values[:, : run.problem.n_obj])
        subproblems = [
            through(run, plan.scalarization, x, ranges, f) for x, f in zip(X, targets, strict=True)
        ]
        return [run.solve([subproblem])[0] for subproblem in subproblems]
    ends = find_ends(run)
    count = plan.points - len(ends)
    if run.ranges is None:
        return ends
    if exploration and len(ends) > 2:  # the ends of such a front may miss much of its range
        run.ranges = np.maximum(run.ranges, exploration.archive.ranges)
    if plan.tol is None:
        return ends + PLACEMENTS[plan.placement](run, plan.scalarization, ends, count)
    return ends + deepest_facet(run, plan.scalarization, ends, count, plan.tol)


def scout(exploration: Exploration, plan: Plan) -> None:
    """Fill the archive, from which each subproblem then takes its start."""
    budget = min(exploration.meter.remaining, plan.usual_budget(exploration.problem))
    explore(exploration, int(SCOUTING * budget), lambda _: None)
    exploration.run.ranges = None
    exploration.run.seen.clear()


def warn_of_dents(run: Run, plan: Plan, archive: Archive, F: Array) -> None:
    """Say so if weighting has missed a part of the front that the archive has seen."""
    if run.ranges is None or len(F) == 0 or not is_linear(plan.scalarization, run):
        return
    known = archive.F[:: 1 + len(archive.F) // 500]
    missed = ((F - known[:, None]) / run.ranges).max(axis=2).min(axis=1).max()
    if missed > 1.5 * plan.points ** (-1 / (run.problem.n_obj - 1)) or (
        missed > 0.02 and len(F) < 0.8 * plan.points
    ):
        warnings.warn(
            f"Weighting cannot cover this front: it is not convex, and a part {missed:.0%} of its "
            "range away from every point was missed; use scalarization='auto' or 'chebyshev'.",
            MoframeWarning,
            stacklevel=4,
        )


def failure(problem: Problem, status: Status, message: str) -> Points:
    """The record of a search that found nothing."""
    answers = Solutions(np.full((1, problem.n_var), np.nan), unsolved={0: (status, message)})
    return check(Subproblems(problem, np.zeros((1, problem.n_obj))), answers, Source.SEARCH)[0]


def no_points(problem: Problem) -> Points:
    return found_points(problem, Archive(problem).best)


def evolved(problem: Problem, solver: PopulationSolver, task: Task) -> Points:
    """The last population, checked. An infeasible member is recorded only if all of them are."""
    if task.evaluations < task.size:
        raise InputError(
            f"{task.size} points need max_evaluations of at least {2 * task.size + 1}."
        )
    X, values = solver.evolve(problem, task)
    feasible = (values[:, problem.n_obj :] <= 0).all(axis=1) & (values < 1e100).all(axis=1)
    if not feasible.any():
        return failure(problem, Status.INFEASIBLE, "no feasible point was found")
    batch = Subproblems(problem, np.zeros((np.count_nonzero(feasible), problem.n_obj)))
    return check(batch, Solutions(X[feasible]), Source.SEARCH)[0]
