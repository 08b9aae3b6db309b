"""The design of the most expected hypervolume, by the global model (Emmerich and others, 2006).

The expectation is a mean over a few draws of the objectives, and the hypervolume one over a few
directions. It is weighted by the chance that the design keeps the limits, and that its call works.
"""

import numpy as np

import moframe as mf
from moframe_search.global_model import GlobalModel
from moframe_search.goals import REFERENCE, Goals, spread_directions, unit_rows
from moframe_search.leaderboard import FEW_OBJECTIVES, Leaderboard
from moframe_search.moves.base import Move

MOST_VARIABLES = 12  # beyond which the local models learn faster
MOST_INPUTS = 100  # of the model: a choice has one for each option
DRAWS = 10
BOLDNESS, EARLY_BOLDNESS = 0.4, 2.0
"""The draws' share of the model's deviations at the end, and what is added at the start. A doubtful
place is worth a look only while enough evaluations are left to follow it up."""
AMPLE = 100  # evaluations: a smaller budget has that much less of the early boldness
FIRST_END = 50  # evaluations, which it plans for while it knows no budget
HOPE = 1.5  # deviations, of one draw in all objectives at once, which few independent draws miss
DIRECTIONS_PER_OBJECTIVE = 20
FAR_REFERENCE, END_WORTH = 1.25, 0.25  # more than the goals', as an early front is too short
REACHES = 1.7, 1.0, 0.6, 0.35  # of the rounds, each of which varies the best candidates so far
VARIED, SCATTERED, PARENTS = 100, 50, 6


class ExpectedImprovement(Move):
    def __init__(self, board: Leaderboard, scatter: Move) -> None:
        """`scatter` proposes in its place, while there are too few outcomes for a model."""
        super().__init__(board)
        self._model, self._scatter = GlobalModel(board), scatter
        self._under_way = self._runners_up = np.empty((0, self.space.n))
        inputs = self.space.features(self.space.low[None]).shape[1]
        is_small = len(self.space.free) <= MOST_VARIABLES and inputs <= MOST_INPUTS
        self._suits = is_small and not board.problem.n_eq_constr

    @property
    def applies(self) -> bool:
        return self._suits and self.board.unhurried

    def propose(self, count: int) -> mf.Array:
        if not self._model.update():
            return self._scatter.propose(count)
        self._under_way = self._under_way[self.ledger.find(self._keys(self._under_way)) < 0]
        U = self._best_first(Appraisal(self.board, self._model, self._under_way))
        chosen = self._first_new(U)
        self._under_way = np.vstack([self._under_way, chosen])
        self._runners_up = U[1 : len(U) // 2 : 10]
        return chosen

    def _best_first(self, appraisal: "Appraisal") -> mf.Array:
        """Candidates from around the leaders, from anywhere, and from the last turn."""
        space, rng = self.space, self.rng
        parents = leaders = self.ledger.U[self.board.centres()]
        others = [self._runners_up, space.from_cube(rng.random((SCATTERED, space.n)))]
        U, merits = np.empty((0, space.n)), np.empty(0)
        for reach in REACHES:
            trials = np.vstack([*others, space.varied(parents, VARIED, reach, rng)])
            trials, told = space.candidates(trials, leaders[0])
            U = np.vstack([U, trials[told]])
            if len(U) == 0:
                break
            merits = np.append(merits, appraisal.log_merits(trials[told]))
            order = np.argsort(-merits, kind="stable")
            U, merits = U[order], merits[order]
            parents, others = U[:PARENTS], []
        return U

    def _first_new(self, U: mf.Array) -> mf.Array:
        taken = set(self._keys(self._under_way))
        for u in U[:VARIED, None]:
            if (key := self._keys(u)[0]) not in taken and key not in self.ledger.rows:
                return np.asarray(u)
        return U[:0]


class Appraisal:
    """Of candidates in one turn, which all get the same draws and directions."""

    def __init__(self, board: Leaderboard, model: GlobalModel, under_way: mf.Array) -> None:
        self._board, self._model = board, model
        self._draws, self._goals = _draws(board), _goals(board)
        self._best: mf.Array | None = None
        """The score of each goal so far, in each draw. None while no design is feasible."""
        if len(board.leaders):
            ledger = board.ledger
            F = ledger.F[: ledger.count][ledger.feasible[: ledger.count]]
            self._best = np.tile(self._goals.scores(board.scaled(F)).min(axis=0), (DRAWS, 1))
            if len(under_way):
                scores, chances = self._scores(under_way)
                likely = scores[:, chances > np.log(0.5)].min(axis=1, initial=np.inf)
                self._best = np.minimum(self._best, likely)

    def log_merits(self, U: mf.Array) -> mf.Array:
        scores, chances = self._scores(U)
        if self._best is None:
            return chances
        behind = scores - self._best[:, None]
        draws, designs, goals = np.unravel_index(np.flatnonzero(behind < 0), behind.shape)
        worth = self._goals.worth
        gains = worth(scores[draws, designs, goals], goals) - worth(self._best[draws, goals], goals)
        expected = np.bincount(designs, gains, len(U))
        miss = behind[0].min(axis=1).clip(0)  # where none gains, the nearest miss goes first
        return np.asarray(chances + np.log(expected + 1e-12) - 1e-3 * miss)

    def _scores(self, U: mf.Array) -> tuple[mf.Array, mf.Array]:
        """By draw, design and goal, with the log of each design's chance to count."""
        F, chances = self._model.prospects(U, self._draws)
        scores = self._goals.scores(self._board.scaled(F.reshape(-1, len(self._draws))))
        return scores.reshape(DRAWS, len(U), len(self._goals)), chances


def _draws(board: Leaderboard) -> mf.Array:
    """A Latin hypercube of normal scores, with a row for each objective."""
    from scipy.special import ndtri

    k, count = board.problem.n_obj, board.ledger.count
    end = board.horizon
    if board.run.plan.max_evaluations is None:  # it may end at any time, so the aim doubles
        end = min(end, FIRST_END << (count // FIRST_END).bit_length())
    boldness = BOLDNESS + EARLY_BOLDNESS * min(end / AMPLE, 1) * max(1 - count / end, 0)
    strata = np.tile((np.arange(DRAWS) + 0.5) / DRAWS, (k, 1))
    draws = boldness * ndtri(board.rng.permuted(strata, axis=1))
    if k > 2:
        draws[:, 0] = -HOPE
    return np.asarray(draws)


def _goals(board: Leaderboard) -> Goals:
    """The user's own, or else a few directions that differ from turn to turn."""
    if board.is_given:
        return board.goals
    k, rng = board.problem.n_obj, board.rng
    count = DIRECTIONS_PER_OBJECTIVE * min(k, FEW_OBJECTIVES)
    directions = spread_directions(k, count, rng) + 0.03 * rng.normal(size=(count, k))
    return Goals.along(unit_rows(directions), FAR_REFERENCE if k == 2 else REFERENCE, END_WORTH)
