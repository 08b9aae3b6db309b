"""Whether a problem is noisy, by one repeated call, and from when the estimates lead its search."""

from math import inf

import numpy as np

import moframe as mf

SAMPLE = 24  # evaluations, after which the question is put
FEWEST = 10  # of a budget that can spare one
SUSPECT = 5e-3  # of a value's spread: a model that errs by less leaves no room for noise
MOST_REPEATS = 3  # where they differ, but by so little that it may be luck
LOUD = 0.03  # of a value's spread: from such noise on, the usual moves learn next to nothing
USUAL_SHARES = 0.7, 0.4  # of a budget, which they have under less noise and under more


class NoiseWatch:
    def __init__(self, run: mf.Run, horizon: int, enumerates: bool = True) -> None:
        """`horizon` is the budget to plan for."""
        self._run, self._horizon = run, horizon
        # A repeat must not cost an enumeration its last design.
        is_listed = enumerates and run.problem.count_designs() <= horizon
        can_spare = is_listed or horizon >= FEWEST
        self._open = run.plan.bears_noise and not run.problem.noisy and can_spare
        self._due = inf if is_listed else min(SAMPLE, horizon // 2)
        self._asked = 0
        self._awaited: float | None = None
        """The count of repeats, while the last is under way."""
        self._handover: float | None = None
        self._next_look = 0.0

    def witness(self, count: float) -> mf.Array:
        """A row for the design that is to be repeated after so many evaluations, if any."""
        run = self._run
        none = np.empty((0, run.problem.n_var))
        if not self._open or count < self._due:
            return none
        told = run.replicates()
        if self._awaited == (repeats := (told.calls - 1).sum()):
            self._due = 1.05 * count
            return none
        is_settled = told.show_noise or (told.repeats.all() and not told.scatter.any())
        has_failed = self._asked and not told.repeats.any()  # it may take no design twice
        if is_settled or has_failed or self._asked >= MOST_REPEATS:
            self._open, self._next_look = False, 0
            return none
        # A known design may have been measured in another way.
        eligible = np.isfinite(told.means).all(axis=1) & run.problem.are_designs(told.X)
        rows = np.flatnonzero(eligible & ~run.are_known(told.X))[:SAMPLE]
        if len(rows) == 0:
            self._due = 1.25 * count
            return none
        if not (self._asked or self._is_suspect(told)):
            self._open = False
            return none
        self._asked, self._awaited = self._asked + 1, repeats
        return told.X[rows[-1:]]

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

    def _is_suspect(self, told: mf.Replicates) -> bool:
        """A model cannot predict noise, so that is within its errors on unseen designs."""
        first = mf.Replicates(told.X[: 2 * SAMPLE], told.means[: 2 * SAMPLE])
        estimates = mf.Estimates(self._run.problem, first)
        return any(
            np.median(np.abs(estimates.misfits(j))) > SUSPECT * spread
            for j, spread in enumerate(first.spreads)
        )
