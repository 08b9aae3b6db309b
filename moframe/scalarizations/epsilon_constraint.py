"""The ε-constraint method: minimize the first objective with the others held below bounds.

A parameter is the bounds on the other objectives, and then their weights.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import Scalarization, require_width
from moframe.support.inputs import Array, as_array
from moframe.support.lattice import lattice


class EpsilonConstraint(Scalarization):
    """Minimize the first objective under a bound on each of the others.

    `bounds` has a number for each subproblem, or a row where there are three or more objectives.
    An objective that is maximized is held above its bound.
    """

    augmentation: ClassVar[float] = 0.0
    """The weight of each other objective, relative to the ranges."""

    def __init__(self, bounds: ArrayLike | None = None) -> None:
        self.bounds = None
        if bounds is not None:
            rows = np.array(as_array(bounds, "bounds"), ndmin=1)
            if rows.ndim > 2 or rows.size == 0:
                raise InputError("bounds must hold one or more numbers, or rows of numbers.")
            self.bounds = rows.reshape(len(rows), -1)

    def given(self, problem: Problem) -> Array | None:
        """With no ranges to weigh by, the core breaks ties by a second solve instead."""
        if self.bounds is None:
            return None
        require_width(self.bounds, "bounds", problem.n_obj - 1, problem)
        return np.hstack([self.bounds * problem.signs[1:], np.zeros_like(self.bounds)])

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        return self.subproblems(problem, parameter[None])[0]

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        bounds, weights = np.split(parameters, 2, axis=1)
        caps = np.insert(bounds, 0, np.inf, axis=1)
        return Subproblems(problem, np.insert(weights, 0, 1, axis=1), caps)

    def grid(self, ends: Array, count: int) -> Array:
        return self._through(lattice(len(ends), count) @ ends, np.ptp(ends, axis=0))

    def aim(self, gap: Array) -> Array:
        return np.asarray(self._through(gap.mean(axis=0)[None], np.ptp(gap, axis=0))[0])

    def _through(self, targets: Array, ranges: Array) -> Array:
        weights = np.tile(self.augmentation * ranges[0] / ranges[1:], (len(targets), 1))
        return np.hstack([targets[:, 1:], weights])


class AugmentedEpsilonConstraint(EpsilonConstraint):
    """The ε-constraint method with a faint weight on the bounded objectives, which breaks ties."""

    augmentation = 1e-4
