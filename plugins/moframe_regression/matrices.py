"""The products and moments that regressions need of a dense matrix or a sparse, centred one.

Batches are rows throughout: `times` maps rows of coefficients to rows of fitted values.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import moframe as mf

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

Indices: TypeAlias = NDArray[np.intp]

BLOCK = 2**18  # entries
LARGEST_BASIS = 2 * 10**6  # entries
LANES = 8


@dataclass(frozen=True, eq=False)
class Dense:
    """A dense design matrix, with the products that solvers need."""

    array: mf.Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.array), self.array.shape[1]

    def times(self, X: mf.Array) -> mf.Array:
        if self.array.size > 10**5:  # sparse models of wide data use few columns
            used = np.flatnonzero(X.any(axis=0))
            if 8 * len(used) < X.shape[1]:
                return X[:, used] @ self.columns(used)
        return X @ self.array.T

    def correlate(self, residuals: mf.Array) -> mf.Array:
        return residuals @ self.array

    def columns(self, chosen: Indices | slice = slice(None)) -> mf.Array:
        """The chosen columns, as contiguous rows."""
        return np.ascontiguousarray(self.array.T[chosen])

    def rows(self, chosen: slice) -> mf.Array:
        return self.array[chosen]

    def products(self, b: mf.Array) -> tuple[mf.Array, mf.Array]:
        """AᵀA and Aᵀb.

        BLAS shares a narrow product poorly among threads, so they take blocks of rows instead.
        Each block also stays in the cache between the two products.
        """
        m, n = self.shape
        if m * n < 16 * BLOCK or n * n > BLOCK // 8:
            return self.array.T @ self.array, b @ self.array

        def block_products(first: int) -> mf.Array:
            block = self.array[first : first + BLOCK // n]
            with np.errstate(all="ignore"):  # the caller looks for NaN and overflow
                return np.vstack([block.T @ block, b[first : first + len(block)] @ block])

        with mf.single_threaded() as threads, ThreadPoolExecutor(threads) as pool:
            total = reduce(np.add, pool.map(block_products, range(0, m, BLOCK // n)))
        return total[:n], total[n]


@dataclass(frozen=True, eq=False)
class Sparse:
    """The matrix `entries − outer(ones, means)`, which is never formed."""

    entries: csc_array
    ones: mf.Array
    means: mf.Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ones), len(self.means)

    @property
    def is_large(self) -> bool:
        """Whether a dense basis of its active columns might not fit."""
        m, n = self.shape
        return m * min(m, n) > LARGEST_BASIS

    @cached_property
    def _transposed(self) -> csr_array:
        return self.entries.T

    def times(self, X: mf.Array) -> mf.Array:
        used = np.flatnonzero(X.any(axis=0))
        X = X[:, used]
        fitted: mf.Array = (self.entries[:, used] @ X.T).T
        if self.means.any():
            fitted -= np.outer(X @ self.means[used], self.ones)
        return fitted

    def correlate(self, residuals: mf.Array) -> mf.Array:
        entries = self.entries
        if residuals.ndim == 1 or entries.nnz < BLOCK:
            products: mf.Array = (self._transposed @ residuals.T).T
        else:
            products = np.empty((len(residuals), self.shape[1]))
            for first in range(0, len(residuals), LANES):
                part = residuals[first : first + LANES]
                lanes = np.zeros((len(self.ones), LANES))
                lanes[:, : len(part)] = part.T
                out = products[first : first + LANES]
                _correlate_lanes(entries.indptr, entries.indices, entries.data, lanes, out)
        if self.means.any():
            products -= np.multiply.outer(residuals @ self.ones, self.means)
        return products

    def columns(self, chosen: Indices | slice = slice(None)) -> mf.Array:
        columns: mf.Array = self.entries[:, np.arange(self.shape[1])[chosen]].T.toarray(order="C")
        columns -= np.outer(self.means[chosen], self.ones)
        return columns

    def lengths(self) -> mf.Array:
        shares = np.ones(len(self.ones))
        return np.sqrt(_sparse_squares(self.entries, self.ones, self.means, shares))

    def rows(self, chosen: slice) -> mf.Array:
        return np.asarray(self.entries[chosen].toarray() - np.outer(self.ones[chosen], self.means))

    def products(self, b: mf.Array) -> tuple[mf.Array, mf.Array]:
        gram: mf.Array = (self.entries.T @ self.entries).toarray()
        shift = np.outer(
            self.ones @ self.entries - (self.ones @ self.ones) / 2 * self.means, self.means
        )
        gram -= shift + shift.T
        return gram, self.correlate(b)


Matrix: TypeAlias = Dense | Sparse


@mf.compiled_in_order
def _correlate_lanes(
    starts: NDArray[np.integer], rows: NDArray[np.integer], entries: mf.Array,
    lanes: mf.Array, products: mf.Array,
) -> None:  # fmt: skip
    """Aᵀr for eight r in one pass. The sums stay in registers, which SciPy's cannot."""
    for j in range(len(starts) - 1):
        a = b = c = d = e = f = g = h = 0.0
        for i in range(starts[j], starts[j + 1]):
            x, r = entries[np.uint64(i)], lanes[np.uint32(rows[np.uint64(i)])]
            a, b, c, d = a + x * r[0], b + x * r[1], c + x * r[2], d + x * r[3]
            e, f, g, h = e + x * r[4], f + x * r[5], g + x * r[6], h + x * r[7]
        sums = a, b, c, d, e, f, g, h
        for k in range(len(products)):
            products[k, j] = sums[k]


def column_moments(A: Any, weights: mf.Array | None) -> tuple[mf.Array, mf.Array]:
    """Each column's mean and population standard deviation, exact for a constant column."""
    shares = np.full(A.shape[0], 1 / A.shape[0]) if weights is None else weights / weights.sum()
    if not isinstance(A, np.ndarray):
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
