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
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import RESOLUTION
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.solvers.base import Solution
from moframe.solvers.subgradient import SubgradientSolver
from moframe.strategies.aiming import Chord, between
from moframe.strategies.base import Strategy
from moframe.strategies.narrowing import find_ends
from moframe.support.inputs import Array

FLAT = 1e-8
"""A front this close to a chord in each objective, relative to its range, is straight there."""
ROUND = 1 / 3
"""Of the largest box: the least that is split along with it. A half has about a quarter."""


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
        # Those solvers can then have several answers checked at once.
        in_rounds = isinstance(run.plan.solver, SubgradientSolver) and run.problem.has_lower_bounds
        lacking = run.plan.points - 2
        while boxes and lacking > 0:
            chosen = _largest(boxes, lacking // 2 if in_rounds else 1)
            lacking -= len(chosen)
            subproblems = [_subproblem(run, box, ranges) for box in chosen]
            curved = [s for s, box in zip(subproblems, chosen, strict=True) if not box.flat]
            answers = list(run.solve_each_certified(curved)) if curved else []
            for box, subproblem in zip(chosen, subproblems, strict=True):
                solved, certificate = (None, box.certificate) if box.flat else answers.pop(0)
                if solved and not _proves_flat(run, solved, Chord(box.left, box.right), ranges):
                    point, flat = solved, False
                else:
                    point, flat = _on_chord(run, subproblem, solved, certificate), True
                yield point
                for area, left, right in _halves(box, point, ranges):
                    heapq.heappush(boxes, Box(-area, left, right, flat, certificate))


def _largest(boxes: list[Box], most: int) -> list[Box]:
    """Take the largest off the heap, and with it any whose turn would come before its halves'."""
    chosen = [heapq.heappop(boxes)]
    while boxes and len(chosen) < most and boxes[0].priority <= ROUND * chosen[0].priority:
        chosen.append(heapq.heappop(boxes))
    return chosen


def _subproblem(run: Run, box: Box, ranges: Array) -> Subproblem:
    middle = Chord(box.left, box.right).mix() if run.problem.convex else None
    return between(run, np.array([box.left.f, box.right.f]), ranges, middle)


def _on_chord(
    run: Run, subproblem: Subproblem, solved: Point | None, certificate: Array | None
) -> Point:
    """By convexity the midpoint in x is on it. A solver's answer may be anywhere along it."""
    point = run.check(subproblem, Solution(subproblem.hint, certificate=certificate))
    return run.checker.amend(point, cost_of=solved) if solved else point


def _halves(box: Box, point: Point, ranges: Array) -> list[tuple[float, Point, Point]]:
    """Their areas and corners. An answer outside the box, or at a corner, closes the gap."""
    if not point.feasible:
        return []
    steps = np.array([point.f - box.left.f, box.right.f - point.f]) / ranges
    sides = [(width, -rise) for width, rise in steps.tolist()]
    if not all(min(side) >= 0 and max(side) > RESOLUTION for side in sides):
        return []
    halves = zip(sides, [(box.left, point), (point, box.right)], strict=True)
    return [(prod(side), *corners) for side, corners in halves if min(side) > 0]


def _proves_flat(run: Run, point: Point, chord: Chord, ranges: Array) -> bool:
    """Whether the best that a solve could find between two solved points lies on their chord."""
    if not (run.problem.convex and all(p.status.solved for p in (point, *chord))):
        return False
    # Interpolating must not be less accurate than an exact solver.
    accuracy = np.inf if point.gap is None else point.gap / (point.weights @ ranges)
    tolerance = FLAT if run.problem.proves_by_cuts else min(FLAT, 1e-11 + 100 * accuracy)
    return bool(abs(chord.depth(point.f, ranges)) <= tolerance)
