"""A run that has evaluated every design of a discrete problem knows its whole front."""

from math import prod

import numpy as np

from moframe.checks.feasibility import admissible, rounding_of_sums, violations
from moframe.evaluation.evaluator import Evaluator
from moframe.problems.base import Problem
from moframe.solvers.population import Population


def whole_front(problem: Problem, evaluator: Evaluator) -> Population | None:
    """A design for each non-dominated objective vector, if none is left out or has failed."""
    journal = evaluator.journal
    if not problem.bounded or evaluator.failures.count:
        return None
    widths = problem.upper - problem.lower
    size = prod(np.where(problem.integers | (widths == 0), widths + 1, np.inf).tolist())
    if size > journal.length:
        return None
    X, values = journal.since(0)
    inside = admissible(problem, X)
    if len(np.unique(X[inside] + 0.0, axis=0)) < size:
        return None
    from moocore import is_nondominated

    met = violations(problem, values) <= rounding_of_sums(values)[problem.n_obj :]
    rows = np.flatnonzero(inside & np.isfinite(values).all(axis=1) & met.all(axis=1))
    rows = rows[is_nondominated(values[rows, : problem.n_obj])] if len(rows) else rows
    return Population(X[rows], values[rows])
