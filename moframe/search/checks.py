"""The core's own verdict on a solver's answers: it evaluates each x again and judges it."""

from collections.abc import Collection, Iterable
from enum import Enum, auto

import numpy as np

from moframe.errors import InputError
from moframe.fronts.point import Points
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.search.cuts import Cuts
from moframe.solvers.base import Solutions, Status
from moframe.support.inputs import Array

FEASIBILITY = 1e-9
"""A violation is forgiven if changing x or the bound by this share of itself could explain it."""
OPTIMALITY = 1e-8
"""The gap that counts as optimal, relative to the weighted objectives' sizes or ranges."""


class Source(Enum):
    """Where answers come from, which sets what is asked of them."""

    PROBLEM = auto()  # its own end points, which need no proof
    EXACT_SOLVER = auto()
    SOLVER = auto()
    SEARCH = auto()  # they answer no subproblem, so there is nothing to prove


def check(
    batch: Subproblems, answers: Solutions, source: Source, cuts: Cuts | None = None
) -> tuple[Points, Array]:
    """A point for each answer, and the planes that they prove."""
    problem, X, count = batch.problem, np.asarray(answers.X, dtype=float), len(batch)
    unsolved = dict(answers.unsolved)
    lost = {i for i, (status, _) in unsolved.items() if status != Status.LIMIT}

    def fail(faults: Iterable[tuple[int, str]]) -> None:
        for i, fault in faults:
            if i not in lost:
                unsolved[i] = Status.FAILED, fault
                lost.add(i)

    def standing(but: Collection[int] = ()) -> list[int] | slice:
        left_out = lost.union(but)
        return [i for i in range(count) if i not in left_out] if left_out else slice(None)

    fail(_not_finite(X, f"the solver's x is not a vector of {problem.n_var} finite numbers"))
    if problem.bounded:
        inside = np.clip(X, problem.lower, problem.upper)
        outside = np.argwhere(np.abs(X - inside) > _precision(problem, inside)).tolist()
        fail(
            (i, f"the solver's x breaks a bound of {problem.variable_names[j]}") for i, j in outside
        )
        X = inside
    if problem.has_integers:
        fractional = np.argwhere(problem.integers & (X.round() != X)).tolist()
        fail((i, f"the solver's {problem.variable_names[j]} is not whole") for i, j in fractional)
    values = np.full((count, problem.n_values), np.nan)
    if rows := standing():
        values[rows] = evaluate(problem, X[rows])
    fail(_not_finite(values, "the problem is NaN or infinite at the solver's x"))
    fail(_violations(batch, X, values))

    F, gaps = (
        values[:, : problem.n_obj],
        np.full(count, 0.0 if source is Source.PROBLEM else np.inf),
    )
    evaluations = np.full(count, answers.evaluations)
    for i, subproblem in batch.existing():
        evaluations[i] = max(evaluations[i], subproblem.evaluations)
    planes, tolerance = np.empty((0, problem.n_obj + 1)), np.zeros(count)
    if source in (Source.SOLVER, Source.EXACT_SOLVER) and problem.convex and (rows := standing()):
        certificates = None if answers.certificates is None else answers.certificates[rows]
        planes, gaps[rows] = _proofs(batch[rows], X[rows], F[rows], certificates, cuts)
        sizes = (
            problem.value_sizes
            if batch.ranges is None
            else np.maximum(problem.value_sizes, batch.ranges)
        )
        tolerance = OPTIMALITY * np.vecdot(batch.weights, np.fmax(np.abs(F), sizes))

    if source is Source.EXACT_SOLVER:
        for i in np.flatnonzero((gaps > 1e4 * tolerance) & (gaps < np.inf)).tolist():
            unsolved.setdefault(i, (Status.LIMIT, "rounding has left a wide duality gap"))
    statuses = np.where(gaps <= tolerance, "optimal", "converged").astype("U10")
    messages = np.full(count, "", dtype=object)
    for i, (status, message) in unsolved.items():
        statuses[i], messages[i] = status, message
    iterations = np.full(count, answers.iterations)
    columns = X, F, statuses, batch.weights, batch.caps, gaps, iterations, evaluations + 1, messages
    return Points(*columns), planes


