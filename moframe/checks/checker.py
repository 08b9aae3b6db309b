"""The checker, which every point of every front passes. No solver or strategy marks its own work.

It takes each design's values from the evaluator, judges its feasibility, and has the run's regime
prove what it can. The points that it hands out are sealed, and only sealed points reach a front.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from moframe.checks.proofs import Prover
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.point import MOST_CONSTRAINTS, NO_DESIGN_YET, NONE_ACTIVE, Point, Points, sealed
from moframe.problems import tolerances
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblems
from moframe.solvers.base import Solutions, Status
from moframe.solvers.population import Population
from moframe.support.inputs import Array

Faults: TypeAlias = Iterator[tuple[int, str]]
"""The index of each design that fails, with the reason."""

_SOLVED = np.array([Status.CONVERGED.value, Status.OPTIMAL.value], dtype="U10")
_NO_MESSAGE = np.array([""], dtype=object)


class Checker:
    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self.problem = problem
        self.forgiven: list[Population] = []
        """Designs that are feasible only by their tolerance, as all under an equality are."""
        self._evaluator = evaluator
        self._seal = object()
        self._measured: dict[bytes, Array] = {}

    def check(
        self,
        batch: Subproblems,
        answers: Solutions,
        prove: Prover | None = None,
        values: Array | None = None,
    ) -> Points:
        """A point for each answer. The core may give their `values` from its history."""
        problem, count, k = self.problem, len(batch), self.problem.n_obj
        X = np.array(answers.X, dtype=float)[:]  # the seal locks a view, which a front can unlock
        verdicts = _Verdicts(count, answers.unsolved)
        limited = (i for i, (status, _) in answers.unsolved.items() if status == Status.LIMIT)
        verdicts.fail((i, NO_DESIGN_YET) for i in limited if np.isnan(X[i]).all())
        verdicts.fail(_outside_domain(problem, X))
        if problem.bounded:
            np.clip(X, problem.lower, problem.upper, out=X)
        if values is None:
            X[:] = problem.nearest_designs(X)
            values = verdicts.where_feasible(self._evaluator.verify, X, problem.n_values)
        verdicts.fail(_not_finite(values, "the problem is NaN or infinite at the solver's x"))
        verdicts.fail(self._broken_limits(batch, X, values))

        F = values[:, :k]
        if prove is None:
            gaps, optimal = np.full(count, np.inf), np.zeros(count, bool)
        else:
            gaps = prove(batch, answers, X, F, verdicts.feasible)
            optimal = gaps <= tolerances.optimal_gaps(problem, batch.weights, F, batch.ranges)
        statuses, messages = _SOLVED[optimal.view(np.uint8)], _NO_MESSAGE.repeat(count)
        for i, (status, message) in verdicts.unsolved.items():
            statuses[i], messages[i] = status, message
        costs = np.empty((2, count), int)
        costs[0], costs[1] = answers.iterations, answers.evaluations
        points = Points(
            x=X,
            f=F,
            status=statuses,
            weights=batch.weights,
            caps=batch.caps,
            gap=gaps,
            iterations=costs[0],
            evaluations=costs[1] + 1,
            message=messages,
            constraints=values[:, k:] if problem.n_values - k <= MOST_CONSTRAINTS else F[:, :0],
            corner=np.zeros(count, bool),
            active=NONE_ACTIVE.repeat(count),
        )
        return sealed(points, self._seal)

    def check_designs(self, X: Array, values: Array | None = None) -> Points:
        """Points that answer no subproblem."""
        batch = Subproblems(self.problem, np.zeros((len(X), self.problem.n_obj)))
        return self.check(batch, Solutions(X), values=values)

    def failure(
        self, batch: Subproblems, status: Status, message: str, nearest: Population | None = None
    ) -> Points:
        """The record of subproblems for which nothing was found, or only these nearest misses."""
        unsolved = dict.fromkeys(range(len(batch)), (status, message))
        if nearest is not None:
            return self.check(batch, Solutions(nearest.X, unsolved=unsolved), values=nearest.values)
        nowhere = np.full((len(batch), self.problem.n_var), np.nan)
        return self.check(batch, Solutions(nowhere, unsolved=unsolved))

    def vouch(self, points: Point | Points) -> Point | Points:
        """The points as they are if they have passed here, and otherwise their designs, checked."""
        if points._seal is self._seal:
            return points
        return self.check_designs(np.array(points.x, dtype=float, ndmin=2))

    def amend(
        self, point: Point, *, cost_of: Point | None = None, shortcoming: str | None = None
    ) -> Point:
        """With the cost of another solve added, or with the reason why it is only a `limit`."""
        amended = replace(point)
        if cost_of is not None:
            iterations = point.iterations + cost_of.iterations
            evaluations = point.evaluations + cost_of.evaluations
            amended = replace(amended, iterations=iterations, evaluations=evaluations)
        if shortcoming is not None:
            amended = replace(amended, status=Status.LIMIT, message=shortcoming)
        return sealed(amended, point._seal)

    def move(self, point: Point, to: Point, ranges: Array | None) -> Point:
        """The answer to the same subproblem at another checked design. Its gap grows to fit."""
        gap, status = point.gap, point.status
        if gap is not None:
            gap += float(point.weights @ np.maximum(to.f - point.f, 0))
            allowed = tolerances.optimal_gaps(self.problem, point.weights, to.f, ranges)
            if status is Status.OPTIMAL and gap > allowed:
                status = Status.CONVERGED
        moved = replace(point, x=to.x, f=to.f, constraints=to.constraints, gap=gap, status=status)
        return sealed(moved, point._seal if point._seal is to._seal else None)

    def _broken_limits(self, batch: Subproblems, X: Array, values: Array) -> Faults:
        problem, k = self.problem, self.problem.n_obj
        if problem.n_values == k and (values <= batch.caps).all():
            return
        over_caps = values[:, :k] - tolerances.loosened(batch.caps, batch.ranges)
        excess = np.hstack([over_caps, tolerances.violations(problem, values)])
        for i in np.flatnonzero((excess > 0).any(axis=1) & np.isfinite(values).all(axis=1)):
            broken = excess[i] > self._tolerance(X[i], values[i], excess[i])
            if broken.any():
                j = int(broken.argmax())
                name = f"the bound on {problem.value_names[j]}" if j < k else problem.value_names[j]
                yield int(i), f"the solver's x breaks {name} by {excess[i, j]:.2g}"
            elif self._evaluator.history.searched:
                self.forgiven.append(Population(X[i : i + 1], values[i : i + 1]))

    def _tolerance(self, x: Array, values: Array, needed: Array) -> Array:
        if (own := self.problem.tolerances(x)) is not None:
            return own
        known = self._measured.get(key := x.tobytes())
        if known is None or (known < needed).any():
            evaluate = self._evaluator.within_means
            known = tolerances.sensitivity(self.problem, evaluate, x, values, needed)
            self._measured[key] = known
        return known


class _Verdicts:
    """Of a batch: the status and the message of each answer that is no success."""

    def __init__(self, count: int, unsolved: dict[int, tuple[Status, str]]) -> None:
        self.unsolved = dict(unsolved)
        self._count = count
        self._lost = {i for i, (status, _) in unsolved.items() if status != Status.LIMIT}

    def fail(self, faults: Faults) -> None:
        for i, fault in faults:
            if i not in self._lost:
                self.unsolved[i] = Status.FAILED, fault
                self._lost.add(i)

    @property
    def feasible(self) -> list[int] | slice:
        """The rows that are not lost yet. Mostly that is all, which a slice takes at no cost."""
        return [i for i in range(self._count) if i not in self._lost] if self._lost else slice(None)

    def where_feasible(self, evaluate: Callable[[Array], Array], X: Array, width: int) -> Array:
        if not self._lost:
            return evaluate(X)
        values = np.full((self._count, width), np.nan)
        if rows := self.feasible:
            values[rows] = evaluate(X[rows])
        return values


def _not_finite(rows: Array, fault: str) -> Faults:
    if not (finite := np.isfinite(rows)).all():
        yield from ((i, fault) for i in np.flatnonzero(~finite.all(axis=1)).tolist())


def _outside_domain(problem: Problem, X: Array) -> Faults:
    """What can be told without evaluating: bounds and whole numbers."""
    names = problem.variable_names
    yield from _not_finite(X, f"the solver's x is not a vector of {problem.n_var} finite numbers")
    if problem.bounded and ((problem.lower > X) | (problem.upper < X)).any():
        inside = np.clip(X, problem.lower, problem.upper)
        excess = np.abs(X - inside)
        for i, j in np.argwhere(excess > tolerances.precision(problem, inside)).tolist():
            yield i, f"the solver's x breaks a bound of {names[j]} by {excess[i, j]:.2g}"
    if problem.has_integers:
        excess = np.abs(X - X.round())
        for i, j in np.argwhere(problem.integers & (excess > 0)).tolist():
            yield i, f"the solver's {names[j]} is not whole, by {excess[i, j]:.2g}"
