"""Jumps of one variable, which leave a basin or carry a good design along the front.

A jump that betters its parent in every objective is then tried across the front. Among whole
numbers two variables often change at once, since one alone would break a budget or a count.
"""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import Rows
from moframe_search.moves.base import Move

LONGEST, SHORTEST = 0.5, 0.02  # typical lengths, of the box
REDRAWN = 0.35  # the share of jumps to anywhere in the box, which find further pieces
REAL_GAIN = 1e-3  # of a range
HEIRS_PER_OBJECTIVE = 3


class Jumps(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._last: tuple[list[bytes], Rows, Rows] | None = None

    def propose(self, count: int) -> mf.Array:
        space, rng, rows = self.space, self.rng, self.board.centres()
        if len(rows) == 0:
            return np.empty((0, space.n))
        heirs = self._heirs(rows)
        # Variables that change along the front get more of the jumps.
        spread = np.ptp(self.ledger.U[rows], axis=0)[space.free] + 1e-9
        chances = 0.6 / len(spread) + 0.4 * spread**2 / (spread @ spread)
        parents, axes = rng.choice(rows, count), rng.choice(space.free, count, p=chances)
        lengths = LONGEST * (SHORTEST / LONGEST) ** rng.random(count) * rng.normal(size=count)
        U, each = self.ledger.U[parents], np.arange(count)
        U[each, axes] += np.where(
            space.whole[axes],
            np.sign(lengths) * np.maximum(np.abs(lengths), space.grain[axes]),
            lengths,
        )
        anywhere = rng.random(count) < REDRAWN
        U[each[anywhere], axes[anywhere]] = space.from_cube(rng.random(U.shape))[each, axes][
            anywhere
        ]
        if space.problem.has_integers:
            shaken = space.shake_whole(self.ledger.U[parents], 1.0, rng)
            stuck = space.choices[axes] | (space.snap(U) == self.ledger.U[parents]).all(axis=1)
            U[each[stuck], axes[stuck]] = shaken[each[stuck], axes[stuck]]
            U = space.shake_whole(U, 1 / space.n, rng)
        self._last = self._keys(U), parents, axes
        return np.vstack([heirs, U])

    def _heirs(self, leaders: Rows) -> mf.Array:
        ledger, none = self.ledger, np.empty((0, self.space.n))
        if self._last is None or len(self.board.leaders) == 0:
            return none
        designs, parents, axes = self._last
        rows = ledger.find(designs)
        gains = (ledger.F[parents] - ledger.F[rows]) / self.board.ranges
        better = (rows >= 0) & (ledger.violation[rows] == 0)
        better &= (gains.min(axis=1) >= 0) & (gains.max(axis=1) > REAL_GAIN)
        if not better.any():
            return none
        count = min(HEIRS_PER_OBJECTIVE * gains.shape[1], 12)
        heirs = ledger.U[leaders[mf.thin(ledger.F[leaders], max(count, gains.shape[1]), effort=50)]]
        order = np.flatnonzero(better)[np.argsort(gains[better].sum(axis=1))]
        heirs[:, axes[order]] = ledger.U[rows[order], axes[order]]
        return heirs
