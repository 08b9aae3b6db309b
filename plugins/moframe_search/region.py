"""A trust region: a model around one design, and the best new designs that it predicts there."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import moframe as mf
from moframe_search.ledger import Rows
from moframe_search.model import Model
from moframe_search.standing import Standing

Appraisal: TypeAlias = Callable[[mf.Array], mf.Array]
"""For rows of scaled objectives: their merit for the main goal, and then what they gain for others."""

FEWEST_NEIGHBOURS, MOST_NEIGHBOURS = 30, 110  # the fit's time grows with their cube
ROUNDS, SAMPLES = 4, 48  # of the search on the model
APART = 0.02  # of the radius: a design nearer than this to a known one would teach nothing
MOST_NEWTON_VARIABLES = 60
DAMPINGS = np.array([1.0, 0.2, 0.03, 1e-5])  # 1 gives a Newton step of about the radius


class Region:
    def __init__(self, standing: Standing, centre: int, radius: float) -> None:
        ledger, space = standing.ledger, standing.space
        self.standing, self.space, self.radius = standing, space, radius
        self.u = ledger.U[centre]
        rows = ledger.recent(besides=np.append(standing.centres(), centre))
        self._origin = space.features(self.u[None])[0]
        steps = space.features(ledger.U[rows]) - self._origin
        distances = np.sqrt(np.vecdot(steps, steps))
        n = len(space.free)
        count = min(max((n + 1) * (n + 2) * 3 // 4, FEWEST_NEIGHBOURS), MOST_NEIGHBOURS)
        nearest = _nearest_apart(steps, distances, count, APART * radius / 4)
        usable = ledger.violation[rows[nearest]] < np.inf
        if len(standing.leaders):  # a penalty is no value to fit
            usable &= ~standing.run.archive.remote(ledger.F[rows[nearest]]) | (
                distances[nearest] == 0
            )
        fitted = nearest[usable]
        self._length = float(distances[fitted[len(fitted) * 4 // 5]]) or radius
        self._neighbours = ledger.U[rows[fitted]]
        self._failed = steps[nearest[~usable]] / self._length
        self.model = Model(steps[fitted] / self._length, ledger.values[rows[fitted]])
        self._k = standing.problem.n_obj
        # The candidates so far, with what the model predicts of them.
        self._U, self._excess, self._merits = np.empty((0, space.n)), np.empty(0), list[mf.Array]()

    def best_designs(self, appraise: Appraisal, goal: int, count: int) -> mf.Array:
        """From rounds of candidates that close in on the best so far. Each adds to those before."""
        first = [self._samples(self.u, self.radius), self._newton_steps(goal)]
        self._consider(np.vstack(first), appraise)
        for turn in range(1, ROUNDS):
            self._consider(self._samples(self._best_so_far(), self.radius * 0.5**turn), appraise)
        if (self._excess % 1e3 > 0).any():  # a constraint is in play
            self._consider(self._constrained_optimum(self._best_so_far(), goal), appraise)
        merits, chosen = np.vstack(self._merits), []
        for _ in range(count):
            chosen.append(i := self._best(merits))
            merits[:, 1:] = np.maximum(merits[:, 1:] - merits[i, 1:], 0)
            self._excess[np.abs(self._U - self._U[i]).max(axis=1) <= APART * self.radius] = np.inf
        return self._U[chosen]

    def _best_so_far(self) -> mf.Array:
        return np.asarray(self._U[self._best(np.vstack(self._merits))])

    def _best(self, merits: mf.Array) -> int:
        """Among the candidates that break the predicted constraints least."""
        allowed = self._excess == self._excess.min()
        return int(np.where(allowed, merits.sum(axis=1), -np.inf).argmax())

    def _consider(self, U: mf.Array, appraise: Appraisal) -> None:
        standing, k = self.standing, self._k
        reach = np.maximum(self.radius, self.space.grain + self.space.choices)
        U = self.space.snap(np.clip(U, self.u - reach, self.u + reach))
        S = (self.space.features(U) - self._origin) / self._length
        values, distances = self.model.predict(S)
        excess, nearest = standing.ledger.violations(values), distances.min(axis=1)
        if len(self._failed):  # a design is taken to fail if its nearest neighbour has
            from_failures = np.linalg.norm(S[:, None] - self._failed, axis=2).min(axis=1)
            excess += 1e3 * (from_failures < nearest)
        apart = min(APART * self.radius, self.space.grain[self.space.whole].min(initial=1) / 2)
        excess += 1e6 * (nearest * self._length < apart)
        self._U, self._excess = np.vstack([self._U, U]), np.append(self._excess, excess)
        self._merits.append(appraise(standing.scaled(values[:, :k])))

    def _samples(self, around: mf.Array, size: float) -> mf.Array:
        """In all variables, in a few, and along the lines between known designs."""
        rng, n, third = self.standing.rng, self.space.n, SAMPLES // 3
        steps = size * rng.normal(size=(SAMPLES, n)) * rng.uniform(0.1, 0.7, (SAMPLES, 1))
        steps[:third] *= rng.random((third, n)) < 1.5 / n
        pairs = self._neighbours[rng.integers(len(self._neighbours), size=(2, third))]
        lines = pairs[0] - np.where(rng.random((third, 1)) < 0.5, pairs[1], around)
        lengths = np.abs(lines).max(axis=1, keepdims=True) + 1e-300
        steps[-third:] = lines * np.minimum(size / lengths, 1) * rng.uniform(-0.5, 1, (third, 1))
        steps[:, self.space.choices] = 0
        return self.space.shake_whole(around + steps, 1.2 / n, rng)

    def _newton_steps(self, goal: int) -> mf.Array:
        """For weighted sums near the goal's. Samples alone never find the floor of a narrow valley."""
        standing, space, k = self.standing, self.space, self._k
        axes = np.flatnonzero(~space.choices)  # they lead the features
        if not 0 < len(axes) <= MOST_NEWTON_VARIABLES:
            return np.empty((0, space.n))
        zero, n = np.zeros(len(self._origin)), len(axes)
        slopes = self.model.jacobian(zero)[:k, :n] / standing.ranges[:, None]
        bends = self.model.hessians(zero, k)[:, :n, :n] / standing.ranges[:, None, None]
        if not (np.isfinite(bends).all() and np.isfinite(slopes).all()):
            return np.empty((0, space.n))
        weights = standing.rng.dirichlet(np.full(k, 0.7), 5)
        weights[0] = standing.goals.weights[goal] + standing.goals.slopes[goal] / k
        g, H = weights @ slopes, np.tensordot(weights, bends, 1)
        u = self.u[axes]
        loose = ~np.where(g > 0, space.lower[axes] >= u, space.upper[axes] <= u)
        curvatures, turns = np.linalg.eigh(H * loose[:, None] * loose[..., None])
        pulls = np.vecdot(turns.mT, (g * loose)[:, None])
        damping = np.linalg.norm(pulls, axis=1) * self._length / self.radius + 1e-300
        shifts = np.abs(curvatures) + DAMPINGS[:, None, None] * damping[:, None]
        U = np.tile(self.u, (len(DAMPINGS) * len(weights), 1))
        steps = np.vecdot(turns, (pulls / shifts)[:, :, None]).reshape(len(U), n) * self._length
        U[:, axes] -= steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True) / self.radius, 1)
        return U

    def _constrained_optimum(self, start: mf.Array, goal: int) -> mf.Array:
        """By SLSQP on the model, in the continuous variables. Samples seldom hit a constraint."""
        from scipy.optimize import minimize

        standing, space, problem = self.standing, self.space, self.standing.problem
        axes, k, goals = space.smooth, problem.n_obj, standing.goals
        if not 0 < len(axes) <= MOST_NEWTON_VARIABLES:
            return start[None]
        places = np.searchsorted(np.flatnonzero(~space.choices), axes)
        s = (space.features(start[None])[0] - self._origin) / self._length
        # The unknowns are the step and the goal's score. Each row must be at most 0.
        rows = np.zeros((problem.n_values + problem.n_eq_constr, problem.n_values))
        rows[:k, :k] = (np.diag(goals.slopes[goal]) + goals.weights[goal]) / standing.ranges
        rows[k : problem.n_values, k:] = np.diag(1 / standing.ledger.spreads)
        rows[problem.n_values :] = -rows[k + problem.n_ieq_constr : problem.n_values]
        levels = np.full(len(rows), 1e-4 * self.radius)
        levels[:k] = goals.levels[goal] - rows[:k, :k] @ standing.ideal
        levels[k + problem.n_ieq_constr :] = -1e-6
        ceiling = -1.0 * (np.arange(len(rows)) < k)

        def room(v: mf.Array) -> mf.Array:
            s[places] = v[:-1]
            return np.asarray(
                -(rows @ self.model.predict(s[None])[0][0] + levels + ceiling * v[-1])
            )

        def room_slopes(v: mf.Array) -> mf.Array:
            s[places] = v[:-1]
            return -np.column_stack([rows @ self.model.jacobian(s)[:, places], ceiling])

        first, last = np.append(s[places], 0), np.append(np.zeros(len(axes)), 1)
        first[-1] = -room(first)[:k].min()
        low = np.maximum(space.lower - self.u, -self.radius)[axes] / self._length
        high = np.minimum(space.upper - self.u, self.radius)[axes] / self._length
        constraint: Any = {"type": "ineq", "fun": room, "jac": room_slopes}
        options: Any = {"maxiter": 12, "ftol": 1e-7}
        found = minimize(  # type: ignore[call-overload]
            lambda v: v[-1], first, jac=lambda _: last, method="SLSQP", constraints=constraint,
            bounds=[*zip(low, high, strict=True), (None, None)], options=options,
        ).x  # fmt: skip
        u = start.copy()
        u[axes] = self.u[axes] + np.nan_to_num(found[:-1]) * self._length
        return u[None]


def _nearest_apart(steps: mf.Array, distances: mf.Array, count: int, cell: float) -> Rows:
    """The nearest designs, one for each small cell. A local solve leaves tight clusters."""
    order = np.argpartition(distances, min(8 * count, len(distances) - 1))[: 8 * count]
    order = order[np.argsort(distances[order], kind="stable")]
    labels = np.rint(steps[order] / cell) @ np.cos(1 + 2 * np.arange(steps.shape[1]))
    return order[np.sort(np.unique(labels, return_index=True)[1])[:count]]
