"""The natural length of each variable of a problem, so that its units change nothing.

Along one axis from the start, sooner or later things happen: an objective stops falling, or a
constraint or bound is crossed. Steps grow tenfold, and the length is the median event's step.
"""

from functools import cache
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from moframe.problems.probing import Probed
from moframe.support.inputs import Array

DECADES = 16


def natural_lengths(problem: Probed, guess: Array) -> Array:
    at_start = _values(problem, problem.start[None])[0]
    events = [_events(problem, at_start, j, length) for j, length in enumerate(guess)]
    # A variable along which nothing ever happens is taken to be like the others.
    others = [median_high(found) for found in events if found] or [1.0]
    factors = np.array([median_high(found or others) for found in events])
    return np.asarray(np.minimum(guess * factors, problem.upper - problem.lower))


def _events(problem: Probed, at_start: Array, j: int, guess: float) -> list[float]:
    """The factors of the guess at which something happens along axis j."""

    @cache
    def pending(decade: int) -> NDArray[np.bool_] | None:
        """For each value and both bounds, whether its event lies beyond this step."""
        wanted = problem.start[j] + 10.0**decade * guess * np.array([-1, 1])
        wanted = wanted.round() if problem.integers[j] else wanted
        probes = np.tile(problem.start, (2, 1))
        probes[:, j] = np.clip(wanted, problem.lower[j], problem.upper[j])
        values, k = _values(problem, probes), problem.n_obj
        if not np.isfinite(values).all():
            return None
        falls = values.min(axis=0) < at_start - 1e-13 * np.abs(at_start)
        uncrossed = ((values * np.sign(at_start)).min(axis=0) > 0) & (falls | (at_start < 0))
        return np.concatenate([falls[:k], uncrossed[k:], probes[:, j] == wanted])

    # Go down until nothing has happened that very short steps show to be ahead, and then up.
    ahead = np.any([p for d in (-4, -10, -DECADES) if (p := pending(d)) is not None], axis=0)
    decade, events = 0, list[float]()
    while decade > -DECADES and ((before := pending(decade)) is None or (ahead & ~before).any()):
        decade -= 1
    while decade < DECADES and (before := pending(decade)) is not None:
        walled = not before[-2:].any()
        if walled or (events and not before[:-2].any()) or (after := pending(decade + 1)) is None:
            break
        decade += 1
        events += [10.0**decade] * np.count_nonzero(before & ~after)
    return events


def _values(problem: Probed, X: Array) -> Array:
    with np.errstate(all="ignore"):  # a probe may overflow, or leave a function's domain
        return problem._probe(X.copy())
