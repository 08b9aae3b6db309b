"""Which values of a column meet a condition of `Front.where`."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, unknown_name
from moframe.problems.interest import interval, rounding
from moframe.support.labels import Options


def meets(
    column: NDArray[Any], limit: object, name: str, labels: Sequence[object] | None
) -> NDArray[np.bool_]:
    """`labels` are the options, if the column is a choice. Options that are numbers have ranges."""
    if labels and not (isinstance(limit, tuple) and all(isinstance(c, Real) for c in labels)):
        given = limit if isinstance(limit, list | tuple | set) else [limit]
        wanted = [_label(option, labels, name) for option in given]
        return np.array([label in wanted for label in column], bool)
    if isinstance(limit, set):
        each = [meets(column, value, name, None) for value in limit]
        return np.asarray(np.reshape(each, (len(limit), len(column))).any(axis=0))
    low, high = interval((limit, limit) if isinstance(limit, Real) else limit, name)
    values = column.astype(float)
    slack = rounding(values)
    return (low - slack <= values) & (values <= high + slack)


def _label(option: object, labels: Sequence[object], name: str) -> object:
    if (place := Options(labels).index(option)) is None:
        raise InputError(unknown_name(f"option of {name}", str(option), map(str, labels)))
    return labels[place]
