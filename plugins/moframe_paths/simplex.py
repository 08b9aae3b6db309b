"""A parametric simplex method: minimize Σ|b − Ay| + λ·Σ wⱼ|yⱼ| as λ falls.

At a vertex, k coefficients are active and the fit passes through k rows. `signs` describes it:
first each row's side of the fit (0 on it), then each coefficient's sign (0 if inactive). The dual
θ is the side for a row off the fit, and is linear in λ for a row on it. The vertex stays optimal
until such a θ reaches ±1 or an inactive column's correlation reaches λ·w. That row or column is
released, and y moves until another residual or coefficient reaches 0.

The columns of A have absolute sums near 1. A quantile's loss adds κ·Σ(b − Ay), which only adds κ to
every θ.

The k equations that fix a vertex are kept as a QR basis, the `block`, in the k columns `axes`. Its
member i < m says that the fit passes through row i. Member m + j says that yⱼ = 0, for a column
that is among the axes but not active.
"""

import numpy as np

import moframe as mf
from moframe_paths.basis import ZERO, Basis, Signs, append, remove
from moframe_paths.products import (
    add_multiple,
    add_rows,
    chosen_dots,
    dot,
    dots,
    solve_coefficients,
    solve_coordinates,
)
from moframe_regression import Indices

ROUNDING = 2e-15  # of the loss's slope along an edge, relative to the edge's length
LEAST_PIVOT = 1e-13
FINISHED, PAUSED, OUTRAN = range(3)


@mf.compiled
def walk(
    A: mf.Array, b: mf.Array, w: mf.Array, row_sizes: mf.Array, noise: mf.Array,
    watched: Indices, radius: float, spare: int,
    signs: Signs, y: mf.Array, pull: mf.Array, lam: float, least_lambda: float, cap: float,
    lambdas: mf.Array, penalties: mf.Array, changes: Indices,
) -> tuple[int, int]:  # fmt: skip
    """Pivot, and log each new vertex: its greatest λ, its penalty, and the two changed signs.

    Only the `watched` rows can change sides while y stays within `radius`. `pull` is Aᵀθ over the
    rows off the fit. Returns the number of pivots, and why they ended.
    """
    (m, n), count = A.shape, len(watched)
    block, axes, k = _factor(A, signs, watched, spare)
    _locate(A, b, block, axes, k, y)
    r = chosen_dots(A, watched, y)
    travelled = np.zeros(n)
    d = np.empty(n)
    for c in range(count):
        r[c] = b[watched[c]] - r[c]
    idle, n_idle = np.empty(2 * n + 2, np.intp), 0  # releasing these was found to gain nothing

    t = 0
    while t < len(lambdas):
        freed, side, when, gain = _next_event(A, w, signs, idle[:n_idle], block, axes, k, pull, lam)
        if freed < 0:
            return t, FINISHED
        slot = ZERO
        while slot < k and block.members[slot] != freed:
            slot += 1
        if slot == k:
            if k + 2 == len(block.Q):  # no room is left for another axis
                break
            _widen(A, block, axes, k, freed - m)
            slot, k = 0, k + 1

        # The edge: the freed row's residual, or the freed coefficient, grows towards its side.
        moves = np.zeros(k)
        moves[slot] = -side if freed < m else side
        d.fill(0.0)
        _solve(block, axes, k, moves, d)
        length = rounding_error = 0.0
        for j in range(n):
            d[j] *= signs[m + j] != 0 or m + j == freed
            length += d[j] ** 2
            rounding_error += abs(d[j]) * (ROUNDING if freed < m else noise[j])

        rates = chosen_dots(A, watched, d)
        least_rate = LEAST_PIVOT * np.sqrt(length)
        blocker, step = _first_row(
            watched, signs, r, rates, row_sizes, least_rate, rounding_error / m
        )
        for j in range(n):
            rate = -signs[m + j] * d[j]
            if w[j] > 0 and signs[m + j] * y[j] < step * rate and rate > least_rate:
                blocker, step = m + j, max(signs[m + j] * y[j], 0.0) / rate
        if gain <= rounding_error or (blocker < 0 and count == m):
            idle[n_idle], n_idle = freed, n_idle + 1
            continue
        add_multiple(travelled, step, d, n)
        if count < m and not dot(travelled, travelled, n) <= radius**2:
            return t, OUTRAN

        add_multiple(y, step, d, n)
        add_multiple(r, -step, rates, count)
        if freed < m:
            add_multiple(pull, side, A[freed], n)
        if blocker < m:
            add_multiple(pull, -1.0 * signs[blocker], A[blocker], n)
        else:
            y[blocker - m] = 0.0
        signs[freed], signs[blocker] = side, 0
        remove(block, k, slot)
        _hold(A, block, axes, k, k - 1, blocker)

        lam, penalty = when, 0.0
        for j in range(n):
            penalty += w[j] * abs(y[j])
        lambdas[t], penalties[t] = lam, penalty
        changes[t, 0], changes[t, 1], changes[t, 2] = freed, side, blocker
        t, n_idle = t + 1, 0
        if lam < np.inf and (lam <= least_lambda or penalty >= cap):
            break
    return t, PAUSED


