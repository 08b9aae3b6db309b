"""A study on disk: study.json, and under runs/ a file for each run, named by what it depends on.

A run's file is its saved front with one more member, run.json. It appears whole or not at all.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moframe.errors import InputError
from moframe.fronts.storage import RUN_RECORD
from moframe.support.formats import read_archive, reading, require_format
from moframe.support.output import write_files

STUDY, RUN, VERSION = "moframe-study", "moframe-run", 1


def run_key(
    case: Mapping[str, Any], method: Mapping[str, Any], budget: int | None, seed: int
) -> str:
    """Names play no part, so renaming a problem or a method redoes nothing."""
    facts = case["fingerprint"], method["fingerprint"], case["points"], case["time_limit"]
    return hashlib.sha256(json.dumps([*facts, budget, seed]).encode()).hexdigest()[:24]


def encode_run(record: Mapping[str, Any], front: bytes = b"") -> bytes:
    buffer = io.BytesIO(front)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(RUN_RECORD, json.dumps({"format": RUN, "version": VERSION, **record}))
    return buffer.getvalue()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.manifest_path = path, path / "study.json"

    def run_path(self, key: str) -> Path:
        return self.path / "runs" / f"{key}.npz"

    def store(self, key: str, content: bytes) -> None:
        write_files({self.run_path(key): content})

    def record(self, key: str) -> dict[str, Any] | None:
        """None if the run is not there, or is damaged and so must be done again."""
        try:
            record: dict[str, Any] = json.loads(read_archive(self.run_path(key))[RUN_RECORD])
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
            if self.manifest_path.exists():
                self.manifest()  # a stranger's file, or a later release's, is not ours to replace
            for draft in (self.path / "runs").glob(".*.part"):
                draft.unlink()
            content = {"format": STUDY, "version": VERSION, **manifest}
            write_files({self.manifest_path: json.dumps(content, indent=1).encode()})
            yield
        finally:
            lock.release()
