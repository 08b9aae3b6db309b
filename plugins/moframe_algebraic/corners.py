"""The exact front of a linear program of two objectives, by dichotomic search.

Between two known corners, the weights that make them equally good find another corner, or prove
that the edge between them is part of the front (Aneja and Nair, Management Science 25, 1979).
Further points are spread along the edges, in the same way as along a quadratic model's arcs.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import moframe as mf
from moframe_algebraic.problem import program_of

FLAT = 1e-10  # of the ranges: a corner that is no further below a chord is a rounding error


@dataclass(frozen=True)
class CornerSearch(mf.Strategy):
    """The corners of a linear program's front, and then points along its edges."""

    takes = ("all", "within")

    def refusal(self, plan: mf.Plan) -> str | None:
        program = program_of(plan.problem)
        if not (program and program.linear and plan.problem.convex and plan.problem.n_obj == 2):
            return "it takes only continuous linear models of two objectives"
        if not (plan.linear and plan.solves_globally):
            return "it solves weighted sums to a corner"
        return None

    def suitability(self, plan: mf.Plan) -> float:
        return 2.0

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        ends = replace(mf.find_ends(run), are_corners=True)
        yield ends
        if (ranges := ends.ranges) is None:
            return
        points = list(ends.points)
        proofs: dict[int, mf.Array | None] = {}
        """The certificate of each edge, by the identity of its first point."""
        while (left := run.plan.most_points - len(points)) > 0:
            F = np.array([point.f for point in points])
            boxes = np.abs(np.diff(F, axis=0) / ranges).prod(axis=1)
            gaps = [i for i in np.argsort(-boxes, kind="stable") if id(points[i]) not in proofs]
            if not gaps:
                break
            chosen = [i for i in gaps[:left] if boxes[i] >= boxes[gaps[0]] / 4]
            subproblems, found = [], []
            for i in chosen:
                near = points[min(max(i, 1), len(points) - 2)]  # an end's basis is degenerate
                subproblems.append(replace(_across(run, F[i], F[i + 1], ranges), hint=near.x))
            answers = run.solve_each_certified(subproblems)
            for i, subproblem, answer in zip(chosen, subproblems, answers, strict=True):
                point, certificate = answer
                if not point.status.solved:
                    proofs[id(points[i])] = None
                    yield point
                elif _is_below_chord(point, F[i], subproblem.W[0], ranges):
                    found.append(point)
                    yield point
                else:
                    proofs[id(points[i])] = certificate
            points = sorted(points + found, key=lambda point: point.f[0])

        F = np.array([point.f for point in points])
        yield mf.Corners([points[1 + i] for i in np.flatnonzero(_bends(F / ranges))])
        edges = [i for i in range(len(F) - 1) if proofs.get(id(points[i])) is not None]
        missing = 0 if run.plan.all_points else run.plan.points - len(points)
        for edge, share in between_corners(lengths_of(F)[edges], missing):
            first, second = points[edges[edge] : edges[edge] + 2]
            inside = mf.Solution(
                first.x + share * (second.x - first.x), certificate=proofs[id(first)]
            )
            yield run.check(_across(run, first.f, second.f, ranges), inside)


def _across(run: mf.Run, first: mf.Array, second: mf.Array, ranges: mf.Array) -> mf.Subproblem:
    sides = np.maximum(np.abs(second - first), mf.EPSILON * ranges)
    return mf.Subproblem.weighted(run.problem, [1, sides[0] / sides[1]], ranges=ranges)


def _is_below_chord(point: mf.Point, corner: mf.Array, weights: mf.Array, ranges: mf.Array) -> bool:
    """By more than rounding, and than the gap that an interior point has."""
    depth = weights @ (corner - point.f) - 16 * mf.EPSILON * weights @ np.abs(point.f)
    depth -= 2 * np.nan_to_num(point.gap or 0, posinf=0)
    return bool(depth > FLAT * (weights @ ranges))


def _bends(F: mf.Array) -> mf.Array:
    """Whether the front bends at each inner point. A vertex in x may lie within an edge in F."""
    chords, sides = F[2:] - F[:-2], F[1:-1] - F[:-2]
    areas = sides[:, 0] * chords[:, 1] - sides[:, 1] * chords[:, 0]
    return np.asarray(areas > FLAT / 2 * np.abs(chords).sum(axis=1))


def lengths_of(F: mf.Array) -> mf.Array:
    """Of the chords between corners, in units of the ranges."""
    return np.asarray(np.linalg.norm(np.diff(F, axis=0) / np.ptp(F, axis=0), axis=1))


def between_corners(lengths: mf.Array, count: int) -> list[tuple[int, float]]:
    """So many places, each a piece and a share of it, that leave the shortest gaps."""
    parts = [1] * len(lengths)
    gaps = sorted((-length, piece) for piece, length in enumerate(lengths.tolist()))
    for _ in range(count if gaps else 0):
        _, piece = gaps[0]
        parts[piece] += 1
        heapq.heapreplace(gaps, (-lengths[piece] / parts[piece], piece))
    return [(piece, i / number) for piece, number in enumerate(parts) for i in range(1, number)]


def evenly(lengths: mf.Array, count: int) -> list[tuple[int, float]]:
    """So many places between the ends at equal distances, each moved to a corner if one is near."""
    corners = np.r_[0, lengths.cumsum()]
    marks, spacing = np.linspace(0, corners[-1], count + 2, retstep=True)
    places = np.interp(marks[1:-1], corners, np.arange(len(corners)))
    near = np.abs(corners[places.round().astype(int)] - marks[1:-1]) < spacing / 3
    return [(int(place), place % 1) for place in np.where(near, places.round(), places)]
