"""The time that budgets go by. A study's worker stops it while code is compiled or imported."""

import time


class Clock:
    def __init__(self) -> None:
        self.pauses = 0
        """How many are under way; they nest."""
        self._lost = self._paused_at = 0.0

    def __call__(self) -> float:
        return (self._paused_at if self.pauses else time.monotonic()) - self._lost

    def pause(self) -> None:
        if not self.pauses:
            self._paused_at = time.monotonic()
        self.pauses += 1

    def resume(self) -> None:
        self.pauses -= 1
        if not self.pauses:
            self._lost += time.monotonic() - self._paused_at


clock = Clock()
