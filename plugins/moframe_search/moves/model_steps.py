"""Steps to the best design that a local model predicts, within a trust region.

Each design has a radius of its own, which its offspring inherit. It grows where a step has gained,
and shrinks where it has not.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import Rows
from moframe_search.moves.base import Move
from moframe_search.trust_region import TrustRegion

GROWTH, SHRINKAGE = 1.4, 0.6  # a radius holds steady where three steps in five gain
WIDEST, NARROWEST = 0.5, 1e-13  # of the box
NEAR_GOALS = 48  # whose gains a step from one centre counts
MOST_FROM_ONE_FIT = 8  # designs; further ones around the same centre add little
SPARSE_FRONT = 200  # evaluations, until which a step also counts goals twice as far away


class Step(NamedTuple):
    key: bytes
    centre: int
    radius: float
    goal: int


class ModelSteps(Move):
    boldness = 0.0
    """The share of steps that take a wide radius, whatever the centre's own."""

    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._under_way: list[Step] = []

    @abstractmethod
    def _aim(self) -> tuple[int, int] | None:
        """A centre and a goal."""

    def _other_goals(self, centre: int) -> Rows:
        """Whose gains count as well."""
        return np.empty(0, np.intp)

    def _on_success(self, step: Step, row: int) -> None:
        return None

    def _radius(self, centre: int) -> float:
        """Now and then a wide one, for what a model sees beyond a gap in the front."""
        wide = self.rng.random() < self.boldness
        return float(self.rng.uniform(0.1, WIDEST) if wide else self.ledger.radius[centre])

    def propose(self, count: int) -> mf.Array:
        self._learn()
        if (aim := self._aim()) is None:
            return np.empty((0, self.space.n))
        (centre, goal), board = aim, self.board
        region, which = (
            TrustRegion(board, centre, self._radius(centre)),
            self._other_goals(centre),
        )
        goals, main = board.goals, np.array([goal])
        reached = goals.worth(board.best[which], which) if len(which) else np.empty(0)

        def appraise(F: mf.Array) -> mf.Array:
            gains = np.maximum(goals.worth(goals.scores(F, which), which) - reached, 0)
            return np.hstack([-1e-6 * goals.scores(F, main), gains])  # a gain counts far more

        U = region.best_designs(appraise, goal, min(count, MOST_FROM_ONE_FIT if len(which) else 2))
        self._under_way += [Step(key, centre, region.radius, goal) for key in self._keys(U)]
        return U

    def _learn(self) -> None:
        ledger, steps = self.ledger, self._under_way
        rows = ledger.find([step.key for step in steps])
        self._under_way = [step for step, row in zip(steps, rows, strict=True) if row < 0]
        for step, row in reversed(list(zip(steps, rows.tolist(), strict=True))):
            if row < 0:
                continue
            length = np.abs(ledger.U[row] - ledger.U[step.centre]).max()
            if row != step.centre and self._has_gained(step, row):
                ledger.radius[row] = np.clip(
                    3 * length, SHRINKAGE * step.radius, min(GROWTH * step.radius, WIDEST)
                )
                self._on_success(step, row)
            else:
                ledger.radius[row] = max(SHRINKAGE * step.radius, NARROWEST)
                ledger.radius[step.centre] = min(ledger.radius[[row, step.centre]])

    def _has_gained(self, step: Step, row: int) -> bool:
        goal = min(step.goal, len(self.board.goals) - 1)
        return bool(self.board.ranking(np.array([step.centre, row]), goal)[0] == 1)


class FrontSteps(ModelSteps):
    """For the most hypervolume, around the leader in a random direction."""

    boldness = 0.04

    def _aim(self) -> tuple[int, int] | None:
        board = self.board
        if len(board.leaders) == 0:
            centres = board.centres()
            return (int(centres[0]), len(board.goals) - 1) if len(centres) else None
        first = board.goals.n_linear % len(board.goals)
        rivals = self.rng.integers(first, len(board.goals), size=2)
        goal = int(rivals[self.ledger.radius[board.leaders[rivals]].argmax()])
        return int(board.leaders[goal]), goal

    def _other_goals(self, centre: int) -> Rows:
        board = self.board
        if len(board.leaders) == 0 or board.goals.n_linear == len(board.goals):
            return np.empty(0, np.intp)
        behind = board.goals.scores(board.scaled(self.ledger.F[[centre]]))[0] - board.best
        order = np.argsort(behind + 1e-9 * self.rng.random(len(behind)))
        return order[:: 1 + (self.ledger.count < SPARSE_FRONT)][:NEAR_GOALS]

    def _has_gained(self, step: Step, row: int) -> bool:
        return row in self.board.leaders or super()._has_gained(step, row)


class EndSteps(ModelSteps):
    """For one objective alone, around its best design."""

    boldness = 0.2

    def _aim(self) -> tuple[int, int] | None:
        board = self.board
        if len(board.leaders) == 0:
            return None
        radii = self.ledger.radius[board.leaders[: board.goals.n_linear]] ** 0.5
        goal = int(self.rng.choice(len(radii), p=radii / radii.sum()))
        return int(board.leaders[goal]), goal
