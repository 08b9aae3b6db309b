"""A worker's side of the pool.

Tasks come pickled on standard input, and each answer is a mark and a pickle. Anything else on that
channel was printed while Python started, or is a traceback of `faulthandler`, whose timer works
even while C code holds the interpreter.
"""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, NoReturn

ANSWER = b"\0answer\n"


class Parent:
    """The line to the process that has started this one."""

    def __init__(self) -> None:
        requests, self._answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # the user's code may print
        if sys.platform != "win32":  # its own children must not keep the channel open
            os.register_at_fork(after_in_child=lambda: os.dup2(2, self._answers.fileno()))
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # it says nothing of the task at hand
        faulthandler.enable(self._answers, all_threads=False)
        self._tasks = queue.SimpleQueue[Any]()
        threading.Thread(target=self._listen, args=[requests], daemon=True).start()

    def exit_after(self, seconds: float) -> None:
        """Unless the task is answered first. A later call replaces an earlier one."""
        seconds = min(max(seconds, 1e-3), 1e8)
        faulthandler.dump_traceback_later(seconds, file=self._answers, exit=True)

    def serve(self, perform: Callable[[bytes, Any], object]) -> NoReturn:
        """Answer each task with `perform(shared, request)`."""
        shared = b""
        while True:
            news, request = self._tasks.get()
            shared = shared if news is None else news
            answer = perform(shared, request)
            faulthandler.cancel_dump_traceback_later()
            with suppress(OSError, ValueError):
                sys.stdout.flush()  # a worker ends by a kill, which flushes nothing
            with suppress(BrokenPipeError):  # the listener is about to end this process
                self._answers.write(ANSWER + pickle.dumps(answer))
                self._answers.flush()

    def _listen(self, requests: BinaryIO) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._tasks.put(pickle.load(requests))
        # The parent is gone, and perhaps the tether too.
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(0)
