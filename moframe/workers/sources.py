"""Whose code a module is, and a digest of its files."""

import ast
import hashlib
import sys
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path


class Home(Enum):
    LIBRARY = auto()
    PLUGIN = auto()  # another's, installed but perhaps still being written
    LOOSE = auto()


def home_of(module: str) -> Home:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in ("moframe", "moframe_tables"):
        return Home.LIBRARY
    if package in plugin_packages():
        return Home.LIBRARY if plugin_packages()[package] == "moframe" else Home.PLUGIN
    places = [] if package == "__main__" else _places(package)
    if any({"site-packages", "dist-packages"} & set(place.parts) for place in places):
        return Home.LIBRARY
    return Home.PLUGIN if any(place.suffix in (".so", ".pyd") for place in places) else Home.LOOSE


def source_digest(package: str) -> str | None:
    """Comments and layout do not count. None if it cannot be found."""
    places = _places(package)
    files = sorted(file for p in places for file in (p.rglob("*.py") if p.is_dir() else [p]))
    digest = hashlib.sha256()
    for file in files:
        content = file.read_bytes()
        with suppress(SyntaxError, ValueError):
            content = ast.dump(ast.parse(content)).encode()
        digest.update(content)
    return digest.hexdigest() if files else None


@cache
def plugin_packages() -> dict[str, str]:
    """The distribution of each package that has a plugin."""
    points = metadata.entry_points(group="moframe")
    return {point.module.partition(".")[0]: point.dist.name for point in points if point.dist}


def _places(package: str) -> list[Path]:
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return []
    places = (spec.submodule_search_locations or [str(spec.origin)]) if spec else []
    return [Path(place) for place in places if Path(place).exists()]
