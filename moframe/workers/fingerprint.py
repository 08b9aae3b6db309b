"""A digest of whatever a run depends on, which is the same in every process.

A pickle would not do: it changes with line numbers and caches, and knows a class only by its name.
Code counts by where it lives, in the way that it also reaches a worker:

- Loose code, in a script or beside it, counts by its bytecode and all that it refers to.
- Another's plugin, and a loose module that is imported during a run, count by their source files.
- A library counts by name, so an upgrade redoes nothing.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from moframe.workers.sources import Home, home_of, source_digest

_ATOMS = type(None), bool, int, float, complex, str, bytes, np.generic, np.dtype
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__dataclass_fields__", "__slotnames__", "__annotations__", "__abstractmethods__"}


class Fingerprint:
    def __init__(self, *things: object) -> None:
        self.loose: set[str] = set()
        """The modules whose code must travel to a worker."""
        self.sources: dict[str, str] = {}
        """The digest of each package that a worker must import for itself."""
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
                waiting += [*(parts := list(self._parts(thing))), len(parts)]
            digest.update(b"\0")
        self._digest = digest.hexdigest()

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self._digest}{sorted(self.sources.items())}".encode()).hexdigest()[
            :24
        ]

    def add_source(self, module: str) -> None:
        package = module.partition(".")[0]
        if package not in self.sources and (digest := source_digest(package)):
            self.sources[package] = digest

    def _is_loose(self, module: str | None) -> bool:
        home = home_of(name := module or "")
        if home is Home.PLUGIN:
            self.add_source(name)
        elif home is Home.LOOSE and name in sys.modules and name != "__main__":
            self.loose.add(name.partition(".")[0])
        return home is Home.LOOSE

    def _parts(self, thing: Any) -> Iterator[object]:
        if isinstance(thing, Mapping | list | tuple | Set | np.ndarray):
            yield type(thing)
            if isinstance(thing, Mapping):
                yield from thing.items()
            else:
                yield from sorted(thing, key=str) if isinstance(thing, Set) else thing
        elif isinstance(thing, ModuleType):
            members = {k: v for k, v in vars(thing).items() if not k.startswith("__")}
            yield members if self._is_loose(thing.__name__) else thing.__name__
        elif isinstance(thing, CodeType):
            yield from (thing.co_code, thing.co_consts, thing.co_names)
            for step in dis.get_instructions(thing):
                if step.opname == "IMPORT_NAME" and home_of(step.argval) is not Home.LIBRARY:
                    self.add_source(step.argval)
        elif isinstance(thing, property | cached_property):
            yield thing.fget if isinstance(thing, property) else thing.func
        elif isinstance(thing, type):
            yield thing.__qualname__
            if self._is_loose(thing.__module__):
                yield thing.__bases__
                yield {k: v for k, v in sorted(vars(thing).items()) if k not in _BOOKKEEPING}
        elif isinstance(thing, FunctionType):
            yield thing.__qualname__
            yield [cell.cell_contents for cell in thing.__closure__ or ()]
            self._is_loose(thing.__module__)  # a wrapper goes by the name of what it wraps
            if self._is_loose(thing.__globals__.get("__name__")):
                names = set(_names(thing.__code__)) & thing.__globals__.keys() - {"__file__"}
                yield from (thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing))
                yield [thing.__globals__[name] for name in sorted(names)]
        elif hasattr(thing, "__wrapped__"):  # by numba, a cache or staticmethod
            yield thing.__wrapped__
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


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
