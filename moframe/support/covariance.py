"""The covariance of a Gaussian process, and its fit (Rasmussen and Williams, 2006).

The function is a sum of five parts: a round bowl, and a series in each input alone, which few
points suffice to learn; the products of two inputs; Matérn's kernel of order 5/2, with a length for
each input; and a part that is each point's own. Only repeats tell that from the noise, so their
scatter counts too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import Array

DEGREE = 4  # of the polynomial with which each series begins
SERIES = 0.5, 0.3, 0.03, 0.01, 1e-3
"""The usual variances of its terms by degree, and of the ripples, where the values have 1."""
BOWL = 0.3  # its usual variance
HALF_WAVES = np.arange(4, 32)  # of each ripple, across the range of an input
RIPPLE_DECAY = 0.7  # of their amplitudes, as a power of their frequency
WIDTH = 1.5  # of the priors, in logarithms
JITTER = 1e-8
OWN_PLACE = -2  # of the own part's variance, among a Covariance's `logs`


class Sample(NamedTuple):
    """Distinct points, whose inputs each span about 0 to 1."""

    U: Array
    means: Array
    counts: Array
    squares: Array
    """The sum of each point's squared deviations from its mean."""

    def rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Sample":
        return Sample(*(part[rows] for part in self))


class Inputs(NamedTuple):
    """Points, with what every covariance needs of them."""

    U: Array
    terms: Array
    """By point, input and term: Legendre's polynomials with a mean square of 1, and any ripples."""
    centred: Array
    """With a mean squared length of 1."""
    bowl: Array
    """The sum of the inputs' quadratic terms, with a mean square of 1."""

    @classmethod
    def of(cls, U: Array, ripples: bool = False) -> "Inputs":
        centred = np.clip(2 * U - 1, -1.5, 1.5)
        legendre = np.polynomial.legendre.legvander(centred, DEGREE)[..., 1:]
        terms = np.asarray(legendre * np.sqrt(2 * np.arange(DEGREE) + 3), np.float64)
        if ripples:
            phases = (np.pi * HALF_WAVES * U[..., None]).astype(np.float32)  # for a quick cosine
            waves = np.cos(phases) * HALF_WAVES**-RIPPLE_DECAY
            terms = np.concatenate([terms, waves], axis=2)
        n = U.shape[1]
        return cls(U, terms, centred * np.sqrt(3 / n), terms[..., 1].sum(axis=1) / np.sqrt(n))

    def rows(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Inputs":
        return Inputs(*(part[rows] for part in self))

    @property
    def flat_terms(self) -> Array:
        return self.terms.reshape(len(self.U), -1)


class Prior(NamedTuple):
    """Of a Covariance's `logs`: independent normal distributions, cut off at the bounds."""

    usual: Array
    widths: Array
    lower: Array
    upper: Array

    @classmethod
    def around(cls, n: int, pairs: float, joint: float, own: float, noise: float) -> "Prior":
        usual = np.log([*[4 / n] * n, *[1 / n] * n, *SERIES, BOWL, pairs, joint, own, noise])
        return cls(usual, np.full(len(usual), WIDTH), usual - 14, usual + 8)


class Covariance:
    """Of values whose variance is about 1.

    `logs` are those of each input's inverse squared length, each input's weight in the series, the
    variances in SERIES, and those of the bowl, the pairs, the joint and own parts, and the noise.
    """

    def __init__(self, logs: Array) -> None:
        self.logs = logs
        values, n = np.exp(logs), (len(logs) - len(SERIES) - 5) // 2
        self._sharpness, self._weights, self._series = np.split(values[:-5], [n, 2 * n])
        self.bowl, self.pairs, self.joint, self.own, self.noise = values[-5:].tolist()

    def fitted(self, inputs: Inputs, sample: Sample, prior: Prior, steps: int) -> "Covariance":
        """The most probable one that so many steps from here reach."""
        from scipy.optimize import Bounds, minimize

        found = minimize(  # type: ignore[call-overload]
            lambda logs: Covariance(logs).surprise(inputs, sample, prior),
            np.clip(self.logs, prior.lower, prior.upper),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(prior.lower, prior.upper),
            options={"maxiter": steps, "ftol": 1e-4},
        )
        return Covariance(found.x)

    def between(self, a: Inputs, b: Inputs) -> Array:
        """Without the points' own parts."""
        separate = a.flat_terms @ (b.flat_terms * self._by_term(b).ravel()).T
        separate += np.outer(self.bowl * a.bowl, b.bowl)
        products = self.pairs * (a.centred @ b.centred.T) ** 2
        return np.asarray(1 + separate + products + self.joint * self._matern(a.U, b.U)[0])

    def variances(self, a: Inputs) -> Array:
        separate = a.flat_terms**2 @ self._by_term(a).ravel() + self.bowl * a.bowl**2
        products = self.pairs * np.vecdot(a.centred, a.centred) ** 2
        return np.asarray(1 + separate + products + self.joint + self.own)

    def whitening(self, inputs: Inputs, counts: Array | float = 1.0) -> Array:
        """The matrix that makes the means of so many measurements independent."""
        K = self.between(inputs, inputs)
        return inverse_root(K + np.diag(self.own + self.noise / counts + JITTER * K.diagonal()))

    def surprise(self, inputs: Inputs, sample: Sample, prior: Prior) -> tuple[float, Array]:
        """The negative log posterior, and its gradient (Rasmussen and Williams, equation 5.9)."""
        U, y, counts, squares = sample
        root = self.whitening(inputs, counts)
        inverse = root.T @ root
        alpha, repeats, scatter = inverse @ y, (counts - 1).sum(), squares.sum() / self.noise
        value = (y @ alpha + repeats * self.logs[-1] + scatter) / 2 - np.log(root.diagonal()).sum()

        W = (inverse - np.outer(alpha, alpha)) / 2
        correlations, slopes = self._matern(U, U)
        M = self.joint * W * slopes
        by_length = 2 * self._sharpness * (M.sum(axis=1) @ (U * U) - (U * (M @ U)).sum(axis=0))
        P, variances = inputs.flat_terms, self._by_term(inputs)
        by_term = variances * (P * (W @ P)).sum(axis=0).reshape(variances.shape)
        by_order = by_term.sum(axis=0)
        by_series = *by_order[:DEGREE], by_order[DEGREE:].sum()
        by_part = (
            self.bowl * (inputs.bowl @ W @ inputs.bowl),
            self.pairs * (W * (inputs.centred @ inputs.centred.T) ** 2).sum(),
            self.joint * (W * correlations).sum(),
            self.own * W.trace(),
            self.noise * (W.diagonal() / counts).sum() + (repeats - scatter) / 2,
        )
        gradient = np.concatenate([by_length, by_term.sum(axis=1), by_series, by_part])
        offsets = (self.logs - prior.usual) / prior.widths
        return value + offsets @ offsets / 2, gradient + offsets / prior.widths

    def _by_term(self, inputs: Inputs) -> Array:
        """The variance of each term of each input."""
        orders = np.arange(inputs.terms.shape[2])
        return np.outer(self._weights, self._series.take(orders, mode="clip"))

    def _matern(self, U: Array, V: Array) -> tuple[Array, Array]:
        """The correlations, and their derivatives by the squared distance."""
        sharp = self._sharpness
        squares = (U * U @ sharp)[:, None] + V * V @ sharp - 2 * (U * sharp) @ V.T
        r = np.sqrt(5 * np.maximum(squares, 0))
        decay = np.exp(-r)
        return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def inverse_root(K: Array) -> Array:
    """The inverse of Cholesky's factor."""
    from scipy.linalg.lapack import dtrtri

    return np.asarray(dtrtri(np.linalg.cholesky(K), lower=1)[0])
