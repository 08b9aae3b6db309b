"""max(τr, (τ − 1)r) with r = b − η (Koenker and Bassett, Econometrica 46, 1978)."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss


@dataclass(frozen=True)
class Quantile(Loss):
    """The pinball loss, whose best fit has a share tau of the targets below it."""

    tau: float = 0.5

    def __post_init__(self) -> None:
        if not (isinstance(self.tau, Real) and 0 < self.tau < 1):
            raise mf.InputError(f"tau must be above 0 and below 1, not {self.tau!r}.")

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return (fit - b) * self.slope(fit, b)

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.subtract(fit > b, self.tau, dtype=float)

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        return np.multiply(slope, b)

    def slope_range(self, b: mf.Array) -> tuple[float, float]:
        return -self.tau, 1 - self.tau

    @property
    def degree(self) -> float:
        return 1.0

    @property
    def score(self) -> str:
        return "mean pinball loss"
