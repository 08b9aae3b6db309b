"""e^η − bη + b·log b − b, for counts b. The last two terms make a perfect fit cost 0."""

from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss, inverse_link


@dataclass(frozen=True)
class Poisson(Loss):
    """For counts and other amounts that are never negative. The fit is the log of the mean."""

    link, is_attained = "log", False

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        # With u = η − log b it is b·(eᵘ − 1 − u), in which large counts cancel nothing.
        size = b + (b == 0)
        u = np.minimum(fit - np.log(size), 500)
        return np.asarray(np.where(b == 0, np.exp(u), b * (np.expm1(u) - u)))

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return inverse_link(self.link, fit) - b

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        # μ·log μ − μ − b·log b + b at the mean μ = b + slope, again with nothing large to cancel.
        size = b + (b == 0)
        growth = np.log1p(np.maximum((slope + (b - size)) / size, mf.EPSILON - 1))
        growth = np.where(b == 0, np.log(np.maximum(slope, 1e-300)), growth)
        return np.asarray((b + slope) * growth + slope * (np.log(size) - 1))

    def slope_range(self, b: mf.Array) -> tuple[mf.Array, float]:
        return -b, np.inf

    def curvature(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return inverse_link(self.link, fit)

    def refusal(self, b: mf.Array) -> str | None:
        if b.min() < 0:
            return f"counts cannot be negative, and the target has {b.min():g}"
        return None if b.any() else "all counts are 0"

    @property
    def score(self) -> str:
        return "Poisson deviance"

    def deviance(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return 2 * self.value(fit, b)
