"""Mixes of neighbouring leaders, which fill a piece of the front at one evaluation each."""

import numpy as np

import moframe as mf
from moframe_search.moves.base import Move

FAR = 0.2  # the chance of any partner, to step across a gap
BEYOND = 0.15  # the chance of going on past an end, where a further piece may lie


class Blends(Move):
    def propose(self, count: int) -> mf.Array:
        board, rng, k = self.board, self.rng, self.board.problem.n_obj
        rows = board.centres()
        if len(rows) < 2:
            return np.empty((0, self.space.n))
        U, F = self.ledger.U[rows], board.scaled(self.ledger.F[rows])
        centres = rng.integers(len(rows), size=count)
        squares = np.vecdot(F, F)
        nearest = np.argsort(squares - 2 * F[centres] @ F.T, axis=1)[:, 1 : 2 * k]
        trials = U[centres]
        for _ in range(min(k - 1, 3)):
            partners = nearest[np.arange(count), rng.integers(nearest.shape[1], size=count)]
            far = rng.random(count) < FAR
            partners[far] = rng.integers(len(rows), size=np.count_nonzero(far))
            shares = rng.normal(0.2, 0.3 + 0.3 * far)[:, None]
            trials = trials + shares * (U[partners] - U[centres])
        trials = np.where(self.space.choices, U[centres], trials)
        beyond = np.flatnonzero(rng.random(count) < BEYOND)
        ends, others = U[F.argmin(axis=0)[rng.integers(k, size=len(beyond))]], trials[beyond]
        reached = ends + rng.random((len(beyond), 1)) * (ends - others)
        trials[beyond] = np.where(self.space.choices, ends, reached)
        return trials
