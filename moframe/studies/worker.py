"""The process in which runs happen, so that one can hang or die without taking others along.

Assignments come pickled on standard input. Each answer is a NUL and a pickled file or complaint.
Anything else on that channel is the last word of `faulthandler`, whose watchdog works even while a
solver holds the interpreter.
"""

import faulthandler
import os
import pickle
import platform
import queue
import random
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numba.core import event

from moframe.errors import InputError, MoframeWarning
from moframe.fronts.front import encode
from moframe.solving import solve
from moframe.studies.folder import encode_run
from moframe.studies.imports import WrappingFinder
from moframe.studies.sources import Home, home_of, plugin_packages, source_digest
from moframe.support.clock import clock

LONGEST_PAUSE = 900  # seconds
LIBRARIES = ("moframe", "numpy", "scipy", "numba", "pymoo")


class Watchdog(event.Listener):  # type: ignore[misc]
    """It ends the process at a deadline on the clock, which it stops to compile and import."""

    def __init__(self, channel: BinaryIO) -> None:
        self.channel, self.deadline = channel, np.inf
        event.register("numba:compiler_lock", self)
        sys.meta_path.insert(0, WrappingFinder(self.paused))

    def watch(self, seconds: float) -> None:
        self.deadline = clock() + seconds
        self._arm(seconds)

    def on_start(self, _: object) -> None:
        clock.pause()
        if clock.pauses == 1:
            self._arm(LONGEST_PAUSE)

    def on_end(self, _: object) -> None:
        clock.resume()
        if not clock.pauses:
            self._arm(self.deadline - clock())

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.on_start(None)
        try:
            yield
        finally:
            self.on_end(None)

    def _arm(self, seconds: float) -> None:
        faulthandler.dump_traceback_later(
            min(max(seconds, 1e-3), 1e8), file=self.channel, exit=True
        )


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a solver may print
    if sys.platform != "win32":  # a solver's own children must not keep the channel open
        os.register_at_fork(after_in_child=lambda: os.dup2(2, answers.fileno()))
    # `solve` would take it for Ctrl-C, and hand in a partial front as a finished run.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    faulthandler.enable(answers, all_threads=False)
    watchdog, assignments = Watchdog(answers), queue.SimpleQueue[Any]()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                assignments.put(pickle.load(requests))
        os._exit(0)  # the study is gone, however it went

    threading.Thread(target=listen, daemon=True).start()
    while True:
        problem, method, settings, timeout, sources = assignments.get()
        watchdog.watch(LONGEST_PAUSE)
        content: bytes | str
        try:
            _require(sources)
            posed, arguments = pickle.loads(problem), pickle.loads(method)
        except Exception as error:  # no fault of the method's, so it must not become its result
            content = f"{type(error).__name__}: {error}"
        else:
            content = perform(posed, arguments, settings, timeout, watchdog)
        watchdog.watch(np.inf)
        answers.write(b"\0" + pickle.dumps(content))
        answers.flush()


@cache
def _require(sources: tuple[tuple[str, str], ...]) -> None:
    for package, digest in sources:
        if source_digest(package) != digest:
            raise ImportError(f"{package} is missing there, or is not the study's version")


def perform(
    posed: object, arguments: dict[str, Any], settings: dict[str, Any], timeout: float,
    watchdog: Watchdog,
) -> bytes:  # fmt: skip
    record: dict[str, Any] = {"settings": settings, "versions": _versions()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MoframeWarning)
        try:
            # For solvers that draw from the global generators.
            random.seed(seed := settings.get("seed", 0))
            np.random.seed(seed % 2**32)  # noqa: NPY002
            watchdog.watch(timeout)
            started = clock()
            front = solve(posed, **arguments, **settings)
            seconds = clock() - started
        except InputError as error:
            return encode_run(record | {"status": "refused", "reason": str(error)})
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error} ({_place(error)})"
            record |= {"status": "crashed", "reason": reason, "traceback": traceback.format_exc()}
            return encode_run(record)
    said = dict.fromkeys(str(w.message) for w in caught if w.category is MoframeWarning)
    record |= {
        "status": "finished", "reason": " ".join(said), "solver": front.solver,
        "partial": front.partial, "evaluations": int(front.evaluations), "seconds": seconds,
        "error_bound": front.error_bound, "F": front.F.tolist(),
    }  # fmt: skip
    return encode_run(record, encode(front))


def _place(error: BaseException) -> str:
    """The innermost line of the user's own code, if there is one."""
    frames = list(traceback.walk_tb(error.__traceback__))[1:]
    own = [f for f in frames if home_of(f[0].f_globals.get("__name__", "")) is not Home.LIBRARY]
    frame, line = (own or frames)[-1]
    return f"{Path(frame.f_code.co_filename).name}, line {line}"


@cache
def _versions() -> dict[str, str]:
    names = dict.fromkeys([*LIBRARIES, *sorted(plugin_packages().values())])
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


if __name__ == "__main__":
    serve()
