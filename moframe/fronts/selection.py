"""Rules that pick one row of F, with every objective minimized, or the rows within limits."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, unknown_name
from moframe.fronts.dominance import outliers
from moframe.fronts.indicators import spans
from moframe.problems.region import interval
from moframe.problems.tolerances import exceeds
from moframe.support.inputs import Array
from moframe.support.labels import Options
from moframe.support.output import listed

AT_AN_END = 0.98  # of an objective's range
STRAIGHT = 0.01  # a front whose scaled sums differ by less has no bulge to speak of


def knee(F: Array) -> int:
    """Where the front bulges most towards the ideal point: the least sum of scaled objectives.

    On a concave or a straight front that is an end, or chance. The knee is then the point whose
    worst scaled objective is best.
    """
    scaled = _scaled(F)
    sums, worst = scaled.sum(axis=1), scaled.max(axis=1)
    bulge = int(sums.argmin())
    if worst[bulge] < AT_AN_END and np.ptp(sums) > STRAIGHT:
        return bulge
    return int((worst + 1e-9 * sums).argmin())


def by_weights(F: Array, weights: Array) -> int:
    """The least weighted sum. An objective without a weight only breaks ties."""
    values = F @ weights
    tied = np.flatnonzero(values == values.min())
    return int(tied[_scaled(F)[tied].sum(axis=1).argmin()])


def by_reference(F: Array, reference: Array) -> int:
    """The least of the worst scaled shortfalls (Wierzbicki's achievement function).

    NaN stands for no wish. If some rows meet every wish, it is the one that is best in the rest.
    """
    wished = ~np.isnan(reference)
    shortfalls = ((F - reference) / spans(F[~outliers(F)]))[:, wished].max(axis=1)
    rows = np.flatnonzero(~exceeds(F - reference, reference).any(axis=1))
    if wished.all() or len(rows) == 0:
        return int((shortfalls + 1e-9 * _scaled(F).sum(axis=1)).argmin())
    rest = F[rows][:, ~wished]
    if rest.shape[1] == 1:
        return int(rows[np.lexsort((shortfalls[rows], rest[:, 0]))[0]])
    from moocore import is_nondominated

    rows = rows[is_nondominated(rest)]
    return int(rows[knee(F[rows][:, ~wished])])


def missed(F: Array, row: int, reference: Array, names: Sequence[str], signs: Array) -> str | None:
    """A sentence on the wishes that a point does not meet, if there are any."""
    shortfalls = [
        f"{names[j]} = {signs[j] * F[row, j]:.7g} for {signs[j] * reference[j]:.7g}"
        for j in np.flatnonzero(exceeds(F - reference, reference)[row]).tolist()
    ]
    if not shortfalls:
        return None
    return f"No point of this front meets every wish; the nearest has {listed(shortfalls)}."


def _scaled(F: Array) -> Array:
    return np.asarray((F - F.min(axis=0)) / spans(F[~outliers(F)]))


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
    outside = exceeds(low - values, low) | exceeds(values - high, high)
    return np.asarray(~outside & ~np.isnan(values))


def _label(option: object, labels: Sequence[object], name: str) -> object:
    if (place := Options(labels).index(option)) is None:
        raise InputError(unknown_name(f"option of {name}", str(option), map(str, labels)))
    return labels[place]
