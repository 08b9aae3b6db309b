"""Proximal Newton for Σ|b − Ay|^p + Σ wⱼ|yⱼ|, with 1 < p < 2.

The curvature of |r|^p is infinite at r = 0, so the loss is smoothed to Σ(r² + ε²)^(p/2), and ε
falls with the Newton decrement. Near p = 1 plain Newton would overshoot every kink. So r/√(r² + ε²)
is carried as a variable of its own, `lean`, which damps the step until a row has settled on its
side, as in primal-dual Newton methods for total variation.

Each step solves a row-weighted Lasso exactly, by an active-set method. That makes zeros exact, and
its residual is a feasible dual point.
"""

import numpy as np

import moframe as mf
from moframe_paths.basis import Basis, add_multiple, append, dot, remove, solve_coefficients


@mf.compiled
def descend(
    columns: mf.Array, b: mf.Array, p: float, w: mf.Array, lengths: mf.Array, noise: mf.Array,
    basis: Basis, y: mf.Array, theta: mf.Array, lean: mf.Array,
    epsilon: float, least_epsilon: float, tolerance: float, steps: int,
) -> tuple[int, float, bool]:  # fmt: skip
    """Improve y, θ and `lean` in place. Returns the steps taken, ε, and whether it converged."""
    n, m = columns.shape
    r, change, root, e = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    settled = 0
    for step in range(1, steps + 1):
        r.fill(0.0)
        add_multiple(r, 1.0, b, m)
        _subtract_fit(r, columns, y)
        value = 0.0
        for i in range(m):
            square = r[i] ** 2 + epsilon**2
            power = square ** (p / 2)
            bend = max(1 - (2 - p) * lean[i] * r[i] / np.sqrt(square), 1e-4)
            root[i] = np.sqrt(p * power / square * bend)
            e[i] = p * power / square * r[i] / root[i]
            value += power
        new = y.copy()
        _weighted_lasso(columns, root, w, lengths, noise, basis, new, e)

        add_multiple(new, -1.0, y, n)
        change.fill(0.0)
        _subtract_fit(change, columns, new)
        decrement = 0.0
        for i in range(m):
            theta[i] = root[i] * e[i]
            decrement += (root[i] * change[i]) ** 2
            size = np.sqrt(r[i] ** 2 + epsilon**2)
            lean[i] = min(max((r[i] + (1 - lean[i] * r[i] / size) * change[i]) / size, -1), 1)
        blur = 0.0  # the rounding error of a residual, below which nothing can be resolved
        for j in range(n):
            value += w[j] * abs(y[j])
            blur += 4 * mf.EPSILON * abs(y[j]) * lengths[j] / np.sqrt(m)
        floor, enough = max(least_epsilon, blur), tolerance + blur**2 * dot(root, root, m)
        if decrement <= enough and epsilon <= 2 * floor:
            add_multiple(y, 1.0, new, n)
            settled += 1
            if settled == 10 or _fenchel_gap(r, change, theta, p) <= enough + m * (2 * floor) ** p:
                return step, epsilon, True
            continue

        t = 1.0
        while t > 1e-15 and decrement > enough:
            trial = 0.0
            for i in range(m):
                trial += ((r[i] + t * change[i]) ** 2 + epsilon**2) ** (p / 2)
            for j in range(n):
                trial += w[j] * abs(y[j] + t * new[j])
            if trial <= value * (1 + 1e-14) - 1e-4 * t * decrement:
                break
            t /= 2
        add_multiple(y, t, new, n)
        epsilon = max(min(epsilon, (decrement / m) ** (1 / p)), floor)
    return steps, epsilon, False


@mf.compiled
def _fenchel_gap(r: mf.Array, change: mf.Array, theta: mf.Array, p: float) -> float:
    """The duality gap after a full step. It sees a row that has yet to leave its kink."""
    gap = 0.0
    for i in range(len(r)):
        residual = r[i] + change[i]
        conjugate = (p - 1) * (abs(theta[i]) / p) ** (p / (p - 1))
        gap += abs(residual) ** p - theta[i] * residual + conjugate
    return gap


