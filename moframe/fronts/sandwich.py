"""A convex front lies between the hull of its known points and some proved planes.

Scale the objectives, and let weights w sum to 1. The points prove that min w·F is at most
U(w) = min w·f. A plane (w, least) proves that it is at least `least`, and since min w·F is concave
in w, at least the planes' concave envelope L(w). The error bound is the largest U − L. It is
reached at a corner of U, which is the normal of a facet of the points' hull.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import Array
from moframe.support.output import percentage


class Facets(NamedTuple):
    normals: Array
    """In scaled objectives, summing to 1."""
    depths: Array
    """How far the true front may lie beyond each facet; infinite where nothing is proved."""


def facets(F: Array, planes: Array, ranges: Array) -> Facets:
    """`planes` has a row (w, least) for each proof that w·F >= least."""
    origin = F.min(axis=0)
    points = (F - origin) / ranges
    normals, upper = _corners(points)
    sums = planes[:, :-1] @ ranges
    levels = (planes[:, -1] - planes[:, :-1] @ origin) / sums
    lower = _envelope(planes[:, :-1] * ranges / sums[:, None], levels, normals)
    return Facets(normals, np.maximum(upper - lower, 0))


def _corners(points: Array) -> tuple[Array, Array]:
    """The weights at which U bends, and U there: the vertices of {(w, z): z <= every w·f}."""
    from scipy.spatial import HalfspaceIntersection

    k = points.shape[1]
    if k == 2:
        chain = lower_chain(points)
        steps = np.diff(chain, axis=0)
        falling = steps[:, 1] < 0
        normals = np.vstack([np.eye(2), np.abs(steps[falling, ::-1])])
        normals /= normals.sum(axis=1, keepdims=True)
        return normals, np.r_[points.min(axis=0), np.vecdot(normals[2:], chain[1:][falling])]
    # The unknowns are w without its last entry, and z. Each row is a·(w, z) + b <= 0.
    below = np.column_stack([points[:, -1:] - points[:, :-1], np.ones(len(points)), -points[:, -1]])
    walls = np.vstack([-np.eye(k, k + 1), np.r_[np.ones(k - 1), 0, -1]])
    walls[k - 1, -1] = -2  # a floor, z >= −2
    inside = np.r_[np.full(k - 1, 1 / k), -1]
    vertices = HalfspaceIntersection(
        np.vstack([below, walls]), inside, qhull_options="Q12"
    ).intersections
    w = vertices[vertices[:, -1] > -1.5, :-1]
    w = np.column_stack([w, 1 - w.sum(axis=1)])
    w[w < 1e-13] = 0
    w /= w.sum(axis=1, keepdims=True)
    return w, _least_products(w, points)


def _envelope(weights: Array, levels: Array, at: Array) -> Array:
    """L at some weights. It is −∞ unless every objective has a plane of its own."""
    from scipy.spatial import ConvexHull

    k = at.shape[1]
    own = np.array([levels[weights[:, i] == 1].max(initial=-np.inf) for i in range(k)])
    if not np.isfinite(own).all():
        return np.full(len(at), -np.inf)
    useful = levels > weights @ own
    weights, levels = np.vstack([np.eye(k), weights[useful]]), np.r_[own, levels[useful]]
    if k == 2:
        chain = lower_chain(np.column_stack([weights[:, 0], -levels]))
        return np.asarray(-np.interp(at[:, 0], *chain.T))
    base = np.column_stack([np.eye(k)[:, :-1], own - 1])
    lifted = np.vstack([np.column_stack([weights[:, :-1], levels]), base])
    equations = ConvexHull(lifted, qhull_options="Q12 Qt").equations
    roof = equations[equations[:, -2] > 1e-12]
    slopes = -np.delete(roof, -2, axis=1) / roof[:, -2:-1]
    heights = _least_products(np.column_stack([at[:, :-1], np.ones(len(at))]), slopes)
    return np.asarray(np.maximum(heights, at @ own))


def _least_products(rows: Array, others: Array) -> Array:
    """For each row its least product with any of the others, in blocks that stay in the cache."""
    blocks = np.array_split(rows, 1 + len(rows) * len(others) // 2**17)
    return np.concatenate([(block @ others.T).min(axis=1) for block in blocks])


def lower_chain(points: Array) -> Array:
    """The lower convex hull of points in the plane, from left to right."""
    chain: list[list[float]] = []
    for x, y in sorted(points.tolist()):
        if chain and x == chain[-1][0]:
            continue
        while len(chain) > 1:
            (x0, y0), (x1, y1) = chain[-2:]
            if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                break
            chain.pop()
        chain.append([x, y])
    return np.array(chain)


def refuted(planes: Array, F: Array, ranges: Array, by: float = 1e-6) -> NDArray[np.bool_]:
    """Whether a row of F is below each plane by that share of the ranges. Many rows are sampled."""
    w, least = planes[:, :-1], planes[:, -1]
    sample = F[:: 1 + len(F) * len(planes) // 10**7]
    return np.asarray(least > (sample @ w.T).min(axis=0, initial=np.inf) + by * (w @ ranges))


class Band(NamedTuple):
    """Where the true front is proved to lie."""

    bound: float
    """As a share of the ranges."""
    shift: Array
    """That share of each objective's range, towards the better side."""
    signs: Array
    convex: bool
    exact: bool
    """Whether the points are all the corners of a front of straight pieces."""

    @property
    def label(self) -> str:
        if self.exact:
            return "exact front"
        return f"true front, within {percentage(self.bound)} of the ranges"

    @property
    def claim(self) -> str:
        if self.exact:
            return "The front is exact: it has every corner, and is straight between them."
        match = "these points or a mix of them" if self.convex else "one of these points"
        return (
            f"Every point of the true front is proved to be matched by {match}, to within "
            f"{percentage(self.bound)} of each objective's range."
        )

    def outline(self, F: Array) -> Array:
        """For two objectives: the polygon from the points' hull or staircase to that shifted."""
        edge = (lower_chain if self.convex else _staircase)(F * self.signs) * self.signs
        return np.vstack([edge, edge[::-1] + self.shift])


def _staircase(F: Array) -> Array:
    across, down = F[np.argsort(F[:, 0])].repeat(2, axis=0).T
    return np.column_stack([across[1:], down[:-1]])
