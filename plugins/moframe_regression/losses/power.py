"""|b − η|^p: least squares at p = 2, and least moduli at p = 1."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss


@dataclass(frozen=True)
class Power(Loss):
    """The residual's modulus to a power p from 1 to 2. A low power resists outliers."""

    p: float = 1.0

    def __post_init__(self) -> None:
        if not (isinstance(self.p, Real) and 1 <= self.p <= 2):
            raise mf.InputError(f"p must be between 1 and 2, not {self.p!r}.")

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.abs(fit - b) ** self.p

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.asarray(self.p * np.sign(fit - b) * np.abs(fit - b) ** (self.p - 1))

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        p = self.p
        return slope * b + ((p - 1) * (np.abs(slope) / p) ** (p / (p - 1)) if p > 1 else 0.0)

    def slope_range(self, b: mf.Array) -> tuple[float, float]:
        return (-1.0, 1.0) if self.p == 1 else (-np.inf, np.inf)

    @property
    def degree(self) -> float:
        return float(self.p)

    @property
    def score(self) -> str:
        return "mean absolute error"

    def deviance(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        """The same for every p, so that their errors can be compared."""
        return np.abs(fit - b)
