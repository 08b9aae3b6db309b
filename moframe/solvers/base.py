"""A solver answers subproblems. It never marks its own work: the core checks every answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, TypeAlias

from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem


class Status(StrEnum):
    OPTIMAL = "optimal"
    """Proved to be within the tolerance."""
    CONVERGED = "converged"
    """The solver's stopping rule was met, and nothing is proved."""
    LIMIT = "limit"
    """The iterations ran out; x is the best point seen."""
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    FAILED = "failed"

    @property
    def solved(self) -> bool:
        return self in SOLVED


SOLVED = frozenset({Status.OPTIMAL, Status.CONVERGED})
FEASIBLE = SOLVED | {Status.LIMIT}


@dataclass(slots=True, eq=False)
class Solution:
    x: Array | None
    status: Status = Status.CONVERGED
    iterations: int = 0
    evaluations: int = 0
    message: str = ""
    """Why the status is not a success, and what would help."""
    certificate: Array | None = None
    """A dual point, in the form that the problem's `duality_gaps` reads."""


Session: TypeAlias = Callable[[Sequence[Subproblem]], Iterable[Solution]]


class Solver(ABC):
    """Subclass it as a frozen dataclass whose fields are the options. Only `solve` is required."""

    breaks_ties: ClassVar[bool] = False
    """Whether its answer is Pareto-optimal under a zero weight too, so that it is an end point."""

    @abstractmethod
    def solve(self, subproblem: Subproblem) -> Solution: ...

    def refusal(self, subproblem: Subproblem) -> str | None:
        """Why this solver cannot take the subproblem, as a clause such as "it needs bounds"."""
        return None

    def suitability(self, subproblem: Subproblem) -> float:
        """`solver="auto"` picks the highest among the solvers that do not refuse."""
        return 0.0

    def session(self, problem: Problem) -> Session:
        """A function that answers batches of subproblems during one run.

        Override it to keep state, such as a factorization, for the length of the run. By default,
        on a convex problem, each answer is the hint for the next.
        """

        def solve_in_turn(subproblems: Sequence[Subproblem]) -> Iterator[Solution]:
            previous = None
            for subproblem in subproblems:
                if problem.convex and subproblem.hint is None:
                    subproblem.hint = previous
                solution = self.solve(subproblem)
                yield solution
                if isinstance(solution, Solution) and Status(solution.status).solved:
                    previous = solution.x

        return solve_in_turn
