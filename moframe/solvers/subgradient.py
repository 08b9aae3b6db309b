"""From a subgradient method to a solver of any convex subproblem.

A subclass supplies `descend`, which minimizes an Oracle from a strictly feasible origin. This
class eliminates the equalities, finds such an origin with `descend` itself, and turns the relative
tolerance into an absolute one, so that the units of the problem change nothing.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.inputs import Array, require_count, require_positive
from moframe.problems.subproblem import Subproblem
from moframe.solvers.base import Solution, Solver, Status
from moframe.solvers.oracle import ConvexFunction, Oracle
from moframe.solvers.reduction import Unsolved, enter, narrow, reduce


class Goal(NamedTuple):
    """Stop once the value is within `absolute + relative·max(−value, 0)` of the minimum.

    The relative part serves the search for the interior, where a negative value is good enough.
    """

    absolute: float
    relative: float = 0.0

    def tolerance(self, value: float) -> float:
        return self.absolute + self.relative * max(-value, 0.0)


@dataclass(frozen=True, eq=False)
class Minimum:
    x: Array
    value: float
    status: Status
    iterations: int
    """Each costs at most one call of the oracle."""
    message: str = ""


@dataclass(frozen=True)
class SubgradientSolver(Solver):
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
    def default_iterations(self, n: int) -> int: ...

    def refusal(self, subproblem: Subproblem) -> str | None:
        problem = subproblem.problem
        if not problem.convex:
            return "it needs a problem that is declared convex"
        if not problem.has_subgradients:
            return "it needs the gradients or subgradients of the objectives"
        return self._too_large(problem.n_var)

    def solve(self, subproblem: Subproblem) -> Solution:
        descent = _Descent(self, subproblem.problem.n_var)
        try:
            anchor = enter(reduce(subproblem), subproblem, descent.deepest)
            oracle = narrow(anchor, subproblem)
            if (unit := _unit(subproblem)) is None:
                result = descent.to_own_scale(oracle, anchor.origin)
            else:
                result = descent.to(oracle, Goal(self.tol * unit))
        except Unsolved as unsolved:
            status, message = unsolved.args
            return Solution(None, status, descent.iterations, descent.calls, message)
        return Solution(result.x, result.status, result.iterations, descent.calls, result.message)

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
        if tol is None:
            return descent.to_own_scale(oracle, oracle.origin)
        return descent.to(oracle, Goal(tol))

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
        with np.errstate(all="ignore"):  # a trial point may overflow or leave the domain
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

    def to_own_scale(self, oracle: Oracle, cold_start: Array) -> Minimum:
        """Solve to the relative tolerance where nothing tells the scale of the values.

        The first guess at a unit is a hundredth of the change in value across the unit ball. It
        stands if the value rises by about that much on a tenth of the way back to the start.
        """
        unit = float(np.linalg.norm(oracle.first.slopes[: oracle.n_rows], axis=1).max()) / 100
        while True:
            result = self.to(oracle, Goal(self.solver.tol * unit))
            if not result.status.solved:
                return result
            oracle = oracle.at(result.x + (cold_start - result.x) / 10)
            rise = float(oracle.first.values[: oracle.n_rows].max()) - result.value
            self.calls += 1
            if not 0 < rise < unit / 100:
                return result
            unit = rise


def _unit(subproblem: Subproblem) -> float | None:
    """The scale of the subproblem's values: its minimum is within this of the ideal point's."""
    problem, ranges = subproblem.problem, subproblem.ranges
    if ranges is None:
        ends = [problem.end_point(i) for i in range(problem.n_obj)]
        if any(end is None for end in ends):
            return None
        ranges = np.ptp(problem.evaluate(np.array(ends))[:, : problem.n_obj], axis=0)
    spans = subproblem.W * ranges
    if not spans.any():
        return None
    # Slacks cannot shrink without end, so constraints limit how faint a weight can be felt.
    return float(max(spans[spans > 0].min(), 0.1 * spans.max() * subproblem.constrained))
