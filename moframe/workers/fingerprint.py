"""A digest of whatever a run depends on, which is the same in every process.

A pickle would not do: it changes with line numbers and caches, and knows a class only by its name.
Code counts by where it lives, in the way that it also reaches a worker:

- Loose code, in a script or beside it, counts by its bytecode and all that it refers to.
- Another's plugin, and a loose module that is imported during a run, count by their source files.
- A library counts by name, as does moframe. A run records their stamps, once it has imported them.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from moframe.workers.sources import Home, file_digest, home_of, imports_of, source_digest

_ATOMS = {type(None), bool, int, float, complex, str, bytes}  # a subclass may have more state
_BOOKKEEPING = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__dataclass_fields__", "__slotnames__", "__annotations__", "__abstractmethods__"}
_WRAPPERS = {
    "builtins.property": ("fget", "fset"),
    "builtins.staticmethod": ("__func__",),
    "builtins.classmethod": ("__func__",),
    "functools.cached_property": ("func",),
    "functools._lru_cache_wrapper": ("__wrapped__",),
    "numba.core.registry.CPUDispatcher": ("py_func", "targetoptions"),
}
"""Those whose other state is only a cache, with the attributes that count."""
_STATELESS = {"lock", "RLock", "_tuplegetter", "getset_descriptor"}


class Fingerprint:
    def __init__(self, *things: object) -> None:
        self.loose: set[str] = set()
        """The modules whose code must travel to a worker."""
        self.sources: dict[str, str] = {}
        """The digest of each package that a worker must import for itself."""
        self.doubt = ""
        """What it has met and could not read, so that equal digests prove nothing."""
        digest, waiting, seen = hashlib.sha256(), [*things], dict[int, tuple[int, object]]()
        while waiting:
            thing = waiting.pop()
            if type(thing) in _ATOMS or isinstance(thing, np.generic | np.dtype):
                digest.update(thing if isinstance(thing, bytes) else ascii(thing).encode())
                if type(thing) is str:
                    self._meet_text(thing)
            elif type(thing) is np.ndarray and not thing.dtype.hasobject:
                digest.update(f"{thing.dtype}{thing.shape}".encode() + thing.tobytes())
            elif isinstance(thing, Path) and (stamp := self._stamp(thing)):
                digest.update(stamp.encode())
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
        facts = f"{self._digest}{sorted(self.sources.items())}"
        return hashlib.sha256(facts.encode()).hexdigest()[:24]

    def add_source(self, module: str) -> None:
        package = module.partition(".")[0]
        if package not in self.sources and (digest := source_digest(package)):
            self.sources[package] = digest
            for imported in imports_of(package):
                if home_of(imported) is not Home.LIBRARY:
                    self.add_source(imported)

    def _meet_text(self, text: str) -> None:
        """For a subclass that looks into them."""

    def _stamp(self, path: Path) -> str:
        return file_digest(path) if path.is_file() else ""

    def _is_loose(self, module: str | None) -> bool:
        home = home_of(name := module or "")
        if home is Home.PLUGIN:
            self.add_source(name)
        elif home is Home.LOOSE and name in sys.modules and name != "__main__":
            self.loose.add(name.partition(".")[0])
        return home is Home.LOOSE

    def _parts(self, thing: Any) -> Iterator[object]:
        if type(thing) in (dict, MappingProxyType):
            yield from (dict, *thing.items())
        elif type(thing) in (list, tuple):
            yield from (type(thing), *thing)
        elif isinstance(thing, set | frozenset):  # their order differs from process to process
            members = sorted(thing, key=lambda member: Fingerprint(member).digest)
            yield from (type(thing), getattr(thing, "__dict__", None), *members)
        elif isinstance(thing, ModuleType):
            names = {k: v for k, v in vars(thing).items() if not k.startswith("__")}
            yield names if self._is_loose(thing.__name__) else thing.__name__
        elif isinstance(thing, CodeType):
            yield from (thing.co_code, thing.co_exceptiontable, thing.co_consts, thing.co_names)
            yield thing.co_varnames[: thing.co_argcount + thing.co_kwonlyargcount]
            for step in dis.get_instructions(thing):
                if step.opname == "IMPORT_NAME" and home_of(step.argval) is not Home.LIBRARY:
                    self.add_source(step.argval)
        elif isinstance(thing, type):
            yield from self._class_parts(thing)
        elif isinstance(thing, FunctionType):
            yield from self._function_parts(thing)
        elif isinstance(thing, MethodType):
            yield from (thing.__func__, thing.__self__)
        elif isinstance(thing, BuiltinFunctionType):
            yield from (thing.__qualname__, thing.__self__)  # its module, or its object
        elif attributes := _WRAPPERS.get(f"{type(thing).__module__}.{type(thing).__name__}"):
            yield from (type(thing), *(getattr(thing, name) for name in attributes))
        else:
            yield from self._state(thing)

    def _class_parts(self, kind: type) -> Iterator[object]:
        yield kind.__qualname__
        if self._is_loose(kind.__module__):
            yield kind.__bases__
            yield {k: v for k, v in sorted(vars(kind).items()) if k not in _BOOKKEEPING}
        else:
            yield kind.__module__

    def _function_parts(self, function: FunctionType) -> Iterator[object]:
        yield from (function.__qualname__, function.__defaults__, function.__kwdefaults__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                yield cell.cell_contents
        self._is_loose(function.__module__)  # a wrapper goes by the name of what it wraps
        if self._is_loose(home := function.__globals__.get("__name__")):
            names = set(_names(function.__code__)) & function.__globals__.keys() - {"__file__"}
            yield from (function.__code__, vars(function))
            yield [function.__globals__[name] for name in sorted(names)]
        else:
            yield from (home, function.__code__.co_code)  # its lambdas all have one name

    def _state(self, thing: Any) -> Iterator[object]:
        """What a pickle would hold of an instance, without its caches."""
        yield (kind := type(thing))
        try:
            reducer = copyreg.dispatch_table.get(kind)  # as for a ufunc, or a compiled pattern
            reduced = reducer(thing) if reducer else thing.__reduce_ex__(4)
        except Exception:
            if kind.__name__ not in _STATELESS and not any(thing is s for s in _streams()):
                self.doubt = f"refers to a {kind.__name__}, whose state cannot be read"
            return
        if isinstance(reduced, str):  # the name of a global
            reduced = reduced, getattr(thing, "__dict__", None)
        for part in reduced:
            if isinstance(part, dict):
                cached = [
                    k for k in part if isinstance(getattr(kind, str(k), None), cached_property)
                ]
                yield {key: value for key, value in part.items() if key not in cached}
            else:
                yield list(part) if isinstance(part, Iterator) else part


def _streams() -> tuple[object, ...]:
    return sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
