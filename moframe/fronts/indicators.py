"""How good a set of objective vectors is. Every objective is minimized.

pymoo drops NaN rows in silence, and gives an empty set the best IGD+. Here the first is an error
and the second scores worst.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.support.inputs import Array, as_array


def hypervolume(F: ArrayLike, ref: ArrayLike) -> float:
    """The volume that F dominates below `ref`."""
    from pymoo.indicators.hv import HV

    ref = as_array(ref, "ref", ndim=1)
    rows = _rows(F, len(ref), "ref")
    return float(HV(ref_point=ref)(rows)) if len(rows) else 0.0


def igd_plus(F: ArrayLike, reference: ArrayLike) -> float:
    """The mean distance from a reference point to what F dominates, in the reference's ranges."""
    import moocore

    return _in_ranges(moocore.igd_plus, F, reference)


def epsilon_indicator(F: ArrayLike, reference: ArrayLike) -> float:
    """The least shift by which F would dominate the reference, in the reference's ranges."""
    import moocore

    return _in_ranges(moocore.epsilon_additive, F, reference)


def spans(F: Array) -> Array:
    """Each objective's range. One that has none is measured by its size instead."""
    ranges, sizes = np.ptp(F, axis=0), np.abs(F).max(axis=0)
    return np.where(ranges > 1e-14 * sizes, ranges, np.where(sizes > 0, sizes, 1))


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
