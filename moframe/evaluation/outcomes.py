"""One call of the user's function and what came of it, in a form that can be stored or sent.

A failure loses one design, unless the function has never worked.
"""

import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import NamedTuple, TypeAlias

import numpy as np

from moframe.errors import InputError, ModelError, MoframeError
from moframe.evaluation.budget import Exhausted
from moframe.problems.base import Problem
from moframe.problems.named_outputs import Outputs, outputs_at
from moframe.problems.simulation import Simulation
from moframe.support.inputs import Array
from moframe.support.output import listed

Call: TypeAlias = Callable[[Problem], Outputs]
"""Evaluates one design. It can be pickled without the problem."""

PATIENCE = 20
"""First evaluations that may all fail. If two designs in three fail, that is a chance of 3e-4."""
_ADVICE = "No evaluation has worked. If only some designs fail, give a start that does not."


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


def keys_of(X: Array) -> list[bytes]:
    """`key_of` each row, at a fifth of the cost."""
    rows = np.add(X, 0.0, order="C")
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]


class FailedEvaluation(MoframeError):
    """Stands for an error that is known only by its words: a stored one, or a process's end."""


class Failures:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.count = self.errors = 0
        """Of the errors, those count as failures that do not stand for an undefined value."""
        self.has_worked = False
        self._report, self._lock = "", Lock()
        self._first: Exception | None = None
        self._fatal: Exception | None = None

    def add(self, error: Exception, x: Array | None) -> None:
        """x is None where a whole batch failed."""
        with self._lock:
            self.errors, self._first = self.errors + 1, self._first or error
            if isinstance(error, ModelError):
                self._fatal = error
            if not is_undefined_value(error):
                self.count += 1
                if not self._report:
                    place = "a batch" if x is None else place_of(self._problem, x)
                    self._report = f"The first was at {place}:\n{describe(error)}"

    def bug(self, finished: bool) -> Exception | None:
        """The error that must end the run, if the failures are no bad luck."""
        hopeless = not self.has_worked and (finished or self.count >= PATIENCE)
        if hopeless and self._first and _ADVICE not in getattr(self._first, "__notes__", ()):
            self._first.add_note(_ADVICE)
        return self._fatal or (self._first if hopeless else None)

    def warning(self, of: str) -> str:
        return f"{self.count:,} of {of} failed, and counted as infeasible. {self._report}"


def place_of(problem: Problem, x: Array) -> str:
    """A design in a message."""
    if isinstance(problem, Simulation):
        with suppress(ValueError, OverflowError, InputError):  # x itself may be the fault
            return listed((f"{k}={v!r}" for k, v in problem.unpack(x).items()), most=12)
    return f"x = {np.array2string(x, threshold=12)}"


def is_undefined_value(error: Exception) -> bool:
    """Python raises at math.log(0) and math.exp(1e3), where NumPy quietly gives no number."""
    domain = isinstance(error, ValueError) and str(error).startswith("math ")
    return domain or isinstance(error, OverflowError)


def describe(error: BaseException) -> str:
    """With the traceback from the first line of the user's own code."""
    if isinstance(error, FailedEvaluation):
        return str(error)
    if text := vars(error).get("_description"):
        return str(text)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("moframe."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def from_worker(error: Exception, description: str) -> Exception:
    """A pickle has no traceback, so the error gets back the one that it had there."""
    vars(error)["_description"] = description
    error.add_note(f"In a worker process:\n{description}")
    return error
