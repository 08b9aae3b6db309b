"""r·|v| + (1 − r)·v²/2 (Zou and Hastie, Journal of the Royal Statistical Society B 67, 2005)."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

import moframe as mf
from moframe_regression.penalties.base import Penalty


@dataclass(frozen=True)
class Elastic(Penalty):
    """The elastic net, which selects as the Lasso does but keeps correlated columns together."""

    l1_ratio: float = 0.5

    def __post_init__(self) -> None:
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise mf.InputError(f"l1_ratio must be between 0 and 1, not {self.l1_ratio!r}.")

    def value(self, v: mf.Array) -> mf.Array:
        a, c = self.mix
        return a * np.abs(v) + c / 2 * v * v

    def slope(self, v: mf.Array) -> mf.Array:
        a, c = self.mix
        return np.asarray(a * np.sign(v) + c * v)

    def conjugate(self, slope: mf.Array) -> mf.Array:
        a, c = self.mix
        return np.asarray(np.maximum(np.abs(slope) - a, 0) ** 2 / (2 * c or np.inf))

    @property
    def steepest(self) -> float:
        return 1.0 if self.l1_ratio == 1 else np.inf

    @property
    def mix(self) -> tuple[float, float]:
        return float(self.l1_ratio), 1.0 - self.l1_ratio
