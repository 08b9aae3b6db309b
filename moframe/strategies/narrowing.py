"""The end points of the part of a front that lies in a region of interest.

A convex front of two objectives is cut where it meets the region's sides. Weighted sums between
those ends stay inside, so the solver need not take caps. For any other front the region's caps are
imposed on every subproblem. A floor cannot be: under it a design that is merely wasteful would seem
optimal. But with two objectives a floor on one is a cap on the other.
"""

from collections.abc import Callable

import numpy as np

from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.region import Region
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import resolution_of
from moframe.runs.record import Ends
from moframe.runs.run import Run
from moframe.solvers.base import Solution
from moframe.strategies.aiming import Chord
from moframe.strategies.ends import whole_ends
from moframe.support.inputs import EPSILON, Array

FLAT = 1e-10  # of the ranges: a chord that is no further above the front stands for it
MOST_CHORDS = 60


def find_ends(run: Run) -> Ends:
    """The anchor points of the front, or of its part in the region that the user has asked for.

    A strategy yields the result, which gives the front its ranges and so its error bound.
    """
    region, proofs = run.plan.region, run.regime.proofs
    if region is None:
        return whole_ends(run)
    if proofs.imposed is None:
        ends = whole_ends(run)
        if all(end.feasible for end in ends.points):
            return ends if ends.ranges is None else _cut(run, region, ends, ends.ranges)
        if run.plan.solver is None or run.plan.solver.refusal(_capped(run, 0, 0.0)):
            return ends
        proofs.imposed = region.caps  # they may bound a front that has no end
    return _above_floors(run, region) if run.problem.n_obj == 2 else whole_ends(run)


def _above_floors(run: Run, region: Region) -> Ends:
    """A Pareto point above a floor is better in the other objective than any design up to it."""
    imposed = run.regime.proofs.imposed = region.caps.copy()
    half_step = run.problem.objective_steps / 2
    for j in np.flatnonzero(region.floors > -np.inf).tolist():
        if (best := run.solve(_capped(run, j, region.floors[j]))).status.solved:
            imposed[1 - j] = min(imposed[1 - j], best.f[1 - j] + half_step[1 - j])
    ends = whole_ends(run)
    if ends.ranges is None:
        return ends
    # The best design up to a floor is now an end. Unless it lies on the floor, it must go too.
    gone = [j for j in (0, 1) if run.regime.below_floors(ends.points[j].f, ends.ranges)[j]]
    for j in gone:
        imposed[1 - j] = (ends.points[j].f - resolution_of(run.problem, ends.ranges) / 2)[1 - j]
    return whole_ends(run) if gone else ends


def _cut(run: Run, region: Region, whole: Ends, ranges: Array) -> Ends:
    ends = list(whole.points)
    for j in (0, 1):  # end j is the best in objective j, and the other end the worst
        floor, cap = region.floors[j], region.caps[j]
        if cap < ends[j].f[j] or floor > ends[1 - j].f[j]:
            return Ends(tuple(ends))  # which are outside, and will be left out
        if cap < ends[1 - j].f[j]:
            ends[1 - j] = end = _inside(_crossing(run, j, ends, ranges), j, cap, -1)
            if end.gap is not None:  # by its supporting line, up to the cap
                shortfall = (end.gap + end.weights[j] * (cap - end.f[j])) / end.weights[1 - j]
                run.regime.proofs.add_least_value(1 - j, end.f[1 - j] - shortfall)
        if floor > ends[j].f[j] and ends[1 - j].feasible:
            ends[j] = _inside(_crossing(run, j, ends, ranges), j, floor, 1)
            run.regime.proofs.add_least_value(j, floor)
        if not all(end.feasible for end in ends):
            return Ends(tuple(ends))
    F = np.array([end.f for end in ends])
    apart = ((F[1] - F[0]) * [1, -1] > 1e-12 * ranges).all()
    return Ends(tuple(ends), spans(F)) if apart else Ends((ends[0],))


def _inside(point_at: Callable[[float], Point], j: int, level: float, side: int) -> Point:
    """The point at a level of objective j, or just to one side of it if rounding would cross it."""
    aim = level
    for _ in range(4):
        point = point_at(aim)
        if not (point.feasible and (excess := side * (level - point.f[j])) > 0):
            break
        aim += side * (2 * excess + 4 * EPSILON * abs(level))
    return point


def _crossing(run: Run, j: int, ends: list[Point], ranges: Array) -> Callable[[float], Point]:
    """A function from a value of objective j to the Pareto point that has it."""
    chord = Chord(ends[j], ends[1 - j])

    def by_cap(level: float) -> Point:
        return run.solve(_capped(run, j, level, chord.mix(chord.share_at(j, level)), ranges))

    def by_weights(level: float) -> Point:
        """Dichotomic search, until the chord that crosses the level stands for the front."""
        nonlocal chord
        for _ in range(MOST_CHORDS):
            mix = chord.mix(chord.share_at(j, level))
            subproblem = Subproblem.weighted(run.problem, chord.normal, hint=mix, ranges=ranges)
            point, certificate = run.solve_certified(subproblem)
            is_between = point.feasible and chord.spans(point.f)
            if not (is_between and chord.depth(point.f, ranges) > FLAT):
                break
            chord = Chord(point, chord.last) if point.f[j] <= level else Chord(chord.first, point)
        return run.check(subproblem, Solution(mix, certificate=certificate))

    solver = run.plan.solver
    return by_weights if solver and solver.refusal(_capped(run, j, chord.last.f[j])) else by_cap


def _capped(
    run: Run, j: int, level: float, hint: Array | None = None, ranges: Array | None = None
) -> Subproblem:
    """The ε-constraint on objective j of two."""
    own = np.arange(2) == j
    caps = np.where(own, level, np.inf)
    return Subproblem.weighted(run.problem, ~own, caps, hint=hint, ranges=ranges)
