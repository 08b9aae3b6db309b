"""A study on disk, and the records that it holds.

    study.json           the Manifest
    runs/KEY.npz         a run's saved front, with its RunRecord as run.json and trace.npy
    runs/KEY.outdated    one that is to be redone, and KEY.suspended one that may be out of date
    references/KEY.json  a GivenReference
    selections.json      the rows by which the runs were scored

A key is a digest of what the file depends on. A file appears whole or not at all.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from moframe.errors import InputError
from moframe.fronts.storage import RUN_RECORD, RUN_TRACE, read_array
from moframe.support.formats import read_archive, reading, require_format
from moframe.support.inputs import Array
from moframe.support.output import write_files

STUDY, RUN, VERSION = "moframe-study", "moframe-run", 3
REFERENCE, SELECTIONS = "moframe-reference", "moframe-selections"  # both at version 1

Record = TypeVar("Record")


class Slot(NamedTuple):
    """A run's place in a study."""

    problem: str
    method: str
    max_evaluations: int | None
    seed: int


@dataclass(frozen=True, kw_only=True)
class ProblemEntry:
    problem: str
    options: Mapping[str, object]
    points: int
    max_evaluations: list[int | None]
    """The budgets, rising."""
    time_limit: float | None
    objectives: list[str]
    signs: list[float]
    variables: int
    fingerprint: str
    entry: str = ""
    """The name in the study's file, which may be a suite's or a grid's."""
    given: str | None = None
    """The key of its GivenReference."""
    reference: str | None = None
    """The key of the run that proves its front."""
    reference_point: list[float] | None = None

    def minimized(self, F: object) -> Array:
        """Rows of objectives, with those that are maximized negated."""
        return np.asarray(np.reshape(np.asarray(F), (-1, len(self.signs))) * self.signs)


@dataclass(frozen=True, kw_only=True)
class MethodEntry:
    solver: str = "auto"
    scalarization: str = "auto"
    placement: str = "adaptive"
    strategy: str = "auto"
    options: Mapping[str, object] = field(default_factory=dict)
    scalarization_options: Mapping[str, object] = field(default_factory=dict)
    strategy_options: Mapping[str, object] = field(default_factory=dict)
    max_evaluations: int | None = None
    batch: int | None = None
    fronts: str | None = None
    """The path of another tool's files, with fields in braces."""
    fingerprint: str = ""
    entry: str = ""

    def granted(self, budget: int | None) -> int | None:
        """The evaluations that it gets of a budget."""
        return min(filter(None, [budget, self.max_evaluations]), default=None)

    def budgets(self, problem: ProblemEntry) -> list[int | None]:
        """Another tool's files are for the largest budget, unless their names give the budget."""
        if self.fronts and "{max_evaluations" not in self.fronts:
            return problem.max_evaluations[-1:]
        return problem.max_evaluations


@dataclass(frozen=True)
class Manifest:
    name: str
    seeds: list[int]
    problems: dict[str, ProblemEntry]
    methods: dict[str, MethodEntry]
    version: int = VERSION

    @property
    def selects(self) -> bool:
        """Whether runs are scored by the best of all their designs, and not by what they return."""
        return self.version >= 3

    def slots(self, problem: str) -> Iterator[Slot]:
        for name, method in self.methods.items():
            for budget, seed in product(method.budgets(self.problems[problem]), self.seeds):
                yield Slot(problem, name, budget, seed)

    def key(self, slot: Slot) -> str:
        """Names play no part but in finding files, so renaming redoes nothing."""
        problem, method = self.problems[slot.problem], self.methods[slot.method]
        facts = [problem.fingerprint, method.fingerprint, problem.points, problem.time_limit]
        facts += [method.granted(slot.max_evaluations), slot.seed]
        if method.fronts:
            facts.append(slot.problem)
        if self.selects:  # earlier traces cannot serve, as they may hold infeasible designs
            facts.append("selected")
        return _key(facts)


@dataclass(frozen=True, eq=False)
class RunRecord:
    status: str
    reason: str = ""
    F: list[list[float]] = field(default_factory=list)
    """The front that it returned, in the user's signs."""
    trace: Array | None = None
    """Rows (evaluation, minimized objectives…) of the feasible designs that improved its front."""
    digest: str = ""
    """Of all that it did. A deterministic method has the same for every seed."""
    solver: str | None = None
    partial: bool | None = None
    plans_by_budget: bool | None = None
    evaluations: int | None = None
    seconds: float | None = None
    error_bound: float | None = None
    typical: list[float] | None = None
    """The median of another tool's rows, minimized, by which a wrong sign shows."""
    timeout: float | None = None
    """After which it was killed."""
    traceback: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    """Of Python, the plugins and the main libraries, for the report."""
    libraries: Mapping[str, str] = field(default_factory=dict)
    """The stamp of each library that it may have used, moframe included."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The digest of each of the user's files that it has read."""
    doubt: str = ""
    """What it has used whose changes cannot be seen."""

    def encode(self, front: bytes = b"") -> bytes:
        facts = {k: v for k, v in vars(self).items() if k != "trace" and v is not None}
        buffer = io.BytesIO(front)
        with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(RUN_RECORD, json.dumps({"format": RUN, "version": VERSION, **facts}))
            if self.trace is not None:
                np.save(array := io.BytesIO(), self.trace)
                archive.writestr(RUN_TRACE, array.getvalue(), zipfile.ZIP_STORED)
        return buffer.getvalue()


