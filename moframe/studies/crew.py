"""Worker processes, kept from run to run, and replaced one by one.

joblib's own process pool cannot end a single task, and one death there fails every task in it. So
joblib's threads, or Dask's, each hand their assignment to a process of ours.
"""

import os
import pickle
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from moframe.errors import MoframeError
from moframe.studies.agenda import Assignment
from moframe.studies.folder import encode_run

THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")  # one each, so that results and times compare


class Stopped(Exception):
    """The crew was dismissed during a run, which says nothing about that run."""


class Crew:
    def __init__(self) -> None:
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self._all: set[subprocess.Popen[bytes]] = set()
        self._dismissed = False

    def perform(self, assignment: Assignment) -> bytes:
        """The run's file. A worker may die for a passing reason, so a second one may try."""
        for _ in range(2):
            worker = self._worker()
            assert worker.stdin is not None and worker.stdout is not None  # noqa: PT018
            mark = b""
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                pickle.dump(assignment[1:], worker.stdin)
                worker.stdin.flush()
                if (mark := worker.stdout.read(1)) == b"\0":
                    content: bytes | str = pickle.load(worker.stdout)
                    self._idle.put(worker)
                    if isinstance(content, str):
                        raise MoframeError(f"A worker cannot load the study: {content}.")
                    return content
            with suppress(subprocess.TimeoutExpired):
                worker.wait(5)
            self._end(worker)
            last_words = (mark + worker.stdout.read()).decode(errors="replace")
            worker.communicate()
            if self._dismissed:
                raise Stopped
            if last_words.startswith("Timeout"):
                reason = f"It was killed after {assignment.timeout:g} s{_place(last_words)}."
                return encode_run(
                    {"status": "timed out", "reason": reason, "timeout": assignment.timeout}
                )
        code = worker.returncode
        how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return encode_run(
            {"status": "died", "reason": f"Its process ended: {how}{_place(last_words)}."}
        )

    def dismiss(self) -> None:
        self._dismissed = True
        for worker in list(self._all):
            self._end(worker)
        while not self._idle.empty():
            self._idle.get().communicate()

    def _worker(self) -> "subprocess.Popen[bytes]":
        if self._dismissed:
            raise Stopped
        with suppress(Empty):
            return self._idle.get_nowait()
        settings = {f"{library}_NUM_THREADS": "1" for library in THREADS}
        settings["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path)
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "moframe.studies.worker"], env=os.environ | settings,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C would make it hand in a partial front
        )  # fmt: skip
        self._all.add(worker)
        return worker

    def _end(self, worker: "subprocess.Popen[bytes]") -> None:
        """With whatever programs its solver has started."""
        if worker in self._all and sys.platform != "win32":
            with suppress(OSError):
                os.killpg(worker.pid, signal.SIGKILL)
        worker.kill()
        self._all.discard(worker)


def _place(trace: str) -> str:
    """The innermost line of the main thread, which comes last."""
    frame = re.search(r'File "(.*)", line (\d+)', trace.rpartition("Thread ")[2])
    return f", at {Path(frame[1]).name}, line {frame[2]}" if frame else ""