def _first_of_all_rows(
    rows: Indices, signs: Signs, r: mf.Array, rates: mf.Array, sizes: mf.Array, least: float,
    noise: float,
) -> tuple[int, float]:  # fmt: skip
    sides = signs[rows]
    closing = sides * rates > least * sizes[rows] + noise
    steps = np.where(closing, np.maximum(r / rates, 0), np.inf)
    return (rows[steps.argmin()], steps.min()) if closing.any() else (-1, np.inf)


@mf.compiled_for(_first_of_all_rows)
def _first_row(
    rows: Indices, signs: Signs, r: mf.Array, rates: mf.Array, sizes: mf.Array, least: float,
    noise: float,
) -> tuple[int, float]:  # fmt: skip
    """The ratio test: the row whose residual first reaches 0 along an edge, and how far that is."""
    blocker, step = -1, np.inf
    for c, i in enumerate(rows):
        rate = signs[i] * rates[c]
        if signs[i] * r[c] < step * rate and rate > least * sizes[i] + noise:
            blocker, step = i, max(signs[i] * r[c], 0.0) / rate
    return blocker, step


@mf.compiled
def vertex(
    A: mf.Array, b: mf.Array, w: mf.Array, signs: Signs, rows: Indices, lam: float,
    y: mf.Array, theta: mf.Array,
) -> None:  # fmt: skip
    """Fill in y, and add the multipliers to θ on the `rows` of the fit."""
    block, axes, k = _factor(A, signs, rows, ZERO)
    pull = np.zeros(len(y))
    add_rows(pull, 1.0, theta, A, len(theta))
    at_zero, rates = _duals(w, signs, block, axes, k, pull)
    for i in range(k):
        theta[block.members[i]] += at_zero[i] + lam * rates[i]
    _locate(A, b, block, axes, k, y)


@mf.compiled
def _next_event(
    A: mf.Array, w: mf.Array, signs: Signs, idle: Indices,
    block: Basis, axes: Indices, k: int, pull: mf.Array, lam: float,
) -> tuple[int, float, float, float]:  # fmt: skip
    """What is released next, to which side, at which λ, and how fast the loss then falls.

    Each dual value is `at_zero + λ·rate`, and an event happens if it is out of bounds at λ = 0.
    """
    m, n = A.shape
    at_zero, rates = _duals(w, signs, block, axes, k, pull)
    column_at_zero, column_rates = np.zeros(n), np.zeros(n)
    add_multiple(column_at_zero, 1.0, pull, n)
    event, side, when, gain = -1, 0.0, 0.0, 0.0
    for i in range(k + n):
        index = block.members[i] if i < k else m + i - k
        if i < k and index < m:
            value, rate, bound, widening = at_zero[i], rates[i], 1.0, 0.0
            add_multiple(column_at_zero, value, A[index], n)
            add_multiple(column_rates, rate, A[index], n)
        elif i >= k and signs[index] == 0:
            value, rate, bound, widening = column_at_zero[i - k], column_rates[i - k], 0.0, w[i - k]
        else:
            continue
        sign = 1.0 if value > 0 else -1.0
        excess, relief = sign * value - bound, widening - sign * rate
        if i >= k and widening == 0:  # an unpenalized column enters at once, and never leaves
            excess = np.inf
        if excess > ROUNDING:
            time = excess / relief if excess < relief * lam else lam
            if time > when and index not in idle:
                event, side, when, gain = index, sign, time, excess
    return event, side, when, gain


