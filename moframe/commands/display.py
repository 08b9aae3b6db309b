"""The progress line of `moframe solve`."""

from datetime import timedelta
from math import inf
from typing import Self

from moframe.runs.progress import Display


class ProgressLine(Display):
    """It appears only at the first news, so that a refusal stays one line."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = "Solving", BarColumn(20), TimeElapsedColumn(), "{task.description}"
        self._bar = Progress(*columns, console=Console(stderr=True))
        self._task = self._bar.add_task("")

    def __call__(self, done: int, total: int) -> None:
        self._bar.start()
        self._bar.update(self._task, completed=done, total=total)

    def tally(self, evaluations: int, failures: int, seconds_left: float) -> None:
        text = f"{evaluations:,} evaluations, {failures:,} failed"
        if seconds_left < inf:
            text += f", {timedelta(seconds=round(min(seconds_left, 1e9)))} left"
        self._bar.start()
        self._bar.update(self._task, description=text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:  # a front may need fewer points
            self._bar.update(self._task, total=self._bar.tasks[0].completed)
        if self._bar.live.is_started:
            self._bar.stop()
