"""The natural length of each variable of a problem, so that its units change nothing.

Along one axis from the start, sooner or later things happen: an objective stops falling, or a
constraint or bound is crossed. Steps grow tenfold, and the length is the median event's step.
"""

from __future__ import annotations

from statistics import median_high
from typing import TYPE_CHECKING

import numpy as np

from moframe.inputs import Array

if TYPE_CHECKING:
    from moframe.problems.base import Problem

FACTORS = np.logspace(-16, 16, 33)


def natural_lengths(problem: Problem, guess: Array) -> Array:
    at_start = _values(problem, problem.start[None])[0]
    events = [_events(problem, at_start, j, length) for j, length in enumerate(guess)]
    # A variable along which nothing ever happens is taken to be like the others.
    others = [median_high(found) for found in events if found] or [1.0]
    factors = np.array([median_high(found or others) for found in events])
    return np.asarray(np.minimum(guess * factors, problem.upper - problem.lower))


def _events(problem: Problem, at_start: Array, j: int, guess: float) -> list[float]:
    """The factors of the guess at which something happens along axis j."""
    n_obj, events = problem.n_obj, []
    pending = np.zeros(problem.n_values + 2, dtype=bool)
    probes = np.tile(problem.start, (2, 1))
    for factor in FACTORS:
        wanted = problem.start[j] + factor * guess * np.array([-1, 1])
        probes[:, j] = np.clip(wanted, problem.lower[j], problem.upper[j])
        values = _values(problem, probes)
        if not np.isfinite(values).all():
            break
        falls = values.min(axis=0) < at_start - 1e-10 * np.abs(at_start)
        uncrossed = ((values * np.sign(at_start)).min(axis=0) > 0) & (falls | (at_start < 0))
        still = np.concatenate([falls[:n_obj], uncrossed[n_obj:], probes[:, j] == wanted])
        events += [float(factor)] * np.count_nonzero(pending & ~still)
        pending = still
        if events and factor >= 1 and not pending[:-2].any():
            break
    return events


def _values(problem: Problem, X: Array) -> Array:
    try:
        with np.errstate(all="ignore"):  # a probe may overflow, or leave a function's domain
            return problem.evaluate(X.copy())
    except (ArithmeticError, ValueError):
        return np.full((len(X), problem.n_values), np.nan)
