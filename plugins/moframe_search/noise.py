"""When the search tests for noise, and from when the estimates lead it."""

from math import inf

import numpy as np

import moframe as mf

SAMPLE = 24  # evaluations, after which the question is put
FEWEST = 10  # of a budget that can spare one
LOUD = 0.03  # of a value's spread: from such noise on, the usual moves learn next to nothing
USUAL_SHARES = 0.7, 0.5  # of a budget, which they have under less noise and under more


class NoiseWatch:
    def __init__(self, run: mf.Run, horizon: int, enumerates: bool = True) -> None:
        """`horizon` is the budget to plan for."""
        self._run, self._horizon = run, horizon
        size = run.problem.count_designs()
        is_listed = enumerates and size <= horizon
        self._asks = is_listed or (run.plan.bears_noise and horizon >= FEWEST)
        # A repeat must not cost an enumeration its last design.
        self._due = inf if is_listed else min(SAMPLE, horizon // 2)
        self._awaited: float | None = None
        """The count of repeats, while the last is under way."""
        self._handover: float | None = None
        self._next_look = 0.0

    def witness(self, count: float) -> mf.Array:
        """A row for the design that is to be repeated after so many evaluations, if any."""
        run, test = self._run, self._run.noise_test
        none = np.empty((0, run.problem.n_var))
        if not (self._asks and test.is_open) or count < self._due:
            return none
        if self._awaited is not None and self._awaited == self._repeats():
            self._due = 1.05 * count
            return none
        if len(X := test.witness()):
            self._awaited = self._repeats()
        elif test.is_open:
            self._due = min(1.25 * count, max(run.problem.count_designs(), count + 1))
        else:
            self._next_look = 0
        return X

    def hands_over(self, count: int) -> bool:
        """Whether the usual moves have had their share."""
        run = self._run
        if self._handover is None and count >= self._next_look:
            self._next_look = 2 * count + 1
            if run.noisy:
                told = run.replicates()
                is_loud = not told.scatter.any() or (told.scatter > LOUD * told.spreads).any()
                self._handover = USUAL_SHARES[int(is_loud)] * self._horizon
        return self._handover is not None and count >= self._handover

    def _repeats(self) -> int:
        return int((self._run.replicates().calls - 1).sum())
