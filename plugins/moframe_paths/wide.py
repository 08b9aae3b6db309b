"""Newton's model under a ridge, for more active columns than rows: solved through its dual.

With l2 > 0 each coefficient follows from its column's correlation with the dual point u, by soft
thresholding. The dual is smooth and piecewise quadratic in u, and so Newton's method on it needs a
system of only rows × rows (Li, Sun and Toh, SIAM Journal on Optimization 28, 2018).
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

import moframe as mf
from moframe_paths.active_set import L1, L2, LOWER, UPPER
from moframe_paths.quadratic import Step
from moframe_regression import Indices

MOST_STEPS = 100


class WideModel:
    """Columns without a ridge must have no limits. The dual point is orthogonal to them."""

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
        aim, free = fit + thetas / self.d, (self._columns[self._free] * root).T
        u = thetas - root * (free @ np.linalg.lstsq(free, thetas / root)[0])
        value, new = self._dual(u, aim, lam)
        for _ in range(MOST_STEPS):
            pieces = self._pieces(new)
            self._update_kernel(np.abs(pieces) == 1)
            system = self._kernel * np.outer(root, root / lam) + np.eye(len(u))
            shortfall = root * (aim - self.times(new)) - u / root
            solved = cho_solve(cho_factor(system, check_finite=False), np.c_[shortfall, free])
            levels = np.linalg.lstsq(free.T @ solved[:, 1:], free.T @ solved[:, 0])[0]
            step, t = root * (solved[:, 0] - solved[:, 1:] @ levels), 1.0
            while (trial := self._dual(u + t * step, aim, lam))[0] > value + 1e-13 * abs(
                value
            ) and t > 1e-9:
                t /= 2
            u, (value, new) = u + t * step, trial
            if t == 1 and (self._pieces(new) == pieces).all():
                break
        new[self._free] = levels
        return new, self.times(new) - fit, u

    def _dual(self, u: mf.Array, aim: mf.Array, lam: float) -> tuple[float, mf.Array]:
        """Its value, which is to be minimized, and the coefficients that belong to u."""
        l1, l2, pulls = lam * self.facts[L1], lam * self.facts[L2], self._columns @ u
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
        columns, signs = self._columns[changed], np.where(moving[changed], 1, -1)
        self._kernel += columns.T * (signs * self._inverse_l2[changed]) @ columns
        self._moving = moving
