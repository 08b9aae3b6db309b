"""The coordinates in which the search works. In them every variable spans about 1."""

from math import inf, prod

import numpy as np

import moframe as mf

UNBOUNDED_SPAN = 4.0  # natural lengths around the start that stand in for a missing bound
POWER_LAW_RATIO, MOST_POWER_LAW_RATIO = 1.3, 100  # of bounds, where a logarithm is a second view
DIGITS = 11  # of u, to which two designs of a restricted problem are the same


class Space:
    """u = (x − origin) / width, of x's logarithm or an option's rank where that is its scale.

    The origin is 0 if the box holds it, so that a small answer in a huge box keeps its digits.
    """

    def __init__(self, problem: mf.Problem) -> None:
        self.problem, self.n = problem, problem.n_var
        self._log = np.isin(np.arange(self.n), list(problem.log_scaled))
        self._orders = {
            j: np.array(order)
            for j, order in problem.choice_orders.items()
            if list(order) != sorted(order)
        }
        self.whole = problem.integers
        unordered = problem.choice_labels.keys() - problem.choice_orders.keys()
        self.choices = np.isin(np.arange(self.n), list(unordered))
        """Those without an order."""
        self.restricted = bool(problem.variable_conditions) or problem.has_design_constraints
        """Whether some vectors in the box stand for other designs."""
        self._designs: dict[bytes, mf.Array] = {}
        lower, upper, start = map(self._logged, (problem.lower, problem.upper, problem.start))
        low, high = lower, upper
        if not np.isfinite(upper - lower).all():
            reach = UNBOUNDED_SPAN / 2 * np.maximum(problem.variable_scales, self.whole)
            low = np.where(np.isfinite(lower), lower, start - reach)
            high = np.where(np.isfinite(upper), upper, start + reach)
        self.free = np.flatnonzero(high > low)
        self._origin, self._width = np.clip(0, low, high), np.where(high > low, high - low, 1)
        self.lower, self.upper, self.low, self.high = (
            (bound - self._origin) / self._width for bound in (lower, upper, low, high)
        )
        """The bounds, which may be infinite, and the finite box to sample in."""
        self.grain = self.grain_at(self.high)
        """The least step from one whole number to the next."""
        self.smooth = np.flatnonzero((high > low) & ~self.whole)
        self.levels = np.where(self.whole, problem.upper - problem.lower + 1, inf)
        self.size = prod(np.where(high > low, self.levels, 1).tolist())
        """The number of vectors in the box."""
        is_number = ~np.isin(np.arange(self.n), list(problem.choice_labels)) & ~self._log
        is_wide = (upper > POWER_LAW_RATIO * lower) & (upper <= MOST_POWER_LAW_RATIO * lower)
        self._sizes = np.flatnonzero(is_number & is_wide & (lower > 0))
        """The variables that an output may follow by a power law."""

    def encode(self, X: mf.Array) -> mf.Array:
        if self._orders:
            X = X.copy()
            for j, order in self._orders.items():
                X[..., j] = np.argsort(order).take(X[..., j].astype(int), mode="clip")
        return np.asarray((self._logged(X) - self._origin) / self._width)

    def decode(self, U: mf.Array) -> mf.Array:
        """The nearest designs that the problem allows."""
        X = self.in_box(U)
        if not self.restricted:
            return X
        return self.remember(self.problem.nearest_designs(X.reshape(-1, self.n))).reshape(U.shape)

    def remember(self, X: mf.Array) -> mf.Array:
        """Each design as it was first seen.

        A move that the restrictions undo gives its parent again, but for the rounding on the way.
        """
        if not self.restricted:
            return X
        places = self.encode(X).round(DIGITS) + 0.0
        first = [self._designs.setdefault(u.tobytes(), x) for u, x in zip(places, X, strict=True)]
        return np.reshape(first, X.shape)

    def in_box(self, U: mf.Array) -> mf.Array:
        """The nearest vectors: within the bounds, exactly on those that are reached, and whole."""
        problem, X = self.problem, self._origin + U * self._width
        if self._log.any():
            X[..., self._log] = np.exp(X[..., self._log])
        X = np.where(self.lower >= U, problem.lower, np.where(self.upper <= U, problem.upper, X))
        X = np.where(self.whole, X.round(), X) if problem.has_integers else X
        X = np.minimum(np.maximum(X, problem.lower), problem.upper) + 0.0
        for j, order in self._orders.items():
            X[..., j] = order.take(X[..., j].astype(int), mode="clip")
        return np.asarray(X)

    def snap(self, U: mf.Array) -> mf.Array:
        if self.problem.has_integers:
            return self.encode(self.in_box(U))
        return np.asarray(np.minimum(np.maximum(U, self.lower), self.upper))

    def candidates(self, U: mf.Array, centre: mf.Array) -> tuple[mf.Array, np.ndarray]:
        """About where each would be evaluated, and whether that could be told from this centre."""
        if not self.restricted:
            return self.snap(U), np.ones(len(U), bool)
        X, told = self.problem.roughly_nearest_designs(self.in_box(U), self.in_box(centre))
        return self.encode(X), told

    def grain_at(self, U: mf.Array) -> mf.Array:
        """The step to a neighbouring whole number, which shrinks along a log scale."""
        logs = self._log & self.whole
        if not logs.any():
            return np.asarray(self.whole / self._width)
        numbers = np.exp(np.where(logs, self._origin + U * self._width, 0))
        return np.asarray(np.where(logs, 1 / numbers, self.whole) / self._width)

    def from_cube(self, shares: mf.Array) -> mf.Array:
        """Each whole number gets an equal part of the cube, the first and the last too."""
        return self.snap(self.low - self.grain / 2 + shares * (self.high - self.low + self.grain))

    def features(self, U: mf.Array) -> mf.Array:
        """For distances. The options of a choice are all equally far apart."""
        if not self.choices.any():
            return U
        columns = [U[:, ~self.choices]]
        for j in np.flatnonzero(self.choices):
            options = np.rint((U[:, j] - self.low[j]) / self.grain[j])
            columns.append(0.5 * (options[:, None] == np.arange(self.levels[j])))
        return np.hstack(columns)

    def views(self, U: mf.Array) -> list[mf.Array]:
        """A global model's inputs, from 0 to 1: as they are, and in logarithms of the sizes."""
        shares = np.clip(U - self.low, -1e3, 1e3)
        views = [shares]
        if len(sizes := self._sizes):
            growth = self._width[sizes] / self.problem.lower[sizes]
            views.append(shares.copy())
            views[1][:, sizes] = np.log1p(growth * shares[:, sizes].clip(0)) / np.log1p(growth)
        return [self.features(view) for view in views]

    def varied(
        self, parents: mf.Array, count: int, reach: float, rng: np.random.Generator
    ) -> mf.Array:
        """Blended with a mate, nudged, and with some variables drawn afresh."""
        shape = count, self.n
        anywhere = self.from_cube(rng.random(shape))
        U, mates = rng.choice(parents, (2, count)) if len(parents) else (anywhere, anywhere)
        blends = rng.uniform(-0.3, 0.7, (count, 1)) * (rng.random((count, 1)) < 0.5)
        steps = rng.normal(size=shape) * 0.3 * reach * rng.uniform(0.2, 1, (count, 1)) ** 2
        U = U + (blends * (mates - U) + steps * (rng.random(shape) < 0.5)) * ~self.choices
        U = np.where(rng.random(shape) < rng.random((count, 1)) ** 8, anywhere, U)
        return self.shake_whole(U, 0.3 / self.n, rng)

    def shake_whole(self, U: mf.Array, chance: float, rng: np.random.Generator) -> mf.Array:
        """With this chance a whole number goes to a neighbour, and a choice to any option."""
        if not self.problem.has_integers:
            return U
        U, hit = self.snap(U), (rng.random(U.shape) < chance) & self.whole
        up = np.where(self.lower >= U, True, (rng.random(U.shape) < 0.5) & (self.upper > U))
        stepped = U + np.where(up, 1, -1) * self.grain_at(U)
        other = np.where(self.choices, self.from_cube(rng.random(U.shape)), stepped)
        return np.where(hit, other, U)

    def _logged(self, X: mf.Array) -> mf.Array:
        return np.log(X, out=np.array(X, float), where=self._log) if self._log.any() else X
