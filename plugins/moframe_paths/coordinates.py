"""Minimize ½‖b − Ay‖² + μ·Σ(wⱼ|yⱼ| + ridgeⱼ·yⱼ²/2) within limits, for sparse columns.

Each column is its entries less a multiple of `ones`. To keep updates sparse, a vector of m rows is
held as `r[:m] + r[m]·ones`, with ones·r[:m] after it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.products import add_multiple, dot
from moframe_regression import Indices, Sparse

TOLERANCE = 2e-11  # of a correlation, relative to its bound
NEAR = 0.9  # a column whose correlation is above this share of its bound is worked on
SLOW = 0.7  # sweeps that shrink the error by less than this hand over to conjugate gradients


class Columns(NamedTuple):
    starts: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    entries: mf.Array
    means: mf.Array
    sums: mf.Array
    """ones·entries."""
    lengths: mf.Array
    """0 for a column that is to be left out."""
    ones: mf.Array
    lower: mf.Array
    upper: mf.Array


def columns_of(matrix: Sparse, lengths: mf.Array, lower: mf.Array, upper: mf.Array) -> Columns:
    entries = matrix.entries
    return Columns(
        entries.indptr.astype(np.uint64), entries.indices.astype(np.uint32), entries.data,
        matrix.means, matrix.ones @ entries, lengths, matrix.ones, lower.copy(), upper.copy(),
    )  # fmt: skip


@mf.compiled
def screen(
    A: Columns, residuals: mf.Array, moved: float, mu: float, w: mf.Array, slack: mf.Array,
    y: mf.Array, pulls: mf.Array,
) -> tuple[Indices, bool]:  # fmt: skip
    """The columns to work on, and whether one of them should leave 0.

    `pulls` bounds the correlations with residuals that have since `moved`. By Cauchy-Schwarz many
    columns are still far from their bound, and only the others are computed again.
    """
    r, total = _held(A, residuals), dot(A.ones, A.ones, len(A.ones))
    chosen, count, missed = np.empty(len(y), np.intp), 0, False
    for j in range(len(y)):
        if A.lengths[j] == 0:
            continue
        bound = mu * w[j]
        pulls[j] += moved * A.lengths[j]
        if moved > 0 and pulls[j] >= NEAR * bound:
            pulls[j] = abs(_correlate(A, j, r, total))
            missed |= y[j] == 0 and pulls[j] > bound + 2 * (TOLERANCE * bound + slack[j])
        if y[j] != 0 or pulls[j] >= NEAR * bound:
            chosen[count] = j
            count += 1
    return chosen[:count], missed


@mf.compiled
def descend(
    A: Columns, chosen: Indices, b: mf.Array, mu: float, w: mf.Array, ridge: mf.Array,
    slack: mf.Array, whole_y: mf.Array, limit: int,
) -> tuple[int, mf.Array]:  # fmt: skip
    """Improve the chosen coefficients until their slopes hold. Returns passes and residuals."""
    r, total, n = _held(A, b), dot(A.ones, A.ones, len(b)), len(chosen)
    y, bounds, tolerances, bends = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for c, j in enumerate(chosen):
        y[c], bounds[c], bends[c] = whole_y[j], mu * w[j], mu * ridge[j]
        tolerances[c] = TOLERANCE * (bounds[c] + bends[c] * abs(y[c])) + slack[j]
        _subtract(A, j, y[c], r)

    passes, whole, first, earlier = 0, True, np.inf, np.inf
    while passes < limit:
        # A sweep minimizes along each coordinate: all of them, or those of the support.
        error = 0.0
        for c, j in enumerate(chosen):
            if whole or y[c] != 0:
                pull = _correlate(A, j, r, total) + A.lengths[j] ** 2 * y[c]
                new = (pull - min(max(pull, -bounds[c]), bounds[c])) / (
                    A.lengths[j] ** 2 + bends[c]
                )
                new = min(max(new, A.lower[j]), A.upper[j])
                if new != y[c]:
                    error = max(error, abs(new - y[c]) * A.lengths[j] ** 2 / tolerances[c])
                    _subtract(A, j, new - y[c], r)
                    y[c] = new
        passes += 1
        if whole and error <= 1:
            break
        first = error if whole else first
        whole = error <= max(0.3, 1e-3 * first)
        if passes % 5 == 0:
            if error > SLOW**5 * earlier:
                passes += _conjugate_gradients(
                    A, chosen, bounds, bends, tolerances, y, r, total, limit
                )
                whole, error = True, np.inf
            earlier = error

    for c, j in enumerate(chosen):
        vanishes = abs(y[c]) * A.lengths[j] ** 2 <= tolerances[c] and A.lower[j] <= 0 <= A.upper[j]
        whole_y[j] = 0.0 if vanishes else y[c]
    add_multiple(r, r[-2], A.ones, len(b))
    return passes, r[:-2]


@mf.compiled
def _conjugate_gradients(
    A: Columns, chosen: Indices, bounds: mf.Array, bends: mf.Array, tolerances: mf.Array,
    y: mf.Array, r: mf.Array, total: float, limit: int,
) -> int:  # fmt: skip
    """Minimize with the signs fixed. A coefficient that reaches 0 or a limit stays there."""
    n, m = len(y), len(r) - 2
    slope, d, image = np.zeros(n), np.zeros(n), np.empty(len(r))
    earlier, restarts = np.inf, 0
    for passes in range(limit):
        size = error = 0.0
        for c, j in enumerate(chosen):
            slope[c] = 0.0
            if y[c] != 0 and A.lower[j] < y[c] < A.upper[j]:
                slope[c] = (
                    _correlate(A, j, r, total) - np.copysign(bounds[c], y[c]) - bends[c] * y[c]
                )
                size += slope[c] ** 2 / (A.lengths[j] ** 2 + bends[c])
                error = max(error, abs(slope[c]) / tolerances[c])
        if error <= 0.3 or restarts > 10:
            return passes
        image.fill(0.0)
        curvature = 0.0
        for c, j in enumerate(chosen):
            d[c] = slope[c] / (A.lengths[j] ** 2 + bends[c]) + size / earlier * d[c]
            curvature += bends[c] * d[c] ** 2
            _subtract(A, j, d[c], image)
        curvature += dot(image, image, m) + image[m] * (2 * image[m + 1] + image[m] * total)
        t, blocker, earlier = dot(slope, d, n) / max(curvature, 1e-300), -1, size
        stop = 0.0
        for c, j in enumerate(chosen):
            end = A.upper[j] if d[c] > 0 else A.lower[j]
            end = 0.0 if bounds[c] > 0 and y[c] * end <= 0 and y[c] * d[c] < 0 else end
            if abs(end - y[c]) < t * abs(d[c]):
                t, blocker, stop = (end - y[c]) / d[c], c, end
        add_multiple(y, t, d, n)
        add_multiple(r, t, image, len(r))
        if blocker >= 0:
            y[blocker], earlier, restarts = stop, np.inf, restarts + 1
    return limit


@mf.compiled
def _held(A: Columns, vector: mf.Array) -> mf.Array:
    r = np.zeros(len(vector) + 2)
    add_multiple(r, 1.0, vector, len(vector))
    r[-1] = dot(A.ones, vector, len(vector))
    return r


@mf.compiled_in_order
def _correlate(A: Columns, j: int, r: mf.Array, total: float) -> float:
    product = 0.0
    for i in range(A.starts[j], A.starts[j + 1]):
        product += A.entries[i] * r[A.rows[i]]
    return float(product + r[-2] * A.sums[j] - A.means[j] * (r[-1] + r[-2] * total))


@mf.compiled
def _subtract(A: Columns, j: int, factor: float, r: mf.Array) -> None:
    """r −= factor · column j."""
    if factor != 0:
        for i in range(A.starts[j], A.starts[j + 1]):
            r[A.rows[i]] -= factor * A.entries[i]
        r[-2] += factor * A.means[j]
        r[-1] -= factor * A.sums[j]
