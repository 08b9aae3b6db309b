"""The paths of all folds of a cross-validation, and that of the whole data, followed together.

Each is a *lane*: the same rows under other weights. A proximal Newton step of all lanes is then two
matrix products and one kernel, where one lane alone would spend its time in Python or waiting for
memory. Steps start on a curve through the last answers, and keep their Hessians for as long
as they converge quickly. There is no line search: a lane that does not settle is given up, and
left to the methods of `path`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.active_set import L1, L2, LENGTH, LOWER, NOISE, PLAIN_LENGTH, UPPER
from moframe_paths.quadratic import minimize_on_factor, weighted_gram
from moframe_regression import Indices, System

WHOLE_ERROR, FOLD_ERROR = 3e-6, 4e-5  # of the fit, as a share of a typical residual
FASTEST, SLOW = 0.02, 0.2  # rates of convergence: the best that is trusted, and a stale Hessian's
TRUSTED = 4  # values of λ, for which a rate that was measured stands
MOST_STEPS = 30
ASTRAY = 10  # times its least loss so far; a lane that has overshot so far is given up
CANDIDATES = 24  # the fewest inactive columns in a working set
MOST_COLUMNS = 700  # in a working set
NARROW = 32  # columns, up to which one product for all Hessians beats a symmetric one for each
DAMPING = 1e-10  # on a Hessian's diagonal, for dependent columns
BLOCK = 2**15  # fits that stay in the cache between the two products


class Lanes(NamedTuple):
    """Rows for all lanes. The first column is the intercept's, and the first lane has all rows."""

    columns: mf.Array
    target: mf.Array
    offset: mf.Array | None
    weights: mf.Array
    """A row for each lane."""


