"""The path of least moduli or of a quantile, as a log of simplex pivots.

Ties in the data would let the simplex method cycle, so it walks on a target that is perturbed by
1e-12. That only chooses among tied vertices: each answer is computed from the true target.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_paths.basis import Signs
from moframe_paths.method import grouped
from moframe_paths.products import chosen_dots
from moframe_paths.simplex import FINISHED, OUTRAN, PAUSED, vertex, walk
from moframe_regression import Indices, System, tilt

PERTURBATION = 1e-12
STAGE = 100  # pivots between fresh factorizations
SHRINK = 6  # from one watchlist to the next


class ModuliPath:
    def __init__(self, system: System) -> None:
        self.system, b = system, system.target
        m, n = system.matrix.shape
        self._sizes = 2.0 ** np.frexp(system.lengths * m**0.5)[1]  # powers of 2 round nothing
        self._A = np.divide(system.matrix.rows(slice(None)), self._sizes, order="C")
        self._tilt = tilt(system.loss)
        self._size = float(system.loss.total(np.zeros(2), np.array([-0.5, 0.5]), None))
        """The loss is size·(|r| + tilt·r)."""
        self._w = system.scales / self._sizes / self._size
        self._noise = system.noise / self._sizes * m**0.5
        self._noise[system.lengths == 0] = 1
        self._row_sizes = np.sqrt(np.vecdot(self._A, self._A))

        typical = float(np.median(np.abs(b[b != 0]))) if b.any() else 1.0
        jitter = np.random.default_rng(0).uniform(-PERTURBATION, PERTURBATION, m)
        self._b = b + jitter * (np.abs(b) + typical)
        self._first = np.concatenate([np.sign(self._b), np.zeros(n)]).astype(np.int8)
        self._signs, self._spare = self._first.copy(), STAGE
        self._watchlist = Watchlist(self._A, self._b, self._row_sizes, self._signs)
        self._y, self._pull = np.zeros((2, n))
        self._finished = False
        self._log = [(np.array([np.inf]), np.zeros(1), np.empty((0, 3), np.intp))]
        """For each vertex its greatest λ and its penalty, and the pivots that lead to them."""

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        return grouped(self._in_turn(lambdas, caps), self.system)

    def _in_turn(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solution]:
        capped, caps = caps < np.inf, caps / self._size
        self._extend(lambdas[~capped].min(initial=np.inf), np.inf)
        for lam, cap in zip(lambdas[capped].tolist(), caps[capped].tolist(), strict=True):
            self._extend(lam, cap)
        greatest, penalties, pivots = self._whole_log()
        by_lambda = np.searchsorted(-greatest, -lambdas) - 1
        by_cap = np.searchsorted(penalties, caps, side="right")
        for lam, cap, t, over in zip(
            lambdas, caps, by_lambda.tolist(), by_cap.tolist(), strict=True
        ):
            if t < over:
                y, theta = self._vertex(pivots[:t], lam)
            else:  # the cap cuts the edge that leads to vertex `over`
                for t in range(over, 0, -1):  # the log's penalties are those of the perturbed walk
                    y, _ = self._vertex(pivots[: t - 1], greatest[t])
                    beyond, theta = self._vertex(pivots[:t], greatest[t])
                    below, above = self.system.penalties(np.array([y, beyond])) / self._size
                    if below <= cap:
                        break
                y += (beyond - y) * np.interp(cap, [below, max(above, below)], [0, 1])
            yield mf.Solution(y, mf.Status.CONVERGED, t, certificate=theta)

    def knots(self) -> tuple[mf.Array, mf.Array]:
        self._extend(0.0, np.inf)
        greatest, _, pivots = self._whole_log()
        least = np.append(greatest[1:], 0)
        on_path = np.flatnonzero(least < np.inf)
        return least[on_path], np.array([self._vertex(pivots[:t], 0.0)[0] for t in on_path])

    def _vertex(self, pivots: Indices, lam: float) -> tuple[mf.Array, mf.Array]:
        signs, (m, n) = _replay(self._first, pivots), self._A.shape
        y = np.empty(n)
        theta = signs[:m].astype(float) + self._tilt
        on_fit = np.flatnonzero(signs[:m] == 0)
        vertex(self._A, self.system.target, self._w, signs, on_fit, lam, y, theta)
        parts = np.abs(y)
        y[parts <= 1e-14 * parts.max()] = 0  # a tie leaves a coefficient active at 0
        return y / self._sizes, theta * self._size

    def _whole_log(self) -> tuple[mf.Array, mf.Array, Indices]:
        greatest, penalties, pivots = map(np.concatenate, zip(*self._log, strict=True))
        self._log = [(greatest, np.maximum.accumulate(penalties), pivots)]
        return self._log[0]

    def _extend(self, least_lambda: float, cap: float) -> None:
        (m, n), outran = self._A.shape, False
        for _ in range(1000 + 10 * (m + n)):
            lam, penalty = self._log[-1][0][-1], self._log[-1][1][-1]
            if self._finished or (lam < np.inf and (lam <= least_lambda or penalty >= cap)):
                return
            mf.spend(0)  # heed the time limit
            lambdas, penalties = np.empty((2, STAGE))
            pivots = np.empty((STAGE, 3), np.intp)
            watched, radius, renewed = self._watchlist.rows(self._y, outran)
            if renewed:  # and so rounding cannot pile up
                self._pull = (self._signs[:m] + self._tilt) @ self._A
            count, outcome = walk(
                self._A, self._b, self._w, self._row_sizes, self._noise, watched, radius,
                self._spare, self._signs, self._y, self._pull, lam, least_lambda, cap,
                lambdas, penalties, pivots,
            )  # fmt: skip
            self._finished = outcome == FINISHED
            outran = outcome == OUTRAN and count == 0
            if count:
                self._log.append(
                    (lambdas[:count].copy(), penalties[:count].copy(), pivots[:count].copy())
                )
            elif outcome == PAUSED:
                self._spare *= 2
        raise ArithmeticError("rounding keeps the simplex method from making progress")


@mf.compiled
def _replay(first: Signs, pivots: Indices) -> Signs:
    signs = first.copy()
    for t in range(len(pivots)):
        signs[pivots[t, 0]], signs[pivots[t, 2]] = pivots[t, 1], 0
    return signs


class _Level(NamedTuple):
    rows: Indices
    centre: mf.Array
    radius: float

    def room(self, y: mf.Array) -> float:
        return self.radius - float(np.linalg.norm(y - self.centre))


class Watchlist:
    """The rows that the fit may cross next, so that a pivot need not look at the others.

    While y moves by at most ρ, a row whose residual exceeds ρ times its length stays on its side.
    The lists are nested, and each is chosen from the one above. Short lists expire often and long
    ones seldom, so the work for each pivot hardly grows with the number of rows.
    """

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
            distances = _distances(*self._data, rows, y)
            count = max(len(rows) // SHRINK, self._wanted)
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
