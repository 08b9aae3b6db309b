"""Where the user's function is called: in this process or in workers, with a journal or without."""

import pickle
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from moframe.errors import InputError, ModelError, MoframeError
from moframe.evaluation.evaluation_journal import EvaluationJournal
from moframe.evaluation.journal import Kind
from moframe.evaluation.outcomes import (
    Call,
    Evaluation,
    FailedEvaluation,
    Outcome,
    attempt,
    call_at,
    from_worker,
)
from moframe.problems.base import Problem
from moframe.support.clock import clock
from moframe.support.inputs import Array
from moframe.support.signals import sigterm

NOTICEABLE = 2.0  # seconds by which idle workers have lengthened a run

Order: TypeAlias = tuple[Array, Call]
"""A design, and how to evaluate it."""
Store: TypeAlias = Callable[[int, Outcome], None]
"""Takes an order's index and its outcome. Any thread may call it."""
Indices: TypeAlias = Generator[int, None, None]


class Caller:
    """In this process."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.stored: list[Evaluation] = []
        """What is paid for already, and need not be called again."""

    def run(self, orders: Iterable[Order], store: Store, seconds: float) -> Indices:
        """Store each order's outcome as it ends, and yield its index, while the time lasts.

        An iterator is drawn on only when its next order can start at once.
        """
        deadline = clock() + seconds
        for index, (_, call) in enumerate(orders):
            if clock() > deadline:
                return
            store(index, attempt(call, self.problem))
            yield index

    def call(self, x: Array, seconds: float) -> Outcome | None:
        """None if the time runs out."""
        outcomes: dict[int, Outcome] = {}
        list(self.run([(x, call_at(x))], outcomes.__setitem__, seconds))
        return outcomes.get(0)

    def remarks(self) -> list[str]:
        """For the user, at the end of the run."""
        return []


class InWorkers(Caller):
    """In processes that can hang or die alone, here or on a Dask cluster."""

    def __init__(
        self, problem: Problem, jobs: int, scheduler: str | None, timeout: float | None
    ) -> None:
        from moframe.workers import dispatch, fingerprint, pool, shipping

        super().__init__(problem)
        dispatch.require_one_place(jobs, scheduler)
        packed = shipping.pack(problem, fingerprint.Fingerprint(problem), "The problem")
        self._shared = pickle.dumps((list(map(str, sys.argv)), packed))
        self._busy = self._idle = self._lost = 0.0
        """Seconds: of all workers together, and of the run through their idling."""
        self._timeout = None if timeout is None else float(timeout)
        program = pool.Program("moframe.evaluation.worker")
        self._dispatcher = dispatch.dispatcher(program, jobs, scheduler)

    def run(self, orders: Iterable[Order], store: Store, seconds: float) -> Indices:
        tasks, durations = (self._task(call) for _, call in orders), list[float]()

        def store_outcome(index: int, answer: Any) -> None:
            store(index, outcome := self._outcome(answer))
            durations.append(outcome.seconds or 0.0)

        if isinstance(orders, Iterator):
            yield from self._dispatcher.run(tasks, store_outcome, seconds)
        elif batch := list(tasks):
            yield from self._dispatcher.run(batch, store_outcome, seconds)
            if (workers := self._dispatcher.workers()) > 1 and durations:
                idle = max(workers * max(durations) - sum(durations), 0)
                self._idle += idle
                self._lost += idle / workers
        self._busy += sum(durations)

    def remarks(self) -> list[str]:
        if self._idle < self._busy or self._lost < NOTICEABLE:
            return []
        return [
            f"The workers were idle {self._idle / (self._idle + self._busy):.0%} of the time, "
            "waiting for the slowest call of each batch; with asynchronous=True a search keeps "
            "them busy, but does not repeat exactly."
        ]

    def close(self) -> None:
        self._dispatcher.close()

    def _task(self, call: Call) -> Any:
        from cloudpickle import dumps

        from moframe.workers.pool import WorkItem

        try:
            return WorkItem(self._shared, (dumps(call), self._timeout))
        except Exception as error:
            raise InputError(f"A design cannot be sent to a worker process: {error}") from None

    def _outcome(self, answer: Any) -> Outcome:
        from moframe.workers.pool import Lost

        if answer is None:
            raise KeyboardInterrupt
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

    def __init__(self, inner: Caller, journal: EvaluationJournal) -> None:
        super().__init__(inner.problem)
        self._inner = inner
        self._journal = journal
        self.stored = journal.of(Kind.PAID)

    def run(self, orders: Iterable[Order], store: Store, seconds: float) -> Indices:
        designs: list[Array] = []

        def store_and_write(index: int, outcome: Outcome) -> None:
            store(index, outcome)
            # An error that ends the run, or that its end brings about, says nothing of the design.
            if not (isinstance(outcome.error, ModelError) or (outcome.error and sigterm.received)):
                self._journal.add(Kind.PAID, [Evaluation(designs[index], outcome)])

        def noted() -> Iterator[Order]:
            for x, call in orders:
                designs.append(x)
                yield x, call

        passed_on = noted() if isinstance(orders, Iterator) else list(noted())
        return self._inner.run(passed_on, store_and_write, seconds)

    def remarks(self) -> list[str]:
        return self._inner.remarks()


def _traceback(trace: str) -> str:
    """The user's frames in the main thread, which `faulthandler` lists last, and inside out."""
    frames = []
    for frame in re.finditer(r'  File "(.*)", line .*', trace.rpartition("Thread ")[2]):
        if Path(frame[1]).parts[-3:-2] == ("moframe",):
            break
        frames.append(frame[0])
    lines = ["", "Traceback (most recent call last):", *reversed(frames)]
    return "\n".join(lines) if frames else ""