class JointPath:
    """`system` has the loss, the penalty and the limits. A lane's λ is in step with its weight."""

    def __init__(self, system: System, lanes: Lanes, standardize: bool) -> None:
        self._system, self._lanes = system, lanes
        columns, weights = lanes.columns, lanes.weights
        count, n = len(weights), len(columns)
        totals = weights @ columns[0] ** 2
        squares = weights @ (columns**2).T
        variances = squares - ((weights * columns[0]) @ columns.T) ** 2 / totals[:, None]
        varies = standardize & (variances > 1e-10 * squares)
        units = np.where(varies, np.sqrt(np.abs(variances) / totals[:, None]), system.units[:n])
        factors = np.outer(totals / totals[0], system.factors[:n])
        l1, l2 = system.penalty.mix or (0.0, 0.0)
        lower, upper = system.limits or np.outer([-np.inf, np.inf], np.ones(n))

        self._all_facts = facts = np.zeros((8, count, n))
        facts[L1], facts[L2] = l1 * factors * units, l2 * factors * units**2
        facts[LOWER] = lower[:n]
        facts[UPPER] = upper[:n]
        facts[PLAIN_LENGTH] = squares[0] ** 0.5
        self._total = totals[0]
        self._Y = np.tile(np.clip(0, lower[:n], upper[:n]), (count, 1))
        self._Y[:, 0] = system.null_model[0] if system.loss.degree is None else 0.0
        self._earlier: list[tuple[float, mf.Array]] = []
        self._alive = _keep_rank(columns[system.factors[:n] == 0], weights)
        self._least_losses = np.full(count, np.inf)
        self._errors = np.where(np.arange(count) == 0, WHOLE_ERROR, FOLD_ERROR)
        self._rates = np.full(count, SLOW)
        self._is_stale = True
        self._age = 0
        self._thetas = np.empty(weights.shape)
        self._pulls = self._correlate(columns, self._Y, slice(None))

    def at(self, lam: float) -> tuple[mf.Array, mf.Array]:
        """For a falling λ: each lane's y, NaN once it is given up, and the first's dual point."""
        with np.errstate(all="ignore"):
            self._predict(lam)
            try:
                self._descend(lam)
            except np.linalg.LinAlgError:
                self._alive[:] = False
            has_dual = self._alive[0] and self._system.loss.degree is None
            dual = self._duals(slice(1))[0] if has_dual else np.nan * self._lanes.target
        self._earlier = [*self._earlier[-2:], (lam, self._Y.copy())]
        return np.where(self._alive[:, None], self._Y, np.nan), dual

    def _descend(self, lam: float) -> None:
        pending, steps = self._alive.copy(), 0
        while pending.any():
            steps += self._settle(lam, pending, MOST_STEPS - steps)
            self._alive[pending] = False
            if not self._alive.any() or self._chosen.shape == self._Y.shape:
                return
            pending = self._alive & self._miss_columns(lam)
            self._is_stale |= bool(pending.any())

    def _predict(self, lam: float) -> None:
        """By the line through the last two answers, bent by the third where no sign has changed."""
        if len(self._earlier) == 3:
            (first, A), (far, B), (near, C) = self._earlier
            lam = max(lam, near + 2 * (near - far))
            slopes, earlier = (C - B) / (near - far), (B - A) / (far - first)
            is_smooth = (np.sign(A) == np.sign(C)).all(axis=1, keepdims=True)
            bend = is_smooth * ((lam - far) / (near - first))
            curve = C + (lam - near) * (slopes + bend * (slopes - earlier))
            self._Y = np.where(curve * C > 0, curve, 0)
            if self._system.limits:
                self._Y = np.clip(self._Y, self._all_facts[LOWER], self._all_facts[UPPER])

    def _settle(self, lam: float, pending: NDArray[np.bool_], most_steps: int) -> int:
        """Step until no lane is `pending`, on the working sets. Returns the number of steps."""
        before, self._age = None, self._age + 1
        for step in range(most_steps):
            if self._is_stale:
                before, pending[:] = None, self._alive  # a dual point belongs to its Hessian
                self._renew(lam)
            elif self._ridge * abs(lam - self._factored_at) > FASTEST * self._factored_at:
                self._factor(lam)
            which = pending.nonzero()[0]
            lanes = slice(which[0], which[-1] + 1)
            which = lanes.start + self._alive[lanes].nonzero()[0]
            Y = self._Y[lanes] if self._has_all else self._Y[lanes, self._union]
            pulls = self._correlate(self._columns, Y, lanes)
            sizes = np.zeros(len(pending))
            _step_lanes(
                which, pulls, self._chosen, self._places, self._factors, self._facts, lam,
                *self._bases, self._Y, self._steps, sizes,
            )  # fmt: skip
            sizes *= self._per_length / self._errors
            if before is not None:
                rates = np.where(sizes > 0.01, sizes / before, 0)  # the rest may be rounding
                self._rates[pending] = np.clip(rates[pending], FASTEST, 0.9)
                self._is_stale = self._rates.max() > SLOW
                self._age = 0 if self._age >= TRUSTED else self._age
            # What is left is the sum of a geometric series of further steps.
            pending[sizes <= (1 / self._rates - 1 if self._age < TRUSTED else 0.1)] = False
            if not sizes.sum() < np.inf:
                self._alive &= np.isfinite(sizes)
                pending &= self._alive
            if not pending.any():
                return step + 1
            before = sizes
        return most_steps

    def _correlate(self, columns: mf.Array, Y: mf.Array, lanes: slice) -> mf.Array:
        """The pulls on some columns, whose coefficients are Y. It also keeps the lanes' θ."""
        _, target, offset, weights = self._lanes
        pulls, count = np.zeros(Y.shape), BLOCK // len(Y)
        for first in range(0, len(target), count):
            rows = slice(first, first + count)
            fits = Y @ columns[:, rows]
            fits = fits if offset is None else fits + offset[rows]
            thetas = self._system.loss.slope(fits, target[rows]) * -weights[lanes, rows]
            self._thetas[lanes, rows] = thetas
            pulls += thetas @ columns[:, rows].T
        return pulls

    def _renew(self, lam: float) -> None:
        """Choose the working sets, and find their Hessians."""
        (columns, target, offset, weights), Y, facts = self._lanes, self._Y, self._all_facts
        Y[~self._alive] = 0  # whatever went wrong there must not reach the factors
        self._used = np.count_nonzero(Y, axis=1)
        nearness = np.where(Y != 0, np.inf, self._open_pulls() / (facts[L1] + 1e-200))
        most = int(np.sum(nearness > lam, axis=1)[self._alive].max())
        width = most + max(CANDIDATES, most // 4)
        width = len(columns) if 5 * width >= 4 * len(columns) else width
        if width > MOST_COLUMNS:
            raise np.linalg.LinAlgError("the working sets are too large to factor")
        chosen = np.argpartition(-nearness, width - 1)[:, :width]
        order = np.argsort(np.take_along_axis(Y, chosen, 1) == 0, kind="stable")
        self._chosen = chosen = np.take_along_axis(chosen, order, 1)
        self._union, places = np.unique(chosen, return_inverse=True)
        self._places: Indices = places.reshape(chosen.shape)
        self._has_all = len(self._union) == len(columns)
        self._columns = columns if self._has_all else columns[self._union]
        self._facts = np.take_along_axis(facts, chosen[None], 2).transpose(1, 0, 2).copy()

        fits = Y[:, self._union] @ self._columns + (0.0 if offset is None else offset)
        curvatures = self._system.loss.curvature(fits, target)
        assert curvatures is not None
        self._d = curvatures * weights
        self._grams = self._hessians()
        losses = np.vecdot(self._system.loss.value(fits, target), weights)
        self._per_length = np.sqrt(self._d @ columns[0] ** 2 / self._total / losses)
        """From the length of a change in the fit to its share of the residuals', in each lane."""
        self._per_length[~(losses <= ASTRAY * self._least_losses)] = np.nan
        self._least_losses = np.fmin(self._least_losses, losses)
        self._steps = np.zeros(chosen.shape)
        self._rates = np.minimum(self._rates, SLOW)
        self._is_stale = False
        self._factor(lam)

    def _hessians(self) -> mf.Array:
        columns, d, places = self._columns, self._d, self._places
        if len(columns) > min(places.shape[1], NARROW):
            return np.array(list(map(partial(weighted_gram, columns), np.sqrt(d), places)))
        grams = np.zeros((len(d), len(columns), len(columns)))
        count = BLOCK // 4 // len(columns)
        for first in range(0, d.shape[1], count):
            rows = slice(first, first + count)
            grams += (columns[:, rows] * d[:, None, rows]) @ columns[:, rows].T
        lanes = np.arange(len(d))[:, None, None]
        return np.asarray(grams[lanes, places[..., None], places[:, None]])

    def _factor(self, lam: float) -> None:
        grams = self._grams.copy()
        count, width = len(grams), grams.shape[-1]
        diagonals = np.einsum("kjj->kj", grams)
        ridges = lam * self._facts[:, L2]
        diagonals += ridges + DAMPING * diagonals + 1e-200
        self._facts[:, LENGTH] = np.sqrt(diagonals)
        self._facts[:, NOISE] = 1e-14 * self._facts[:, LENGTH]
        self._ridge = float(np.max(ridges / diagonals))
        self._factored_at = lam
        Q, R = np.empty((count, width + 1, width)), np.empty((count, width + 1, width + 1))
        members = np.zeros((count, width + 1), np.intp)
        noise = np.empty((count, width + 1))
        self._bases = Q, R, members, noise, -self._used
        self._factors = np.asarray(np.linalg.cholesky(grams), float)

    def _duals(self, lanes: slice) -> mf.Array:
        """θ − d·AΔ of the last step, which is feasible on the working set."""
        steps = np.zeros((len(self._steps), len(self._union)))
        steps[np.arange(len(steps))[:, None], self._places] = self._steps
        return self._thetas[lanes] - self._d[lanes] * (steps[lanes] @ self._columns)

    def _miss_columns(self, lam: float) -> NDArray[np.bool_]:
        """Which lanes have a column outside their working set that should enter."""
        self._pulls = self._duals(slice(None)) @ self._lanes.columns.T
        broken = self._open_pulls() > lam * (1 + 1e-10) * self._all_facts[L1]
        broken[np.arange(len(broken))[:, None], self._chosen] = False
        return np.asarray(broken.any(axis=1))

    def _open_pulls(self) -> mf.Array:
        """How hard each column is pulled, in a way that it may go."""
        if not self._system.limits:
            return np.abs(self._pulls)
        lower, upper = self._all_facts[[LOWER, UPPER]]
        is_open = np.where(self._pulls > 0, upper > self._Y, lower < self._Y)
        return np.where(is_open, np.abs(self._pulls), 0.0)


def _keep_rank(unpenalized: mf.Array, weights: mf.Array) -> NDArray[np.bool_]:
    """Which lanes tell those columns apart as the first does. In others a step would wander."""
    if len(unpenalized) == 1:
        return np.ones(len(weights), bool)
    grams = np.array([weighted_gram(unpenalized, roots) for roots in np.sqrt(weights)])
    lengths = np.sqrt(grams[0].diagonal()) + 1e-150
    ranks = np.linalg.matrix_rank(grams / np.outer(lengths, lengths), 1e-9, hermitian=True)
    return np.asarray(ranks == ranks[0])


@mf.compiled
def _step_lanes(
    which: Indices, pulls: mf.Array, chosen: Indices, places: Indices, factors: mf.Array,
    facts: mf.Array, lam: float, Q: mf.Array, R: mf.Array, members: Indices, noise: mf.Array,
    counts: Indices, Y: mf.Array, steps: mf.Array, sizes: mf.Array,
) -> None:  # fmt: skip
    """Minimize the models of some lanes. A size is a step's length, if none of its terms cancel."""
    width = chosen.shape[1]
    y = np.empty(width)
    for k in which:
        total = 0.0
        for c in range(width):
            y[c], steps[k, c] = Y[k, chosen[k, c]], pulls[k - which[0], places[k, c]]
            total += steps[k, c]
        if not np.isfinite(total):
            sizes[k] = np.nan
            continue
        counts[k] = minimize_on_factor(
            factors[k], facts[k], lam, 0.0, Q[k], R[k], members[k], noise[k], counts[k], y, steps[k]
        )[0]
        for c in range(width):
            Y[k, chosen[k, c]] = y[c]
            sizes[k] += (steps[k, c] * facts[k, PLAIN_LENGTH, c]) ** 2
        sizes[k] = np.sqrt(sizes[k])
