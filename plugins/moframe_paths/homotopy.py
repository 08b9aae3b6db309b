"""The Lasso homotopy: minimize ½‖b − Ay‖² + μ·Σ wⱼ|yⱼ| as μ falls.

While the active columns and their signs s stay the same, the residual is `rest + μ·tilt`, where
`rest` is their least-squares residual and `tilt` the shortest vector with Aᵀ·tilt = s·w on them.
Every correlation and coefficient is then linear in μ. The next knot is the first μ at which a
correlation reaches μ·w, or a coefficient reaches 0.

Ties. Events at one μ are taken one at a time, least index first, and the direction is found anew
after each. That is Murty's rule for the complementarity problem at the knot, and it cannot cycle.
A column that depends on the active ones is orthogonal to `rest`, so it never has to enter.
Nor can a column leave right after it entered. If it seems to, both events were rounding, and it is
set aside like a dependent one.
"""

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.basis import Basis, Signs, append, remove
from moframe_paths.products import add_multiple, dot, solve_coefficients
from moframe_regression import Indices

TIE = 1e-13  # events this close, relatively, are simultaneous
ROUNDING = 8 * mf.EPSILON


@mf.compiled
def follow(
    columns: mf.Array, b: mf.Array, w: mf.Array, lengths: mf.Array, noise: mf.Array,
    basis: Basis, k: int, signs: mf.Array, mu: float, least_mu: float, cap: float,
    mus: mf.Array, penalties: mf.Array, Y: mf.Array, S: Signs, residuals: mf.Array,
) -> tuple[int, int]:  # fmt: skip
    """From μ and the active set `signs`, record knots until one is past `least_mu` or `cap`.

    Each knot fills a row of the last five arrays; S has the signs after it. Returns the number
    of knots and the new size of the basis.
    """
    n, m = columns.shape
    k = _adopt(signs, columns, noise, basis, k)
    rest, tilt = np.empty(m), np.empty(m)
    fit, lean = np.empty(len(basis.Q)), np.empty(len(basis.Q))  # b and `tilt` in Q
    y, slope = np.empty(len(basis.Q)), np.empty(len(basis.Q))
    slots = np.empty(n, np.intp)
    dependent = np.zeros(n, np.bool_)
    idle, at_zeros, rates = np.empty(n + 1, np.intp), np.empty(n), np.empty(n)
    negligible = ROUNDING * np.sqrt(dot(b, b, m))

    count, absorbed, newest = 0, 0, -1
    while count < len(mus):
        if absorbed == 0:
            rest.fill(0.0)
            tilt.fill(0.0)
            add_multiple(rest, 1.0, b, m)
        for i in range(absorbed, k):
            j, q = basis.members[i], basis.Q[i]
            fit[i] = dot(q, rest, m)
            lean[i] = (signs[j] * w[j] - dot(basis.R[i], lean, i)) / basis.R[i, i]
            add_multiple(rest, -fit[i], q, m)
            add_multiple(tilt, lean[i], q, m)
        now = mu if mu < np.inf else 0.0  # at μ = ∞ only free columns are active, and lean is 0
        for i in range(k):
            slope[i], slots[basis.members[i]] = lean[i], i
        solve_coefficients(basis.R, k, slope)
        if absorbed == 0:  # otherwise y has come along from the last knot
            for i in range(k):
                y[i] = fit[i] - now * lean[i]
            solve_coefficients(basis.R, k, y)
        absorbed = k

        _correlate(columns, signs, rest, tilt, idle, at_zeros, rates)
        for i in range(k):
            at_zeros[basis.members[i]] = y[i] + now * slope[i]
            rates[basis.members[i]] = -slope[i]
        event, when, sign = next_event(
            at_zeros, rates, signs, w, lengths, dependent, negligible, mu
        )
        if sign != 0 and not append(basis, k, event, columns[event], noise[event]):
            dependent[event] = True
            continue
        if sign == 0 and event == newest >= 0:
            remove(basis, k, slots[event])
            signs[event] = 0.0
            dependent[event] = True
            k = k - 1
            absorbed = 0
            newest = -1
            count -= 1
            Y[count].fill(0.0)
            continue
        newest = event if sign != 0 else -1

        step, penalty = now - when, 0.0
        if event >= 0 and sign == 0 and when < mu:
            step = -y[slots[event]] / slope[slots[event]]
        for i in range(k):
            j = basis.members[i]
            if j != event:
                Y[count, j] = y[i] = y[i] + step * slope[i]
                penalty += w[j] * abs(Y[count, j])
        for i in range(m):
            residuals[count, i] = rest[i] + when * tilt[i]
        if sign != 0:
            signs[event], y[k], k = sign, 0.0, k + 1
        elif event >= 0:
            remove(basis, k, slots[event])
            signs[event], k, absorbed = 0.0, k - 1, 0
            dependent.fill(False)
        for j in range(n):
            S[count, j] = signs[j]
        mu, mus[count], penalties[count] = when, when, penalty
        count += 1
        if mu <= least_mu or penalty >= cap:
            break
    return count, k


