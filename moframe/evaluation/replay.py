"""Evaluations that are paid for before a run asks: a journal's, and those that check or size.

The run starts from its beginning all the same, and they are handed back to it.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from threading import Lock

import numpy as np

from moframe.errors import ModelError
from moframe.evaluation.budget import Budget
from moframe.evaluation.callers import Caller
from moframe.evaluation.known import Known
from moframe.evaluation.outcomes import PATIENCE, Evaluation, Outcome, is_undefined_value, key_of
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, lengths_unknown
from moframe.support.inputs import Array

MOST_TRIALS = 200  # designs at which the problem is undefined, before its lengths are presumed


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


def free_calls(caller: Caller, budget: Budget, x: Array) -> Iterator[Outcome]:
    """At a design that has been paid for already, so that they count for nothing."""
    while (outcome := caller.call(x, budget.seconds_left)) is not None:
        yield outcome


def paid_calls(caller: Caller, budget: Budget, x: Array) -> Iterator[Outcome]:
    """Those that are stored, and then new ones, which are stored and count."""
    stored = caller.stored
    yield from [o for design, o in stored if key_of(design) == key_of(x) and o.error is None]
    while len(stored) < budget.limit and (outcome := caller.call(x, budget.seconds_left)):
        stored.append(Evaluation(x, outcome))
        yield outcome


def sized_by(problem: Problem, evaluations: Iterable[Evaluation]) -> Problem | None:
    """With as many constraints as the first outputs have. None if all have failed."""
    outputs = (outcome.outputs for _, outcome in evaluations if outcome.error is None)
    return next((fitted(problem, first) for first in outputs), None)


def learn_lengths(caller: Caller, known: Known, budget: Budget, seed: int) -> Problem:
    """The caller's problem, with as many constraints as its functions return.

    Where no earlier evaluation tells, the first design of most runs is called now, and stored.
    """
    problem, stored = caller.problem, caller.stored
    if not lengths_unknown(problem):
        return problem
    if sized := sized_by(problem, [*known.evaluated, *stored]):
        return sized
    for x in islice(_trials(problem, known, seed), int(min(budget.limit, MOST_TRIALS))):
        if (outcome := caller.call(x, budget.seconds_left)) is None:
            break
        stored.append(Evaluation(x, outcome))
        if sized := sized_by(problem, stored[-1:]):
            return sized
        errors = [error for _, (_, error, _) in stored if error and not is_undefined_value(error)]
        if len(errors) >= PATIENCE or isinstance(stored[-1].outcome.error, ModelError):
            break  # the run will meet them again, and end
    return problem


def _trials(problem: Problem, known: Known, seed: int) -> Iterator[Array]:
    yield from known.waiting
    yield problem.start.copy()
    rng, reach = np.random.default_rng([seed, 3]), np.maximum(np.abs(problem.start), 1)
    low = np.where(np.isfinite(problem.lower), problem.lower, problem.start - reach)
    high = np.where(np.isfinite(problem.upper), problem.upper, problem.start + reach)
    while True:
        x = rng.uniform(low, high)
        yield np.where(problem.integers, x.round(), x)
