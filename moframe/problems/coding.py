"""How the numbers in x stand for the user's values: steps, and variables that may be absent.

A problem and its fronts share these, so that a saved front shows what `run` was given.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import Array

ON_A_STEP = 1e-6  # of a step, within which a value is that step's

Conditions: TypeAlias = Mapping[int, Mapping[int, tuple[float, ...]]]
"""By a variable's index: it exists where each of some others has one of these values in x.

A variable comes after those that it depends on.
"""


class Steps(NamedTuple):
    """x counts the steps from the origin. If both are ints, so are the values."""

    origin: float
    step: float

    def value(self, count: float) -> float:
        """In decimals, so that three steps of 0.1 are 0.3."""
        if isinstance(self.origin, int) and isinstance(self.step, int):
            return self.origin + round(count) * self.step
        exact = Decimal(repr(self.origin)) + round(count) * Decimal(repr(self.step))
        return float(f"{exact:.15g}")

    def counted(self, value: float) -> float:
        """A fraction for a value between two steps."""
        count = (value - self.origin) / self.step
        whole = float(np.rint(count))
        return whole + 0.0 if abs(count - whole) <= ON_A_STEP else count


def absent(conditions: Conditions, X: Array) -> NDArray[np.bool_]:
    """Whether each variable of each design does not exist."""
    lacking = np.zeros(X.shape, bool)
    for j, needs in conditions.items():
        for parent, values in needs.items():
            lacking[..., j] |= lacking[..., parent] | (X[..., parent, None] != values).all(axis=-1)
    return lacking
