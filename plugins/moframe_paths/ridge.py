"""The Ridge front from one factorization.

With the unpenalized columns projected out and the others divided by their scales, the problem is
‖Bv − b‖² + λ‖v‖². Two factorizations serve every λ:

- A tridiagonal form of the smaller of BᵀB and BBᵀ. It is fast, and accurate unless λ and the least
  eigenvalue are both tiny beside the largest.
- For those λ, a Jacobi SVD, which stays accurate under any scaling of the columns.

A large sparse matrix is never factored: there LSMR solves each λ.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

import moframe as mf
from moframe_paths.method import Lagrangian, batches
from moframe_regression import Sparse, System

SAFE = 1e-6  # the least λ + eigenvalue, relative to the largest, for the tridiagonal form
LARGEST_DENSE_COPY = 10**6  # entries of a sparse matrix


class RidgePath(Lagrangian):
    def __init__(self, system: System, null_loss: float) -> None:
        super().__init__(system, null_loss)
        self._b = self._project(system.target)
        self._inverse_scales = 1 / np.where(system.scales > 0, system.scales, np.inf)
        m, n = system.matrix.shape
        self._iterative = isinstance(system.matrix, Sparse) and m * n > LARGEST_DENSE_COPY

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solution]:
        if self._iterative or caps.min() < np.inf:
            yield from super().solve(lambdas, caps)
            return
        for rows in batches(len(lambdas), len(self.system.scales)):
            yield from self._factored(lambdas[rows])

    def at(self, lam: float) -> mf.Solution:
        return self._lsmr(lam) if self._iterative else self._factored(np.array([lam]))[0]

    def _factored(self, lambdas: mf.Array) -> list[mf.Solution]:
        if lambdas.min() >= self._tridiagonal.safe_from:
            return list(map(mf.Solution, self._coefficients(self._tridiagonal.solve(lambdas))))
        left, singular, right = self._spectrum
        shrunk = left @ self._b * singular / (singular**2 + lambdas[:, None])
        # Here b − Ay loses too many digits to serve as a dual point.
        thetas = 2 * (self._b - shrunk * singular @ left)
        answers = zip(self._coefficients(shrunk @ right), thetas, strict=True)
        return [mf.Solution(y, certificate=theta) for y, theta in answers]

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
    def _tridiagonal(self) -> "_Tridiagonal":
        return _Tridiagonal(self._B, self._b, self.system)

    @cached_property
    def _spectrum(self) -> tuple[mf.Array, mf.Array, mf.Array]:
        """B's SVD, with the singular vectors of both sides as rows.

        First the columns join a QR basis, longest first. What rounding leaves of a dependent one
        is dropped there, or it would pass for a real direction beside much shorter columns.
        """
        from moframe_paths.basis import append, empty_basis

        B, noise = self._B, self.system.noise * self._inverse_scales
        basis, k = empty_basis(*B.shape), 0
        T = np.zeros((B.shape[1], min(B.shape)), order="F")
        for j in np.argsort(-np.einsum("ij,ij->j", B, B), kind="stable").tolist():
            joined = append(basis, k, j, B[:, j].copy(), noise[j])
            T[j, : k + joined] = basis.R[k, : k + joined]
            k += joined
        if k == 0:
            return basis.Q[:0], np.empty(0), T.T[:0]
        # joba=2 pivots on rows as well as columns; jobp=0 perturbs nothing.
        singular, right, left, scaling, _, failed = lapack.dgejsv(T[:, :k], joba=2, jobp=0)
        if failed:
            raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
        return left.T @ basis.Q[:k], singular * (scaling[0] / scaling[1]), right.T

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
        v, _, steps, *_ = lsmr(
            B, self._b, lam**0.5, atol=1e-14, btol=1e-14, conlim=0, maxiter=limit
        )
        y = self._coefficients(np.array([v], dtype=float))[0]
        if steps < limit:
            return mf.Solution(y, mf.Status.CONVERGED, steps)
        message = "the sparse matrix is too ill-conditioned for LSMR; standardize, or make it dense"
        return mf.Solution(y, mf.Status.LIMIT, steps, message=message)


class _Tridiagonal:
    """The smaller Gram matrix of B as H·T·Hᵀ, where H is a product of reflections."""

    def __init__(self, B: mf.Array, b: mf.Array, system: System) -> None:
        self._B = B if len(B) < B.shape[1] else None
        gram, side = (B.T @ B, b @ B) if self._B is None else (B @ B.T, b)
        # Fill the null directions that projecting made. The right side has no part in them.
        filler, span = gram.diagonal().max(), system.free_span
        if self._B is None:
            gram[system.free, system.free] = filler
        elif len(span):
            gram += filler * span.T @ span
        gram = np.pad(gram, (0, 1), constant_values=0) if len(gram) == 1 else gram
        self._size, side = (
            len(side),
            np.resize(side, len(gram)) * (np.arange(len(gram)) < len(side)),
        )
        if self._size == 1:
            gram[1, 1] = filler

        packed, self._diagonal, self._beside, self._tau, _ = lapack.dsytrd(
            gram.T, lower=1, lwork=32 * len(gram), overwrite_a=1
        )
        self._reflections = np.asfortranarray(packed[1:, :-1])
        self._side = self._reflect(side[None], "T")[0]
        least = SAFE * (self._diagonal.max() + 2 * np.abs(self._beside).max())
        definite = lapack.dpttrf(self._diagonal - least, self._beside)[2] == 0
        self.safe_from = 0.0 if definite else least or np.inf

    def solve(self, lambdas: mf.Array) -> mf.Array:
        """v for each λ. The systems T + λI go to LAPACK as the blocks of one long matrix."""
        count = len(lambdas)
        diagonal = (self._diagonal + lambdas[:, None]).ravel()
        beside = np.tile(np.append(self._beside, 0), count)[:-1]
        solution = lapack.dptsv(diagonal, beside, np.tile(self._side, count))[2]
        rows = self._reflect(solution.reshape(count, -1), "N")[:, : self._size]
        return rows if self._B is None else rows @ self._B

    def _reflect(self, rows: mf.Array, transpose: str) -> mf.Array:
        tails = lapack.dormqr(
            "L", transpose, self._reflections, self._tau, rows.T[1:], 64 * len(rows) + 4160
        )
        rows[:, 1:] = tails[0].T
        return rows
