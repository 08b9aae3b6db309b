"""Pickles that a worker can load without the user's scripts."""

import io
import marshal
import sys
import threading
from functools import cache, lru_cache
from types import CodeType
from typing import Any

import cloudpickle

from moframe.errors import InputError
from moframe.workers.fingerprint import Fingerprint

_CACHED = type(cache(len))
_LOCKS = {type(threading.Lock()): threading.Lock, type(threading.RLock()): threading.RLock}


def pack(thing: object, fingerprint: Fingerprint, name: str = "It") -> bytes:
    """The fingerprint's loose modules go along, so a worker runs what was digested.

    Those that cannot are added to its sources.
    """
    modules = [sys.modules[loose] for loose in fingerprint.loose]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return _dumps(thing)
    except Exception:  # one holds a handle, say, so the worker must import it
        for loose in fingerprint.loose:
            fingerprint.add_source(loose)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return _dumps(thing)
    except Exception as error:
        raise InputError(f"{name} cannot be sent to a worker process: {error}.") from None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, CodeType):  # cloudpickle may drop the file name, which tracebacks need
            return marshal.loads, (marshal.dumps(thing),)
        if type(thing) in _LOCKS:  # it guards the worker's own copy
            return _LOCKS[type(thing)], ()
        if type(thing) is _CACHED:
            cached: Any = thing
            travelling = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if cached.__module__.partition(".")[0] in travelling or "<" in cached.__qualname__:
                return _cached, (cached.__wrapped__, cached.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    """`functools.cache` pickles by a name, which a worker could not look up."""
    return lru_cache(**parameters)(function)


def _dumps(thing: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(thing)
    return file.getvalue()
