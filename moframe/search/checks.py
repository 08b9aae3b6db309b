"""The core's own verdict on a solver's answers: it evaluates each x again and judges it."""

from collections.abc import Sequence
from math import inf

import numpy as np

from moframe.errors import InputError
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.solvers.base import FEASIBLE, SOLVED, Solution, Status

FEASIBILITY = 1e-9
"""A violation is forgiven if changing x or the bound by this share of itself could explain it."""
OPTIMALITY = 1e-8
"""The gap that counts as optimal, relative to the subproblem's value at the problem's start."""


def check(
    subproblems: Sequence[Subproblem], solutions: Sequence[Solution], exact: Sequence[bool]
) -> list[Point]:
    """A point for each answer. An `exact` one is the problem's own, and needs no proof."""
    problem = subproblems[0].problem
    caps = np.array([subproblem.caps for subproblem in subproblems])
    weights = np.concatenate([s.W if len(s.W) == 1 else [s.W.max(axis=0)] for s in subproblems])
    faults: dict[int, str] = {}
    X, usable = _usable(subproblems[0], solutions, faults)
    values = np.full((len(X), problem.n_values), np.nan)
    if usable:
        rows: list[int] | slice = usable if len(usable) < len(X) else slice(None)
        values[rows] = evaluate(problem, X[rows])
    for i in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        faults.setdefault(i, "the problem is NaN or infinite at the solver's x")
    for i, name in _violations(subproblems[0], caps, X, values):
        faults.setdefault(i, f"the solver's x breaks {name}")

    F = values[:, : problem.n_obj]
    gaps = np.where(exact, 0, np.inf)
    open_ = [i for i in usable if not exact[i] and i not in faults and len(subproblems[i].W) == 1]
    if open_:
        rows = open_ if len(open_) < len(X) else slice(None)
        certificates = [solutions[i].certificate for i in open_]
        gaps[rows] = problem.duality_gaps(weights[rows], caps[rows], X[rows], F[rows], certificates)
    proved = gaps == 0
    if ((gaps > 0) & (gaps < np.inf)).any():
        proved = gaps <= OPTIMALITY * (weights @ np.abs(problem.start_values[: problem.n_obj]))

    success = {True: Status.OPTIMAL, False: Status.CONVERGED}
    points = [
        Point(
            x,
            f,
            success[is_proved] if solution.status in SOLVED else Status(solution.status),
            weight,
            subproblem.caps,
            gap if gap < inf else None,
            int(solution.iterations),
            int(solution.evaluations or subproblem.evaluations) + 1,
            solution.message,
        )
        for subproblem, solution, x, f, weight, gap, is_proved in zip(
            subproblems, solutions, X, F, weights, gaps.tolist(), proved.tolist(), strict=True
        )
    ]
    for i, fault in faults.items():
        if points[i].feasible:
            points[i].status, points[i].message = Status.FAILED, fault
    return points


def evaluate(problem: Problem, X: Array) -> Array:
    values = np.asarray(problem.evaluate(X), dtype=float)
    if values.shape != (len(X), problem.n_values):
        raise InputError(
            f"{type(problem).__name__}.evaluate must return shape {(len(X), problem.n_values)}, "
            f"a row for each x, but returned {values.shape}."
        )
    return values


def _usable(
    example: Subproblem, solutions: Sequence[Solution], faults: dict[int, str]
) -> tuple[Array, list[int]]:
    """Each x, moved inside the bounds, and the indices of those that can be evaluated."""
    problem = example.problem
    shape = (problem.n_var,)
    missing = np.full(shape, np.nan)
    given = [np.asarray(s.x) if s.status in FEASIBLE else missing for s in solutions]
    X = np.array([x if x.shape == shape else missing for x in given], dtype=float)
    finite = np.isfinite(X).all(axis=1)
    for i in np.flatnonzero(~finite).tolist():
        faults[i] = f"the solver's x is not a vector of {problem.n_var} finite numbers"
    if example.bounded:
        inside = np.clip(X, problem.lower, problem.upper)
        slack = _precision(problem, inside)
        for i, j in np.argwhere(np.abs(X - inside) > slack).tolist():
            faults.setdefault(i, f"the solver's x breaks a bound of {problem.variable_names[j]}")
        X = inside
    return X, np.flatnonzero(finite).tolist()


def _violations(example: Subproblem, caps: Array, X: Array, values: Array) -> list[tuple[int, str]]:
    """The index of each answer that breaks a cap or constraint, with the name of what it breaks."""
    problem, ranges = example.problem, example.ranges
    n_obj, n_unequal = problem.n_obj, problem.n_obj + problem.n_ieq_constr
    excess = np.where(np.isfinite(values), values, -np.inf)
    excess[:, :n_obj] -= caps + FEASIBILITY * np.abs(caps)
    excess[:, n_unequal:] = np.abs(excess[:, n_unequal:])
    if ranges is not None:
        excess[:, :n_obj] -= 10 * FEASIBILITY * ranges
    for i in np.flatnonzero((excess > 0).any(axis=1)).tolist():
        excess[i] -= _play(problem, X[i], values[i])
    names = [
        *(f"the bound on {name}" for name in problem.objective_names),
        *(f"inequality {k + 1}" for k in range(problem.n_ieq_constr)),
        *(f"equality {k + 1}" for k in range(problem.n_eq_constr)),
    ]
    return [(i, names[j]) for i, j in np.argwhere(excess > 0).tolist()]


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
    return FEASIBILITY * np.abs(X) + 1e-14 * problem.variable_scales
