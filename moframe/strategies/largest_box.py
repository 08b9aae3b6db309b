"""For two objectives: always split the gap between neighbouring points that spans the largest box.

That is where the most hypervolume is unaccounted for. It is the box algorithm of Hamacher,
Pedersen and Ruzika (Operations Research Letters 35, 2007), with any scalarization.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod

import numpy as np

from moframe.fronts.point import Point
from moframe.problems.tolerances import RESOLUTION
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.solvers.base import Solution
from moframe.strategies.aiming import Chord, between
from moframe.strategies.base import Strategy
from moframe.strategies.narrowing import find_ends
from moframe.support.inputs import Array

FLAT = 1e-8
"""A front this close to a chord in each objective, relative to its range, is straight there."""


@dataclass(order=True)
class Box:
    priority: float
    left: Point = field(compare=False)
    right: Point = field(compare=False)
    flat: bool = field(compare=False, default=False)
    certificate: Array | None = field(compare=False, default=None)
    """On a flat stretch, one serves the whole chord."""


@dataclass(frozen=True)
class LargestBox(Strategy):
    """Split the gap with the largest box, for two objectives."""

    takes = ("within",)

    def refusal(self, plan: Plan) -> str | None:
        return None if plan.problem.n_obj == 2 else "it takes only two objectives"

    def suitability(self, plan: Plan) -> float:
        return 1.0

    def search(self, run: Run) -> Iterator[Finding]:
        yield (ends := find_ends(run))
        if (ranges := ends.ranges) is None:
            return
        boxes = [Box(-1.0, ends.points[0], ends.points[1])]
        for _ in range(run.plan.points - 2):
            if not boxes:
                return
            box = heapq.heappop(boxes)
            point, flat, certificate = _inside(run, box, ranges)
            yield point
            if not point.feasible:
                continue
            halves = [(box.left, point), (point, box.right)]
            steps = np.array([point.f - box.left.f, box.right.f - point.f]) / ranges
            sides = [(width, -fall) for width, fall in steps.tolist()]
            # An answer outside the box, or at a corner, closes the gap: asking again is no use.
            if all(min(side) >= 0 and max(side) > RESOLUTION for side in sides):
                for (left, right), side in zip(halves, sides, strict=True):
                    if min(side) > 0:
                        heapq.heappush(boxes, Box(-prod(side), left, right, flat, certificate))


def _inside(run: Run, box: Box, ranges: Array) -> tuple[Point, bool, Array | None]:
    """A point in the box, whether the front is straight there, and then its certificate."""
    convex, chord = run.problem.convex, Chord(box.left, box.right)
    middle = chord.mix() if convex else None
    subproblem = between(run, np.array([box.left.f, box.right.f]), ranges, middle)
    solved, certificate = None, box.certificate
    if not box.flat:
        solved, certificate = run.solve_certified(subproblem)
        if not (convex and _proves_flat(run, solved, chord, ranges)):
            return solved, False, None
    # By convexity the midpoint in x is on the chord, whereas the solver's answer may be anywhere
    # along it.
    point = run.check(subproblem, Solution(middle, certificate=certificate))
    return run.checker.amend(point, cost_of=solved) if solved else point, True, certificate


def _proves_flat(run: Run, point: Point, chord: Chord, ranges: Array) -> bool:
    """Whether the best that a solve could find between two solved points lies on their chord."""
    if not all(p.status.solved for p in (point, *chord)):
        return False
    # Interpolating must not be less accurate than an exact solver.
    accuracy = np.inf if point.gap is None else point.gap / (point.weights @ ranges)
    tolerance = FLAT if run.problem.proves_by_cuts else min(FLAT, 1e-11 + 100 * accuracy)
    return bool(abs(chord.depth(point.f, ranges)) <= tolerance)
