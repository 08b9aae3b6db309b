"""How good a set of objective vectors is. Every objective is minimized.

pymoo drops NaN rows in silence, and gives an empty set the best IGD+. Here the first is an error
and the second scores worst.
"""

import math
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, MoframeWarning
from moframe.support.inputs import Array, as_array

MOOCORE_COLUMNS = 31  # the most objectives that it takes
EXACT_POINTS = {4: 40_000, 5: 8000, 6: 700, 7: 190, 8: 90, 9: 55, 10: 42, 11: 31, 12: 26, 13: 20}
"""By the number of objectives, the points of a sphere whose volume takes moocore about a second."""
FEW_POINTS = 16  # whose subsets can all be visited, with any number of objectives
COMPARISONS = 5 * 10**8  # of coordinates, for an estimate


def hypervolume(F: ArrayLike, ref: ArrayLike) -> float:
    """The volume that F dominates below `ref`.

    One that would take over about a second is estimated, and a warning gives its standard error.
    """
    import moocore

    ref = as_array(ref, "ref", ndim=1)
    rows = _rows(F, len(ref), "ref")
    rows, k = rows[(rows < ref).all(axis=1)], len(ref)
    if len(rows) == 0:
        return 0.0
    if k <= 3:
        return float(moocore.hypervolume(rows, ref))
    most = EXACT_POINTS.get(k, FEW_POINTS)
    if len(rows) > most:
        rows = _without_dominated(rows, most)
    if len(rows) <= most:
        exact = moocore.hypervolume(rows, ref) if k in EXACT_POINTS else _by_subsets(ref - rows)
        return float(exact)
    volume, relative_error = _estimate(ref - rows)
    warnings.warn(
        f"The hypervolume of {len(rows):,} points in {k} objectives is an estimate, with a "
        f"standard error of {volume * relative_error:.2g} ({100 * relative_error:.2g}%).",
        MoframeWarning,
        stacklevel=2,
    )
    return volume


def igd_plus(F: ArrayLike, reference: ArrayLike) -> float:
    """The mean distance from a reference point to what F dominates, in the reference's ranges."""
    return _in_ranges(_igd_plus, F, reference)


def epsilon_indicator(F: ArrayLike, reference: ArrayLike) -> float:
    """The least shift by which F would dominate the reference, in the reference's ranges."""
    return _in_ranges(_epsilon, F, reference)


def spans(F: Array) -> Array:
    """Each objective's range. One that has none is measured by its size instead."""
    ranges, sizes = np.ptp(F, axis=0), np.abs(F).max(axis=0)
    return np.where(ranges > 1e-14 * sizes, ranges, np.where(sizes > 0, sizes, 1))


def _without_dominated(rows: Array, most: int) -> Array:
    """Without the rows that the first `most` to stay dominate, as far as that is cheap to tell."""
    rows = rows[np.lexsort(rows.T)]  # so that no row dominates an earlier one
    for i in range(most):
        if i >= len(rows):
            break
        stays = (rows < rows[i]).any(axis=1)
        stays[: i + 1] = True
        rows = rows if stays.all() else rows[stays]
        if i * rows.size > COMPARISONS / 20:
            break
    return rows


def _by_subsets(sides: Array) -> float:
    """The volume of a union of boxes with a corner at 0, by inclusion and exclusion."""
    common, signs, widths = sides[:0], np.empty(0), sides.max(axis=0)
    for box in sides / widths:
        common = np.vstack([common, box, np.minimum(common, box)])
        signs = np.concatenate([signs, [1], -signs])
    return math.prod(widths.tolist(), start=float(signs @ common.prod(axis=1)))


def _estimate(sides: Array) -> tuple[float, float]:
    """The volume of a union of boxes with a corner at 0, and its relative standard error.

    Half of the samples are uniform in the bounding box, which is best where the union fills it.
    With many objectives it does not, so the others come from the boxes themselves, each in
    proportion to its volume. A sample in the union counts as 1 over the density of that mixture.
    """
    rng, widths = np.random.default_rng(0), sides.max(axis=0)
    sides = sides / widths
    logs = np.log(sides).sum(axis=1)  # a product of a hundred sides may underflow
    shares = np.exp(logs - logs.max())
    log_total = logs.max() + np.log(shares.sum())
    half = int(np.clip(COMPARISONS / sides.size, 500, 5e6 / sides.shape[1]) / 2)
    samples = rng.random((2, half, sides.shape[1]), dtype=np.float32)
    samples[1] *= sides[rng.choice(len(sides), half, p=shares / shares.sum())]
    counts = _boxes_around(np.vstack(list(samples)), sides.astype(np.float32)).reshape(2, half)
    # The density is (1 + count / total) / 2, where `total` is the sum of the boxes' volumes.
    values = np.where(counts > 0, 2 / (np.exp(log_total) + np.maximum(counts, 1)), 0)
    error = np.sqrt(values.var(axis=1, ddof=1).sum() / half) / 2
    volume = np.exp(np.log(values.mean()) + log_total + np.log(widths).sum())
    return float(volume), float(error / values.mean())


def _boxes_around(samples: Array, sides: Array) -> Array:
    """How many boxes hold each sample, in blocks that stay in the cache."""
    counts, columns = [], np.ascontiguousarray(sides.T)
    blocks = min(len(samples), 1 + len(samples) * len(sides) // 2**18)
    for block in np.array_split(samples, blocks):
        inside = np.ones((len(sides), len(block)), bool)
        for side, coordinate in zip(columns, np.ascontiguousarray(block.T), strict=True):
            inside &= side[:, None] >= coordinate
        counts.append(inside.sum(axis=0))
    return np.concatenate(counts, dtype=float)


def _igd_plus(F: Array, targets: Array) -> float:
    import moocore

    if F.shape[1] <= MOOCORE_COLUMNS:
        return float(moocore.igd_plus(F, targets))
    return float(np.mean([np.linalg.norm(np.maximum(F - t, 0), axis=1).min() for t in targets]))


def _epsilon(F: Array, targets: Array) -> float:
    import moocore

    if F.shape[1] <= MOOCORE_COLUMNS:
        return float(moocore.epsilon_additive(F, targets))
    return float(max((F - target).max(axis=1).min() for target in targets))


def _in_ranges(
    indicator: Callable[[Array, Array], float], F: ArrayLike, reference: ArrayLike
) -> float:
    targets = as_array(reference, "reference", ndim=2)
    if len(targets) == 0:
        raise InputError("The reference front is empty.")
    rows, origin, scales = _rows(F, targets.shape[1], "reference"), targets[0], spans(targets)
    return (
        float(indicator((rows - origin) / scales, (targets - origin) / scales))
        if len(rows)
        else np.inf
    )


def _rows(F: ArrayLike, n_obj: int, other: str) -> Array:
    rows = as_array(F, "F")
    if rows.size and (rows.ndim != 2 or rows.shape[1] != n_obj):
        raise InputError(f"{other} has {n_obj} objectives, but the front has shape {rows.shape}.")
    return rows.reshape(-1, n_obj)
