"""Whose code a module is, and how to tell that it has changed."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec, source_from_cache
from pathlib import Path

INSTALLED = {"site-packages", "dist-packages"}
SYSTEM = ("/proc", "/sys", "/dev", Path(os.__file__).parent)


class Home(Enum):
    LIBRARY = auto()
    PLUGIN = auto()  # another's, installed but perhaps still being written
    LOOSE = auto()


def home_of(module: str) -> Home:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in _own_packages():
        return Home.LIBRARY
    if package in plugin_packages():
        return Home.PLUGIN
    places = [] if package == "__main__" else _places(package)
    if any(INSTALLED & set(place.parts) for place in places):
        return Home.LIBRARY
    return Home.PLUGIN if any(place.suffix in (".so", ".pyd") for place in places) else Home.LOOSE


def source_digest(package: str) -> str | None:
    """Comments and layout do not count. None if it cannot be found."""
    digests = [_parsed(file.read_bytes())[0] for file in _code_files(package)]
    return hashlib.sha256(b"".join(digests)).hexdigest() if digests else None


def imports_of(package: str) -> set[str]:
    """The packages that its source imports anywhere."""
    return set().union(*(_parsed(file.read_bytes())[1] for file in _code_files(package)))


def file_digest(path: str | Path) -> str:
    """Empty if it cannot be read."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return ""


def libraries_in_use() -> list[str]:
    """moframe, and the distributions of the other libraries that this process has imported."""
    packages = [name for name in list(sys.modules) if "." not in name and name[:1] != "_"]
    return sorted({"moframe"}.union(*map(_distributions_of, packages)))


def library_stamp(distribution: str) -> str:
    """Its version, with a digest where that says too little. Empty if it is not installed."""
    try:
        found = metadata.distribution(distribution)
    except metadata.PackageNotFoundError:
        return ""
    if distribution == "moframe":
        files = (file for package in sorted(_own_packages()) for file in _code_files(package))
        content = b"".join(file.read_bytes() for file in files)
    elif found.read_text("direct_url.json"):  # from a folder, where edits keep the version
        content = (found.read_text("RECORD") or "").encode()
    else:
        return found.version
    return f"{found.version} {hashlib.sha256(content).hexdigest()[:12]}"


def users_file(opened: str, digested: Iterable[str]) -> str | None:
    """A path that was opened, or its source, if it is a file that no stamp or fingerprint covers.

    Those of the `digested` packages cover their code, but not their data.
    """
    path = Path(opened)
    if path.parent.name == "__pycache__":
        if path.suffix != ".pyc" or path.name.count(".") > 2:  # numba's, or pytest's
            return None
        path = Path(source_from_cache(opened))
    place = path.resolve()
    if not place.is_file() or place.suffix in (".nbi", ".nbc") or _is_in(place, SYSTEM):
        return None
    if place.parent.suffix in (".dist-info", ".egg-info"):
        return None
    foreign = {*digested, *plugin_packages()} - _own_packages()
    if _is_in(place, (home for package in foreign for home in _places(package))):
        return None if place.suffix == ".py" else os.fspath(path)
    own = (home for package in _own_packages() for home in _places(package))
    return None if INSTALLED & set(place.parts) or _is_in(place, own) else os.fspath(path)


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


def _is_in(path: Path, homes: Iterable[str | Path]) -> bool:
    return any(path.is_relative_to(Path(home).resolve()) for home in homes)


@cache
def _own_packages() -> frozenset[str]:
    bundled = (package for package, owner in plugin_packages().items() if owner == "moframe")
    return frozenset({"moframe", "moframe_tables", *bundled})


@cache
def _distributions_of(package: str) -> list[str]:
    is_library = package not in sys.stdlib_module_names and home_of(package) is Home.LIBRARY
    return list(_distributions().get(package, ())) if is_library else []


_distributions = cache(metadata.packages_distributions)


def _code_files(package: str) -> list[Path]:
    def within(place: Path) -> Iterator[Path]:
        return (file for file in place.rglob("*") if file.suffix in (".py", ".so", ".pyd"))

    return sorted(file for p in _places(package) for file in (within(p) if p.is_dir() else [p]))


@lru_cache(maxsize=1024)
def _parsed(content: bytes) -> tuple[bytes, frozenset[str]]:
    """The digest of a file's syntax, and the packages that it imports."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):
        return hashlib.sha256(content).digest(), frozenset()
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    packages = frozenset(module.partition(".")[0] for module in modules)
    return hashlib.sha256(ast.dump(tree).encode()).digest(), packages
