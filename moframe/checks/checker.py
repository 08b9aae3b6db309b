"""The checker, which every point of every front passes. No solver or strategy marks its own work.

It takes each design's values from the evaluator, judges its feasibility, and proves what it can.
The points that it hands out are sealed, and only sealed points reach a front.
"""

from dataclasses import replace
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from moframe.checks import feasibility
from moframe.checks.cuts import Cuts
from moframe.checks.proofs import empty_zones_of, optimal_gaps, planes_under, prove
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.limits import MOST_LIMITS
from moframe.fronts.point import Point, Points, sealed
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblems
from moframe.solvers.base import Solutions, Status
from moframe.support.inputs import Array

_SOLVED = np.array([Status.CONVERGED.value, Status.OPTIMAL.value], dtype="U10")
_NO_MESSAGE = np.array([""], dtype=object)


class Source(Enum):
    """Where answers come from, which sets what is asked of them."""

    PROBLEM = auto()  # its own end points, which need no proof
    EXACT_SOLVER = auto()
    GLOBAL_SOLVER = auto()
    SOLVER = auto()
    SEARCH = auto()  # they answer no subproblem, so there is nothing to prove


class Checker:
    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem, self._evaluator, self._seal = problem, evaluator, object()
        self._planes: list[Array] = [np.empty((0, problem.n_obj + 1))]
        self._empty_zones: list[Array] = [np.empty((0, problem.n_obj))]
        self._cuts = Cuts(problem, evaluator.journal) if problem.proves_by_cuts else None
        self.imposed: Array | None = None
        """Caps on every subproblem. Proofs are then about the problem under these caps."""
        self._constraints: dict[int, Array] = {}
        self._tolerances: dict[bytes, Array] = {}
        self._measured: tuple[Array, Array] | None = None

    @property
    def planes(self) -> Array:
        """Rows (w, least), each a proof that w·F >= least on the feasible set."""
        if len(self._planes) > 1:
            self._planes = [np.vstack(self._planes)]
        return self._planes[0]

    @property
    def empty_zones(self) -> Array:
        """Rows e, each a proof that no feasible F is below e in every objective."""
        if len(self._empty_zones) > 1:
            self._empty_zones = [np.vstack(self._empty_zones)]
        return self._empty_zones[0]

    def constraints_at(self, X: Array) -> Array:
        """The constraints' values at checked designs, and NaN at others."""
        unknown = np.full(self.problem.n_values - self.problem.n_obj, np.nan)
        return np.array([self._constraints.get(hash(x.tobytes()), unknown) for x in X])

    def add_least_value(self, objective: int, value: float) -> None:
        """The problem's own word on an objective's minimum."""
        self._planes.append(np.append(np.arange(self.problem.n_obj) == objective, value)[None])

    def check(
        self, batch: Subproblems, answers: Solutions, source: Source, values: Array | None = None
    ) -> tuple[Points, Array]:
        """A point for each answer, and all its values, which the core may give from its journal."""
        problem, X, count = self.problem, np.asarray(answers.X, dtype=float), len(batch)
        unsolved = dict(answers.unsolved)
        lost = {i for i, (status, _) in unsolved.items() if status != Status.LIMIT}

        def standing(after: feasibility.Faults) -> list[int] | slice:
            for i, fault in after:
                if i not in lost:
                    unsolved[i] = Status.FAILED, fault
                    lost.add(i)
            return [i for i in range(count) if i not in lost] if lost else slice(None)

        rows = standing(after=feasibility.outside_domain(problem, X))
        X = np.clip(X, problem.lower, problem.upper) if problem.bounded else X.view()
        if values is None and not lost:
            values = self._evaluator.verify(X).copy()
        elif values is None:
            values = np.full((count, problem.n_values), np.nan)
            if rows:
                values[rows] = self._evaluator.verify(X[rows])
        standing(feasibility.not_finite(values, "the problem is NaN or infinite at the solver's x"))
        rows = standing(after=feasibility.broken_limits(batch, X, values, self._tolerance))

        F = values[:, : problem.n_obj]
        if 0 < problem.n_values - problem.n_obj <= MOST_LIMITS:
            keys = (hash(x.tobytes()) for x in X)
            self._constraints.update(zip(keys, values[:, problem.n_obj :].copy(), strict=True))
        gaps, tolerance = np.zeros((2, count))
        gaps += 0.0 if source is Source.PROBLEM else np.inf
        if source is Source.GLOBAL_SOLVER and not problem.convex:
            solved = ~np.isin(np.arange(count), list(unsolved))
            usable = np.where(np.isin(np.arange(count), list(lost))[:, None], np.nan, F)
            empty_zones, gaps = empty_zones_of(batch, answers, usable, solved, self.imposed)
            self._empty_zones.append(empty_zones)
            tolerance = optimal_gaps(problem, batch.weights, F, batch.ranges)
        elif source not in (Source.PROBLEM, Source.SEARCH) and problem.convex and rows:
            certificates = None if answers.certificates is None else answers.certificates[rows]
            planes, gaps[rows] = prove(
                batch[rows] if lost else batch, X[rows], F[rows], certificates, self._cuts
            )
            self._planes.append(planes)
            if self.imposed is not None:
                self._planes.append(planes_under(self.imposed, batch, F, gaps))
            tolerance = optimal_gaps(problem, batch.weights, F, batch.ranges)
        proved = gaps <= tolerance
        if source is Source.EXACT_SOLVER and not proved.all():
            for i in np.flatnonzero((gaps > 1e4 * tolerance) & (gaps < np.inf)).tolist():
                unsolved.setdefault(i, (Status.LIMIT, "rounding has left a wide duality gap"))

        statuses = _SOLVED[proved.view(np.uint8)]
        messages = _NO_MESSAGE.repeat(count)
        for i, (status, message) in unsolved.items():
            statuses[i], messages[i] = status, message
        costs = np.empty((2, count), int)
        costs[0], costs[1] = answers.iterations, answers.evaluations
        points = Points(
            X, F, statuses, batch.weights, batch.caps, gaps, costs[0], costs[1] + 1, messages
        )
        return sealed(points, self._seal), values

    def check_designs(self, X: Array, values: Array | None = None) -> Points:
        """Points that answer no subproblem."""
        batch = Subproblems(self.problem, np.zeros((len(X), self.problem.n_obj)))
        return self.check(batch, Solutions(X), Source.SEARCH, values)[0]

    def failure(self, status: Status, message: str) -> Points:
        """The record of a search that found nothing."""
        batch = Subproblems(self.problem, np.zeros((1, self.problem.n_obj)))
        nothing = Solutions(
            np.full((1, self.problem.n_var), np.nan), unsolved={0: (status, message)}
        )
        return self.check(batch, nothing, Source.SEARCH)[0]

    def meeting_equalities(self, X: Array, values: Array) -> NDArray[np.bool_]:
        """Which of some evaluated designs are feasible, without a further evaluation."""
        problem, first = self.problem, self.problem.n_values - self.problem.n_eq_constr
        met = np.isfinite(values).all(axis=1) & feasibility.admissible(problem, X)
        H = values[:, first:]
        residuals = np.abs(H / (np.abs(H[met]).max(axis=0, initial=0) + 1e-300)).max(axis=1)
        off = np.flatnonzero(met & (residuals > 1e-6))[-1000:]
        met &= (residuals <= 1e-6) & (values[:, problem.n_obj : first] <= 0).all(axis=1)
        for i in np.flatnonzero(met) if len(off) else []:
            tolerance = feasibility.secant_sensitivity(problem, X[i], H[i], X[off], H[off])
            met[i] = (np.abs(H[i]) <= tolerance).all()
            if met[i]:
                self._tolerances[X[i].tobytes()] = np.pad(tolerance, (first, 0))
        return np.asarray(met & (len(off) > 0))

    def vouch(self, points: Point | Points) -> Point | Points:
        """The points as they are if they have passed here, and otherwise their designs, checked."""
        if points._seal is self._seal:
            return points
        return self.check_designs(np.array(points.x, dtype=float, ndmin=2))

    def amend(
        self, point: Point, *, cost_of: Point | None = None, shortcoming: str | None = None
    ) -> Point:
        """With the cost of another solve added, or with the reason why it is only a `limit`."""
        if cost_of is not None:
            iterations = point.iterations + cost_of.iterations
            evaluations = point.evaluations + cost_of.evaluations
            amended = replace(point, iterations=iterations, evaluations=evaluations)
        else:
            amended = replace(point)
        if shortcoming is not None:
            amended = replace(amended, status=Status.LIMIT, message=shortcoming)
        return sealed(amended, point._seal)

    def move(self, point: Point, to: Point, ranges: Array | None) -> Point:
        """The answer to the same subproblem at another checked design. Its gap grows to fit."""
        gap, status = point.gap, point.status
        if gap is not None:
            gap += float(point.weights @ np.maximum(to.f - point.f, 0))
            if status is Status.OPTIMAL and gap > optimal_gaps(
                self.problem, point.weights, to.f, ranges
            ):
                status = Status.CONVERGED
        moved = replace(point, x=to.x, f=to.f, gap=gap, status=status)
        return sealed(moved, point._seal if point._seal is to._seal else None)

    def _tolerance(self, x: Array, values: Array) -> Array:
        """It costs an evaluation for each variable, so it is measured as seldom as may be."""
        if (own := self.problem.tolerances(x)) is not None:
            return own
        if (key := x.tobytes()) not in self._tolerances:
            evaluator, latest = self._evaluator, self._measured
            affordable = evaluator.budget.limit - evaluator.budget.spent >= len(x)
            if affordable and not self._clearly_within(x, values):
                tolerance = feasibility.sensitivity(self.problem, evaluator.verify, x, values)
                self._measured = x.copy(), tolerance
            else:
                tolerance = latest[1] if latest else np.zeros(len(values))
            if self.problem.has_integers:
                tolerance = tolerance + feasibility.rounding_of_sums(evaluator.journal.since(0)[1])
            self._tolerances[key] = tolerance
        return self._tolerances[key]

    def _clearly_within(self, x: Array, values: Array) -> bool:
        """Whether constraints alone are broken, and by far less than at a design of like size."""
        if self._measured is None:
            return False
        (other, tolerance), problem = self._measured, self.problem
        broken = feasibility.violations(problem, values)
        alike = np.abs(other - problem.start).max() <= 10 * np.abs(x - problem.start).max()
        return bool(alike and broken.any() and (broken <= tolerance[problem.n_obj :] / 30).all())
