"""One call of the user's function and what came of it, in a form that can be stored or sent."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from moframe.evaluation.budget import Exhausted
from moframe.problems.base import Problem
from moframe.problems.named_outputs import Outputs, outputs_at
from moframe.support.inputs import Array

Call: TypeAlias = Callable[[Problem], Outputs]
"""Evaluates one design. It can be pickled without the problem."""


class Outcome(NamedTuple):
    outputs: Outputs
    """Empty if it failed."""
    error: Exception | None = None
    seconds: float | None = None


class Evaluation(NamedTuple):
    x: Array
    outcome: Outcome


class Rows(ABC):
    """Stands in for a problem's `evaluate`, for a batch whose designs have another form than X."""

    @abstractmethod
    def evaluate(self, part: slice) -> object:
        """Some of its rows, here and now."""

    @abstractmethod
    def call(self, i: int) -> Call:
        """One row, for wherever it is to be evaluated."""

    @abstractmethod
    def keep(self, i: int, outputs: Outputs) -> None:
        """What has come of that row."""


def call_at(x: Array) -> Call:
    return partial(outputs_at, x=x)


def attempt(call: Call, problem: Problem) -> Outcome:
    started = time.monotonic()
    try:
        return Outcome(call(problem), None, time.monotonic() - started)
    except Exhausted:  # of an outer run, as this problem is bound to that one
        raise
    except Exception as error:
        return Outcome({}, error, time.monotonic() - started)


def key_of(x: Array) -> bytes:
    """The sum makes −0 and 0 one design."""
    return (x + 0.0).tobytes()
