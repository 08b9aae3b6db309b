"""What each column of a table adds to a model's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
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
    if (values := mf.as_array(exposure, "exposure", ndim=1, allow="nan")).size and (
        values <= 0
    ).any():
        raise mf.InputError(f"An exposure must be above 0, and one is {np.nanmin(values):g}.")
    return np.asarray(np.log(values))


def columns_of(
    predictors: Sequence[Predictor], coefficients: mf.Array, fills: bool
) -> tuple[Number | Category, ...]:
    values, columns = iter(coefficients.tolist()), list[Number | Category]()
    for p in predictors:
        if (counts := p.levels) is None:
            x, missing = next(values), next(values) if p.has_gaps else None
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
