"""What a failed evaluation means: one design lost, unless the function has never worked."""

import traceback
from threading import Lock

import numpy as np

from moframe.errors import ModelError
from moframe.support.inputs import Array

PATIENCE = 20
"""First evaluations that may all fail. If two designs in three fail, that is a chance of 3e-4."""


class Failures:
    def __init__(self) -> None:
        self.count = 0
        self.has_worked = False
        self.first: Exception | None = None
        self._fatal: Exception | None = None
        self._report, self._lock = "", Lock()

    def add(self, error: Exception, x: Array | None) -> None:
        """x is None where a whole batch failed."""
        with self._lock:
            self.count += 1
            if self.first is None:
                self.first = error
                where = "a batch" if x is None else f"x = {np.array2string(x, threshold=12)}"
                frames = error.__traceback__ and error.__traceback__.tb_next
                lines = traceback.format_exception(type(error), error, frames)
                self._report = f"The first was at {where}:\n{''.join(lines).rstrip()}"
            if isinstance(error, ModelError):
                self._fatal = error

    def bug(self, finished: bool) -> Exception | None:
        """The error that must end the run, if the failures are no bad luck."""
        hopeless = not self.has_worked and (finished or self.count >= PATIENCE)
        return self._fatal or (self.first if hopeless else None)

    def warning(self, of: str) -> str:
        return f"{self.count:,} of {of} failed, and counted as infeasible. {self._report}"
