"""The process in which runs happen, so that one can hang or die without taking others along."""

import os
import pickle
import platform
import random
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

from moframe.errors import InputError, MoframeWarning
from moframe.fronts.front import encode
from moframe.problems.base import Problem
from moframe.runs.request import Request
from moframe.solving import carry_out
from moframe.studies.folder import encode_run
from moframe.studies.imports import WrappingFinder
from moframe.studies.trace import Trace
from moframe.support.clock import clock
from moframe.workers.child import Parent
from moframe.workers.sources import Home, home_of, plugin_packages, source_digest

LONGEST_PAUSE = 900  # seconds
LIBRARIES = ("moframe", "numpy", "scipy", "numba", "pymoo")


class Watchdog(event.Listener):  # type: ignore[misc]
    """It ends the process at a deadline on the clock, which it stops to compile and import."""

    def __init__(self, parent: Parent) -> None:
        self._arm, self.deadline = parent.exit_after, np.inf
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


def serve() -> None:
    parent = Parent()
    # `solve` would take it for Ctrl-C, and hand in a partial front as a finished run.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    parent.serve(partial(_answer, Watchdog(parent)))


def _answer(watchdog: Watchdog, problem: bytes, request: Any) -> bytes | str:
    """The run's file, or a complaint."""
    method, settings, timeout, sources = request
    watchdog.watch(LONGEST_PAUSE)
    try:
        _require(sources)
        posed, arguments = pickle.loads(problem), pickle.loads(method)
    except Exception as error:  # no fault of the method's, so it must not become its result
        return f"{type(error).__name__}: {error}"
    content = perform(posed, arguments, settings, timeout, watchdog)
    watchdog.watch(np.inf)
    return content


@cache
def _require(sources: tuple[tuple[str, str], ...]) -> None:
    for package, digest in sources:
        if source_digest(package) != digest:
            raise ImportError(f"{package} is missing there, or is not the study's version")


def perform(
    posed: Problem, arguments: dict[str, Any], settings: dict[str, Any], timeout: float,
    watchdog: Watchdog,
) -> bytes:  # fmt: skip
    record: dict[str, Any] = {"settings": settings, "versions": _versions()}
    trace = Trace()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MoframeWarning)
        try:
            # For solvers that draw from the global generators.
            random.seed(seed := settings.get("seed", 0))
            np.random.seed(seed % 2**32)  # noqa: NPY002
            watchdog.watch(timeout)
            started = clock()
            front = carry_out(posed, Request(**arguments, **settings, unaided=True), trace.follow)
            seconds = clock() - started
        except InputError as error:
            return encode_run(record | {"status": "refused", "reason": str(error)})
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error} ({_place(error)})"
            record |= {"status": "crashed", "reason": reason, "traceback": traceback.format_exc()}
            return encode_run(record)
    said = dict.fromkeys(str(w.message) for w in caught if w.category is MoframeWarning)
    front.partial &= not trace.open_ended  # a search is meant to spend its budget, however small
    record |= {
        "status": "finished", "reason": " ".join(said), "solver": front.solver,
        "partial": front.partial, "evaluations": int(front.evaluations), "seconds": seconds,
        "error_bound": front.error_bound, "F": front.F.tolist(),
        "plans_by_budget": trace.plans_by_budget,
    }  # fmt: skip
    return encode_run(record, encode(front), trace.improvements(front))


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
