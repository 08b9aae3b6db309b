"""A problem, solver or scalarization as a command line or a study's file names it.

A spec is NAME, pymoo:NAME, or FILE.py:VARIABLE.
"""

import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.registry.catalogue import installed
from moframe.registry.lookup import make


def in_file(spec: str) -> bool:
    return spec.endswith(".py") or spec.rpartition(":")[0].endswith(".py")


def registered(kind: str, spec: str) -> tuple[str, dict[str, str]]:
    """The name to look up, and the option that a spec like pymoo:zdt1 implies."""
    library, _, name = spec.rpartition(":")
    return (library, {"name": name}) if library in installed().claims(kind) else (spec, {})


class Specs:
    """Each file is run once, so that a solver and a problem from it share their classes."""

    def __init__(self, folder: Path = Path()) -> None:
        self.folder = folder
        self._variables: dict[Path, dict[str, Any]] = {}
        self._neighbours: dict[Path, dict[str, ModuleType]] = {}

    def make(self, kind: str, spec: str, options: Mapping[str, Any]) -> object:
        """A variable holds the object, or a function or class that makes one from the options."""
        if not in_file(spec):
            name, implied = registered(kind, spec)
            return make(kind, name, {**implied, **options})
        source, _, name = (spec, "", kind) if spec.endswith(".py") else spec.rpartition(":")
        if not (path := (self.folder / source).resolve()).is_file():
            raise InputError(f"There is no file {self.folder / source}.")
        try:
            with self._beside(path.parent):
                if path not in self._variables:
                    self._variables[path] = runpy.run_path(str(path))
                found = self._variables[path].get(name)
                made = found(**options) if callable(found) else found
        except MoframeError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            where = f"{source}, line {lines[-1]}," if lines else source
            raise InputError(f"{where} raised {type(error).__name__}: {error}") from None
        if found is None and spec.endswith(".py"):
            raise InputError(f"{source} has no variable {name!r}; name one as {source}:VARIABLE.")
        if found is None:
            public = [known for known in self._variables[path] if not known.startswith("_")]
            raise InputError(unknown_name(f"variable in {source} named", name, public))
        if options and not callable(found):
            raise InputError(f"Options need {name!r} to be a function or a class.")
        return made

    @contextmanager
    def _beside(self, home: Path) -> Iterator[None]:
        """Import as `python FILE.py` would. Two folders may each have a module of one name."""
        sys.path[:] = [str(home), *(entry for entry in sys.path if entry != str(home))]
        before = set(sys.modules)
        own = self._neighbours.setdefault(home, {})
        sys.modules.update({name: module for name, module in own.items() if name not in before})
        try:
            yield
        finally:
            new = set(sys.modules) - before
            local = {name for name in new if "." not in name and _lives_in(sys.modules[name], home)}
            own |= {name: sys.modules.pop(name) for name in new if name.partition(".")[0] in local}


def _lives_in(module: ModuleType, home: Path) -> bool:
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return any(Path(place).parent == home for place in places)
