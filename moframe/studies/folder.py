"""A study on disk: study.json, and under runs/ a file for each run, named by what it depends on.

A run's file is its saved front with two more members: run.json, and trace.npy with its progress.
It appears whole or not at all.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError
from moframe.fronts.storage import RUN_RECORD, RUN_TRACE, read_array
from moframe.support.formats import read_archive, reading, require_format
from moframe.support.inputs import Array
from moframe.support.output import write_files

STUDY, RUN, VERSION = "moframe-study", "moframe-run", 2


class Slot(NamedTuple):
    """A run's place in a study."""

    problem: str
    method: str
    max_evaluations: int | None
    seed: int


def slots(manifest: Mapping[str, Any], problem: str) -> Iterator[Slot]:
    """Another tool's files are for the largest budget, unless their names give the budget."""
    budgets = manifest["problems"][problem]["max_evaluations"]
    for name, method in manifest["methods"].items():
        one_budget = method.get("fronts") and "{max_evaluations" not in method["fronts"]
        for budget, seed in product(budgets[-1:] if one_budget else budgets, manifest["seeds"]):
            yield Slot(problem, name, budget, seed)


def granted(method: Mapping[str, Any], budget: int | None) -> int | None:
    """The evaluations that a method gets of a budget."""
    return min(filter(None, [budget, method.get("max_evaluations")]), default=None)


def run_key(manifest: Mapping[str, Any], slot: Slot) -> str:
    """Names play no part but in finding files, so renaming a problem or a method redoes nothing."""
    case, method = manifest["problems"][slot.problem], manifest["methods"][slot.method]
    facts = [case["fingerprint"], method["fingerprint"], case["points"], case["time_limit"]]
    facts += [granted(method, slot.max_evaluations), slot.seed]
    facts += [slot.problem] if method.get("fronts") else []
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]


def encode_run(record: Mapping[str, Any], front: bytes = b"", trace: Array | None = None) -> bytes:
    buffer = io.BytesIO(front)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(RUN_RECORD, json.dumps({"format": RUN, "version": VERSION, **record}))
        if trace is not None:
            np.save(array := io.BytesIO(), trace)
            archive.writestr(RUN_TRACE, array.getvalue(), zipfile.ZIP_STORED)
    return buffer.getvalue()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.manifest_path = path, path / "study.json"

    def run_path(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.npz"

    def outdated_path(self, key: str) -> Path:
        return self.run_path(key).with_suffix(".outdated")

    def set_aside(self, key: str) -> None:
        """It no longer counts, so an interrupted redo goes on. It stays until it is replaced."""
        with suppress(FileNotFoundError):
            self.run_path(key).replace(self.outdated_path(key))

    def store(self, key: str, content: bytes) -> None:
        write_files({self.run_path(key): content})
        self.outdated_path(key).unlink(missing_ok=True)

    def record(self, key: str) -> dict[str, Any] | None:
        """With its "trace". None if the run is not there, or is damaged and must be done again."""
        try:
            members = read_archive(self.run_path(key))
            record: dict[str, Any] = json.loads(members[RUN_RECORD])
            record["trace"] = read_array(members[RUN_TRACE]) if RUN_TRACE in members else None
        except Exception:
            return None
        with reading(self.run_path(key), "a study's run"):
            require_format(record, RUN, VERSION, self.run_path(key))
        return record

    def manifest(self) -> dict[str, Any]:
        with reading(self.manifest_path, "a study's manifest"):
            manifest: dict[str, Any] = json.loads(self.manifest_path.read_bytes())
            require_format(manifest, STUDY, VERSION, self.manifest_path)
        return manifest

    def earlier_manifest(self) -> dict[str, Any] | None:
        """It raises for a stranger's file or a later release's, which is not ours to replace."""
        return self.manifest() if self.manifest_path.exists() else None

    @contextmanager
    def taken(self, manifest: Mapping[str, Any]) -> Iterator[None]:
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
            content = {"format": STUDY, "version": VERSION, **manifest}
            write_files({self.manifest_path: json.dumps(content, indent=1).encode()})
            yield
        finally:
            lock.release()
