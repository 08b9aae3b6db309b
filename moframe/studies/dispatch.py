"""Getting a study's assignments done by workers, and storing what comes of each."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from moframe.errors import MoframeError
from moframe.studies.agenda import Assignment, Job
from moframe.studies.folder import Folder, encode_run
from moframe.workers.dispatch import Indices, dispatcher
from moframe.workers.pool import Lost, Program, Task

THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")  # one each, so that results and times compare
PROGRAM = Program(
    "moframe.studies.worker",
    environment=tuple((f"{library}_NUM_THREADS", "1") for library in THREADS),
    attempts=2,  # a worker may die for a passing reason
)


def perform(
    assignments: Sequence[Assignment], folder: Folder, jobs: int, scheduler: str | None
) -> Indices:
    """It yields once for each run that it has stored."""
    for index, (_, key, work) in enumerate(assignments):
        if not isinstance(work, Job):
            folder.store(key, work())
            yield index
    waiting = [(key, work) for _, key, work in assignments if isinstance(work, Job)]
    if not (tasks := [Task(job.problem, job[1:]) for _, job in waiting]):
        return

    def store(index: int, answer: bytes | str | Lost) -> None:
        if isinstance(answer, str):
            raise MoframeError(f"A worker cannot load the study: {answer}.")
        key, job = waiting[index]
        folder.store(key, _lost_run(answer, job.timeout) if isinstance(answer, Lost) else answer)

    with closing(dispatcher(PROGRAM, min(jobs, len(tasks)), scheduler)) as workers:
        yield from workers.run(tasks, store)


def _lost_run(lost: Lost, timeout: float) -> bytes:
    if lost.timed_out:
        reason = f"It was killed after {timeout:g} s{_place(lost.trace)}."
        return encode_run({"status": "timed out", "reason": reason, "timeout": timeout})
    reason = f"Its process ended: {lost.cause}{_place(lost.trace)}."
    return encode_run({"status": "died", "reason": reason})


def _place(trace: str) -> str:
    """The innermost line of the main thread, which comes last."""
    frame = re.search(r'File "(.*)", line (\d+)', trace.rpartition("Thread ")[2])
    return f", at {Path(frame[1]).name}, line {frame[2]}" if frame else ""
