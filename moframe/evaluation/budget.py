"""A run's evaluations and seconds. Any thread may draw on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from math import inf
from threading import Lock, get_ident

from moframe.support.clock import clock
from moframe.support.signals import sigterm


class Ending(StrEnum):
    """Why a run has ended."""

    FINISHED = "finished"
    MAX_EVALUATIONS = "max_evaluations"
    TIME_LIMIT = "time_limit"
    INTERRUPT = "interrupt"
    ERROR = "error"


class Exhausted(BaseException):
    """Ends a run. Like KeyboardInterrupt, it must pass through a solver's `except Exception`."""

    def __init__(self, budget: "Budget", ending: Ending) -> None:
        self.budget = budget
        self.ending = ending


class _ExhaustedElsewhere(Exhausted, Exception):
    """For a solver's threads. Some pools hand on only an Exception, and would wait for ever."""


class Budget:
    def __init__(self, limit: float = inf, cores: int = 1) -> None:
        self.limit = limit
        self.deadline = inf
        self.cores = cores
        """On which a solver may work."""
        self.spent = 0
        self.reported = 0
        """Of those spent, by `moframe.spend`."""
        self.closed = False
        """Once it is set, every request is denied."""
        self._allowed = inf
        self._lock = Lock()
        self._owner = get_ident()

    def start(self, seconds: float) -> None:
        self.deadline = clock() + seconds

    def exhausted(self, ending: Ending) -> Exhausted:
        return (Exhausted if get_ident() == self._owner else _ExhaustedElsewhere)(self, ending)

    @property
    def overdraft(self) -> int:
        """By which stored evaluations have taken it past its limit."""
        return int(max(self.spent - self.limit, 0))

    @property
    def remaining(self) -> float:
        return min(self.limit, self._allowed) - self.spent

    @property
    def seconds_left(self) -> float:
        return inf if self.deadline == inf else self.deadline - clock()

    def spend(self, evaluations: int) -> None:
        """All of them, or none."""
        self.take(evaluations, least=evaluations)

    def take(self, wanted: int, least: int = 1, *, timed: bool = True) -> int:
        """As many as are left of those wanted. An allowance gives all or none."""
        with self._lock:
            granted = min(wanted, self.limit - self.spent)
            if self.closed or (timed and sigterm.received):
                raise self.exhausted(Ending.INTERRUPT)
            if granted < least or granted > self._allowed - self.spent:
                raise self.exhausted(Ending.MAX_EVALUATIONS)
            if timed and self.deadline < inf and clock() > self.deadline:
                raise self.exhausted(Ending.TIME_LIMIT)
            self.spent += int(granted)
        return int(granted)

    def adjust(self, evaluations: int) -> None:
        """Add work that is done, whatever the limit, or give back some that was never done."""
        with self._lock:
            self.spent += evaluations

    @contextmanager
    def allowance(self, evaluations: float) -> Iterator[None]:
        """Leave the block quietly before it spends more than this."""
        outer = self._allowed
        self._allowed = own = min(outer, self.spent + evaluations)
        try:
            yield
        except Exhausted as stop:
            over = stop.ending is not Ending.MAX_EVALUATIONS or self.spent >= self.limit
            if stop.budget is not self or over or own >= min(outer, self.limit):
                raise
        finally:
            self._allowed = outer
