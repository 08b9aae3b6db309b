"""Worker processes, kept from task to task, and replaced one by one.

Python's and Dask's own process pools cannot end a single task, and one death there fails others.
So a thread hands each task to a process of this pool.

A tether ends a worker and the programs that it starts with their run, however that ends. The worker
cannot see to that itself, as C code may hold its interpreter for hours.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from moframe.workers.child import ANSWER

REQUESTS_TO_END = {
    -getattr(signal, name, signal.SIGTERM) for name in ("SIGTERM", "SIGINT", "SIGHUP")
}
"""As exit codes. A scheduler or a shutdown sends them to every process, in any order."""
MOST_REQUESTS = 5  # during one task, from which it is taken to bring them about itself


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
    told_to_end: bool = False

    @property
    def timed_out(self) -> bool:
        return bool(re.search(r"^Timeout \(", self.trace, re.MULTILINE))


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
        deaths = requests = 0
        while deaths < self._program.attempts and requests < MOST_REQUESTS:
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
            if answer.told_to_end:
                requests += 1
            else:
                deaths += 1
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


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    class Tether:
        """A job object, whose processes Windows ends when its last handle is closed."""

        def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
            self._kernel = kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = wintypes.HANDLE
            self._job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of class 9, has its flags at byte 16.
            limits = (wintypes.DWORD * (36 if sys.maxsize > 2**32 else 28))()
            limits[4] = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            kernel.SetInformationJobObject(self._job, 9, limits, ctypes.sizeof(limits))
            kernel.AssignProcessToJobObject(self._job, wintypes.HANDLE(int(worker._handle)))

        def cut(self) -> None:
            self._kernel.CloseHandle(self._job)

else:
    APART: dict[str, Any] = {"start_new_session": True}
    """Options of Popen. Ctrl-C is for the parent, and one signal ends a worker's whole group."""

    class Tether:
        """A shell that reads a pipe of ours, and kills the worker's group when that closes."""

        def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
            self._group, self._shell = worker.pid, None
            with suppress(OSError):  # without a shell there is still the worker's own listener
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", f"read line; kill -9 -{worker.pid}"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **APART,
                )

        def cut(self) -> None:
            """Only once, as the group's number may then be reused."""
            with suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
            if self._shell:
                with self._shell:
                    self._shell.kill()


class _Worker:
    def __init__(self, program: Program) -> None:
        path = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", program.module],
            env=os.environ | dict(program.environment) | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **APART,
        )
        self._tether = Tether(self.process)
        self._shared: bytes | None = None
        self._killing = Lock()

    def perform(self, task: WorkItem) -> Any:
        process, words = self.process, b""
        assert process.stdin is not None and process.stdout is not None  # noqa: PT018
        news, self._shared = None if task.shared == self._shared else task.shared, task.shared
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((news, task.request), process.stdin)
            process.stdin.flush()
            for line in process.stdout:
                if line.endswith(ANSWER):
                    return pickle.load(process.stdout)
                words += line
                if line.startswith((b"Timeout (", b"Fatal Python error")):
                    break  # a program that it has forked may keep the channel open
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)  # for it to finish its traceback
        self.kill()
        trace, code = (words + process.stdout.read()).decode(errors="replace"), process.wait()
        cause = str(signal.strsignal(-code)) if code < 0 else f"exit code {code}"
        return Lost(cause, trace, told_to_end=code in REQUESTS_TO_END)

    def kill(self) -> None:
        """With whatever programs it has started."""
        if self._killing.acquire(blocking=False):  # and never released
            self._tether.cut()
        self.process.kill()

    def end(self) -> None:
        self.kill()
        with suppress(OSError), self.process:  # which closes the pipes, and waits
            pass
