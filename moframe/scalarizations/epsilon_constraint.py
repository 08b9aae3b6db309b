"""The ε-constraint method: minimize the first objective with the others held below bounds."""

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.inputs import Array, as_array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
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
        if len(parameter) != problem.n_obj - 1:
            raise InputError(
                f"Each row of bounds has {len(parameter)} value(s), "
                f"but {problem.n_obj} objectives need {problem.n_obj - 1}."
            )
        first = np.zeros(problem.n_obj)
        first[0] = 1
        return Subproblem.weighted(problem, first, caps=np.concatenate([[np.inf], parameter]))

    def grid(self, ends: Array, count: int) -> Array:
        return np.linspace(ends[0, 1:], ends[1, 1:], count + 2)[1:-1]

    def aim(self, gap: Array) -> Array:
        return (gap[0, 1:] + gap[1, 1:]) / 2
