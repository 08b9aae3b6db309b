"""What a strategy may ask for. Subproblems and designs go in, and checked points come out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from moframe.checks.checker import Checker, Source
from moframe.checks.feasibility import strictly_feasible
from moframe.errors import InputError, MoframeError
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.point import Point, Points
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.catalogue import installed
from moframe.runs.answers import answers_to
from moframe.runs.archive import Archive
from moframe.runs.fallback import Tally, is_better
from moframe.runs.known_ends import KnownEnds
from moframe.runs.plan import Plan
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.solvers.population import Population, Task
from moframe.support.inputs import Array, as_array

MOST_IDLE_REQUESTS = 50_000
"""In a row, for designs that are all in the journal. A small discrete space is then used up."""


class Run:
    """A strategy's way to the problem and the solvers. Any request may end the run."""

    def __init__(self, plan: Plan, evaluator: Evaluator) -> None:
        self.plan, self.problem = plan, plan.problem
        self.evaluator, self.checker = evaluator, Checker(plan.problem, evaluator)
        self.known_ends = KnownEnds(self.checker, evaluator)
        self.remarks: list[str] = []
        self._session: Session | None = None
        self.solver_name = ""
        """That of the solver of subproblems if it has been used, or else of the population's."""
        self.unreported: list[Points] = []
        """The answers since the strategy last yielded, for a run that is cut short."""
        self._budget, self._idle_requests = evaluator.budget, 0
        self._tally, self._attempting = Tally(), False
        self._pending: tuple[Subproblems, int, int] | None = None

    @property
    def spent(self) -> int:
        """The evaluations so far."""
        return self._budget.spent

    @property
    def remaining(self) -> float:
        """The evaluations that are left, or infinity."""
        return self._budget.remaining

    @property
    def has_solved(self) -> bool:
        """Whether the solver of subproblems has been used."""
        return self._session is not None

    @property
    def planes(self) -> Array:
        """Rows (w, least), each a proof that w·F >= least for every feasible x."""
        return self.checker.planes

    @property
    def empty_zones(self) -> Array:
        """Rows e from global solves, each a proof that no feasible F is below e throughout."""
        return self.checker.empty_zones

    @cached_property
    def archive(self) -> Archive:
        """The best of all designs that have been evaluated."""
        return Archive(self.problem, self.evaluator.journal, self.plan.points)

    def archive_of(self, view: Callable[[Array], Array]) -> Archive:
        """Another archive, which judges rows of values as `view` alters them. It is no result."""
        return Archive(self.problem, self.evaluator.journal, self.plan.points, view)

    def history(self, position: int = 0) -> tuple[Population, int]:
        """The designs that have been evaluated or given since a position, and the next position."""
        journal = self.evaluator.journal
        return Population(*journal.since(position)), journal.length

    def solve(self, subproblem: Subproblem) -> Point:
        """The solver's answer, checked. It may be infeasible or failed."""
        return self.solve_certified(subproblem)[0]

    def solve_certified(self, subproblem: Subproblem) -> tuple[Point, Array | None]:
        """With the solver's certificate, which may prove other designs in `check`."""
        ((points, answers),) = self._solve(Subproblems.of([subproblem]))
        return points[0], None if answers.certificates is None else answers.certificates[0]

    def solve_each(self, subproblems: Sequence[Subproblem]) -> Iterator[Points]:
        """Tables of the answers, in order. An exact solver may give many at the cost of one."""
        for points, _ in self._solve(Subproblems.of(subproblems)) if len(subproblems) else ():
            yield points

    def attempt(self, subproblem: Subproblem, evaluations: float) -> Point | None:
        """`solve`, or None if that would take more evaluations. No proof is sought from cuts."""
        before, self._attempting = len(self.unreported), True
        try:
            with self.allowance(evaluations):
                return self.solve(subproblem)
            return None
        finally:
            del self.unreported[before:]
            self._pending, self._attempting = None, False

    def check(self, subproblem: Subproblem, solution: Solution) -> Point:
        """Judge an answer that the strategy has found without the solver."""
        answers = Solutions.of([solution], self.problem.n_var)
        return self.check_each(Subproblems.of([subproblem]), answers)[0]

    def check_each(self, subproblems: Subproblems, answers: Solutions) -> Points:
        """`check` for many at once."""
        self._budget.spend(0)
        return self._check(subproblems.under(self.checker.imposed), answers, Source.SOLVER)

    def check_design(self, x: Array) -> Point:
        """Judge a design without a subproblem. If it meets the equalities, the archive has it."""
        batch = Subproblems(self.problem, np.zeros((1, self.problem.n_obj)))
        self._check(batch, Solutions(np.array(x, float, ndmin=2)), Source.SEARCH)
        return self.unreported.pop()[0]

    def evaluate(self, X: ArrayLike) -> Population:
        """The designs, clipped to the bounds and rounded where whole, and their values.

        A design that has been evaluated before costs nothing. A failed one has NaN values.
        """
        problem, spent = self.problem, self.spent
        designs = as_array(X, "X", ndim=2)
        if designs.shape[1] != problem.n_var:
            raise InputError(f"X has {designs.shape[1]} columns for {problem.n_var} variables.")
        designs = np.where(problem.integers, designs.round(), designs)
        designs = np.clip(designs, problem.lower, problem.upper)
        self._budget.spend(0)
        self.evaluator.journal.searched = True
        values = self.evaluator.recall(designs)
        self._idle_requests = 0 if self.spent > spent else self._idle_requests + 1
        if self._idle_requests > MOST_IDLE_REQUESTS:
            raise self._budget.exhausted()
        return Population(designs, values)

    def evolve(self, task: Task) -> Population:
        """The last population of `plan.population_solver`, unchecked."""
        if (solver := self.plan.population_solver) is None:
            raise MoframeError("No population solver takes this problem.")
        named = self.plan.named_population_solver and self.plan.solver_name
        self.solver_name = self.solver_name or named or installed().name_of(type(solver))
        self.evaluator.journal.searched = True
        return solver.evolve(self.problem, task)

    def allowance(self, evaluations: float) -> AbstractContextManager[None]:
        """A block that is left quietly before it spends more than this."""
        return self._budget.allowance(evaluations)

    def warn(self, remark: str) -> None:
        """Give the user a MoframeWarning with the front."""
        if remark not in self.remarks:
            self.remarks.append(remark)

    def best_of_pending_solve(self) -> list[Points]:
        """The best feasible design of the solve that was cut short, if it had one."""
        if self._pending is None:
            return []
        batch, i, position = self._pending
        X, values = self.evaluator.journal.since(
            position if self.problem.convex else 0, probes=True
        )
        F, subproblem = values[:, : self.problem.n_obj], batch[i]
        allowed = strictly_feasible(self.problem, X, values) & (subproblem.caps >= F).all(axis=1)
        X, values, F = X[allowed], values[allowed], F[allowed]
        best = np.argsort((F @ subproblem.W.T + subproblem.c).max(axis=1))[:1]
        answer = Solutions(X[best], unsolved={0: (Status.LIMIT, "the run was stopped")})
        return (
            [self.checker.check(batch[[i]], answer, Source.SEARCH, values[best])[0]]
            if len(X)
            else []
        )

    def _start_solver(self) -> Solver:
        if (solver := self.plan.solver) is None:
            raise MoframeError("No solver takes this problem's subproblems; refuse such a plan.")
        if self._session is None:
            self.solver_name, self._session = self.plan.solver_name, solver.session(self.problem)
        return solver

    def _solve(self, batch: Subproblems) -> Iterator[tuple[Points, Solutions]]:
        if batch.problem is not self.problem:
            raise MoframeError("A strategy must make its subproblems of run.problem.")
        exact, batch = self._start_solver().exact, batch.under(self.checker.imposed)
        known = self.known_ends.among(batch, exact)
        source = Source.EXACT_SOLVER if exact else Source.SOLVER
        source = Source.GLOBAL_SOLVER if self.plan.solves_globally else source
        cuts = sorted({0, len(batch), *known, *(i + 1 for i in known)})
        for first, last in pairwise(cuts):
            part = batch if len(cuts) == 2 else batch[first:last]
            if first in known:
                answers = Solutions(known[first][None].copy())
                yield self._check(part, answers, Source.PROBLEM), answers
            elif self.plan.fallback is not None:
                yield from self._ask_with_fallback(part, *self.plan.fallback)
            else:
                local = source is Source.SOLVER
                yield from self._ask(self._with_starts(part) if local else part, source)

    def _ask_with_fallback(
        self, batch: Subproblems, name: str, fallback: Any
    ) -> Iterator[tuple[Points, Solutions]]:
        def ask(subproblem: Subproblem, session: Session | None) -> tuple[Points, Solutions]:
            (answer,) = self._ask(Subproblems.of([subproblem]), Source.SOLVER, session)
            return answer

        session, latest = fallback.session(self.problem), None
        for posed in batch:
            subproblem = replace(posed, hint=latest) if posed.hint is None else posed
            willing = not fallback.refusal(subproblem)
            if leads := willing and self._tally.fallback_leads:
                self.solver_name = name
            points, answers = ask(subproblem, session if leads else None)
            if (
                willing
                and not leads
                and self._tally.needs_fallback(subproblem, points[0], self._attempting)
            ):
                first, second = points[0], ask(subproblem, session)[0][0]
                kept, other = (
                    (second, first) if is_better(subproblem, second, first) else (first, second)
                )
                points = Points.of([self.checker.amend(kept, cost_of=other)])
                self.unreported[-2:] = [points]
            latest = points[0].x if points.solved[0] else latest
            yield points, answers

    def _ask(
        self, batch: Subproblems, source: Source, session: Session | None = None
    ) -> Iterator[tuple[Points, Solutions]]:
        session = session or self._session
        assert session is not None
        journal, done = self.evaluator.journal, 0
        self._pending = batch, done, journal.length
        for answers in answers_to(batch, session, self._budget):
            part = batch if len(answers.X) == len(batch) else batch[done : done + len(answers.X)]
            points = self._check(part, answers, source)
            done, self._pending = done + len(answers.X), None
            yield points, answers
            self._pending = (batch, done, journal.length) if done < len(batch) else None

    def _with_starts(self, batch: Subproblems) -> Subproblems:
        """On a nonconvex problem the last answer could lead every solve into one local minimum."""
        if self.problem.convex:
            return batch
        start_for = self.archive.start_for
        return Subproblems.of(
            [s if s.hint is not None else replace(s, hint=start_for(s)) for s in batch]
        )

    def _check(self, batch: Subproblems, answers: Solutions, source: Source) -> Points:
        source = Source.SEARCH if self._attempting and self.problem.proves_by_cuts else source
        points, values = self.checker.check(batch, answers, source)
        self.unreported.append(points)
        if self.problem.n_values > self.problem.n_obj and "archive" in vars(self):
            feasible = points.solved | (points.status == Status.LIMIT)
            self.archive.admit(Population(points.x[feasible], values[feasible]))
        return points
