"""The cuts that NFDA keeps, each written about the current point x.

Cut i says that its piece of the oracle, at x + s, is at least

    heights[i] + slopes[i]·s + ½ sᵀH s,

where H is the curvature that the problem guarantees for that piece, and is otherwise zero. A cut
of the objective must stay below z, and any other cut below 0. The walls are cuts that never leave.
"""

import numpy as np
from numpy.typing import NDArray

import moframe as mf

Indices = NDArray[np.intp]


class Bundle:
    def __init__(self, oracle: mf.Oracle) -> None:
        n, (values, slopes) = oracle.n, oracle.first
        normals, room = oracle.walls
        self.oracle, self.n_rows = oracle, oracle.n_rows
        self.n_walls = self.size = len(room)
        self.limit = self.n_walls + 5 * n + 10 + min(len(values), 5 * n)

        capacity = self.limit + n + 2
        self.slopes, self.heights = np.empty((capacity, n)), np.empty(capacity)
        self.pieces = np.full(capacity, len(values), dtype=np.intp)  # the walls come last
        self.slopes[: self.size], self.heights[: self.size] = normals, -room
        shares, self.hessians = oracle.hessians
        self.shares = np.vstack([shares, np.zeros(len(self.hessians))])

        self.levels = values.copy()
        """Each piece's value at x."""
        top = values[: self.n_rows].argmax()
        self.value = float(values[top])
        self.steepness = float(np.linalg.norm(slopes[top]))
        self._variation = np.linalg.norm(slopes, axis=1) + np.abs(values) + 1e7 * oracle.rounding
        self._least_rounding = float(oracle.rounding[top]) + 1e-20 * self.steepness
        self.rounding = self._least_rounding
        """About how much rounding changes the objective at x."""
        self._chosen = np.concatenate([[top], self.n_rows + np.argsort(-values[self.n_rows :])[:n]])
        self.update(oracle.first, np.zeros(n), np.zeros(n), serious=True)

    def step_length(
        self, d: mf.Array, z: float, radius: float, mu: float, mu_constraints: float
    ) -> tuple[float, bool]:
        """t = min(μ·t_max, T), and whether the radius was what set it."""
        size = self.size
        return _step_length(
            self.slopes[:size], self.heights, self.pieces, self.n_rows, self.n_walls,
            self.shares, self.hessians, d, z, radius, mu, mu_constraints,
        )  # fmt: skip

    def inspect(self, trial: mf.Sample) -> tuple[float, float]:
        """The objective at a trial point, and the least share of its slack that a constraint keeps.

        The objective is NaN if anything there is not finite. Also picks the pieces to cut with.
        """
        value, kept, self._chosen = _inspect(*trial, self.levels, self.n_rows)
        return value, kept

    def update(self, trial: mf.Sample, y: mf.Array, step: mf.Array, serious: bool) -> bool:
        """Add the cuts from y = x + step, and move there if the step is serious.

        Returns False if a cut lies above its function, which convexity forbids.
        """
        old, self.size = self.size, self.size + len(self._chosen)
        self.pieces[old : self.size] = self._chosen
        if serious:
            top = self._chosen[0]
            self.levels, self.value = trial.values, float(trial.values[top])
            self.rounding = self._least_rounding + _rounding(self.value, trial.slopes[top], y)
        return _update(
            self.slopes[: self.size], self.heights, self.pieces, old, self.shares, self.hessians,
            *trial, step, serious, self.levels, self._variation,
        )  # fmt: skip

    def keep_best(self, merits: mf.Array) -> None:
        """Make room for new cuts."""
        count = 9 * (self.limit - self.n_walls) // 10
        kept = self.n_walls + np.argsort(-merits[self.n_walls :])[:count]
        self.size = self.n_walls + len(kept)
        for array in (self.slopes, self.heights, self.pieces):
            array[self.n_walls : self.size] = array[kept]


