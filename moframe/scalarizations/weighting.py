"""The weighting method: minimize w·F(x). It reaches only the supported points of a front."""

import numpy as np

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import Numbers, Scalarization, read_weights, weights_for
from moframe.support.inputs import Array
from moframe.support.lattice import lattice


class Weighting(Scalarization):
    """Minimize a weighted sum of the objectives.

    `weights` has a row for each subproblem; the row [1, λ] is the Lagrangian form. Or it goes by
    name, as in `{"cost": 1, "co2": [10, 50]}`.
    """

    def __init__(self, weights: Numbers | None = None) -> None:
        self.weights = read_weights(weights)

    def given(self, problem: Problem) -> Array | None:
        return None if self.weights is None else weights_for(problem, self.weights)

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
