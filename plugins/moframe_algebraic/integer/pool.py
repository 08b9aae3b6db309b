"""The best designs that are known, from which each subproblem gets its incumbent.

The pool is improved by Pareto local search (Paquete, Chiarandini and Stützle, 2004), but only
around the subproblem at hand. A neighbour costs a millionth of a solve, and is often its answer.
"""

from collections.abc import Sequence

import moocore
import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.integer.neighbours import Neighbourhood
from moframe_algebraic.program import Program

NEAREST = 8  # members, whose neighbours must all have been seen before a solve
MOST_EXPANSIONS = 50  # for one solve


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
        for _ in range(MOST_EXPANSIONS if self._neighbourhood else 0):
            order = self._by_distance(subproblem)
            if (explored := self._explored[order[:NEAREST]]).all():
                break
            assert self._neighbourhood is not None
            self._explored[member := order[explored.argmin()]] = True
            rivals = self._F[order[: 4 * NEAREST]]
            self._merge(self._neighbourhood.of(self._designs[member], rivals))
        count = 1 if self._program.integers.all() else 3
        return [self._designs[i] for i in self._by_distance(subproblem)[:count]]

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
