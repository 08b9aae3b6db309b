"""One model of the whole box, which follows the ledger at a level cost."""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import Rows

FEWEST_DESIGNS, MOST_DESIGNS = 3, 90
MOST_LIMITS = 10  # those that are broken most often
REFIT = 1.25  # the growth of the evaluations after which the covariances are fitted again
LEADERS_FIRST = 10.0  # the factor on a leader's squared distance, when designs are picked to fit
ZERO = 1e-4  # of an objective's median
DREAD = 3  # the power of the chance that a call works, as a failure also teaches nothing


class GlobalModel:
    def __init__(self, board: Leaderboard) -> None:
        self._board, self._ledger, self._space = board, board.ledger, board.space
        self._kriging: mf.Kriging | None = None
        self._modelled_at = self._fitted_at = 0
        self._limited: Rows = np.empty(0, np.intp)
        """The places among the ledger's limits of those that are modelled."""
        self._worked = np.empty(0, bool)
        self._least = np.empty(0)
        """Of each objective. One that has reached 0, and never less, is taken to end there."""

    def update(self) -> bool:
        """Take in the new outcomes. False while there are too few for a model."""
        ledger, k = self._ledger, self._board.problem.n_obj
        self._worked = self._board.has_ordinary_values(np.arange(ledger.count))
        rows = np.flatnonzero(self._worked)
        if len(rows) < FEWEST_DESIGNS:
            return False
        if ledger.count > self._modelled_at:
            if refit := ledger.count > REFIT * self._fitted_at:
                self._fitted_at = ledger.count
            lowest, middle = np.quantile(ledger.F[rows], [0, 0.5], axis=0)
            self._least = np.where((lowest >= 0) & (lowest <= ZERO * middle), 0, -np.inf)
            limited = self._often_broken(rows)
            earlier = self._kriging if np.array_equal(limited, self._limited) else None
            rows, columns = self._spread_out(rows), np.append(np.arange(k), ledger.limited[limited])
            views, values = self._space.views(ledger.U[rows]), ledger.values[rows][:, columns]
            self._kriging = mf.Kriging(views, values, earlier, refit)
            self._limited, self._modelled_at = limited, ledger.count
        return True

    def prospects(self, U: mf.Array, draws: mf.Array) -> tuple[mf.Array, mf.Array]:
        """The objectives by draw and design, and the log of each design's chance to count.

        `draws` has a row of standard normal scores for each objective.
        """
        assert self._kriging is not None
        forecasts, k = self._kriging.predict(self._space.views(U)), len(draws)
        F = np.stack([f.at(z) for f, z in zip(forecasts[:k], draws, strict=True)], axis=2)
        chances = DREAD * np.log(self._chance_to_work(U) + 1e-9)
        for forecast, limit in zip(forecasts[k:], self._ledger.limits[self._limited], strict=True):
            chances += forecast.log_chance_below(limit)
        return np.maximum(F, self._least), chances

    def _often_broken(self, rows: Rows) -> Rows:
        ledger = self._ledger
        broken = (ledger.values[rows][:, ledger.limited] > ledger.limits).sum(axis=0)
        limited = np.sort(np.argsort(-broken, kind="stable")[:MOST_LIMITS])
        return np.asarray(limited[broken[limited] > 0])

    def _spread_out(self, rows: Rows) -> Rows:
        """As many as the model takes, each the farthest from those before it."""
        if len(rows) <= MOST_DESIGNS:
            return rows
        weights = np.where(np.isin(rows, self._board.centres()), LEADERS_FIRST, 1)
        points = self._space.features(self._ledger.U[rows])
        squares = np.vecdot(points, points)
        distances, picked = np.full(len(rows), 1e9), []
        for _ in range(MOST_DESIGNS):
            picked.append(i := int((weights * distances).argmax()))
            distances = np.minimum(distances, squares + squares[i] - 2 * points @ points[i])
            distances[i] = -1
        return rows[picked]

    def _chance_to_work(self, U: mf.Array) -> mf.Array:
        """By Shepard's interpolation of the calls so far."""
        from scipy.spatial.distance import cdist

        ledger, space, worked = self._ledger, self._space, self._worked
        if worked.all():
            return np.ones(len(U))
        squares = cdist(space.features(U), space.features(ledger.U[: len(worked)]), "sqeuclidean")
        weights = (squares + 1e-12) ** -3
        return np.asarray(weights @ worked / weights.sum(axis=1))
