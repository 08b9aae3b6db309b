"""From a subproblem to an Oracle whose origin is strictly feasible, in three steps.

`reduce` eliminates the equalities, `enter` finds the interior, and `narrow` moves to the hint and
to the region that the problem proves.

A first solve knows only the scales at the problem's start, which may be the middle of a huge box.
Its tolerances can then be wider than the whole front. So `closer` judges the answer by the sizes
found there, and if those are far smaller, the solve is repeated in a smaller frame around it.
"""

from collections.abc import Callable
from dataclasses import replace
from math import isfinite
from typing import NamedTuple, TypeAlias

import numpy as np

from moframe.evaluation.binding import budget_of
from moframe.problems.base import Kernel
from moframe.problems.probing import least_steps, magnitudes
from moframe.problems.resolution import known_noise, resolution_at
from moframe.problems.subproblem import Subproblem
from moframe.solvers.base import Status
from moframe.solvers.oracle import Oracle
from moframe.support.inputs import EPSILON, Array

Minimizer: TypeAlias = Callable[[Oracle], tuple[Array, float]]

# Constraints are scaled to change by about 1 over the unit ball, and these are in that unit.
DEEP = 0.1  # far enough inside
THIN = 1e-12  # the room given to a feasible set that has no interior
OUTSIDE = 1e-10  # a least violation above this means that there is no feasible point
ATTEMPTS = 4

OVERSIZED = 1e-2  # a frame or a unit that should shrink by more than this is replaced
DEEPEST = 1e-15  # the least zoom


class Unsolved(Exception):
    """Ends a solve that has no feasible point to show. Its arguments: a Status, a message."""


class Frame(NamedTuple):
    centre: Array
    zoom: float
    """The share of the problem's variable scales that the frame spans."""
    unit: float
    """What the tolerance on the value is relative to."""


def reduce(subproblem: Subproblem, frame: Frame) -> Oracle:
    """The subproblem on the null space of its equalities, seen in a frame."""
    problem = subproblem.problem
    n_obj, n_unequal = problem.n_obj, problem.n_obj + problem.n_ieq_constr
    limits = subproblem.caps.tolist() + [0.0] * problem.n_ieq_constr
    limited = [j for j, limit in enumerate(limits) if isfinite(limit)]
    n_rows = len(subproblem.W)
    mix = np.zeros((n_rows + len(limited), problem.n_values))
    mix[:n_rows, :n_obj] = subproblem.W
    for row, j in enumerate(limited, n_rows):
        mix[row, j] = 1
    offset = np.array(subproblem.c.tolist() + [-limits[j] for j in limited], float)

    origin = frame.centre
    basis = np.diag(frame.zoom * problem.variable_scales)
    if problem.bounded:
        basis = basis[:, problem.lower < problem.upper]
    if problem.n_eq_constr:
        slopes = problem.jacobian(origin.copy())[n_unequal:]
        scales = np.linalg.norm(slopes @ basis, axis=1)
        scales[scales == 0] = 1
        normals = slopes @ basis / scales[:, None]
        residuals = problem.evaluate(origin[None])[0, n_unequal:] / scales
        step = np.linalg.lstsq(normals, -residuals, rcond=1e-12)[0]
        sizes = 1 + np.linalg.norm(step) + np.abs(slopes) @ np.abs(origin) / scales
        if (np.abs(normals @ step + residuals) > OUTSIDE * sizes).any():
            raise Unsolved(Status.INFEASIBLE, "the equalities contradict each other")
        origin, basis = origin + basis @ step, _along(basis, normals)

    curvatures = {i: C for i in range(n_obj) if (C := problem.curvature(i)) is not None}
    kernel, noise = problem.kernel(), np.zeros(problem.n_values)
    if kernel.counted:
        near = origin if subproblem.hint is None else subproblem.hint
        near = np.clip(near, problem.lower, problem.upper)
        noise = resolution_at(problem, near, problem.evaluate(near[None])[0], frame.zoom).noise
    return Oracle(
        kernel=kernel,
        mix=mix,
        offset=offset,
        n_rows=n_rows,
        origin=origin,
        basis=np.ascontiguousarray(basis * np.sqrt(problem.n_var)),
        lower=problem.lower,
        upper=problem.upper,
        curvatures=curvatures,
        noise=noise,
        budget=budget_of(problem),
    )