@dataclass(frozen=True)
class GivenReference:
    """A reference front from the user or from the problem, in the user's signs."""

    F: list[list[float]]
    source: str
    point: list[float] | None = None
    hypervolume: float | None = None
    """The best that is known, at that point."""

    @property
    def key(self) -> str:
        return _key(vars(self))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest_path = path / "study.json"
        self.selections_path = path / "selections.json"

    def run_path(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.npz"

    def outdated_path(self, key: str) -> Path:
        return self.run_path(key).with_suffix(".outdated")

    def suspended_path(self, key: str) -> Path:
        return self.run_path(key).with_suffix(".suspended")

    def move(self, key: str, place: Path) -> None:
        """Only at its `run_path` does a run count. Elsewhere it stays until it is replaced."""
        for path in {self.suspended_path(key), self.run_path(key)} - {place}:
            with suppress(FileNotFoundError):
                path.replace(place)

    def store(self, key: str, content: bytes) -> None:
        self.move(key, self.outdated_path(key))
        write_files({self.run_path(key): content})
        self.outdated_path(key).unlink(missing_ok=True)

    def record(self, key: str) -> RunRecord | None:
        """None if the run is not there, or is damaged and must be done again."""
        return self._record(self.run_path(key))

    def suspended_record(self, key: str) -> RunRecord | None:
        return self._record(self.suspended_path(key))

    def _record(self, path: Path) -> RunRecord | None:
        try:
            members = read_archive(path)
            facts = json.loads(members[RUN_RECORD])
            trace = read_array(members[RUN_TRACE]) if RUN_TRACE in members else None
        except Exception:
            return None
        with reading(path, "a study's run"):
            require_format(facts, RUN, VERSION, path)
            return _decoded(RunRecord, facts | {"trace": trace})

    def given_reference(self, key: str) -> GivenReference | None:
        """None if it is not there, or is damaged. Version 2 kept it among the runs."""
        with suppress(Exception):
            if (path := self._reference_path(key)).exists():
                return _decoded(GivenReference, _read(path, REFERENCE, 1))
            facts = json.loads(read_archive(self.run_path(key))[RUN_RECORD])
            return _decoded(GivenReference, facts)
        return None

    def selections(self) -> dict[str, list[int]]:
        """They only save time and keep the scores as they were, so they may be lost."""
        with suppress(InputError, KeyError):
            return dict(_read(self.selections_path, SELECTIONS, 1)["rows"])
        return {}

    def store_selections(self, rows: Mapping[str, list[int]]) -> None:
        write_files({self.selections_path: _encoded(SELECTIONS, 1, {"rows": rows})})

    def manifest(self) -> Manifest:
        facts = _read(self.manifest_path, STUDY, VERSION)
        with reading(self.manifest_path, "a study's manifest"):
            for part, kind in (("problems", ProblemEntry), ("methods", MethodEntry)):
                facts[part] = {name: _decoded(kind, each) for name, each in facts[part].items()}
            return _decoded(Manifest, facts)

    def earlier_manifest(self) -> Manifest | None:
        """It raises for a stranger's file or a later release's, which is not ours to replace."""
        return self.manifest() if self.manifest_path.exists() else None

    @contextmanager
    def taken(self, manifest: Manifest, references: list[GivenReference]) -> Iterator[None]:
        """Hold the folder for one study. The system frees the lock however the process ends."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            (self.path / "runs").mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"Another study is running in {self.path}.") from None
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.path}: {str(error.strerror).lower()}."
            ) from None
        try:
            self.earlier_manifest()
            for draft in (self.path / "runs").glob(".*.part"):
                draft.unlink()
            files = {
                self._reference_path(r.key): _encoded(REFERENCE, 1, vars(r)) for r in references
            }
            files[self.manifest_path] = _encoded(STUDY, VERSION, asdict(manifest), indent=1)
            write_files(files)
            yield
        finally:
            lock.release()

    def _reference_path(self, key: str) -> Path:
        return self.path / "references" / f"{key}.json"


def _key(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]


def _encoded(name: str, version: int, facts: Mapping[str, Any], indent: int | None = None) -> bytes:
    return json.dumps({"format": name, "version": version, **facts}, indent=indent).encode()


def _read(path: Path, name: str, version: int) -> dict[str, Any]:
    with reading(path, "a study's manifest" if name == STUDY else "a part of a study"):
        facts: dict[str, Any] = json.loads(path.read_bytes())
        require_format(facts, name, version, path)
    return facts


def _decoded(kind: type[Record], facts: Mapping[str, Any]) -> Record:
    """A field that an earlier version lacks gets its default."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: facts[name] for name in names if name in facts})
