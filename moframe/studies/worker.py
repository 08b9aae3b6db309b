"""The process in which runs happen, so that one can hang or die without taking others along.

Jobs come pickled on standard input. Each answer is a NUL and a pickled file. Anything else on that
channel is the last word of `faulthandler`, whose watchdog works even while a solver holds the
interpreter.
"""

import builtins
import faulthandler
import os
import pickle
import platform
import queue
import random
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numba.core import event

from moframe.clock import clock
from moframe.errors import InputError, MoframeWarning
from moframe.fronts.storage import encode
from moframe.search.solve import solve
from moframe.studies.folder import encode_run

LONGEST_PAUSE = 900  # seconds
LIBRARIES = ("moframe", "numpy", "scipy", "numba", "pymoo")


class Watchdog(event.Listener):  # type: ignore[misc]
    """It ends the process at a deadline on the clock, which it stops to compile and import."""

    def __init__(self, channel: BinaryIO) -> None:
        self.channel, self.deadline = channel, np.inf
        event.register("numba:compiler_lock", self)
        self._import, builtins.__import__ = builtins.__import__, self._timed_import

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

    def _arm(self, seconds: float) -> None:
        faulthandler.dump_traceback_later(
            min(max(seconds, 1e-3), 1e8), file=self.channel, exit=True
        )

    def _timed_import(self, name: str, *arguments: Any, **options: Any) -> Any:
        if name in sys.modules or threading.current_thread() is not threading.main_thread():
            return self._import(name, *arguments, **options)
        self.on_start(None)
        try:
            return self._import(name, *arguments, **options)
        finally:
            self.on_end(None)


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a solver may print
    if sys.platform != "win32":  # a solver's own children must not keep the channel open
        os.register_at_fork(after_in_child=lambda: os.dup2(2, answers.fileno()))
    faulthandler.enable(answers, all_threads=False)
    watchdog, jobs = Watchdog(answers), queue.SimpleQueue[Any]()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(requests))
        os._exit(0)  # the study is gone, however it went

    threading.Thread(target=listen, daemon=True).start()
    while True:
        problem, method, settings, timeout = jobs.get()
        content = perform(problem, method, settings, timeout, watchdog)
        watchdog.watch(np.inf)
        answers.write(b"\0" + pickle.dumps(content))
        answers.flush()


def perform(
    problem: bytes, method: bytes, settings: dict[str, Any], timeout: float, watchdog: Watchdog
) -> bytes:
    record: dict[str, Any] = {"settings": settings, "versions": _versions()}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MoframeWarning)
        try:
            watchdog.watch(LONGEST_PAUSE)
            posed, arguments = pickle.loads(problem), pickle.loads(method)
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
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            reason = f"{type(error).__name__}: {error} ({where})"
            return encode_run(record | {"status": "crashed", "reason": reason})
    said = dict.fromkeys(str(w.message) for w in caught if w.category is MoframeWarning)
    record |= {
        "status": "finished", "reason": " ".join(said), "solver": front.solver,
        "partial": front.partial, "evaluations": int(front.evaluations), "seconds": seconds,
        "error_bound": front.error_bound, "F": front.F.tolist(),
    }  # fmt: skip
    return encode_run(record, encode(front))


@cache
def _versions() -> dict[str, str]:
    plugins = {point.dist.name for point in metadata.entry_points(group="moframe") if point.dist}
    names = dict.fromkeys([*LIBRARIES, *sorted(plugins)])
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


if __name__ == "__main__":
    serve()
