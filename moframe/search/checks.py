"""The core's own verdict on a solver's answers: it evaluates each x again and judges it."""

from collections.abc import Sequence

import numpy as np

from moframe.errors import InputError
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.problems.subproblem import Subproblem
from moframe.solvers.base import Solution, Status

FEASIBILITY = 1e-8
"""The violation that is forgiven, relative to the scale of the bound or constraint."""

_USABLE = (Status.OPTIMAL, Status.CONVERGED, Status.LIMIT)


def check(
    subproblems: Sequence[Subproblem], solutions: Sequence[Solution], proved: Sequence[bool]
) -> list[Point]:
    """A point for each answer. Only those that are `proved` may be called optimal."""
    if not subproblems:
        return []
    problem = subproblems[0].problem
    faults: dict[int, str] = {}
    X = np.full((len(solutions), problem.n_var), np.nan)
    for i, solution in enumerate(solutions):
        if solution.status in _USABLE and np.asarray(solution.x).shape == (problem.n_var,):
            X[i] = solution.x
    usable = np.isfinite(X).all(axis=1)
    for i in np.flatnonzero(~usable).tolist():
        faults[i] = f"the solver's x is not a vector of {problem.n_var} finite numbers"

    if subproblems[0].bounded:
        inside = np.clip(X, problem.lower, problem.upper)
        slack = FEASIBILITY * np.maximum(problem.variable_scales, np.abs(inside))
        for i, j in np.argwhere(np.abs(X - inside) > slack).tolist():
            faults.setdefault(i, f"the solver's x breaks a bound of {problem.variable_names[j]}")
        X = inside

    values = np.full((len(X), problem.n_values), np.nan)
    if usable.any():
        values[usable] = evaluate(subproblems[0], X[usable])
    for i in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        faults.setdefault(i, "the problem is NaN or infinite at the solver's x")
    for i, name in _violations(subproblems, X, values):
        faults.setdefault(i, f"the solver's x breaks {name}")

    points = []
    for i, (subproblem, solution) in enumerate(zip(subproblems, solutions, strict=True)):
        status, message = Status(solution.status), solution.message
        if status in _USABLE and i in faults:
            status, message = Status.FAILED, faults[i]
        elif status.solved:
            status = Status.OPTIMAL if proved[i] else Status.CONVERGED
        evaluations = max(solution.evaluations, subproblem.evaluations) + bool(usable[i])
        points.append(
            Point(
                x=X[i],
                f=values[i, : problem.n_obj],
                status=status,
                weights=subproblem.W[0] if len(subproblem.W) == 1 else subproblem.W.max(axis=0),
                caps=subproblem.caps,
                gap=0.0 if status is Status.OPTIMAL else None,
                iterations=int(solution.iterations),
                evaluations=int(evaluations),
                message=message,
            )
        )
    return points


def evaluate(subproblem: Subproblem, X: Array) -> Array:
    problem = subproblem.problem
    values = np.asarray(problem.evaluate(X), dtype=float)
    if values.shape != (len(X), problem.n_values):
        raise InputError(
            f"{type(problem).__name__}.evaluate must return shape {(len(X), problem.n_values)}, "
            f"a row for each x, but returned {values.shape}."
        )
    return values


def _violations(
    subproblems: Sequence[Subproblem], X: Array, values: Array
) -> list[tuple[int, str]]:
    """The index of each answer that breaks a cap or constraint, with the name of what it breaks."""
    problem, ranges = subproblems[0].problem, subproblems[0].ranges
    n_obj, n_unequal = problem.n_obj, problem.n_obj + problem.n_ieq_constr
    caps = np.array([subproblem.caps for subproblem in subproblems])
    excess = np.nan_to_num(values)
    excess[:, :n_obj] -= caps + 1e-12 * np.abs(caps)
    excess[:, n_unequal:] = np.abs(excess[:, n_unequal:])
    if (excess <= 0).all():
        return []
    # The scales were measured near the start, and rounding grows with the distance from it.
    distances = np.abs(X - problem.start) / np.maximum(problem.variable_scales, 1e-300)
    scales = np.outer(np.fmax(distances.max(axis=1), 1), problem.value_scales)
    if ranges is not None:
        scales[:, :n_obj] = ranges
    names = [
        *(f"the bound on {name}" for name in problem.objective_names),
        *(f"inequality {k + 1}" for k in range(problem.n_ieq_constr)),
        *(f"equality {k + 1}" for k in range(problem.n_eq_constr)),
    ]
    return [(i, names[j]) for i, j in np.argwhere(excess > FEASIBILITY * scales).tolist()]
