"""Always aim between the two neighbouring points whose middle is farthest from all points and aims.

It needs no hull, and so serves any number of objectives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.runs.plan import Plan
from moframe.runs.run import Run
from moframe.strategies.aiming import between, round_size, through, widened
from moframe.strategies.base import Finding, Strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import without_ties
from moframe.support.inputs import Array

NEIGHBOURS = 32  # of each point, with which it is paired
MOST_TRIES = 5  # for each point
OUTSIDE = 0.2  # the worth of room beside the region of interest


@dataclass(frozen=True)
class WidestPair(Strategy):
    """Aim between the points with the most room, for any number of objectives."""

    takes = ("within",)

    def suitability(self, plan: Plan) -> float:
        return 0.5

    def search(self, run: Run) -> Iterator[Finding]:
        yield (ends := find_ends(run))
        if (ranges := ends.ranges) is None:
            return
        found, aims, region = list(ends.points), list[Array](), run.plan.region
        # Answers below a floor of a region, or again at a corner of its caps, are not counted.
        floors = (region.floors if region else -np.inf) / ranges
        left = run.plan.points - sum(bool((end.f / ranges >= floors).all()) for end in found)
        while left > 0 and len(aims) < MOST_TRIES * run.plan.points:
            places = np.array([point.f for point in found]) / ranges
            pairs = _widest(places, aims, floors, min(round_size(len(found)), left))
            if not pairs:
                return
            for i, j in pairs:
                aims.append((places[i] + places[j]) / 2)
                subproblem = _between(run, found[i], found[j], ranges)
                point = without_ties(run, run.solve(subproblem), ranges)
                found += [point] * point.feasible
                repeats = np.abs(places - point.f / ranges).max(axis=1).min() < RESOLUTION
                left -= not (region and (repeats or (point.f / ranges < floors).any()))
                yield point


def _widest(places: Array, aims: list[Array], floors: Array, count: int) -> list[tuple[int, int]]:
    """The pairs with the most room around their middles, no two of which share that room."""
    from scipy.spatial import KDTree

    neighbours = np.asarray(KDTree(places).query(places, min(NEIGHBOURS + 1, len(places)))[1])
    pairs = np.column_stack(
        [np.arange(len(places)).repeat(neighbours.shape[1]), neighbours.ravel()]
    )
    middles = places[pairs].mean(axis=1)
    room = np.asarray(KDTree(np.vstack([places, *aims])).query(middles)[0])
    reaches = (places[pairs].max(axis=1) >= floors).all(axis=1)
    room *= np.where((middles >= floors).all(axis=1), 1, OUTSIDE * reaches)
    chosen: list[int] = []
    for i in np.argsort(-room, kind="stable")[: 16 * count].tolist():
        if len(chosen) == count or room[i] < 1e3 * RESOLUTION:
            break
        if (np.linalg.norm(middles[chosen] - middles[i], axis=1) >= room[i]).all():
            chosen.append(i)
    return [(first, second) for first, second in pairs[chosen].tolist()]


def _between(run: Run, first: Point, second: Point, ranges: Array) -> Subproblem:
    middle = (first.x + second.x) / 2 if run.problem.convex else None
    if run.plan.linear:  # a chord has many normals, and the mean of its ends' is one of them
        weights = sum(point.weights / (point.weights @ ranges) for point in (first, second))
        return Subproblem.weighted(run.problem, weights, hint=middle, ranges=ranges)
    corners = widened(np.array([first.f, second.f]), ranges)
    if middle is None:
        return between(run, corners, ranges)
    return through(run, middle, np.ptp(corners, axis=0), ranges)
