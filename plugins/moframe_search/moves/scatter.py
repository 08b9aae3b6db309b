"""Designs from all over the box: a Latin hypercube, or a small discrete space in random order."""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.moves.base import Move

MOST_LISTED = 10**6  # designs of a discrete space
SPARES, MOST_SPARES = 20, 500  # draws for each design that may break a constraint, and in all


class Scatter(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self.listed = listed = self.space.size <= MOST_LISTED and self.space.n <= 32
        self._order = self.rng.permutation(int(self.space.size)) if listed else None

    @property
    def used_up(self) -> bool:
        return self._order is not None and len(self._order) == 0

    def propose(self, count: int) -> mf.Array:
        space, rng, problem = self.space, self.rng, self.space.problem
        if self._order is not None:
            found = np.empty((0, space.n))
            while len(found) < count and len(self._order):
                numbers, self._order = self._order[:count], self._order[count:]
                shape = np.where(space.whole, space.levels, 1).astype(int).tolist()
                X = problem.lower + np.column_stack(np.unravel_index(numbers, shape))
                found = np.vstack([found, X[problem.are_designs(X)]])
            return space.encode(found)
        strata = rng.permuted(np.tile(np.arange(count), (space.n, 1)), axis=1).T
        U = space.from_cube((strata + rng.random(strata.shape)) / count)
        if problem.has_design_constraints:
            # Moved onto the constraints, most would lie on their edge. So others are tried first.
            spares = space.from_cube(rng.random((min(SPARES * count, MOST_SPARES), space.n)))
            spares = spares[self._allowed(spares)]
            rows = np.flatnonzero(~self._allowed(U))[: len(spares)]
            U[rows] = spares[: len(rows)]
        return U

    def _allowed(self, U: mf.Array) -> np.ndarray:
        return self.space.problem.are_designs(self.space.in_box(U))
