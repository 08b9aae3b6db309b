"""How far a run has come: by its points, or for a search by its evaluations."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import inf

from moframe.runs.plan import Plan
from moframe.support.clock import clock

FIRST_STANDING = 0.5  # seconds, within which an easy model has points of its own to report
STANDING_PAUSE = 30  # times as long as the last look at the front took


class Display(ABC):
    """A `progress` function that also hears of the evaluations."""

    @abstractmethod
    def __call__(self, done: int, total: int) -> None: ...

    @abstractmethod
    def tally(self, evaluations: int, failures: int, seconds_left: float) -> None:
        """The time is an estimate, and infinite while there is none."""

    @abstractmethod
    def standing(self, points: int, error_bound: float | None, seconds_left: float) -> None:
        """Of an algebraic model's front so far. The time is that until the limit."""


class Progress:
    def __init__(self, report: Callable[[int, int], None], plan: Plan, *, open_ended: bool) -> None:
        self._report = report
        self._display = report if isinstance(report, Display) else None
        self._evaluator = plan.evaluator
        self._started = clock()
        self._done = 0
        self._final = 0
        """Of the points, those that the strategy has yielded."""
        self._next_standing = -inf if self._display else self._started + FIRST_STANDING
        self._total = plan.points if plan.parameters is None else len(plan.parameters)
        self._evaluations = (plan.max_evaluations or plan.usual_budget) if open_ended else 0
        self._endless = plan.all_points

    def on_evaluation(self) -> None:
        evaluator = self._evaluator
        ended = evaluator.budget.spent - evaluator.in_flight
        if self._evaluations:
            self._reach(round(self._total * ended / self._evaluations))
        if self._display:
            left = min(self._estimate(ended, evaluator.replayed), evaluator.budget.seconds_left)
            self._display.tally(ended, evaluator.failures.count, max(left, 0))

    def on_solve(self, so_far: Callable[[], tuple[int, float | None]]) -> None:
        """A hard model's points are final only at its end, so those that it has so far count."""
        if (started := clock()) < self._next_standing:
            return
        points, error_bound = so_far()
        if self._display:
            self._display.standing(points, error_bound, max(self._evaluator.budget.seconds_left, 0))
        else:
            self._reach(min(points, self._total - 1))
        self._next_standing = clock() + STANDING_PAUSE * (clock() - started)

    def on_points(self, count: int) -> None:
        if self._evaluations:
            return
        self._final += count
        if self._endless:  # the total keeps ahead of those that are done
            self._total = max(self._total, 2 * self._final)
        self._reach(self._final)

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
