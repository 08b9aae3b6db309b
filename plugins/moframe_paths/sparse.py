"""The Lasso on a large sparse matrix, whose active columns no dense factor could hold.

At each λ, coordinate descent solves the problem on a working set. The optimality conditions of all
columns then either hold, or enlarge the set.
"""

import numpy as np

import moframe as mf
from moframe_paths.coordinates import SLOPE_ERROR, columns_of, descend, screen, times
from moframe_paths.method import History, Lagrangian
from moframe_regression import Indices, Sparse, System

ROUNDING = 16 * mf.EPSILON
MOST_PASSES, SLICE = 20_000, 1000  # over the working set, for one λ
FIRST_REDUCTION = 1e-3  # of the error. A rough answer shows which columns the exact one needs


class SparsePath(Lagrangian):
    def __init__(self, system: System, error: float = 0.0) -> None:
        super().__init__(system, error)
        assert isinstance(system.matrix, Sparse)
        usable = system.lengths > system.noise
        unlimited = np.full(len(system.units), np.inf)
        self._A = columns_of(system.matrix, usable * system.lengths, -unlimited, unlimited)
        self._no_ridge = np.zeros(len(usable))
        self._history = History(len(system.scales))
        self._slack = ROUNDING * np.linalg.norm(system.target) * system.lengths
        self._residuals = system.target - system.free_span @ system.target @ system.free_span
        self._pulls = np.abs(system.matrix.correlate(self._residuals))
        """A bound on each column's correlation with the latest residuals."""
        paid = usable & (system.scales > 0)
        self._null_from = 2 * float(np.max(self._pulls[paid] / system.scales[paid], initial=0))

    def at(self, lam: float) -> mf.Solution:
        """Approach a distant λ in steps, which keep the support small and λ = 0 lexicographic."""
        passes = 0
        while True:
            above = min(self._history.next_above(lam), self._null_from)
            step = above / (2 if above > 1e-3 * self._null_from else 10)
            target = step if step > max(lam, 1e-10 * self._null_from) else lam
            solution = self._descend(target)
            passes = solution.iterations = passes + solution.iterations
            if target == lam or not solution.status.solved:
                return solution

    def _descend(self, lam: float) -> mf.Solution:
        system, mu = self.system, lam / 2
        _, y = self._history.predict(lam)
        used = np.flatnonzero(y)
        passes, chosen = 0, self._screen(mu, y, system.target - times(self._A, used, y[used]))[0]
        while True:
            mf.spend(0)  # heed the time limit
            more, holds, r = descend(
                self._A, chosen, system.target, mu, system.scales, self._no_ridge,
                self._slack_at(mu), y, SLICE, 0.0 if passes else FIRST_REDUCTION,
            )  # fmt: skip
            passes += more
            chosen, missed = self._screen(mu, y, r)
            if holds and not missed:
                self._history.add(lam, y)
                return mf.Solution(y, mf.Status.CONVERGED, passes, certificate=2 * r)
            if passes >= MOST_PASSES:
                message = "the active columns are too nearly dependent for the sparse method"
                return mf.Solution(y, mf.Status.LIMIT, passes, message=message)

    def _screen(self, mu: float, y: mf.Array, r: mf.Array) -> tuple[Indices, bool]:
        moved = float(np.square(r - self._residuals).sum()) ** 0.5
        self._residuals = r
        return screen(self._A, r, moved, mu, self.system.scales, self._slack_at(mu), y, self._pulls)

    def _slack_at(self, mu: float) -> mf.Array:
        return np.asarray(self._slack + SLOPE_ERROR * self.error * mu * self.system.scales)
