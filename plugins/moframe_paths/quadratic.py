"""The model that a Newton step minimizes: a weighted least-squares loss, with the true penalty.

With curvatures d and the loss's slopes −θ, it is ½ Σ d·(AΔ)² − θ·AΔ + λ·penalty(y + Δ) on a working
set of columns. Its residual θ − d·AΔ is a feasible dual point for those columns, whatever d is. So
a model may serve several steps, and several λ.
"""

from functools import cached_property, reduce

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

import moframe as mf
from moframe_paths.active_set import L1, L2, LENGTH, LOWER, NOISE, PLAIN_LENGTH, UPPER, minimize
from moframe_paths.basis import Basis, empty_basis
from moframe_paths.coordinates import SLOPE_ERROR, Columns, descend, times, weighted_part
from moframe_paths.products import solve_coefficients, solve_coordinates
from moframe_regression import Indices

LEAST_PIVOT = 1e-6  # of the Gram matrix's diagonal; below it the columns themselves are factored
DAMPING = 1e-12  # on that diagonal, so that dependent candidates do not stop its factorization
BLOCK = 2**16  # entries that are weighted at a time
MOST_PASSES = 2000
MOST_DUAL_STEPS = 100
FORCING = 1e-3  # the share of its error that an early step leaves, as the model is only a model

Step = tuple[mf.Array, mf.Array, mf.Array]
"""The new y, the change in the fit, and the dual point."""


class DenseModel:
    """By active sets: on a Cholesky factor of the Gram matrix, or on the weighted columns.

    The first `leading` columns are likely to move. Their part of that factor is their QR basis.
    """

    def __init__(self, columns: mf.Array, chosen: Indices, leading: int, facts: mf.Array) -> None:
        self.chosen, self.leading, self.facts, self._columns = chosen, leading, facts, columns
        self._size = 0
        self._has_ridge = bool(facts[L2].any())
        self._noise = facts[NOISE].copy()

    def weigh(self, d: mf.Array) -> None:
        self.d = d
        self._root = np.sqrt(d)
        self._factored_at = (np.nan, False)
        self._gram: mf.Array | None = None

    def times(self, y: mf.Array) -> mf.Array:
        return np.asarray(y.dot(self._columns))

    def minimize(self, thetas: mf.Array, y: mf.Array, lam: float, exactly: bool) -> Step:
        """The dual point `is_exact` if it is feasible to rounding, as it is with `exactly`."""
        negligible = 2e-15 * float(thetas.dot(thetas)) ** 0.5
        if (key := (lam * self._has_ridge, exactly)) != self._factored_at:
            self._factored_at = key
            if exactly or not self._factor_gram(lam):
                self._factor_columns(lam)
        if not exactly and self._basis is self._compact:
            new, step = y.copy(), self._columns.dot(thetas)
            self._size, clear, self.is_exact = minimize_on_factor(
                self._rows, self.facts, lam, negligible, *self._basis, self._size, new, step
            )
            if clear:
                change = self.times(step)
                return new, change, thetas - self.d * change
            self._factor_columns(lam)

        new, e, self.is_exact = y.copy(), thetas / self._root, True
        e = np.append(e, -np.sqrt(lam * self.facts[L2]) * y) if self._has_ridge and lam > 0 else e
        self._size = minimize(
            self._rows, self.facts, lam, negligible, self._basis, self._size, new, e
        )
        return new, self.times(new - y), self._root * e[: len(thetas)]

    def _factor_gram(self, lam: float) -> bool:
        if self._gram is None:
            self._gram = weighted_gram(self._columns, self._root)
        gram = self._gram.copy()
        _measure(gram.ravel()[:: len(gram) + 1], self.facts, lam, self._noise)
        upper, failed = lapack.dpotrf(gram.T, overwrite_a=1)
        self._rows = upper.T
        self._basis = self._compact
        self._size = -self.leading
        return not failed

    def _factor_columns(self, lam: float) -> None:
        self._rows = self._columns * self._root
        _measure(np.vecdot(self._rows, self._rows), self.facts, lam, self._noise)
        if self._has_ridge and lam > 0:
            self._rows = np.hstack([self._rows, np.diag(np.sqrt(lam * self.facts[L2]))])
        self._basis = empty_basis(*self._rows.shape[::-1])
        self._size = 0

    @cached_property
    def _compact(self) -> Basis:
        return empty_basis(len(self.chosen), len(self.chosen))


