"""Checks of a solver. Its answers are judged by the core, and challenged by the other solvers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from moframe.fronts.point import Point
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.lookup import as_problem
from moframe.runs.choice import refusal, solver_of
from moframe.solvers.base import Solution, Solutions, Solver, Status
from moframe.solvers.population import PopulationSolver
from moframe.support.inputs import Array
from moframe.testing import harness
from moframe.testing.cases import global_cases, grid, other_cases, smooth_cases
from moframe.testing.populations import CHECKS as POPULATION_CHECKS
from moframe.testing.populations import population_trials
from moframe.testing.report import UNHURRIED, Pace, Report, names_in

CHECKS = (
    "runs", "constraints", "optimal", "converged", "progress", "status", "exact",
    "globally_optimal", "bound", "input", "seed",
)  # fmt: skip
# How far an answer may be from the best, as a share of the value's range over the front.
TOLERANCES = {Status.OPTIMAL: 1e-6, Status.CONVERGED: 1e-3, Status.LIMIT: 1e-2}
EVALUATIONS = 200_000  # for one subproblem
CLAIMS = ("exact", "globally_optimal")

_known_answers: dict[tuple[object, ...], Point | None] = {}
"""The rivals' answers on our own problems, which serve every later check."""


def check_solver(
    solver: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> None:
    """Raise an AssertionError with the evidence, unless a solver or its name passes."""
    examine_solver(solver, problems, skip=skip).verify()


def examine_solver(
    solver: object,
    problems: Mapping[str, object] | None = None,
    *,
    skip: Collection[str] = (),
    pace: Pace = UNHURRIED,
) -> Report:
    """Run the conformance checks of a solver, also on `problems`, and return their outcome."""
    name, made = solver_of(solver)
    checks = POPULATION_CHECKS if isinstance(made, PopulationSolver) else CHECKS
    others = {*CHECKS, *POPULATION_CHECKS}.difference(checks)
    report = Report(f"The solver {name!r}", checks, names_in(skip) - others)
    smooth = smooth_cases()
    own = {label: as_problem(problem) for label, problem in (problems or {}).items()}
    is_global = isinstance(made, Solver) and (made.exact or made.globally_optimal)
    cases = dict(global_cases() if is_global else ()) | smooth | dict(other_cases()) | own
    if isinstance(made, PopulationSolver):
        trials = population_trials(report, made, cases)
    else:
        trials = {}
        for label, problem in cases.items():
            trial = Trial(
                report, made, label, problem, smooth=label in smooth, ours=label not in own
            )
            trials[f"on {label}"] = trial.run
    report.run(trials, pace)
    report.require_tried("constraints", "it solved no problem; pass some that it takes")
    return report


class Trial:
    """A solver on subproblems of each kind of one problem."""

    def __init__(
        self, report: Report, solver: Solver, label: str, problem: Problem, smooth: bool, ours: bool
    ) -> None:
        self._report = report
        self._solver = solver
        self._label = label
        self._problem = problem
        self._smooth = smooth
        self._ours = ours
        self._claims = [claim for claim in CLAIMS if getattr(solver, claim)]

    def run(self) -> None:
        if self._refuses_all():
            return
        repeated = False
        for kind, batch in _subproblems(self._problem, self._ends, self._ranges):
            if any(refusal(self._solver, each) for each in batch):
                continue
            where = f"on {kind} of {self._label}"
            solutions = self._answers(where, batch)
            if not repeated:
                repeated = True
                self._require_repeatable(where, batch, solutions)
            for i, (subproblem, solution) in enumerate(zip(batch, solutions, strict=True)):
                self._judge(where, subproblem, solution, self._rival(subproblem, (kind, i)))

    def _refuses_all(self) -> bool:
        """Subproblems with made-up ends are enough to ask, and spare the rivals' work."""
        k = self._problem.n_obj
        batches = _subproblems(self._problem, np.eye(k), np.ones(k))
        reasons = [refusal(self._solver, batch[0]) for _, batch in batches]
        if not all(isinstance(reason, str) for reason in reasons if reason):
            self._report.require("runs", False, f"on {self._label} its refusal is not a sentence")
        return all(reasons)

    def _require_repeatable(
        self, where: str, batch: Sequence[Subproblem], solutions: Sequence[Solution]
    ) -> None:
        first = Solutions.of(solutions, self._problem.n_var).X
        again = Solutions.of(self._answers(where, batch), self._problem.n_var).X
        evidence = f"{where} one seed gave two answers; use subproblem.rng"
        self._report.require("seed", np.array_equal(first, again, equal_nan=True), evidence)

    @cached_property
    def _ends(self) -> Array:
        problem, k = self._problem, self._problem.n_obj
        alone = (Subproblem.weighted(problem, w) for w in np.eye(k) + 1e-6)
        ends = [self._rival(each, ("end", i), anyone=True) for i, each in enumerate(alone)]
        return np.array([problem.start_values[:k] if f is None else f for f in ends])

    @cached_property
    def _ranges(self) -> Array:
        return np.where(np.ptp(self._ends, axis=0) > 0, np.ptp(self._ends, axis=0), 1)

    @cached_property
    def _grid(self) -> Array:
        return grid(self._problem) if self._claims else np.empty((0, self._problem.n_obj))

    def _rival(self, subproblem: Subproblem, place: object, anyone: bool = False) -> Array | None:
        """The objectives of the best feasible design that is known without this solver."""
        rivals = harness.rivals(subproblem)
        others = [rival for rival in rivals if anyone or type(rival) is not type(self._solver)]
        known = _known_answers if self._ours else {}
        question = self._label, place, *map(type, others)
        if question not in known:
            known[question] = best_answer(subproblem, others)
        found = [point.f] if (point := known[question]) else []
        listed = self._grid[(self._grid <= subproblem.caps).all(axis=1)]
        if len(listed) and not anyone:
            found.append(listed[(listed @ subproblem.W.T + subproblem.c).max(axis=1).argmin()])
        return min(found, key=subproblem.scalarize, default=None)

    def _answers(self, where: str, batch: Sequence[Subproblem]) -> list[Solution]:
        given = [_copy(each) for each in batch]
        arrays = harness.arrays_of(given[0]) | harness.arrays_of(self._problem)
        with harness.unchanged(self._report, where, arrays):
            return _answers(self._solver, given)

    def _judge(
        self, where: str, subproblem: Subproblem, solution: Solution, rival: Array | None
    ) -> None:
        require, claim = self._report.require, Status(solution.status)
        point = harness.judged(subproblem, solution)
        if claim.solved or (claim is Status.LIMIT and rival is not None):
            require("constraints", point.feasible, f"{where}, {point.message}")
        if rival is None:
            return
        least = subproblem.scalarize(rival)
        unit = (subproblem.W @ self._ranges).max()
        if solution.bound is not None and not np.isnan(solution.bound):
            evidence = f"{where} its bound is {solution.bound:.9g}, but {least:.9g} is feasible"
            require("bound", solution.bound <= least + TOLERANCES[Status.OPTIMAL] * unit, evidence)
        denials = [Status.INFEASIBLE, Status.UNBOUNDED, *([Status.FAILED] if self._smooth else [])]
        if self._problem.convex or self._claims:
            evidence = f"{where} it says {claim}, but F = {rival} solves it"
            require("status", claim not in denials, evidence)
        if not point.feasible:
            return
        value = subproblem.scalarize(point.f)
        excess = (value - least) / unit
        evidence = f"{where} it says {claim} at {value:.9g}, but {least:.9g} is feasible"
        if claim is Status.OPTIMAL or self._smooth:
            check = "progress" if claim is Status.LIMIT else claim
            require(check, excess <= TOLERANCES[claim], evidence)
        for promise in self._claims if claim.solved else ():
            require(promise, excess <= TOLERANCES[Status.OPTIMAL], evidence)
        if self._solver.exact and claim.solved:
            self._require_undominated(where, point)

    def _require_undominated(self, where: str, point: Point) -> None:
        others = np.vstack([self._ends, self._grid])
        gains = (point.f - others) / self._ranges
        beats = (gains >= -1e-9).all(axis=1) & (gains > 1e-2).any(axis=1)
        evidence = f"{where} its F = {point.f} is dominated by {others[beats.argmax()]}"
        self._report.require("exact", not beats.any(), evidence)


def _subproblems(
    problem: Problem, ends: Array, ranges: Array
) -> Iterator[tuple[str, list[Subproblem]]]:
    """A batch of each kind. Two in a batch show what a session carries from one to the next."""
    k = problem.n_obj
    ideal, middle = ends.min(axis=0), ends.mean(axis=0)
    tight = ideal + 0.1 * ranges
    first, last = np.eye(k, dtype=bool)[[0, -1]]
    weights = ranges[0] / ranges
    tilted = np.where(first, 3, 1) * weights
    weighted = partial(Subproblem.weighted, problem, ranges=ranges)
    maximum = Subproblem(
        problem, W=np.diag(weights), c=-weights * middle, caps=np.full(k, np.inf), ranges=ranges
    )
    yield "a weighted sum", [weighted(weights, hint=problem.start.copy()), weighted(tilted)]
    yield "a capped objective", [weighted(first, np.where(first, np.inf, middle))]
    yield "a maximum", [replace(maximum, c=maximum.c + 0.2 * ranges[0] * first)]
    yield "a sum with a cap", [weighted(weights, np.where(last, tight, np.inf))]
    yield "a maximum with a cap", [replace(maximum, caps=np.where(first, tight, np.inf))]
    yield "one objective, with no ranges,", [Subproblem.weighted(problem, first)]
    if problem.convex and problem.bounded:
        yield "a cap that nothing meets", [weighted(first, np.where(last, ideal - ranges, np.inf))]


def _copy(subproblem: Subproblem) -> Subproblem:
    """With arrays of its own, which a solver may spoil."""
    arrays: dict[str, Any] = deepcopy(harness.arrays_of(subproblem))
    return Subproblem(subproblem.problem, **arrays)


def _answers(solver: Solver, batch: Sequence[Subproblem]) -> list[Solution]:
    """Through its session, as in a real run."""
    solutions = []
    with harness.in_a_run(batch[0].problem, EVALUATIONS * len(batch)) as run:
        asked = Subproblems.of([replace(each, problem=run.problem) for each in batch])
        for answer in islice(solver.session(run.problem)(asked), len(batch) + 1):
            if isinstance(answer, Solutions):
                bounds = np.broadcast_to(answer.bounds, len(answer.X)).astype(float).tolist()
                solutions += [replace(answer[i], bound=bound) for i, bound in enumerate(bounds)]
            elif isinstance(answer, Solution):
                solutions.append(answer)
            else:
                raise TypeError(f"an answer must be a Solution, not a {type(answer).__name__}")
    if len(solutions) != len(batch):
        raise ValueError(f"its session gave {len(solutions)} answers to a batch of {len(batch)}")
    return solutions


def best_answer(subproblem: Subproblem, solvers: Sequence[Solver] | None = None) -> Point | None:
    """A feasible point from the first that finds one, by default of all installed solvers."""
    for rival in harness.rivals(subproblem) if solvers is None else solvers:
        try:
            (solution,) = _answers(rival, [replace(subproblem, hint=None)])
        except Exception:  # it is not the one on trial
            continue
        if (point := harness.judged(subproblem, solution)).status.solved:
            return point
        if solution.status == Status.INFEASIBLE:
            break
    return None
