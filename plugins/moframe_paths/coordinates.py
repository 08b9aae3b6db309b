"""Minimize ½‖b − Ay‖² + μ·Σ(wⱼ|yⱼ| + ridgeⱼ·yⱼ²/2) within limits, for sparse columns.

Each column is its entries less a multiple of `ones`. To keep updates sparse, a vector of m rows is
held as `r[:m] + r[m]·ones`, with ones·r[:m] after it.

Sweeps of coordinate descent carry momentum, whose weight follows from how fast they converge. That
takes the square root of their number, and unlike conjugate gradients it lets the support change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.products import add_multiple, dot
from moframe_regression import Indices, Sparse

TOLERANCE = 1e-10  # of a correlation, relative to its bound
SLOPE_ERROR = 30  # that of a correlation, for each unit of error that a fit may have
NEAR = 0.9  # a column whose correlation is above this share of its bound is worked on
PERIOD = 6  # sweeps, over which their rate is measured
SLOW = 0.93  # a rate that more momentum cannot mend hands over to conjugate gradients
PATIENCE = 200  # sweeps, after which they take over anyway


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


@mf.compiled_in_order
def weighted_part(A: Columns, chosen: Indices, roots: mf.Array) -> Columns:
    """Some of the columns, with each row times its root."""
    n, ones = len(chosen), np.empty(len(roots))
    for i in range(len(roots)):
        ones[i] = A.ones[i] * roots[i]
    starts = np.zeros(n + 1, np.uint64)
    total = dot(ones, ones, len(ones))
    for c, j in enumerate(chosen):
        starts[c + 1] = starts[c] + A.starts[j + 1] - A.starts[j]
    rows, entries = np.empty(starts[n], np.uint32), np.empty(starts[n])
    means, sums, lengths = np.empty(n), np.zeros(n), np.empty(n)
    lower, upper = np.empty(n), np.empty(n)
    for c, j in enumerate(chosen):
        means[c], lower[c], upper[c] = A.means[j], A.lower[j], A.upper[j]
        squares, absent = 0.0, total
        for place in range(starts[c], starts[c + 1]):
            i = A.starts[j] + (place - starts[c])
            row = A.rows[i]
            entry = A.entries[i] * roots[row]
            rows[place], entries[place] = row, entry
            sums[c] += entry * ones[row]
            squares += (entry - ones[row] * means[c]) ** 2
            absent -= ones[row] ** 2
        lengths[c] = np.sqrt(squares + max(absent, 0.0) * means[c] ** 2)
    return Columns(starts, rows, entries, means, sums, lengths, ones, lower, upper)


@mf.compiled
def times(A: Columns, chosen: Indices, y: mf.Array) -> mf.Array:
    """The fit by the chosen columns, whose coefficients are y."""
    r = np.zeros(len(A.ones) + 2)
    for c, j in enumerate(chosen):
        _subtract(A, j, -y[c], r)
    add_multiple(r, r[-2], A.ones, len(A.ones))
    return r[:-2]


@mf.compiled
def screen(
    A: Columns, residuals: mf.Array, moved: float, mu: float, w: mf.Array, slack: mf.Array,
    y: mf.Array, pulls: mf.Array,
) -> tuple[Indices, bool]:  # fmt: skip
    """The columns to work on, and whether one of them should leave 0.

    `pulls` bounds the correlations with residuals that have since `moved`. By Cauchy-Schwarz many
    columns are still far from their bound, and only the others are computed again.
    """
    r = _held(A, residuals)
    total = dot(A.ones, A.ones, len(A.ones))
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
    slack: mf.Array, whole_y: mf.Array, limit: int, reduction: float,
) -> tuple[int, bool, mf.Array]:  # fmt: skip
    """Improve the chosen coefficients until their slopes hold, or their error falls by `reduction`.

    Returns the number of passes, whether the slopes hold, and the residuals.
    """
    r = _held(A, b)
    total = dot(A.ones, A.ones, len(b))
    n = len(chosen)
    y, bounds, tolerances, bends = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for c, j in enumerate(chosen):
        y[c] = whole_y[j]
        bounds[c] = mu * w[j]
        bends[c] = mu * ridge[j]
        tolerances[c] = TOLERANCE * (bounds[c] + bends[c] * abs(y[c])) + slack[j]
        _subtract(A, j, y[c], r)
    finest = np.inf  # a column without a penalty need not be more exact than all that have one
    for c, j in enumerate(chosen):
        finest = min(finest, tolerances[c] / A.lengths[j]) if bounds[c] > 0 else finest
    for c, j in enumerate(chosen):
        tolerances[c] = max(tolerances[c], finest * A.lengths[j] if finest < np.inf else 0.0)

    last_y, last_r, start = y.copy(), r.copy(), y.copy()
    passes, age, next_rescue = 0, 0, PATIENCE  # the age is that of the momentum
    momentum, most = 0.0, 1.0
    enough, error, earlier = 1.0, np.inf, np.inf
    while passes < limit:
        _extrapolate(y, last_y, momentum)
        _extrapolate(r, last_r, momentum)
        r[-1] = dot(A.ones, r, len(b))  # momentum would amplify its rounding
        _copy(y, start)
        error, moved = _sweep(A, chosen, bounds, bends, tolerances, y, r, total)
        enough = max(reduction * error, 1.0) if passes == 0 else enough
        passes, age = passes + 1, age + 1
        if error <= enough:
            break
        against = 0.0  # how far the sweep has undone the momentum (O'Donoghue and Candès, 2015)
        for c, j in enumerate(chosen):
            against += A.lengths[j] ** 2 * (start[c] - y[c]) * (y[c] - last_y[c])
        rate = (moved / earlier) ** (0.5 / PERIOD) if age % PERIOD == 2 else 0.0
        earlier = moved if age % PERIOD == 2 else earlier
        swings = against > 0 or rate >= 1  # as under a direction that all columns share
        is_slow = passes >= next_rescue or (momentum >= most and rate > SLOW)
        if is_slow:
            passes += _conjugate_gradients(A, chosen, bounds, bends, tolerances, y, r, total, limit)
            next_rescue = passes + PATIENCE // 4
        if swings and momentum > 0:
            momentum = most = 0.7 * momentum
        if swings or is_slow:
            _copy(y, last_y)
            _copy(r, last_r)
            age, earlier = 0, np.inf
        else:
            momentum = min(_best_momentum(momentum, rate), most)

    for c, j in enumerate(chosen):
        trace = min(tolerances[c], 1e-8 * bounds[c]) if bounds[c] > 0 else tolerances[c]  # of a tie
        vanishes = abs(y[c]) * A.lengths[j] ** 2 <= trace and A.lower[j] <= 0 <= A.upper[j]
        whole_y[j] = 0.0 if vanishes else y[c]
    add_multiple(r, r[-2], A.ones, len(b))
    return passes, error <= 1, r[:-2]


@mf.compiled_in_order
def _sweep(
    A: Columns, chosen: Indices, bounds: mf.Array, bends: mf.Array, tolerances: mf.Array,
    y: mf.Array, r: mf.Array, total: float,
) -> tuple[float, float]:  # fmt: skip
    """Minimize along each coordinate. Returns the worst error, and the steps' summed squares.

    This is where the time goes, so it has its own copies of `_correlate` and `_subtract`.
    """
    starts, rows, entries, means, sums, lengths, _, lower, upper = A
    error, moved, level, along = 0.0, 0.0, r[-2], r[-1]
    for c, j in enumerate(chosen):
        square = lengths[j] ** 2
        pull = square * y[c] + level * sums[j] - means[j] * (along + level * total)
        for i in range(starts[j], starts[j + 1]):
            pull += entries[i] * r[rows[i]]
        new = (pull - min(max(pull, -bounds[c]), bounds[c])) / (square + bends[c])
        new = min(max(new, lower[j]), upper[j])
        step = new - y[c]
        if step != 0:
            for i in range(starts[j], starts[j + 1]):
                r[rows[i]] -= step * entries[i]
            y[c] = new
            level += step * means[j]
            along -= step * sums[j]
            error = max(error, abs(step) * square / tolerances[c])
            moved += square * step**2
    r[-2], r[-1] = level, along
    return error, moved


@mf.compiled
def _best_momentum(momentum: float, rate: float) -> float:
    """With momentum β, sweeps of the rate ρ converge at a root s of s² = ρ·((1 + β)·s − β)."""
    if not 2 * momentum / (1 + momentum) < rate < 1:  # it is damped critically, or less
        return momentum
    root = np.sqrt(max(1 - rate**2 / ((1 + momentum) * rate - momentum), 0.0))
    return float(min((1 - root) / (1 + root), (1 + momentum) / 2))


@mf.compiled
def _extrapolate(v: mf.Array, last: mf.Array, momentum: float) -> None:
    for i in range(len(v)):
        v[i], last[i] = v[i] + momentum * (v[i] - last[i]), v[i]


@mf.compiled
def _copy(source: mf.Array, target: mf.Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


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
        t = dot(slope, d, n) / max(curvature, 1e-300)
        blocker = -1
        earlier = size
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
