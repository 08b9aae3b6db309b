"""A parametric simplex method: minimize Σ|b − Ay| + λ·Σ wⱼ|yⱼ| as λ falls.

At a vertex, k coefficients are active and the fit passes through k rows. `signs` describes it:
first each row's side of the fit (0 on it), then each coefficient's sign (0 if inactive). The dual
θ is the side for a row off the fit, and is linear in λ for a row on it. The vertex stays optimal
until such a θ reaches ±1 or an inactive column's correlation reaches λ·w. That row or column is
released, and y moves until another residual or coefficient reaches 0.

H is the inverse of the k×k block: H[i] is the change in the active coefficients that raises the
fit at its row i by 1, and holds it at the others.
"""

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.basis import add_multiple, dot
from moframe_regression import Indices

Signs = NDArray[np.int8]

DUAL_ROUNDING = 1e-14
LEAST_PIVOT = 1e-12
FINISHED, PAUSED, OUTRAN = range(3)


@mf.compiled
def walk(
    A: mf.Array, b: mf.Array, w: mf.Array, sizes: mf.Array, row_sizes: mf.Array, noise: mf.Array,
    signs: Signs, redundant: Signs, lam: float, least_lambda: float, cap: float, radius: float,
    lambdas: mf.Array, penalties: mf.Array, changes: Indices,
) -> tuple[int, int, int]:  # fmt: skip
    """Pivot, and log each new vertex: its greatest λ, its penalty, and the two changed signs.

    `sizes` are the columns' absolute sums. While ‖sizes·Δy‖ <= radius, a row whose residual exceeds
    radius·row_size cannot change sides, so only the others are watched. Returns the number of
    pivots, why they ended, and the number of rows watched.
    """
    m, n = A.shape
    H, rows, active, k = _invert(A, signs, len(lambdas))
    y, pull = _coefficients(A, b, H, rows, active, k), _pull(A, signs)
    watched, r, count = np.empty(m, np.intp), np.empty(m), 0
    for i in range(m):
        r[count], watched[count] = b[i] - dot(A[i], y, n), i
        count += abs(r[count]) <= radius * row_sizes[i] or signs[i] == 0
    origin, d, rates = y.copy(), np.empty(n), np.empty(count)
    work = np.empty((4, n))

    for t in range(len(lambdas)):
        released, side, lam = _release(
            A, w, sizes, noise, signs, redundant, H, rows, active, k, pull, lam, work
        )
        if released < 0:
            return t, FINISHED, count
        if released >= k:  # a column: hold it at 0 by a row of its own, and release that row
            _border(A, H, rows, active, k, released - k)
            released, k = k, k + 1
        d.fill(0.0)
        length = 0.0
        for c in range(k):
            d[active[c]] = -side * H[released, c]
            length += (H[released, c] * sizes[active[c]]) ** 2
        least_rate = LEAST_PIVOT * np.sqrt(length)

        blocker, step = -1, np.inf
        for c in range(count):
            i = watched[c]
            rates[c] = dot(A[i], d, n)
            rate = signs[i] * rates[c]
            if signs[i] * r[c] < step * rate and rate > least_rate * row_sizes[i]:
                blocker, step = i, max(signs[i] * r[c], 0.0) / rate
        for c in range(k):
            j = active[c]
            rate = -signs[m + j] * d[j]
            if w[j] > 0 and signs[m + j] * y[j] < step * rate and rate * sizes[j] > least_rate:
                blocker, step = m + j, max(signs[m + j] * y[j], 0.0) / rate
        freed = rows[released]
        add_multiple(y, step, d, n)
        if count < m and not _distance(y, origin, sizes) <= radius:
            return t, OUTRAN, count
        if blocker < 0:  # only rounding set this column apart from the active ones
            redundant[freed] = 1
            return t, PAUSED, count

        add_multiple(r, -step, rates, count)
        signs[freed] = side if freed < m else -side
        if freed < m:
            add_multiple(pull, side, A[freed], n)
        if blocker < m:
            add_multiple(pull, -signs[blocker], A[blocker], n)
        else:
            y[blocker - m] = 0.0
        signs[blocker] = 0
        k = _exchange(A, H, rows, active, k, released, blocker, work[0])

        lambdas[t], penalties[t] = lam, 0.0
        for j in range(n):
            penalties[t] += w[j] * abs(y[j])
        changes[t, 0], changes[t, 1], changes[t, 2] = freed, signs[freed], blocker
        if lam < np.inf and (lam <= least_lambda or penalties[t] >= cap):
            return t + 1, PAUSED, count
    return len(lambdas), PAUSED, count


@mf.compiled
def vertex(
    A: mf.Array, b: mf.Array, w: mf.Array, signs: Signs, lam: float
) -> tuple[mf.Array, mf.Array]:
    """y and θ at a vertex, computed afresh."""
    m = len(A)
    H, rows, active, k = _invert(A, signs, 0)
    theta, pull, lack = np.empty(m), _pull(A, signs), np.empty(k)
    for i in range(m):
        theta[i] = signs[i]
    for _ in range(2):  # once, and one refinement
        for c in range(k):
            lack[c] = lam * w[active[c]] * signs[m + active[c]] - pull[active[c]]
        for i in range(k):
            change = dot(H[i], lack, k)
            theta[rows[i]] += change
            add_multiple(pull, change, A[rows[i]], len(pull))
    return _coefficients(A, b, H, rows, active, k), theta


