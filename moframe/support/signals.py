"""SIGTERM, which schedulers and containers send before they kill.

It unwinds the work as Ctrl-C does, so that what is finished can be stored. Unlike Ctrl-C it then
ends the program, with the status that a shell gives for it.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

TERMINATED = 128 + signal.SIGTERM


class Sigterm:
    def __init__(self) -> None:
        self.received = False
        """Compilers and finalizers swallow exceptions, so budgets look at this too."""
        self._interrupts = False
        self._process = 0

    @contextmanager
    def ends_program(self) -> Iterator[None]:
        """SIGTERM interrupts the block, and SystemExit follows. A program's own handler stays."""
        if not _in_main_thread() or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
            yield
            return
        self._process = os.getpid()
        self._interrupts = True
        signal.signal(signal.SIGTERM, self._receive)
        try:
            yield
        except BaseException as error:
            if not self.received or getattr(error, "code", None) == TERMINATED:
                raise
            raise SystemExit(TERMINATED) from error
        else:
            if self.received:
                raise SystemExit(TERMINATED)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            self.received = False

    @contextmanager
    def postponed(self) -> Iterator[None]:
        """For a block that stores results. The signal is noted, and interrupts nothing."""
        before = self._interrupts
        self._interrupts = before and not _in_main_thread()
        try:
            yield
        finally:
            if _in_main_thread():
                self._interrupts = before

    def _receive(self, number: int, _: FrameType | None) -> None:
        if os.getpid() != self._process:  # a forked child has inherited this, and must end
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        first = not self.received
        self.received = True
        if first and self._interrupts:
            raise KeyboardInterrupt


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


sigterm = Sigterm()
