"""The interface of a scalarization. It knows neither the solver nor where to look next."""

from abc import ABC, abstractmethod
from bisect import bisect
from itertools import combinations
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
    fitting = bisect(range(2, count + 3), count, key=lambda n: comb(n + corners - 1, n) - corners)
    steps, places = 1 + fitting, fitting + corners
    # Stars and bars: the shares are the runs of steps between corners − 1 bars.
    bars = np.array(list(combinations(range(places), corners - 1)))[::-1]
    shares = (np.diff(bars, prepend=-1, append=places) - 1) / steps
    return np.asarray(shares[shares.max(axis=1) < 1])


def require_width(rows: Array, name: str, width: int, problem: Problem) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"Each row of {name} has {rows.shape[1]} value(s), "
            f"but there are {problem.n_obj} objectives, which need {width}."
        )
