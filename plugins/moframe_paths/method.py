"""What every exact method offers, and how those that take one λ at a time meet a cap."""

from abc import ABC, abstractmethod
from bisect import bisect, bisect_left, insort
from collections.abc import Iterator
from itertools import islice
from typing import Protocol

import numpy as np

import moframe as mf
from moframe_regression import Indices, System

BATCH = 2**20  # numbers in the answers that are handed over at a time


class Method(Protocol):
    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        """Minimize loss + λ·penalty under each cap, in the system's variables and in order."""


def batches(count: int, width: int) -> Iterator[slice]:
    step = 1 + BATCH // width
    return (slice(first, first + step) for first in range(0, count, step))


def grouped(solutions: Iterator[mf.Solution], system: System) -> Iterator[mf.Solutions]:
    m, n = system.matrix.shape
    while group := list(islice(solutions, 1 + BATCH // (m + n))):
        yield mf.Solutions.of(group, n)


class Lagrangian(ABC):
    """A method that solves at a given λ. The penalty falls as λ grows, so a cap is a root."""

    def __init__(self, system: System) -> None:
        self.system = system

    @abstractmethod
    def at(self, lam: float) -> mf.Solution: ...

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        return grouped(self._in_turn(lambdas, caps), self.system)

    def _in_turn(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solution]:
        """Solve from the simplest model on, where each answer is a good start for the next."""
        waiting: dict[int, mf.Solution] = {}
        turn = 0
        for i in np.lexsort((caps, -lambdas)).tolist():
            waiting[i] = (
                self.under(caps[i], lambdas[i]) if caps[i] < np.inf else self.at(lambdas[i])
            )
            while turn in waiting:
                yield waiting.pop(turn)
                turn += 1

    def under(self, cap: float, least: float) -> mf.Solution:
        """The answer at the first λ from `least` on that meets the cap."""
        iterations = 0

        def attempt(lam: float) -> tuple[float, float, mf.Solution]:
            nonlocal iterations
            solution = self.at(lam)
            assert solution.x is not None
            iterations = solution.iterations = iterations + solution.iterations
            return lam, float(self.system.penalty(solution.x)) - cap, solution

        # λ·penalty never exceeds the null model's loss, so the first λ meets the cap.
        low = high = attempt(max(self.system.null_loss / cap, least))
        stalls = 0
        while low[1] <= 0:
            if low[0] == least or not low[2].status.solved or -low[1] <= 1e-15 * cap:
                return low[2]
            high, low = low, attempt(max(low[0] / 4, least))
            stalls += low[1] - high[1] < 1e-3 * (low[1] + cap)
            if stalls == 2 and (end := attempt(least))[1] <= 0:  # the cap may not bind at all
                return end[2]
        if high[1] > 0:
            return high[2]

        # Regula falsi, Illinois variant. A mix of the two sides' answers meets the cap, and is
        # worse than the best by less than Δλ·Δpenalty.
        over, under, side = low[1], high[1], 0
        for _ in range(100):
            if (high[0] - low[0]) * (low[1] - high[1]) <= 1e-15 * self.system.null_loss or high[
                1
            ] == 0:
                break
            new = attempt(low[0] + (high[0] - low[0]) * over / (over - under))
            if new[1] > 0:
                low, over, under, side = new, new[1], under / 2 if side > 0 else under, 1
            else:
                high, under, over, side = new, new[1], over / 2 if side < 0 else over, -1
        mixed = _mix(high[2], low[2], share=high[1] / (high[1] - low[1]))
        mixed.iterations = iterations
        return mixed


def _mix(first: mf.Solution, second: mf.Solution, share: float) -> mf.Solution:
    x, certificate = (
        None if a is None or b is None else a + share * (b - a)
        for a, b in ((first.x, second.x), (first.certificate, second.certificate))
    )
    worse = second if first.status.solved else first
    return mf.Solution(x, worse.status, message=worse.message, certificate=certificate)


class History:
    """The answers so far, from which an iterative method predicts the next."""

    def __init__(self, n: int) -> None:
        self.n = n
        self._lambdas: list[float] = []
        self._answers: dict[float, tuple[Indices, mf.Array]] = {}

    def add(self, lam: float, y: mf.Array) -> None:
        support = np.flatnonzero(y != 0)
        if lam not in self._answers:
            insort(self._lambdas, lam)
        self._answers[lam] = support, y[support]

    def next_above(self, lam: float) -> float:
        return min(self._lambdas[bisect_left(self._lambdas, lam) :], default=np.inf)

    def predict(self, lam: float) -> tuple[mf.Array, mf.Array]:
        """The nearest answer, and the line through the two nearest, stopped at any zero."""
        place = bisect(self._lambdas, lam)
        around = self._lambdas[max(place - 2, 0) : place + 2]
        nearest = sorted(around, key=lambda known: abs(known - lam))[:2]
        near, line = np.zeros((2, self.n))
        if not nearest:
            return near, line
        support, values = self._answers[nearest[0]]
        near[support] = moved = values
        if len(nearest) == 2 and abs(lam - nearest[0]) <= 2 * abs(nearest[1] - nearest[0]):
            other_support, other_values = self._answers[nearest[1]]
            line[other_support] = other_values
            moved = values + (lam - nearest[0]) / (nearest[1] - nearest[0]) * (
                line[support] - values
            )
            line[other_support] = 0
        line[support] = np.where(moved * values > 0, moved, 0)
        return near, line