def enter(oracle: Oracle, subproblem: Subproblem, minimize: Minimizer) -> Oracle:
    """Move well inside: first inside the bounds, outside which nothing may be evaluated.

    Where there is no interior, as under a cap at an objective's minimum, the constraints are
    loosened by a hair.
    """
    if subproblem.bounded:
        oracle = _enter_bounds(oracle, minimize)
    if not oracle.defined:
        raise Unsolved(Status.FAILED, "a value or subgradient is NaN or infinite at the start")
    if len(oracle.mix) == oracle.n_rows:
        return oracle
    constraints = slice(oracle.n_rows, None)
    # A steep constraint is far flatter near the feasible set, so it is measured again there.
    for attempt in range(ATTEMPTS):
        values, slopes = oracle.first
        sizes = np.abs(values) + np.linalg.norm(slopes, axis=1)
        sizes[: oracle.n_rows] = sizes[sizes == 0] = 1
        if attempt and sizes.min() > 1e-3:
            break
        sizes = np.maximum(sizes, 1e-6) if attempt else sizes
        oracle = replace(oracle, mix=oracle.mix / sizes[:, None], offset=oracle.offset / sizes)
        if (oracle.first.values[constraints] < -1e-3 * DEEP).all():
            return oracle
        x, violation = minimize(
            _violation(oracle, oracle.mix[constraints], oracle.offset[constraints])
        )
        oracle = oracle.at(x)
        if violation > OUTSIDE + oracle.clearance[constraints].max():
            limits = "the bounds on the objectives" if subproblem.capped else "the constraints"
            raise Unsolved(Status.INFEASIBLE, f"no point meets {limits}")
        if violation < -1e-3 * DEEP or np.abs(violation) < oracle.rounding[constraints].max():
            break

    offset = oracle.offset.copy()
    shortfall = oracle.first.values[constraints] + oracle.clearance[constraints]
    offset[constraints] -= np.where(shortfall >= 0, shortfall + THIN, 0)
    return replace(oracle, offset=offset)


def narrow(anchor: Oracle, subproblem: Subproblem) -> Oracle:
    """Start from the hint if that is better, in the problem's region if it has one."""
    oracle, problem = anchor, subproblem.problem
    if subproblem.hint is not None and anchor.n:
        # A hint usually lies on the boundary, where an interior method would crawl.
        retreat = 0.1 if subproblem.constrained or subproblem.bounded else 0.0
        warm = anchor.at(subproblem.hint + retreat * (anchor.origin - subproblem.hint))
        if _is_better(warm, anchor):
            oracle = warm
    region = problem.region(subproblem, oracle.origin)
    if region is None:
        return oracle
    if anchor.n < problem.n_var:
        normals = np.linalg.qr(anchor.basis, mode="complete")[0][:, anchor.n :].T
        region = _along(region, normals @ region)
    return oracle.within(region)