@mf.compiled
def _weighted_lasso(
    columns: mf.Array, root: mf.Array, w: mf.Array, lengths: mf.Array, noise: mf.Array,
    basis: Basis, y: mf.Array, e: mf.Array,
) -> None:  # fmt: skip
    """Minimize ½‖e − root·(AΔ)‖² + Σ w|y + Δ|. y becomes y + Δ, and e the residual."""
    n, m = columns.shape
    signs, barred, k = np.empty(n), np.zeros(n, np.bool_), 0
    for j in range(n):
        signs[j] = 1.0 if y[j] > 0 else -1.0 if y[j] < 0 else 0.0
    for free in (True, False):  # unpenalized columns first, so that they yield only to each other
        for j in range(n):
            if (w[j] == 0) == free and (free or y[j] != 0):
                k = _enter(columns, root, w, lengths, noise, basis, k, y, signs, j)
    lean, move, theta = np.empty(len(basis.Q)), np.empty(len(basis.Q)), np.empty(m)

    entered = -1
    for _ in range(50 + 10 * n):
        # Go to the minimum for these signs, or as far as the first zero on the way.
        for i in range(k):
            j = basis.members[i]
            lean[i] = (signs[j] * w[j] - dot(basis.R[i], lean, i)) / basis.R[i, i]
            move[i] = dot(basis.Q[i], e, m) - lean[i]
        step = move[:k].copy()
        solve_coefficients(basis.R, k, step)
        t, blocker = _first_zero(basis, k, w, y, signs, step, 1.0)
        for i in range(k):
            y[basis.members[i]] += t * step[i]
            add_multiple(e, -t * move[i], basis.Q[i], m)
        if blocker >= 0:
            j = basis.members[blocker]
            if t > 0:
                barred.fill(False)
            y[j], signs[j], barred[j] = 0.0, 0.0, j == entered and t == 0
            remove(basis, k, blocker)
            k -= 1
            continue

        # The heaviest rows magnify the rounding of e, so correct it by the conditions themselves.
        for i in range(m):
            theta[i] = root[i] * e[i]
        for i in range(k):
            j = basis.members[i]
            lack = signs[j] * w[j] - dot(columns[j], theta, m)
            lean[i] = (lack - dot(basis.R[i], lean, i)) / basis.R[i, i]
            add_multiple(e, lean[i], basis.Q[i], m)
        for i in range(m):
            theta[i] = root[i] * e[i]
        entered, worst, side = -1, 2e-15 * np.sqrt(dot(theta, theta, m)), 0.0
        for j in range(n):
            if signs[j] == 0 and w[j] > 0 and lengths[j] > 0 and not barred[j]:
                pull = dot(columns[j], theta, m)
                excess = (abs(pull) - w[j] * (1 + 1e-13)) / lengths[j]
                if excess > worst:
                    entered, worst, side = j, excess, 1.0 if pull > 0 else -1.0
        if entered < 0:
            return
        signs[entered] = side
        k = _enter(columns, root, w, lengths, noise, basis, k, y, signs, entered)
        if signs[entered] == 0:  # it gains nothing, until the basis changes
            barred[entered] = True
        elif y[entered] != 0:
            barred.fill(False)


@mf.compiled
def _enter(
    columns: mf.Array, root: mf.Array, w: mf.Array, lengths: mf.Array, noise: mf.Array,
    basis: Basis, k: int, y: mf.Array, signs: mf.Array, j: int,
) -> int:  # fmt: skip
    """Add column j to the basis, and return the new size.

    If it depends on the members, trading it against them leaves the fit as it is. That goes on,
    in the direction that lowers the penalty, until one of them is 0.
    """
    m = len(root)
    column = np.empty(m)
    for i in range(m):
        column[i] = root[i] * columns[j, i]
    error = noise[j] * np.sqrt(dot(column, column, m)) / max(lengths[j], noise[j])
    while not append(basis, k, j, column, error):
        trade = basis.R[k, :k].copy()
        solve_coefficients(basis.R, k, trade)
        saving = 0.0  # in the members' penalty, for each unit that |yⱼ| grows
        for i in range(k):
            saving += signs[j] * trade[i] * signs[basis.members[i]] * w[basis.members[i]]
        grows = w[j] > 0 and saving > w[j] * (1 + 1e-11)
        direction = signs[j] if grows else -signs[j]
        for i in range(k):
            trade[i] *= -direction
        t, blocker = _first_zero(basis, k, w, y, signs, trade, np.inf if grows else abs(y[j]))
        for i in range(k):
            y[basis.members[i]] += t * trade[i]
        y[j] += t * direction
        leaving = j if blocker < 0 else basis.members[blocker]
        y[leaving] = signs[leaving] = 0.0
        if blocker < 0:
            return k
        remove(basis, k, blocker)
        k -= 1
    return k + 1


@mf.compiled
def _first_zero(
    basis: Basis, k: int, w: mf.Array, y: mf.Array, signs: mf.Array, step: mf.Array, t: float
) -> tuple[float, int]:
    """How far, up to t, the members can go along `step`, and which of them reaches 0 there."""
    blocker = -1
    for i in range(k):
        j = basis.members[i]
        if w[j] > 0 and signs[j] * step[i] < 0 and abs(y[j]) <= t * abs(step[i]):
            t, blocker = abs(y[j] / step[i]), i
    return t, blocker


@mf.compiled
def _subtract_fit(r: mf.Array, columns: mf.Array, y: mf.Array) -> None:
    for j in range(len(y)):
        if y[j] != 0:
            add_multiple(r, -y[j], columns[j], len(r))
