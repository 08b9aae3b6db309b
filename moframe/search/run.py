"""One run of a solver on a problem: subproblems go in, and checked points come out."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from moframe.errors import InputError, MoframeError
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.search.checks import check
from moframe.solvers.base import Solution, Solver, Status


class Run:
    def __init__(self, problem: Problem, solver: Solver, on_point: Callable[[], None]) -> None:
        self.problem, self.solver = problem, solver
        self.on_point = on_point
        self.ranges: Array | None = None
        """Each objective's range, once the end points are known."""
        self._session = solver.session(problem)

    def solve(self, subproblems: Sequence[Subproblem], *, report: bool = True) -> list[Point]:
        """A point for each subproblem, in order. `report` counts them as progress."""
        for subproblem in subproblems:
            subproblem.ranges = self.ranges
        known = [self._end_point(subproblem) for subproblem in subproblems]
        answers = self._answers([s for s, x in zip(subproblems, known, strict=True) if x is None])
        solutions = []
        for x in known:
            solutions.append(next(answers) if x is None else Solution(x))
            if report:
                self.on_point()
        return check(subproblems, solutions, proved=[x is not None for x in known])

    def accept(self, subproblem: Subproblem, x: Array, *, report: bool) -> Point:
        """Check an answer that was found without the solver."""
        subproblem.ranges = self.ranges
        if report:
            self.on_point()
        return check([subproblem], [Solution(x)], proved=[False])[0]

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

        A solver would do worse there: a zero weight leaves ties unbroken, and a cap at an
        objective's minimum leaves no interior.
        """
        problem, caps = self.problem, subproblem.caps
        if subproblem.W.all() and not subproblem.capped:
            return None
        capped = np.flatnonzero(np.isfinite(caps))
        weighted = np.flatnonzero(subproblem.W.any(axis=0))
        for i in [*capped, *(weighted if len(weighted) == 1 else ())]:
            if (x := problem.end_point(i)) is None:
                continue
            f = problem.evaluate(x[None])[0, : problem.n_obj]
            rounding = 1e-13 * np.abs(f)
            if caps[i] < f[i] - rounding[i]:
                raise InputError(
                    f"The bound {caps[i]:g} on {problem.objective_names[i]} is unreachable: "
                    f"its least value is {f[i]:g}."
                )
            forced = caps[i] <= f[i] + rounding[i] or (len(weighted) == 1 and i == weighted[0])
            if forced and (f <= caps + rounding).all():
                return x
        return None
