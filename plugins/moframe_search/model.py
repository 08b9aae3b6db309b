"""A local model of every objective and constraint: a quadratic plus a cubic radial basis.

Several blends are fitted to the same designs, from nearly a pure quadratic to a smoothing one, each
to the values and to their logarithms. For each value the one that best predicts designs that are
left out is used. Those errors come with the inverse of the kernel matrix at no further cost (Rippa,
Advances in Computational Mathematics 11, 1999).
"""

from typing import NamedTuple

import numpy as np

import moframe as mf


class Blend(NamedTuple):
    cubic: float
    """The weight of the radial basis beside the quadratic."""
    ridge: float
    """The share of a value that may be noise."""


BLENDS = Blend(1e-6, 1e-11), Blend(0.3, 1e-10), Blend(0.0, 3e-2)
LINEAR = 100.0  # so that a plane costs the fit next to nothing
SEPARABLE = 4.0  # the squares of single variables are likelier than their products


class Model:
    """Of steps S from a centre, nearest first, which should be scaled to a length of about 1."""

    def __init__(self, S: mf.Array, values: mf.Array, blends: tuple[Blend, ...] = BLENDS) -> None:
        self._S, self._squares = S, S * S
        self._norms = self._squares.sum(axis=1)
        count, width = values.shape
        self._low = values.min(axis=0)
        self._unit = (
            np.sort(values, axis=0)[count // 2] - self._low + 1e-9 * np.ptp(values, axis=0) + 1e-300
        )
        plain = (values - self._low) / self._unit
        targets = np.hstack([plain, np.log1p(plain)])

        polynomial, distances = self._kernels(S)
        cubes, nearness = (
            distances * distances * distances,
            1 / (self._norms + self._norms[count // 2] / 4 + 1e-300),
        )
        least, self._weights = np.full(width, np.inf), np.zeros((count, width))
        self._cubic, self._warped = np.zeros(width), np.zeros(width, bool)
        for cubic, ridge in blends:
            inverse = np.linalg.inv(polynomial + cubic * cubes + ridge * np.eye(count))
            weights = inverse @ targets
            left_out = targets - weights / inverse.diagonal()[:, None]
            left_out[:, width:] = np.expm1(np.minimum(left_out[:, width:], 50))
            errors = nearness @ np.log1p(np.abs(left_out - np.tile(plain, 2)))
            for warped, part in enumerate((slice(width), slice(width, None))):
                better = errors[part] < least
                least[better], self._weights[:, better] = (
                    errors[part][better],
                    weights[:, part][:, better],
                )
                self._cubic[better], self._warped[better] = cubic, warped

    def predict(self, S: mf.Array) -> tuple[mf.Array, mf.Array]:
        """The values at each step, and its distance from each fitted design."""
        polynomial, distances = self._kernels(S)
        raw = (
            polynomial @ self._weights
            + (distances * distances * distances) @ self._weights * self._cubic
        )
        return self._low + self._unit * np.where(
            self._warped, np.expm1(np.minimum(raw, 50)), raw
        ), distances

    def jacobian(self, s: mf.Array) -> mf.Array:
        offsets = s - self._S
        lengths = np.sqrt(np.vecdot(offsets, offsets))[:, None]
        polynomial = (LINEAR + 2 * self._S @ s)[
            :, None
        ] * self._S + 2 * SEPARABLE * self._squares * s
        raw = self._weights.T @ polynomial + 3 * (self._weights * self._cubic).T @ (
            lengths * offsets
        )
        return np.asarray(self._rates(s)[:, None] * raw)

    def hessians(self, s: mf.Array, count: int) -> mf.Array:
        """Of the first values."""
        offsets, weights = s - self._S, self._weights[:, :count].T
        lengths = np.sqrt(np.vecdot(offsets, offsets)) + 1e-300
        radial = 3 * self._cubic[:count, None] * weights
        H = 2 * (weights[:, None] * self._S.T) @ self._S
        H += ((radial / lengths)[:, None] * offsets.T) @ offsets
        diagonal = 2 * SEPARABLE * weights @ self._squares + (radial @ lengths)[:, None]
        H += diagonal[:, None] * np.eye(len(s))
        rates, slopes = self._rates(s)[:count, None, None], self.jacobian(s)[:count]
        bends = self._warped[:count, None, None] * slopes[:, None] * slopes[..., None] / rates
        return np.asarray(rates * H + bends)

    def _rates(self, s: mf.Array) -> mf.Array:
        """Of each value with what was fitted in its place."""
        if not self._warped.any():
            return np.asarray(self._unit)
        shifted = self.predict(s[None])[0][0] - self._low + self._unit
        return np.asarray(np.where(self._warped, shifted, self._unit))

    def _kernels(self, S: mf.Array) -> tuple[mf.Array, mf.Array]:
        products, squares = S @ self._S.T, S * S
        polynomial = (
            LINEAR + products * (LINEAR + products) + SEPARABLE * (squares @ self._squares.T)
        )
        distances = squares.sum(axis=1)[:, None] + self._norms - 2 * products
        return polynomial, np.sqrt(np.maximum(distances, 0))
