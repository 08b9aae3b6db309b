"""Descents in other basins than the leaders', by the same model steps.

A descent starts from a good design that has no better one nearby, as in multi-level single linkage
(Rinnooy Kan and Timmer, Mathematical Programming 39, 1987). It ends when its radius is small, or
when it nears a better design.
"""

import numpy as np

from moframe_search.leaderboard import Leaderboard
from moframe_search.moves.model_steps import ModelSteps, Step

START_RADIUS, LAST_RADIUS = 0.12, 0.012
MERGED = 0.06  # the distance from a better design, for each √variable, at which a basin is its
CANDIDATES = 300


class Basins(ModelSteps):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._descent: tuple[int, int] | None = None
        self._started: set[int] = set()

    def _aim(self) -> tuple[int, int] | None:
        if self._descent is not None:
            centre, goal = self._descent
            valid = goal < len(self.board.goals) and self.ledger.radius[centre] > LAST_RADIUS
            if valid and not self._is_merged(centre, goal):
                return self._descent
        self._descent = self._start()
        return self._descent

    def _on_success(self, step: Step, row: int) -> None:
        self._started.add(row)
        if self._descent is not None and self._descent[1] == step.goal:
            self._descent = row, step.goal

    def _is_merged(self, centre: int, goal: int) -> bool:
        ledger = self.ledger
        rows = ledger.recent(besides=self.board.centres())
        near = rows[np.linalg.norm(ledger.U[rows] - ledger.U[centre], axis=1) < self._merged()]
        near = np.append(centre, near)
        return bool(near[self.board.ranking(near, goal)[0]] != centre)

    def _merged(self) -> float:
        return float(MERGED * len(self.space.free) ** 0.5)

    def _start(self) -> tuple[int, int] | None:
        board, ledger, rng = self.board, self.ledger, self.rng
        goals = board.goals
        goal = int(rng.integers(goals.n_linear if rng.random() < 0.6 else len(goals)))
        rows = np.flatnonzero(ledger.violation[: ledger.count] < np.inf)
        if len(rows) > CANDIDATES:  # one for each cell, or the leaders' surroundings would crowd
            rows = rows[board.ranking(rows, goal)]
            cells = np.rint(ledger.U[rows] * 4) @ np.cos(1 + 2 * np.arange(self.space.n))
            rows = rows[np.sort(np.unique(cells, return_index=True)[1])[:CANDIDATES]]
        rows = rows[board.ranking(rows, goal)]
        points = self.space.features(ledger.U[rows])
        squares = np.vecdot(points, points)
        distances = squares[:, None] + squares - 2 * points @ points.T
        to_better = np.where(np.tri(len(rows), k=-1, dtype=bool), distances, np.inf).min(
            axis=1, initial=np.inf
        )
        for row in rows[1:][to_better[1:] > (2.5 * self._merged()) ** 2].tolist():
            if row not in self._started:
                self._started.add(row)
                ledger.radius[row] = START_RADIUS
                return row, goal
        return None
