"""Duality gaps, and the proofs from which they follow.

On a convex problem a proof is a supporting hyperplane w·F >= least below the whole front. On any
other it is a global solver's own bound, which proves a zone of the objective space empty.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from moframe.checks.cuts import Cuts
from moframe.evaluation.history import History
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.problems.tolerances import optimal_gaps
from moframe.solvers.base import Solutions, Status
from moframe.support.inputs import EPSILON, Array

Rows: TypeAlias = list[int] | slice
Prover: TypeAlias = Callable[[Subproblems, Solutions, Array, Array, Rows], Array]


class Proofs:
    """Those that a run has collected. This kind finds none."""

    def __init__(self, problem: Problem) -> None:
        self.imposed: Array | None = None
        """Caps on every subproblem. Proofs are then about the problem under these caps."""
        self._n_obj = problem.n_obj
        self._planes: list[Array] = [np.empty((0, problem.n_obj + 1))]
        self._empty_zones: list[Array] = [np.empty((0, problem.n_obj))]
        self._facets: list[Array] = [np.empty((0, 2 * problem.n_obj + 1))]

    @property
    def planes(self) -> Array:
        """Rows (w, least), each a proof that w·F >= least on the feasible set."""
        return _joined(self._planes)

    @property
    def empty_zones(self) -> Array:
        """Rows e, each a proof that no feasible F is below e in every objective."""
        return _joined(self._empty_zones)

    @property
    def facets(self) -> Array:
        """Rows (caps, w, least), each a proof that w·F >= least for every feasible F <= caps."""
        return _joined(self._facets)

    def add_least_value(self, objective: int, value: float) -> None:
        """Where the front ends in an objective, as is known without a solve."""
        self._planes.append(np.append(np.arange(self._n_obj) == objective, value)[None])

    def prove(
        self, batch: Subproblems, answers: Solutions, X: Array, F: Array, feasible: Rows
    ) -> Array:
        """The gap of each answer, which is infinite where nothing is proved."""
        return np.full(len(F), np.inf)


class Hyperplanes(Proofs):
    """From the problem's own `lower_bounds`, or else from cuts at its subgradients."""

    def __init__(self, problem: Problem, history: History) -> None:
        super().__init__(problem)
        self._cuts = Cuts(problem, history) if problem.proves_by_cuts else None

    def prove(
        self, batch: Subproblems, answers: Solutions, X: Array, F: Array, feasible: Rows
    ) -> Array:
        gaps = np.full(len(F), np.inf)
        if feasible:
            part = batch if isinstance(feasible, slice) else batch[feasible]
            certificates = None if answers.certificates is None else answers.certificates[feasible]
            planes, gaps[feasible] = _planes(
                part, X[feasible], F[feasible], certificates, self._cuts
            )
            self._planes.append(planes)
        if self.imposed is not None:
            self._planes.append(_planes_under(self.imposed, batch, F, gaps))
        return gaps


class EmptyZones(Proofs):
    """From a global solver's bounds, which are the one proof that is taken on trust."""

    def prove(
        self, batch: Subproblems, answers: Solutions, X: Array, F: Array, feasible: Rows
    ) -> Array:
        usable = np.full(F.shape, np.nan)
        usable[feasible] = F[feasible]
        caps = batch.caps
        if self.imposed is not None:  # those count as part of the problem
            caps = np.where(caps < self.imposed, caps, np.inf)
        zones, gaps = _empty_zones(batch, answers, usable, caps)
        self._empty_zones.append(zones)
        self._facets.append(_facets(batch, answers, usable, caps))
        return gaps


def _joined(tables: list[Array]) -> Array:
    if len(tables) > 1:
        tables[:] = [np.vstack(tables)]
    return tables[0]


def _planes(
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


def _planes_under(imposed: Array, batch: Subproblems, F: Array, gaps: Array) -> Array:
    """Where caps count as part of the problem, a weighted sum under them is a plane of its own."""
    sums = np.array([len(subproblem.W) == 1 for subproblem in batch])
    rows = sums & (batch.caps >= imposed).all(axis=1) & (gaps < np.inf)
    weights = batch.weights[rows]
    return np.column_stack([weights, np.vecdot(weights, F[rows]) - gaps[rows]])


def _empty_zones(
    batch: Subproblems, answers: Solutions, F: Array, all_caps: Array
) -> tuple[Array, Array]:
    """From a global solver's bounds: vectors below which nothing is feasible, and the gaps.

    F is NaN where an answer has no feasible design.
    """
    zones, gaps = [np.empty((0, F.shape[1]))], np.full(len(F), np.inf)
    bounds = np.broadcast_to(answers.bounds, len(F))
    for i, (subproblem, f, bound) in enumerate(zip(batch, F, bounds, strict=True)):
        status, _ = answers.unsolved.get(i, (Status.CONVERGED, ""))
        W, caps = subproblem.W, all_caps[i]
        if status == Status.INFEASIBLE:
            zones.append(caps[None])
        elif np.isfinite(f).all() and (status.solved or np.isfinite(bound)):
            gaps[i] = np.fmax(subproblem.scalarize(f) - bound, 0)  # 0 where it gives no bound
            # Below f − shift in every objective, each row is below its value at f by the gap.
            with np.errstate(divide="ignore", invalid="ignore"):
                shares = np.where(W > 0, 1 / (W * np.count_nonzero(W, axis=1)[:, None]), 0)
            corner = np.where(W.any(axis=0), f - gaps[i] * shares.max(axis=0), np.inf)
            zones.append(np.minimum(corner, caps)[None])
        elif status == Status.LIMIT and np.isfinite(bound) and np.count_nonzero(W) == len(W) == 1:
            least = (bound - subproblem.c[0]) / W.max()
            zones.append(np.where(W > 0, np.minimum(least, caps), caps))
    return np.vstack(zones), gaps


def _facets(batch: Subproblems, answers: Solutions, F: Array, caps: Array) -> Array:
    """Of the sums of several objectives. A bound counts only if its design has passed the check."""
    facets, bounds = [np.empty((0, 2 * F.shape[1] + 1))], np.broadcast_to(answers.bounds, len(F))
    are_sums = np.count_nonzero(batch.weights, axis=1) > 1
    for i in np.flatnonzero(are_sums & np.isfinite(bounds)).tolist():
        subproblem, (status, _) = batch[i], answers.unsolved.get(i, (Status.CONVERGED, ""))
        if len(subproblem.W) == 1 and (np.isfinite(F[i]).all() or status == Status.LIMIT):
            least = np.fmin(bounds[i] - subproblem.c[0], subproblem.W[0] @ F[i])
            facets.append(np.r_[caps[i], subproblem.W[0], least][None])
    return np.vstack(facets)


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
