"""Duality gaps. Every proof is a supporting hyperplane w·F >= least below the whole front."""

import numpy as np

from moframe.checks.cuts import Cuts
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.support.inputs import EPSILON, Array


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
        plane = cuts.plane(batch[0], X[0], F[0])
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
