"""The process in which designs are evaluated, so that a call can hang or die alone."""

import pickle
from functools import lru_cache, partial
from typing import Any

import cloudpickle

from moframe.evaluation.outcomes import attempt, describe
from moframe.workers.child import Parent

_loaded = lru_cache(maxsize=1)(pickle.loads)


def _answer(parent: Parent, problem: bytes, request: Any) -> str | tuple[bytes, str, float | None]:
    """A complaint, or the pickled outputs or error, the error's description, and the seconds."""
    pickled_call, timeout = request
    try:
        posed, call = _loaded(problem), pickle.loads(pickled_call)
    except Exception as error:  # no fault of this design's, so it must not become its result
        return f"{type(error).__name__}: {error}"
    if timeout is not None:
        parent.exit_after(timeout)
    try:
        outputs, failure, seconds = attempt(call, posed)
    except SystemExit as stop:  # as from a script's `main`; leaving would wait for its threads
        return b"", describe(stop), None
    try:
        if failure is None:
            return cloudpickle.dumps(outputs), "", seconds
        return cloudpickle.dumps(failure), describe(failure), seconds
    except Exception as error:
        return b"", describe(failure or error), seconds


if __name__ == "__main__":
    line = Parent()
    line.serve(partial(_answer, line))
