"""What the user has asked for, checked and with every default filled in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.runs.choice import best_population_solver
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.support.inputs import Array

PLACEMENTS = ("adaptive", "uniform")


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem
    scalarization: Scalarization
    example: Subproblem
    """Of the subproblems that the scalarization makes."""
    free_hand: bool
    """Whether the user has left scalarization, placement and tol to us."""
    parameters: Array | None
    """The scalarization's own, a row for each subproblem."""
    placement: str
    points: int
    tol: float | None
    max_evaluations: int | None
    seed: int
    solver: Solver | None = None
    """Of subproblems: the user's, or the best suited. None if no such solver takes the problem."""
    named_population_solver: PopulationSolver | None = None

    @cached_property
    def population_solver(self) -> PopulationSolver | None:
        """The user's, or the best suited."""
        return self.named_population_solver or best_population_solver(self.problem)

    @property
    def linear(self) -> bool:
        """Whether the subproblems are plain weighted sums."""
        return len(self.example.W) == 1 and not self.example.capped

    @property
    def usual_budget(self) -> int:
        """The evaluations of a search that has no end of its own."""
        n = self.problem.n_var
        solving = 30 * self.points * n if self.problem.n_eq_constr else 0  # a solve for each point
        return max(10_000, 200 * self.points, 250 * n, solving)


def example_of(scalarization: Scalarization, problem: Problem, given: Array | None) -> Subproblem:
    if given is not None:
        return scalarization.subproblem(problem, given[0])
    first = 1.0 * (np.arange(problem.n_obj) == 0)
    return scalarization.subproblem(problem, scalarization.aim(np.array([1 - first, first])))
