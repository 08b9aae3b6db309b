"""Always aim between the two neighbouring points whose middle is farthest from all points and aims.

It needs no hull, and so serves any number of objectives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.point import Point
from moframe.problems.interest import Region
from moframe.problems.subproblem import Subproblem
from moframe.runs.membership import below_floors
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
NEAR_EDGE = 0.02  # of the region: a ray exactly along an edge would have no weights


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
        floors = (region.floors if region else -np.inf) / ranges

        def is_wanted(point: Point) -> bool:
            """In a region, answers below a floor or again at a corner of its caps do not count."""
            if region is None:
                return True
            distances = np.abs([other.f - point.f for other in found]) / ranges
            repeats = distances.max(axis=1).min() < RESOLUTION
            return not (repeats or below_floors(run, point.f, ranges).any())

        left = run.plan.points - sum(not below_floors(run, end.f, ranges).any() for end in found)
        waiting = _from_floors(run, region, ends.F, ranges) if region else []
        while left > 0 and len(aims) < MOST_TRIES * run.plan.points:
            if not waiting:
                places = np.array([point.f for point in found]) / ranges
                for i, j in _widest(places, aims, floors, min(round_size(len(found)), left)):
                    aims.append((places[i] + places[j]) / 2)
                    waiting.append(_between(run, found[i], found[j], ranges))
            if not waiting:
                return
            for subproblem in waiting[:left]:
                point = without_ties(run, run.solve(subproblem), ranges)
                left -= is_wanted(point)
                found += [point] * point.feasible
                yield point
            waiting = []


def _from_floors(run: Run, region: Region, ends: Array, ranges: Array) -> list[Subproblem]:
    """Rays from the region's best corner meet the front inside it: its diagonal, and its edges."""
    if not region.has_floors or run.plan.linear or len(ranges) == 2:
        return []
    corner = np.maximum(region.floors, ends.min(axis=0))
    widths = np.minimum(region.caps - corner, ranges).clip(RESOLUTION * ranges)
    rays = np.vstack([np.ones(len(ranges)), np.eye(len(ranges)) + NEAR_EDGE]) * widths
    return [between(run, np.array([corner, corner + ray]), ranges) for ray in rays]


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
