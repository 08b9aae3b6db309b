"""The interface of a scalarization. It knows neither the solver nor where to look next."""

from abc import ABC, abstractmethod
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.support.inputs import Array


class Scalarization(ABC):
    """Parameters and objective vectors are in the user's units, with every objective minimized."""

    def given(self, problem: Problem) -> Array | None:
        """The user's own parameters, one a row. They are solved as given, in their order."""
        return None

    @abstractmethod
    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem: ...

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        return Subproblems.of([self.subproblem(problem, parameter) for parameter in parameters])

    @abstractmethod
    def grid(self, ends: Array, count: int) -> Array:
        """At most `count` even parameters between the end points, which are the rows of `ends`."""

    @abstractmethod
    def aim(self, gap: Array) -> Array:
        """A parameter whose answer lies between the two rows of `gap`, which differ everywhere."""


def lattice(corners: int, count: int) -> Array:
    """The finest even grid of at most `count` mixes of some corners, without the corners."""
    steps = 1
    while comb(steps + corners, corners - 1) - corners <= count:
        steps += 1
    mixes = combinations_with_replacement(range(corners), steps)
    shares = np.array([np.bincount(mix, minlength=corners) for mix in mixes]) / steps
    return np.asarray(shares[shares.max(axis=1) < 1])


def require_width(rows: Array, name: str, width: int, problem: Problem) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"Each row of {name} has {rows.shape[1]} value(s), "
            f"but there are {problem.n_obj} objectives, which need {width}."
        )
