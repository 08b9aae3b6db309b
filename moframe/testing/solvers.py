"""Checks of a solver. Its answers are judged by the core, and challenged by the other solvers."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np

from moframe.checks.checker import Checker
from moframe.errors import MoframeWarning
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.point import Point
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.lookup import as_problem
from moframe.runs.choice import rank_solvers, refusal, solver_of
from moframe.solvers.base import Solution, Solutions, Solver, Status
from moframe.solvers.population import PopulationSolver
from moframe.testing.cases import other_cases, smooth_cases
from moframe.testing.harness import arrays_of, in_a_run, require_unchanged
from moframe.testing.populations import try_population
from moframe.testing.report import Report

CHECKS = (
    "runs",
    "constraints",
    "optimal",
    "converged",
    "status",
    "values",
    "input",
    "seed",
    "prefix",
)
TOLERANCES = {Status.OPTIMAL: 1e-6, Status.CONVERGED: 1e-3}  # of the value's range over the front
EVALUATIONS = 200_000  # for one subproblem


def check_solver(
    solver: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> None:
    """Raise an AssertionError with the evidence, unless a solver or its name passes."""
    examine_solver(solver, problems, skip=skip).verify()


def examine_solver(
    solver: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> Report:
    """Run the conformance checks of a solver, also on `problems`, and return their outcome."""
    name, made = solver_of(solver)
    report, smooth = Report(f"The solver {name!r}", CHECKS, skip), smooth_cases()
    own = {label: as_problem(problem) for label, problem in (problems or {}).items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MoframeWarning)
        for label, problem in (smooth | dict(other_cases()) | own).items():
            with report.guard(f"on {label} it"):
                if isinstance(made, PopulationSolver):
                    try_population(report, made, label, problem)
                else:
                    for what, subproblem in _subproblems(problem):
                        _try(report, made, f"on {what} of {label}", subproblem, label in smooth)
    if not ("constraints" in report.applied or "constraints" in skip or report.faults):
        report.require("runs", False, "it solved no problem; pass some that it takes")
    return report


def _subproblems(problem: Problem) -> Iterator[tuple[str, Subproblem]]:
    """Of each kind, in the middle of the front."""
    alone = [best_answer(Subproblem.weighted(problem, w)) for w in np.eye(problem.n_obj) + 1e-6]
    ends = np.array([problem.start_values[: problem.n_obj] if p is None else p.f for p in alone])
    ranges = np.where(np.ptp(ends, axis=0) > 0, np.ptp(ends, axis=0), 1)
    weights, middle, first = ranges[0] / ranges, ends.mean(axis=0), np.arange(problem.n_obj) == 0
    kinds = {
        "a weighted sum": Subproblem.weighted(problem, weights),
        "a capped objective": Subproblem.weighted(problem, first, np.where(first, np.inf, middle)),
        "a maximum": Subproblem(problem, np.diag(weights), -weights * middle, ranges * np.inf),
    }
    for what, subproblem in kinds.items():
        yield what, replace(subproblem, hint=problem.start.copy(), ranges=ranges)


def _try(report: Report, solver: Solver, where: str, subproblem: Subproblem, smooth: bool) -> None:
    if reason := refusal(solver, subproblem):
        report.require("runs", isinstance(reason, str), f"{where} its refusal is not a sentence")
        return
    answers = []
    for _ in range(2):
        given = Subproblem(subproblem.problem, **deepcopy(arrays_of(subproblem)))
        before = deepcopy(arrays_of(given) | arrays_of(given.problem))
        answers.append(_answer(solver, given))
        require_unchanged(report, where, before, arrays_of(given) | arrays_of(given.problem))
    solution, again = answers
    report.require("runs", isinstance(solution, Solution), f"{where} it returned no Solution")
    if not isinstance(solution, Solution):
        return
    same = np.array_equal(np.array(solution.x, float), np.array(again.x, float), equal_nan=True)
    report.require("seed", same, f"{where} one seed gave two answers; draw from subproblem.rng")

    claim, point, rival = (
        Status(solution.status),
        _judged(subproblem, solution),
        best_answer(subproblem, solver),
    )
    if claim.solved or claim is Status.LIMIT:
        report.require("constraints", point.feasible, f"{where}, {point.message}")
    if rival is None or not subproblem.problem.convex:
        return
    solvable = claim not in (Status.INFEASIBLE, Status.UNBOUNDED) or not rival.status.solved
    report.require("status", solvable, f"{where} it says {claim}, but {rival.x} solves it")
    if point.feasible and (claim is Status.OPTIMAL or (claim is Status.CONVERGED and smooth)):
        assert subproblem.ranges is not None
        value, least = subproblem.scalarize(point.f), subproblem.scalarize(rival.f)
        near = value <= least + TOLERANCES[claim] * (subproblem.W @ subproblem.ranges).max()
        report.require(
            claim, near, f"{where} it says {claim} at {value:.9g}, but {least:.9g} is feasible"
        )


def _answer(solver: Solver, subproblem: Subproblem) -> Solution:
    """Through its session, as in a real run."""
    try:
        with in_a_run(subproblem.problem, EVALUATIONS) as bound:
            batch = Subproblems.of([replace(subproblem, problem=bound)])
            answers = next(iter(solver.session(bound)(batch)))
            return answers[0] if isinstance(answers, Solutions) else answers
    except Exhausted:
        raise RuntimeError(f"it had not stopped after {EVALUATIONS:,} evaluations") from None


def _judged(subproblem: Subproblem, solution: Solution) -> Point:
    problem = subproblem.problem
    checker, answers = (
        Checker(problem, Evaluator(problem, Budget())),
        Solutions.of([solution], problem.n_var),
    )
    return checker.check(Subproblems.of([subproblem]), answers)[0]


def best_answer(subproblem: Subproblem, defender: Solver | None = None) -> Point | None:
    """A feasible point from the best suited of the other solvers."""
    for _, rival in rank_solvers(subproblem).willing:
        if isinstance(rival, Solver) and type(rival) is not type(defender):
            try:
                point = _judged(subproblem, _answer(rival, replace(subproblem, hint=None)))
            except Exception:  # it is not the one on trial
                continue
            if point.status.solved:
                return point
    return None
