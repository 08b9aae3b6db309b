"""Minimize ½‖b − Ay‖² + Σ boundsⱼ·|yⱼ| for sparse columns, each less a multiple of `ones`.

To keep updates sparse, a vector of m rows is held as `r + r[m]·ones`, and r[m + 1] is ones·r.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.basis import add_multiple, dot

SLOW = 0.7  # sweeps that shrink the error by less than this hand over to conjugate gradients


class Columns(NamedTuple):
    starts: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    entries: mf.Array
    means: mf.Array
    sums: mf.Array
    """ones·entries."""
    squares: mf.Array
    ones: mf.Array


@mf.compiled
def descend(
    A: Columns, b: mf.Array, bounds: mf.Array, tolerances: mf.Array, y: mf.Array, limit: int
) -> tuple[int, mf.Array]:
    """Improve y until each slope is within its tolerance. Returns the passes and the residuals."""
    m, total = len(b), dot(A.ones, A.ones, len(b))
    r = np.zeros(m + 2)
    add_multiple(r, 1.0, b, m)
    r[m + 1] = dot(A.ones, b, m)
    for j in range(len(y)):
        _subtract(A, j, y[j], r)

    passes, sweeps, earlier = 0, 0, np.inf
    while passes < limit:
        whole = _sweep(A, bounds, tolerances, y, r, total, True)
        passes += 1
        if whole <= 1:
            break
        error = whole
        while error > max(0.3, 1e-3 * whole) and passes < limit:  # on the support alone
            error = _sweep(A, bounds, tolerances, y, r, total, False)
            passes, sweeps = passes + 1, sweeps + 1
            if sweeps % 5 == 0:
                if error > SLOW**5 * earlier:
                    passes += _conjugate_gradients(A, bounds, tolerances, y, r, total, limit)
                    earlier = np.inf
                    break
                earlier = error
    add_multiple(r, r[m], A.ones, m)
    return passes, r[:m]


@mf.compiled
def _sweep(
    A: Columns, bounds: mf.Array, tolerances: mf.Array, y: mf.Array, r: mf.Array, total: float,
    whole: bool,
) -> float:  # fmt: skip
    """Minimize along each coordinate. Returns the largest error met, in tolerances."""
    error = 0.0
    for j in range(len(y)):
        if whole or y[j] != 0:
            pull = _correlate(A, j, r, total) + A.squares[j] * y[j]
            new = (pull - min(max(pull, -bounds[j]), bounds[j])) / A.squares[j]
            if new != y[j]:
                error = max(error, abs(new - y[j]) * A.squares[j] / tolerances[j])
                _subtract(A, j, new - y[j], r)
                y[j] = new
    return error


@mf.compiled
def _conjugate_gradients(
    A: Columns, bounds: mf.Array, tolerances: mf.Array, y: mf.Array, r: mf.Array, total: float,
    limit: int,
) -> int:  # fmt: skip
    """Minimize with the signs fixed. A coefficient that reaches 0 stays there, and CG restarts."""
    n = len(y)
    slope, d, image = np.zeros(n), np.zeros(n), np.empty(len(r))
    earlier, restarts = np.inf, 0
    for passes in range(limit):
        size = error = 0.0
        for j in range(n):
            if y[j] != 0:
                slope[j] = _correlate(A, j, r, total) - (bounds[j] if y[j] > 0 else -bounds[j])
                size += slope[j] ** 2 / A.squares[j]
                error = max(error, abs(slope[j]) / tolerances[j])
        if error <= 0.3 or restarts > 10:
            return passes
        image.fill(0.0)
        for j in range(n):
            d[j] = slope[j] / A.squares[j] + size / earlier * d[j] if y[j] != 0 else 0.0
            _subtract(A, j, d[j], image)
        m = len(r) - 2
        curvature = dot(image, image, m) + image[m] * (2 * image[m + 1] + image[m] * total)
        t, blocker, earlier = dot(slope, d, n) / max(curvature, 1e-300), -1, size
        for j in range(n):
            if bounds[j] > 0 and y[j] * (y[j] + t * d[j]) < 0:
                t, blocker = -y[j] / d[j], j
        add_multiple(y, t, d, n)
        add_multiple(r, t, image, len(r))
        if blocker >= 0:
            y[blocker], earlier, restarts = 0.0, np.inf, restarts + 1
    return limit


@mf.compiled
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
