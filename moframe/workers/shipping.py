"""Pickles that a worker can load without the user's scripts."""

import sys

import cloudpickle

from moframe.errors import InputError
from moframe.workers.fingerprint import Fingerprint


def pack(thing: object, fingerprint: Fingerprint) -> bytes:
    """The fingerprint's loose modules go along, so a worker runs what was digested.

    Those that cannot are added to its sources.
    """
    modules = [sys.modules[name] for name in fingerprint.loose]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(thing))
    except Exception:  # one holds a handle, say, so the worker must import it
        for name in fingerprint.loose:
            fingerprint.add_source(name)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(thing))
    except Exception as error:
        raise InputError(f"It cannot be sent to a worker process: {error}.") from None
