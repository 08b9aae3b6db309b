"""(b − η)²."""

from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss


@dataclass(frozen=True)
class Squared(Loss):
    """Least squares."""

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.square(fit - b)

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return 2 * (fit - b)

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        return slope * (b + slope / 4)

    def curvature(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.full(fit.shape, 2.0)

    @property
    def degree(self) -> float:
        return 2.0

    @property
    def score(self) -> str:
        return "mean squared error"

    def total(self, fit: mf.Array, b: mf.Array, weights: mf.Array | None) -> mf.Array:
        residuals = fit - b
        return np.asarray(
            np.vecdot(residuals, residuals if weights is None else residuals * weights)
        )
