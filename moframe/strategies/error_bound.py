"""Always solve beyond the facet of the points' hull where the front may lie deepest.

It is the sandwich algorithm (Rennen, van Dam and den Hertog, INFORMS Journal on Computing 23,
2011). With `tol` the depth is the proved one. Without, the answers are taken at their word.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.point import Point
from moframe.fronts.sandwich import facets
from moframe.problems.subproblem import Subproblem
from moframe.runs.plan import Plan
from moframe.runs.run import Run
from moframe.strategies.aiming import between, round_size
from moframe.strategies.base import Finding, Strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import without_ties
from moframe.support.inputs import Array

MOST_OBJECTIVES = 5  # a hull's facets multiply with each one


@dataclass(frozen=True)
class ErrorBound(Strategy):
    """Solve where the error bound is largest, for up to five objectives."""

    takes = ("tol", "within")

    def refusal(self, plan: Plan) -> str | None:
        if plan.region and plan.region.has_floors and plan.problem.n_obj > 2:
            return "with three or more objectives, it cannot keep a minimized one above a limit"
        many = plan.problem.n_obj > MOST_OBJECTIVES
        return f"it takes at most {MOST_OBJECTIVES} objectives" if many else None

    def suitability(self, plan: Plan) -> float:
        return 1.0 if plan.linear and plan.problem.n_obj > 2 else 0.2

    def search(self, run: Run) -> Iterator[Finding]:
        yield (ends := find_ends(run))
        if (ranges := ends.ranges) is None:
            return
        found, left = list(ends.points), run.plan.points - len(ends.points)
        tried: set[bytes] = set()
        while left > 0:
            F = np.array([point.f for point in found])
            normals = _deepest(run, found, F, ranges, tried, min(round_size(len(found)), left))
            if not normals:
                return
            for normal in normals:
                point = run.solve(_beyond(run, found, F, normal / ranges, ranges))
                point = point if len(ranges) == 2 else without_ties(run, point, ranges)
                found += [point] * point.feasible
                yield point
            left -= len(normals)


def _deepest(
    run: Run, found: list[Point], F: Array, ranges: Array, tried: set[bytes], count: int
) -> list[Array]:
    """The normals of the deepest facets that are above the tolerance and have not been tried."""
    planes = run.planes
    if run.plan.tol is None:
        weights = np.vstack([[point.weights for point in found], np.eye(len(ranges))])
        planes = np.column_stack([weights, np.r_[np.vecdot(weights[: len(F)], F), F.min(axis=0)]])
    normals, depths = facets(F, planes, ranges)
    chosen: list[Array] = []
    for i in np.argsort(-depths, kind="stable"):
        if len(chosen) == count or depths[i] <= (run.plan.tol or RESOLUTION):
            break
        if (key := normals[i].round(11).tobytes()) not in tried:
            tried.add(key)
            chosen.append(normals[i])
    return chosen


def _beyond(run: Run, found: list[Point], F: Array, weights: Array, ranges: Array) -> Subproblem:
    levels = (F - F.min(axis=0)) @ weights
    on_facet = np.flatnonzero(levels <= levels.min() + 1e-10)
    hint = np.mean([found[i].x for i in on_facet], axis=0) if run.problem.convex else None
    if len(ranges) == len(on_facet) == 2 and not run.plan.linear:
        return between(run, F[on_facet], ranges, hint)
    weights = weights / weights[weights > 0][0]
    return Subproblem.weighted(run.problem, weights, hint=hint, ranges=ranges)
