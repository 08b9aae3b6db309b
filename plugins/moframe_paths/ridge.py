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
from scipy.linalg import lapack, qr, solve_triangular

import moframe as mf
from moframe_paths.basis import append, empty_basis
from moframe_paths.method import Lagrangian, batches
from moframe_regression import Sparse, System

LARGEST_FACTORED = 10**6  # entries of a sparse matrix
SAFE = 1e-6  # the least λ + eigenvalue, relative to the largest
THREADS_PAY_FROM = 1500


class Tridiagonal:
    """Ridge solutions from the smaller Gram matrix of B, as H·T·Hᵀ with T tridiagonal.

    That is the cheap first half of an eigendecomposition, and already makes each λ a banded solve.
    """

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
        diagonal[:] = self._diagonal + lambdas[:, None]
        beside[:, :-1] = self._beside
        side[:] = self._side
        solution = lapack.dptsv(diagonal.ravel(), beside.ravel()[:-1], side.ravel())[2]
        rows: mf.Array = solution.reshape(side.shape)
        rows[:, 1:] = rows[:, 1:] @ self._H.T
        return rows if self._B is None else rows @ self._B


class Graded:
    """Ridge solutions that stay accurate for ill-conditioned columns of any scales.

    No SVD does: its vectors are accurate only beside their largest entries. Householder QR is
    accurate column by column. So B is reduced once to a triangle R of its independent columns, and
    each λ is a QR of [R; √λ·P]. The other columns are R·S, and they only make a fit u cheaper: its
    least penalty is ‖Pu‖² with (PᵀP)⁻¹ = I + SSᵀ.
    """

    def __init__(self, B: mf.Array, b: mf.Array, noise: mf.Array) -> None:
        basis, k = empty_basis(*B.shape), 0
        T = np.zeros((B.shape[1], min(B.shape)))
        order = qr(B, mode="r", pivoting=True)[1]
        for j in order.tolist():
            joined = append(basis, k, j, B[:, j].copy(), noise[j])
            T[j, : k + joined] = basis.R[k, : k + joined]
            k += joined
        self._kept = basis.members[:k]
        self._others = np.setdiff1d(order, self._kept)
        # What rounding leaves of a long column must not pass for a part in a far shorter one.
        dependent = T[self._others, :k]
        tails = np.sqrt(np.cumsum(dependent[:, ::-1] ** 2, axis=1))[:, ::-1]
        dependent[tails <= noise[self._others, None]] = 0

        self._b, self._Q, self._R = b, basis.Q[:k], T[self._kept, :k].T
        self._S = solve_triangular(self._R, dependent.T)
        root = np.linalg.qr(np.vstack([np.eye(k), self._S.T]), mode="r")
        self._P = solve_triangular(root, np.eye(k), trans="T")

    def solve(self, lam: float) -> tuple[mf.Array, mf.Array]:
        """v, and the residuals without the digits that b − Bv would lose."""
        k = len(self._R)
        Q, U = np.linalg.qr(np.vstack([self._R, lam**0.5 * self._P]))
        coordinates = self._Q @ self._b @ Q[:k]
        u = solve_triangular(U, coordinates)
        v = np.empty(k + len(self._others))
        v[self._others] = self._P @ u @ self._P @ self._S
        v[self._kept] = u - self._S @ v[self._others]
        return v, self._b - Q[:k] @ coordinates @ self._Q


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
        V = np.empty((len(lambdas), n))
        residuals = np.full((len(lambdas), m), np.nan)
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
