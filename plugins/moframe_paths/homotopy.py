"""The Lasso homotopy: minimize ½‖b − Ay‖² + μ·Σ wⱼ|yⱼ| as μ falls.

While the active columns and their signs s stay the same, the residual is `rest + μ·tilt`, where
`rest` is their least-squares residual and `tilt` the shortest vector with Aᵀ·tilt = s·w on them.
Every correlation and coefficient is then linear in μ. The next knot is the first μ at which a
correlation reaches μ·w, or a coefficient reaches 0.

Ties. Events at one μ are taken one at a time, least index first, and the direction is found anew
after each. That is Murty's rule for the complementarity problem at the knot, and it cannot cycle.
A column that depends on the active ones is orthogonal to `rest`, so it never has to enter.
"""

import numpy as np

import moframe as mf
from moframe_paths.basis import Basis, add_multiple, append, dot, remove

TIE = 1e-13  # events this close, relatively, are simultaneous
ROUNDING = 8 * float(np.finfo(float).eps)


@mf.compiled
def follow(
    columns: mf.Array, b: mf.Array, w: mf.Array, lengths: mf.Array, noise: mf.Array,
    basis: Basis, k: int, signs: mf.Array, mu: float, least_mu: float, cap: float,
    mus: mf.Array, Y: mf.Array, S: mf.Array, residuals: mf.Array,
) -> tuple[int, int]:  # fmt: skip
    """From μ and the active set `signs`, record knots until one is past `least_mu` or `cap`.

    Each knot fills a row of `mus`, Y, `residuals` and S (the signs after it). Returns the number
    of knots and the new size of the basis.
    """
    n, m = columns.shape
    k = _adopt(signs, columns, noise, basis, k)
    rest, tilt = np.empty(m), np.empty(m)
    fit, lean = np.empty(len(basis.Q)), np.empty(len(basis.Q))  # b and `tilt` in Q
    y, slope = np.empty(len(basis.Q)), np.empty(len(basis.Q))
    slots, dependent = np.empty(n, np.intp), np.zeros(n, np.bool_)
    negligible = ROUNDING * np.sqrt(dot(b, b, m))

    count, absorbed = 0, 0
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
        absorbed = k
        now = mu if mu < np.inf else 0.0  # at μ = ∞ only free columns are active, and lean is 0
        for i in range(k):
            y[i], slope[i] = fit[i] - now * lean[i], lean[i]
            slots[basis.members[i]] = i
        _solve_both(basis.R, k, y, slope)

        # An event happens if its condition would be broken at μ = 0.
        event, when, sign = -1, 0.0, 0.0
        for j in range(n):
            if w[j] == 0 or dependent[j]:
                continue
            if signs[j] == 0:
                at_zero, rate = _two_dots(columns[j], rest, tilt)
                side = 1.0 if at_zero > 0 else -1.0
                excess, relief = side * at_zero, w[j] - side * rate
                broken = excess > negligible * lengths[j]
            else:
                side, relief = 0.0, -signs[j] * slope[slots[j]]
                excess = now * relief - signs[j] * y[slots[j]]
                broken = excess * lengths[j] > negligible
            if broken:
                time = excess / relief if excess < relief * mu * (1 - TIE) else mu
                if time > when:
                    event, when, sign = j, time, side
        if sign != 0 and not append(basis, k, event, columns[event], noise[event]):
            dependent[event] = True
            continue

        step, penalty = now - when, 0.0
        if event >= 0 and sign == 0 and when < mu:
            step = -y[slots[event]] / slope[slots[event]]
        for i in range(k):
            j = basis.members[i]
            if j != event:
                Y[count, j] = y[i] + step * slope[i]
                penalty += w[j] * abs(Y[count, j])
        for i in range(m):
            residuals[count, i] = rest[i] + when * tilt[i]
        if sign != 0:
            signs[event], k = sign, k + 1
        elif event >= 0:
            remove(basis, k, slots[event])
            signs[event], k, absorbed = 0.0, k - 1, 0
            dependent.fill(False)
        add_multiple(S[count], 1.0, signs, n)
        mus[count] = mu = when
        count += 1
        if mu <= least_mu or penalty >= cap:
            break
    return count, k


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


@mf.compiled
def _solve_both(R: mf.Array, k: int, u: mf.Array, v: mf.Array) -> None:
    """`solve_coefficients` for two vectors, in one pass over R."""
    for i in range(k - 1, -1, -1):
        first = u[i] = u[i] / R[i, i]
        second = v[i] = v[i] / R[i, i]
        for j in range(i):
            u[j] -= first * R[i, j]
            v[j] -= second * R[i, j]


@mf.compiled
def _two_dots(a: mf.Array, u: mf.Array, v: mf.Array) -> tuple[float, float]:
    first = second = 0.0
    for i in range(len(a)):
        first += a[i] * u[i]
        second += a[i] * v[i]
    return first, second
