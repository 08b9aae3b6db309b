"""Interpolation of exact values by a warped Gaussian process (Snelson and others, 2004).

A stress or a cost is often a product of powers of the variables, and so far simpler in logarithms.
So each output is modelled in that scale, and from that view of the points, in which its values are
most likely.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moframe.errors import InputError
from moframe.support.covariance import JITTER, OWN_PLACE, Covariance, Inputs, Prior, Sample
from moframe.support.inputs import Array

POLES = 0.1, 0.3, 1.0, 3.0, 10.0  # beyond the values, in units of the way from there to the median
POLE_PRICE = 4.0  # in log likelihood, as one of so many poles may fit by chance
NEAR_ZERO = 1e-4  # of the median: an output that comes so near may reach 0, so no pole lies there
VAST = 1e100  # and its inverse: beyond those spreads, squares leave the range of floats
STEPS = 8  # of a fit, which goes on from the last one
PAIRS, JOINT, OWN = 0.1, 0.3, 1e-5
OWN_WIDTH = 4.0  # of its prior: a rugged function has much that no neighbour tells


class Kriging:
    """A model of each column of `values`, in which NaN stands for an unknown value.

    Each of the `views` holds the same points, in coordinates that span about 0 to 1. An `earlier`
    model lends its choices, which saves most of the time, and `refit` improves on them.
    """

    def __init__(
        self,
        views: Sequence[Array],
        values: Array,
        earlier: "Kriging | None" = None,
        refit: bool = True,
    ) -> None:
        if values.ndim != 2 or any(U.ndim != 2 or len(U) != len(values) for U in views):
            raise InputError("Kriging takes a list of views and the values, with a row a point.")
        inputs = _inputs(views)
        self._outputs: list[_Output] = [
            _Output(inputs, y, earlier._outputs[j] if earlier else None, refit)
            for j, y in enumerate(values.T)
        ]

    def predict(self, views: Sequence[Array]) -> list["Forecast"]:
        """For each column, at these points."""
        inputs = _inputs(views)
        return [output.predict(inputs) for output in self._outputs]


class Warp(NamedTuple):
    """t = side · log(side · (y − pole)), for a pole below (1) or above (−1), or else t = y."""

    side: int = 0
    pole: float = 0.0

    def __call__(self, y: Array | float) -> Array:
        """It is infinite beyond the pole."""
        if not self.side:
            return np.asarray(y)
        with np.errstate(divide="ignore"):
            return np.asarray(self.side * np.log(np.maximum(self.side * (y - self.pole), 0)))

    def spreads(self, low: float, high: float) -> bool:
        """Whether it is finite from low to high, and tells those two apart."""
        near, far = sorted([self.side * (low - self.pole), self.side * (high - self.pole)])
        return not self.side or 0 < near < far * (1 - 1e-6)

    def inverse(self, t: Array) -> Array:
        return self.pole + self.side * np.exp(np.minimum(self.side * t, 300)) if self.side else t


class Forecast(NamedTuple):
    """Values that are normal once they are warped."""

    warp: Warp
    means: Array
    deviations: Array

    def at(self, scores: Array) -> Array:
        """The values so many standard deviations above the median: a row for each score."""
        return self.warp.inverse(self.means + scores[:, None] * self.deviations)

    def log_chance_below(self, limit: float) -> Array:
        from scipy.special import log_ndtr

        with np.errstate(over="ignore"):
            scores = (self.warp(limit) - self.means) / self.deviations
        return np.asarray(log_ndtr(np.clip(scores, -1e6, 40)))


class _Fit:
    """One output, from one view."""

    def __init__(self, inputs: Inputs, y: Array, warp: Warp, covariance: Covariance) -> None:
        self.inputs, self.warp, self.covariance = inputs, warp, covariance
        t = warp(y)
        self._centre, self._scale = t.mean(), t.std()
        self._root = covariance.whitening(inputs)
        self._whitened = self._root @ ((t - self._centre) / self._scale)

    def predict(self, inputs: Inputs) -> Forecast:
        V = self.covariance.between(inputs, self.inputs) @ self._root.T
        variances = np.maximum(self.covariance.variances(inputs) - np.vecdot(V, V), JITTER)
        means = self._centre + self._scale * (V @ self._whitened)
        return Forecast(self.warp, means, self._scale * np.sqrt(variances))


class _Output:
    def __init__(
        self, views: list[Inputs], y: Array, earlier: "_Output | None", refit: bool
    ) -> None:
        known = np.isfinite(y)
        if not known.all():
            views, y = [inputs.rows(known) for inputs in views], y[known]
        self._level = float(np.median(y)) if len(y) else 0.0
        self._deviation = 1 / VAST if len(y) > 1 and np.ptp(y) <= 1 / VAST else VAST
        """Where no model is fitted: the values all agree, or they tell nothing."""
        self._covariances: list[Covariance] = earlier._covariances if earlier else []
        self._choice: tuple[int, int] | None = None
        """The view, and the place among the warps."""
        if len(y) < 2 or not 1 / VAST < np.ptp(y) < VAST:
            return
        warps = _warps(y)
        if earlier and earlier._choice and not refit and warps[earlier._choice[1]]:
            self._choice = earlier._choice
        else:
            self._choice = self._choose(views, y, warps)
        view, place = self._choice
        self._fit = _Fit(views[view], y, warps[place] or Warp(), self._covariances[view])

    def predict(self, views: list[Inputs]) -> Forecast:
        if self._choice is None:
            ones = np.ones(len(views[0].U))
            return Forecast(Warp(), self._level * ones, self._deviation * ones)
        return self._fit.predict(views[self._choice[0]])

    def _choose(self, views: list[Inputs], y: Array, warps: list[Warp | None]) -> tuple[int, int]:
        """Fit a covariance to each view, and return the likeliest view and warp."""
        prior = _prior(*views[0].U.shape)
        places = [place for place, warp in enumerate(warps) if warp]
        T = np.column_stack([warp(y) for warp in warps if warp])
        # The density of y is that of the standardized t times dt/dy, which is exp(−side · t).
        charges = len(y) * np.log(T.std(axis=0)) + T.sum(axis=0) * [w.side for w in warps if w]
        charges += [POLE_PRICE * (warp.pole != 0) for warp in warps if warp]
        T = (T - T.mean(axis=0)) / T.std(axis=0)

        def surprises(inputs: Inputs, covariance: Covariance) -> Array:
            """Of each warp, at its likeliest scale."""
            root = covariance.whitening(inputs)
            misfits = len(y) / 2 * np.log(np.square(root @ T).sum(axis=0))
            return np.asarray(misfits - np.log(root.diagonal()).sum() + charges)

        starts = self._covariances or [Covariance(prior.usual)] * len(views)
        self._covariances, options = [], []
        for view, (inputs, start) in enumerate(zip(views, starts, strict=True)):
            best = int(surprises(inputs, start).argmin())
            sample = Sample(inputs.U, T[:, best], np.ones(len(y)), np.zeros(len(y)))
            self._covariances.append(fitted := start.fitted(inputs, sample, prior, STEPS))
            options.append((surprises(inputs, fitted)[best], view, places[best]))
        return min(options)[1:]


def _inputs(views: Sequence[Array]) -> list[Inputs]:
    return [Inputs.of(U, ripples=True) for U in views]


def _warps(y: Array) -> list[Warp | None]:
    """Always in the same order, with None for one that does not suit these values."""
    low, middle, high = float(y.min()), float(np.median(y)), float(y.max())
    warps = [Warp(), Warp(1, 0.0), Warp(-1, 0.0)]
    warps += [Warp(1, low - distance * (middle - low)) for distance in POLES]
    warps += [Warp(-1, high + distance * (high - middle)) for distance in POLES]
    suited = [warp if warp.spreads(low, high) else None for warp in warps]
    if min(abs(low), abs(high)) < NEAR_ZERO * abs(middle):
        suited[1:3] = None, None
    return suited


def _prior(count: int, n: int) -> Prior:
    prior = Prior.around(n, PAIRS, JOINT, OWN, noise=JITTER)
    prior.widths[OWN_PLACE], prior.upper[OWN_PLACE] = OWN_WIDTH, 0
    prior.upper[:n] = np.log(4 * count ** (2 / n))  # no length is far below the points' spacing
    return prior