@mf.compiled
def _locate(A: mf.Array, b: mf.Array, block: Basis, axes: Indices, k: int, y: mf.Array) -> None:
    y.fill(0.0)
    for _ in range(2):  # once, and one refinement
        residuals = chosen_dots(A, block.members[:k], y)
        for i in range(k):
            residuals[i] = b[block.members[i]] - residuals[i]
        _solve(block, axes, k, residuals, y)


@mf.compiled
def _factor(A: mf.Array, signs: Signs, rows: Indices, spare: int) -> tuple[Basis, Indices, int]:
    """The block of a vertex, with room for `spare` more axes; the axes; and k.

    `rows` must include those on the fit.
    """
    m, n = A.shape
    axes, k = np.empty(n + 1, np.intp), ZERO
    for j in range(n):
        axes[k] = j
        k += signs[m + j] != 0
    room = min(k + spare, n) + 2
    block = Basis(
        np.zeros((room, room)), np.zeros((room, room)), np.empty(room, np.intp), np.empty(room)
    )
    size = ZERO
    for i in rows:
        if signs[i] == 0:
            _hold(A, block, axes, k, size, i)
            size += 1
    return block, axes, k


@mf.compiled
def _hold(A: mf.Array, block: Basis, axes: Indices, k: int, size: int, member: int) -> None:
    """Add an equation to the `size` that the block has."""
    equation = np.empty(k)
    for c in range(k):
        equation[c] = A[member, axes[c]] if member < len(A) else 1.0 * (axes[c] == member - len(A))
    if not append(block, size, member, equation, 0.0):
        raise ArithmeticError("rounding made a vertex of the simplex method singular")


@mf.compiled
def _widen(A: mf.Array, block: Basis, axes: Indices, k: int, j: int) -> None:
    """Add column j as an axis. Its equation yⱼ = 0 goes first, where it needs no rotations."""
    Q, R, members = block.Q, block.R, block.members
    for i in range(k, 0, -1):
        members[i] = members[i - 1]
        R[i, 0] = A[members[i], j] if members[i] < len(A) else 0.0
        Q[i, k] = 0.0
        for c in range(k):
            Q[i, c], R[i, c + 1] = Q[i - 1, c], R[i - 1, c]
    Q[0].fill(0.0)
    Q[0, k] = 1.0
    R[0, 0] = 1.0
    members[0] = len(A) + j
    axes[k] = j


@mf.compiled
def _solve(block: Basis, axes: Indices, k: int, values: mf.Array, y: mf.Array) -> None:
    """Add to y the step that changes the equations' left sides by `values`, which are used up."""
    step = np.zeros(k)
    solve_coordinates(block.R, k, values)
    add_rows(step, 1.0, values, block.Q, k)
    for c in range(k):
        y[axes[c]] += step[c]


@mf.compiled
def _duals(
    w: mf.Array, signs: Signs, block: Basis, axes: Indices, k: int, pull: mf.Array
) -> tuple[mf.Array, mf.Array]:
    """The members' multipliers, which make Aᵀθ = λ·w·sign on the axes: at λ = 0, and per unit λ."""
    pulls, costs = np.empty(k), np.empty(k)
    for c in range(k):
        j = axes[c]
        pulls[c] = -pull[j]
        costs[c] = w[j] * signs[len(signs) - len(w) + j]
    at_zero, rates = dots(block.Q, k, pulls), dots(block.Q, k, costs)
    solve_coefficients(block.R, k, at_zero)
    solve_coefficients(block.R, k, rates)
    return at_zero, rates
