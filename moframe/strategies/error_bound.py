"""Always solve beyond the facet of the points' hull where the front may lie deepest.

It is the sandwich algorithm (Rennen, van Dam and den Hertog, INFORMS Journal on Computing 23,
2011). With `tol` the depth is the proved one. Without, the answers are taken at their word,
and points also go inside the facets that turn out to be flat faces of the front.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moframe.fronts.point import Point
from moframe.fronts.sandwich import Facets, facets
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import NEAR_TIE, RESOLUTION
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
    widest_pairs,
)
from moframe.strategies.base import Strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import without_ties
from moframe.support.inputs import Array

MOST_OBJECTIVES = 5  # a hull's facets multiply with each one
HOLE = 1.5  # times the spacing of an even front: so wide a hole in a face goes before any facet
MOST_TRIES = 3  # solves for each point


@dataclass(frozen=True)
class ErrorBound(Strategy):
    """Solve where the error bound is largest, for up to five objectives."""

    takes = ("tol", "within")

    def refusal(self, plan: Plan) -> str | None:
        if plan.region and plan.region.has_floors and plan.problem.n_obj > 2:
            return "with three or more objectives, it cannot keep a minimized one above a limit"
        if plan.tol is not None and not plan.problem.convex:
            return "it can reach tol only on a convex problem"
        many = plan.problem.n_obj > MOST_OBJECTIVES
        return f"it takes at most {MOST_OBJECTIVES} objectives" if many else None

    def suitability(self, plan: Plan) -> float:
        return 1.0 if plan.linear and plan.problem.n_obj > 2 else 0.2

    def search(self, run: Run) -> Iterator[Finding]:
        yield (ends := find_ends(run))
        if (ranges := ends.ranges) is None:
            return
        found = list(ends.points)
        copies = sum(repeats(found[i], found[:i], ranges) for i in range(1, len(found)))
        left = run.plan.points - len(found) + copies
        sandwich = _Sandwich(run, found, ranges)
        tries = MOST_TRIES * left
        while left > 0 and tries > 0:
            if not (subproblems := sandwich.next(min(round_size(len(found)), left))):
                return
            for subproblem in subproblems:
                point = run.solve(subproblem)
                point = point if len(ranges) == 2 else without_ties(run, point, ranges)
                tries -= 1
                if not (point.feasible and repeats(point, found, ranges)):
                    left -= 1
                if point.feasible:
                    found.append(point)
                yield point


class _Sandwich:
    def __init__(self, run: Run, found: list[Point], ranges: Array) -> None:
        self._run = run
        self._found = found
        self._ranges = ranges
        self._tried: set[bytes] = set()
        self._aims: list[Array] = []

    def next(self, count: int) -> list[Subproblem]:
        """At most so many subproblems, and none if the front needs no more points."""
        plan, F = self._run.plan, np.array([point.f for point in self._found])
        hull = facets(F, self._planes(F), self._ranges)
        if plan.tol is not None or not plan.problem.convex:
            return self._deepest(F, hull, count)
        spacing = plan.points ** (-1 / (F.shape[1] - 1))
        return (
            self._in_flat_faces(F, hull, count, HOLE * spacing)
            or self._deepest(F, hull, count)
            or self._in_flat_faces(F, hull, count, LEAST_ROOM)
        )

    def _planes(self, F: Array) -> Array:
        if self._run.plan.tol is not None:
            return self._run.planes
        imposed = self._run.regime.proofs.imposed
        free = np.inf if imposed is None else imposed
        sums = [point for point in self._found if (point.caps >= free).all()]
        weights = np.vstack([*(point.weights for point in sums), np.eye(F.shape[1])])
        levels = np.r_[[point.weights @ point.f for point in sums], F.min(axis=0)]
        return np.column_stack([weights, levels])

    def _deepest(self, F: Array, hull: Facets, count: int) -> list[Subproblem]:
        """Beyond the deepest facets that are above the tolerance and have not been tried."""
        run, ranges, chosen = self._run, self._ranges, list[Subproblem]()
        for i in np.argsort(-hull.depths, kind="stable"):
            if len(chosen) == count or hull.depths[i] <= (run.plan.tol or RESOLUTION):
                break
            if (key := hull.normals[i].round(11).tobytes()) not in self._tried:
                self._tried.add(key)
                # A weight of next to nothing would break no tie, and keep it from being broken.
                normal = np.where(hull.normals[i] > NEAR_TIE, hull.normals[i], 0)
                chosen.append(_beyond(run, self._found, F, normal / ranges, ranges))
        return chosen

    def _in_flat_faces(
        self, F: Array, hull: Facets, count: int, least_room: float
    ) -> list[Subproblem]:
        """Between two points is the front itself, if their flat facets weigh every objective."""
        normals = hull.normals[hull.depths <= RESOLUTION]
        places = (F - F.min(axis=0)) / self._ranges
        heights = places @ normals.T
        touches = heights <= heights.min(axis=0) + RESOLUTION
        faces = touches.sum(axis=0) > 1
        touches, normals = touches[:, faces], normals[faces]
        if not (normals > 0).any(axis=0).all():
            return []

        def worth(pairs: Pairs) -> Array:
            return np.asarray((touches[pairs].all(axis=1) @ normals > 0).all(axis=1), float)

        pairs = widest_pairs(F / self._ranges, self._aims, worth, count, least_room)
        chords = (Chord(self._found[i], self._found[j]) for i, j in pairs)
        return list(filter(None, (projection(self._run, chord, self._ranges) for chord in chords)))


def _beyond(run: Run, found: list[Point], F: Array, weights: Array, ranges: Array) -> Subproblem:
    levels = (F - F.min(axis=0)) @ weights
    on_facet = np.flatnonzero(levels <= levels.min() + 1e-10)
    hint = np.mean([found[i].x for i in on_facet], axis=0) if run.problem.convex else None
    if len(ranges) == len(on_facet) == 2 and not run.plan.linear:
        return between(run, F[on_facet], ranges, hint)
    weights = weights / weights[weights > 0][0]
    return Subproblem.weighted(run.problem, weights, hint=hint, ranges=ranges)
