"""study.toml. Its keys are the fields of Study, Case and Method; `agenda` checks their values."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from moframe.errors import InputError, unknown_name
from moframe.studies.definition import Case, Definition, Method
from moframe.support.formats import reading


def read(path: Path) -> dict[str, Any]:
    """The arguments of Study."""
    with reading(path, "UTF-8 text"):
        try:
            content = tomllib.loads(path.read_text("utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
    _require_known(content, Definition, str(path))
    for key, kind, spec in (("problems", Case, "problem"), ("methods", Method, "solver")):
        if not isinstance(entries := content.get(key), dict):
            raise InputError(f"{path}: {key} is needed, as tables like [{key}.NAME].")
        for name, entry in entries.items():
            where = f"{path}: {key}.{name}"
            entry = entry if isinstance(entry, dict) else {spec: entry}
            _require_known(entry, kind, where)
            if kind is Case and spec not in entry:
                raise InputError(f"{where}: The key 'problem' is needed.")
            entries[name] = kind(**entry)
    content.setdefault("name", path.stem)
    return content | {"file": path}


def _require_known(entry: dict[str, Any], kind: type, where: str) -> None:
    known = [field.name for field in fields(kind) if field.name != "file"]
    for key in entry:
        if key not in known:
            raise InputError(f"{where}: {unknown_name('key', key, known)}")
