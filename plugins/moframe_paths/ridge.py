"""The Ridge front from one factorization.

With the unpenalized columns projected out and the others divided by their scales, the problem is
‖Bv − b‖² + λ‖v‖². Two factorizations serve every λ:

- A tridiagonal form of the smaller of BᵀB and BBᵀ. It is fast, and accurate unless λ and the least
  eigenvalue are both tiny beside the largest.
- For those λ, a pivoted QR factorization, which each of them then updates.

A large sparse matrix is never factored: there LSMR solves each λ.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

import moframe as mf
from moframe_paths.graded import Graded
from moframe_paths.method import Lagrangian, batches
from moframe_paths.tridiagonal import Tridiagonal
from moframe_regression import Sparse, System

LARGEST_FACTORED = 10**6  # entries of a sparse matrix


class RidgePath(Lagrangian):
    def __init__(self, system: System, error: float = 0.0) -> None:
        super().__init__(system, error)
        self._b = self._project(system.target)
        self._inverse_scales = 1 / np.where(system.scales > 0, system.scales, np.inf)
        m, n = system.matrix.shape
        self._iterative = isinstance(system.matrix, Sparse) and m * n > LARGEST_FACTORED

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        if self._iterative or caps.min() < np.inf:
            yield from super().solve(lambdas, caps)
            return
        for rows in batches(len(lambdas), len(self.system.scales)):
            yield self._factored(lambdas[rows])

    def at(self, lam: float) -> mf.Solution:
        if self._iterative:
            return self._lsmr(lam)
        return self._factored(np.array([lam]))[0]

    def _factored(self, lambdas: mf.Array) -> mf.Solutions:
        safe = lambdas >= self._tridiagonal.safe_from
        if safe.all():
            return mf.Solutions(self._coefficients(self._tridiagonal.solve(lambdas)))
        m, n = self.system.matrix.shape
        V, residuals = np.empty((len(lambdas), n)), np.full((len(lambdas), m), np.nan)
        if safe.any():
            V[safe] = self._tridiagonal.solve(lambdas[safe])
        with mf.single_threaded(min(m, n) < 500):
            for i in np.flatnonzero(~safe):
                V[i], residuals[i] = self._graded.solve(lambdas[i])
        return mf.Solutions(self._coefficients(V), 2 * residuals)

    def _coefficients(self, V: mf.Array) -> mf.Array:
        """From v to y: undo the scales, and fit the unpenalized columns to what is left."""
        system = self.system
        V *= self._inverse_scales
        if len(system.free):
            U, singular, Vt = system.free_spectrum
            V[:, system.free] = system.residuals(V) @ U / singular @ Vt / system.noise[system.free]
        return V

    def _project(self, rows: mf.Array) -> mf.Array:
        span = self.system.free_span
        return rows - rows @ span.T @ span if len(span) else rows

    @cached_property
    def _B(self) -> mf.Array:
        system = self.system
        B = system.matrix.rows(slice(None))
        if (system.scales == 1).all():
            return B
        B, span = B * self._inverse_scales, system.free_span
        if len(span):
            for columns in batches(B.shape[1], len(B)):
                B[:, columns] -= span.T @ (span @ B[:, columns])
            B[:, np.sqrt(np.einsum("ij,ij->j", B, B)) <= system.noise * self._inverse_scales] = 0
        return B

    @cached_property
    def _tridiagonal(self) -> Tridiagonal:
        return Tridiagonal(self._B, self._b, self.system)

    @cached_property
    def _graded(self) -> Graded:
        return Graded(self._B, self._b, self.system.noise * self._inverse_scales)

    def _lsmr(self, lam: float) -> mf.Solution:
        from scipy.sparse.linalg import LinearOperator, lsmr

        matrix, inverse_scales = self.system.matrix, self._inverse_scales
        B = LinearOperator(
            matrix.shape,
            lambda v: self._project(matrix.times(v[None] * inverse_scales)[0]),
            lambda r: matrix.correlate(self._project(r)) * inverse_scales,
            dtype=np.float64,
        )
        limit = 10 * min(matrix.shape)
        tol = max(self.error**2, 1e-16)
        v, _, steps, *_ = lsmr(B, self._b, lam**0.5, tol, 10 * tol, conlim=0, maxiter=limit)
        y = self._coefficients(np.array([v], dtype=float))[0]
        if steps < limit:
            return mf.Solution(y, mf.Status.CONVERGED, steps)
        message = "the sparse matrix is too ill-conditioned for LSMR; standardize, or make it dense"
        return mf.Solution(y, mf.Status.LIMIT, steps, message=message)
