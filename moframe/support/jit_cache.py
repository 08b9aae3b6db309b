"""numba's disk cache, made to watch a kernel's whole folder and to survive a full disk."""

import hashlib
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.types.function_type import CompileResultWAP


def enable_caching(kernel: Any) -> None:
    # numba has no public way to give a kernel another cache. Its one hook, the locator classes,
    # applies to every library in the process and never sees a failed read or write.
    with suppress(RuntimeError):  # no cache folder is writable
        kernel._cache = FolderCache(kernel.py_func)


def pointer(kernel: Any, data: object) -> Callable[..., None]:
    """To the machine code of `kernel(data, x, values, jacobian)`."""
    if type(data) is tuple and all(type(part) in (np.ndarray, float) for part in data):
        key = tuple(type(p) is float or (p.dtype, p.ndim, p.flags.num) for p in data)
        data_type = _types.get(key) or _types.setdefault(key, numba.typeof(data))
    else:
        data_type = numba.typeof(data)
    found: Callable[..., None] = _pointer(kernel, data_type)
    return found


_types: dict[object, object] = {}
"""numba's types of plain tuples, as `typeof` takes as long as a small subproblem."""


@cache
def _pointer(kernel: Any, data_type: object) -> Any:
    vector, matrix = numba.float64[::1], numba.float64[:, ::1]
    signature = data_type, vector, vector, matrix
    kernel.compile(signature)
    found: Any = CompileResultWAP(kernel.overloads[signature])
    found._numba_type_ = numba.typeof(found)  # or each call would work it out
    return found


class FolderCache(FunctionCache):  # type: ignore[misc]
    """The folder's digest is part of each key, as numba would miss a change in a callee's file."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self.folder = Path(inspect.getfile(function)).parent
        self.index_pattern = f"*.{function.__name__.strip('<>')}-*.nbi"

    def load_overload(self, signature: object, context: object) -> object:
        with self._discarded_on_error():
            if found := super().load_overload((signature, _digest(self.folder)), context):
                return found
        _announce()
        return None

    def save_overload(self, signature: object, result: object) -> None:
        with self._discarded_on_error():
            super().save_overload((signature, _digest(self.folder)), result)

    @contextmanager
    def _discarded_on_error(self) -> Iterator[None]:
        """A file that cannot be read or written only costs a compilation.

        numba writes the index before the code, so after a failure the index may name a file of
        older code. It is deleted, because `flush` needs room on the disk.
        """
        try:
            yield
        except Exception:  # a truncated pickle can raise nearly anything
            with suppress(OSError):
                for index in Path(self.cache_path).glob(self.index_pattern):
                    index.unlink(missing_ok=True)


@cache
def _announce() -> None:
    logging.getLogger("moframe").warning("Compiling for this machine, once. It takes some seconds.")


@cache
def _digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).hexdigest()
