"""Regression by a Gaussian process (Rasmussen and Williams, 2006), on means of measurements.

Many points are summed up at a few inducing ones (Snelson and Ghahramani, 2006), which keeps the
cost linear in their number. While all points are inducing, that is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.support.covariance import JITTER, Covariance, Inputs, Prior, Sample, inverse_root
from moframe.support.inputs import Array

MOST_INDUCING = 140
PAIRS, JOINT, OWN, NOISE = 0.03, 0.1, 1e-3, 0.02  # the usual variances, where the values have 1
STEPS = 25  # of a fit


class Kernel(NamedTuple):
    """Its variances are shares of `scale` squared."""

    centre: float
    scale: float
    covariance: Covariance

    @classmethod
    def fitted(cls, sample: Sample, exact: bool = False) -> "Kernel":
        """The most probable one. `exact` says that there is no noise."""
        n, sample = sample.U.shape[1], sample.rows(_inducing(sample))
        centre, scale = float(sample.means.mean()), float(sample.means.std()) or 1.0
        sample = sample._replace(
            means=(sample.means - centre) / scale, squares=sample.squares / scale**2
        )
        prior = Prior.around(n, PAIRS, JOINT, OWN, JITTER if exact else NOISE)
        if exact:
            sample = sample._replace(counts=np.ones(len(sample.U)))
        usual = Covariance(prior.usual)
        return cls(centre, scale, usual.fitted(Inputs.of(sample.U), sample, prior, STEPS))


class GaussianProcess:
    """The posterior. `means` and `errors` are the function's at the sample's own points."""

    def __init__(self, sample: Sample, kernel: Kernel) -> None:
        self._kernel, self._Z = kernel, Inputs.of(sample.U[_inducing(sample)])
        self.noise = kernel.scale * kernel.covariance.noise**0.5
        """The standard deviation of one measurement."""
        K = kernel.covariance.between(self._Z, self._Z)
        self._whitening = inverse_root(K + JITTER * K.diagonal().max() * np.eye(len(K)))
        V, own = self._features(sample.U)
        y = (sample.means - kernel.centre) / kernel.scale
        unshared = own + kernel.covariance.noise / sample.counts
        self._root = inverse_root(np.eye(len(K)) + (V.T / unshared) @ V)
        self._weights = self._root.T @ (self._root @ ((y / unshared) @ V))
        shared, variances, trust = V @ self._weights, self._variances(V), own / unshared
        self.means = kernel.centre + kernel.scale * (shared + trust * (y - shared))
        self.errors = kernel.scale * np.sqrt((1 - trust) ** 2 * variances + (1 - trust) * own)
        leverages = np.minimum(variances / unshared, 1 - 1e-12)
        self.left_out = kernel.scale * (y - shared) / (1 - leverages)
        """The error with which the other points predict each."""

    def predict(self, U: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation of the function at new points."""
        (V, own), (centre, scale, _) = self._features(U), self._kernel
        return centre + scale * (V @ self._weights), scale * np.sqrt(self._variances(V) + own)

    def _features(self, U: Array) -> tuple[Array, Array]:
        """In which the function is linear with standard normal weights, and the variance left."""
        covariance, inputs = self._kernel.covariance, Inputs.of(U)
        V = covariance.between(inputs, self._Z) @ self._whitening.T
        return V, np.maximum(covariance.variances(inputs) - np.vecdot(V, V), JITTER)

    def _variances(self, V: Array) -> Array:
        return np.asarray(np.square(V @ self._root.T).sum(axis=1))


def _inducing(sample: Sample) -> NDArray[np.intp]:
    """The most repeated points, and others from all over the sample's order."""
    count = len(sample.U)
    if count <= MOST_INDUCING:
        return np.arange(count)
    repeated = np.argsort(-sample.counts, kind="stable")[: MOST_INDUCING // 4]
    repeated = repeated[sample.counts[repeated] > 1]
    spread = (count - 1) * np.linspace(0, 1, MOST_INDUCING - len(repeated)) ** 1.3
    return np.union1d(repeated, spread.astype(np.intp))
