"""From the user's data to a System: checked, weighted, centred and, if it is tall, compressed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import moframe as mf
from moframe_regression.compression import triangular_factor
from moframe_regression.matrices import Dense, Matrix, Sparse
from moframe_regression.moments import column_moments, sparse_squares
from moframe_regression.system import System
from moframe_regression.validation import check_sizes, checked, non_negative

EPSILON = float(np.finfo(float).eps)
WIDEST_SPARSE_FACTOR = 1000  # columns; beyond that the factor of a sparse matrix is too large


class Design:
    """The system's variables y are x, except that the intercept is the level of centred data."""

    def __init__(
        self,
        A: Any,
        b: ArrayLike,
        p: float,
        q: float,
        *,
        intercept: bool,
        standardize: bool,
        row_weights: ArrayLike | None,
        penalty_factors: ArrayLike | None,
    ) -> None:
        A, b = given = checked(A, b, p)
        self.intercept, self.shape = intercept, A.shape
        factors = non_negative(penalty_factors, "penalty_factors", A.shape[1], "columns")
        weights = non_negative(row_weights, "row_weights", len(b), "rows")
        if weights is not None and not weights.all():
            if not weights.any():
                raise mf.InputError("row_weights are all zero.")
            A, b, weights = A[weights > 0], b[weights > 0], weights[weights > 0]

        with np.errstate(all="ignore"):  # A is checked by its columns' lengths, to save a pass
            moments = column_moments(A, weights) if intercept or standardize else None
            means = moments[0] if moments and intercept else np.zeros(A.shape[1])
            self.shift = np.concatenate([[0.0] * intercept, means])
            self.target_shift = _middle(b, weights, p) if intercept else 0.0
            ones = np.ones(len(b)) if weights is None else weights ** (1 / p)
            matrix = _matrix(A, ones, self.shift, intercept, weights is not None)
            target = (b - self.target_shift) * ones
            m, n = matrix.shape
            tall = p == 2 and m > n + 1 and (isinstance(matrix, Dense) or n <= WIDEST_SPARSE_FACTOR)
            products = matrix.products(target) if tall else None
            lengths = _lengths(matrix, products[0] if products else None)
            unit_length = len(b) ** 0.5 if weights is None else np.linalg.norm(ones)
            norms = np.hypot(lengths, self.shift * unit_length)
        check_sizes(*given, norms[intercept:] / unit_length)
        norms[norms == 0] = 1
        self.norms: mf.Array = norms
        """The length of each column before centring."""

        self.units = np.ones(A.shape[1])
        """Each predictor's standard deviation if the penalty is standardized, and otherwise 1."""
        if moments and standardize:
            self.units = np.where(moments[1] > 0, moments[1], np.abs(moments[0]))
            self.units[self.units == 0] = 1
        scales = self.units if factors is None else self.units * factors ** (1 / q)
        scales = np.concatenate([[0.0] * intercept, scales])

        floor = 0.0
        if products:
            implicit = matrix.means * unit_length if isinstance(matrix, Sparse) else 0
            sizes = np.where(lengths > 0, np.hypot(lengths, implicit), 1)
            R = triangular_factor(matrix, target, products, sizes)
            matrix, target, floor = (
                Dense(np.asfortranarray(R[:n, :n])),
                R[:n, n].copy(),
                float(R[n, n] ** 2),
            )
        noise = 4 * EPSILON * max(m, n, 25) ** 0.5 * norms
        self.system = System(matrix, target, floor, scales, p, q, lengths, noise)

    def to_user(self, Y: mf.Array) -> mf.Array:
        """x for each row y."""
        return self._shifted(Y, 1)

    def to_system(self, X: mf.Array) -> mf.Array:
        return self._shifted(X, -1)

    def _shifted(self, rows: mf.Array, sign: int) -> mf.Array:
        if self.intercept:
            rows = rows.copy()
            rows[..., 0] += sign * (self.target_shift - rows @ self.shift)
        return rows


def _middle(b: mf.Array, weights: mf.Array | None, p: float) -> float:
    """Where p < 2, outliers would drag a mean so far that the other rows lose their digits."""
    return float(b[0] + np.average(b - b[0], weights=weights) if p == 2 else np.median(b))


def _matrix(A: Any, ones: mf.Array, shift: mf.Array, intercept: bool, weighted: bool) -> Matrix:
    """ones·([1 A] − shift), where the 1 is the intercept's. With neither, A is not copied."""
    if not isinstance(A, np.ndarray):
        # Implicit centring can cancel in a column that is mostly stored, so that is centred here.
        m, means = len(ones), shift.copy()
        if intercept:
            full = np.flatnonzero(np.diff(A.indptr) > m // 2)
            others = np.setdiff1d(np.arange(A.shape[1]), full)
            dense = np.column_stack([np.ones(m), A[:, full].toarray() - means[1 + full]])
            blocks: list[Any] = [sparse.csc_array(dense), A[:, others]]
            A = sparse.hstack(blocks, format="csc")[:, np.argsort(np.r_[-1, full, others])]
            means[1 + full] = 0
        if weighted:
            A = sparse.csc_array((A.data * ones[A.indices], A.indices, A.indptr), shape=A.shape)
        return Sparse(A, ones, means)
    if not (intercept or weighted):
        return Dense(A if A.flags.forc else A.copy())
    array = np.ones((len(ones), len(shift)))
    np.subtract(A, shift[intercept:], out=array[:, intercept:])
    if weighted:
        array *= ones[:, None]
    return Dense(array)


def _lengths(matrix: Matrix, gram: mf.Array | None) -> mf.Array:
    if isinstance(matrix, Sparse):
        every_row = np.ones(len(matrix.ones))
        return np.sqrt(sparse_squares(matrix.entries, matrix.ones, matrix.means, every_row))
    array = matrix.array
    return np.sqrt(np.einsum("ij,ij->j", array, array) if gram is None else gram.diagonal())
