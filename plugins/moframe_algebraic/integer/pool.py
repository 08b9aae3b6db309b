"""The best designs that are known, from which each subproblem gets its incumbent.

The pool is improved by Pareto local search (Paquete, Chiarandini and Stützle, 2004), but only
around the subproblem at hand. A neighbour costs a millionth of a solve, and is often its answer.
"""

from collections.abc import Sequence

import moocore
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import moframe as mf
from moframe_algebraic.program import Program, row_kinds

NEAREST = 8  # members, whose neighbours must all have been seen before a solve
MOST_EXPANSIONS = 50  # for one solve
MOST_MOVES = 600  # whose pairs take about as long as the shortest solve
MOST_CELLS = 10**6  # of the table of each move's effect on each row


class Pool:
    def __init__(self, program: Program) -> None:
        self._program = program
        pure = program.linear and program.integers.all()
        self._neighbourhood = Neighbourhood(program) if pure else None
        self._designs: list[mf.Array] = []
        self._F, self._explored = np.empty((0, len(program.C))), np.empty(0, bool)

    def add(self, designs: Sequence[mf.Array]) -> None:
        program = self._program
        Z = np.where(program.integers, np.round(designs), designs)
        self._merge(Z[program.excesses(Z) <= 0])

    def starts(self, subproblem: mf.Subproblem) -> list[mf.Array]:
        """The best member under the caps. Continuous variables may bring another one there."""
        if not self._designs:
            return []
        if self._neighbourhood:
            self._expand(self._neighbourhood, subproblem)
        count = 1 if self._program.integers.all() else 3
        return [self._designs[i] for i in self._by_distance(subproblem)[:count]]

    def _expand(self, neighbourhood: "Neighbourhood", subproblem: mf.Subproblem) -> None:
        for _ in range(MOST_EXPANSIONS):
            order = self._by_distance(subproblem)
            explored = self._explored[order[:NEAREST]]
            if explored.all():
                return
            member = order[explored.argmin()]
            self._explored[member] = True
            rivals = self._F[order[: 4 * NEAREST]]
            self._merge(neighbourhood.of(self._designs[member], rivals))

    def best(self, subproblem: mf.Subproblem) -> mf.Array | None:
        """Of the members that meet the caps."""
        rows = np.flatnonzero((subproblem.caps >= self._F).all(axis=1))
        values = (self._F[rows] @ subproblem.W.T + subproblem.c).max(axis=1)
        return self._designs[rows[values.argmin()]] if len(rows) else None

    def around(self, subproblem: mf.Subproblem) -> list[mf.Array]:
        """The members on both sides of the caps: the best within them, and the nearest beyond."""
        excess = ((self._F - subproblem.caps) / self._program.objective_sizes).max(axis=1)
        within = [i for i in self._by_distance(subproblem) if excess[i] <= 1e-12]
        beyond = [i for i in np.argsort(excess) if excess[i] > 1e-12]
        return [self._designs[i] for i in within[:1] + beyond[:1]]

    def _by_distance(self, subproblem: mf.Subproblem) -> NDArray[np.intp]:
        """The members, by how far they are from meeting the caps and beating the best that does."""
        F, sizes = self._F, self._program.objective_sizes
        values = (F @ subproblem.W.T + subproblem.c).max(axis=1)
        beyond = ((F - subproblem.caps) / sizes).max(axis=1)
        best = values[beyond <= 1e-12].min(initial=np.inf)
        behind = (values - best) / (subproblem.W @ sizes).max()
        return np.lexsort([(F / sizes).sum(axis=1), np.maximum(np.maximum(beyond, behind), 0)])

    def _merge(self, Z: mf.Array) -> None:
        if len(Z) == 0:
            return
        F = np.vstack([self._F, self._program.objectives(Z)])
        kept, old = moocore.is_nondominated(F), len(self._F)
        if kept[old:].any():
            designs = [*self._designs, *Z]
            self._designs = [designs[i] for i in np.flatnonzero(kept)]
            self._F, self._explored = F[kept], np.pad(self._explored, (0, len(Z)))[kept]


