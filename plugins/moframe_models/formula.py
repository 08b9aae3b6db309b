"""A model's formula: what each column adds, and the link from their sum to the prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import moframe as mf
from moframe_regression import inverse_link
from moframe_tables import MISSING, Predictor


@dataclass(frozen=True)
class Number:
    name: str
    coefficient: float
    unit: str = ""
    range: tuple[float, float] | None = None
    """Of the training rows."""
    fill: float | None = None
    """What stands in for a missing value. Without it, such a row gets no prediction."""
    missing: float | None = None
    """What is added where the value is missing, if training had such rows."""

    @property
    def matters(self) -> bool:
        return bool(self.coefficient or self.missing)


@dataclass(frozen=True)
class Category:
    name: str
    effects: dict[str, float]
    unseen: float
    """For a level that training did not see: the mean effect over the training rows."""
    fill: float | None = None
    """The effect of a missing value. Without it, such a row gets no prediction."""
    counts: dict[str, int] | None = None
    """Of each level's rows in training."""

    @property
    def matters(self) -> bool:
        return any(self.effects.values())


@dataclass(frozen=True)
class Offset:
    """A known part of the fit."""

    name: str
    is_exposure: bool
    """Whether it is the column's logarithm that is added."""
    unit: str = ""


def offset_of(offset: ArrayLike | None, exposure: ArrayLike | None) -> mf.Array | None:
    if exposure is None:
        return None if offset is None else mf.as_array(offset, "offset", ndim=1)
    if offset is not None:
        raise mf.InputError("Give an offset, or an exposure, whose logarithm is the offset.")
    values = mf.as_array(exposure, "exposure", ndim=1, allow="nan")
    if (values <= 0).any():
        raise mf.InputError(f"An exposure must be above 0, and one is {np.nanmin(values):g}.")
    return np.asarray(np.log(values))


def columns_of(
    predictors: Sequence[Predictor], coefficients: mf.Array, fills: bool
) -> tuple[Number | Category, ...]:
    values = iter(coefficients.tolist())
    columns = list[Number | Category]()
    for p in predictors:
        if (counts := p.levels) is None:
            x = next(values)
            missing = next(values) if p.has_gaps else None
            columns.append(Number(p.name, x, p.unit, p.range, p.mean, missing))
            continue
        effects = dict.fromkeys(counts, 0.0) | {level: next(values) for level in p.indicated}
        mean = sum(effects[level] * count for level, count in counts.items()) / sum(counts.values())
        blank = next((x for level, x in effects.items() if level.casefold() == MISSING), mean)
        columns.append(Category(p.name, effects, mean, blank if fills else None, counts))
    return tuple(columns)


def predictor_of(column: Number | Category) -> Predictor:
    """What `columns_of` made the column from."""
    if isinstance(column, Number):
        has_gaps = column.missing is not None
        return Predictor(column.name, None, column.unit, column.range, column.fill, has_gaps)
    if column.counts is None:
        raise mf.InputError("This model was stored without a front; fit it again to get one.")
    return Predictor(column.name, column.counts)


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
