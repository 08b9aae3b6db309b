"""From a subgradient method to a solver of any convex subproblem.

A subclass supplies `descend`, which minimizes an Oracle from a strictly feasible origin. This
class eliminates the equalities, finds such an origin with `descend` itself, and turns the relative
tolerance into an absolute one, so that the units of the problem change nothing.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.evaluation.binding import budget_of
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.solvers.oracle import ConvexFunction, Oracle
from moframe.solvers.reduction import Frame, Unsolved, closer, enter, narrow, reduce
from moframe.support.inputs import Array, require_count, require_positive

WARM_START = 1e-3  # of the range: about how far from the front a point between two others is
TABLE_WORK = 2**21  # iterations times the size of a kernel's data: some milliseconds
DIFFERENCES = 1e-7  # of a cut's change over a frame: its error, if it is from finite differences


class Goal(NamedTuple):
    """Stop once the value is within `absolute + relative·max(−value, 0)` of the minimum.

    The relative part serves the search for the interior, where a negative value is good enough.
    """

    absolute: float
    relative: float = 0.0
    expected: float = np.inf
    """A guess at how far the origin's value is above the minimum."""

    def tolerance(self, value: float) -> float:
        """The error that is allowed at a value."""
        return self.absolute + self.relative * max(-value, 0.0)


@dataclass(frozen=True, eq=False)
class Minimum:
    """The result of minimizing one convex function: x, its value, and how the method ended."""

    x: Array
    value: float
    status: Status
    iterations: int
    """Each costs at most one call of the oracle."""
    message: str = ""


@dataclass(frozen=True)
class SubgradientSolver(Solver):
    """The base class of methods for nonsmooth convex problems. Define `descend`.

    It takes over the scaling, the equalities and the search for an interior start.
    """

    tol: float = 1e-9
    """The accuracy of a subproblem's value, relative to its range over the front."""
    max_iterations: int | None = None
    """For one subproblem, all phases together. The default grows with the number of variables."""

    max_variables: ClassVar[int]
    growth: ClassVar[str]
    """How the work grows with the number of variables n, which is why there is a limit."""

    def __post_init__(self) -> None:
        require_positive(self.tol, "tol")
        if self.max_iterations is not None:
            require_count(self.max_iterations, "max_iterations")

    @abstractmethod
    def descend(self, oracle: Oracle, goal: Goal, max_iterations: int) -> Minimum:
        """The best feasible point seen, starting from u = 0, which is strictly feasible."""

    @abstractmethod
    def default_iterations(self, n: int) -> int:
        """The limit on the iterations for n variables."""

    def refusal(self, subproblem: Subproblem) -> str | None:
        problem = subproblem.problem
        if not problem.convex:
            return "it needs a problem that is declared convex"
        return self._too_large(problem.n_var)

    def solve(self, subproblem: Subproblem) -> Solution:
        descent = _Descent(self, subproblem.problem.n_var)
        try:
            with np.errstate(all="ignore"):  # a trial point may overflow or leave the domain
                result = descent.through_frames(_with_ranges(subproblem))
        except Unsolved as unsolved:
            status, message = unsolved.args
            return Solution(None, status, descent.iterations, descent.calls, message)
        return Solution(result.x, result.status, result.iterations, descent.calls, result.message)

    def session(self, problem: Problem) -> Session:
        """A small compiled problem is solved sooner than checked, so its answers come in tables."""
        in_turn, (_, data, counted) = super().session(problem), problem.kernel()
        if counted or not (problem.has_lower_bounds and isinstance(data, tuple)):
            return in_turn
        size = problem.n_var**2 + sum(getattr(part, "size", 0) for part in data)

        def in_tables(batch: Subproblems) -> Iterator[Solutions]:
            # A limit that strikes within a table would cost all of its answers.
            most = TABLE_WORK // size if budget_of(problem).remaining == np.inf else 0
            return _tables(cast(Iterator[Solution], in_turn(batch)), most, problem.n_var)

        return in_tables

    def minimize(
        self,
        function: ConvexFunction,
        x0: ArrayLike,
        radius: float | None = None,
        tol: float | None = None,
    ) -> Minimum:
        """Minimize one convex function, to within an absolute `tol` if that is given."""
        for name, value in {"radius": radius, "tol": tol}.items():
            if value is not None:
                require_positive(value, name)
        if reason := self._too_large(np.size(x0)):
            raise InputError(f"{type(self).__name__} cannot take this function: {reason}.")
        oracle = Oracle.of_function(function, x0, radius)
        descent = _Descent(self, oracle.n)
        with np.errstate(all="ignore"):
            if tol is not None and radius is not None:
                return descent.to(oracle, Goal(tol))
            return descent.to_own_scale(oracle, tol or np.inf)

    def _too_large(self, n: int) -> str | None:
        if n <= self.max_variables:
            return None
        return (
            f"its work grows as {self.growth}, so it takes at most {self.max_variables} variables, "
            f"and there are {n}"
        )


