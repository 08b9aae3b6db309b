"""The weighting method: minimize w·F(x). It reaches every point of a convex front."""

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.inputs import Array, as_array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import Scalarization


class Weighting(Scalarization):
    """Minimize a weighted sum of the objectives.

    `weights` has a row for each subproblem; the row [1, λ] is the Lagrangian form.
    """

    def __init__(self, weights: ArrayLike | None = None) -> None:
        if weights is None:
            return
        rows = np.array(as_array(weights, "weights"), ndmin=2)
        if rows.ndim != 2 or rows.size == 0:
            raise InputError("weights must have one or more rows, with a weight per objective.")
        if rows.min() < 0:
            raise InputError(f"Weights cannot be negative, but one is {rows.min():g}.")
        if not rows.any(axis=1).all():
            raise InputError("Every row of weights needs a positive weight, but one is all zero.")
        self.parameters = rows

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        return self.subproblems(problem, np.array([parameter], dtype=float))[0]

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        if parameters.shape[1] != problem.n_obj:
            raise InputError(
                f"Each row of weights has {parameters.shape[1]} values, "
                f"but there are {problem.n_obj} objectives."
            )
        return Subproblems(problem, parameters.copy())

    def grid(self, ends: Array, count: int) -> Array:
        share = np.linspace(0, 1, count + 2)[1:-1]
        return np.column_stack([1 - share, share]) * self.aim(ends)

    def aim(self, gap: Array) -> Array:
        """The normal of the chord: its answer is the point farthest below the chord."""
        normal: Array = 1 / np.abs(gap[1] - gap[0])
        return normal / float(normal[0])
