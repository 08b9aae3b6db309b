"""A digest of whatever a run depends on, which is the same in every process.

A pickle would not do: it changes with line numbers and caches, and knows a class only by its name.
Here the user's own code counts by its bytecode and all that it refers to. So editing a solver
redoes its runs, and editing a comment does not. A library counts by name: an upgrade redoes none.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_ATOMS = type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__dataclass_fields__", "__slotnames__", "__annotations__", "__abstractmethods__"}


def fingerprint(*things: object) -> str:
    digest, waiting, seen = hashlib.sha256(), [*things], dict[int, tuple[int, object]]()
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _ATOMS):
            digest.update(thing if isinstance(thing, bytes) else ascii(thing).encode())
        elif isinstance(thing, np.ndarray) and thing.dtype.kind != "O":
            digest.update(f"{thing.dtype}{thing.shape}".encode() + thing.tobytes())
        elif isinstance(thing, Path) and thing.is_file():
            with thing.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        elif id(thing) in seen:
            digest.update(b"again %d" % seen[id(thing)][0])
        else:
            if not isinstance(thing, tuple | frozenset):  # Python shares equal ones at will
                seen[id(thing)] = len(seen), thing
            waiting += [*(parts := list(_parts(thing))), len(parts)]
        digest.update(b"\0")
    return digest.hexdigest()[:24]


def _parts(thing: Any) -> Iterator[object]:
    if isinstance(thing, Mapping):
        yield from (part for key in sorted(thing, key=str) for part in (key, thing[key]))
    elif isinstance(thing, list | tuple | np.ndarray):
        yield from thing.flat if isinstance(thing, np.ndarray) else thing
    elif isinstance(thing, Set):
        yield from sorted(thing, key=str)
    elif isinstance(thing, ModuleType):
        own = not is_library(thing.__name__) and getattr(thing, "__file__", None)
        yield _members(thing) if own else thing.__name__
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, thing.co_consts, thing.co_names)
    elif isinstance(thing, property | cached_property):
        yield thing.fget if isinstance(thing, property) else thing.func
    elif isinstance(thing, type):
        yield thing.__qualname__
        yield None if is_library(thing.__module__) else (thing.__bases__, _members(thing))
    elif hasattr(thing, "__wrapped__"):  # by a decorator, numba's too
        yield thing.__wrapped__
    elif isinstance(thing, FunctionType):
        yield thing.__qualname__
        yield [cell.cell_contents for cell in thing.__closure__ or ()]
        if not is_library(thing.__module__):
            names = sorted(set(_names(thing.__code__)) & thing.__globals__.keys() - {"__file__"})
            yield from (thing.__code__, thing.__defaults__, thing.__kwdefaults__)
            yield [thing.__globals__[name] for name in names]
    else:
        yield from _state(thing)


def _state(thing: Any) -> Iterator[object]:
    """What a pickle would hold of an instance, without its caches."""
    kind = type(thing)
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:
        reduced = ""
    yield kind
    for part in [reduced] if isinstance(reduced, str) else reduced:
        if isinstance(part, dict):
            cached = [k for k in part if isinstance(getattr(kind, str(k), None), cached_property)]
            yield {key: value for key, value in part.items() if key not in cached}
        else:
            yield list(part) if isinstance(part, Iterator) else part


def _members(owner: object) -> dict[str, object]:
    is_module = isinstance(owner, ModuleType)
    return {
        name: member
        for name, member in vars(owner).items()
        if not (name.startswith("__") if is_module else name in _BOOKKEEPING)
    }


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def is_library(module: str | None) -> bool:
    """Whether it is Python's, moframe's or installed. Others' plugins are the user's own code."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names or package in ("moframe", "moframe_tables"):
        return True
    if package in _plugins():
        return _plugins()[package] == "moframe"
    file = getattr(sys.modules.get(package), "__file__", None)
    return package != "__main__" and file is not None and _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    path = Path(file)
    return "site-packages" in path.parts or path.is_relative_to(sysconfig.get_path("purelib"))


@cache
def _plugins() -> dict[str, str]:
    """The distribution of each package that has a plugin."""
    points = metadata.entry_points(group="moframe")
    return {point.module.partition(".")[0]: point.dist.name for point in points if point.dist}
