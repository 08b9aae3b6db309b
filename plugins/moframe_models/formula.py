"""A model's formula: its terms, and the link from their sum to the prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import moframe as mf
from moframe_models.columns import Category, Number, Offset
from moframe_regression import inverse_link
from moframe_tables import MISSING


@dataclass(frozen=True)
class Formula:
    target: str
    intercept: float
    columns: tuple[Number | Category, ...]
    facts: dict[str, Any]
    """How it was chosen, and from what."""
    link: str = "identity"
    """How the prediction is related to the sum of the terms: "identity", "log" or "logit"."""
    factor: float = 1.0
    """On the prediction. After a fit to the target's logarithm, it makes that a mean."""
    classes: tuple[Any, Any] | None = None
    """The target's values. The prediction is the probability of the second."""
    offset: Offset | None = None

    @property
    def coefficients(self) -> pd.Series:
        """In the data's units. Each level of a category has one, named `column=level`."""
        pairs = []
        for column in self.columns:
            if isinstance(column, Number):
                pairs.append((column.name, column.coefficient))
                if column.missing is not None:
                    pairs.append((f"{column.name}={MISSING}", column.missing))
            else:
                pairs += [(f"{column.name}={level}", x) for level, x in column.effects.items()]
        return pd.Series([x for _, x in pairs], [name for name, _ in pairs])

    def means(self, fits: mf.Array) -> mf.Array:
        return self.factor * inverse_link(self.link, fits)

    def labels(self, probabilities: mf.Array) -> NDArray[np.object_]:
        if self.classes is None:
            raise mf.InputError(f"This model of {self.target!r} predicts numbers, not classes.")
        places = np.where(np.isnan(probabilities), 2, probabilities > 0.5)
        return np.array([*self.classes, None], object)[places]
