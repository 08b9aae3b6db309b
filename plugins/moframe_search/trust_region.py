"""A trust region: a model around one design, and the best new designs that it predicts there."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import Rows
from moframe_search.model import model_of
from moframe_search.optima import Frame, constrained_optimum, newton_steps

Appraisal: TypeAlias = Callable[[mf.Array], mf.Array]
"""For rows of scaled objectives: their merit for the main goal, then their gains for others."""

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 30, 110  # the fit's time grows with their cube
APART = 0.02  # of the radius: a design nearer than this to a known one would teach nothing
LIKELY_TO_FAIL, KNOWN_ALREADY = 1e3, 1e6  # as violations: the last resorts, in this order


class TrustRegion:
    def __init__(self, board: Leaderboard, centre: int, radius: float) -> None:
        ledger, space = board.ledger, board.space
        self.board, self.space, self.radius, self.u = board, space, radius, ledger.U[centre]
        rows = ledger.recent(besides=np.append(board.centres(), centre))
        origin = space.features(self.u[None])[0]
        steps = space.features(ledger.U[rows]) - origin
        distances = np.sqrt(np.vecdot(steps, steps))
        quadratic = (len(space.free) + 1) * (len(space.free) + 2) // 2
        count = min(max(quadratic * 3 // 2, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)
        nearest = _nearest_apart(steps, distances, count, APART * radius / 4)
        usable = board.has_ordinary_values(rows[nearest])
        usable[0] = True
        fitted = nearest[usable]
        length = float(distances[fitted[len(fitted) * 4 // 5]]) or radius
        model = model_of(steps[fitted] / length, ledger.values[rows[fitted]])
        self._frame = Frame(board, model, self.u, origin, length, radius)
        self._neighbours, self._failed = ledger.U[rows[fitted]], steps[nearest[~usable]] / length
        # The candidates so far, with what the model predicts of them.
        self._U, self._excess, self._merits = np.empty((0, space.n)), np.empty(0), list[mf.Array]()
        self._totals = np.empty(0)

    def best_designs(self, appraise: Appraisal, goal: int, count: int) -> mf.Array:
        """From rounds of candidates that close in on the best so far. Each adds to those before."""
        first = [self._samples(self.u, self.radius), newton_steps(self._frame, goal)]
        self._consider(np.vstack(first), appraise)
        for turn in range(1, self.board.pace.rounds):
            self._consider(self._samples(self._best_so_far(), self.radius * 0.5**turn), appraise)
        if 0 < self._excess[self._totals.argmax()] < LIKELY_TO_FAIL:
            self._consider(constrained_optimum(self._frame, self._best_so_far(), goal), appraise)
        merits, chosen = np.vstack(self._merits), [self._best()]
        main, gains = merits[:, 0], merits[:, merits.any(axis=0) & (np.arange(merits.shape[1]) > 0)]
        coordinates = self._U.T.copy()  # NumPy is slow along short rows
        while len(chosen) < count:
            last = chosen[-1]
            gains = np.maximum(gains - gains[last], 0)
            self._totals = main + gains.sum(axis=1)
            distances = np.abs(coordinates - coordinates[:, [last]]).max(axis=0)
            self._excess[distances <= APART * self.radius] = np.inf
            chosen.append(self._best())
        return self._U[chosen]

    def _best_so_far(self) -> mf.Array:
        return np.asarray(self._U[self._best()])

    def _best(self) -> int:
        """Among the candidates that break the predicted constraints least."""
        allowed = self._excess == self._excess.min()
        return int(np.where(allowed, self._totals, -np.inf).argmax())

    def _consider(self, U: mf.Array, appraise: Appraisal) -> None:
        board, frame = self.board, self._frame
        reach = np.maximum(self.radius, self.space.grain_at(self.u) + self.space.choices)
        U, allowed = self.space.candidates(np.clip(U, self.u - reach, self.u + reach), self.u)
        S = frame.steps(U)
        values, distances = frame.model.predict(S)
        excess, nearest = board.ledger.violations(values), distances.min(axis=1)
        excess += LIKELY_TO_FAIL * ~allowed
        if len(self._failed):  # a design is taken to fail if its nearest neighbour has
            from_failures = np.linalg.norm(S[:, None] - self._failed, axis=2).min(axis=1)
            excess += LIKELY_TO_FAIL * (from_failures < nearest)
        apart = min(APART * self.radius, self.space.grain[self.space.whole].min(initial=1) / 2)
        excess += KNOWN_ALREADY * (nearest * frame.length < apart)
        self._U, self._excess = np.vstack([self._U, U]), np.append(self._excess, excess)
        self._merits.append(appraise(board.scaled(values[:, : board.problem.n_obj])))
        self._totals = np.append(self._totals, self._merits[-1].sum(axis=1))

    def _samples(self, around: mf.Array, size: float) -> mf.Array:
        """In all variables, in a few, and along the lines between known designs."""
        rng, n, count = self.board.rng, self.space.n, self.board.pace.samples
        third = count // 3
        steps = size * rng.normal(size=(count, n)) * rng.uniform(0.1, 0.7, (count, 1))
        steps[:third] *= rng.random((third, n)) < 1.5 / n
        pairs = self._neighbours[rng.integers(len(self._neighbours), size=(2, third))]
        lines = pairs[0] - np.where(rng.random((third, 1)) < 0.5, pairs[1], around)
        lengths = np.abs(lines).max(axis=1, keepdims=True) + 1e-300
        steps[-third:] = lines * np.minimum(size / lengths, 1) * rng.uniform(-0.5, 1, (third, 1))
        steps[:, self.space.choices] = 0
        return self.space.shake_whole(around + steps, 1.2 / n, rng)


def _nearest_apart(steps: mf.Array, distances: mf.Array, count: int, cell: float) -> Rows:
    """The nearest designs, one for each small cell. A local solve leaves tight clusters."""
    order = np.argpartition(distances, min(8 * count, len(distances) - 1))[: 8 * count]
    order = order[np.argsort(distances[order], kind="stable")]
    labels = np.rint(steps[order] / cell) @ np.cos(1 + 2 * np.arange(steps.shape[1]))
    return order[np.sort(np.unique(labels, return_index=True)[1])[:count]]
