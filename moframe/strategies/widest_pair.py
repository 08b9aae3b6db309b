"""Always aim between the two neighbouring points whose middle is farthest from all points and aims.

It needs no hull, and so serves any number of objectives.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from moframe.fronts.point import Point
from moframe.problems.region import Region
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import RESOLUTION
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.strategies.aiming import (
    LEAST_ROOM,
    Chord,
    Pairs,
    between,
    projection,
    repeats,
    round_size,
    through,
    widened,
    widest_pairs,
)
from moframe.strategies.base import Strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import without_ties
from moframe.support.inputs import Array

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

        def above_floors(point: Point) -> bool:
            return not run.regime.below_floors(point.f, ranges).any()

        def counts(point: Point) -> bool:
            """Not one below a floor, or again at a corner of a flat face or of a region's caps."""
            again = (region or run.problem.convex) and repeats(point, found, ranges)
            return above_floors(point) and not again

        left = run.plan.points - sum(map(above_floors, found))
        first = _from_floors(run, region, ends.F, ranges) if region else []
        first += _far_corners(run, ends.F, ranges)
        answers = (without_ties(run, run.solve(subproblem), ranges) for subproblem in first)
        while left > 0 and len(aims) < MOST_TRIES * run.plan.points:
            for point in islice(answers, left):
                left -= counts(point)
                if point.feasible:
                    found.append(point)
                yield point
            chords = _widest(run, found, aims, ranges, min(round_size(len(found)), left))
            if not chords:
                return
            answers = (_across(run, chord, found, ranges) for chord in chords)


def _from_floors(run: Run, region: Region, ends: Array, ranges: Array) -> list[Subproblem]:
    """Rays from the region's best corner meet the front inside it: its diagonal, and its edges."""
    if not region.has_floors or run.plan.linear or len(ranges) == 2:
        return []
    corner = np.maximum(region.floors, ends.min(axis=0))
    widths = np.minimum(region.caps - corner, ranges).clip(RESOLUTION * ranges)
    rays = np.vstack([np.ones(len(ranges)), np.eye(len(ranges)) + NEAR_EDGE]) * widths
    return [between(run, np.array([corner, corner + ray]), ranges) for ray in rays]


def _far_corners(run: Run, ends: Array, ranges: Array) -> list[Subproblem]:
    """Ends that share corners span only a side of a convex front, and chords never leave it.

    The other corners are where all objectives but one are least.
    """
    k = len(ranges)
    spanned = np.linalg.matrix_rank((ends[1:] - ends[0]) / ranges, tol=LEAST_ROOM)
    if not run.problem.convex or spanned >= k - 1:
        return []
    return [Subproblem.weighted(run.problem, w / ranges, ranges=ranges) for w in 1 - np.eye(k)]


def _widest(
    run: Run, found: list[Point], aims: list[Array], ranges: Array, count: int
) -> list[Chord]:
    places = np.array([point.f for point in found]) / ranges
    floors = run.plan.region.floors / ranges if run.plan.region else -np.inf

    def worth(pairs: Pairs) -> Array:
        reaches = (places[pairs].max(axis=1) >= floors).all(axis=1)
        return np.where((places[pairs].mean(axis=1) >= floors).all(axis=1), 1, OUTSIDE * reaches)

    return [Chord(found[i], found[j]) for i, j in widest_pairs(places, aims, worth, count)]


def _across(run: Run, chord: Chord, found: list[Point], ranges: Array) -> Point:
    """A point near the chord's middle."""
    problem = run.problem
    if run.plan.linear and len(ranges) > 2:
        # The chord has many normals, and the mean of its ends' is one of them.
        weights = sum(point.weights / (point.weights @ ranges) for point in chord)
        hint = chord.mix() if problem.convex else None
        subproblem = Subproblem.weighted(problem, weights, hint=hint, ranges=ranges)
    else:
        corners = widened(np.array([point.f for point in chord]), ranges)
        if problem.convex:
            subproblem = through(run, chord.mix(), np.ptp(corners, axis=0), ranges)
        else:
            subproblem = between(run, corners, ranges)
    point = without_ties(run, run.solve(subproblem), ranges)
    at_a_corner = problem.convex and point.feasible and repeats(point, found, ranges)
    if at_a_corner and (inside := projection(run, chord, ranges)):
        return run.checker.amend(run.solve(inside), cost_of=point)
    return point
