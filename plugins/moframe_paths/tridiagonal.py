"""Ridge solutions from the smaller Gram matrix of B, as H·T·Hᵀ with T tridiagonal.

That is the cheap first half of an eigendecomposition, and it already makes each λ a banded solve.
"""

import numpy as np
from scipy.linalg import lapack

import moframe as mf
from moframe_regression import System

SAFE = 1e-6  # the least λ + eigenvalue, relative to the largest
THREADS_PAY_FROM = 1500


class Tridiagonal:
    def __init__(self, B: mf.Array, b: mf.Array, system: System) -> None:
        self._B = B if len(B) < B.shape[1] else None
        gram, side = (B.T @ B, b @ B) if self._B is None else (B @ B.T, b.copy())
        # Fill the null directions that projecting made. The right side has no part in them.
        filler, span = gram.diagonal().max(), system.free_span
        if self._B is None:
            gram[system.free, system.free] = filler
        elif len(span):
            gram += filler * span.T @ span
        if len(gram) == 1:  # SciPy's wrappers need an entry beside the diagonal
            self.safe_from = np.inf
            return

        with mf.single_threaded(len(gram) < THREADS_PAY_FROM):
            packed, self._diagonal, self._beside, tau, _ = lapack.dsytrd(
                gram.T, lower=1, lwork=16 * len(gram), overwrite_a=1
            )
            self._H = lapack.dorgqr(packed[1:, :-1], tau, lwork=32 * len(gram))[0]
        """Without its first row and column, which are the identity's."""
        side[1:] = side[1:] @ self._H
        self._side = side
        least = SAFE * (self._diagonal.max() + 2 * np.abs(self._beside).max())
        definite = lapack.dpttrf(self._diagonal - least, self._beside)[2] == 0
        self.safe_from = 0.0 if definite else least or np.inf

    def solve(self, lambdas: mf.Array) -> mf.Array:
        """v for each λ. The systems T + λI go to LAPACK as the blocks of one long matrix."""
        diagonal, beside, side = np.zeros((3, len(lambdas), len(self._side)))
        diagonal[:], beside[:, :-1], side[:] = (
            self._diagonal + lambdas[:, None],
            self._beside,
            self._side,
        )
        solution = lapack.dptsv(diagonal.ravel(), beside.ravel()[:-1], side.ravel())[2]
        rows: mf.Array = solution.reshape(side.shape)
        rows[:, 1:] = rows[:, 1:] @ self._H.T
        return rows if self._B is None else rows @ self._B
