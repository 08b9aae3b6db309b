"""Where to look next between the ends. A placement knows no solver."""

import heapq
from dataclasses import dataclass, field, replace

import numpy as np

from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.point import Point
from moframe.fronts.sandwich import facets
from moframe.problems.subproblem import Subproblem
from moframe.scalarizations.base import Scalarization, lattice
from moframe.search.ends import without_ties
from moframe.search.run import Run
from moframe.solvers.base import Solution
from moframe.support.inputs import Array

FLAT = 1e-8
"""A front this close to a chord in each objective, relative to its range, is straight there."""


def uniform(run: Run, scalarization: Scalarization, ends: list[Point], count: int) -> list[Point]:
    """An even grid of parameters. On a curved front its points are far from even."""
    problem, F = run.problem, _widened(np.array([end.f for end in ends]), run)
    if problem.n_obj > 2 and problem.convex and not is_linear(scalarization, run):
        mixes = lattice(len(ends), count) @ np.array([end.x for end in ends])
        subproblems = [through(run, scalarization, x, np.ptp(F, axis=0)) for x in mixes]
        return [without_ties(run, run.solve([subproblem])[0]) for subproblem in subproblems]
    grid = scalarization.grid(F, count)
    return list(run.solve(scalarization.subproblems(problem, grid))) if len(grid) else []


def adaptive(run: Run, scalarization: Scalarization, ends: list[Point], count: int) -> list[Point]:
    if run.problem.n_obj == 2:
        return _largest_box(run, scalarization, ends, count)
    if is_linear(scalarization, run):
        return deepest_facet(run, scalarization, ends, count)
    return _widest_pair(run, scalarization, ends, count)


PLACEMENTS = {"adaptive": adaptive, "uniform": uniform}


def is_linear(scalarization: Scalarization, run: Run) -> bool:
    """Whether its subproblems are plain weighted sums."""
    example = scalarization.subproblem(run.problem, scalarization.aim(unit_gap(run.problem.n_obj)))
    return len(example.W) == 1 and not example.capped


def unit_gap(n_obj: int) -> Array:
    first = 1.0 * (np.arange(n_obj) == 0)
    return np.array([1 - first, first])


def deepest_facet(
    run: Run, scalarization: Scalarization, ends: list[Point], count: int, tol: float | None = None
) -> list[Point]:
    """Always solve beyond the facet of the points' hull where the front may lie deepest.

    With `tol` the depth is the proved one. Without, the answers are taken at their word.
    """
    assert run.ranges is not None
    problem, linear = run.problem, is_linear(scalarization, run)
    points, tried = list(ends), [np.full(problem.n_obj, np.inf)]
    while len(points) < len(ends) + count:
        found = [point for point in points if point.feasible]
        F = np.array([point.f for point in found])
        claimed = [np.append(point.weights, point.weights @ point.f) for point in found]
        claimed += list(np.column_stack([np.eye(problem.n_obj), F.min(axis=0)]))
        normals, depths = facets(F, np.vstack(run.planes if tol else claimed), run.ranges)
        depths[np.abs(normals[:, None] - tried).max(axis=2).min(axis=1) < 1e-12] = 0
        if depths.max() <= (tol or RESOLUTION):
            break
        tried.append(normals[depths.argmax()])
        weights = tried[-1] / run.ranges
        on_facet = np.flatnonzero(F @ weights <= (F @ weights).min() + 1e-10)
        if linear or len(on_facet) != problem.n_obj or problem.n_obj > 2:
            subproblem = Subproblem.weighted(problem, weights / weights[weights > 0][0])
        else:
            subproblem = scalarization.subproblem(problem, scalarization.aim(F[on_facet]))
        if problem.convex:
            subproblem.hint = np.mean([found[i].x for i in on_facet], axis=0)
        point = run.solve([subproblem])[0]
        points.append(point if problem.n_obj == 2 else without_ties(run, point))
    return points[len(ends) :]


def _widest_pair(
    run: Run, scalarization: Scalarization, ends: list[Point], count: int
) -> list[Point]:
    """Always aim between the two points whose middle is farthest from all points and aims."""
    from scipy.spatial import KDTree

    assert run.ranges is not None
    problem, points, aims = run.problem, list(ends), list[Array]()
    while len(points) < len(ends) + count:
        found = [point for point in points if point.feasible]
        F = np.array([point.f for point in found])
        pairs = np.column_stack(np.triu_indices(len(F), 1))
        middles = F[pairs].mean(axis=1) / run.ranges
        room = np.asarray(KDTree(np.vstack([F / run.ranges, *aims])).query(middles)[0])
        if room.max() < 1e3 * RESOLUTION:
            break
        pair = pairs[room.argmax()]
        aims.append(middles[room.argmax()])
        gap = _widened(F[pair], run)
        if problem.convex:
            middle = (found[pair[0]].x + found[pair[1]].x) / 2
            subproblem = through(run, scalarization, middle, np.ptp(gap, axis=0))
        else:
            subproblem = scalarization.subproblem(problem, scalarization.aim(gap))
        points.append(without_ties(run, run.solve([subproblem])[0]))
    return points[len(ends) :]


def through(
    run: Run, scalarization: Scalarization, x: Array, widths: Array, f: Array | None = None
) -> Subproblem:
    """Start at x, and aim at f or else at the objectives of x.

    For a mix of points they are nearer the front than the mix of the objectives, which as bounds
    would be so loose that every answer drifts towards the first end.
    """
    if f is None:
        f = run.problem.evaluate(x[None])[0, : run.problem.n_obj]
    subproblem = scalarization.subproblem(
        run.problem, scalarization.aim(f + np.outer([-0.5, 0.5], widths))
    )
    subproblem.hint = x
    return subproblem


def _widened(corners: Array, run: Run) -> Array:
    """The corners, moved apart in any objective in which they nearly agree."""
    assert run.ranges is not None
    widths = np.ptp(corners, axis=0) / run.ranges
    lacking = np.maximum(0.01 * widths.max() - widths, 0) * run.ranges
    raised = corners.copy()
    raised[corners.argmax(axis=0), np.arange(len(widths))] += lacking
    return raised


def _largest_box(
    run: Run, scalarization: Scalarization, ends: list[Point], count: int
) -> list[Point]:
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
