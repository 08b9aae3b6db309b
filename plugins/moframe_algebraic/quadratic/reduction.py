"""A quadratic program as dense arrays, without the variables that an equality merely defines.

A modelling language writes ‖Rx‖² as ‖t‖² with t = Rx. With a row of R for each observation, the
t may be most of the program.
"""

from typing import cast

import numpy as np
from scipy import sparse

import moframe as mf
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Program


def reduction_of(compiled: Compiled) -> "Reduction":
    if "reduction" not in compiled.learnt:
        compiled.learnt["reduction"] = Reduction(compiled.program)
    return cast("Reduction", compiled.learnt["reduction"])


class Reduction:
    """u are the variables that are kept. The others are affine in them."""

    def __init__(self, program: Program) -> None:
        self._program, columns = program, program.transposed
        free = np.isinf(program.lower) & np.isinf(program.upper)
        alone = np.flatnonzero(free & (np.diff(columns.indptr) == 1))
        rows = columns.indices[columns.indptr[alone]]
        equal = (program.row_lower == program.row_upper)[rows]
        # A language adds its own variables after the user's, so the last of a row is taken.
        self._definitions, chosen = np.unique(rows[equal][::-1], return_index=True)
        self._defined = alone[equal][::-1][chosen]
        self._pivots = columns.data[columns.indptr[self._defined]]
        self.columns = np.setdiff1d(np.arange(program.n), self._defined)
        self.rows = np.setdiff1d(np.arange(program.m), self._definitions)
        self._slopes = (
            sparse.diags_array(-1 / self._pivots) @ program.A[self._definitions][:, self.columns]
        )
        self._origin = np.zeros(program.n)
        self._origin[self._defined] = program.row_upper[self._definitions] / self._pivots
        ((self.curved, self._H),) = program.hessians.items()

    @property
    def size(self) -> int:
        return len(self.columns) + len(self.rows)

    def reduced(self) -> tuple[mf.Array, Program]:
        """The Hessian in u, and the program without it."""
        program, kept, defined = self._program, self.columns, self._defined
        C = program.C.copy()
        C[self.curved] += self._H @ self._origin
        H = self._H if len(defined) == 0 else self._H[kept][:, kept]
        H = H if isinstance(H, np.ndarray) else H.toarray()
        if len(defined):
            slopes = self._slopes.toarray()
            mixed = self._H[kept][:, defined] @ slopes
            H += mixed + mixed.T + slopes.T @ (self._H[defined][:, defined] @ slopes)
        return H, Program(
            C=C[:, kept] + C[:, defined] @ self._slopes,
            constants=program.constants,
            H={},
            A=program.A[self.rows][:, kept],
            row_lower=program.row_lower[self.rows],
            row_upper=program.row_upper[self.rows],
            lower=program.lower[kept],
            upper=program.upper[kept],
            integers=program.integers[kept],
            cones=program.cones,
        )

    def designs(self, U: mf.Array) -> mf.Array:
        """Rows of z for rows of u."""
        if len(self._defined) == 0:
            return U
        Z = np.tile(self._origin, (len(U), 1))
        Z[:, self.columns] = U
        Z[:, self._defined] += (self._slopes @ U.T).T
        return Z

    def multipliers(self, weights: mf.Array, Z: mf.Array, of_kept: mf.Array) -> mf.Array:
        """Of all rows, for each z. That of a definition cancels the slope in its variable."""
        Y = np.empty((len(Z), self._program.m))
        Y[:, self.rows] = of_kept
        if len(self._defined):
            gradients = weights @ self._program.C + weights[:, [self.curved]] * (self._H @ Z.T).T
            Y[:, self._definitions] = -gradients[:, self._defined] / self._pivots
        return Y
