"""The few points that best stand for many: those of the largest hypervolume, ends included."""

from math import isqrt

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.indicators import spans
from moframe.support.inputs import Array
from moframe.support.lattice import lattice

Indices = NDArray[np.intp]

REFERENCE = 1.1  # in objectives scaled to [0, 1]
MOST_OBJECTIVES = 4  # beyond that the exact hypervolume is too slow, and it is sampled
DIRECTIONS, MOST_SAMPLED = 8000, 500  # of that sample, and the points that it can tell apart
RIVALS = 12  # nearest points, that are tried in the place of a chosen one
MOST_EXACT = 100  # points; the best choice of more takes too long, and gains next to nothing


def thin(F: Array, count: int, effort: int = 1000) -> Indices:
    """The indices of at most `count` rows of F that have the largest hypervolume, ends included."""
    if len(F) <= count:
        return np.arange(len(F))
    points = (F - F.min(axis=0)) / spans(F)
    ends = np.unique((points + 1e-6 * points.sum(axis=1, keepdims=True)).argmin(axis=0))[:count]
    if F.shape[1] == 2 and count > MOST_EXACT:
        order = np.argsort(F[:, 0])
        return order[_pruned_staircase(points[order], count)]
    if F.shape[1] > MOST_OBJECTIVES and count <= MOST_SAMPLED:
        return _best_by_sample(points, ends, count, effort)
    if count > MOST_EXACT:
        return _spaced(points, ends, count)
    pool = np.union1d(_one_per_cell(points, max(effort, 4 * count)), ends)
    if len(pool) <= count:
        return _spaced(points, pool, count)
    if F.shape[1] == 2:
        pool = pool[np.argsort(points[pool, 0])]
        return pool[_best_staircase(points[pool], count)]
    greedy = _greedy_by_boxes(points[pool], np.searchsorted(pool, ends), count)
    return pool[_swapped(points[pool], greedy, fixed=len(ends))]


def evenly(F: Array, count: int) -> Indices:
    """At most `count` evenly spread rows, and the least and the greatest of each objective."""
    extremes = np.append(F.argmin(axis=0), F.argmax(axis=0))
    return np.union1d(_one_per_cell((F - F.min(axis=0)) / spans(F), count), extremes)


def _one_per_cell(points: Array, most: int) -> Indices:
    """The point of least sum in each cell of the finest grid that leaves no more than `most`."""
    order, cells = np.argsort(points.sum(axis=1)), float(most) ** (1 / (points.shape[1] - 1)) * 4
    while len(points) > most:
        keys = np.floor(points[order] * cells) @ (cells + 2) ** np.arange(points.shape[1])
        kept = np.unique(keys, return_index=True)[1]
        if len(kept) <= most:
            return order[kept]
        cells = np.floor(0.85 * cells)
    return order


def _best_staircase(points: Array, count: int) -> Indices:
    """For two objectives sorted by the first, the exact best by dynamic programming.

    A later point never has an earlier best predecessor. So those of every √n-th point, which are
    sought among all, leave a short window for each of the rest.
    """
    x, height = points[:, 0], REFERENCE - points[:, 1]
    rows, stride = np.arange(len(x)), isqrt(len(x))
    blocks = np.minimum(np.arange(len(x) + -len(x) % stride), rows[-1]).reshape(-1, stride, 1)
    marks = np.append(rows[::stride], rows[-1])[:, None]
    best, before = np.where(rows == 0, 0, -np.inf), []

    def areas(i: Indices, j: Indices) -> Array:
        """Of the best staircase so far that ends in point i, when it is carried on to point j."""
        return np.where(i < j, best[i] + (x[j] - x[i]) * height[i], -np.inf)

    for _ in range(count - 1):
        first = areas(rows, marks).argmax(axis=1)
        windows = np.minimum(first[:-1, None] + np.arange(np.diff(first).max() + 1), rows[-1])
        places = areas(windows[:, None], blocks).argmax(axis=2)
        before.append((first[:-1, None] + places).ravel()[: len(x)])
        best = areas(before[-1], rows)
    chosen = [len(x) - 1]
    for step in reversed(before):
        chosen.append(step[chosen[-1]])
    return np.array(chosen)


