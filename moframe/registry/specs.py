"""A problem, solver or scalarization as a command line or a study's file names it.

A spec is NAME, pymoo:NAME, or FILE.py:VARIABLE.
"""

import runpy
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.registry.lookup import make


def in_file(spec: str) -> bool:
    return spec.endswith(".py") or spec.rpartition(":")[0].endswith(".py")


def from_spec(kind: str, spec: str, options: Mapping[str, Any], folder: Path = Path()) -> object:
    """A variable holds the object, or a function or class that makes one from the options."""
    source, _, name = (spec, "", kind) if spec.endswith(".py") else spec.rpartition(":")
    if not in_file(spec):
        return (
            make(kind, source, {"name": name, **options}) if source else make(kind, name, options)
        )
    path = folder / source
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (home := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, home)  # as `python FILE.py` would
    try:
        names = runpy.run_path(str(path))
        found = names.get(name)
        made = found(**options) if callable(found) else found
    except MoframeError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{source}, line {lines[-1]}," if lines else source
        raise InputError(f"{where} raised {type(error).__name__}: {error}") from None
    if found is None:
        public = [known for known in names if not known.startswith("_")]
        raise InputError(unknown_name(f"variable in {source} named", name, public))
    if options and not callable(found):
        raise InputError(f"Options need {name!r} to be a function or a class.")
    return made
