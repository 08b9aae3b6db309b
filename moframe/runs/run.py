"""What a strategy may ask for. Subproblems and designs go in, and checked points come out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, MoframeError
from moframe.evaluation.budget import Ending
from moframe.evaluation.journal import Journal
from moframe.fronts.point import Point, Points
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.catalogue import installed
from moframe.runs.archive import Archive
from moframe.runs.noise import NoiseTest, replicates_of
from moframe.runs.plan import Plan
from moframe.runs.regimes import Noisy, Unfinished
from moframe.runs.replicates import Afresh, Replicates
from moframe.runs.sessions import Answers
from moframe.runs.solve_journal import Solve
from moframe.solvers.base import Solution, Solutions
from moframe.solvers.population import Population, Task
from moframe.support.inputs import Array, as_array

MOST_IDLE_REQUESTS = 50_000
"""In a row, for designs that are all in the history. A small discrete space is then used up."""


class Run:
    """A strategy's way to the problem and the solvers. Any request may end the run."""

    def __init__(self, plan: Plan, journal: Journal[Solve] | None = None) -> None:
        self.plan = plan
        self.problem = plan.problem
        self.evaluator = plan.evaluator
        self.regime = plan.regime()
        self.checker = self.regime.checker
        self.session = plan.session(self.regime, journal)
        self.noise_test = NoiseTest(plan.problem, plan.evaluator)
        self.unfinished = Unfinished()
        """What would be lost if the run were stopped now."""
        self.after_solve: Callable[[], None] | None = None
        self._budget = plan.evaluator.budget
        self._idle_requests = 0
        self._seconds = inf
        self._has_solved = self._has_evolved = False

    @property
    def spent(self) -> int:
        """The evaluations so far."""
        return self._budget.spent

    @property
    def remaining(self) -> float:
        """The evaluations that are left, or infinity."""
        return self._budget.remaining

    @property
    def planes(self) -> Array:
        """Rows (w, least), each a proof that w·F >= least for every feasible x."""
        return self.regime.proofs.planes

    @property
    def empty_zones(self) -> Array:
        """Rows e from global solves, each a proof that no feasible F is below e throughout."""
        return self.regime.proofs.empty_zones

    @property
    def facets(self) -> Array:
        """Rows (caps, w, least) from global solves: w·F >= least for every feasible F <= caps."""
        return self.regime.proofs.facets

    @property
    def archive(self) -> Archive:
        """The best of all designs that have been evaluated."""
        return self.regime.archive

    @property
    def solver_name(self) -> str | None:
        """That of the solver of subproblems if it has been used, or else of the population's."""
        if self._has_solved and self.session:
            return self.session.solver_name
        if self._has_evolved and self.plan.named and self.plan.solver is None:
            return self.plan.named.name
        return installed().name_of(type(self.plan.population_solver)) if self._has_evolved else None

    @property
    def noisy(self) -> bool:
        """Whether the front will be of estimates, by the problem's word or by the repeats."""
        self.heed_noise()
        return isinstance(self.regime, Noisy)

    def heed_noise(self) -> None:
        """Pass to the regime of noise, if there is cause."""
        may_pass = self.plan.bears_noise and not isinstance(self.regime, Noisy)
        if may_pass and (self.problem.noisy or self.replicates().show_noise):
            self.regime = Noisy(self.regime)

    def replicates(self) -> Replicates:
        """The history, with the evaluations of each design taken together."""
        return replicates_of(self.evaluator)

    def archive_of(self, view: Callable[[Array], Array]) -> Archive:
        """Another archive, which judges rows of values as `view` alters them. It is no result."""
        plan = self.plan
        return Archive(self.checker, self.evaluator.history, plan.region, plan.points, view)

    def history(self, position: int = 0) -> tuple[Population, int]:
        """The designs that have been evaluated or given since a position, and the next position."""
        history = self.evaluator.history
        return Population(*history.since(position)), history.length

    def solve(self, subproblem: Subproblem) -> Point:
        """The solver's answer, checked. It may be infeasible or failed."""
        return self.solve_certified(subproblem)[0]

    def solve_certified(self, subproblem: Subproblem) -> tuple[Point, Array | None]:
        """With the solver's certificate, which may prove other designs in `check`."""
        (answer,) = self.solve_each_certified([subproblem])
        return answer

    def solve_each_certified(
        self, subproblems: Sequence[Subproblem]
    ) -> Iterator[tuple[Point, Array | None]]:
        """`solve_certified` for many, which a solver may work on side by side."""
        for points, certificates in self._solve(Subproblems.of(subproblems)):
            for i, point in enumerate(points):
                yield point, None if certificates is None else certificates[i]

    def solve_each(self, subproblems: Sequence[Subproblem]) -> Iterator[Points]:
        """Tables of the answers, in order. An exact solver may give many at the cost of one."""
        if len(subproblems):
            yield from (points for points, _ in self._solve(Subproblems.of(subproblems)))

    def attempt(self, subproblem: Subproblem, evaluations: float) -> Point | None:
        """`solve`, or None if that would take more evaluations. No proof is sought from cuts."""
        with self.allowance(evaluations):
            (answers,) = self._ask(self._posed(Subproblems.of([subproblem])), thorough=False)
            return answers.points[0]
        return None

    def check(self, subproblem: Subproblem, solution: Solution) -> Point:
        """Judge an answer that the strategy has found without the solver."""
        answers = Solutions.of([solution], self.problem.n_var)
        return self.check_each(Subproblems.of([subproblem]), answers)[0]

    def check_each(self, subproblems: Subproblems, answers: Solutions) -> Points:
        """`check` for many at once. The strategy's word proves no zone empty."""
        self._budget.spend(0)
        points = self.regime.check(self._posed(subproblems), answers, prove=self.problem.convex)
        self.unfinished.answers.append(points)
        return points

    def check_design(self, x: Array) -> Point:
        """Judge a design without a subproblem. If it meets the equalities, the archive has it."""
        return self.checker.check_designs(np.array(x, float, ndmin=2))[0]

    def evaluate(self, X: ArrayLike) -> Population:
        """The designs, clipped to the bounds and rounded where whole, and their values.

        A design that has been evaluated before costs nothing. A failed one has NaN values.
        """
        designs, spent = self._designs(X), self.spent
        values = self.evaluator.recall(designs)
        self._idle_requests = 0 if self.spent > spent else self._idle_requests + 1
        if self._idle_requests > MOST_IDLE_REQUESTS:
            raise self._budget.exhausted(Ending.FINISHED)
        return Population(designs, values)

    def evaluate_each(self, batches: Iterable[ArrayLike | Afresh]) -> None:
        """`evaluate` for batches that may depend on the `history`, where their values go.

        In an asynchronous run the next is drawn as soon as a worker is free, and so before the
        last ones have ended. One that is `Afresh` is paid for in full, as repeats must be.
        """
        if self.plan.asynchronous:
            self.evaluator.stream(self._one_by_one(batches))
            return
        for batch in batches:
            if isinstance(batch, Afresh):
                self.evaluator.repeat(self._designs(batch.X))
            else:
                self.evaluate(batch)

    def evolve(self, task: Task) -> Population:
        """The last population of `plan.population_solver`, unchecked."""
        plan, place = self.plan, self.problem.n_obj + self.problem.n_ieq_constr
        if plan.population_solver is None:
            raise MoframeError("No population solver takes this problem.")
        self._has_evolved = self.evaluator.history.searched = True
        if plan.region and task.parents:
            values = plan.region.with_sides(task.parents.values, place)
            task = replace(task, parents=task.parents._replace(values=values))
        posed = plan.population_problem
        X, values = map(np.asarray, plan.population_solver.evolve(posed, task))
        if X.shape[1:] != (posed.n_var,) or values.shape != (len(X), posed.n_values):
            raise MoframeError("A population must have a row of X and of values for each member.")
        sides = slice(place, posed.n_obj + posed.n_ieq_constr)
        return Population(X, np.delete(values, sides, axis=1))

    def is_known_end(self, point: Point) -> bool:
        """Whether it is one of the problem's own end points, which need no second look."""
        return self.session is not None and self.session.knows(point.x)

    def allowance(self, evaluations: float) -> AbstractContextManager[None]:
        """A block that is left quietly before it spends more than this."""
        return self._budget.allowance(evaluations)

    @contextmanager
    def time_share(self, seconds: float) -> Iterator[None]:
        """A block in which no subproblem gets more `seconds` than this."""
        outer, self._seconds = self._seconds, seconds
        try:
            yield
        finally:
            self._seconds = outer

    def warn(self, remark: str) -> None:
        """Give the user a MoframeWarning with the front."""
        self.regime.warn(remark)

    def _designs(self, X: ArrayLike) -> Array:
        problem, designs = self.problem, as_array(X, "X", ndim=2)
        if designs.shape[1] != problem.n_var:
            raise InputError(f"X has {designs.shape[1]} columns for {problem.n_var} variables.")
        self._budget.spend(0)
        self.evaluator.history.searched = True
        designs = np.where(problem.integers, designs.round(), designs)
        return np.clip(designs, problem.lower, problem.upper)

    def _one_by_one(self, batches: Iterable[ArrayLike | Afresh]) -> Iterator[tuple[Array, bool]]:
        for batch in batches:
            X = self._designs(batch.X if isinstance(batch, Afresh) else batch)
            yield from ((x, isinstance(batch, Afresh)) for x in self.problem.nearest_designs(X))

    def _posed(self, batch: Subproblems) -> Subproblems:
        if batch.problem is not self.problem:
            raise MoframeError("A strategy must make its subproblems of run.problem.")
        return batch.under(self.regime.proofs.imposed).limited(self.plan.gap, self._seconds)

    def _ask(self, batch: Subproblems, *, thorough: bool) -> Iterator[Answers]:
        if self.session is None:
            raise MoframeError("No solver takes this problem's subproblems; refuse such a plan.")
        self._has_solved = True
        return self.session.solve(batch, thorough)

    def _solve(self, batch: Subproblems) -> Iterator[Answers]:
        """`_ask`, keeping track of what is under way."""
        unfinished, history, done = self.unfinished, self.evaluator.history, 0
        batch = self._posed(batch)
        unfinished.pending, unfinished.position = batch, history.length
        for answers in self._ask(batch, thorough=True):
            done += len(answers.points)
            unfinished.answers.append(answers.points)
            unfinished.pending = None
            if self.after_solve:
                self.after_solve()
            yield answers
            if done < len(batch):
                unfinished.pending, unfinished.position = batch[done : done + 1], history.length
