"""Counting a run's evaluations, and ending it when its budget is spent.

Every Problem's `evaluate` and `jacobian` report here, whoever calls them. So finite differences
count, no solver can overspend, and what the core overhears is the problem's own word.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, wraps
from math import inf
from typing import Any

import numpy as np

from moframe.support.clock import clock
from moframe.support.inputs import Array

Listener = Callable[[Array, Array], None]


class Exhausted(BaseException):
    """Like KeyboardInterrupt, it must pass through a solver's `except Exception`."""


class Meter:
    def __init__(
        self, problem: object, limit: float = inf, seconds: float = inf, seed: int = 0
    ) -> None:
        self.problem, self.limit, self.seed, self.spent = problem, limit, seed, 0
        self.deadline = clock() + seconds
        self.on_values: Listener | None = None
        self.on_jacobian: Listener | None = None
        self.busy = False
        self.learnt: list[tuple[object, str]] = []
        """The `per_run` properties that were worked out in this run, with their owners."""

    @property
    def remaining(self) -> float:
        return self.limit - self.spent

    @cached_property
    def rng(self) -> "np.random.Generator":
        return np.random.default_rng([self.seed, 1])

    def spend(self, evaluations: int) -> None:
        if evaluations > self.remaining or clock() > self.deadline:
            raise Exhausted
        self.spent += evaluations

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)
            for owner, name in self.learnt:
                vars(owner).pop(name, None)

    @contextmanager
    def allowance(self, evaluations: float) -> Iterator[None]:
        """Leave the block quietly once it has spent this much."""
        whole = self.limit
        self.limit = part = min(whole, self.spent + evaluations)
        try:
            yield
        except Exhausted:
            if part == whole or clock() > self.deadline:
                raise
        finally:
            self.limit = whole


_active: ContextVar[Meter | None] = ContextVar("meter", default=None)


class per_run(cached_property[Array]):
    """Forgotten when the run ends, so that the next one pays the same evaluations for it."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is not None and (meter := _active.get()):
            meter.learnt.append((instance, str(self.attrname)))
        return super().__get__(instance, owner)


def spend(evaluations: int) -> None:
    """Count work that does not go through `evaluate`. It may end the run."""
    if meter := _active.get():
        meter.spend(evaluations)


def remaining() -> float:
    """The evaluations that the current run may still spend."""
    meter = _active.get()
    return meter.remaining if meter else inf


def generator() -> "np.random.Generator":
    """The current run's. Outside a run each call starts afresh."""
    return (_active.get() or Meter(None)).rng


def metered(method: Callable[[Any, Array], Array], counts: bool) -> Callable[[Any, Array], Array]:
    """For `evaluate` and `jacobian`. A jacobian is free, as it comes with its evaluation."""

    @wraps(method)
    def wrapper(problem: Any, points: Array) -> Array:  # a study pickles it with the user's class
        return _call(method, counts, problem, points)

    return wrapper


def _call(
    method: Callable[[Any, Array], Array], counts: bool, problem: Any, points: Array
) -> Array:
    meter = _active.get()
    if meter is None or meter.problem is not problem or meter.busy:
        return method(problem, points)
    meter.spend(len(points) if counts else 0)
    listener = meter.on_values if counts else meter.on_jacobian
    asked = np.array(points, dtype=float) if listener else points  # the method may change them
    meter.busy = counts  # an override that calls its base is still one evaluation
    try:
        result = method(problem, points)
    finally:
        meter.busy = False
    if listener:
        listener(asked, np.array(result, dtype=float))
    return result
