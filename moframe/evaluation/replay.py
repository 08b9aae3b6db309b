"""Stored evaluations, handed back to a run that starts again from its beginning."""

from collections import deque
from collections.abc import Sequence
from threading import Lock

from moframe.evaluation.outcomes import Evaluation, Outcome, key_of
from moframe.support.inputs import Array


class Replay:
    def __init__(self, stored: Sequence[Evaluation]) -> None:
        self._stored, self._lock = list(stored), Lock()
        self._unused: dict[bytes, deque[int]] = {}
        for line, (x, _) in enumerate(stored):
            self._unused.setdefault(key_of(x), deque()).append(line)
        self._claimed: set[int] = set()
        self._reached = 0

    def claim(self, X: Array) -> tuple[list[Outcome | None], list[Evaluation]]:
        """Each design's stored outcome if it has one, and the evaluations that this passes over.

        The same run asks in the order of the lines, and passes over none. Another one passes over
        all that are stored before its designs, and a design that is not stored comes after all.
        Repeated, that run therefore passes over the same ones at the same request.
        """
        with self._lock:
            queues = [self._unused.get(key_of(x)) for x in X]
            lines = [queue.popleft() if queue else None for queue in queues]
            self._claimed.update(line for line in lines if line is not None)
            passed = self._pass_to(max(len(self._stored) if i is None else i for i in lines))
        return [None if i is None else self._stored[i].outcome for i in lines], passed

    def rest(self) -> list[Evaluation]:
        """All that are unused."""
        with self._lock:
            return self._pass_to(len(self._stored))

    @property
    def used_up(self) -> bool:
        return not any(self._unused.values())

    def _pass_to(self, line: int) -> list[Evaluation]:
        passed = [self._stored[i] for i in range(self._reached, line) if i not in self._claimed]
        for x, _ in passed:
            self._unused[key_of(x)].popleft()
        self._reached = max(self._reached, line)
        return passed
