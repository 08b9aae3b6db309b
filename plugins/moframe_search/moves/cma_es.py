"""CMA-ES for one goal at a time, with restarts (Hansen, "The CMA evolution strategy: a tutorial").

It goes by ranks alone, so it follows ridges and the trend under ripples, where models fail. The
formulas and their constants are the tutorial's.
"""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.moves.base import Move

WIDE, NARROW = 0.2, 0.05  # first steps: to find the trend, and to go on from a leader
LAST_STEP = 2e-4  # of the box; the other moves polish from there
MOST_VARIABLES = 100  # each generation factors a matrix of this order


class CmaEs(Move):
    def __init__(self, board: Leaderboard) -> None:
        super().__init__(board)
        self._axes = np.setdiff1d(
            self.space.free, np.flatnonzero(self.space.choices | (self.space.levels <= 3))
        )
        self._run: _Run | None = None
        self._sent: list[bytes] = []
        self._restarts = self._goal = 0
        self._base = np.empty(0)

    @property
    def applies(self) -> bool:
        return 2 <= len(self._axes) <= MOST_VARIABLES

    def propose(self, count: int) -> mf.Array:
        rows = self.ledger.find(self._sent)
        if self._run is not None and (rows >= 0).all() and self._goal < len(self.board.goals):
            self._run.update(self.board.ranking(rows, self._goal))
            ended = self._run.step < max(LAST_STEP, self.space.grain[self._axes].min() / 5)
            spread = np.ptp(
                self.board.goals.scores(
                    self.board.scaled(self.ledger.F[rows]), np.array([self._goal])
                )
            )
            if ended or (spread < 1e-3 and not self.ledger.violation[rows].any()):
                self._run = None
        if self._run is None or self._goal >= len(self.board.goals):
            self._restart()
        assert self._run is not None
        U = np.tile(self._base, (self._run.size, 1))
        U[:, self._axes] = self._run.sample(
            self.rng, self.space.lower[self._axes], self.space.upper[self._axes]
        )
        self._sent = self._keys(U)
        return U

    def _restart(self) -> None:
        board, rng, n = self.board, self.rng, len(self._axes)
        goals, self._restarts = board.goals, self._restarts + 1
        self._goal = int(rng.integers(goals.n_linear if rng.random() < 0.4 else len(goals)))
        known = (
            board.leaders[self._goal : self._goal + 1] if len(board.leaders) else board.centres()
        )
        self._base = (
            self.ledger.U[known[0]]
            if len(known)
            else self.space.from_cube(rng.random(self.space.n))
        )
        usual = 4 + int(3 * np.log(n))
        wide = self._restarts % 3 != 0
        size = int(usual * np.clip(board.horizon / (500 * n), 1, 4)) if wide else usual
        self._run = _Run(self._base[self._axes], WIDE if wide else NARROW, size)


class _Run:
    def __init__(self, mean: mf.Array, sigma: float, size: int) -> None:
        self._mean, self._sigma, self.size, n = mean, sigma, size, len(mean)
        weights = np.log((size + 1) / 2) - np.log(np.arange(1, size // 2 + 1))
        self._weights = weights / weights.sum()
        self._mu = mu = 1 / (self._weights @ self._weights)
        self._c_sigma, self._c_c = (mu + 2) / (n + mu + 5), (4 + mu / n) / (n + 4 + 2 * mu / n)
        self._c_1 = 2 / ((n + 1.3) ** 2 + mu)
        self._c_mu = min(1 - self._c_1, 2 * (mu - 1.75 + 1 / mu) / ((n + 2) ** 2 + mu))
        self._damping = 1 + 2 * max(0, ((mu - 1) / (n + 1)) ** 0.5 - 1) + self._c_sigma
        self._p_sigma, self._p_c = np.zeros((2, n))
        self._C, self._B, self._D, self._Y = np.eye(n), np.eye(n), np.ones(n), np.empty((0, n))

    @property
    def step(self) -> float:
        return float(self._sigma * self._D.max())

    def sample(self, rng: np.random.Generator, lower: mf.Array, upper: mf.Array) -> mf.Array:
        normal = rng.normal(size=(self.size, len(self._mean)))
        points = np.clip(self._mean + self._sigma * (normal * self._D) @ self._B.T, lower, upper)
        self._Y = (points - self._mean) / self._sigma
        return points

    def update(self, order: np.ndarray) -> None:
        Y, n = self._Y[order[: len(self._weights)]], len(self._mean)
        y, c_sigma, c_c = self._weights @ Y, self._c_sigma, self._c_c
        self._mean = self._mean + self._sigma * y
        whitened = self._B @ (y @ self._B / self._D)
        self._p_sigma += (
            c_sigma * (2 - c_sigma) * self._mu
        ) ** 0.5 * whitened - c_sigma * self._p_sigma
        self._p_c += (c_c * (2 - c_c) * self._mu) ** 0.5 * y - c_c * self._p_c
        self._C *= 1 - self._c_1 - self._c_mu
        self._C += (
            self._c_1 * np.outer(self._p_c, self._p_c) + self._c_mu * (Y.T * self._weights) @ Y
        )
        expected = n**0.5 * (1 - 1 / (4 * n) + 1 / (21 * n * n))
        growth = c_sigma / self._damping * (np.linalg.norm(self._p_sigma) / expected - 1)
        self._sigma = min(self._sigma * np.exp(min(growth, 1)), 1e6)
        variances, self._B = np.linalg.eigh(self._C)
        self._D = np.sqrt(np.maximum(variances, 1e-14 * variances.max()))
