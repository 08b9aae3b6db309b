"""Whether a function is noisy, where its problem does not say: by a repeated call, or by a model.

A model cannot predict noise, so any noise is within its errors on designs that it has not seen.
"""

import numpy as np

from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.outcomes import key_of
from moframe.problems.base import Problem
from moframe.runs.estimates import FEWEST_MODELLED, Estimates
from moframe.runs.replicates import NEGLIGIBLE, Replicates
from moframe.support.inputs import Array

SUSPECT = 5e-3  # of a value's spread: noise below that is not worth a call, but for a proof
MOST_REPEATS = 3  # where they differ, but by so little that it may be luck
MODELLED, ELIGIBLE = 48, 24  # of the first designs


def replicates_of(evaluator: Evaluator) -> Replicates:
    return Replicates(*evaluator.history.since(0), evaluator.problem.n_obj)


def is_exact(problem: Problem, told: Replicates) -> bool:
    """By its word, by repeats that agree, or by models that leave no room for noise."""
    return _is_said_exact(problem) or bool(told.exact.all()) or _fits(problem, told, NEGLIGIBLE)


class NoiseTest:
    """It names the designs whose repeats tell whether the function is noisy."""

    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self._problem, self._evaluator = problem, evaluator
        self.is_open = not (problem.noisy or _is_said_exact(problem))
        """Whether a repeat may still tell anything."""
        self._asked = 0
        self._is_dismissed = False

    def witness(self, unless_modelled: bool = True) -> Array:
        """A row for the design that is to be repeated now, if any."""
        problem, evaluator = self._problem, self._evaluator
        none = np.empty((0, problem.n_var))
        may_prove = evaluator.history.length >= problem.count_designs()
        if not self.is_open or (self._is_dismissed and not may_prove):
            return none
        told = replicates_of(evaluator)
        takes_none_twice = self._asked and not (told.repeats.any() or told.has_penalties)
        if told.show_noise or told.exact.all() or takes_none_twice or self._asked >= MOST_REPEATS:
            self.is_open = False
            return none
        whole = np.isfinite(told.means).all(axis=1) & problem.are_designs(told.X)
        # A known design may have been measured in another way.
        rows = [i for i in np.flatnonzero(whole) if key_of(told.X[i]) not in evaluator.given]
        if not rows:
            return none
        if unless_modelled and not self._asked:
            self._is_dismissed = _fits(problem, told, NEGLIGIBLE if may_prove else SUSPECT)
            if self._is_dismissed:
                return none
        self._asked += 1
        return told.X[rows[:ELIGIBLE][-1:]]

    def settle(self) -> None:
        """Make the repeats right away, as far as the budget allows."""
        while self._evaluator.budget.remaining > 0 and len(X := self.witness(False)):
            self._evaluator.repeat(X)


def _is_said_exact(problem: Problem) -> bool:
    return problem.noisy is False or problem.convex or problem.algebraic


def _fits(problem: Problem, told: Replicates, share: float) -> bool:
    """Whether the other designs predict each one's values to within this share of their spreads."""
    if len(told.X) < FEWEST_MODELLED:
        return False
    first = Replicates(told.X[:MODELLED], told.means[:MODELLED])
    estimates = Estimates(problem, first)
    return all(
        np.median(np.abs(estimates.misfits(j))) <= share * spread
        for j, spread in enumerate(first.spreads)
    )