def weighted_gram(
    columns: mf.Array, roots: mf.Array, chosen: Indices | slice = slice(None)
) -> mf.Array:
    """That of the chosen columns, with each row times its root."""
    n = len(columns) if isinstance(chosen, slice) else len(chosen)
    step = max(BLOCK // n, 4 * n)
    spans = (slice(first, first + step) for first in range(0, len(roots), step))
    blocks = (columns[chosen, rows] * roots[rows] for rows in spans)
    return np.asarray(reduce(np.add, (block.dot(block.T) for block in blocks)))


@mf.compiled
def _measure(squares: mf.Array, facts: mf.Array, lam: float, noise: mf.Array) -> None:
    """Add the ridge to the weighted columns' squares, and note their lengths and rounding."""
    for j in range(len(squares)):
        squares[j] = (squares[j] + lam * facts[L2, j]) * (1 + DAMPING)
        facts[LENGTH, j] = np.sqrt(squares[j]) + 1e-300
        facts[NOISE, j] = noise[j] / max(facts[PLAIN_LENGTH, j], noise[j]) * facts[LENGTH, j]


@mf.compiled
def minimize_on_factor(
    L: mf.Array, facts: mf.Array, lam: float, negligible: float, Q: mf.Array, R: mf.Array,
    members: Indices, noise: mf.Array, k: int, y: mf.Array, step: mf.Array,
) -> tuple[int, bool, bool]:  # fmt: skip
    """`step` comes in as Aᵀθ. A negative k asks for a new basis of the first −k columns.

    Returns the size of the basis, whether its pivots are clear, and whether the step is exact.
    """
    n, clear = len(y), True
    for i in range(-k):
        Q[i].fill(0.0)
        Q[i, i], members[i], noise[i] = 1.0, i, facts[NOISE, i]
        for j in range(i + 1):
            R[i, j] = L[i, j]
    for j in range(n):
        step[j] -= lam * facts[L2, j] * y[j]
    solve_coordinates(L, n, step)
    e = step.copy()
    k = minimize(L, facts, lam, negligible, Basis(Q, R, members, noise), abs(k), y, e)
    for i in range(k):
        clear &= R[i, i] ** 2 > LEAST_PIVOT * facts[LENGTH, members[i]] ** 2

    travelled, exact = 0.0, True
    for j in range(n):  # the change in y has lost the digits that heavy rows need
        step[j] -= e[j]
    solve_coefficients(L, n, step)
    for j in range(n):
        travelled += abs(step[j]) * facts[LENGTH, j]
    for j in range(n):
        length = facts[LENGTH, j]
        slope = lam * (facts[L1, j] + facts[L2, j] * abs(y[j]))
        error = length * (DAMPING * abs(step[j]) * length + 4 * mf.EPSILON * travelled)
        is_free = facts[L1, j] + facts[L2, j] == 0 and facts[UPPER, j] == -facts[LOWER, j] == np.inf
        exact &= is_free or error <= 1e-11 * slope + 2 * negligible * facts[PLAIN_LENGTH, j]
    return k, clear, exact


class SparseModel:
    """By coordinate descent, as no dense factor could hold the active columns."""

    def __init__(
        self, A: Columns, chosen: Indices, leading: int, facts: mf.Array, error: float
    ) -> None:
        self.chosen, self.leading, self.facts = chosen, leading, facts
        self._all = A
        self._error = error
        self._own = np.arange(len(chosen))

    def weigh(self, d: mf.Array) -> None:
        self.d, self._root = d, np.sqrt(d)
        self._A = weighted_part(self._all, self.chosen, self._root)

    def times(self, y: mf.Array) -> mf.Array:
        return times(self._all, self.chosen, y)

    def minimize(self, thetas: mf.Array, y: mf.Array, lam: float, exactly: bool) -> Step:
        new = y.copy()
        b = thetas / self._root + self._root * self.times(y)
        facts = self.facts
        slack = 16 * mf.EPSILON * np.linalg.norm(self._root * b) * facts[PLAIN_LENGTH]
        slack += SLOPE_ERROR * self._error * lam * (facts[L1] + facts[L2] * np.abs(y))
        reduction = 0.0 if exactly or self._error else FORCING
        passes, self.is_exact, r = descend(
            self._A, self._own, b, lam, facts[L1], facts[L2], slack, new, MOST_PASSES, reduction
        )
        # An unfinished residual is no dual point, and must not pass for one.
        return new, self.times(new - y), self._root * r if passes < MOST_PASSES else np.nan * r


class WideModel:
    """Through its dual, under a ridge with more active columns than rows.

    With l2 > 0 each coefficient follows from its column's correlation with the dual point u, by
    soft thresholding. The dual is smooth and piecewise quadratic in u, and so Newton's method on it
    needs a system of only rows × rows (Li, Sun and Toh, SIAM Journal on Optimization 28, 2018).
    Columns without a ridge must have no limits. The dual point is orthogonal to them.
    """

    is_exact = True

    def __init__(self, columns: mf.Array, chosen: Indices, leading: int, facts: mf.Array) -> None:
        self.chosen, self.leading, self.facts, self._columns = chosen, leading, facts, columns
        self._free = np.flatnonzero(facts[L2] == 0)
        self._inverse_l2 = 1 / np.where(facts[L2] > 0, facts[L2], np.inf)
        self._moving = np.zeros(len(chosen), bool)
        self._kernel = np.zeros((columns.shape[1],) * 2)
        """Σ column·columnᵀ/l2 over the moving columns."""

    def weigh(self, d: mf.Array) -> None:
        self.d, self._root = d, np.sqrt(d)

    def times(self, y: mf.Array) -> mf.Array:
        return y @ self._columns

    def minimize(self, thetas: mf.Array, y: mf.Array, lam: float, exactly: bool) -> Step:
        fit, root = self.times(y), self._root
        aim = fit + thetas / self.d
        free = (self._columns[self._free] * root).T
        u = thetas - root * (free @ np.linalg.lstsq(free, thetas / root)[0])
        value, new = self._dual(u, aim, lam)
        for _ in range(MOST_DUAL_STEPS):
            pieces = self._pieces(new)
            self._update_kernel(np.abs(pieces) == 1)
            system = self._kernel * np.outer(root, root / lam) + np.eye(len(u))
            shortfall = root * (aim - self.times(new)) - u / root
            solved = cho_solve(cho_factor(system, check_finite=False), np.c_[shortfall, free])
            levels = np.linalg.lstsq(free.T @ solved[:, 1:], free.T @ solved[:, 0])[0]
            step = root * (solved[:, 0] - solved[:, 1:] @ levels)
            t = 1.0
            ceiling = value + 1e-13 * abs(value)
            while (trial := self._dual(u + t * step, aim, lam))[0] > ceiling and t > 1e-9:
                t /= 2
            u, (value, new) = u + t * step, trial
            if t == 1 and (self._pieces(new) == pieces).all():
                break
        new[self._free] = levels
        return new, self.times(new) - fit, u

    def _dual(self, u: mf.Array, aim: mf.Array, lam: float) -> tuple[float, mf.Array]:
        """Its value, which is to be minimized, and the coefficients that belong to u."""
        l1 = lam * self.facts[L1]
        l2 = lam * self.facts[L2]
        pulls = self._columns @ u
        y = (pulls - np.clip(pulls, -l1, l1)) * self._inverse_l2 / lam
        y = np.clip(y, self.facts[LOWER], self.facts[UPPER])
        conjugate = pulls @ y - np.abs(y) @ l1 - (y * y) @ l2 / 2
        return float(u @ (u / (2 * self.d) - aim) + conjugate), y

    def _pieces(self, y: mf.Array) -> mf.Array:
        """±1 for a coefficient that moves with u, 0 for one at 0, and ±2 for one at a limit."""
        facts = self.facts
        signs = np.where(facts[L1] > 0, np.sign(y), facts[L2] > 0)
        return np.where(y <= facts[LOWER], -2, np.where(y >= facts[UPPER], 2, signs))

    def _update_kernel(self, moving: mf.Array) -> None:
        changed = np.flatnonzero(moving != self._moving)
        columns = self._columns[changed]
        signs = np.where(moving[changed], 1, -1)
        self._kernel += columns.T * (signs * self._inverse_l2[changed]) @ columns
        self._moving = moving
