"""Rules that pick one row of F, in which every objective is minimized."""

import numpy as np

from moframe.fronts.dominance import outliers
from moframe.fronts.indicators import spans
from moframe.problems.interest import rounding
from moframe.support.inputs import Array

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
    rows = np.flatnonzero((reference + rounding(F) >= F)[:, wished].all(axis=1))
    if wished.all() or len(rows) == 0:
        return int((shortfalls + 1e-9 * _scaled(F).sum(axis=1)).argmin())
    rest = F[rows][:, ~wished]
    if rest.shape[1] == 1:
        return int(rows[np.lexsort((shortfalls[rows], rest[:, 0]))[0]])
    from moocore import is_nondominated

    rows = rows[is_nondominated(rest)]
    return int(rows[knee(F[rows][:, ~wished])])


def _scaled(F: Array) -> Array:
    return np.asarray((F - F.min(axis=0)) / spans(F[~outliers(F)]))
