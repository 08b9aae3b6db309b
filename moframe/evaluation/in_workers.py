"""Calls of the user's function in worker processes, here or on a Dask cluster."""

import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from moframe.errors import InputError, MoframeError
from moframe.evaluation.failures import FailedEvaluation, from_worker
from moframe.evaluation.outcomes import Call, Outcome
from moframe.problems.base import Problem
from moframe.workers.dispatch import Indices, dispatcher, require_one_place
from moframe.workers.fingerprint import Fingerprint
from moframe.workers.pool import Lost, Program, Task
from moframe.workers.shipping import pack

PROGRAM = Program("moframe.evaluation.worker")


class Workers:
    def __init__(
        self, problem: Problem, jobs: int, scheduler: str | None, timeout: float | None
    ) -> None:
        require_one_place(jobs, scheduler)
        self._problem = pack(problem, Fingerprint(problem), "The problem")
        self._timeout = None if timeout is None else float(timeout)
        self._dispatcher = dispatcher(PROGRAM, jobs, scheduler)

    def run(
        self, calls: Sequence[Call], store: Callable[[int, Outcome], None], seconds: float
    ) -> Indices:
        """As `Dispatcher.run` does."""
        try:
            tasks = [Task(self._problem, (cloudpickle.dumps(c), self._timeout)) for c in calls]
        except Exception as error:
            raise InputError(f"A design cannot be sent to a worker process: {error}") from None
        return self._dispatcher.run(
            tasks, lambda index, answer: store(index, self._outcome(answer)), seconds
        )

    def close(self) -> None:
        self._dispatcher.close()

    def _outcome(self, answer: Any) -> Outcome:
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


def _traceback(trace: str) -> str:
    """The user's frames in the main thread, which `faulthandler` lists last, and inside out."""
    frames = []
    for frame in re.finditer(r'  File "(.*)", line .*', trace.rpartition("Thread ")[2]):
        if Path(frame[1]).parts[-3:-2] == ("moframe",):
            break
        frames.append(frame[0])
    lines = ["", "Traceback (most recent call last):", *reversed(frames)]
    return "\n".join(lines) if frames else ""
