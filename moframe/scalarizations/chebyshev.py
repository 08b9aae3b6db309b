"""The augmented Chebyshev method: minimize the largest weighted distance above a reference point.

Its level sets are corners, which also reach the unsupported points of a nonconvex front. A
parameter is the weights, and then the reference point.
"""

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.scalarizations.base import Scalarization, require_width
from moframe.support.inputs import Array, as_array, weight_rows
from moframe.support.lattice import lattice

AUGMENTATION = 1e-4  # the share of the weighted sum that is added, to break ties


class Chebyshev(Scalarization):
    """Minimize the largest of weight × (objective − reference).

    `weights` has a row for each subproblem. `reference` is one point, usually the best value of
    each objective, or a row for each subproblem.
    """

    def __init__(
        self, weights: ArrayLike | None = None, reference: ArrayLike | None = None
    ) -> None:
        self.weights = None if weights is None else weight_rows(weights)
        self.reference = None if reference is None else as_array(reference, "reference")
        if (self.weights is None) != (self.reference is None):
            raise InputError("Chebyshev needs both weights and a reference point, or neither.")

    def given(self, problem: Problem) -> Array | None:
        if self.weights is None or self.reference is None:
            return None
        require_width(self.weights, "weights", problem.n_obj, problem)
        if self.reference.shape not in (self.weights.shape, (problem.n_obj,)):
            raise InputError(f"reference must hold {problem.n_obj} numbers, or a row of them each.")
        references = np.broadcast_to(self.reference * problem.signs, self.weights.shape)
        return np.hstack([self.weights, references])

    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        weights, reference = np.split(parameter, 2)
        W = (np.diag(weights) + AUGMENTATION * weights)[weights > 0]
        return Subproblem(problem, W, -W @ reference, np.full(problem.n_obj, np.inf))

    def grid(self, ends: Array, count: int) -> Array:
        references = lattice(len(ends), count) @ ends
        return np.hstack([np.tile(1 / np.ptp(ends, axis=0), (len(references), 1)), references])

    def aim(self, gap: Array) -> Array:
        """Along the diagonal of the gap's box."""
        return np.concatenate([1 / np.ptp(gap, axis=0), gap.mean(axis=0)])
