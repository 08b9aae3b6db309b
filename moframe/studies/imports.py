"""Doing each import inside a context, through the import system's own hooks."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TypeAlias

Context: TypeAlias = Callable[[], AbstractContextManager[None]]


class WrappingFinder:
    """On `sys.meta_path`, it wraps what the finders after it do for the main thread."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if threading.current_thread() is not threading.main_thread():
            return None  # the main thread goes on working meanwhile
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        with self._context():
            specs = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
            spec = next(filter(None, specs), None)
        if spec and spec.loader and hasattr(spec.loader, "exec_module"):
            spec.loader = _WrappingLoader(spec, spec.loader, self._context)
        return spec


class _WrappingLoader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader, context: Context) -> None:
        self._spec, self._loader, self._context = spec, loader, context

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        with self._context():  # an extension's library is loaded here
            return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        # Libraries go by the type of a module's loader, so the module gets the real one.
        self._spec.loader = self._loader
        if getattr(module, "__loader__", None) is self:
            module.__loader__ = self._loader
        with self._context():
            self._loader.exec_module(module)
