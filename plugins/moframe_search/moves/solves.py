"""Local solves by the run's solver, which carry designs exactly onto the front.

They evaluate as they go, so they are no part of ask and tell.
"""

from dataclasses import replace

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys
from moframe_search.moves.base import Move

STEPS = 25  # of a solve, each about as many evaluations as there are variables
CONCESSION = 1e-7  # how much of its range an end gives up while the other objectives are minimized
ROOM = 0.005  # of a range, at the front's edge, where a solve could not improve every objective


class Solves(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self.run = board.run
        self.problem = board.problem
        self._patience = 6.0 * STEPS

    @property
    def archive(self) -> mf.Archive:
        return self.board.floors.archive

    def _solve(
        self, subproblem: mf.Subproblem, scaled: bool = True, brief: bool = False
    ) -> mf.Point | None:
        """None if it takes too long, or fails.

        Its progress is in the archive even then, unless there are equalities. Those it may meet
        only at its end, so there it gets the time to finish.
        """
        ranges = self.board.ranges if scaled and len(self.board.leaders) else None
        patient = self.problem.n_eq_constr and not brief
        affordable = max(self.board.horizon / 8 / (self.problem.n_var + 4), 3)
        steps = min(self._patience, 3 * affordable) if patient else min(STEPS, affordable)
        point = self.run.attempt(
            replace(subproblem, ranges=ranges), steps * (self.problem.n_var + 4)
        )
        if patient:
            self._patience = max(steps * (1.5 if point is None else 0.9), 3 * STEPS)
        self.ledger.read()
        if point is None or not point.feasible:
            self.board.unbounded |= point is not None and point.status is mf.Status.UNBOUNDED
            return None
        if (row := self.ledger.find(keys(point.x[None]))[0]) >= 0:
            self.ledger.feasible[row] = True
        return point


class EndSolves(Solves):
    """For each end that has moved. If none has, for one from a random start."""

    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._least = np.full(self.problem.n_obj, np.inf)
        self._ranges = np.zeros(self.problem.n_obj)
        """The value and the range with which each end was last solved."""

    @property
    def overdue(self) -> bool:
        """An end adds next to no hypervolume, so by its gains alone it might never be solved."""
        late = self.ledger.count > self.board.horizon / 2
        return late and self.problem.n_obj == 2 and not self._ranges.all()

    def propose(self, count: int) -> mf.Array:
        # Only solves reach the equalities at first, so the front has no ranges without all ends.
        equalities = self.problem.n_eq_constr > 0
        untried = np.flatnonzero((self._ranges == 0) & (equalities or self.overdue)).tolist()
        moved = np.flatnonzero(self._moved())
        for i in untried or [int(self.rng.choice(moved if len(moved) else self.problem.n_obj))]:
            self._extend(i, first=bool(untried) and equalities)
        return np.empty((0, self.space.n))

    def _moved(self) -> np.ndarray:
        least, ranges = self.archive.F.min(axis=0, initial=np.inf), self.archive.ranges
        return np.asarray((least < self._least - 1e-4 * ranges) | (ranges < 1e-2 * self._ranges))

    def _extend(self, i: int, first: bool) -> None:
        problem, archive, moved = self.problem, self.archive, first or self._moved()[i]
        least, ranges = archive.F.min(axis=0, initial=np.inf), archive.ranges
        own, hint = np.arange(problem.n_obj) == i, problem.start if first else None
        if not moved:
            hint = self.space.decode(self.space.from_cube(self.rng.random(problem.n_var)))
        alone = mf.Subproblem.weighted(problem, own, hint=hint)
        point = self._solve(alone, scaled=hint is None or not problem.n_eq_constr)
        if point and (moved or point.f[i] < least[i] - 1e-4 * ranges[i]):
            caps = np.where(own, point.f + CONCESSION * ranges, np.inf)
            self._solve(
                mf.Subproblem.weighted(problem, ~own / ranges, caps, hint=point.x), brief=True
            )
        self._least[i], self._ranges[i] = archive.F[:, i].min(initial=np.inf), ranges[i]


class FrontSolves(Solves):
    """Through the leader that is farthest from any earlier solve."""

    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._solved = np.empty((0, self.problem.n_obj))
        self._goals_solved = 0

    def _solve_next_goal(self) -> None:
        board, goals = self.board, self.board.goals
        goal, self._goals_solved = self._goals_solved % len(goals), self._goals_solved + 1
        W = (np.diag(goals.slopes[goal]) + goals.weights[goal]) / board.ranges
        c, caps = goals.levels[goal] - W @ board.ideal, np.full(len(W), np.inf)
        x = self.space.decode(self.ledger.U[board.leaders[goal]])
        self._solve(mf.Subproblem(self.problem, W, c, caps, hint=x))

    def propose(self, count: int) -> mf.Array:
        board, k = self.board, self.problem.n_obj
        if len(board.leaders) and board.goals.n_linear == len(board.goals):
            self._solve_next_goal()
        elif len(board.leaders):
            rows = board.centres()
            U, F = self.ledger.U[rows], self.ledger.F[rows]
            if len(rows) < self.run.plan.points or self.problem.n_eq_constr:  # gaps may remain
                pairs = self.rng.integers(len(rows), size=(100, 2))
                U, F = np.vstack([U, U[pairs].mean(axis=1)]), np.vstack([F, F[pairs].mean(axis=1)])
            # The ends have solves of their own. Aimed at one, this kind would only circle it.
            solved = np.vstack([self._solved[-500:], self.ledger.F[board.leaders[:k]]])
            offsets = (F[:, None] - solved) / board.ranges
            distances = np.abs(offsets).max(axis=2).min(axis=1, initial=np.inf)
            if distances[i := distances.argmax()] > 1e-4:
                aim = np.maximum(F[i], board.ideal + ROOM * board.ranges * (k > 2))
                x = self.space.decode(U[i])
                point = self._solve(through(self.run, mf.Chebyshev(), x, board.ranges, aim))
                self._solved = np.vstack([self._solved, F[i], *([point.f] if point else [])])
        return np.empty((0, self.space.n))


def through(
    run: mf.Run, scalarization: mf.Scalarization, x: mf.Array, widths: mf.Array, f: mf.Array
) -> mf.Subproblem:
    """Start at x, and aim at f."""
    parameter = scalarization.aim(f + np.outer([-0.5, 0.5], widths))
    return replace(scalarization.subproblem(run.problem, parameter), hint=x)
