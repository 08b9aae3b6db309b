"""log(1 + e^η) − bη, for targets b from 0 to 1. Less the entropy of b, a perfect fit costs 0."""

from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_regression.losses.base import Loss, inverse_link


@dataclass(frozen=True)
class Logistic(Loss):
    """For outcomes of 0 and 1, or shares of successes. The fit is the log-odds of 1."""

    link, is_attained = "logit", False

    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return np.asarray(
            np.maximum(fit, 0) - b * fit + np.log1p(np.exp(-np.abs(fit))) - _entropy_of_target(b)
        )

    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        # In terms of the rarer outcome, so that a probability near 1 is never subtracted from 1.
        side = np.copysign(1, 0.5 - b)
        return side * (inverse_link(self.link, side * fit) - np.minimum(b, 1 - b))

    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        rarer = np.minimum(b, 1 - b) + np.copysign(1, 0.5 - b) * slope
        return _entropy_of_target(b) - _entropy(rarer)

    def slope_range(self, b: mf.Array) -> tuple[mf.Array, mf.Array]:
        return -b, 1 - b

    def curvature(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        odds = np.exp(-np.abs(fit))
        return np.asarray(odds / (1 + odds) ** 2)

    def refusal(self, b: mf.Array) -> str | None:
        if b.min() < 0 or b.max() > 1:
            shown = mf.listed(f"{value:g}" for value in np.unique(b)[:1000])
            return f"it takes two classes, as 0 and 1, or shares, and the target has {shown}"
        return None if 0 < b.mean() < 1 else "the target has only one class, and it needs two"

    @property
    def score(self) -> str:
        return "binomial deviance"

    def deviance(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        return 2 * self.value(fit, b)


def _entropy(p: mf.Array) -> mf.Array:
    return np.asarray(-p * np.log(np.abs(p) + 1e-300) - (1 - p) * np.log(np.abs(1 - p) + 1e-300))


def _entropy_of_target(b: mf.Array) -> mf.Array | float:
    return _entropy(b) if (b != b * b).any() else 0.0  # classes need no logarithms
