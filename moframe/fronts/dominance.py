"""Which points belong on the front. Every tolerance is relative to the objectives' ranges."""

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.indicators import spans
from moframe.fronts.point import Points
from moframe.problems.tolerances import NEAR_TIE, RESOLUTION, ROUNDING, TIE, TRADE_OFF
from moframe.support.inputs import Array

JUMP = 1e4
"""An empty stretch this many times as long as the rest of a range sets the points beyond apart."""


def non_dominated(points: Points, least_ranges: Array | None = None) -> NDArray[np.intp]:
    """The indices of the feasible, distinct, non-dominated points, sorted by their objectives."""
    if len(points) == 0:
        return np.empty(0, np.intp)
    if all_proved := points.all_proved:
        order = np.lexsort(points.f.T[::-1])
    else:
        feasible = np.flatnonzero(points.feasible)
        order = feasible[np.lexsort(points.f[feasible].T[::-1])]
    if len(order) < 2:
        return order
    F = points.f[order]
    if F.shape[1] == 2 and _is_staircase(F, 0 if all_proved else TIE):
        return order

    proved = points.status[order] == "optimal"
    ranges = np.ptp(F[~outliers(F)], axis=0)
    if least_ranges is not None:  # along the front an objective may vary by mere noise
        ranges = np.where(ranges < NEAR_TIE * least_ranges, least_ranges, ranges)
    # Of several copies of a point, keep one that is proved, or else one that is an end.
    is_end = (F.min(axis=0) == F).any(axis=1)
    preferred = np.lexsort((F[:, 0], ~is_end, ~proved))
    kept = np.sort(preferred[_distinct(F[preferred], RESOLUTION * ranges)])
    kept = kept[undominated(F[kept])]

    # A subproblem that minimizes a single objective may return any of its ties, such as a
    # least-squares fit with a needlessly large penalty. Such a point also yields to one that is
    # only as good in that objective. Elsewhere a tolerance would discard true Pareto points.
    F, weighted = F[kept], points.weights[order[kept]] > 0
    may_tie = weighted & ((weighted.sum(axis=1) == 1) & ~proved[kept])[:, None]
    reach, tied = F + TIE * ranges * may_tie, np.zeros(len(F), bool)
    for j in np.flatnonzero(may_tie.any(axis=0)):
        rows, others = _pairs(F[:, j], np.nextafter(F[:, j], np.inf), reach[:, j])
        tied[rows[(F[others] <= reach[rows]).all(axis=1)]] = True
    return order[kept[~tied]]


def exactly_non_dominated(points: Points, resolution: Array | None = None) -> NDArray[np.intp]:
    """`non_dominated` where every difference is real that is beyond the resolution, or rounding."""
    feasible = np.flatnonzero(points.feasible)
    if len(feasible) < 2:
        return feasible
    feasible = feasible[np.argsort(~points.solved[feasible], kind="stable")]
    F = points.f[feasible]
    order = np.argsort(F, axis=0)
    ascending = np.take_along_axis(F, order, axis=0)
    least = ROUNDING * np.abs(ascending[1:]) if resolution is None else resolution / 4
    rises = np.diff(ascending, axis=0) > least
    ranks = np.zeros(F.shape)
    np.put_along_axis(ranks, order[1:], rises.cumsum(axis=0), axis=0)
    ranks, first = np.unique(ranks, axis=0, return_index=True)
    kept = first[undominated(ranks)]
    return feasible[kept[np.lexsort(F[kept].T[::-1])]]


def _is_staircase(F: Array, tie: float) -> bool:
    """Whether every step is clear of the tolerances, as it usually is."""
    (width, height), across, down = (F[-1] - F[0]).tolist(), *(F[1:] - F[:-1]).T
    if not width > 0 > height:
        return False
    across, down = across / width, down / height
    return bool(
        np.minimum(across, down).min() > tie and np.maximum(across, down).min() > RESOLUTION
    )