@mf.compiled
def dot(a: mf.Array, b: mf.Array) -> float:
    """a·b over the length of a."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@mf.compiled
def _rounding(value: float, slope: mf.Array, x: mf.Array) -> float:
    total = abs(value)
    for j in range(len(x)):
        total += abs(slope[j] * x[j])
    return mf.EPSILON * total


@mf.compiled
def _bend(shares: mf.Array, hessians: mf.Array, s: mf.Array) -> tuple[mf.Array, mf.Array]:
    """Hs for each Hessian, and ½ sᵀH s for each piece."""
    turns = np.empty(hessians.shape[:2])
    rises = np.zeros(len(shares))
    for h in range(len(hessians)):
        for j in range(hessians.shape[1]):
            turns[h, j] = dot(hessians[h, j], s)
        rise = max(dot(turns[h], s), 0.0) / 2
        for piece in range(len(shares)):
            rises[piece] += shares[piece, h] * rise
    return turns, rises


@mf.compiled
def _step_length(
    slopes: mf.Array, heights: mf.Array, pieces: Indices, n_rows: int, n_walls: int,
    shares: mf.Array, hessians: mf.Array, d: mf.Array,
    z: float, radius: float, mu: float, mu_constraints: float,
) -> tuple[float, bool]:  # fmt: skip
    _, rises = _bend(shares, hessians, d)
    haste = 1.0 if len(hessians) else 0.0  # 1/t; with curvature, t = 1 is Newton's step
    for i in range(len(slopes)):
        slack, rate, share = -heights[i], dot(slopes[i], d), mu
        if pieces[i] < n_rows:
            slack, rate = slack + z, rate - d[-1]
        elif i >= n_walls:
            share = mu_constraints
        # The cut is met where rate·t + rise·t² = slack.
        rate /= slack
        haste = max(haste, (rate + np.sqrt(rate**2 + 4 * rises[pieces[i]] / slack)) / (2 * share))
    to_radius = np.sqrt(dot(d[:-1], d)) / radius
    return 1 / np.float64(max(haste, to_radius)), to_radius > haste


@mf.compiled
def _inspect(
    values: mf.Array, slopes: mf.Array, levels: mf.Array, n_rows: int
) -> tuple[float, float, Indices]:
    """The chosen pieces are the top row, then the constraints that lose the most slack."""
    chosen = np.zeros(1 + min(len(values) - n_rows, slopes.shape[1] + 1), dtype=np.intp)
    kept = np.empty(len(values))
    for piece in range(len(values)):
        if not np.isfinite(values[piece] + dot(slopes[piece], slopes[piece])):
            return np.nan, 0.0, chosen
        kept[piece] = np.inf if piece < n_rows else values[piece] / levels[piece]
        if piece < n_rows and values[piece] > values[chosen[0]]:
            chosen[0] = piece
    least, count = np.inf, 1
    while count < len(chosen):
        worst = 0
        for piece in range(n_rows, len(values)):
            if kept[piece] < kept[worst]:
                worst = piece
        if count > 1 and kept[worst] > 0.75:
            break
        least, kept[worst] = min(least, kept[worst]), np.inf
        chosen[count] = worst
        count += 1
    return values[chosen[0]], least, chosen[:count]


@mf.compiled
def _update(
    slopes: mf.Array, heights: mf.Array, pieces: Indices, n_old: int,
    shares: mf.Array, hessians: mf.Array, new_values: mf.Array, new_slopes: mf.Array,
    step: mf.Array, serious: bool, levels: mf.Array, variation: mf.Array,
) -> bool:  # fmt: skip
    for i in range(n_old, len(slopes)):
        heights[i] = new_values[pieces[i]]
        for j in range(len(step)):
            slopes[i, j] = new_slopes[pieces[i], j]

    # Either the old cuts move forward to the trial point, or the new ones move back from it.
    first, last, sign = (0, n_old, 1.0) if serious else (n_old, len(slopes), -1.0)
    turns, rises = _bend(shares, hessians, step)
    convex = True
    for i in range(first, last):
        piece, change = pieces[i], sign * dot(slopes[i], step)
        heights[i] += change + rises[piece]
        for h in range(len(hessians)):
            for j in range(len(step)):
                slopes[i, j] += sign * shares[piece, h] * turns[h, j]
        if piece < len(levels) and heights[i] > levels[piece]:
            reach = np.sqrt(dot(slopes[i], slopes[i]) * dot(step, step))
            rounding = 1e-5 * (variation[piece] + abs(levels[piece]) + reach)
            convex = convex and heights[i] - levels[piece] <= rounding
            heights[i] = levels[piece]
    return convex
