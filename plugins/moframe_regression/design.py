"""From the user's data to a System: checked, weighted, centred and, if it is tall, compressed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import moframe as mf
from moframe_regression.compression import Compressed, triangular_factor
from moframe_regression.losses.base import Loss
from moframe_regression.losses.power import Power
from moframe_regression.losses.squared import Squared
from moframe_regression.matrices import Dense, Matrix, Sparse, column_moments
from moframe_regression.penalties.base import Penalty
from moframe_regression.system import System
from moframe_regression.validation import (
    by_term,
    check_sizes,
    checked_limits,
    checked_rows,
    non_negative,
)

WIDEST_SPARSE_FACTOR = 1000  # columns; beyond that the factor of a sparse matrix is too large


class Form(NamedTuple):
    """A regression without its data."""

    loss: Loss
    penalty: Penalty
    intercept: bool
    standardize: bool
    penalty_factors: ArrayLike | None
    lower: ArrayLike | None
    upper: ArrayLike | None
    names: Sequence[str] | None

    @property
    def least_squares(self) -> bool:
        return isinstance(self.loss, Squared) or self.loss == Power(2)

    def system(
        self, matrix: Matrix, target: mf.Array, floor: float, lengths: mf.Array, noise: mf.Array,
        moments: tuple[mf.Array, mf.Array] | None, **rows: mf.Array | None,
    ) -> System:  # fmt: skip
        first = int(self.intercept)
        units, factors = np.ones((2, len(lengths)))
        n = len(lengths) - first
        if moments and self.standardize:
            units[first:] = np.where(moments[1] > 0, moments[1], np.abs(moments[0]))
            units[units == 0] = 1
        factors[:first] = 0
        named = by_term(self.penalty_factors, "penalty_factors", self.names, 1.0)
        if (given := non_negative(named, "penalty_factors", n, "columns")) is not None:
            factors[first:] = given
        if limits := checked_limits(self.lower, self.upper, self.names, n):
            limits = np.r_[[-np.inf] * first, limits[0]], np.r_[[np.inf] * first, limits[1]]
        loss = Squared() if self.least_squares else self.loss
        return System(
            matrix,
            target,
            floor,
            loss,
            self.penalty,
            units,
            factors,
            lengths,
            noise,
            limits,
            **rows,
        )


@dataclass(frozen=True, eq=False)
class Design:
    """The system's variables y are x, except that the intercept is the level of centred data."""

    system: System
    shape: tuple[int, int]
    intercept: bool
    shift: mf.Array
    target_shift: float
    norms: mf.Array
    """The length of each column before centring."""

    @classmethod
    def of_rows(
        cls, A: Any, b: ArrayLike, row_weights: ArrayLike | None, offset: ArrayLike | None,
        form: Form,
    ) -> Self:  # fmt: skip
        degree, intercept = form.loss.degree, form.intercept
        A, b, weights = checked_rows(A, b, row_weights, form.loss)
        given, shape = (A, b), A.shape
        offsets = None if offset is None else mf.as_array(offset, "offset", ndim=1)
        if offsets is not None and len(offsets) != len(b):
            raise mf.InputError(f"offset has {len(offsets)} values, but there are {len(b)} rows.")
        if weights is not None and not weights.all():
            offsets = None if offsets is None else offsets[weights > 0]
            A, b, weights = A[weights > 0], b[weights > 0], weights[weights > 0]
        # A loss with a degree takes weights and offsets into its rows, and allows a centred target.
        rows = {"weights": weights, "offset": offsets} if degree is None else {}
        b = b if degree is None or offsets is None else b - offsets
        roots = None if degree is None or weights is None else weights ** (1 / degree)

        with np.errstate(all="ignore"):  # A is checked by its columns' lengths, to save a pass
            moments = column_moments(A, weights) if intercept or form.standardize else None
            means = moments[0] if moments and intercept else np.zeros(A.shape[1])
            shift = np.concatenate([[0.0] * intercept, means])
            target_shift = _middle(b, weights, degree) if intercept and degree else 0.0
            ones = np.ones(len(b)) if roots is None else roots
            matrix = _matrix(A, ones, shift, intercept, roots is not None)
            target = (b - target_shift) * ones
            m, n = matrix.shape
            tall = m > n + 1 and (isinstance(matrix, Dense) or n <= WIDEST_SPARSE_FACTOR)
            products = matrix.products(target) if tall and form.least_squares else None
            lengths = _lengths(matrix, products[0] if products else None)
            unit_length = len(b) ** 0.5 if roots is None else np.linalg.norm(ones)
            norms = np.hypot(lengths, shift * unit_length)
        check_sizes(*given, norms[intercept:] / unit_length)
        norms[norms == 0] = 1

        floor = 0.0
        if products:
            implicit = matrix.means * unit_length if isinstance(matrix, Sparse) else 0
            sizes = np.where(lengths > 0, np.hypot(lengths, implicit), 1)
            R = triangular_factor(matrix, target, products, sizes)
            matrix = Dense(np.asfortranarray(R[:n, :n]))
            target = R[:n, n].copy()
            floor = float(R[n, n] ** 2)
        system = form.system(matrix, target, floor, lengths, _noise(m, norms), moments, **rows)
        return cls(system, shape, intercept, shift, target_shift, norms)

    @classmethod
    def of_compressed(cls, rows: Compressed, form: Form) -> Self:
        """One more row carries the means, or with an intercept the level of the centred data."""
        n = len(rows.means) - 1
        intercept = form.intercept
        root = rows.weight**0.5
        stacked = np.zeros((len(rows.R) + 1, intercept + n + 1), order="F")
        stacked[1:, intercept:] = rows.R
        stacked[0] = root * (np.arange(n + 2) == 0 if intercept else rows.means)
        shift = np.append(0.0, rows.means) if intercept else np.zeros(n + 1)
        matrix = Dense(stacked[:, :-1])
        target = stacked[:, -1].copy()
        lengths = _lengths(matrix, None)
        norms = np.hypot(lengths, shift[:-1] * root)
        norms[norms == 0] = 1
        moments = rows.means[:-1], rows.deviations[:-1]
        system = form.system(matrix, target, 0.0, lengths, _noise(rows.n_rows, norms), moments)
        return cls(system, (rows.n_rows, n), intercept, shift[:-1], shift[-1], norms)

    def to_user(self, Y: mf.Array) -> mf.Array:
        """x for each row y."""
        return self._shifted(Y, 1)

    def shift_to_user(self, Y: mf.Array) -> None:
        """`to_user`, in place."""
        if self.intercept:
            Y[:, 0] += self.target_shift - Y @ self.shift

    def to_system(self, X: mf.Array) -> mf.Array:
        return self._shifted(X, -1)

    def _shifted(self, rows: mf.Array, sign: int) -> mf.Array:
        if self.intercept:
            rows = rows.copy()
            rows[..., 0] += sign * (self.target_shift - rows @ self.shift)
        return rows


def _noise(rows: int, norms: mf.Array) -> mf.Array:
    return np.asarray(4 * mf.EPSILON * max(rows, len(norms), 25) ** 0.5 * norms)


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
        return matrix.lengths()
    array = matrix.array
    return np.sqrt(np.einsum("ij,ij->j", array, array) if gram is None else gram.diagonal())