def closer(subproblem: Subproblem, frame: Frame, x: Array) -> Frame | None:
    """A frame around x, if `frame` was too coarse for what is there."""
    problem, n_obj = subproblem.problem, subproblem.problem.n_obj
    values, slopes = problem.evaluate(x[None])[0], np.abs(problem.jacobian(x.copy()))
    lengths = frame.zoom * problem.variable_scales
    weights = subproblem.W.max(axis=0)
    sizes = np.abs(values[:n_obj]) if subproblem.ranges is None else subproblem.ranges
    size = float(weights @ sizes)
    change = float(np.linalg.norm(weights @ slopes[:n_obj] * lengths))
    shrink = min(max(100 * size / change, 1e-6), 1.0) if change > 0 else 1.0

    limits = np.concatenate([subproblem.caps, np.zeros(problem.n_values - n_obj)])
    excess = values - limits
    excess[n_obj + problem.n_ieq_constr :] = np.abs(excess[n_obj + problem.n_ieq_constr :])
    size_of_x = magnitudes(problem, x)
    forgiven = slopes @ (1e-10 * size_of_x + least_steps(x) / 100) + known_noise(problem, values)
    forgiven += 1e-11 * np.abs(values)
    if subproblem.ranges is not None:
        forgiven[:n_obj] += 1e-9 * subproblem.ranges
    if (excess > forgiven).any():  # a constraint was loosened by too much
        shrink = min(shrink, 1e-3)

    resolved = frame.zoom <= DEEPEST or (lengths <= 1e-9 * size_of_x + least_steps(x)).all()
    if not problem.has_subgradients:  # finite differences see nothing much finer than x itself
        resolved = frame.zoom < 1e-10 or (lengths <= 100 * size_of_x).any()
        shrink = max(shrink, 1e-2 * OVERSIZED)
    if resolved or (shrink > OVERSIZED and not 0 < size < OVERSIZED * frame.unit):
        return None
    return Frame(x, frame.zoom * shrink, min(size, frame.unit))


def _is_better(warm: Oracle, anchor: Oracle) -> bool:
    rows, new, old = anchor.n_rows, warm.first.values.tolist(), anchor.first.values.tolist()
    is_inside = all(a < b / 20 for a, b in zip(new[rows:], old[rows:], strict=True))
    return warm.defined and max(new[:rows]) < max(old[:rows]) and is_inside


def _along(basis: Array, normals: Array) -> Array:
    """The part of `basis` that keeps `normals @ u = 0`. The unit ball stays a unit ball."""
    _, singular, directions = np.linalg.svd(normals)
    rank = np.count_nonzero(singular > 1e-12 * singular.max(initial=0))
    along: Array = basis @ directions[rank:].T
    # A variable that the equalities fix must not move by rounding, or its bounds become walls.
    along[np.linalg.norm(along, axis=1) < 100 * EPSILON * np.linalg.norm(basis, axis=1)] = 0
    return along


def _enter_bounds(oracle: Oracle, minimize: Minimizer) -> Oracle:
    x = oracle.origin
    fixed = ~oracle.basis.any(axis=1)
    excess = np.maximum(oracle.lower - x, x - oracle.upper)
    if (excess[fixed] > OUTSIDE * np.maximum(1, np.abs(x[fixed]))).any():
        raise Unsolved(Status.INFEASIBLE, "no point meets both the equalities and the bounds")
    normals, room = oracle.walls
    if (room > 1e-3 * DEEP).all():
        return oracle

    def identity(_: None, u: Array, values: Array, jacobian: Array) -> None:
        values[:], jacobian[:] = u, np.eye(len(u))

    zero, free = np.zeros(oracle.n), np.full(oracle.n, np.inf)
    kernel = Kernel(identity, counted=True)  # it evaluates nothing, so there is nothing to count
    walls = Oracle(kernel, normals, -room, len(room), zero, np.eye(oracle.n), -free, free)
    u, violation = minimize(_violation(walls, normals, -room))
    lengths = np.linalg.norm(oracle.basis[~fixed], axis=1)
    if violation > OUTSIDE + 1e4 * EPSILON * np.max(np.abs(x[~fixed]) / lengths):
        raise Unsolved(Status.INFEASIBLE, "no point meets both the equalities and the bounds")
    return replace(oracle.at(x + oracle.basis @ u), margin=max(0.0, violation + THIN))


def _violation(oracle: Oracle, mix: Array, offset: Array) -> Oracle:
    """Minimize the highest of some pieces, but not below the constant −DEEP."""
    mix = np.vstack([mix, np.zeros(mix.shape[1])])
    return replace(oracle, mix=mix, offset=np.append(offset, -DEEP), n_rows=len(mix))
