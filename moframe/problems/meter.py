"""Counting a run's evaluations, and ending it when its budget is spent.

Every Problem's `evaluate` and `jacobian` report here, whoever calls them. So finite differences
count, no solver can overspend, and what the core overhears is the problem's own word.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from math import inf
from typing import Any

import numpy as np

from moframe.inputs import Array

Listener = Callable[[Array, Array], None]


class Exhausted(BaseException):
    """Like KeyboardInterrupt, it must pass through a solver's `except Exception`."""


class Meter:
    def __init__(self, problem: object, limit: float = inf, seconds: float = inf) -> None:
        self.problem, self.limit, self.spent = problem, limit, 0
        self.deadline = time.monotonic() + seconds
        self.on_values: Listener | None = None
        self.on_jacobian: Listener | None = None
        self.busy = False

    @property
    def remaining(self) -> float:
        return self.limit - self.spent

    def spend(self, evaluations: int) -> None:
        if evaluations > self.remaining or time.monotonic() > self.deadline:
            raise Exhausted
        self.spent += evaluations

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @contextmanager
    def allowance(self, evaluations: float) -> Iterator[None]:
        """Leave the block quietly once it has spent this much."""
        whole = self.limit
        self.limit = part = min(whole, self.spent + evaluations)
        try:
            yield
        except Exhausted:
            if part == whole or time.monotonic() > self.deadline:
                raise
        finally:
            self.limit = whole


_active: ContextVar[Meter | None] = ContextVar("meter", default=None)


def spend(evaluations: int) -> None:
    """Count work that does not go through `evaluate`. It may end the run."""
    if meter := _active.get():
        meter.spend(evaluations)


def remaining() -> float:
    """The evaluations that the current run may still spend."""
    meter = _active.get()
    return meter.remaining if meter else inf


def metered(method: Callable[[Any, Array], Array], counts: bool) -> Callable[[Any, Array], Array]:
    """For `evaluate` and `jacobian`. A jacobian is free, as it comes with its evaluation."""

    @wraps(method)
    def wrapper(problem: Any, points: Array) -> Array:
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

    return wrapper
