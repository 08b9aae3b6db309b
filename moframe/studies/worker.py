"""The process in which runs happen, so that one can hang or die without taking others along."""

import os
import pickle
import platform
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from traceback import walk_stack
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numba.core import event

from moframe.studies.trial import Settings, perform
from moframe.support.clock import clock
from moframe.workers.child import Parent
from moframe.workers.sources import (
    Home,
    file_digest,
    home_of,
    libraries_in_use,
    library_stamp,
    plugin_packages,
    source_digest,
    users_file,
)

Context: TypeAlias = Callable[[], AbstractContextManager[None]]

LONGEST_PAUSE = 900  # seconds
LIBRARIES = ("moframe", "numpy", "scipy", "numba", "pymoo")  # whose versions the report shows
UNSEEN = {
    "subprocess.Popen": "starts a program",
    "os.system": "starts a program",
    "os.posix_spawn": "starts a program",
    "os.spawn": "starts a program",
    "socket.connect": "asks a server",
    "sqlite3.connect": "opens a database",
}
"""Python's audit events after which a run may depend on anything."""


def serve() -> None:
    parent = Parent()
    # `solve` would take it for Ctrl-C, and hand in a partial front as a finished run.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    _stamp("moframe")  # of the code that has just been loaded
    parent.serve(partial(_answer, Watchdog(parent), Auditor()))


def _answer(watchdog: "Watchdog", auditor: "Auditor", posed: bytes, request: Any) -> bytes | str:
    """The run's file, or a complaint."""
    method, values, timeout, sources = request
    settings = Settings(*values)
    watchdog.watch(LONGEST_PAUSE)
    try:
        _require(sources)
        problem, arguments = pickle.loads(posed), pickle.loads(method)
    except Exception as error:  # no fault of the method's, so it must not become its result
        return f"{type(error).__name__}: {error}"
    watchdog.watch(timeout)
    with auditor.watching(posed, method):
        record, front = perform(problem, arguments, settings)
    watchdog.watch(np.inf)
    record = replace(
        record,
        settings=settings._asdict(),
        versions=_versions(),
        libraries={name: _stamp(name) for name in libraries_in_use()},
        files=auditor.files([package for package, _ in sources]),
        doubt=auditor.doubt,
    )
    return record.encode(front)


_stamp, _home = cache(library_stamp), cache(home_of)


@cache
def _require(sources: tuple[tuple[str, str], ...]) -> None:
    for package, digest in sources:
        if source_digest(package) != digest:
            raise ImportError(f"{package} is missing there, or is not the study's version")


@cache
def _versions() -> dict[str, str]:
    names = dict.fromkeys([*LIBRARIES, *sorted(plugin_packages().values())])
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


class AuditedEnvironment(os._Environ):  # type: ignore[type-arg]
    """Python has no audit event of its own for reading a variable."""

    def __getitem__(self, name: str) -> Any:
        sys.audit("moframe.getenv", name)
        return super().__getitem__(name)


class Auditor:
    """It notes the files that a run reads, and whether it uses what cannot be watched.

    Code may read a file only once in a process. So what it has done counts for all later runs of
    the problem, if the evaluator had called it, and otherwise for all later runs of the method.
    """

    def __init__(self) -> None:
        self._opened: defaultdict[int, set[str]] = defaultdict(set)
        self._digests: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._doubts: dict[int, str] = {}
        self._owners: tuple[int, ...] = ()
        self._scratch: set[str] = set()
        self._listening = False
        self._started = 0.0
        sys.addaudithook(self._hear)
        os.environ.__class__ = AuditedEnvironment

    @contextmanager
    def watching(self, problem: bytes, method: bytes) -> Iterator[None]:
        self._owners = hash(problem), hash(method)
        self._started = time.time()
        self._listening = True
        try:
            yield
        finally:
            self._listening = False

    @property
    def doubt(self) -> str:
        return next((self._doubts[owner] for owner in self._owners if owner in self._doubts), "")

    def files(self, digested: Sequence[str]) -> dict[str, str]:
        """The digest of each, but for the code of packages that are in a fingerprint."""
        for owner in self._owners:
            for opened in self._opened.pop(owner, set()) - self._scratch:
                if (path := users_file(opened, digested)) is None:
                    continue
                if Path(path).stat().st_mtime > self._started:
                    self._doubts.setdefault(owner, f"reads {path}, which changed while it ran")
                elif path not in self._digests[owner]:
                    self._digests[owner][path] = file_digest(path)
        return {path: d for owner in self._owners for path, d in self._digests[owner].items()}

    def _hear(self, name: str, arguments: tuple[Any, ...]) -> None:
        if not self._listening:
            return
        if name == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            path, flags = os.fsdecode(arguments[0]), arguments[2]
            if flags & (os.O_WRONLY | os.O_CREAT):
                self._scratch.add(path)
            else:
                self._opened[self._owner()].add(path)
        elif name in UNSEEN and not clock.pauses:  # libraries look around as they are imported
            self._doubts[self._owner()] = UNSEEN[name]
        elif name == "moframe.getenv":  # its value may be a secret, of which no trace is stored
            reader = next(m for m in _callers() if m not in ("os", "collections.abc"))
            if _home(reader) is not Home.LIBRARY:
                self._doubts[self._owner()] = f"reads {arguments[0]} from the environment"

    def _owner(self) -> int:
        problem, method = self._owners
        return problem if any(m.startswith("moframe.evaluation.") for m in _callers()) else method


def _callers() -> Iterator[str]:
    """The modules on the stack beside this one, from the innermost."""
    frames = (frame for frame, _ in walk_stack(sys._getframe()) if frame.f_globals is not globals())
    return (frame.f_globals.get("__name__", "") for frame in frames)


class Watchdog(event.Listener):  # type: ignore[misc]
    """It ends the process at a deadline on the clock, which it stops to compile and import."""

    def __init__(self, parent: Parent) -> None:
        self._arm = parent.exit_after
        self.deadline = np.inf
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


class WrappingFinder:
    """On `sys.meta_path`, it wraps what the finders after it do for the main thread."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if threading.current_thread() is not threading.main_thread():
            return None  # the main thread goes on working meanwhile
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        with self._context():
            specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
            spec = next(filter(None, specs), None)
        if spec and spec.loader and hasattr(spec.loader, "exec_module"):
            spec.loader = _WrappingLoader(spec, spec.loader, self._context)
        return spec


class _WrappingLoader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader, context: Context) -> None:
        self._spec = spec
        self._loader = loader
        self._context = context

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        with self._context():  # an extension's library is loaded here
            return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        # Libraries go by the type of a module's loader, so the module gets the real one.
        self._spec.loader = self._loader
        if getattr(module, "__loader__", None) is self:
            module.__loader__ = self._loader
        with self._context():
            self._loader.exec_module(module)


if __name__ == "__main__":
    serve()
