"""The interface of a scalarization. It knows neither the solver nor where to look next."""

from abc import ABC, abstractmethod

from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems


class Scalarization(ABC):
    """Parameters and objective vectors are always in the user's units."""

    parameters: Array | None = None
    """The user's own parameters, one a row. They are solved as given, in their order."""

    @abstractmethod
    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem: ...

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        return Subproblems.of([self.subproblem(problem, parameter) for parameter in parameters])

    @abstractmethod
    def grid(self, ends: Array, count: int) -> Array:
        """`count` even parameters strictly between the two objective vectors in `ends`."""

    @abstractmethod
    def aim(self, gap: Array) -> Array:
        """A parameter whose answer lies between the two objective vectors in `gap`."""
