"""Designs from all over the box: a Latin hypercube, or a small discrete space in random order."""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.moves.base import Move

MOST_LISTED = 10**6  # designs of a discrete space


class Scatter(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self.listed = listed = self.space.size <= MOST_LISTED and self.space.n <= 32
        self._order = self.rng.permutation(int(self.space.size)) if listed else None

    @property
    def used_up(self) -> bool:
        return self._order is not None and len(self._order) == 0

    def propose(self, count: int) -> mf.Array:
        space, rng = self.space, self.rng
        if self._order is not None:
            numbers, self._order = self._order[:count], self._order[count:]
            shape = np.where(space.whole, space.levels, 1).astype(int).tolist()
            return space.encode(
                space.problem.lower + np.column_stack(np.unravel_index(numbers, shape))
            )
        strata = rng.permuted(np.tile(np.arange(count), (space.n, 1)), axis=1).T
        return space.from_cube((strata + rng.random(strata.shape)) / count)
