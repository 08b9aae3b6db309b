"""All that a run has evaluated, in memory. The evaluator appends, and all others read."""

from collections import deque
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from moframe.evaluation.outcomes import key_of, keys_of
from moframe.problems.base import Problem
from moframe.support.inputs import Array

MOST_NUMBERS = 2**24  # 128 MB
MOST_NUMBERS_IN_SOLVES = 2**19  # where only the solve under way is ever looked up
MOST_NUMBERS_IN_CUTS = 10**6
SAMPLE = 200  # of the first designs
OVERHEAD = 60  # of an entry or an indexed row, in numbers


class Entry(NamedTuple):
    """The designs of one call."""

    end: int
    """How many designs the run had evaluated after it."""
    X: Array
    values: Array
    """NaN in the row of a failed evaluation."""
    probe: bool
    """Whether they only measured the function, and are no candidates for the front."""


class Linearization(NamedTuple):
    x: Array
    values: Array
    jacobian: Array


class History:
    """When it is full it forgets its older half, but for the designs that may be on the front."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._lock = problem, Lock()
        self._entries: list[Entry] = []
        self._index: dict[int, tuple[Entry, int]] = {}
        self._indexed = self._size = self.length = 0
        self.searched = not problem.convex
        """Whether any design may be wanted again, and not only the answers to subproblems."""
        cuts = min(
            10 * problem.n_var + 60, MOST_NUMBERS_IN_CUTS // (problem.n_var * problem.n_values)
        )
        self.linearizations: deque[Linearization] = deque(maxlen=cuts)
        """The latest points at which the problem gave exact subgradients."""
        self.follower: Callable[[Entry], None] | None = None
        """It hears of each entry, also of those that will be forgotten."""

    def append(self, X: Array, values: Array, probe: bool = False) -> None:
        """It keeps the arrays themselves."""
        with self._lock:
            if self._size > (MOST_NUMBERS if self.searched else MOST_NUMBERS_IN_SOLVES):
                self._forget()
            self.length += len(X)
            self._entries.append(entry := Entry(self.length, X, values, probe))
            self._size += X.size + values.size + OVERHEAD * len(X)
            if self.follower:
                self.follower(entry)

    def append_jacobian(self, x: Array, jacobian: Array) -> None:
        with self._lock:
            latest = self._entries[-1] if self._entries else None
        at_hand = latest is not None and latest.X[-1].tobytes() == x.tobytes()
        values = latest.values[-1] if latest and at_hand else self.find(x)
        if values is not None:
            self.linearizations.append(Linearization(x, values, jacobian))

    def since(self, position: int, probes: bool = False) -> tuple[Array, Array]:
        """The candidates and their values, from an earlier `length` on."""
        with self._lock:
            first = len(self._entries)
            while first and self._entries[first - 1].end > position:
                first -= 1
            return self._joined([e for e in self._entries[first:] if probes or not e.probe])

    def first_values(self) -> Array:
        with self._lock:
            return self._joined([e for e in self._entries[:SAMPLE] if e.end - len(e.X) < SAMPLE])[1]

    def find(self, x: Array) -> Array | None:
        """The latest values at exactly this design, if it has been evaluated."""
        return self.find_each(keys_of(x[None]))[0]

    def find_each(self, keys: list[bytes]) -> list[Array | None]:
        """`find` for designs by their `keys_of`."""
        with self._lock:
            for entry in self._entries[self._indexed :]:
                for i, key in enumerate(keys_of(entry.X)):
                    self._index[hash(key)] = entry, i
            self._indexed = len(self._entries)
            places = [self._index.get(hash(key)) for key in keys]
        return [
            at[0].values[at[1]] if at and key_of(at[0].X[at[1]]) == key else None
            for key, at in zip(keys, places, strict=True)
        ]

    def _joined(self, entries: list[Entry]) -> tuple[Array, Array]:
        if not entries:
            return np.empty((0, self._problem.n_var)), np.empty((0, self._problem.n_values))
        return np.vstack([e.X for e in entries]), np.vstack([e.values for e in entries])

    def _forget(self) -> None:
        half = (len(self._entries) + 1) // 2
        older, self._entries = self._entries[:half], self._entries[half:]
        if self.searched:
            from moocore import is_nondominated

            (X, values), k = self._joined([e for e in older if not e.probe]), self._problem.n_obj
            kept = np.flatnonzero(
                np.isfinite(values).all(axis=1) & (values[:, k:] <= 0).all(axis=1)
            )
            kept = kept[is_nondominated(values[kept, :k])] if len(kept) else kept
            kept = kept[:: 1 + 4 * len(kept) * (X.shape[1] + OVERHEAD) // MOST_NUMBERS]
            self._entries.insert(0, Entry(older[-1].end, X[kept], values[kept], probe=False))
        self._index, self._indexed = {}, 0
        self._size = sum(e.X.size + e.values.size + OVERHEAD * len(e.X) for e in self._entries)
