"""The normal of a front at its points. Along it n·df = 0, so a unit of fⱼ costs nⱼ/nᵢ of fᵢ.

A weighted sum's weights are that normal, and so are the Lagrange multipliers in the supporting
hyperplane that proves a point. Without either it is estimated from the neighbouring points.
"""

import numpy as np

from moframe.fronts.indicators import spans
from moframe.support.inputs import Array

TOUCHES = 1e-7  # of the ranges
NEIGHBOURS = 4  # for each objective; up to five objectives that is enough to fit the curvature too
GAP = 4  # a neighbour that is this many times as far as the other lies across a gap in the front


def normals(F: Array, rows: list[int], weights: Array, planes: Array | None) -> Array:
    """At some rows of a minimized front. `weights` has a row for each, which is 0 if unknown."""
    origin, ranges = F.min(axis=0), spans(F)
    scaled, found = (F - origin) / ranges, np.empty((len(rows), F.shape[1]))
    planes = np.empty((0, F.shape[1] + 1)) if planes is None else planes
    # One objective alone supports an end whatever its slope, and so says nothing.
    planes = planes[np.count_nonzero(planes[:, :-1] > 0, axis=1) > 1]
    w, least = planes[:, :-1], planes[:, -1]
    sizes, tree = w @ ranges, None
    for place, i in enumerate(rows):
        slack = np.maximum(np.abs(w @ F[i] - least) / sizes, TOUCHES / 100)
        if np.count_nonzero(weights[place]) > 1:
            found[place] = weights[place]
        elif slack.min(initial=np.inf) < TOUCHES:
            found[place] = w[slack.argmin()]
        elif F.shape[1] == 2:
            found[place] = _across_curve(scaled, i) / ranges
        else:
            from scipy.spatial import KDTree

            tree = tree or KDTree(scaled)
            near = np.atleast_1d(tree.query(scaled[i], min(NEIGHBOURS * F.shape[1], len(F)))[1])
            found[place] = _across_surface(scaled[near] - scaled[i]) / ranges
    return found


def _across_curve(points: Array, i: int) -> Array:
    """From the parabola through a point and its neighbours. The points are sorted."""
    steps = np.abs(np.diff(points[max(i - 1, 0) : i + 2], axis=0))
    if len(steps) == 0:
        return np.full(2, np.nan)
    lengths = np.linalg.norm(steps, axis=1)
    shares = (lengths < GAP * lengths.min()) / lengths**2
    return np.asarray(shares @ steps)[::-1]


def _across_surface(offsets: Array) -> Array:
    """From a quadratic that is fitted to the neighbours' heights above their own plane."""
    count, k = offsets.shape
    *_, sizes, axes = np.linalg.svd(offsets - offsets.mean(axis=0), full_matrices=False)
    if count < k or not sizes[k - 2] > 1e-6 * sizes[0]:  # it is no surface: some objectives agree
        return np.full(k, np.nan)
    along, height = offsets @ axes[:-1].T, offsets @ axes[-1]
    if count > 1 + (k - 1) * (k + 2) // 2:
        first, second = np.triu_indices(k - 1)
        along = np.hstack([along, along[:, first] * along[:, second]])
    slopes = np.linalg.lstsq(along, height)[0][: k - 1]
    normal = axes[-1] - slopes @ axes[:-1]
    return np.asarray(np.maximum(normal * np.sign(normal.sum()), 0))
