"""Where the user's function is called: in this process or in workers, with a journal or without."""

import pickle
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from moframe.errors import InputError, ModelError, MoframeError
from moframe.evaluation.journal import Journal, Lines
from moframe.evaluation.outcomes import (
    PATIENCE,
    Call,
    Evaluation,
    FailedEvaluation,
    Outcome,
    attempt,
    from_worker,
)
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, output_names, values_of
from moframe.problems.tolerances import breaks_inequality
from moframe.support.clock import clock
from moframe.support.inputs import Array

Store: TypeAlias = Callable[[int, Outcome], None]
"""Takes a call's index and its outcome. Any thread may call it."""
Indices: TypeAlias = Generator[int, None, None]


class Caller:
    """In this process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.stored: list[Evaluation] = []
        """What is paid for already, and need not be called again."""

    def run(self, X: Array, calls: Sequence[Call], store: Store, seconds: float) -> Indices:
        """Store each design's outcome as it ends, and yield its index, while the time lasts."""
        deadline = clock() + seconds
        for index, call in enumerate(calls):
            if clock() > deadline:
                return
            store(index, attempt(call, self.problem))
            yield index


class InWorkers(Caller):
    """In processes that can hang or die alone, here or on a Dask cluster."""

    def __init__(
        self, problem: Problem, jobs: int, scheduler: str | None, timeout: float | None
    ) -> None:
        from moframe.workers import dispatch, fingerprint, pool, shipping

        super().__init__(problem)
        dispatch.require_one_place(jobs, scheduler)
        self._packed = shipping.pack(problem, fingerprint.Fingerprint(problem), "The problem")
        self._timeout = None if timeout is None else float(timeout)
        program = pool.Program("moframe.evaluation.worker")
        self._dispatcher = dispatch.dispatcher(program, jobs, scheduler)

    def run(self, X: Array, calls: Sequence[Call], store: Store, seconds: float) -> Indices:
        from cloudpickle import dumps

        from moframe.workers.pool import WorkItem

        try:
            tasks = [WorkItem(self._packed, (dumps(call), self._timeout)) for call in calls]
        except Exception as error:
            raise InputError(f"A design cannot be sent to a worker process: {error}") from None
        if tasks:
            yield from self._dispatcher.run(
                tasks, lambda index, answer: store(index, self._outcome(answer)), seconds
            )

    def close(self) -> None:
        self._dispatcher.close()

    def _outcome(self, answer: Any) -> Outcome:
        from moframe.workers.pool import Lost

        if isinstance(answer, str):
            raise MoframeError(f"A worker cannot load the problem: {answer}.")
        if isinstance(answer, Lost):
            seconds = self._timeout if answer.timed_out else None
            cause = f"Its process ended: {answer.cause}."
            if answer.timed_out:
                cause = f"It was killed at its timeout of {seconds:g} s."
            return Outcome({}, FailedEvaluation(cause + _traceback(answer.trace)), seconds)
        pickled, description, seconds = answer
        if not description:
            return Outcome(pickle.loads(pickled), None, seconds)
        with suppress(Exception):  # not every error survives a pickle
            return Outcome({}, from_worker(pickle.loads(pickled), description), seconds)
        return Outcome({}, FailedEvaluation(description), seconds)


class Journalled(Caller):
    """Another caller, whose outcomes reach the disk as they end."""

    def __init__(self, inner: Caller, journal: Journal[Evaluation]) -> None:
        super().__init__(inner.problem)
        self._inner = inner
        self._journal = journal
        journal.keep_first(self._trusted(journal.stored))
        self.stored = list(journal.stored)

    def run(self, X: Array, calls: Sequence[Call], store: Store, seconds: float) -> Indices:
        def store_and_write(index: int, outcome: Outcome) -> None:
            store(index, outcome)
            # An error that ends the run must be mended, and then says nothing of the design.
            if not isinstance(outcome.error, ModelError):
                self._journal.append([Evaluation(X[index], outcome)])

        return self._inner.run(X, calls, store_and_write, seconds)

    def _trusted(self, stored: Sequence[Evaluation]) -> int:
        """How many to replay. Failures alone, or many at the end, were a bug that may be mended."""
        problem = self.problem
        objectives = output_names(problem)[: problem.n_obj]
        worked = 0
        for count, (_, (outputs, error, _)) in enumerate(stored, 1):
            if error is None and (
                all(isfinite(outputs[name]) for name in objectives)
                or breaks_inequality(sized := fitted(problem, outputs), values_of(sized, outputs))
            ):
                worked = count
        return len(stored) if worked and len(stored) - worked < PATIENCE else worked


@contextmanager
def opened_caller(
    problem: Problem,
    *,
    jobs: int | None,
    scheduler: str | None,
    timeout: float | None,
    journal: str | PathLike[str] | None,
) -> Iterator[Caller]:
    """The plainest that serves these arguments of `solve`."""
    with ExitStack() as stack:
        caller = Caller(problem)
        if not (jobs is None and scheduler is None and timeout is None):
            workers = InWorkers(problem, 1 if jobs is None else jobs, scheduler, timeout)
            caller = stack.enter_context(closing(workers))
        if journal is not None:
            caller = Journalled(
                caller, stack.enter_context(closing(Journal(journal, Lines(problem))))
            )
        yield caller


def _traceback(trace: str) -> str:
    """The user's frames in the main thread, which `faulthandler` lists last, and inside out."""
    frames = []
    for frame in re.finditer(r'  File "(.*)", line .*', trace.rpartition("Thread ")[2]):
        if Path(frame[1]).parts[-3:-2] == ("moframe",):
            break
        frames.append(frame[0])
    lines = ["", "Traceback (most recent call last):", *reversed(frames)]
    return "\n".join(lines) if frames else ""