def outliers(F: Array) -> NDArray[np.bool_]:
    """The rows beyond a jump in some objective that gain nothing like as much in another.

    Such as a simulation's penalty: it may be non-dominated, but it says nothing about scale.
    """
    none = np.zeros(len(F), bool)
    if len(F) < 3:
        return none
    ordered = np.sort(F, axis=0)
    gaps = np.diff(ordered, axis=0)
    below = ordered[gaps.argmax(axis=0), np.arange(F.shape[1])]
    rest = (below - ordered[0]) + (ordered[-1] - below - gaps.max(axis=0))
    beyond = ((below < F) & (gaps.max(axis=0) / JUMP > rest) & (below > ordered[0])).any(axis=1)
    inner = F[~beyond]
    if not beyond.any() or len(inner) < 2:
        return none
    beyond[~beyond] = outliers(inner)
    # Copies of one end would pass for a tiny front, but for what the other end gains on them.
    gains = inner.min(axis=0) - ordered[0]
    return beyond if (gains <= JUMP**0.5 * np.ptp(inner, axis=0)).all() else none


def _deciles(F: Array) -> Array:
    """The first and the last of each column, as `np.quantile` gives them at many times the cost."""
    ordered, places = np.sort(F, axis=0), (len(F) - 1) * np.array([0.1, 0.9])
    below, above = ordered[places.astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1)[:, None])


def _distinct(F: Array, tolerances: Array) -> NDArray[np.intp]:
    """The rows that are not within the tolerances of an earlier one."""
    with np.errstate(over="ignore"):
        scaled = (F - F.min(axis=0)) / np.where(tolerances > 0, tolerances, 1e-300)
    scaled = np.where(scaled < 1e15, scaled, 1e15 + 2 * np.argsort(np.argsort(F, axis=0), axis=0))
    first = np.sort(np.unique(np.floor(scaled), axis=0, return_index=True)[1])
    scaled, direction = scaled[first], np.cos(1 + 2 * np.arange(F.shape[1]))
    keys, width = scaled @ direction, np.abs(direction).sum()
    rows, others = _pairs(keys, keys - width, keys + width)
    copies = (others < rows) & (np.abs(scaled[rows] - scaled[others]) <= 1).all(axis=1)
    return np.delete(first, rows[copies])


def _pairs(keys: Array, low: Array, high: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every (i, j) with low[i] <= keys[j] <= high[i]."""
    order = np.argsort(keys)
    starts = np.searchsorted(keys[order], low)
    counts = np.maximum(np.searchsorted(keys[order], high, "right") - starts, 0)
    places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
    return np.repeat(np.arange(len(keys)), counts), order[places]


def undominated(F: Array) -> NDArray[np.bool_]:
    """Of rows in lexical order. Of copies, the first stays."""
    if F.shape[1] == 2:
        return np.append(True, F[1:, 1] < np.minimum.accumulate(F[:-1, 1]))
    from moocore import is_nondominated

    return np.asarray(is_nondominated(F))


def undominated_by(rivals: Array, F: Array) -> NDArray[np.bool_]:
    """Whether each of some rows, which do not dominate each other, stands against the rivals."""
    from moocore import is_nondominated

    return np.asarray(is_nondominated(np.vstack([F, rivals]), keep_weakly=True))[: len(F)]


def of_bounded_trade_off(F: Array, least: float) -> NDArray[np.bool_]:
    """Whether each row gains at least this much on any other, for each unit that it loses."""
    from moocore import is_nondominated

    return np.asarray(is_nondominated(F + least * F.sum(axis=1, keepdims=True)))


def properly_non_dominated(
    F: Array, remote: NDArray[np.bool_], near_tie: float = NEAR_TIE
) -> NDArray[np.intp]:
    """The non-dominated rows, without those that gain next to nothing for a great loss.

    The `remote` rows have no say in the scale, of which `near_tie` is next to nothing.
    """
    from moocore import is_nondominated

    kept = np.flatnonzero(is_nondominated(F))
    ordinary = F[kept] if remote[kept].all() else F[kept[~remote[kept]]]
    # The middle of the points sets the scale, as the very near-ties in question would ruin a range.
    low, high = _deciles(ordinary)
    scaled = (F[kept] - low) / np.maximum(high - low, 1e-3 * spans(ordinary))
    proper = of_bounded_trade_off(scaled, TRADE_OFF)
    # A long flat tail is no tie: some point must also be very nearly as good.
    improper = np.flatnonzero(~proper)
    if len(improper) and not remote[kept].any() and (beyond := outliers(ordinary)).any():
        return kept[properly_non_dominated(ordinary, beyond, near_tie)]
    if len(improper):
        unmatched = is_nondominated(np.vstack([scaled[proper] - near_tie, scaled[improper]]))
        proper[improper] = unmatched[-len(improper) :]
    return kept[proper]
