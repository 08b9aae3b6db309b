"""The ε-constraint method: minimize the first objective with the others held below bounds."""

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.inputs import Array, as_array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import Scalarization


class EpsilonConstraint(Scalarization):
    """Minimize the first objective under a bound on each of the others.

    `bounds` has a number for each subproblem, or a row where there are three or more objectives.
    """

    def __init__(self, bounds: ArrayLike | None = None) -> None:
        if bounds is None:
            return
        rows = np.array(as_array(bounds, "bounds"), ndmin=1)
        if rows.ndim > 2 or rows.size == 0:
            raise InputError("bounds must hold one or more numbers, or rows of numbers.")
        self.parameters = rows.reshape(len(rows), -1)

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        return self.subproblems(problem, np.array([parameter], dtype=float))[0]

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        if parameters.shape[1] != problem.n_obj - 1:
            raise InputError(
                f"Each row of bounds has {parameters.shape[1]} value(s), "
                f"but {problem.n_obj} objectives need {problem.n_obj - 1}."
            )
        caps = np.insert(parameters, 0, np.inf, axis=1)
        return Subproblems(problem, 1.0 * (caps == np.inf), caps)

    def grid(self, ends: Array, count: int) -> Array:
        return np.linspace(ends[0, 1:], ends[1, 1:], count + 2)[1:-1]

    def aim(self, gap: Array) -> Array:
        return (gap[0, 1:] + gap[1, 1:]) / 2
