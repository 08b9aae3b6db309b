"""The chain through which subproblems reach a solver, and checked points come back.

    known ends → fallback, or starts from the archive → the journal → the solver's own session
    → the checker

Each link answers what it can or prepares the rest, and hands on to the next.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from moframe.errors import InputError, MoframeError
from moframe.evaluation.journal import Journal
from moframe.fronts.point import Point, Points
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.problems.tolerances import optimal_gaps
from moframe.registry.ranking import Named
from moframe.runs.regimes import Regime
from moframe.runs.solve_journal import JournalledSession, Solve
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.support.clock import clock
from moframe.support.inputs import Array

FIRST_SHARE = 64  # subproblems, for a solver that may answer all that it gets at once
WIDE_GAP = 1e4  # times the optimal one: an exact solver's answer is then only a `limit`
CHEAP_UP_TO = 30  # variables; in more, the fallback is too slow to be asked merely for a proof
TAKES_OVER_AT = 2  # more subproblems that have needed the fallback than have not


class Answers(NamedTuple):
    """To consecutive subproblems."""

    points: Points
    certificates: Array | None = None


class CheckedSession(ABC):
    @abstractmethod
    def solve(self, batch: Subproblems, thorough: bool) -> Iterator[Answers]:
        """In order. Unless `thorough`, no work is spent on a proof."""

    @property
    @abstractmethod
    def solver_name(self) -> str:
        """Of the solver that does most of the work."""


class SolverSession(CheckedSession):
    """The last link. Numerical trouble in one solve costs only that point."""

    def __init__(
        self, named: Named[Solver], regime: Regime, journal: Journal[Solve] | None = None
    ) -> None:
        self._name, self.solver = named
        self._journal = journal
        self._regime = regime
        self._budget = regime.evaluator.budget

    @property
    def solver_name(self) -> str:
        return self._name

    def solve(self, batch: Subproblems, thorough: bool) -> Iterator[Answers]:
        """Under a time limit the batch goes in shares, each no larger than the time left holds."""
        budget, done = self._budget, 0
        share = len(batch) if budget.deadline == inf else FIRST_SHARE
        prove = thorough or not batch.problem.proves_by_cuts
        while done < len(batch):
            budget.spend(0)
            started, before = clock(), done
            for answers in self._until_trouble(_part(batch, done, share)):
                part = _part(batch, done, len(answers.X))
                points = self._regime.check(part, answers, prove=prove)
                done += len(part)
                yield Answers(self._with_wide_gaps(part, points), answers.certificates)
            if budget.deadline < inf:
                pace = max(clock() - started, 1e-9) / (done - before)
                share = int(np.clip(budget.seconds_left / pace / 2, 1, 4 * share))

    @cached_property
    def _session(self) -> Session:
        session = self.solver.session(self._regime.problem)
        return JournalledSession(session, self.solver, self._journal) if self._journal else session

    def _until_trouble(self, batch: Subproblems) -> Iterator[Solutions]:
        budget, n_var, session = self._budget, batch.problem.n_var, self._session
        done, spent, message = 0, budget.spent, "the solver gave no answer"
        try:
            for answer in session(batch):
                answers = Solutions.of([answer], n_var) if isinstance(answer, Solution) else answer
                if not isinstance(answers, Solutions):
                    kind = type(answer).__name__
                    raise MoframeError(f"A solver must return a Solution, not a {kind}.")
                done += len(answers.X)
                if done > len(batch) or answers.X.shape[1:] != (n_var,) or len(answers.X) == 0:
                    raise MoframeError("A solver must return one x for each subproblem.")
                if cost := budget.spent - spent:
                    own = np.broadcast_to(answers.evaluations, len(answers.X))
                    unreported = max(cost - int(own.sum()), 0)
                    answers = replace(answers, evaluations=own + unreported // len(own))
                yield answers
                if done < len(batch):
                    budget.spend(0)
                spent = budget.spent
        except (ArithmeticError, RuntimeError, np.linalg.LinAlgError) as error:
            message = f"{type(error).__name__}: {error}"
        if done < len(batch):
            cost = budget.spent - spent
            yield Solutions.of([Solution(None, Status.FAILED, 0, cost, message)], n_var)

    def _with_wide_gaps(self, batch: Subproblems, points: Points) -> Points:
        if not self.solver.exact or points.all_proved:
            return points
        allowed = WIDE_GAP * optimal_gaps(batch.problem, batch.weights, points.f, batch.ranges)
        wide = points.solved & (allowed < points.gap) & (points.gap < inf)
        points.status[wide] = Status.LIMIT
        points.message[wide] = "rounding has left a wide duality gap"
        return points


class _Link(CheckedSession):
    def __init__(self, inner: CheckedSession, regime: Regime) -> None:
        self._inner = inner
        self._regime = regime

    @property
    def solver_name(self) -> str:
        return self._inner.solver_name


class WithStarts(_Link):
    """On a nonconvex problem the last answer could lead every solve into one local minimum."""

    def solve(self, batch: Subproblems, thorough: bool) -> Iterator[Answers]:
        start_for = self._regime.archive.start_for
        started = [s if s.hint is not None else replace(s, hint=start_for(s)) for s in batch]
        return self._inner.solve(Subproblems.of(started), thorough)


class WithFallback(CheckedSession):
    """A smooth method goes first, as it is many times faster where it works.

    The proof then says whether it has worked. If it often has not, the fallback takes over.
    """

    def __init__(self, first: SolverSession, fallback: SolverSession, regime: Regime) -> None:
        self._first = first
        self._fallback = fallback
        self._checker = regime.checker
        self._lead = 0
        """By how many the subproblems that have needed the fallback outnumber the others."""

    @property
    def solver_name(self) -> str:
        return (self._fallback if self._lead >= TAKES_OVER_AT else self._first).solver_name

    def solve(self, batch: Subproblems, thorough: bool) -> Iterator[Answers]:
        latest = None
        for posed in batch:
            subproblem = replace(posed, hint=latest) if posed.hint is None else posed
            answers = self._solve(subproblem, thorough)
            if answers.points.solved[0]:
                latest = answers.points.x[0]
            yield answers

    def _solve(self, subproblem: Subproblem, thorough: bool) -> Answers:
        def ask(session: SolverSession) -> Answers:
            (answers,) = session.solve(Subproblems.of([subproblem]), thorough)
            return answers

        if self._fallback.solver.refusal(subproblem):
            return ask(self._first)
        if self._lead >= TAKES_OVER_AT:
            return ask(self._fallback)
        answers = ask(self._first)
        if not self._falls_short(subproblem, first := answers.points[0], thorough):
            return answers
        second = ask(self._fallback).points[0]
        kept, other = (second, first) if _is_better(subproblem, second, first) else (first, second)
        return answers._replace(points=Points.of([self._checker.amend(kept, cost_of=other)]))

    def _falls_short(self, subproblem: Subproblem, point: Point, thorough: bool) -> bool:
        problem = subproblem.problem
        cheap = problem.n_var <= CHEAP_UP_TO
        short = not (point.status.solved or point.status == Status.UNBOUNDED)
        if not thorough:  # a cap at a minimum has no multiplier, and defeats any method slowly
            return short and (cheap or self._lead >= 0 or not subproblem.capped)
        if point.status.solved and problem.proves_by_cuts and cheap:
            short = point.gap is None or point.gap > _allowed_gap(subproblem, point)
        self._lead += 1 if short else -1
        return short


def _allowed_gap(subproblem: Subproblem, point: Point) -> float:
    problem = subproblem.problem
    allowed = float(optimal_gaps(problem, point.weights, point.f, subproblem.ranges))
    if subproblem.ranges is not None:
        return allowed
    # An end may be 0, and is solved again if the front turns out to be small.
    descent = point.weights @ (problem.start_values[: problem.n_obj] - point.f)
    return max(allowed, 1e-12 * float(np.nan_to_num(descent, posinf=0)))


def _is_better(subproblem: Subproblem, second: Point, first: Point) -> bool:
    """Of two answers, one that is solved, or else feasible, or else has the lower value."""
    if first.feasible and second.feasible:
        lower = subproblem.scalarize(second.f) < subproblem.scalarize(first.f)
        return second.status.solved or lower
    if first.feasible:
        return False
    return second.status != Status.FAILED or first.status == Status.FAILED


class WithKnownEnds(_Link):
    """The end points that a problem knows answer some subproblems without a solve.

    Most solvers would do worse there: a zero weight leaves ties unbroken, and a cap at an
    objective's minimum leaves no interior. An `exact` solver breaks its own ties.
    """

    def __init__(self, inner: CheckedSession, regime: Regime, exact: bool) -> None:
        super().__init__(inner, regime)
        self._exact = exact
        self._ends: dict[int, tuple[Array, Array] | None] = {}

    def knows(self, x: Array) -> bool:
        return any(end is not None and (end[0] == x).all() for end in self._ends.values())

    def solve(self, batch: Subproblems, thorough: bool) -> Iterator[Answers]:
        known = self._among(batch)
        for first, last in pairwise(sorted({0, len(batch), *known, *(i + 1 for i in known)})):
            part = _part(batch, first, last - first)
            if first in known:
                end = Solutions(known[first][None])
                yield Answers(self._regime.checker.check(part, end, lambda *_: np.zeros(1)))
            else:
                yield from self._inner.solve(part, thorough)

    def _among(self, batch: Subproblems) -> dict[int, Array]:
        """The answer to each subproblem that asks for an end."""
        caps, capped = batch.caps, batch.caps < inf
        if not capped.any() and (self._exact or batch.weights.all()):
            return {}
        alone = np.zeros_like(capped)
        if not self._exact:
            alone = (batch.weights > 0) & (np.count_nonzero(batch.weights, axis=1) == 1)[:, None]
        known: dict[int, Array] = {}
        for i in np.flatnonzero((capped | alone).any(axis=0)).tolist():
            if (end := self._end(i)) is None:
                continue
            x, f = end
            rounding = 1e-13 * np.abs(f)
            if caps[:, i].min() < f[i] - rounding[i]:
                name, sign = batch.problem.objective_names[i], batch.problem.signs[i]
                raise InputError(
                    f"The bound {sign * caps[:, i].min():g} on {name} is unreachable: its "
                    f"{'least' if sign > 0 else 'greatest'} value is {sign * f[i]:g}."
                )
            forced = alone[:, i] | (caps[:, i] <= f[i] + rounding[i])
            rows = np.flatnonzero(forced & (f <= caps + rounding).all(axis=1))
            known |= dict.fromkeys(rows.tolist(), x)
        return known

    def _end(self, i: int) -> tuple[Array, Array] | None:
        """The end point of objective i, with its objectives."""
        if i not in self._ends:
            regime, end = self._regime, None
            if (x := regime.problem.end_point(i)) is not None:
                end = x, regime.evaluator.evaluate(x[None])[0, : regime.problem.n_obj]
                regime.proofs.add_least_value(i, end[1][i])
            self._ends[i] = end
        return self._ends[i]


def _part(batch: Subproblems, first: int, count: int) -> Subproblems:
    return batch if first == 0 and count >= len(batch) else batch[first : first + count]
