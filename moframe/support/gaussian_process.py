"""Regression by a Gaussian process (Rasmussen and Williams, 2006), on means of measurements.

The function is a sum of four parts: a polynomial of each input alone, which few points suffice to
learn; the products of two inputs; Matérn's kernel of order 5/2, with a length for each input; and a
part that is each point's own. Only repeats tell that from the noise, so their scatter counts too.

Many points are summed up at a few inducing ones (Snelson and Ghahramani, 2006), which keeps the
cost linear in their number. While all points are inducing, that is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import Array

MOST_INDUCING = 140
DEGREES = 0.5, 0.3, 0.03, 0.01
"""The usual variances of the polynomials' terms, by degree, where the values have 1."""
PAIRS, JOINT, OWN, NOISE = 0.03, 0.1, 1e-3, 0.02  # likewise
WIDTH = 1.5  # of the priors around those, in logarithms
JITTER = 1e-8


class Sample(NamedTuple):
    """Distinct points, whose inputs each span about 0 to 1."""

    U: Array
    means: Array
    counts: Array
    squares: Array
    """The sum of each point's squared deviations from its mean."""

    def rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Sample":
        return Sample(*(part[rows] for part in self))


class Kernel(NamedTuple):
    """Its variances are shares of `scale` squared."""

    centre: float
    scale: float
    logs: Array
    """Of each input's inverse squared length, each input's weight in the polynomials, the variances
    of their degrees, and those of the pairs, the joint part, the own part and the noise."""

    @classmethod
    def fitted(cls, sample: Sample, exact: bool = False) -> "Kernel":
        """The most probable one. `exact` says that there is no noise."""
        from scipy.optimize import minimize

        n, sample = sample.U.shape[1], sample.rows(_inducing(sample))
        centre, scale = float(sample.means.mean()), float(sample.means.std()) or 1.0
        sample = sample._replace(
            means=(sample.means - centre) / scale, squares=sample.squares / scale**2
        )
        prior = np.log([*[4 / n] * n, *[1 / n] * n, *DEGREES, PAIRS, JOINT, OWN, NOISE])
        if exact:
            prior[-1], sample = np.log(JITTER), sample._replace(counts=np.ones(len(sample.U)))
        found = minimize(
            _surprise, prior, (sample, _polynomials(sample.U), prior), "L-BFGS-B", jac=True,
            bounds=[(log - 14, log + 8) for log in prior], options={"maxiter": 25, "ftol": 1e-4},
        )  # fmt: skip
        return cls(centre, scale, found.x)

    def between(self, U: Array, V: Array) -> Array:
        """Covariances, without the points' own parts."""
        weights, terms, (pairs, joint, _, _) = _parameters(self.logs)
        separate = _polynomials(U) @ (_polynomials(V) * terms.ravel()).T
        return np.asarray(1 + separate + pairs * _pairs(U, V) + joint * _matern(U, V, weights)[0])

    def variances(self, U: Array) -> Array:
        _, terms, (pairs, joint, own, _) = _parameters(self.logs)
        products = pairs * np.vecdot(_centred(U), _centred(U)) ** 2
        return np.asarray(1 + _polynomials(U) ** 2 @ terms.ravel() + products + joint + own)


class GaussianProcess:
    """The posterior. `means` and `errors` are the function's at the sample's own points."""

    def __init__(self, sample: Sample, kernel: Kernel) -> None:
        self._kernel, self._Z = kernel, sample.U[_inducing(sample)]
        self.noise = kernel.scale * float(np.exp(kernel.logs[-1] / 2))
        """The standard deviation of one measurement."""
        K = kernel.between(self._Z, self._Z)
        self._whitening = _inverse_root(K + JITTER * K.diagonal().max() * np.eye(len(K)))
        V, own = self._features(sample.U)
        y = (sample.means - kernel.centre) / kernel.scale
        unshared = own + np.exp(kernel.logs[-1]) / sample.counts
        self._root = _inverse_root(np.eye(len(K)) + (V.T / unshared) @ V)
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
        V = self._kernel.between(U, self._Z) @ self._whitening.T
        return V, np.maximum(self._kernel.variances(U) - np.vecdot(V, V), JITTER)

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


def _parameters(logs: Array) -> tuple[Array, Array, Array]:
    """The inputs' weights in a distance, the terms' variances by input and degree, and the rest."""
    values, n = np.exp(logs), (len(logs) - len(DEGREES) - 4) // 2
    return values[:n], np.outer(values[n : 2 * n], values[2 * n : -4]), values[-4:]


def _polynomials(U: Array) -> Array:
    """Legendre's, each with a mean square of 1."""
    terms = np.polynomial.legendre.legvander(np.clip(2 * U - 1, -1.5, 1.5), len(DEGREES))[..., 1:]
    return np.reshape(terms * np.sqrt(2 * np.arange(len(DEGREES)) + 3), (len(U), -1))


def _centred(U: Array) -> Array:
    """With a mean squared length of 1."""
    return np.asarray(np.clip(2 * U - 1, -1.5, 1.5) * np.sqrt(3 / U.shape[1]))


def _pairs(U: Array, V: Array) -> Array:
    return np.asarray((_centred(U) @ _centred(V).T) ** 2)


def _matern(U: Array, V: Array, weights: Array) -> tuple[Array, Array]:
    """The correlations, and their derivatives by the squared distance."""
    squares = (U * U @ weights)[:, None] + V * V @ weights - 2 * (U * weights) @ V.T
    r = np.sqrt(5 * np.maximum(squares, 0))
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def _inverse_root(K: Array) -> Array:
    """The inverse of Cholesky's factor."""
    from scipy.linalg.lapack import dtrtri

    return np.asarray(dtrtri(np.linalg.cholesky(K), lower=1)[0])


def _surprise(logs: Array, sample: Sample, P: Array, prior: Array) -> tuple[float, Array]:
    """The negative log posterior, and its gradient (Rasmussen and Williams, equation 5.9)."""
    U, y, counts, squares = sample
    weights, terms, (pairs, joint, own, noise) = _parameters(logs)
    products = pairs * _pairs(U, U)
    correlations, slopes = _matern(U, U, weights)
    K = 1 + (P * terms.ravel()) @ P.T + products + joint * correlations
    root = _inverse_root(K + np.diag(own + noise / counts + JITTER * K.diagonal()))
    inverse = root.T @ root
    alpha, repeats, scatter = inverse @ y, (counts - 1).sum(), squares.sum() / noise
    value = (y @ alpha + repeats * logs[-1] + scatter) / 2 - np.log(root.diagonal()).sum()

    W = (inverse - np.outer(alpha, alpha)) / 2
    M = joint * W * slopes
    by_length = 2 * weights * (M.sum(axis=1) @ (U * U) - (U * (M @ U)).sum(axis=0))
    by_term = terms * (P * (W @ P)).sum(axis=0).reshape(terms.shape)
    by_noise = noise * (W.diagonal() / counts).sum() + (repeats - scatter) / 2
    by_variance = (W * products).sum(), joint * (W * correlations).sum(), own * W.trace(), by_noise
    gradient = np.r_[by_length, by_term.sum(axis=1), by_term.sum(axis=0), by_variance]
    offsets = (logs - prior) / WIDTH
    return value + offsets @ offsets / 2, gradient + offsets / WIDTH
