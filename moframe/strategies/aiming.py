"""Subproblems whose answers lie near a wanted place on the front."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import RESOLUTION
from moframe.runs.run import Run
from moframe.support.inputs import Array

Pairs: TypeAlias = NDArray[np.intp]

LEAST_ROOM = 1e3 * RESOLUTION
NEIGHBOURS = 32  # of each point, with which it is paired
LEEWAY = 1e-4  # of the ranges: caps right on the front would leave a solver no interior


class Chord(NamedTuple):
    """The line between two points. On a convex problem a mix of their designs is no worse."""

    first: Point
    last: Point

    def mix(self, share: float = 0.5) -> Array:
        return np.asarray((1 - share) * self.first.x + share * self.last.x)

    def share_at(self, j: int, level: float) -> float:
        """At which objective j has a value."""
        return float(np.clip((level - self.first.f[j]) / (self.last.f[j] - self.first.f[j]), 0, 1))

    def spans(self, f: Array) -> bool:
        """Whether f lies strictly between its ends in every objective."""
        return bool(((f - self.first.f) * (self.last.f - f) > 0).all())

    @property
    def normal(self) -> Array:
        """For two objectives, the weights under which its ends are equally good."""
        sides = np.abs(self.last.f - self.first.f)
        return np.array([1, sides[0] / sides[1]])

    def depth(self, f: Array, ranges: Array) -> float:
        """For two objectives, how far f is below it: along either, as a share of that range."""
        normal = self.normal
        return float(normal @ (self.first.f - f) / (normal * ranges).min())


def between(run: Run, corners: Array, ranges: Array, hint: Array | None = None) -> Subproblem:
    """The scalarization's subproblem for the gap between two objective vectors."""
    scalarization = run.plan.scalarization
    subproblem = scalarization.subproblem(run.problem, scalarization.aim(corners))
    return replace(subproblem, hint=hint, ranges=ranges)


def through(run: Run, x: Array, widths: Array, ranges: Array) -> Subproblem:
    """Start at x, and aim at its objectives.

    For a mix of points they are nearer the front than the mix of the objectives, which as bounds
    would be so loose that every answer drifts towards the first end.
    """
    f = run.evaluate(x[None]).values[0, : run.problem.n_obj]
    return between(run, f + np.outer([-0.5, 0.5], widths), ranges, x)


def projection(run: Run, chord: Chord, ranges: Array) -> Subproblem | None:
    """For a Pareto point that is as good as a chord's middle, if the solver takes caps.

    Weighted sums find only the corners of a flat face, and this finds its inside.
    """
    caps = (chord.first.f + chord.last.f) / 2 + LEEWAY * ranges
    subproblem = Subproblem.weighted(run.problem, 1 / ranges, caps, hint=chord.mix(), ranges=ranges)
    return None if run.plan.solver is None or run.plan.solver.refusal(subproblem) else subproblem


def widest_pairs(
    places: Array,
    aims: list[Array],
    worth: Callable[[Pairs], Array],
    count: int,
    least_room: float = LEAST_ROOM,
) -> list[tuple[int, int]]:
    """Of neighbours whose middles are farthest from all places and aims, and share no room.

    Each pair's room is multiplied by its `worth`. The chosen middles are added to the aims.
    """
    from scipy.spatial import KDTree

    neighbours = np.asarray(KDTree(places).query(places, min(NEIGHBOURS + 1, len(places)))[1])
    own = np.arange(len(places)).repeat(neighbours.shape[1])
    pairs = np.column_stack([own, neighbours.ravel()])
    middles = places[pairs].mean(axis=1)
    room = np.asarray(KDTree(np.vstack([places, *aims])).query(middles)[0]) * worth(pairs)
    chosen: list[int] = []
    for i in np.argsort(-room, kind="stable")[: 16 * count].tolist():
        if len(chosen) == count or room[i] < least_room:
            break
        if (np.linalg.norm(middles[chosen] - middles[i], axis=1) >= room[i]).all():
            chosen.append(i)
    aims += list(middles[chosen])
    return [(first, second) for first, second in pairs[chosen].tolist()]


def repeats(point: Point, found: list[Point], ranges: Array) -> bool:
    """Whether it is one of those that have been found."""
    distances = np.abs(np.array([other.f for other in found]) - point.f) / ranges
    return bool(distances.max(axis=1).min() < RESOLUTION)


def widened(corners: Array, ranges: Array) -> Array:
    """The corners, moved apart in any objective in which they nearly agree."""
    widths = np.ptp(corners, axis=0) / ranges
    lacking = np.maximum(0.01 * widths.max() - widths, 0) * ranges
    raised = corners.copy()
    raised[corners.argmax(axis=0), np.arange(len(widths))] += lacking
    return raised


def round_size(found: int) -> int:
    """How many points to place before looking at all of them again.

    Each look takes time in proportion to their number, so the rounds grow with it.
    """
    return max(found // 16, 1) if found > 64 else 1