@mf.compiled
def next_event(
    at_zeros: mf.Array, rates: mf.Array, signs: mf.Array, w: mf.Array, lengths: mf.Array,
    barred: NDArray[np.bool_], negligible: float, mu: float,
) -> tuple[int, float, float]:  # fmt: skip
    """The next column to enter or leave, the μ at which it does, and its new sign.

    `at_zero + μ·rate` is an active column's coefficient, and any other's correlation. An event
    happens if its condition would be broken at μ = 0.
    """
    event, when, sign = -1, 0.0, 0.0
    for j in range(len(w)):
        if w[j] == 0 or barred[j]:
            continue
        if signs[j] == 0:
            side = 1.0 if at_zeros[j] > 0 else -1.0
            excess, relief = side * at_zeros[j], w[j] - side * rates[j]
            broken = excess > negligible * lengths[j]
        else:
            side = 0.0
            excess = -signs[j] * at_zeros[j]
            relief = signs[j] * rates[j]
            broken = excess * lengths[j] > negligible
        if broken and excess >= relief * when:  # it would not come later than the one in hand
            time = excess / relief if excess < relief * mu * (1 - TIE) else mu
            if time > when:
                event, when, sign = j, time, side
    return event, when, sign


@mf.compiled
def _adopt(signs: mf.Array, columns: mf.Array, noise: mf.Array, basis: Basis, k: int) -> int:
    """Make the basis hold the columns that have a sign."""
    present = np.zeros(len(signs), np.bool_)
    for i in range(k - 1, -1, -1):
        present[basis.members[i]] = True
        if signs[basis.members[i]] == 0:
            remove(basis, k, i)
            k -= 1
    for j in range(len(signs)):
        if signs[j] != 0 and not present[j]:
            if append(basis, k, j, columns[j], noise[j]):
                k += 1
            else:
                signs[j] = 0.0
    return k


def _correlate_all(
    columns: mf.Array, signs: mf.Array, u: mf.Array, v: mf.Array,
    idle: Indices, with_u: mf.Array, with_v: mf.Array,
) -> None:  # fmt: skip
    with_u[:], with_v[:] = columns.dot(u), columns.dot(v)


@mf.compiled_for(_correlate_all)
def _correlate(
    columns: mf.Array, signs: mf.Array, u: mf.Array, v: mf.Array,
    idle: Indices, with_u: mf.Array, with_v: mf.Array,
) -> None:  # fmt: skip
    """Each inactive column's products with u and v, two columns at a time."""
    count = 0
    for j in range(len(signs)):
        idle[count] = j
        count += signs[j] == 0
    for c in range(0, count, 2):
        j, h = idle[c], idle[min(c + 1, count - 1)]
        first, second = columns[j], columns[h]
        a = b = p = q = 0.0
        for i in range(len(u)):
            a, b = a + first[i] * u[i], b + second[i] * u[i]
            p, q = p + first[i] * v[i], q + second[i] * v[i]
        with_u[j], with_u[h], with_v[j], with_v[h] = a, b, p, q
