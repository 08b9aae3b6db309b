"""Whether a design is feasible. A violation is forgiven if rounding in x could explain it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.differences import axis_slopes
from moframe.problems.probing import magnitudes
from moframe.problems.subproblem import Subproblems
from moframe.support.inputs import EPSILON, Array

Faults: TypeAlias = Iterator[tuple[int, str]]
"""The index of each design that fails, with the reason."""

FEASIBILITY = 1e-9
"""The share of itself by which x, or a bound on an objective, may be off."""


def precision(problem: Problem, X: Array) -> Array:
    """By how much each variable may be off."""
    relative = FEASIBILITY * magnitudes(problem, X) + 4 * EPSILON * np.abs(X)
    return np.asarray(relative + 1e-14 * problem.variable_scales)


def not_finite(rows: Array, fault: str) -> Faults:
    if not (finite := np.isfinite(rows)).all():
        yield from ((i, fault) for i in np.flatnonzero(~finite.all(axis=1)).tolist())


def outside_domain(problem: Problem, X: Array) -> Faults:
    """What can be told without evaluating: bounds and whole numbers."""
    names = problem.variable_names
    yield from not_finite(X, f"the solver's x is not a vector of {problem.n_var} finite numbers")
    if problem.bounded and ((problem.lower > X) | (problem.upper < X)).any():
        inside = np.clip(X, problem.lower, problem.upper)
        for i, j in np.argwhere(np.abs(X - inside) > precision(problem, inside)).tolist():
            yield (
                i,
                f"the solver's x breaks a bound of {names[j]} by {abs(X[i, j] - inside[i, j]):.2g}",
            )
    if problem.has_integers:
        for i, j in np.argwhere(problem.integers & (X.round() != X)).tolist():
            yield (
                i,
                f"the solver's {names[j]} is not whole, by {abs(X[i, j] - X[i, j].round()):.2g}",
            )


def violations(problem: Problem, values: Array) -> Array:
    """By how much each constraint is broken, or 0."""
    excess = values[..., problem.n_obj :].copy()
    excess[..., problem.n_ieq_constr :] = np.abs(excess[..., problem.n_ieq_constr :])
    return np.asarray(np.maximum(excess, 0))


def strictly_feasible(problem: Problem, X: Array, values: Array) -> NDArray[np.bool_]:
    """With nothing forgiven."""
    met = np.isfinite(values).all(axis=1) & ~violations(problem, values).any(axis=1)
    return np.asarray(met & admissible(problem, X))


def admissible(problem: Problem, X: Array) -> NDArray[np.bool_]:
    inside = (problem.lower <= X) & (problem.upper >= X)
    return np.asarray((inside & (~problem.integers | (X.round() == X))).all(axis=1))


def broken_limits(
    batch: Subproblems, X: Array, values: Array, tolerance: Callable[[Array, Array], Array]
) -> Faults:
    """The caps and constraints that are broken by more than `tolerance(x, values)`."""
    problem, ranges, caps, k = batch.problem, batch.ranges, batch.caps, batch.problem.n_obj
    if problem.n_values == k and (values <= caps).all():
        return
    sizes = np.abs(caps) if ranges is None else np.minimum(np.abs(caps), 100 * ranges) + 10 * ranges
    limits = caps + FEASIBILITY * sizes + 4 * EPSILON * np.abs(caps)
    excess = np.hstack([values[:, :k] - limits, violations(problem, values)])
    for i in np.flatnonzero((excess > 0).any(axis=1) & np.isfinite(values).all(axis=1)).tolist():
        beyond = excess[i] - tolerance(X[i], values[i])
        if (beyond > 0).any():
            j = int((beyond > 0).argmax())
            name = "the bound on " * (j < k) + problem.value_names[j]
            yield i, f"the solver's x breaks {name} by {excess[i, j]:.2g}"


def rounding_of_sums(values: Array) -> Array:
    """For whole numbers, which cannot be off: by how much each column is, as 0.1 + 0.2 − 0.3."""
    return np.asarray(1e-14 * np.abs(values).max(axis=0, initial=0, where=np.abs(values) < 1e15))


def secant_sensitivity(problem: Problem, x: Array, h: Array, X: Array, H: Array) -> Array:
    """`sensitivity` of the equalities h at x for free, from the nearest designs that break them."""
    widths = problem.upper - problem.lower
    scales = np.where(widths < np.inf, widths, np.abs(x).max()) + 1e-300
    distances = np.linalg.norm((X - x) / scales, axis=1)
    nearest = np.argsort(distances)[:5]
    slopes = np.median(np.abs(H[nearest] - h) / (distances[nearest, None] + 1e-300), axis=0)
    return np.asarray(FEASIBILITY * min(np.abs(x / scales).max(), 1) * slopes)


def sensitivity(
    problem: Problem, evaluate: Callable[[Array], Array], x: Array, values: Array
) -> Array:
    """How much each value changes when every continuous variable moves by its precision."""
    steps = precision(problem, x)
    axes = np.flatnonzero(~problem.integers & (problem.lower < problem.upper))
    signed = np.where(x + steps <= problem.upper, steps, -steps)
    slopes = np.abs(axis_slopes(problem, evaluate, x, values, axes, signed))
    return np.asarray(np.nan_to_num(slopes * steps[axes], posinf=0).sum(axis=1))
