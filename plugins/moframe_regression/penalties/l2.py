"""v², Ridge's penalty (Hoerl and Kennard, Technometrics 12, 1970)."""

from dataclasses import dataclass

import moframe as mf
from moframe_regression.penalties.base import Penalty


@dataclass(frozen=True)
class L2(Penalty):
    """The sum of squared coefficients, which shrinks them all."""

    def value(self, v: mf.Array) -> mf.Array:
        return v * v

    def slope(self, v: mf.Array) -> mf.Array:
        return 2 * v

    def conjugate(self, slope: mf.Array) -> mf.Array:
        return slope * slope / 4

    @property
    def mix(self) -> tuple[float, float]:
        return 0.0, 2.0
