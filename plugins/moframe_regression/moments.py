"""Means and deviations of the columns of a dense or a sparse matrix."""

from typing import Any

import numpy as np

import moframe as mf


def column_moments(A: Any, weights: mf.Array | None) -> tuple[mf.Array, mf.Array]:
    """Each column's mean and population standard deviation, exact for a constant column."""
    shares = np.full(A.shape[0], 1 / A.shape[0]) if weights is None else weights / weights.sum()
    if not isinstance(A, np.ndarray):
        first, counts = A[[0]].toarray()[0], np.diff(A.indptr)
        full = counts == A.shape[0]
        shifted = A.copy()
        shifted.data -= np.repeat(first * full, counts)
        means = first * full + shares @ shifted
        return means, np.sqrt(sparse_squares(A, np.ones(len(shares)), means, shares))
    centred = A - A[0]
    means = shares @ centred
    centred -= means
    return A[0] + means, np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))


def sparse_squares(entries: Any, ones: mf.Array, means: mf.Array, shares: mf.Array) -> mf.Array:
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