class _Descent:
    """Successive calls of `descend` that share one budget of iterations."""

    def __init__(self, solver: SubgradientSolver, n: int) -> None:
        self.solver = solver
        self.budget = solver.max_iterations or solver.default_iterations(n)
        self.iterations = 0
        self.calls = 0

    def to(self, oracle: Oracle, goal: Goal) -> Minimum:
        if oracle.n == 0:  # the equalities leave one point
            value = float(oracle.first.values[: oracle.n_rows].max())
            return Minimum(oracle.origin, value, Status.CONVERGED, self.iterations)
        result = self.solver.descend(oracle, goal, self.budget - self.iterations)
        self.iterations += result.iterations
        self.calls += result.iterations + 1
        if result.status is Status.LIMIT:
            advice = f"it ran out of its {self.budget} iterations; raise max_iterations"
            result = replace(result, message=advice)
        return replace(result, iterations=self.iterations)

    def deepest(self, oracle: Oracle) -> tuple[Array, float]:
        """A minimizer of a violation, accurate enough to tell the sign of the minimum."""
        result = self.to(oracle, Goal(absolute=1e-13, relative=0.25))
        if not result.status.solved and result.value >= 0:
            raise Unsolved(result.status, f"before it found a feasible point, {result.message}")
        return result.x, result.value

    def through_frames(self, subproblem: Subproblem) -> Minimum:
        """Solve, and solve again from the answer for as long as it shows a finer scale."""
        problem, hint = subproblem.problem, subproblem.hint
        frame = Frame(problem.start, 1.0, _unit(subproblem))
        if hint is not None and subproblem.ranges is not None and not _has_region(subproblem):
            frame = closer(subproblem, frame, hint) or frame
        while True:
            oracle = narrow(enter(reduce(subproblem, frame), subproblem, self.deepest), subproblem)
            if subproblem.ranges is None:
                frame = frame._replace(unit=min(frame.unit, _change(oracle) / 100))
            slope_error = 0.0 if problem.has_subgradients else DIFFERENCES * _change(oracle)
            warm = subproblem.hint is not None and subproblem.ranges is not None
            warm &= problem.has_subgradients and not (oracle.enclosed or subproblem.capped)
            expected = WARM_START * frame.unit if warm else np.inf
            goal = Goal(self.solver.tol * frame.unit + slope_error, expected=expected)
            result = self.to(oracle, goal)
            is_final = result.status is Status.UNBOUNDED or oracle.enclosed
            if is_final or self.iterations >= self.budget:
                return result
            if (finer := closer(subproblem, frame, result.x)) is None:
                return result
            frame, subproblem = finer, replace(subproblem, hint=None)

    def to_own_scale(self, oracle: Oracle, most_error: float) -> Minimum:
        """Minimize one function to the relative tolerance, where nothing tells its scale.

        The first guess at a unit is a hundredth of the change in value across the unit ball. It
        stands if the value rises by about that much on a tenth of the way back to the start, and
        if the start was near enough for its rounding not to matter.
        """
        start, unit = oracle.origin, _change(oracle) / 100
        while True:
            tolerance = min(self.solver.tol * unit, most_error)
            result = self.to(oracle, Goal(tolerance))
            if not result.status.solved:
                return result
            back = oracle.at(result.x + (start - result.x) / 10)
            rise = float(back.first.values[: oracle.n_rows].max()) - result.value
            self.calls += 1
            if 0 < abs(rise) < unit / 100:
                oracle, start, unit = back, back.origin, abs(rise)
                continue
            near = oracle.at(result.x)
            if not tolerance / 100 < oracle.rounding.max() > 100 * near.rounding.max():
                return result
            oracle, start = near, near.origin


def _tables(solutions: Iterator[Solution], iterations: int, n_var: int) -> Iterator[Solutions]:
    """Each ends once it has taken that many iterations, or before an error."""
    rows, trouble = list[Solution](), None
    try:
        for solution in solutions:
            rows.append(solution)
            if sum(row.iterations for row in rows) >= iterations:
                yield Solutions.of(rows, n_var)
                rows = []
    except Exception as error:
        trouble = error
    if rows:
        yield Solutions.of(rows, n_var)
    if trouble:
        raise trouble


def _has_region(subproblem: Subproblem) -> bool:
    return type(subproblem.problem).region is not Problem.region


def _change(oracle: Oracle) -> float:
    """About how much the objective changes across the unit ball."""
    return float(np.linalg.norm(oracle.first.slopes[: oracle.n_rows], axis=1).max())


def _with_ranges(subproblem: Subproblem) -> Subproblem:
    """Take the ranges from the problem's own end points, if the core has none."""
    problem = subproblem.problem
    if subproblem.ranges is None:
        ends = [problem.end_point(i) for i in range(problem.n_obj)]
        if all(end is not None for end in ends):
            ranges = np.ptp(problem.evaluate(np.array(ends))[:, : problem.n_obj], axis=0)
            return replace(subproblem, ranges=ranges if ranges.all() else None)
    return subproblem


def _unit(subproblem: Subproblem) -> float:
    """The scale of the subproblem's values: its minimum is within this of the ideal point's."""
    if subproblem.ranges is None:
        return np.inf
    spans = subproblem.W * subproblem.ranges
    # Slacks cannot shrink without end, so constraints limit how faint a weight can be felt.
    return float(max(spans[spans > 0].min(), 0.1 * spans.max() * subproblem.constrained))