def _proofs(
    batch: Subproblems, X: Array, F: Array, certificates: Array | None, cuts: Cuts | None
) -> tuple[Array, Array]:
    """Planes below the front, and the gap that each leaves its subproblem."""
    weights, caps = batch.weights, batch.caps
    maxima = [(i, subproblem) for i, subproblem in batch.existing() if len(subproblem.W) > 1]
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
    prices, capped = w - weights, caps < np.inf
    if not (maxima or prices.any()) and np.isfinite(least).all():
        return planes, np.maximum(np.vecdot(w, F) - least, 0)
    gaps = np.vecdot(w, F) - least + np.vecdot(prices, np.where(capped, caps - F, 0))
    fits = np.where(capped, prices >= -1e-9 * weights, np.abs(prices) <= 1e-9 * weights).all(axis=1)
    gaps = np.where(fits, np.maximum(gaps, 0), np.inf)
    for i, subproblem in maxima:
        gaps[i] = _gap_of_maximum(subproblem, F[i], planes[i])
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
    return max(subproblem.scalarize(f) - (least + shares @ subproblem.c) / shares.sum(), 0)


def evaluate(problem: Problem, X: Array) -> Array:
    values = np.asarray(problem.evaluate(X.copy()), dtype=float)
    if values.shape != (len(X), problem.n_values):
        raise InputError(
            f"{type(problem).__name__}.evaluate must return shape {(len(X), problem.n_values)}, "
            f"a row for each x, but returned {values.shape}."
        )
    return values


def _not_finite(rows: Array, fault: str) -> list[tuple[int, str]]:
    finite = np.isfinite(rows)
    return (
        [] if finite.all() else [(i, fault) for i in np.flatnonzero(~finite.all(axis=1)).tolist()]
    )


def _violations(batch: Subproblems, X: Array, values: Array) -> list[tuple[int, str]]:
    """The index of each answer that breaks a cap or constraint, and what it breaks."""
    problem, ranges, caps = batch.problem, batch.ranges, batch.caps
    if problem.n_values == problem.n_obj and (values <= caps).all():
        return []
    n_obj, n_unequal = problem.n_obj, problem.n_obj + problem.n_ieq_constr
    excess = np.where(np.isfinite(values), values, -np.inf)
    excess[:, :n_obj] -= caps + FEASIBILITY * np.abs(caps)
    excess[:, n_unequal:] = np.abs(excess[:, n_unequal:])
    if ranges is not None:
        excess[:, :n_obj] -= 10 * FEASIBILITY * ranges
    for i in np.flatnonzero((excess > 0).any(axis=1)).tolist():
        excess[i] -= _play(problem, X[i], values[i])
    names = ["the bound on " * (k < n_obj) + name for k, name in enumerate(problem.value_names)]
    return [(i, f"the solver's x breaks {names[j]}") for i, j in np.argwhere(excess > 0).tolist()]


def _play(problem: Problem, x: Array, values: Array) -> Array:
    """How much each value changes when each variable moves by its precision."""
    steps, play = _precision(problem, x), np.zeros(len(values))
    for first in range(0, len(x), 64):
        moved = np.arange(first, min(first + 64, len(x)))
        probes = np.tile(x, (len(moved), 1))
        forward = x[moved] + steps[moved] <= problem.upper[moved]
        probes[np.arange(len(moved)), moved] += np.where(forward, 1, -1) * steps[moved]
        with np.errstate(all="ignore"):
            changes = evaluate(problem, np.clip(probes, problem.lower, problem.upper)) - values
        play += np.nan_to_num(np.abs(changes), posinf=0).sum(axis=0)
    return play


def _precision(problem: Problem, X: Array) -> Array:
    return np.asarray(FEASIBILITY * np.abs(X) + 1e-14 * problem.variable_scales)
