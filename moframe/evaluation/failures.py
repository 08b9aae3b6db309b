"""What a failed evaluation means: one design lost, unless the function has never worked."""

import traceback
from contextlib import suppress
from threading import Lock

import numpy as np

from moframe.errors import InputError, ModelError, MoframeError
from moframe.problems.base import Problem
from moframe.problems.simulation import Simulation
from moframe.support.inputs import Array
from moframe.support.output import listed

PATIENCE = 20
"""First evaluations that may all fail. If two designs in three fail, that is a chance of 3e-4."""
_ADVICE = "No evaluation has worked. If only some designs fail, give a start that does not."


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
                self._report = (
                    self._report or f"The first was at {self._place(x)}:\n{describe(error)}"
                )

    def bug(self, finished: bool) -> Exception | None:
        """The error that must end the run, if the failures are no bad luck."""
        hopeless = not self.has_worked and (finished or self.count >= PATIENCE)
        if hopeless and self._first and _ADVICE not in getattr(self._first, "__notes__", ()):
            self._first.add_note(_ADVICE)
        return self._fatal or (self._first if hopeless else None)

    def warning(self, of: str) -> str:
        return f"{self.count:,} of {of} failed, and counted as infeasible. {self._report}"

    def _place(self, x: Array | None) -> str:
        if x is None:
            return "a batch"
        if isinstance(self._problem, Simulation):
            with suppress(ValueError, OverflowError, InputError):  # x itself may be the fault
                return listed((f"{k}={v!r}" for k, v in self._problem.unpack(x).items()), most=12)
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
