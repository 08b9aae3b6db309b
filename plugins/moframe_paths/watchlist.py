"""The rows that the fit may cross next, so that a pivot need not look at the others.

While y moves by at most ρ, a row whose residual exceeds ρ times its length stays on its side. The
lists are nested, and each is chosen from the one above. Short lists expire often and long ones
seldom, so the work for each pivot hardly grows with the number of rows.
"""

from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_paths.block import Signs
from moframe_paths.products import chosen_dots
from moframe_regression import Indices

SHRINK = 6  # from one list to the next


class _Level(NamedTuple):
    rows: Indices
    centre: mf.Array
    radius: float

    def room(self, y: mf.Array) -> float:
        return self.radius - float(np.linalg.norm(y - self.centre))


class Watchlist:
    def __init__(self, A: mf.Array, b: mf.Array, row_sizes: mf.Array, signs: Signs) -> None:
        """`signs` is the walk's own array, which it keeps up to date."""
        m, n = A.shape
        self._data = A, b, row_sizes, signs
        self._levels = [_Level(np.arange(m), np.zeros(n), np.inf)]
        self._usual = self._wanted = int(60 * n**0.5) + n

    def rows(self, y: mf.Array, outran: bool) -> tuple[Indices, float, bool]:
        """The rows to watch, how far y may move, and whether all rows were looked at.

        `outran` says that the last list did not reach even one pivot.
        """
        levels = self._levels
        self._wanted = 4 * self._wanted if outran else max(self._wanted // 2, self._usual)
        del levels[1 if outran else max(len(levels) - 1, 1) :]
        while len(levels) > 1 and levels[-1].room(y) < levels[-1].radius / 3:
            levels.pop()
        from_top = len(levels) == 1
        while len(rows := levels[-1].rows) > 2 * self._wanted:
            distances, count = (
                _distances(*self._data, rows, y),
                max(len(rows) // SHRINK, self._wanted),
            )
            radius = min(np.partition(distances, count)[count], levels[-1].room(y))
            levels.append(_Level(rows[distances <= radius], y.copy(), radius))
            if len(levels[-1].rows) == len(rows):
                break
        return levels[-1].rows, levels[-1].room(y), from_top


@mf.compiled
def _distances(
    A: mf.Array, b: mf.Array, row_sizes: mf.Array, signs: Signs, rows: Indices, y: mf.Array
) -> mf.Array:
    distances = chosen_dots(A, rows, y)
    for c, i in enumerate(rows):
        distances[c] = abs(b[i] - distances[c]) / (row_sizes[i] + 1e-300) if signs[i] else 0.0
    return distances
