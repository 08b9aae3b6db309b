"""From the user's data to a System: checked, weighted, centred and, if it is tall, compressed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import moframe as mf
from moframe_regression.compression import triangular_factor
from moframe_regression.matrices import Dense, Matrix, Sparse
from moframe_regression.system import System

EPSILON = float(np.finfo(float).eps)
LARGEST = 1e70  # fourth powers of the data must not overflow, nor underflow
WIDEST_SPARSE_FACTOR = 1000  # columns; beyond that the factor of a sparse matrix is too large
LARGEST_DENSE_COPY = 10**6  # entries of a sparse matrix, where p < 2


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
        A, b = given = _checked(A, b, p)
        self.intercept, self.shape = intercept, A.shape
        factors = _non_negative(penalty_factors, "penalty_factors", A.shape[1], "columns")
        weights = _non_negative(row_weights, "row_weights", len(b), "rows")
        if weights is not None and not weights.all():
            if not weights.any():
                raise mf.InputError("row_weights are all zero.")
            A, b, weights = A[weights > 0], b[weights > 0], weights[weights > 0]

        with np.errstate(all="ignore"):  # A is checked by its columns' lengths, to save a pass
            moments = _moments(A, weights) if intercept or standardize else None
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
        _check_sizes(*given, norms[intercept:] / unit_length)
        norms[norms == 0] = 1

        self.units = np.ones(A.shape[1])
        """Each predictor's standard deviation if the penalty is standardized, and otherwise 1."""
        if moments and standardize:
            self.units = np.where(moments[1] > 0, moments[1], np.abs(moments[0]))
            self.units[self.units == 0] = 1
        scales = self.units if factors is None else self.units * factors ** (1 / q)
        scales = np.concatenate([[0.0] * intercept, scales])

        floor = 0.0
        if products:
            sizes = norms if isinstance(matrix, Sparse) else np.where(lengths > 0, lengths, 1)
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


def _checked(A: Any, b: ArrayLike, p: float) -> tuple[Any, mf.Array]:
    b = mf.as_array(b, "b", ndim=1)
    if not sparse.issparse(A):
        A = mf.as_array(A, "A", ndim=2, allow="nan")
    elif A.ndim != 2 or A.dtype.kind == "c":
        raise mf.InputError("A must be a matrix of real numbers.")
    elif p == 2:
        A = sparse.csc_array(A, dtype=float, copy=True)
        A.sum_duplicates()
    elif A.shape[0] * A.shape[1] <= LARGEST_DENSE_COPY:
        A = A.astype(float).toarray()
    else:
        raise mf.InputError(
            f"With p < 2 a sparse A may have at most {LARGEST_DENSE_COPY:,} cells, because the "
            "methods are dense; pass A.toarray() if that fits in memory."
        )
    if 0 in A.shape:
        raise mf.InputError(f"A has no {'rows' if A.shape[0] == 0 else 'columns'}.")
    if A.shape[0] != len(b):
        raise mf.InputError(f"A has {A.shape[0]} rows, but b has {len(b)} values.")
    return A, b


def _non_negative(given: ArrayLike | None, name: str, count: int, of: str) -> mf.Array | None:
    if given is None:
        return None
    values = mf.as_array(given, name, ndim=1)
    if len(values) != count:
        raise mf.InputError(f"{name} has {len(values)} values, but there are {count} {of}.")
    if values.min() < 0:
        raise mf.InputError(f"{name} cannot be negative, but one is {values.min():g}.")
    _refuse_extreme(values, f"{name} has a value")
    return values


def _check_sizes(A: Any, b: mf.Array, sizes: mf.Array) -> None:
    """Name what is wrong with the columns whose root mean square is suspect."""
    if not 1 / LARGEST < (largest := np.abs(b).max(keepdims=True))[0] < LARGEST:
        _refuse_extreme(largest, "b has values")
    if 1 / LARGEST < sizes.min() and sizes.max() < LARGEST:
        return
    suspects = np.flatnonzero(~((sizes > 1 / LARGEST) & (sizes < LARGEST)))
    if not sparse.issparse(A):
        largest = np.abs(mf.as_array(A, "A")[:, suspects]).max(axis=0)
    elif np.isfinite(A.data).all():
        largest = abs(A[:, suspects]).max(axis=0).toarray()
    else:
        cells = A.tocoo()
        k = np.isfinite(cells.data).argmin()
        what = "NaN" if np.isnan(cells.data[k]) else "infinite"
        raise mf.InputError(f"A[{cells.row[k]}, {cells.col[k]}] is {what}.")
    _refuse_extreme(largest, "A has a column")


def _refuse_extreme(sizes: mf.Array, subject: str) -> None:
    if len(extreme := sizes[(sizes > LARGEST) | ((sizes > 0) & (sizes < 1 / LARGEST))]):
        raise mf.InputError(
            f"{subject} of size {extreme[0]:.0e}; "
            f"rescale to between {1 / LARGEST:g} and {LARGEST:g}."
        )


def _moments(A: Any, weights: mf.Array | None) -> tuple[mf.Array, mf.Array]:
    """Each column's mean and population standard deviation, exact for a constant column."""
    shares = np.full(A.shape[0], 1 / A.shape[0]) if weights is None else weights / weights.sum()
    if sparse.issparse(A):
        first, counts = A[[0]].toarray()[0], np.diff(A.indptr)
        full = counts == A.shape[0]
        shifted = A.copy()
        shifted.data -= np.repeat(first * full, counts)
        means = first * full + shares @ shifted
        return means, np.sqrt(_sparse_squares(A, np.ones(len(shares)), means, shares))
    centred = A - A[0]
    means = shares @ centred
    centred -= means
    return A[0] + means, np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))


def _sparse_squares(entries: Any, ones: mf.Array, means: mf.Array, shares: mf.Array) -> mf.Array:
    """Σᵢ sharesᵢ·(entriesᵢⱼ − onesᵢ·meansⱼ)² for each column j, with no cancellation."""
    counts, cells = np.diff(entries.indptr), entries.copy()
    if not means.any():
        cells.data **= 2
        return np.asarray(shares @ cells)
    stored = ones[entries.indices]
    cells.data = (entries.data - stored * np.repeat(means, counts)) ** 2
    squares = shares @ cells
    cells.data = stored**2
    absent = np.where(counts < len(ones), np.maximum(shares @ ones**2 - shares @ cells, 0), 0)
    return np.asarray(squares + absent * means**2)


def _middle(b: mf.Array, weights: mf.Array | None, p: float) -> float:
    """Where p < 2, outliers would drag a mean so far that the other rows lose their digits."""
    return float(b[0] + np.average(b - b[0], weights=weights) if p == 2 else np.median(b))


def _matrix(A: Any, ones: mf.Array, shift: mf.Array, intercept: bool, weighted: bool) -> Matrix:
    """ones·([1 A] − shift), where the 1 is the intercept's. With neither, A is not copied."""
    if sparse.issparse(A):
        if intercept:
            A = sparse.hstack([sparse.csc_array(np.ones((len(ones), 1))), A], format="csc")
        if weighted:
            A = sparse.csc_array((A.data * ones[A.indices], A.indices, A.indptr), shape=A.shape)
        return Sparse(A, ones, shift)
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
        return np.sqrt(_sparse_squares(matrix.entries, matrix.ones, matrix.means, every_row))
    array = matrix.array
    return np.sqrt(np.einsum("ij,ij->j", array, array) if gram is None else gram.diagonal())