@mf.compiled
def _release(
    A: mf.Array, w: mf.Array, sizes: mf.Array, noise: mf.Array, signs: Signs, redundant: Signs,
    H: mf.Array, rows: Indices, active: Indices, k: int, pull: mf.Array, lam: float, work: mf.Array,
) -> tuple[int, float, float]:  # fmt: skip
    """The next event: row i < k of the block, or k + j for column j; then its side and its λ.

    Each dual value is `at_zero + λ·rate`, and an event happens if it is out of bounds at λ = 0.
    """
    m, n = A.shape
    at_zeros, rates, errors = work[0], work[1], work[2]
    pulls, costs, scales = np.empty(k), np.empty(k), np.empty(k)
    for c in range(k):
        j = active[c]
        pulls[c], costs[c], scales[c] = pull[j], w[j] * signs[m + j], sizes[j]
    for j in range(n):
        at_zeros[j], rates[j], errors[j] = pull[j], 0.0, noise[j]

    event, side, when = -1, 0.0, 0.0
    for i in range(k):
        at_zero = rate = error = 0.0
        for c in range(k):
            at_zero -= H[i, c] * pulls[c]
            rate += H[i, c] * costs[c]
            error += DUAL_ROUNDING * abs(H[i, c]) * scales[c]
        if k < n:
            row = A[rows[i]]
            for j in range(n):
                at_zeros[j] += at_zero * row[j]
                rates[j] += rate * row[j]
                errors[j] += error * abs(row[j])
        sign = 1.0 if at_zero > 0 else -1.0
        excess, relief = sign * at_zero - 1, -sign * rate
        if excess > error + DUAL_ROUNDING and not redundant[rows[i]]:
            time = excess / relief if excess < relief * lam else lam
            if time > when:
                event, side, when = i, sign, time
    for j in range(n):
        if signs[m + j] == 0 and not redundant[m + j]:
            sign = 1.0 if at_zeros[j] > 0 else -1.0
            excess, relief = sign * at_zeros[j], w[j] - sign * rates[j]
            if w[j] == 0:  # an unpenalized column enters at once, and never leaves
                return k + j, -sign, lam
            if excess > errors[j]:
                time = excess / relief if excess < relief * lam else lam
                if time > when:
                    event, side, when = k + j, -sign, time
    return event, side, when


@mf.compiled
def _border(A: mf.Array, H: mf.Array, rows: Indices, active: Indices, k: int, j: int) -> None:
    """Add column j to the block, with the row yⱼ = 0."""
    H[k, :k].fill(0.0)
    for i in range(k):
        add_multiple(H[k], -A[rows[i], j], H[i], k)
        H[i, k] = 0.0
    H[k, k], rows[k], active[k] = 1.0, len(A) + j, j


@mf.compiled
def _exchange(
    A: mf.Array, H: mf.Array, rows: Indices, active: Indices, k: int, out: int, new: int,
    row: mf.Array,
) -> int:  # fmt: skip
    """Put row `new` in the place of `out`. If it is yⱼ = 0, column j goes too. Returns the new k."""
    m, column = len(A), -1
    for c in range(k):
        row[c] = A[new, active[c]] if new < m else 1.0 * (active[c] == new - m)
        column = c if active[c] == new - m else column
    pivot = dot(H[out], row, k)
    for c in range(k):
        H[out, c] /= pivot
    for i in range(k):
        if i != out:
            add_multiple(H[i], -dot(H[i], row, k), H[out], k)
    rows[out] = new
    if column < 0:
        return k
    k -= 1
    for c in range(k + 1):
        H[out, c] = H[k, c]
    for i in range(k):
        H[i, column] = H[i, k]
    rows[out], active[column] = rows[k], active[k]
    return k


@mf.compiled
def _invert(A: mf.Array, signs: Signs, spare: int) -> tuple[mf.Array, Indices, Indices, int]:
    """H with room to grow, the block's rows and columns, and k. Columns join one at a time."""
    m, n = A.shape
    pending, count = np.empty(min(m, n), np.intp), 0
    for i in range(m):
        if signs[i] == 0:
            pending[count] = i
            count += 1
    room = min(count + spare, n) + 1
    H, row = np.empty((room, room)), np.empty(room)
    rows, active, k = np.empty(room, np.intp), np.empty(room, np.intp), 0
    for j in range(n):
        if signs[m + j] != 0:
            _border(A, H, rows, active, k, j)
            k += 1
            best, largest = 0, -1.0  # partial pivoting
            for i in range(count):
                pivot = 0.0
                for c in range(k):
                    pivot += A[pending[i], active[c]] * H[k - 1, c]
                if abs(pivot) > largest:
                    best, largest = i, abs(pivot)
            _exchange(A, H, rows, active, k, k - 1, pending[best], row)
            count -= 1
            pending[best] = pending[count]
    return H, rows, active, k


@mf.compiled
def _coefficients(
    A: mf.Array, b: mf.Array, H: mf.Array, rows: Indices, active: Indices, k: int
) -> mf.Array:
    y, change = np.zeros(A.shape[1]), np.empty(k)
    for _ in range(3):  # once, and two refinements
        change.fill(0.0)
        for i in range(k):
            add_multiple(change, b[rows[i]] - dot(A[rows[i]], y, len(y)), H[i], k)
        for c in range(k):
            y[active[c]] += change[c]
    return y


@mf.compiled
def _pull(A: mf.Array, signs: Signs) -> mf.Array:
    """Aᵀθ over the rows off the fit."""
    pull = np.zeros(A.shape[1])
    for i in range(len(A)):
        add_multiple(pull, 1.0 * signs[i], A[i], len(pull))
    return pull


@mf.compiled
def _distance(y: mf.Array, origin: mf.Array, sizes: mf.Array) -> float:
    total = 0.0
    for j in range(len(y)):
        total += ((y[j] - origin[j]) * sizes[j]) ** 2
    return float(np.sqrt(total))
