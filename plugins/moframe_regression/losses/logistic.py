"""log(1 + e^η) − bη, for targets b of 0 and 1."""

from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss, inverse_link


@dataclass(frozen=True)
class Logistic(Loss):
    """For outcomes of 0 and 1. The fit is the log-odds of 1."""

    link, is_attained = "logit", False

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        against = (1 - 2 * b) * fit  # the log-odds of the outcome that did not happen
        return np.asarray(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        side = 1 - 2 * b  # so that a probability near 1 is never subtracted from 1
        return side * inverse_link(self.link, side * fit)

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        p = np.abs(slope)  # the probability of the outcome that did not happen
        return np.asarray(p * np.log(p + 1e-300) + (1 - p) * np.log(1 - p + 1e-300))

    def slope_range(self, b: mf.Array) -> tuple[mf.Array, mf.Array]:
        return -b, 1 - b

    def curvature(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        odds = np.exp(-np.abs(fit))
        return np.asarray(odds / (1 + odds) ** 2)

    def refusal(self, b: mf.Array) -> str | None:
        if (ones := np.count_nonzero(b == 1)) + np.count_nonzero(b == 0) < len(b):
            values = np.unique(b)
            shown = mf.listed(f"{value:g}" for value in values[:1000])
            return f"it takes two classes, as 0 and 1, and the target has {shown}"
        return None if 0 < ones < len(b) else "the target has only one class, and it needs two"

    @property
    def score(self) -> str:
        return "binomial deviance"

    def deviance(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return 2 * self.value(fit, b)
