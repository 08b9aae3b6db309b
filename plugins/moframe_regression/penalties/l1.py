"""|v|, the Lasso's penalty (Tibshirani, Journal of the Royal Statistical Society B 58, 1996)."""

from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_regression.penalties.base import Penalty


@dataclass(frozen=True)
class L1(Penalty):
    """The sum of absolute coefficients, which sets some to exactly 0."""

    def value(self, v: mf.Array) -> mf.Array:
        return np.abs(v)

    def slope(self, v: mf.Array) -> mf.Array:
        return np.sign(v)

    def conjugate(self, slope: mf.Array) -> mf.Array:
        return np.zeros(slope.shape)

    @property
    def steepest(self) -> float:
        return 1.0

    @property
    def mix(self) -> tuple[float, float]:
        return 1.0, 0.0
