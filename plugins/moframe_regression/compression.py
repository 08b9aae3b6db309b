"""A tall least-squares problem in n + 1 rows: the triangular factor R of [A b].

‖Ax − b‖ = ‖R(x, −1)‖ for every x, so after one pass over the data its rows no longer matter.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

import moframe as mf
from moframe_regression.matrices import Dense, Matrix
from moframe_regression.validation import check_sizes

MOST_AMPLIFIED = 1e5  # by how much the Gram matrix may amplify rounding, before QR takes over
THREADED_FROM = 127  # columns; OpenBLAS factors a smaller matrix on one thread anyway
BLOCK = 2**19  # entries of the rows that QR takes in at a time


@dataclass(frozen=True, eq=False)
class Compressed:
    """All that least squares needs of some rows of [A b]. Those of several can be joined.

    The rows are centred first, so a large offset costs no digits and a constant column is exact.
    """

    n_rows: int
    weight: float
    means: mf.Array
    R: mf.Array
    """RᵀR = Σ weight·(row − means)ᵀ(row − means)."""

    @classmethod
    def of(cls, A: mf.Array, b: mf.Array, weights: mf.Array | None = None) -> Self:
        rows = np.empty((len(b), A.shape[1] + 1))
        first = np.append(A[0], b[0])
        weight = len(b) if weights is None else weights.sum()
        with np.errstate(all="ignore"):  # bad values are found by the columns' lengths
            np.subtract(A, A[0], out=rows[:, :-1])
            rows[:, -1] = b - b[0]
            shift = (np.ones(len(b)) if weights is None else weights) @ rows / weight
            rows -= shift
            if weights is not None:
                rows *= np.sqrt(weights)[:, None]
            compressed = cls(len(b), float(weight), first + shift, _shortened(rows))
            check_sizes(A, b, np.hypot(compressed.means, compressed.deviations)[:-1])
        return compressed

    @classmethod
    def join(cls, parts: Sequence["Compressed"]) -> "Compressed":
        """The scatter of the whole is that within the parts plus that of their means."""
        if len(parts) == 1:
            return parts[0]
        weights = np.array([part.weight for part in parts])
        offsets = np.array([part.means for part in parts]) - parts[0].means
        shift = weights @ offsets / weights.sum()
        rows = np.vstack([*(p.R for p in parts), np.sqrt(weights)[:, None] * (offsets - shift)])
        n_rows = sum(part.n_rows for part in parts)
        return cls(n_rows, float(weights.sum()), parts[0].means + shift, _shortened(rows))

    @property
    def deviations(self) -> mf.Array:
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", self.R, self.R) / self.weight))

    def mean_squared_errors(self, intercepts: mf.Array, coefficients: mf.Array) -> mf.Array:
        """Of several models, a row of coefficients each."""
        spread = coefficients @ self.R[:, :-1].T - self.R[:, -1]
        bias = intercepts + coefficients @ self.means[:-1] - self.means[-1]
        return np.asarray(np.vecdot(spread, spread) / self.weight + bias**2)


def _shortened(rows: mf.Array) -> mf.Array:
    if len(rows) <= rows.shape[1]:
        return rows
    gram = rows.T @ rows
    sizes = np.sqrt(gram.diagonal()[:-1])
    products = gram[:-1, :-1], gram[-1, :-1]
    return triangular_factor(
        Dense(rows[:, :-1]), rows[:, -1], products, np.where(sizes > 0, sizes, 1)
    )


def triangular_factor(
    matrix: Matrix, b: mf.Array, products: tuple[mf.Array, mf.Array], sizes: mf.Array
) -> mf.Array:
    """R from the Gram matrix where that is accurate, since it is several times faster than QR.

    `sizes` are the column lengths on which the rounding of `products`, AᵀA and Aᵀb, depends.
    """
    n = len(sizes)
    gram = np.zeros((n + 1, n + 1), order="F")
    squares = float(b @ b)
    gram[:n, :n], gram[:n, n], gram[n, n] = products[0].T, products[1], squares
    with mf.single_threaded(THREADED_FROM <= n < 1000):
        R, failed = lapack.dpotrf(gram, overwrite_a=1)
    if not failed and _is_accurate(R, sizes, squares**0.5):
        return np.asarray(R)

    R = np.zeros((n + 1, n + 1), order="F")
    step = max(BLOCK // n, 256)
    for first in range(0, len(b), step):
        rows = slice(first, first + step)
        block = np.column_stack([matrix.rows(rows), b[rows]])
        with mf.single_threaded(n < 300):
            R = lapack.dtpqrt(0, min(n + 1, 16), R, block, overwrite_a=1)[0]
    return np.asarray(R)


def _is_accurate(R: mf.Array, sizes: mf.Array, target_size: float) -> bool:
    """Judge the inverse Gram matrix of unit columns; first by a bound that needs no scaling."""
    if lapack.dpocon(R, max(sizes.max(), target_size) ** 2)[0] * MOST_AMPLIFIED > 1:
        return True
    return bool(lapack.dpocon(R / np.append(sizes, target_size), 1.0)[0] * MOST_AMPLIFIED > 1)
