"""The process in which designs are evaluated, so that a call can hang or die alone."""

import pickle
import signal
import sys
from functools import lru_cache, partial
from subprocess import CalledProcessError
from typing import Any

import cloudpickle

from moframe.evaluation.outcomes import attempt, describe
from moframe.support.signals import TERMINATED
from moframe.workers.child import Parent

BY_SIGTERM = -signal.SIGTERM, TERMINATED  # the status of a program, and of a shell around it


@lru_cache(maxsize=1)
def _loaded(shared: bytes) -> Any:
    sys.argv[:], problem = pickle.loads(shared)  # first, as a module may read them on import
    return pickle.loads(problem)


def _answer(
    parent: Parent, shared: bytes, request: Any
) -> str | tuple[bytes, str, float | None] | None:
    """The pickled outputs or error, the error's description, and the seconds.

    Or else a complaint, or None if the function has raised KeyboardInterrupt to stop the run.
    """
    pickled_call, timeout = request
    try:
        posed, call = _loaded(shared), pickle.loads(pickled_call)
    except Exception as error:  # no fault of this design's, so it must not become its result
        return f"{type(error).__name__}: {error}"
    if timeout is not None:
        parent.exit_after(timeout)
    try:
        outputs, failure, seconds = attempt(call, posed)
    except SystemExit as stop:  # as from a script's `main`; leaving would wait for its threads
        return b"", describe(stop), None
    except KeyboardInterrupt:
        return None
    if isinstance(failure, CalledProcessError) and failure.returncode in BY_SIGTERM:
        signal.raise_signal(signal.SIGTERM)  # its program was only the first to be told to end
    try:
        if failure is None:
            return cloudpickle.dumps(outputs), "", seconds
        return cloudpickle.dumps(failure), describe(failure), seconds
    except Exception as error:
        return b"", describe(failure or error), seconds


if __name__ == "__main__":
    line = Parent()
    line.serve(partial(_answer, line))
