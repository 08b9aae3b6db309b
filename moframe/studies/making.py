"""A study's problems and methods as objects, with a pickle for workers and a fingerprint."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from inspect import isfunction
from pathlib import Path
from typing import Any

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.registry import catalogue
from moframe.registry.catalogue import installed
from moframe.registry.specs import Specs, in_file
from moframe.workers.fingerprint import Fingerprint
from moframe.workers.shipping import pack
from moframe.workers.sources import Home, home_of


class Maker:
    def __init__(self, folder: Path) -> None:
        self.folder, self._specs = folder, Specs(folder)
        self.inputs: list[Path] = []
        """The files that options name."""
        self.sources: dict[str, str] = {}
        """The packages that a worker imports, each with the digest that it must have."""

    def make(self, kind: str, spec: object, options: Mapping[str, Any]) -> tuple[Any, object]:
        """The object, and what its fingerprint is taken of."""
        if isinstance(spec, type) or isfunction(spec):
            return (made := spec(**options)), made
        if not isinstance(spec, str) or (spec == "auto" and kind != "problem"):
            if options:
                raise InputError(f"Options need a {kind} that is given by its name or its class.")
            return spec, spec
        files = {k: path for k, value in options.items() if (path := _file(self.folder, k, value))}
        self.inputs += files.values()
        if kind == "problem" and not in_file(spec) and ":" not in spec:
            known = [*installed().claims("problem"), *installed().claims("suite")]
            if spec not in known:
                raise InputError(unknown_name("problem or suite", spec, known))
        made = self._specs.make(kind, spec, {**options, **{k: str(v) for k, v in files.items()}})
        bundled = not in_file(spec) and _is_bundled(installed().find(kind, spec.partition(":")[0]))
        return made, (spec, sorted({**options, **files}.items())) if bundled else (made, files)

    def pack(self, thing: object, essence: object) -> tuple[bytes, str]:
        """Its pickle and digest."""
        fingerprint = Fingerprint(essence)
        pickled = pack(thing, fingerprint)
        self.sources |= fingerprint.sources
        return pickled, fingerprint.digest


def unbundled(kind: str) -> list[object]:
    """Those that "auto" may pick, beside moframe's own."""
    entries = (entry for rivals in installed().claims(kind).values() for entry in rivals)
    return [entry.factory for entry in entries if not _is_bundled(entry)]


def shown(value: object) -> object:
    """For the manifest: plain values as they are, and others in a few words."""
    if isinstance(value, Mapping):
        return {str(key): shown(item) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Sequence) and len(value) <= 20:
        return list(map(shown, value))
    plain = is_dataclass(value) or isinstance(value, Path | np.generic)
    return str(value) if plain else type(value).__name__


def _file(folder: Path, key: str, value: object) -> Path | None:
    """The file that an option names, if it does. A bare word may as well be a column's name."""
    if not isinstance(value, str | Path) or len(str(value)) > 250:
        return None
    path = folder / value
    looks_so = path.suffix or path.parent != folder or key in ("data", "file", "path")
    return path if looks_so and path.is_file() else None


def _is_bundled(entry: catalogue.Entry) -> bool:
    return home_of(entry.factory.__module__) is Home.LIBRARY
