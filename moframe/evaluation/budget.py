"""A run's evaluations and seconds. Any thread may draw on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from threading import Lock, get_ident

from moframe.support.clock import clock


class Exhausted(BaseException):
    """Ends a run. Like KeyboardInterrupt, it must pass through a solver's `except Exception`."""

    def __init__(self, budget: "Budget") -> None:
        self.budget = budget


class _ExhaustedElsewhere(Exhausted, Exception):
    """For a solver's threads. Some pools hand on only an Exception, and would wait for ever."""


class Budget:
    def __init__(self, limit: float = inf, cores: int = 1) -> None:
        self.cores = cores
        """On which a solver may work."""
        self.limit, self.deadline, self.spent = limit, inf, 0
        self.reported = 0
        """Of those spent, by `moframe.spend`."""
        self.closed = False
        """Once it is set, every request is denied."""
        self._allowed, self._lock, self._owner = inf, Lock(), get_ident()

    def start(self, seconds: float) -> None:
        self.deadline = clock() + seconds

    def exhausted(self) -> Exhausted:
        return (Exhausted if get_ident() == self._owner else _ExhaustedElsewhere)(self)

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
            if (
                granted < least
                or granted > self._allowed - self.spent
                or self.closed
                or (timed and self.deadline < inf and clock() > self.deadline)
            ):
                raise self.exhausted()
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
            over = self.closed or self.spent >= self.limit or self.seconds_left < 0
            if stop.budget is not self or over or own >= min(outer, self.limit):
                raise
        finally:
            self._allowed = outer
