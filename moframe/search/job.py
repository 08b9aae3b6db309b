"""One call of `solve`: it runs a strategy, and has a front to show wherever that is stopped."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from moframe.errors import MoframeWarning
from moframe.fronts.dominance import TRADE_OFF, non_dominated
from moframe.fronts.front import Front
from moframe.fronts.point import Point, Points
from moframe.fronts.thinning import thin
from moframe.problems.base import Problem
from moframe.problems.meter import Exhausted, Meter
from moframe.registry.lookup import get_scalarization
from moframe.search import strategies
from moframe.search.archive import Archive, found_points
from moframe.search.exploration import Exploration
from moframe.search.run import Run
from moframe.search.schedule import explore
from moframe.search.strategies import Plan
from moframe.solvers.base import Solver, Status
from moframe.solvers.population import PopulationSolver, Task
from moframe.support.inputs import Array

ROUNDS = 5  # of the usual budget, at most, for a search whose front keeps moving


class Job:
    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        meter: Meter,
        progress: Callable[[int, int], None] | None,
        total: int,
    ) -> None:
        self.problem, self.plan, self.meter = problem, plan, meter
        self.progress, self.done, self.total = progress, 0, total
        self.tables: list[Points] = []
        self.planes = np.empty((0, problem.n_obj + 1))
        self.ranges: Array | None = None
        self.partial = False
        self.members: Points | None = None
        """Those that a search has chosen, after its attempts. There failures are routine."""
        self.salvaged: list[Points] = []
        self.remarks: list[str] = []

    def evolve(self, solver: PopulationSolver) -> None:
        problem, plan, meter, archive = self.problem, self.plan, self.meter, Archive(self.problem)

        def overhear(X: Array, values: Array) -> None:
            archive.overhear(X, values)
            self._reach(meter.spent / budget)

        with self._stoppable():
            box = problem.box()  # first, since the points that it evaluates are not the solver's
            budget = plan.usual_budget(problem) if meter.limit == np.inf else int(meter.remaining)
            meter.on_values = overhear
            task = Task(plan.points, budget - plan.points, plan.seed, box)
            self.tables = [strategies.evolved(problem, solver, task)]
            self.partial = meter.limit < plan.usual_budget(problem)
        self.tables = self.tables or [found_points(problem, archive.best)]

    def explore(self, solver: Solver, scout: PopulationSolver | None) -> None:
        plan, run = self.plan, Run(self.problem, solver, self.meter, self._advance)
        with self._stoppable():
            exploration = Exploration(run, plan.scalarization, scout, plan.points, plan.seed)
        if self.partial:
            return
        usual = plan.usual_budget(self.problem)
        budgets = [usual] * ROUNDS if self.meter.limit == np.inf else [int(self.meter.remaining)]
        with self._stoppable():
            settled = any(explore(exploration, budget, self._reach) for budget in budgets)
            if not settled and self.meter.limit == np.inf and len(exploration.archive.F):
                self.remarks.append(
                    f"The front was still improving after {self.meter.spent:,} evaluations; "
                    "give a larger max_evaluations."
                )
        self._remark_on(exploration.archive.pole)
        stopped = self.partial
        self.partial |= self.meter.limit < usual and not exploration.unbounded
        if exploration.unbounded:
            cause = "the value keeps falling as x grows without end"
            self.tables = [strategies.failure(self.problem, Status.UNBOUNDED, cause)]
        elif len(exploration.archive.F):
            self.members = found_points(self.problem, exploration.chosen())
            self.tables = [*run.seen, self.members]
        elif not stopped:
            cause = f"none of {self.meter.spent:,} evaluations was feasible"
            self.tables = [strategies.failure(self.problem, Status.INFEASIBLE, cause)]

    def scalarize(
        self, solver: Solver, given: Array | None, scout: PopulationSolver | None
    ) -> None:
        plan, run = self.plan, Run(self.problem, solver, self.meter, self._advance)
        exploration = None
        with self._stoppable():
            if not self.problem.convex:
                exploration = Exploration(
                    run, get_scalarization("chebyshev"), scout, plan.points, plan.seed
                )
                strategies.scout(exploration, plan)
            attempts: Sequence[Point]
            if given is not None:
                attempts = strategies.as_given(run, plan, given)
            else:
                attempts = strategies.placed(run, plan, exploration)
            self.tables = [Points.of(attempts)]
        if self.partial:
            self.tables = list(run.seen)
            if exploration is None:
                self.salvaged = run.salvage()
            elif given is None:
                self.tables.append(found_points(self.problem, exploration.chosen()))
        self._remark_on(exploration.archive.pole if exploration and given is None else run.pole)
        if given is None:
            self.ranges = run.ranges
            if run.pole is None:  # no bound holds for the part that is cut off
                self.planes = np.vstack(run.planes)
        if exploration and given is None and not self.partial:
            F = self.tables[0].f[non_dominated(self.tables[0])]
            strategies.warn_of_dents(run, plan, exploration.archive, F)

    def front(self, solver: str, thinned: bool) -> Front:
        problem, plan = self.problem, self.plan
        tables = self.tables + self.salvaged
        points = Points.join(tables) if tables else strategies.no_points(problem)
        members = non_dominated(points)
        if self.members is not None:
            members = len(points) - len(self.members) + non_dominated(self.members)
        elif thinned and len(members) > plan.points:
            members = members[np.sort(thin(points.f[members], plan.points))]
        if self.ranges is not None and len(members):
            w, least = self.planes[:, :-1], self.planes[:, -1]
            if (least > (points.f[members] @ w.T).min(axis=0) + 1e-6 * (w @ self.ranges)).any():
                self.planes = self.planes[:0]  # one refuted proof spoils them all
        if problem.signs.min() < 0:
            points = replace(points, f=points.f * problem.signs, caps=points.caps * problem.signs)
        front = Front(
            points, problem.objective_names, problem.variable_names, solver,
            order=members[:: int(problem.signs[0])], signs=problem.signs, ranges=self.ranges,
            planes=self.planes, evaluations=self.meter.spent, partial=self.partial,
        )  # fmt: skip
        if self.members is None:
            _warn_of_unsolved(
                points[: sum(map(len, self.tables))] if self.salvaged else points, solver
            )
        for remark in self.remarks:
            _warn(remark)
        if self.partial and len(points) == 0:
            _warn("The run was stopped before it had a point to show.")
        elif plan.tol and not self.partial and len(front) > 1:
            if front.error_bound is None:
                _warn("No error bound could be proved; finite bounds on the variables would help.")
            elif front.error_bound > plan.tol:
                _warn(
                    f"The error bound is {front.error_bound:.1e}, above tol, "
                    f"with {len(front)} points."
                )
        return front

    def _remark_on(self, pole: int | None) -> None:
        if pole is not None:
            self.remarks.append(
                f"{self.problem.objective_names[pole]} grows without limit towards one end, so the "
                f"front is cut off where it gains under {TRADE_OFF:g} of what it loses."
            )

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        try:
            yield
        except (Exhausted, KeyboardInterrupt):
            self.partial = True

    def _advance(self, points: int) -> None:
        self.done += points
        if self.progress:
            self.progress(self.done, self.total)

    def _reach(self, share: float) -> None:
        if (done := round(share * self.total)) > self.done:
            self._advance(done - self.done)


def _warn_of_unsolved(attempts: Points, solver: str) -> None:
    if not attempts.solved.all():
        unsolved: Sequence[Point] = attempts[np.flatnonzero(~attempts.solved)]
        tally = Counter(point.status for point in unsolved)
        statuses = ", ".join(f"{number} {status}" for status, number in tally.items())
        cause = next((f": {point.message}" for point in unsolved if point.message), "")
        _warn(
            f"{solver} did not solve {len(unsolved)} of {len(attempts)} subproblems "
            f"({statuses}){cause}."
        )


def _warn(message: str) -> None:
    warnings.warn(message, MoframeWarning, stacklevel=4)
