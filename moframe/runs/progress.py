"""How far a run has come: by its points, or for a search by its evaluations."""

from collections.abc import Callable

from moframe.evaluation.budget import Budget


class Progress:
    def __init__(self, report: Callable[[int, int], None], budget: Budget) -> None:
        self._report, self._budget = report, budget
        self._done = self._total = self._evaluations = 0

    def expect(self, points: int, evaluations: int = 0) -> None:
        self._total, self._evaluations = points, evaluations

    def on_evaluation(self) -> None:
        if self._evaluations:
            self._reach(round(self._total * self._budget.spent / self._evaluations))

    def on_points(self, count: int) -> None:
        if not self._evaluations:
            self._reach(self._done + count)

    def _reach(self, done: int) -> None:
        if (done := min(done, self._total)) > self._done:
            self._done = done
            self._report(done, self._total)
