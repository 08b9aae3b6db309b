"""Duality gaps.

On a convex problem a proof is a supporting hyperplane w·F >= least below the whole front. On any
other it is a global solver's own bound, such as that of a branch and bound.
"""

import numpy as np
from numpy.typing import NDArray

from moframe.checks.cuts import Cuts
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.solvers.base import Solutions, Status
from moframe.support.inputs import EPSILON, Array

OPTIMALITY = 1e-8
"""The gap that counts as optimal, relative to the weighted objectives' sizes or ranges."""


def optimal_gaps(problem: Problem, weights: Array, F: Array, ranges: Array | None) -> Array:
    """Beyond a hundred ranges, an objective's size is only an offset."""
    sizes = np.abs(F)
    if ranges is not None:
        sizes = np.minimum(np.maximum(sizes, ranges), 100 * ranges)
    return np.asarray(OPTIMALITY * np.vecdot(weights, np.fmax(sizes, problem.value_sizes)))


def prove(
    batch: Subproblems, X: Array, F: Array, certificates: Array | None, cuts: Cuts | None
) -> tuple[Array, Array]:
    """Planes as rows (w, least), and the gap that each answer's plane leaves its subproblem."""
    weights, caps = batch.weights, batch.caps
    maxima = [(i, member) for i, member in enumerate(batch.members) if len(member.W) > 1]
    if maxima:  # such an answer also minimizes the first objective with the others held
        weights, caps = weights.copy(), caps.copy()
        for i, _ in maxima:
            weights[i, 1:], caps[i, 1:] = 0, F[i, 1:]
    planes = batch.problem.lower_bounds(weights, caps, X, F, certificates)
    if planes is None and cuts and len(X) == 1:
        wanted = optimal_gaps(batch.problem, batch.weights[0], F[0], batch.ranges)
        plane = cuts.plane(batch[0], X[0], F[0], float(wanted) / 2)
        planes = None if plane is None else plane[None]
    if planes is None:
        return np.empty((0, F.shape[1] + 1)), np.full(len(X), np.inf)

    # Under the caps, weights·F >= least − (w − weights)·caps, provided that only caps have prices.
    w, least = planes[:, :-1], planes[:, -1]
    prices = w - weights
    rounding = 2 * EPSILON * np.vecdot(w, np.abs(F))
    gaps = np.vecdot(w, F) - least
    if not (maxima or prices.any()) and np.isfinite(least).all():
        return planes, np.maximum(gaps, 0) + rounding
    capped = caps < np.inf
    gaps += np.vecdot(prices, np.where(capped, caps - F, 0))
    fits = np.where(capped, prices >= -1e-9 * weights, np.abs(prices) <= 1e-9 * weights).all(axis=1)
    gaps = np.where(fits, gaps, np.inf)
    for i, subproblem in maxima:
        gaps[i] = _gap_of_maximum(subproblem, F[i], planes[i])
    gaps = np.where(np.isfinite(gaps + rounding), np.maximum(gaps, 0) + rounding, np.inf)
    return planes[np.isfinite(planes).all(axis=1)], gaps


def planes_under(imposed: Array, batch: Subproblems, F: Array, gaps: Array) -> Array:
    """Where caps count as part of the problem, a weighted sum under them is a plane of its own."""
    sums = np.array([len(subproblem.W) == 1 for subproblem in batch])
    rows = sums & (batch.caps >= imposed).all(axis=1) & (gaps < np.inf)
    return np.column_stack(
        [batch.weights[rows], np.vecdot(batch.weights[rows], F[rows]) - gaps[rows]]
    )


def empty_zones_of(
    batch: Subproblems,
    answers: Solutions,
    F: Array,
    solved: NDArray[np.bool_],
    imposed: Array | None,
) -> tuple[Array, Array]:
    """From a global solver's bounds: vectors below which nothing is feasible, and the gaps."""
    empty_zones, gaps = [np.empty((0, F.shape[1]))], np.full(len(F), np.inf)
    bounds = np.broadcast_to(answers.bounds, len(F))
    for i, (subproblem, f, bound) in enumerate(zip(batch, F, bounds, strict=True)):
        caps = subproblem.caps
        caps = caps if imposed is None else np.where(caps < imposed, caps, np.inf)
        if answers.unsolved.get(i, (None,))[0] == Status.INFEASIBLE:
            empty_zones.append(caps[None])
        elif np.isfinite(f).all() and (solved[i] or np.isfinite(bound)):
            W = subproblem.W
            gaps[i] = np.fmax(subproblem.scalarize(f) - bound, 0)
            # Below f − shift in every objective, each row is below its value at f by the gap.
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = np.where(W > 0, 1 / (W * np.count_nonzero(W, axis=1)[:, None]), 0)
            corner = np.where(W.any(axis=0), f - gaps[i] * shares.max(axis=0), np.inf)
            empty_zones.append(np.minimum(corner, caps)[None])
    return np.vstack(empty_zones), gaps


def _gap_of_maximum(subproblem: Subproblem, f: Array, plane: Array) -> float:
    """Where the plane's weights are a mix of the rows, it bounds their maximum."""
    from scipy.optimize import nnls

    w, least = plane[:-1], plane[-1]
    if not np.isfinite(plane).all():
        return np.inf
    sizes = np.maximum(subproblem.W.max(axis=0), 1e-300)
    shares, error = nnls((subproblem.W / sizes).T, w / sizes)
    if not error < 1e-12 * shares.sum():
        return np.inf
    return float(subproblem.scalarize(f) - (least + shares @ subproblem.c) / shares.sum())
