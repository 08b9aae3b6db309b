"""How far a run has come: by its points, or for a search by its evaluations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf

from moframe.evaluation.evaluator import Evaluator
from moframe.support.clock import clock


class Display(ABC):
    """A `progress` function that also hears of the evaluations."""

    @abstractmethod
    def __call__(self, done: int, total: int) -> None: ...

    @abstractmethod
    def tally(self, evaluations: int, failures: int, seconds_left: float) -> None:
        """The time is an estimate, and infinite while there is none."""


class Progress:
    def __init__(self, report: Callable[[int, int], None]) -> None:
        self._report, self._started = report, clock()
        self._display = report if isinstance(report, Display) else None
        self._done = self._total = self._evaluations = 0
        self._endless = False
        self._evaluator: Evaluator | None = None

    def expect(
        self, evaluator: Evaluator, points: int, evaluations: int = 0, endless: bool = False
    ) -> None:
        """If the number of points is `endless`, the total keeps ahead of those that are done."""
        self._evaluator, self._total, self._evaluations = evaluator, points, evaluations
        self._endless = endless

    def on_evaluation(self) -> None:
        if (evaluator := self._evaluator) is None:
            return
        ended = evaluator.budget.spent - evaluator.in_flight
        if self._evaluations:
            self._reach(round(self._total * ended / self._evaluations))
        if self._display:
            left = min(self._estimate(ended, evaluator.replayed), evaluator.budget.seconds_left)
            self._display.tally(ended, evaluator.failures.count, max(left, 0))

    def on_points(self, count: int) -> None:
        if not self._evaluations:
            self._total = max(self._total, 2 * (self._done + count) * self._endless)
            self._reach(self._done + count)

    def _estimate(self, ended: int, replayed: int) -> float:
        """Of the seconds left. Stored evaluations took no time, and say nothing of the pace."""
        done, left = self._done, self._total - self._done
        if self._evaluations:
            done, left = ended - replayed, self._evaluations - ended
        return (clock() - self._started) * left / done if done and left >= 0 else inf

    def _reach(self, done: int) -> None:
        if (done := min(done, self._total)) > self._done:
            self._done = done
            self._report(done, self._total)
