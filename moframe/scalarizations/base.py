"""The interface of a scalarization. It knows neither the solver nor where to look next."""

from abc import ABC, abstractmethod

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.support.inputs import Array


class Scalarization(ABC):
    """The base class of scalarizations, which turn a parameter vector into a subproblem.

    Parameters and objective vectors are in the user's units, with every objective minimized.
    """

    def given(self, problem: Problem) -> Array | None:
        """The user's own parameters, one a row. They are solved as given, in their order."""
        return None

    @abstractmethod
    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        """The subproblem for one parameter vector."""

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        """The subproblem for each row of parameters."""
        return Subproblems.of([self.subproblem(problem, parameter) for parameter in parameters])

    @abstractmethod
    def grid(self, ends: Array, count: int) -> Array:
        """At most `count` even parameters between the end points, which are the rows of `ends`."""

    @abstractmethod
    def aim(self, gap: Array) -> Array:
        """A parameter whose answer lies between the two rows of `gap`, which differ everywhere."""


def require_width(rows: Array, name: str, width: int, problem: Problem) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"Each row of {name} has {rows.shape[1]} value(s), "
            f"but there are {problem.n_obj} objectives, which need {width}."
        )
