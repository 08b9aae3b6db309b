"""What serves a costly function's run: workers, a journal on disk, and known designs."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from math import inf, isfinite
from os import PathLike
from typing import TYPE_CHECKING

from moframe.errors import ModelError
from moframe.evaluation.budget import Budget
from moframe.evaluation.failures import PATIENCE
from moframe.evaluation.journal_file import JournalFile
from moframe.evaluation.known import read_known
from moframe.evaluation.outcomes import Call, Evaluation, Outcome, attempt
from moframe.problems.base import Problem
from moframe.problems.named_outputs import output_names
from moframe.support.inputs import require_positive

if TYPE_CHECKING:
    from moframe.evaluation.in_workers import Workers


class Facilities:
    def __init__(
        self, problem: Problem, jobs: int | None, scheduler: str | None, timeout: float | None,
        journal: str | PathLike[str] | None, known: object,
    ) -> None:  # fmt: skip
        if timeout is not None:
            require_positive(timeout, "timeout")
        self._problem, self.known = problem, read_known(known, problem)
        self._workers: Workers | None = None
        self._file: JournalFile | None = None
        self.stored: list[Evaluation] = []
        """What is paid for, and need not be called again."""
        with ExitStack() as stack:
            if not (jobs is None and scheduler is None and timeout is None):
                from moframe.evaluation import in_workers

                count = 1 if jobs is None else jobs
                self._workers = in_workers.Workers(problem, count, scheduler, timeout)
                stack.callback(self._workers.close)
            if journal is not None:
                self._file = JournalFile(journal, problem)
                stack.callback(self._file.close)
                self._file.keep_first(self._trusted(self._file.stored))
                self.stored = self._file.stored
            self._resources = stack.pop_all()

    @property
    def idle(self) -> bool:
        """Whether a call is as well made without them."""
        return self._workers is None and self._file is None

    def run(
        self, calls: Sequence[Call], store: Callable[[int, Outcome], None], budget: Budget,
        timed: bool,
    ) -> Generator[int, None, None]:  # fmt: skip
        """Store each call's outcome as it ends, and yield its index, while the time lasts."""
        if self._workers and calls:
            yield from self._workers.run(calls, store, budget.seconds_left if timed else inf)
            return
        for index, call in enumerate(calls):
            if timed and budget.seconds_left < 0:
                return
            store(index, attempt(call, self._problem))
            yield index

    def write(self, evaluation: Evaluation) -> None:
        """An error that ends the run must be mended, and then says nothing of the design."""
        if self._file and not isinstance(evaluation.outcome.error, ModelError):
            self._file.append([evaluation])

    def close(self) -> None:
        self._resources.close()

    def _trusted(self, stored: Sequence[Evaluation]) -> int:
        """How many to replay. Failures alone, or many at the end, were a bug that may be mended."""
        objectives = output_names(self._problem)[: self._problem.n_obj]
        worked = 0
        for count, (_, (outputs, error, _)) in enumerate(stored, 1):
            if error is None and all(isfinite(outputs[name]) for name in objectives):
                worked = count
        return len(stored) if worked and len(stored) - worked < PATIENCE else worked
