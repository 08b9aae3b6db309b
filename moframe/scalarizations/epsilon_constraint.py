"""The ε-constraint method: minimize one objective with the others held below bounds.

A parameter is each objective's cap, and then its weight.
"""

from typing import ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.scalarizations.base import ByName, Numbers, Scalarization, require_width
from moframe.support.inputs import Array, as_array
from moframe.support.lattice import lattice
from moframe.support.output import listed


class EpsilonConstraint(Scalarization):
    """Optimize one objective under a bound on each of the others.

    `bounds` goes by name, as in `{"gain": 30, "bandwidth": [1e6, 2e6]}`, and the objective that is
    left out is optimized. Without names that is the first, and `bounds` has a number or a row for
    each subproblem. An objective that is maximized is held above its bound.
    """

    augmentation: ClassVar[float] = 0.0
    """The weight of each other objective, relative to the ranges."""

    def __init__(self, bounds: Numbers | None = None) -> None:
        self.bounds: Array | ByName | None = None
        if ByName.fits(bounds):
            self.bounds = ByName(bounds, "bounds")
        elif bounds is not None:
            rows = np.array(as_array(cast(ArrayLike, bounds), "bounds"), ndmin=1)
            if rows.ndim > 2 or rows.size == 0:
                raise InputError("bounds must hold one or more numbers, or rows of numbers.")
            self.bounds = rows.reshape(len(rows), -1)

    def given(self, problem: Problem) -> Array | None:
        """With no ranges to weigh by, the core breaks ties by a second solve instead."""
        if self.bounds is None:
            return None
        if isinstance(self.bounds, ByName):
            bounds = self.bounds.in_order(problem, np.nan)
        else:
            require_width(self.bounds, "bounds", problem.n_obj - 1, problem)
            bounds = np.insert(self.bounds, 0, np.nan, axis=1)
        optimized = np.isnan(bounds)
        if len(free := np.flatnonzero(optimized[0])) != 1:
            names = listed(problem.objective_names[j] for j in free) or "none"
            raise InputError(
                f"bounds must leave out just the objective to optimize, but they leave out "
                f"{names}; for a front under limits, use within."
            )
        return np.hstack([np.where(optimized, np.inf, bounds * problem.signs), optimized])

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        return self.subproblems(problem, parameter[None])[0]

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        caps, weights = np.split(parameters.copy(), 2, axis=1)
        return Subproblems(problem, weights, caps)

    def grid(self, ends: Array, count: int) -> Array:
        return self._through(lattice(len(ends), count) @ ends, np.ptp(ends, axis=0))

    def aim(self, gap: Array) -> Array:
        return np.asarray(self._through(gap.mean(axis=0)[None], np.ptp(gap, axis=0))[0])

    def _through(self, targets: Array, ranges: Array) -> Array:
        first = np.arange(len(ranges)) == 0
        weights = np.where(first, 1, self.augmentation * ranges[0] / ranges)
        return np.hstack([np.where(first, np.inf, targets), np.tile(weights, (len(targets), 1))])


class AugmentedEpsilonConstraint(EpsilonConstraint):
    """The ε-constraint method with a faint weight on the bounded objectives, which breaks ties."""

    augmentation = 1e-4
