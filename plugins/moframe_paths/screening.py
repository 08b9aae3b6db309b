"""Which columns of a wide matrix break their optimality conditions.

Nearly all are far from it. Single precision shows that in half the time, with a bound on its error,
and only the few columns in doubt are then correlated exactly.
"""

import numpy as np

import moframe as mf
from moframe_regression import Dense, Indices, System

LEAST_ENTRIES = 2**19  # a smaller matrix stays in the cache as it is


class Screen:
    def __init__(self, system: System) -> None:
        self._matrix, self._lengths, self._rough = system.matrix, system.lengths, None
        m, n = system.matrix.shape
        if isinstance(system.matrix, Dense) and m * n >= LEAST_ENTRIES:
            inverses = 1 / np.where(system.lengths > 0, system.lengths, 1)
            self._rough = np.empty_like(system.matrix.array, np.float32)
            np.multiply(system.matrix.array, inverses, out=self._rough)
            self._error = (m + 4) * float(np.finfo(np.float32).eps)  # of a product of unit vectors

    def correlate(self, residuals: mf.Array) -> tuple[mf.Array, mf.Array]:
        """Rough correlations of each row with every column, and a bound on each column's error."""
        if self._rough is None:
            return self._matrix.correlate(residuals), 0 * self._lengths
        size = float(np.sqrt(np.vecdot(residuals, residuals).max())) or 1.0
        cosines = (residuals / size).astype(np.float32) @ self._rough
        return cosines * (sizes := size * self._lengths), self._error * sizes

    def exactly(self, residuals: mf.Array, chosen: Indices) -> mf.Array:
        return residuals @ self._matrix.columns(chosen).T
