"""A population in the manner of NSGA-II (Deb et al., 2002), which finds new basins and pieces.

It starts from a sample of its own and takes only some mates from the leaders, so that it does not
collapse into their basin. With constraints a second population ignores them, and so crosses
infeasible ground (Tian et al., IEEE Transactions on Evolutionary Computation 25, 2021).
"""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import Rows
from moframe_search.moves.base import Move

FEWEST, MOST = 12, 100  # members; between these, the root of a sixth of the budget
GUESTS = 0.15  # the share of mates that are leaders
DIFFERENTIAL = 0.2  # the share of children that step along the difference of two members
CROSSOVER_INDEX, MUTATION_INDEX = 15, 20  # the higher, the nearer a child is to its parent


class Evolution(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self.size = int(np.clip((board.horizon / 6) ** 0.5, FEWEST, MOST))
        count = 2 if self.ledger.n_inequalities else 1
        self._populations: list[Rows] = [np.empty(0, np.intp)] * count
        self._children: list[bytes] = []

    def propose(self, count: int) -> mf.Array:
        rows = self.ledger.find(self._children)
        rows = rows[rows >= 0]
        rows = rows[self.ledger.violation[rows] < np.inf]
        self._populations = [
            self._survivors(np.union1d(members, rows), constrained=i == 0)
            for i, members in enumerate(self._populations)
        ]
        if len(self._populations[0]) < 4:
            U = self.space.from_cube(self.rng.random((self.size, self.space.n)))
        else:
            each = self.size // len(self._populations)
            U = np.vstack([self._offspring(members, each) for members in self._populations])
        self._children = self._keys(U)
        return U

    def _survivors(self, rows: Rows, constrained: bool) -> Rows:
        """Best first: by violation, by rank of dominance, and by the room around each."""
        from moocore import pareto_rank

        if len(rows) == 0:
            return rows
        F = self.board.floors.lifted(self.ledger.F[rows])
        skipped = ~np.isfinite(F.sum(axis=1))  # their objectives, for a broken limit
        violation = self.ledger.violation[rows] * (constrained | skipped)
        F = np.where(skipped[:, None], 0, F)
        ranks, room, met = np.zeros(len(rows)), np.zeros(len(rows)), violation == 0
        if met.any():
            ranks[met] = pareto_rank(F[met])
            for column in F.T:
                order = np.lexsort((column, ranks, ~met))
                ordered, edges = column[order], np.diff(ranks[order], prepend=-1, append=-1) != 0
                gaps = (np.roll(ordered, -1) - np.roll(ordered, 1)) / (np.ptp(column[met]) + 1e-300)
                room[order] += np.where(edges[:-1] | edges[1:], np.inf, gaps)
        return rows[np.lexsort((-room, ranks, violation))[: self.size]]

    def _offspring(self, members: Rows, count: int) -> mf.Array:
        space, rng, leaders = self.space, self.rng, self.board.leaders
        shape = count, space.n
        parents = members[rng.integers(len(members), size=(2, 3, count)).min(axis=0)]
        if len(leaders):
            guests = rng.random(count) < GUESTS
            parents[1, guests] = rng.choice(leaders, np.count_nonzero(guests))
        first, second, third = self.ledger.U[parents]

        # Simulated binary crossover, in half of the variables.
        chance = rng.random(shape)
        spread = np.where(chance < 0.5, 2 * chance, 0.5 / (1 - chance)) ** (
            1 / (CROSSOVER_INDEX + 1)
        )
        spread = np.where(space.choices, 1, spread) * rng.choice([-1, 1], shape)
        U = np.where(
            rng.random(shape) < 0.5, (first + second + spread * (first - second)) / 2, first
        )
        differential = (rng.random((count, 1)) < DIFFERENTIAL) & ~space.choices
        U = np.where(differential, first + 0.5 * (second - third), U)

        # Polynomial mutation, of one variable on average.
        chance = rng.random(shape)
        shift = np.sign(chance - 0.5) * (
            1 - (1 - np.abs(2 * chance - 1)) ** (1 / (MUTATION_INDEX + 1))
        )
        U += shift * (rng.random(shape) < 1 / space.n) * ~space.choices
        return space.shake_whole(U, 0.7 / space.n, rng)
