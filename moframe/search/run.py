"""One run of a solver on a problem: subproblems go in, and checked points come out."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from moframe.errors import InputError, MoframeError
from moframe.fronts.point import Point, Points
from moframe.problems.base import Problem
from moframe.problems.meter import Meter
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.search.archive import Archive, found_points
from moframe.search.checks import Source, check, evaluate
from moframe.search.cuts import Cuts
from moframe.solvers.base import Solution, Solutions, Solver, Status
from moframe.support.inputs import Array

RECENT = 200  # evaluations, among which a solve that is cut short has its best


class Run:
    def __init__(
        self, problem: Problem, solver: Solver, meter: Meter, on_points: Callable[[int], None]
    ) -> None:
        self.problem, self.solver, self.meter = problem, solver, meter
        self.on_points = on_points
        self.seen: list[Points] = []
        """Every answer so far, which is what remains of a run that is cut short."""
        self.planes: list[Array] = [np.empty((0, problem.n_obj + 1))]
        """Rows (w, least), each a proof that w·F >= least on the feasible set."""
        self.starts: Callable[[Subproblem], Array] | None = None
        """Where to begin a subproblem that has no hint."""
        self.pole: int | None = None
        """An objective that grows without limit along the front, which is cut off there."""
        self._recent: deque[tuple[Array, Array]] = deque(maxlen=RECENT)
        self._pending: tuple[Subproblems, int] | None = None
        self._cuts = Cuts(problem) if problem.proves_by_cuts else None
        if not solver.exact:
            meter.on_values = self._overhear
        if self._cuts:
            meter.on_values, meter.on_jacobian = self._overhear, self._cuts.overhear_jacobian
        self.ranges: Array | None = None
        """Each objective's range, once the end points are known."""
        self.certificate: Array | None = None
        """That of the latest answer."""
        self._session = solver.session(problem)
        self._ends: dict[int, tuple[Array, Array] | None] = {}

    def solve(self, subproblems: Sequence[Subproblem], *, report: bool = True) -> Points:
        """A point for each subproblem, in order. `report` counts them as progress."""
        batch = Subproblems.of(subproblems)
        batch.ranges = self.ranges
        if self.starts:
            for subproblem in batch:
                subproblem.hint = (
                    self.starts(subproblem) if subproblem.hint is None else subproblem.hint
                )
        known = self._known_ends(batch)
        if not known:
            return Points.join(list(self._checked(batch, report)))
        others = [i for i in range(len(batch)) if i not in known]
        ends = self._check(
            batch[list(known)], Solutions(np.array(list(known.values()))), Source.PROBLEM
        )
        if report:
            self.on_points(len(known))
        points = Points.join([ends, *self._checked(batch[others], report)])
        return points[np.argsort([*known, *others])]

    def try_within(self, subproblem: Subproblem, evaluations: float) -> Point | None:
        """None if the solve would take more evaluations."""
        with self.meter.allowance(evaluations):
            return self.solve([subproblem], report=False)[0]
        return None

    def is_known_end(self, x: Array) -> bool:
        return any(end is not None and (end[0] == x).all() for end in self._ends.values())

    def accept(self, subproblem: Subproblem, solution: Solution, *, report: bool) -> Point:
        """Check an answer that was found without the solver."""
        batch = Subproblems.of([subproblem])
        batch.ranges = self.ranges
        if report:
            self.on_points(1)
        return self._check(batch, Solutions.of([solution], self.problem.n_var), Source.SOLVER)[0]

    def salvage(self) -> list[Points]:
        """The best feasible point of the solve that was cut short, if it had one."""
        archive = Archive(self.problem)
        for X, values in self._recent:
            archive.overhear(X, values)
        if self._pending is None or len(archive.F) == 0:
            return []
        batch, i = self._pending
        allowed = np.flatnonzero((batch.caps[i] >= archive.F).all(axis=1))
        best = allowed[np.argsort([batch[i].scalarize(f) for f in archive.F[allowed]])[:1]]
        points = found_points(self.problem, archive.best)[best]
        points.status[:], points.message[:] = Status.LIMIT, "the run was stopped"
        points.weights[:], points.caps[:] = batch.weights[i], batch.caps[i]
        return [points]

    def _overhear(self, X: Array, values: Array) -> None:
        self._recent.append((X, values))
        if self._cuts:
            self._cuts.overhear_values(X, values)

    def _check(self, batch: Subproblems, answers: Solutions, source: Source) -> Points:
        points, planes = check(batch, answers, source, self._cuts)
        self.seen.append(points)
        self.planes.append(planes)
        return points

    def _checked(self, batch: Subproblems, report: bool) -> Iterator[Points]:
        done, source = 0, Source.EXACT_SOLVER if self.solver.exact else Source.SOLVER
        for answers in self._answers(batch):
            self.certificate = None if answers.certificates is None else answers.certificates[-1]
            yield self._check(batch[done : done + len(answers.X)], answers, source)
            done += len(answers.X)
            if report:
                self.on_points(len(answers.X))

    def _answers(self, batch: Subproblems) -> Iterator[Solutions]:
        """The solver's answers. Numerical trouble in one solve costs that point alone."""
        done, n_var = 0, self.problem.n_var
        while done < len(batch):
            self._pending = batch, done
            try:
                for answer in self._session(batch[done:]):
                    answers = (
                        Solutions.of([answer], n_var) if isinstance(answer, Solution) else answer
                    )
                    if not isinstance(answers, Solutions):
                        kind = type(answer).__name__
                        raise MoframeError(f"A solver must return a Solution, not a {kind}.")
                    done += len(answers.X)
                    if done > len(batch) or answers.X.shape[1:] != (n_var,):
                        raise MoframeError("A solver must return one x for each subproblem.")
                    yield answers
                    self._pending = (batch, done) if done < len(batch) else None
                    if done == len(batch):
                        return
                message = "the solver gave no answer"
            except (ArithmeticError, RuntimeError, np.linalg.LinAlgError) as error:
                message = f"{type(error).__name__}: {error}"
            done += 1
            yield Solutions.of([Solution(None, Status.FAILED, message=message)], n_var)

    def _known_ends(self, batch: Subproblems) -> dict[int, Array]:
        """The answers to the subproblems that ask for an end point which the problem knows.

        Most solvers would do worse there: a zero weight leaves ties unbroken, and a cap at an
        objective's minimum leaves no interior.
        """
        suspects = capped = batch.caps < np.inf
        alone = np.zeros_like(capped)
        if not self.solver.exact:
            alone = (batch.weights > 0) & (np.count_nonzero(batch.weights, axis=1) == 1)[:, None]
            suspects = capped | alone
        known: dict[int, Array] = {}
        for i in np.flatnonzero(suspects.any(axis=0)).tolist():
            if (end := self._end(i)) is None:
                continue
            x, f = end
            rounding, caps = 1e-13 * np.abs(f), batch.caps
            if caps[:, i].min() < f[i] - rounding[i]:
                raise InputError(
                    f"The bound {caps[:, i].min():g} on {self.problem.objective_names[i]} is "
                    f"unreachable: its least value is {f[i]:g}."
                )
            forced = alone[:, i] | (caps[:, i] <= f[i] + rounding[i])
            known |= dict.fromkeys(
                np.flatnonzero(forced & (f <= caps + rounding).all(axis=1)).tolist(), x
            )
        return known

    def _end(self, i: int) -> tuple[Array, Array] | None:
        """The problem's own end point for objective i, with its objectives."""
        if i not in self._ends:
            self._ends[i] = None
            if (x := self.problem.end_point(i)) is not None:
                f = evaluate(self.problem, x[None])[0, : self.problem.n_obj]
                self._ends[i] = x, f
                self.planes.append(np.append(np.arange(len(f)) == i, f[i])[None])
        return self._ends[i]
