"""The Lasso on a large sparse matrix, whose active columns no dense factor could hold.

At each λ, coordinate descent on a working set finds the support, and conjugate gradients finish
where it is slow. The optimality conditions of all columns then either hold, or enlarge the set.
"""

import numpy as np

import moframe as mf
from moframe_paths.coordinates import Columns, descend
from moframe_paths.method import History, Lagrangian
from moframe_regression import Sparse, System

TOLERANCE = 2e-11  # of a correlation, relative to its bound
ROUNDING = 16 * float(np.finfo(float).eps)
MOST_PASSES, SLICE = 20_000, 1000  # over the working set, for one λ


class SparsePath(Lagrangian):
    def __init__(self, system: System, null_loss: float) -> None:
        super().__init__(system, null_loss)
        assert isinstance(system.matrix, Sparse)
        self._matrix = system.matrix
        self._history = History(len(system.scales))
        self._slack = ROUNDING * np.linalg.norm(system.target) * system.lengths
        self._usable = system.lengths > system.noise
        rest = system.target - system.free_span @ system.target @ system.free_span
        self._pulls = np.abs(system.matrix.correlate(rest))
        paid = self._usable & (system.scales > 0)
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
        system, matrix = self.system, self._matrix
        _, y = self._history.predict(lam)
        bounds = lam / 2 * system.scales
        tolerances = TOLERANCE * bounds + self._slack
        working = self._usable & ((y != 0) | (self._pulls >= 0.9 * bounds))
        passes, missed = 0, True
        while missed and passes < MOST_PASSES:
            chosen = np.flatnonzero(working)
            entries, values = matrix.entries[:, chosen], y[chosen]
            columns = Columns(
                entries.indptr.astype(np.uint64), entries.indices.astype(np.uint32), entries.data,
                matrix.means[chosen], matrix.ones @ entries, system.lengths[chosen] ** 2, matrix.ones,
            )  # fmt: skip
            more, r = descend(
                columns, system.target, bounds[chosen], tolerances[chosen], values, SLICE
            )
            y[chosen], passes = values, passes + more
            self._pulls = np.abs(matrix.correlate(r))
            outside = self._usable & ~working & (self._pulls > bounds + tolerances)
            missed = more >= SLICE or bool(outside.any())
            working |= outside
        if missed:
            message = "the active columns are too nearly dependent for the sparse method"
            return mf.Solution(y, mf.Status.LIMIT, passes, message=message)
        y[np.abs(y) * system.lengths**2 <= self._slack] = 0
        self._history.add(lam, y)
        return mf.Solution(y, mf.Status.CONVERGED, passes)
