"""The second kind of solver: one that takes the whole problem at once, such as NSGA-II."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from moframe.problems.base import Problem
from moframe.support.inputs import Array, require_interface


class Population(NamedTuple):
    """Some designs, a row of X for each, with their values."""

    X: Array
    values: Array
    """As `Problem.evaluate` gives them."""

    @staticmethod
    def join(parts: "Iterable[Population]") -> "Population":
        return Population(*map(np.vstack, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Task:
    """What a population solver is asked for.

    Attributes:
        size, evaluations: The most designs to return, and the most to evaluate.
        seed: For all its random numbers.
        box: Lower and upper bounds to search in, which are finite if the solver `needs_box`.
        parents: A population to go on from, instead of a random sample.
    """

    size: int
    evaluations: int
    seed: int
    box: tuple[Array, Array]
    parents: Population | None = None


class PopulationSolver(ABC):
    """The base class of solvers that search the whole front at once, such as NSGA-II.

    Define `evolve`. As a frozen dataclass, a subclass has its fields as options.
    """

    answers_evaluated: ClassVar[bool] = False
    """A promise that the run has seen each member evaluated, so that checking them is free."""
    takes_integers: ClassVar[bool | None] = None
    """Whether it keeps `problem.integers` whole. If it does not say, it gets them only by name."""
    plans_by_budget: ClassVar[bool] = True
    """False promises that `task.evaluations` only decides when it stops."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        require_interface(cls, PopulationSolver)

    @abstractmethod
    def evolve(self, problem: Problem, task: Task) -> Population:
        """Search within the task's budget, and return at most `task.size` designs."""

    def refusal(self, problem: Problem) -> str | None:
        """Why this solver cannot take the problem, as a clause."""
        return None

    def needs_box(self, problem: Problem) -> bool:
        """Whether it must have finite bounds to sample in."""
        return True

    def suitability(self, problem: Problem) -> float:
        """Where no strategy takes a problem without one, the highest is picked."""
        return 0.0
