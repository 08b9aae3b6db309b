"""What the exact methods share: their interface, meeting a cap, warm starts and screening."""

from abc import ABC, abstractmethod
from bisect import bisect, bisect_left, insort
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

import moframe as mf
from moframe_regression import Dense, Indices, System

BATCH = 2**20  # numbers in the answers that are handed over at a time
SCREENED_FROM = 2**19  # entries; a smaller matrix stays in the cache as it is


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

    def __init__(self, system: System, error: float = 0.0) -> None:
        """The fit may be off by about `error` of the residuals. At 0 it can be proved."""
        self.system, self.error = system, error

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

        def attempt(lam: float) -> _Attempt:
            nonlocal iterations
            solution = self.at(lam)
            assert solution.x is not None
            iterations = solution.iterations = iterations + solution.iterations
            return _Attempt(lam, float(self.system.penalties(solution.x)) - cap, solution)

        # λ·penalty never exceeds the null model's loss, so the first λ meets the cap.
        over = under = attempt(
            max(self.system.null_loss / (cap - self.system.least_penalty), least)
        )
        stalls = 0
        while over.excess <= 0:
            if over.lam == least or not over.solution.status.solved or -over.excess <= 1e-15 * cap:
                return over.solution
            under, over = over, attempt(max(over.lam / 4, least))
            stalls += over.excess - under.excess <= 1e-3 * (over.excess + cap)
            if stalls == 2 and (end := attempt(least)).excess <= 0:  # the cap does not bind at all
                return end.solution
        if under.excess > 0:
            return under.solution

        # Regula falsi, Illinois variant. A mix of the two sides' answers meets the cap, and is
        # worse than the best by less than Δλ·Δpenalty.
        above, below, side = over.excess, under.excess, 0
        for _ in range(100):
            duality_gap = (under.lam - over.lam) * (over.excess - under.excess)
            if duality_gap <= 1e-15 * self.system.null_loss or under.excess == 0:
                break
            new = attempt(over.lam + (under.lam - over.lam) * above / (above - below))
            if new.excess > 0:
                over = new
                above = new.excess
                below = below / 2 if side > 0 else below
                side = 1
            else:
                under = new
                below = new.excess
                above = above / 2 if side < 0 else above
                side = -1
        mixed = _mix(under.solution, over.solution, under.excess / (under.excess - over.excess))
        mixed.iterations = iterations
        return mixed


class _Attempt(NamedTuple):
    lam: float
    excess: float
    """Of the penalty over the cap."""
    solution: mf.Solution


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

    def __len__(self) -> int:
        return len(self._lambdas)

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
            share = (lam - nearest[0]) / (nearest[1] - nearest[0])
            moved = values + share * (line[support] - values)
            line[other_support] = 0
        line[support] = np.where(moved * values > 0, moved, 0)
        return near, line


class Screen:
    """Which columns of a wide matrix break their optimality conditions.

    Nearly all are far from it. Single precision shows that in half the time, with a bound on its
    error, and only the few columns in doubt are then correlated exactly.
    """

    def __init__(self, system: System) -> None:
        self._matrix, self._lengths, self._rough = system.matrix, system.lengths, None
        m, n = system.matrix.shape
        if isinstance(system.matrix, Dense) and m * n >= SCREENED_FROM:
            inverses = 1 / np.where(system.lengths > 0, system.lengths, 1)
            self._rough = np.empty_like(system.matrix.array, np.float32)
            np.multiply(system.matrix.array, inverses, out=self._rough)
            self._error = (m + 4) * float(np.finfo(np.float32).eps)  # of a product of unit vectors

    def correlate(self, residuals: mf.Array) -> tuple[mf.Array, mf.Array]:
        """Rough correlations of each row with every column, and a bound on each column's error."""
        if self._rough is None:
            return self._matrix.correlate(residuals), 0 * self._lengths
        size = float(np.sqrt(np.vecdot(residuals, residuals).max())) or 1.0
        cosines = (residuals / size).astype(np.float32) @ self._rough
        return cosines * (sizes := size * self._lengths), self._error * sizes

    def exactly(self, residuals: mf.Array, chosen: Indices) -> mf.Array:
        return residuals @ self._matrix.columns(chosen).T