class Neighbourhood:
    """Feasible neighbours of a design of a linear program whose variables are all whole.

    A *move* raises one variable by 1, lowers one, or does both where they cancel in an equality.
    A neighbour is one or two moves away. That covers flips and swaps in a knapsack or a cover, and
    the exchange of two tasks in an assignment. In a move, the variable n stands for none.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        equal, has_cap, has_floor = row_kinds(program.row_lower, program.row_upper)
        A = sparse.hstack([program.A, sparse.csr_array((program.m, 1))], format="csr")
        self._columns = sparse.vstack([A[has_cap], -A[has_floor]]).T.tocsr()
        self._limits = np.r_[program.row_upper[has_cap], -program.row_lower[has_floor]]
        self._costs = np.vstack([program.C.T, np.zeros(len(program.C))])
        self._equalities = A[equal].T.tocsr()
        # Moves cancel in all equalities if they do in a random mix of them.
        mix = np.random.default_rng(0).uniform(1, 2, self._equalities.shape[1])
        self._signatures = np.asarray(self._equalities @ mix)
        self._most_moves = min(MOST_MOVES, 2 + MOST_CELLS // (1 + len(self._limits)))

    def of(self, z: mf.Array, rivals: mf.Array) -> mf.Array:
        """Those whose objectives no other neighbour's and no rival's dominate."""
        program, n = self._program, self._program.n
        up, down = self._moves(z)
        changes = self._costs[up] - self._costs[down]
        effects = (self._columns[up] - self._columns[down]).toarray()
        slack = self._limits - np.append(z, 0) @ self._columns
        slack += 1e-14 * np.abs(self._limits)

        allowed = np.triu(np.ones((len(up), len(up)), bool))
        if (signatures := self._signatures[up] - self._signatures[down]).any():
            allowed &= np.abs(signatures[:, None] + signatures) <= 1e-12 * np.abs(signatures).max()
        if len(slack):  # each move's partner must at least mend the row that it breaks most
            worst = (effects - slack).argmax(axis=1)
            room = slack[worst] - effects[np.arange(len(up)), worst]
            mended = effects[:, worst] <= room
            allowed &= mended & mended.T
        p, q = np.nonzero(allowed)
        F = (program.C @ z + program.constants + changes[p] + changes[q]).T.copy()
        kept = np.arange(len(p))
        for rival in rivals:
            kept = kept[(F[:, kept] < rival[:, None]).any(axis=0)]
        kept = kept[: 1 + MOST_CELLS // (1 + len(slack))]
        kept = kept[(effects[p[kept]] + effects[q[kept]] <= slack).all(axis=1)]
        kept = kept[self._within_bounds(z, up, down, p[kept], q[kept])]
        if len(kept) == 0:
            return np.empty((0, n))
        kept = kept[moocore.is_nondominated(F.T[kept])]
        Z, rows = np.tile(np.append(z, 0), (len(kept), 1)), np.arange(len(kept))
        for move in (p[kept], q[kept]):
            Z[rows, up[move]] += 1
            Z[rows, down[move]] -= 1
        return Z[:, :n]

    def _moves(self, z: mf.Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The variable that each raises, and the one that it lowers. The first does nothing."""
        program, n = self._program, self._program.n
        rising, falling = np.flatnonzero(z < program.upper), np.flatnonzero(z > program.lower)
        up, down = rising[self._signatures[rising] == 0], falling[self._signatures[falling] == 0]
        up, down = np.r_[n, up, np.full(len(down), n)], np.r_[n, np.full(len(up), n), down]
        if self._equalities.nnz:
            falling = falling[: 1 + MOST_CELLS // (1 + len(rising))]
            shared = (self._equalities[rising] @ self._equalities[falling].T).tocoo()
            i, j = rising[shared.row], falling[shared.col]
            cancel = (shared.data > 0) & (i != j)
            up, down = np.r_[up, i[cancel]], np.r_[down, j[cancel]]
        if len(up) > self._most_moves:  # those that cost least
            harm = ((self._costs[up] - self._costs[down]) / program.objective_sizes).sum(axis=1)
            kept = np.r_[0, 1 + np.argsort(harm[1:], kind="stable")[: self._most_moves - 1]]
            up, down = up[kept], down[kept]
        return up, down

    def _within_bounds(
        self, z: mf.Array, up: NDArray[np.intp], down: NDArray[np.intp],
        p: NDArray[np.intp], q: NDArray[np.intp],
    ) -> NDArray[np.bool_]:  # fmt: skip
        """Only two moves of the same variable can leave them."""
        above = np.append(z + 2 > self._program.upper, False)
        below = np.append(z - 2 < self._program.lower, False)
        twice_up, twice_down = up[p] == up[q], down[p] == down[q]
        return np.asarray(~(twice_up & above[up[p]]) & ~(twice_down & below[down[p]]))
