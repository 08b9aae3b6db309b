"""No move meets an equality by chance, so each of their designs is carried onto the equalities.

That is Broyden's method on the continuous variables, with steps of least length, from the slopes at
the nearest place where they were measured. A linear equality takes one step. An equality that
no continuous variable moves, such as a count, is first met by the whole numbers.
"""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys

MET = 3e-11  # of an equality's spread; the checker has the last word
ROUGH_STEPS, MOST_STEPS = 3, 12  # after the first, only designs that may gain go on
HOPEFUL = 0.02  # ranges by which such a design may be behind the leaders
MEMORY = 50  # places whose slopes are kept
STEP = 1e-7  # of the differences


class Restoration:
    def __init__(self, board: Leaderboard) -> None:
        self.board, self.space, self.run = board, board.space, board.run
        self._first = board.problem.n_obj + board.problem.n_ieq_constr
        self._places, self._slopes = np.empty((0, self.space.n)), list[mf.Array]()
        self._lost = False
        """Whether the last slopes led nowhere, so that they should be measured again."""
        self._whole_slopes = np.zeros((board.problem.n_eq_constr, self.space.n))
        """Of the equalities in which only whole numbers count, for each unit of x."""

    def evaluate(self, X: mf.Array) -> None:
        ledger, asked, U = self.board.ledger, keys(X), self.space.encode(X)
        if self._lost or not self._slopes:
            self._measure(U[0])
        X, values = self.run.evaluate(X)
        if self._whole_slopes.any():
            X, values = self.run.evaluate(self._recounted(X, values[:, self._first :]))
            U = self.space.encode(X)
        ledger.read()
        nearest = np.linalg.norm(U[:, None] - self._places, axis=2).argmin(axis=1)
        slopes, axes = np.array(self._slopes)[nearest], self.space.smooth
        spreads, stalled = ledger.spreads[ledger.n_inequalities :], 0
        for step in range(MOST_STEPS if len(axes) else 0):
            residuals = values[:, self._first :]
            errors = np.nan_to_num(np.abs(residuals / spreads).max(axis=1), posinf=0)
            going = np.flatnonzero((errors > MET) & (step < ROUGH_STEPS or self._hopeful(values)))
            if len(going) == 0:
                break
            moved = U[going]
            moved[:, axes] = self._newton(moved[:, axes], slopes[going], residuals[going])
            new_X, new_values = self.run.evaluate(self.space.decode(moved))
            steps, changes = (
                (moved - U[going])[:, axes],
                new_values[:, self._first :] - residuals[going],
            )
            surprise = changes - np.vecdot(slopes[going], steps[:, None])
            surprise = np.nan_to_num(surprise, posinf=0, neginf=0)
            slopes[going] += (
                surprise[..., None] * (steps / (np.vecdot(steps, steps)[:, None] + 1e-300))[:, None]
            )
            U[going], X[going], values[going] = moved, new_X, new_values
            stalled = len(going) if step == MOST_STEPS - 1 else 0
        self._places = np.vstack([self._places, U])[-MEMORY:]  # Broyden has fitted the slopes there
        self._slopes = [*self._slopes, *slopes][-MEMORY:]
        self._lost = stalled > len(X) / 4
        ledger.read()
        rows = ledger.find(keys(X))
        ledger.rows.update(zip(asked, rows.tolist(), strict=True))
        met = ledger.violations(values, slack=10 * MET) == 0
        for i in np.flatnonzero(met & self._hopeful(values) & ~ledger.feasible[rows]):
            ledger.feasible[rows[i]] = self.run.check_design(X[i]).feasible

    def _recounted(self, X: mf.Array, residuals: mf.Array) -> mf.Array:
        counts = np.asarray(self._whole_slopes.any(axis=1))
        excess = np.nan_to_num(residuals[:, counts], posinf=0, neginf=0)
        linear = mf.Linearized(X, excess, self._whole_slopes[counts], counts[counts])
        scales = self._whole_slopes.any(axis=0) * self.board.rng.uniform(0.2, 1, X.shape)
        return linear.projected(self.board.problem, scales)

    def _hopeful(self, values: mf.Array) -> np.ndarray:
        board = self.board
        if len(board.leaders) == 0:
            return np.ones(len(values), bool)
        F = board.scaled(values[:, : board.problem.n_obj]) - HOPEFUL
        return np.asarray((board.goals.scores(F) < board.best).any(axis=1))

    def _newton(self, V: mf.Array, slopes: mf.Array, residuals: mf.Array) -> mf.Array:
        """Variables that a step would take beyond a bound stay there, and the others make up."""
        lower, upper = self.space.lower[self.space.smooth], self.space.upper[self.space.smooth]
        sizes = np.linalg.norm(slopes, axis=2, keepdims=True)
        sizes[sizes == 0] = np.inf  # no step helps, as within a penalty
        moved, loose = V, np.ones(V.shape, bool)
        for _ in range(4):
            left = (residuals + np.vecdot(slopes, (moved - V)[:, None]))[..., None] / sizes
            wanted = moved - (np.linalg.pinv(slopes / sizes * loose[:, None], 1e-6) @ left)[..., 0]
            moved = np.clip(wanted, lower, upper)
            if (moved == wanted).all():
                break
            loose &= moved == wanted
        return moved

    def _measure(self, u: mf.Array) -> None:
        axes = self.space.smooth
        steps = np.where(u + STEP > self.space.upper, -STEP, STEP)[axes]
        probes = np.tile(u, (len(axes) + 1, 1))
        probes[1 + np.arange(len(axes)), axes] += steps
        residuals = self.run.evaluate(self.space.decode(probes)).values[:, self._first :]
        self._places = np.vstack([self._places, u])
        slopes = np.nan_to_num((residuals[1:] - residuals[0]).T / steps, posinf=0, neginf=0)
        self._slopes = [*self._slopes, slopes]
        space, counts = self.space, ~slopes.any(axis=1)
        whole = np.intersect1d(space.free, np.flatnonzero(space.whole & ~space.choices))
        if counts.any() and len(whole) and len(axes):
            X = np.tile(space.decode(u), (len(whole), 1))
            units = np.where(X[0] < space.problem.upper, 1, -1)[whole]
            X[np.arange(len(whole)), whole] += units
            changes = self.run.evaluate(X).values[:, self._first :] - residuals[0]
            rates = np.nan_to_num(changes.T / units, posinf=0, neginf=0)
            self._whole_slopes[:, whole] = rates * counts[:, None]
