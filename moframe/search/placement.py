"""Where to look next between the two ends. A placement knows no solver and no formula."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.scalarizations.base import Scalarization
from moframe.search.run import Run
from moframe.solvers.base import Solution

FLAT = 1e-8
"""A front this close to a chord in each objective, relative to its range, is straight there."""


def uniform(run: Run, scalarization: Scalarization, ends: list[Point], count: int) -> list[Point]:
    """An even grid of parameters. On a curved front its points are far from even."""
    grid = scalarization.grid(np.array([end.f for end in ends]), count)
    return list(run.solve(scalarization.subproblems(run.problem, grid))) if count else []


def adaptive(run: Run, scalarization: Scalarization, ends: list[Point], count: int) -> list[Point]:
    """Always split the gap with the largest box, where the most hypervolume is unaccounted for."""
    assert run.ranges is not None
    problem, ranges = run.problem, run.ranges
    points: list[Point] = []
    gaps = [_Gap(-1.0, ends[0], ends[1], flat=False, certificate=None)]
    while gaps and len(points) < count:
        gap = heapq.heappop(gaps)
        corners = np.array([gap.left.f, gap.right.f])
        subproblem = scalarization.subproblem(problem, scalarization.aim(corners))
        if problem.convex:
            subproblem.hint = (gap.left.x + gap.right.x) / 2

        point = None if gap.flat else run.solve([subproblem])[0]
        flat = point is None or (problem.convex and _proves_flat(point, gap, run))
        certificate = gap.certificate if gap.flat else run.certificate if flat else None
        if point is None or flat:
            # By convexity the midpoint in x is on the chord, whereas the solver's answer may be
            # anywhere along it. One certificate serves the whole chord.
            answer = Solution(subproblem.start, certificate=certificate)
            middle = run.accept(subproblem, answer, report=point is None)
            if point is not None:
                middle = replace(middle, iterations=point.iterations, evaluations=point.evaluations)
            point = middle
        points.append(point)

        if point.feasible:
            halves = [(gap.left, point), (point, gap.right)]
            sides = [(right.f - left.f) * [1, -1] / ranges for left, right in halves]
            # An answer outside the box, or at a corner, closes the gap: asking again is no use.
            if all(side.min() > 0 and side.max() > RESOLUTION for side in sides):
                for (left, right), side in zip(halves, sides, strict=True):
                    heapq.heappush(gaps, _Gap(-side.prod(), left, right, flat, certificate))
    return points


PLACEMENTS: dict[str, Callable[[Run, Scalarization, list[Point], int], list[Point]]] = {
    "adaptive": adaptive,
    "uniform": uniform,
}


@dataclass(order=True)
class _Gap:
    priority: float
    left: Point = field(compare=False)
    right: Point = field(compare=False)
    flat: bool = field(compare=False)
    certificate: Array | None = field(compare=False)


def _proves_flat(point: Point, gap: _Gap, run: Run) -> bool:
    """Whether the best that a solve could find between two solved points lies on their chord."""
    assert run.ranges is not None
    if not all(p.status.solved for p in (point, gap.left, gap.right)):
        return False
    chord = gap.right.f - gap.left.f
    along = (point.f - gap.left.f) / chord
    # Interpolating must not be less accurate than an exact solver.
    accuracy = np.inf if point.gap is None else point.gap / (point.weights @ run.ranges)
    tolerance = min(FLAT, 1e-11 + 100 * accuracy)
    return bool((np.abs((along[1] - along[0]) * chord) <= tolerance * run.ranges).all())
