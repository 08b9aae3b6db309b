"""LMP-L1 for 1 < p < 2: Newton's method at each λ, started from the answers nearby."""

from dataclasses import replace

import numpy as np

import moframe as mf
from moframe_paths.basis import empty_basis
from moframe_paths.method import History, Lagrangian
from moframe_paths.newton import descend
from moframe_regression import System

SMOOTHING = 1e-10  # the most that the last ε adds to the loss, relative to a typical loss
DECREMENT = 1e-11  # the last Newton decrement, in the same unit
MOST_STEPS, SLICE = 500, 20  # Ctrl-C is heard between slices


class PowersPath(Lagrangian):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        m, n = system.matrix.shape
        self._columns, self._basis = system.matrix.columns(), empty_basis(m, n)
        self._history = History(n)
        # A few gross outliers can make up the whole null loss, and the fit must still be accurate.
        moduli = np.abs(system.target[system.target != 0])
        typical = float(np.median(moduli)) ** system.p if len(moduli) else 1.0
        self._row_loss = (
            max(min(typical, system.null_loss / m), 1e-6 * system.null_loss / m) or typical
        )

    def at(self, lam: float) -> mf.Solution:
        system, m, p = self.system, len(self.system.target), self.system.p
        near, y = self._history.predict(lam)
        r = system.target - y @ self._columns
        least_epsilon = (SMOOTHING * self._row_loss) ** (1 / p)
        moved = float(np.linalg.norm((y - near) @ self._columns)) / m**0.5
        epsilon = max(0.01 * moved or 0.1 * self._row_loss ** (1 / p), least_epsilon)
        theta, lean = np.empty(m), r / np.hypot(r, epsilon) * (moved > 0)

        steps, converged = 0, False
        while not converged and steps < MOST_STEPS:
            mf.spend(0)  # heed the time limit
            more, epsilon, converged = descend(
                self._columns, system.target, p, lam * system.scales, system.lengths, system.noise,
                self._basis, y, theta, lean, epsilon, least_epsilon,
                DECREMENT * m * self._row_loss, SLICE,
            )  # fmt: skip
            steps += more
        parts = np.abs(y) * system.lengths
        y[parts <= 3 * least_epsilon * m**0.5] = 0  # what the smoothing leaves of a tie
        if lam == 0:
            y = self._least_penalty(y)
        self._history.add(lam, y)
        if converged:
            return mf.Solution(y, mf.Status.CONVERGED, steps, certificate=theta)
        message = "the columns are too nearly dependent for Newton's method to settle"
        return mf.Solution(y, mf.Status.LIMIT, steps, message=message, certificate=theta)

    def _least_penalty(self, y: mf.Array) -> mf.Array:
        """The best fit's values are unique, and the Lasso ends at their cheapest coefficients."""
        from moframe_paths.lasso import LassoPath

        if y.all():  # the active columns are independent, so there is no other way to that fit
            return y
        exact_fit = replace(self.system, target=y @ self._columns, p=2.0)
        return np.asarray(next(LassoPath(exact_fit).solve(np.zeros(1), np.full(1, np.inf))).X[0])
