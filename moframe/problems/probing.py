"""Learning a problem's scales by evaluating it, and keeping what is learnt for a run."""

from collections.abc import Callable
from functools import cache
from statistics import median_high
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import EPSILON, Array

Value = TypeVar("Value")

BESIDE = 1e-4
DECADES = 16  # on either side of a first guess at a length


class Probed(Protocol):
    n_var: int
    n_obj: int
    n_ieq_constr: int
    lower: Array
    upper: Array
    start: Array
    integers: NDArray[np.bool_]

    @property
    def n_values(self) -> int: ...
    @property
    def variable_scales(self) -> Array: ...
    @property
    def _learnt(self) -> dict[object, Any]: ...
    def evaluate(self, X: Array) -> Array: ...
    def _probe(self, X: Array) -> Array: ...


class learnt(Generic[Value]):
    """A cached property that costs evaluations. Each run learns it afresh, and so pays the same."""

    def __init__(self, method: Callable[[Any], Value]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, problem: Any, owner: type | None = None) -> Value:
        if problem is None:
            return self  # type: ignore[return-value]
        memory: dict[object, Value] = problem._learnt
        if self not in memory:
            memory[self] = self._method(problem)
        return memory[self]


def magnitudes(problem: Probed, X: Array) -> Array:
    """|x| without its offset, for relative tolerances. A timestamp in a box of 60 s has size 60."""
    reach = np.maximum(problem.variable_scales, np.abs(X - problem.start))
    return np.asarray(np.minimum(np.abs(X), reach))


def least_steps(x: Array) -> Array:
    """The shortest steps from x that floating point takes with three good digits."""
    return np.asarray(1e3 * EPSILON * np.abs(x))


def natural_lengths(problem: Probed, guess: Array) -> Array:
    """Of each variable, so that its units change nothing.

    Along one axis from the start, sooner or later things happen: an objective stops falling, or a
    constraint or bound is crossed. Steps grow tenfold, and the length is the median event's step.
    A start may lie just beside many constraints, so they count as one. The bounds count only as a
    pair, for the same reason, and since 1e9 may stand for none.
    """
    at_start = _values(problem, problem.start[None])[0]
    steps = np.array([_steps(problem, at_start, j, length) for j, length in enumerate(guess)])
    factors = _median_events(problem, guess, steps)
    # A constraint that one axis shows to be just beside the start says nothing of any other axis.
    crossings = steps[:, problem.n_obj : -1]
    shares = np.where(crossings == 0, np.inf, crossings.clip(0) / factors[:, None]).min(axis=0)
    if (beside := shares < BESIDE).any():
        # Where it is an axis's only event, it lies at the same share of that axis's length.
        alike = (crossings[:, beside].clip(0) / np.maximum(shares[beside], 1e-100)).max(axis=1)
        crossings[:, beside] = 0
        longer = _median_events(problem, guess, steps)
        longer = np.where((steps > 0).any(axis=1), longer, np.minimum(alike, longer))
        factors = np.where(factors < BESIDE * longer, longer, factors)
    return np.asarray(np.minimum(guess * factors, problem.upper - problem.lower))


def _median_events(problem: Probed, guess: Array, steps: Array) -> Array:
    """A variable along which nothing ever happens is taken to be like the others."""
    events = [_events(problem, j, length, steps[j]) for j, length in enumerate(guess)]
    others = [median_high(found) for found in events if found] or [1.0]
    return np.array([median_high(found or others) for found in events])


def _steps(problem: Probed, at_start: Array, j: int, guess: float) -> Array:
    """For each value and for the bounds: the factor of the guess at its event on axis j, or 0.

    It is −1 for a constraint that the shortest steps cross already.
    """

    @cache
    def both_ways(decade: int) -> tuple[Array, bool]:
        """The values at this step to each side, and whether the bounds let either be taken."""
        wanted = problem.start[j] + 10.0**decade * guess * np.array([-1, 1])
        wanted = wanted.round() if problem.integers[j] else wanted
        probes = np.tile(problem.start, (2, 1))
        probes[:, j] = np.clip(wanted, problem.lower[j], problem.upper[j])
        return _values(problem, probes), bool((probes[:, j] == wanted).any())

    def pending(decade: int) -> NDArray[np.bool_] | None:
        """For each value and for the bounds, whether its event lies beyond this step."""
        (values, fits), k = both_ways(decade), problem.n_obj
        if not np.isfinite(values).all():
            return None
        falls = values.min(axis=0) < at_start - 1e-13 * np.abs(at_start)
        uncrossed = ((values * np.sign(at_start)).min(axis=0) > 0) & (falls | (at_start < 0))
        return np.hstack([falls[:k], uncrossed[k:], fits])

    # Go down until nothing has happened that very short steps show to be ahead, and then up.
    short = [d for d in (-4, -10, -DECADES) if 10.0**d * guess > least_steps(problem.start[j])]
    ahead = np.any([p for d in short if (p := pending(d)) is not None], axis=0)
    decade = 0
    while decade > -DECADES and ((before := pending(decade)) is None or (ahead & ~before).any()):
        decade -= 1
    factors = np.zeros(len(at_start) + 1)
    while decade < DECADES and (before := pending(decade)) is not None and before[-1]:
        if (factors.any() and not before[:-1].any()) or (after := pending(decade + 1)) is None:
            break
        decade += 1
        factors[before & ~after] = 10.0**decade
    # One that the start breaks may lie on no axis. So it counts only if a short step has kept it.
    kept = (np.vstack([at_start, *(both_ways(d)[0] for d in short)]) < 0).any(axis=0)
    crossed = np.append(kept & (at_start != 0), False) & ~ahead & (factors == 0) & ahead.any()
    crossed[: problem.n_obj] = False
    return np.where(crossed, -1, factors)


def _events(problem: Probed, j: int, guess: float, factors: Array) -> list[float]:
    """Those of the factors that count."""
    k = problem.n_obj
    events: list[float] = factors[:k][factors[:k] > 0].tolist()
    if crossings := [factor for factor in factors[k:-1].tolist() if factor > 0]:
        events.append(median_high(crossings))
    # One event that is tiny beside both x and its room only shows how near to it the start lies.
    rooms = [problem.start[j] - problem.lower[j], problem.upper[j] - problem.start[j]]
    size = min(abs(problem.start[j]), sum(room for room in rooms if room < np.inf)) / guess
    if len(events) == 1 and events[0] < BESIDE * size:
        events = [size]
    if factors[-1]:
        events += [min(rooms) / guess, factors[-1]]
    return events


def _values(problem: Probed, X: Array) -> Array:
    with np.errstate(all="ignore"):  # a probe may overflow, or leave a function's domain
        return problem._probe(X.copy())
