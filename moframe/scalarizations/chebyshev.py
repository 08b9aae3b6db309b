"""The augmented Chebyshev method: minimize the largest weighted distance above a reference point.

Its level sets are corners, which also reach the unsupported points of a nonconvex front. A
parameter is the weights, and then the reference point.
"""

from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.scalarizations.base import ByName, Numbers, Scalarization, read_weights, weights_for
from moframe.support.inputs import Array, as_array
from moframe.support.lattice import lattice

AUGMENTATION = 1e-4  # the share of the weighted sum that is added, to break ties


class Chebyshev(Scalarization):
    """Minimize the largest of weight × (objective − reference).

    `weights` has a row for each subproblem. `reference` is one point, usually the best value of
    each objective, or a row for each subproblem. Both may go by the objectives' names.
    """

    def __init__(self, weights: Numbers | None = None, reference: Any = None) -> None:
        if (weights is None) != (reference is None):
            raise InputError("Chebyshev needs both weights and a reference point, or neither.")
        self.weights = read_weights(weights)
        self.reference: Array | ByName | None = None
        if ByName.fits(reference):
            self.reference = ByName(reference, "reference")
        elif reference is not None:
            self.reference = as_array(reference, "reference")

    def given(self, problem: Problem) -> Array | None:
        if self.weights is None or (reference := self.reference) is None:
            return None
        weights = weights_for(problem, self.weights)
        if isinstance(reference, ByName):  # it needs no value where there is no weight
            reference = reference.in_order(problem, np.nan).squeeze()
            reference = np.where(weights.any(axis=0), reference, 0)
        if reference.shape not in (weights.shape, (problem.n_obj,)) or np.isnan(reference).any():
            raise InputError(f"reference must hold {problem.n_obj} numbers, or a row of them each.")
        return np.hstack([weights, np.broadcast_to(reference * problem.signs, weights.shape)])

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
