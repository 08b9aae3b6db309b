"""A solver answers subproblems. It never marks its own work: the core checks every answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import MoframeError, unknown_name
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.support.inputs import Array, require_interface


class Status(StrEnum):
    """How a solve ended: optimal, converged, limit, infeasible, unbounded or failed."""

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
        """Whether it is `optimal` or `converged`."""
        return self in (Status.OPTIMAL, Status.CONVERGED)


@dataclass(slots=True, eq=False)
class Solution:
    """A solver's answer to a subproblem.

    Attributes:
        x: The design, or None if there is none.
        status, message: How the solve ended, and why if it is no success.
        iterations, evaluations: What it cost. moframe counts a problem's evaluations itself.
        certificate: Only for a problem with its own `lower_bounds`, which defines its form.
        bound: From a `globally_optimal` solver, a proved lower bound on the subproblem's value.
    """

    x: Array | None
    status: Status = Status.CONVERGED
    iterations: int = 0
    evaluations: int = 0
    message: str = ""
    certificate: Array | None = None
    bound: float | None = None

    def __post_init__(self) -> None:
        try:
            self.status = Status(self.status)
        except ValueError:
            choices = unknown_name("status", str(self.status), map(str, Status))
            raise MoframeError(f"A Solution takes x, and then a status. {choices}") from None


@dataclass(slots=True, eq=False)
class Solutions:
    """The answers to consecutive subproblems, a row each. The core checks them together."""

    X: Array
    certificates: Array | None = None
    """NaN in a row that has none."""
    iterations: ArrayLike = 0
    evaluations: ArrayLike = 0
    unsolved: dict[int, tuple[Status, str]] = field(default_factory=dict)
    """The status and message of each row that is not a success."""
    bounds: ArrayLike = np.nan

    def __getitem__(self, i: int) -> Solution:
        status, message = self.unsolved.get(i, (Status.CONVERGED, ""))
        certificate = None if self.certificates is None else self.certificates[i]
        return Solution(self.X[i], status, message=message, certificate=certificate)

    @classmethod
    def of(cls, solutions: Sequence[Solution], n_var: int) -> Self:
        """The table of some answers."""
        lengths = [len(s.certificate) for s in solutions if s.certificate is not None]
        return cls(
            _rows([s.x for s in solutions], n_var),
            _rows([s.certificate for s in solutions], lengths[0]) if lengths else None,
            [s.iterations for s in solutions],
            [s.evaluations for s in solutions],
            {
                i: (Status(s.status), s.message)
                for i, s in enumerate(solutions)
                if not Status(s.status).solved
            },
            [np.nan if s.bound is None else s.bound for s in solutions],
        )


def _rows(vectors: Sequence[Array | None], length: int) -> Array:
    """NaN stands in for a vector that is missing or has another shape."""
    missing = np.full(length, np.nan)
    return np.array([v if np.asarray(v).shape == (length,) else missing for v in vectors], float)


Session: TypeAlias = Callable[[Subproblems], Iterable[Solution | Solutions]]


class Solver(ABC):
    """The base class of solvers of single-objective subproblems.

    Define `solve`. As a frozen dataclass, a subclass has its fields as options.
    """

    exact: ClassVar[bool] = False
    """A promise of global, Pareto-optimal answers, under a zero weight too.

    No search is then needed for a nonconvex problem, and on a convex one a wide gap is reported.
    """
    globally_optimal: ClassVar[bool] = False
    """A promise of global minima, and that `infeasible` is proved. The core breaks their ties."""
    takes_integers: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        require_interface(cls, Solver)

    @abstractmethod
    def solve(self, subproblem: Subproblem) -> Solution:
        """Minimize one subproblem."""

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
                warm = problem.convex and subproblem.hint is None and previous is not None
                solution = self.solve(replace(subproblem, hint=previous) if warm else subproblem)
                yield solution
                if isinstance(solution, Solution) and Status(solution.status).solved:
                    previous = solution.x

        return solve_in_turn