def _pruned_staircase(points: Array, count: int) -> Indices:
    """For two objectives sorted by the first, drop those that add the least area, in rounds."""
    kept = np.arange(len(points))
    while (surplus := len(kept) - count) > 0:
        x, y = points[kept].T
        areas = np.r_[np.inf, (x[2:] - x[1:-1]) * (y[:-2] - y[1:-1]), np.inf]
        ranks = np.argsort(np.argsort(areas))
        # Of two neighbours only one may go in a round, since the other's area then grows.
        least = (ranks[1:-1] < np.minimum(ranks[:-2], ranks[2:])) & (ranks[1:-1] <= surplus // 4)
        kept = kept[np.r_[True, ~least, True]]
    return kept


def _greedy_by_boxes(points: Array, ends: Indices, count: int) -> Indices:
    """The ends, and then always the point that covers most of what is left, which is in boxes."""
    k, columns = points.shape[1], points.T.copy()
    lows, highs = np.zeros((1, k)), np.full((1, k), REFERENCE)
    gains, chosen = np.prod(REFERENCE - points, axis=1), ends.tolist()
    earlier, own = np.tri(k, k=-1, dtype=bool)[:, None], np.eye(k, dtype=bool)[:, None]
    for place in range(count):
        if place == len(chosen):
            chosen.append(int(gains.argmax()))
        hit = (highs > points[chosen[place]]).all(axis=1)
        low, high = lows[hit], highs[hit]
        corner = np.maximum(low, points[chosen[place]])
        sides = high[..., None] - np.maximum(corner[..., None], columns)
        gains -= np.maximum(sides, 0).prod(axis=1).sum(axis=0)
        gains[chosen[place]] = -np.inf
        # Of each box k pieces stay. The j-th is below the corner in objective j, and in no earlier.
        low, high = np.where(earlier, corner, low), np.where(own, corner, high)
        solid = (low < high).all(axis=2)
        lows, highs = np.vstack([lows[~hit], low[solid]]), np.vstack([highs[~hit], high[solid]])
    return np.array(chosen)


def _swapped(points: Array, chosen: Indices, fixed: int) -> Indices:
    """Exchange all but the first `fixed` points for near ones, while the hypervolume gains."""
    from moocore import Hypervolume

    volume, trial = Hypervolume(np.full(points.shape[1], REFERENCE)), points[chosen]
    total = volume(trial)
    for _ in range(len(points) // 200):
        earlier = total
        for place in range(fixed, len(chosen)):
            offsets = points - trial[place]
            for i in np.argsort(np.vecdot(offsets, offsets))[1 : RIVALS + 1].tolist():
                trial[place] = points[i]
                if (value := volume(trial)) > total + 1e-12:
                    chosen[place], total = i, value
            trial[place] = points[chosen[place]]
        if total == earlier:
            break
    return chosen


def _best_by_sample(points: Array, ends: Indices, count: int, effort: int) -> Indices:
    """The hypervolume is the mean over directions of the farthest reach, to the power k."""
    k = points.shape[1]
    directions = (
        np.abs(np.random.default_rng(0).normal(size=(min(DIRECTIONS, 8 * effort), k))) + 1e-9
    )
    inverse = (np.linalg.norm(directions, axis=1, keepdims=True) / directions).astype(np.float32)

    def reach(rows: Indices, along: NDArray[np.float32]) -> NDArray[np.float32]:
        room = (REFERENCE - points[rows]).astype(np.float32)
        least = np.outer(room[:, 0], along[:, 0])
        for j in range(1, k):
            np.minimum(least, np.outer(room[:, j], along[:, j]), out=least)
        return least

    # Greedy choice starts in the middle, and suffers for it. So it also starts from a lattice.
    rays = np.maximum(np.vstack([np.eye(k), lattice(k, count - k)]), 1e-3)
    on_rays = np.unique(
        [((points / ray).max(axis=1) + 1e-3 * points.sum(axis=1)).argmin() for ray in rays]
    )
    pool = np.arange(len(points))
    if len(pool) > (most := max(effort, 4 * count)):  # those that lead in some direction
        parts = np.array_split(inverse[:most], 1 + most * len(pool) // 2**20)
        leaders = [reach(pool, part).argmax(axis=0) for part in parts]
        pool = np.unique(np.concatenate([*leaders, ends, on_rays]))
    volumes = reach(pool, inverse)
    volumes = (volumes / volumes.max()) ** k
    starts = ends, on_rays  # the rays along the axes give ends too
    choices = [_greedy(volumes, np.searchsorted(pool, start).tolist(), count) for start in starts]
    best = max(choices, key=lambda chosen: volumes[chosen].max(axis=0).sum())
    return _spaced(points, pool[best], count)


def _greedy(volumes: NDArray[np.float32], chosen: list[int], count: int) -> list[int]:
    covered, bounds = volumes[chosen].max(axis=0), volumes.sum(axis=1)
    bounds[chosen] = 0
    while len(chosen) < count and bounds.max() > 0:
        i = int(bounds.argmax())  # a gain only falls as others join, so an old one is a bound
        bounds[i] = np.maximum(volumes[i] - covered, 0).sum()
        if bounds[i] == bounds.max() > 0:
            chosen, covered, bounds[i] = [*chosen, i], np.maximum(covered, volumes[i]), 0
    return chosen


def _spaced(points: Array, first: Indices, count: int) -> Indices:
    """Add the points farthest from those chosen: one at a time, and later a few far apart."""
    from scipy.spatial import KDTree

    chosen = first.tolist()
    distances = np.asarray(KDTree(points[first]).query(points)[0])
    while len(chosen) < count and distances.max() > 0:
        wanted = min(1 + len(chosen) // 16, count - len(chosen))
        farthest = np.argsort(-distances)[: 8 * wanted]
        near = KDTree(points[farthest]).query_ball_point(points[farthest], distances[farthest])
        new, covered = list[int](), set[int]()
        for place, i in enumerate(farthest.tolist()):
            if place not in covered and len(new) < wanted and distances[i] > 0:
                new.append(i)
                covered.update(near[place])
        chosen += new
        distances = np.minimum(distances, KDTree(points[new]).query(points)[0])
    return np.unique(chosen)
