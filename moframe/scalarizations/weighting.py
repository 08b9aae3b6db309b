"""The weighting method: minimize w·F(x). It reaches only the supported points of a front."""

import numpy as np
from numpy.typing import ArrayLike

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import Scalarization, require_width
from moframe.support.inputs import Array, weight_rows
from moframe.support.lattice import lattice


class Weighting(Scalarization):
    """Minimize a weighted sum of the objectives.

    `weights` has a row for each subproblem; the row [1, λ] is the Lagrangian form.
    """

    def __init__(self, weights: ArrayLike | None = None) -> None:
        self.weights = None if weights is None else weight_rows(weights)

    def given(self, problem: Problem) -> Array | None:
        if self.weights is not None:
            require_width(self.weights, "weights", problem.n_obj, problem)
        return self.weights

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        return Subproblem.weighted(problem, parameter)

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        return Subproblems(problem, parameters.copy())

    def grid(self, ends: Array, count: int) -> Array:
        return lattice(len(ends), count) * self.aim(ends)

    def aim(self, gap: Array) -> Array:
        """The normal of the chord: its answer is the point farthest below the chord."""
        normal: Array = 1 / np.ptp(gap, axis=0)
        return normal / float(normal[0])
