"""Worker processes, kept from task to task, and replaced one by one.

joblib's and Dask's own process pools cannot end a single task, and one death there fails others.
So one of their threads hands each task to a process of this pool.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from moframe.workers.child import ANSWER


class Program(NamedTuple):
    """What the workers run."""

    module: str
    """It calls `Parent.serve`."""
    environment: tuple[tuple[str, str], ...] = ()
    attempts: int = 1
    """How many workers may die of one task before it counts as lost."""


class WorkItem(NamedTuple):
    shared: bytes
    """What many tasks have in common. It is sent to each worker once."""
    request: Any
    """Of built-in types, since a thread of the worker unpickles it."""


class Lost(NamedTuple):
    """The answer to a task whose process has ended."""

    cause: str
    trace: str = ""
    """Where its threads were, in the words of `faulthandler`."""

    @property
    def timed_out(self) -> bool:
        return self.trace.startswith("Timeout")


class Closed(Exception):
    """The pool was closed during a task, which says nothing about that task."""


class ProcessPool:
    """Any thread may `perform`. The pool grows to as many workers as there are such threads."""

    def __init__(self, program: Program) -> None:
        self._program, self._lock, self.closed = program, Lock(), False
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def start(self, count: int) -> None:
        """Ahead of need, so that all of them load Python side by side."""
        with self._lock:
            while not self.closed and len(self._idle) + len(self._busy) < count:
                self._idle.insert(0, _Worker(self._program))

    def perform(self, task: WorkItem) -> Any:
        """The worker's answer, or Lost."""
        for _ in range(self._program.attempts):
            worker = self._take()
            answer = worker.perform(task)
            with self._lock:
                self._busy.remove(worker)
                if not (self.closed or isinstance(answer, Lost)):
                    self._idle.append(worker)
                    return answer
            worker.end()
            if self.closed:
                raise Closed
            if answer.timed_out:
                break
        return answer

    def end_idle(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.kill()
        for worker in idle:
            worker.end()

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for worker in self._busy:
                worker.kill()
                worker.process.wait()  # its thread closes the pipes
        self.end_idle()

    def _take(self) -> "_Worker":
        with self._lock:
            if self.closed:
                raise Closed
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().end()  # that death is not this task's doing
            worker = self._idle.pop() if self._idle else _Worker(self._program)
            self._busy.add(worker)
            return worker


class _Worker:
    def __init__(self, program: Program) -> None:
        path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", program.module],
            env=os.environ | dict(program.environment) | {"PYTHONPATH": path},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the parent, and one signal ends the whole group
        )  # fmt: skip
        self._shared: bytes | None = None
        self._killed = False

    def perform(self, task: WorkItem) -> Any:
        process, mark = self.process, b""
        assert process.stdin is not None and process.stdout is not None  # noqa: PT018
        news, self._shared = None if task.shared == self._shared else task.shared, task.shared
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((news, task.request), process.stdin)
            process.stdin.flush()
            if (mark := process.stdout.read(1)) == ANSWER:
                return pickle.load(process.stdout)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)  # for it to finish its traceback
        self.kill()
        trace, code = (mark + process.stdout.read()).decode(errors="replace"), process.wait()
        return Lost(str(signal.strsignal(-code)) if code < 0 else f"exit code {code}", trace)

    def kill(self) -> None:
        """With whatever programs it has started. Only once, as its number may then be reused."""
        if not self._killed and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self._killed = True
        self.process.kill()

    def end(self) -> None:
        self.kill()
        with suppress(OSError), self.process:  # which closes the pipes, and waits
            pass
