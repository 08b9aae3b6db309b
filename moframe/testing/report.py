"""The outcome of some checks, and how they are run within a time limit."""

import signal
import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile
from math import inf
from time import monotonic
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

import numpy as np

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.support.output import listed


class Pace(NamedTuple):
    """How long some checks may take, and who hears of their progress."""

    seconds: float = inf
    progress: Callable[[int, int], None] | None = None


UNHURRIED = Pace()
FRAGILE = ("importlib", "numba", "llvmlite")  # an exception leaves their work half done


class OutOfTime(BaseException):
    """Like the end of a budget, it passes through a plugin's `except Exception`."""


def names_in(given: Collection[str]) -> set[str]:
    """A single name is no collection of its letters."""
    return {given} if isinstance(given, str) else set(given)


class Report:
    """The outcome of some conformance checks. `faults` has the evidence of each failure."""

    def __init__(self, subject: str, checks: Collection[str], skip: Collection[str]) -> None:
        skipped = names_in(skip)
        if unknown := skipped.difference(checks):
            raise InputError(unknown_name("check", min(unknown), checks))
        self.subject = subject
        self.checks = [name for name in checks if name not in skipped]
        self.applied: set[str] = set()
        self.faults: dict[str, str] = {}
        """The first evidence against each check that failed."""
        self.unfinished: list[str] = []
        """The trials for which the time did not suffice."""

    def require(self, check: str, holds: object, evidence: str) -> None:
        """Record that a check has applied, and the evidence if it does not hold."""
        if check in self.checks:
            self.applied.add(check)
            if not holds:
                self.faults.setdefault(check, evidence)

    def run(self, trials: Mapping[str, Callable[[], object]], pace: Pace) -> None:
        """Do each trial, by the words that say where it is. An exception is a fault too.

        One trial may take half of the time that is left, so that a hang costs only itself.
        """
        deadline = monotonic() + pace.seconds
        one_line = np.printoptions(linewidth=1000, threshold=12)
        with warnings.catch_warnings(), np.errstate(all="ignore"), one_line:
            warnings.simplefilter("ignore", MoframeWarning)
            for done, (where, trial) in enumerate(trials.items(), 1):
                try:
                    with _limited((deadline - monotonic()) / 2):
                        trial()
                except OutOfTime:
                    self.unfinished.append(where)
                except Exception as error:
                    evidence = f"{where} it raised {type(error).__name__}: {error}"
                    self.require("runs", False, evidence)
                else:
                    self.require("runs", True, "")
                if pace.progress:
                    pace.progress(done, len(trials))

    def require_tried(self, check: str, evidence: str) -> None:
        """A plugin that refuses every trial must not pass. Any trial that it takes has `check`."""
        is_due = check in self.checks and not (self.faults or self.unfinished)
        if is_due and check not in self.applied:
            self.require("runs", False, evidence)

    def verify(self) -> None:
        """Raise an AssertionError with the evidence if any check has failed."""
        if self.faults:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        verdict = "is checked only in part" if self.unfinished else "passes"
        lines = [f"{self.subject} {'fails' if self.faults else verdict}:"]
        is_cut_short = self.unfinished or "runs" in self.faults
        unapplied = "not tried" if is_cut_short else "does not apply"
        for check in self.checks:
            outcome = "ok" if check in self.applied else unapplied
            fault = self.faults.get(check)
            lines.append(f"  {check:<17} {outcome if fault is None else f'FAILED: {fault}'}")
        if self.unfinished:
            lines.append(f"  The time ran out {listed(self.unfinished, 3)}.")
        return "\n".join(lines)


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """Where there is no alarm signal, a trial that has begun goes on to its end."""

    def ring(_: int, frame: FrameType | None) -> None:
        stack = (each.f_globals.get("__name__", "") for each, _ in walk_stack(frame))
        if not any(module.startswith(FRAGILE) for module in takewhile(__name__.__ne__, stack)):
            raise OutOfTime

    if seconds < 0.1:
        raise OutOfTime
    in_main = threading.current_thread() is threading.main_thread()
    if seconds == inf or not (in_main and hasattr(signal, "setitimer")):
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.2)  # and again, until it is heard
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
