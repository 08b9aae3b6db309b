"""Lower bounds by Fenchel duality on loss + λ·penalty under a cap.

For any θ with a value for each row, and g = Aᵀθ, the minimum is at least

    min over v of (loss(v) + θ·v) − max over allowed y of (g·y − λ·penalty(y)).

Both terms come from the conjugates. The bound is tight where θ is the slope of the loss at a
minimizer, with its sign turned.
"""

from functools import cached_property
from typing import Any

import numpy as np

import moframe as mf
from moframe_regression.penalties.l1 import L1
from moframe_regression.penalties.l2 import L2
from moframe_regression.system import System

SEPARATED = 300
"""Times rounding: the correlation that counts as zero for a column without a penalty, where the
loss need not be attained. If it separates some rows, their slopes only approach 0."""


class Duality:
    def __init__(self, system: System) -> None:
        self.system = system
        _check_conjugates(system)
        # A correlation within the rounding of its column counts as zero. Otherwise nothing could be
        # proved at λ = 0, or for a column 1e16 times the size of another.
        self._rounding = 32 * mf.EPSILON * self._size_of_theta()
        self._slack = self._rounding * system.lengths
        if not system.loss.is_attained:
            self._slack[system.factors == 0] *= SEPARATED
        ignored = system.lengths <= system.noise
        ignored[system.free] = True
        self._slack[ignored] = np.inf
        self._inverse_scales = 1 / np.maximum(system.units * system.factors, 1e-200)
        self._is_plain_ridge = type(system.penalty) is L2 and system.limits is None
        self._inverse_ridge_scales = 1 / np.maximum(system.scales, 1e-200)

    def planes(
        self, lambdas: mf.Array, caps: mf.Array, Y: mf.Array, sizes: mf.Array,
        thetas: mf.Array | None,
    ) -> tuple[mf.Array, mf.Array]:  # fmt: skip
        """(price, least) for each: loss + price·penalty is never below `least`.

        `sizes` is how long the fit would be if none of its terms cancelled.
        """
        system = self.system
        with np.errstate(all="ignore"):
            thetas = self._feasible(self._or_slopes(thetas, Y))
            G = system.matrix.correlate(thetas)
            steepness = self._steepness(G)

            # Shrink θ until its slopes meet λ, or raise λ to meet them by a price on the cap.
            prices, shrink = lambdas, np.fmin(lambdas / steepness, 1)[:, None]
            least = np.fmax(self._bounds(thetas, G, shrink, lambdas), 0)
            if caps.min() < np.inf:
                # At y = 0 any price will do that the cap makes negligible.
                guess = self._multipliers(G, Y)
                ample = np.minimum(1e-13 * system.null_loss / caps, 1e300)
                raised = np.fmax(
                    np.fmax(lambdas, steepness), np.where(np.isnan(guess), ample, guess)
                )
                other = self._bounds(thetas, G, np.ones_like(shrink), raised)
                better = other - caps * (raised - lambdas) > least
                prices, least = np.where(better, raised, lambdas), np.where(better, other, least)

            # Where large coefficients cancel, the loss itself is known only roughly.
            least += system.floor
            rounding = mf.EPSILON * (2 * least + np.sqrt(np.vecdot(thetas, thetas)) * sizes)
            if not system.loss.is_attained:  # what separated rows leave of a free column's slope
                rounding += np.abs(thetas @ system.free_span.T).sum(axis=1) * sizes
        return prices, least - np.fmax(rounding, 0)

    def _or_slopes(self, thetas: mf.Array | None, Y: mf.Array) -> mf.Array:
        system = self.system
        if thetas is None or thetas.shape != (len(Y), len(system.target)):
            return system.thetas(system.fits(Y))
        given = np.isfinite(thetas[:, :1])
        return thetas if given.all() else np.where(given, thetas, system.thetas(system.fits(Y)))

    def _feasible(self, thetas: mf.Array) -> mf.Array:
        """Within the loss's slopes, and orthogonal to the free columns, which allow no slope."""
        span, ends = self.system.free_span, self.system.theta_range
        if ends is None or (ends[0].max() < 0 < ends[1].min()):
            thetas = thetas - thetas @ span.T @ span if len(span) else thetas
            if ends is None:
                return thetas
            excess = np.maximum(thetas / ends[0], thetas / ends[1]).max(axis=1, keepdims=True)
            return np.asarray(np.clip(thetas / np.maximum(excess, 1), *ends))
        # 0 is at the edge, so shrinking cannot help. Each row moves by a share of its room instead.
        thetas = np.clip(thetas, *ends)
        if np.abs(thetas @ span.T).max(initial=0) > self._rounding:
            room = np.minimum(thetas - ends[0], ends[1] - thetas)
            grams = np.nan_to_num((room[:, None] * span) @ span.T)
            grams += 1e-9 * (grams.max(axis=(1, 2), keepdims=True) + 1e-100) * np.eye(len(span))
            for _ in range(2):
                shares = np.linalg.solve(grams, (thetas @ span.T)[..., None])[..., 0] @ span
                thetas = np.clip(thetas - room * shares, *ends)
                if (left := np.abs(thetas @ span.T).max(axis=1)).max() <= self._rounding:
                    break
            thetas[~(left <= 1e4 * SEPARATED * self._rounding)] = 0
        return thetas

    def _steepness(self, G: mf.Array) -> mf.Array:
        """The least λ at which the penalty is steep enough to stop every coefficient."""
        system = self.system
        if system.limits is not None:  # a limit stops its coefficient at any slope
            G = np.where(np.isinf(np.where(G > 0, system.limits[1], system.limits[0])), G, 0)
        elif system.penalty.steepest == np.inf:
            return np.zeros(len(G))
        pulls = np.abs(G)
        pulls -= self._slack
        pulls *= self._inverse_scales
        return np.asarray(pulls.max(axis=1, initial=0) / system.penalty.steepest)

    def _bounds(
        self, thetas: mf.Array, G: mf.Array, shrink: mf.Array, prices: mf.Array
    ) -> mf.Array:
        system = self.system
        least = system.dual_values(thetas if shrink.min() == 1 else thetas * shrink)
        if system.q == 1 and system.limits is None:  # the conjugate of a norm is 0
            return least
        pulls = np.maximum(np.abs(G) - self._slack, 0) * shrink
        if self._is_plain_ridge:  # the conjugate of λ·(scale·y)² is (g/scale)²/4λ
            pulls *= self._inverse_ridge_scales
            squares = np.vecdot(pulls, pulls)
            return np.where(squares == 0, least, least - squares / (4 * prices))
        G, prices = np.copysign(pulls, G), prices[:, None]
        if system.limits is not None:
            # What exceeds the penalty's slope at a limit is that limit's Lagrange multiplier.
            finite, slopes = self._slopes_at_limits
            within = np.clip(G, *np.where(np.isinf(slopes), slopes, slopes * prices))
            least -= np.maximum(G - within, 0) @ finite[1] + np.minimum(G - within, 0) @ finite[0]
            G = within
        steepest = system.penalty.steepest
        pulls = np.clip(np.where(G == 0, 0, G * self._inverse_scales / prices), -steepest, steepest)
        unpaid = (G[:, system.factors == 0] != 0).any(axis=1)
        paid = np.flatnonzero(system.factors)
        conjugates = system.penalty.conjugate(pulls[:, paid]) @ system.factors[paid]
        return np.where(unpaid, np.nan, least - prices[:, 0] * conjugates)

    def _multipliers(self, G: mf.Array, Y: mf.Array) -> mf.Array:
        """The λ at which each y would be stationary, judged by the coefficients that can move."""
        limits = self.system.limits
        moving = Y if limits is None else Y * ((limits[0] < Y) & (limits[1] > Y))
        return np.asarray(np.vecdot(G, moving) / np.vecdot(self.system.penalty_slopes(Y), moving))

    @cached_property
    def _slopes_at_limits(self) -> tuple[mf.Array, mf.Array]:
        limits = np.array(self.system.limits)
        finite = np.where(np.isinf(limits), 0, limits)
        slopes = np.where(np.isinf(limits), limits, self.system.penalty_slopes(finite))
        return finite, slopes[:, None]

    def _size_of_theta(self) -> float:
        """That on which its rounding depends."""
        system = self.system
        if system.loss.degree is not None:
            thetas = system.thetas(np.zeros(len(system.target)))
            return float(np.linalg.norm(thetas))
        fit = system.fits(system.null_model[None])[0]
        nudged = system.thetas(fit + 1e-3 * np.abs(fit)) - (thetas := system.thetas(fit))
        return float(np.linalg.norm(thetas) + 1e3 * np.linalg.norm(nudged))


def _check_conjugates(system: System) -> None:
    """Every gap rests on them. Fenchel's equality, value + conjugate = slope·point, must hold."""
    checks: list[tuple[Any, mf.Array, tuple[mf.Array, ...]]] = []
    if system.p is None:
        b = system.target[:: 1 + len(system.target) // 20]
        fits = np.linspace(-3, 3, 7)[:, None] + b * (system.loss.link == "identity")
        checks.append((system.loss, fits, (b,)))
    if type(system.penalty) not in (L1, L2):
        checks.append((system.penalty, np.array([-30, -3, -0.3, 0.01, 0.5, 2, 20]), ()))
    for part, points, data in checks:
        slopes = part.slope(points, *data)
        terms = np.array(
            [part.value(points, *data), part.conjugate(slopes, *data), -slopes * points]
        )
        if not (np.abs(terms.sum(axis=0)) <= 1e-8 * (1 + np.abs(terms).sum(axis=0))).all():
            raise mf.PluginError(f"The value, slope and conjugate of {part!r} do not agree.")
