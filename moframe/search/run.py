"""One run of a solver on a problem: subproblems go in, and checked points come out."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from moframe.errors import InputError, MoframeError
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.search.checks import check, evaluate
from moframe.solvers.base import Solution, Solver, Status

BATCH = 2**20  # answers are checked together until they hold this many numbers


class Run:
    def __init__(
        self, problem: Problem, solver: Solver, on_point: Callable[[], None] | None
    ) -> None:
        self.problem, self.solver = problem, solver
        self.on_point = on_point
        self.ranges: Array | None = None
        """Each objective's range, once the end points are known."""
        self.certificate: Array | None = None
        """That of the latest answer."""
        self._session = solver.session(problem)
        self._ends: dict[int, tuple[Array, Array] | None] = {}

    def solve(self, subproblems: Sequence[Subproblem], *, report: bool = True) -> list[Point]:
        """A point for each subproblem, in order. `report` counts them as progress."""
        for subproblem in subproblems:
            subproblem.ranges = self.ranges
        lookup = not self.solver.breaks_ties
        known = [self._end_point(s) if lookup or s.capped else None for s in subproblems]
        exact = [x is not None for x in known]
        answers = self._answers([s for s, x in zip(subproblems, known, strict=True) if x is None])
        on_point, n_var = self.on_point if report else None, self.problem.n_var
        points: list[Point] = []
        while (first := len(points)) < len(subproblems):
            solutions, size = [], 0
            for x in known[first:]:
                solution = next(answers) if x is None else Solution(x)
                solutions.append(solution)
                if on_point:
                    on_point()
                size += n_var if solution.certificate is None else n_var + len(solution.certificate)
                if size > BATCH:
                    break
            batch, self.certificate = slice(first, first + len(solutions)), solution.certificate
            points += check(subproblems[batch], solutions, exact[batch])
        return points

    def accept(self, subproblem: Subproblem, solution: Solution, *, report: bool) -> Point:
        """Check an answer that was found without the solver."""
        subproblem.ranges = self.ranges
        if report and self.on_point:
            self.on_point()
        return check([subproblem], [solution], exact=[False])[0]

    def _answers(self, subproblems: Sequence[Subproblem]) -> Iterator[Solution]:
        """The solver's answers. Numerical trouble in one solve costs that point alone."""
        done = 0
        while done < len(subproblems):
            try:
                for solution in self._session(subproblems[done:]):
                    if not isinstance(solution, Solution):
                        kind = type(solution).__name__
                        raise MoframeError(f"A solver must return a Solution, not a {kind}.")
                    done += 1
                    yield solution
                message = "the solver gave no answer"
            except (ArithmeticError, RuntimeError, np.linalg.LinAlgError) as error:
                message = f"{type(error).__name__}: {error}"
            done += 1
            yield Solution(None, Status.FAILED, message=message)

    def _end_point(self, subproblem: Subproblem) -> Array | None:
        """The answer, if the subproblem asks for an end point that the problem knows.

        Most solvers would do worse there: a zero weight leaves ties unbroken, and a cap at an
        objective's minimum leaves no interior.
        """
        caps = subproblem.caps
        capped = [i for i, cap in enumerate(caps.tolist()) if cap < np.inf]
        weighted = [] if self.solver.breaks_ties else np.flatnonzero(subproblem.W.any(axis=0))
        alone = list(weighted) if len(weighted) == 1 else []
        for i in capped + alone:
            if (end := self._end(i)) is None:
                continue
            x, f = end
            rounding = 1e-13 * np.abs(f)
            if caps[i] < f[i] - rounding[i]:
                raise InputError(
                    f"The bound {caps[i]:g} on {self.problem.objective_names[i]} is unreachable: "
                    f"its least value is {f[i]:g}."
                )
            if (caps[i] <= f[i] + rounding[i] or i in alone) and (f <= caps + rounding).all():
                return x
        return None

    def _end(self, i: int) -> tuple[Array, Array] | None:
        """The problem's own end point for objective i, with its objectives."""
        if i not in self._ends:
            problem, x = self.problem, self.problem.end_point(i)
            self._ends[i] = (
                None if x is None else (x, evaluate(problem, x[None])[0, : problem.n_obj])
            )
        return self._ends[i]
