"""The evaluator alone calls the user's function. It owns the budget, the journal and failures."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.failures import Failures, is_undefined_value
from moframe.evaluation.journal import Journal
from moframe.evaluation.outcomes import Rows
from moframe.problems.base import Problem
from moframe.problems.outputs import checked_result
from moframe.support.clock import clock
from moframe.support.inputs import Array
from moframe.support.output import counted

_FIRST = slice(0, 1)
_UNSEEN = (
    "The solver has sent the problem to another process, whose evaluations max_evaluations cannot "
    "see; let it count them with moframe.spend, or use jobs= instead."
)


class Evaluator:
    has_earlier_work = False
    """Whether the journal holds designs that the strategy has not asked for."""
    spent_on_earlier_work = False
    """Whether stored evaluations that it did not ask for have left it no budget."""
    _has_left = False
    in_flight = replayed = 0
    """Of the evaluations that are spent, those that have not ended, and those that were stored."""

    def __init__(
        self, problem: Problem, budget: Budget, after_call: Callable[[], None] | None = None
    ) -> None:
        self.problem, self.budget, self._after_call = problem, budget, after_call
        self.journal = Journal(problem)
        self.failures, self.gradient_failures = Failures(problem), Failures(problem)
        self.error: Exception | None = None
        """What has ended the run, if that was a fault of the user's code."""
        self._one_by_one = problem._elementwise
        self._seconds_per_row = inf
        self._n_values, self._keeps_cuts = problem.n_values, problem.proves_by_cuts
        # A convex solve cannot go around a missing value as a search can, so it asks twice.
        self._tries = 2 if problem.convex else 1

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process evaluates unseen, so its solver must report what it spends."""
        self._has_left = True
        return _unlimited, (self.problem,)

    def evaluate(self, X: ArrayLike, *, probe: bool = False, rows: Rows | None = None) -> Array:
        """The values at each row of X, which are NaN where the evaluation failed.

        `rows` stands in for the problem's `evaluate`, where designs have another form than X.
        """
        designs = np.array(X, dtype=float)
        if designs.ndim != 2 or designs.shape[1] != self.problem.n_var:
            raise InputError(
                f"evaluate takes a row of {self.problem.n_var} variables for each x, "
                f"not the shape {designs.shape}."
            )
        return self._evaluate(designs, rows, probe, timed=True).copy()

    def recall(self, X: Array, *, timed: bool = True, probe: bool = False) -> Array:
        """`evaluate`, where a design that is in the journal, or twice in X, is paid for once."""
        values = np.empty((len(X), self._n_values))
        new: dict[bytes, list[int]] = {}
        for i, x in enumerate(X):
            known = self.journal.find(x)
            if known is None or (self._tries > 1 and np.isnan(known[0])):
                new.setdefault((x + 0.0).tobytes(), []).append(i)
            else:
                values[i] = known
        if new:
            found = self._evaluate(X[[places[0] for places in new.values()]], None, probe, timed)
            for places, row in zip(new.values(), found, strict=True):
                values[places] = row
        return values

    def probe(self, X: ArrayLike) -> Array:
        """For designs that only measure the function."""
        if self.journal.searched:
            return self.recall(np.array(X, dtype=float), probe=True)
        return self.evaluate(X, probe=True)

    def verify(self, X: Array) -> Array:
        """The values of answers, for the checker. Time that has run out does not lose them."""
        if (
            not self.journal.searched
        ):  # they are seldom in the journal, and may be too long to look up
            return self._evaluate(X, None, probe=False, timed=False)
        return self.recall(X, timed=False)

    def jacobian(self, function: Callable[[Array], Array], x: Array) -> Array:
        """A given gradient is free, as it comes with its evaluation. It is NaN where it fails."""
        self.budget.take(0, least=0)
        place, shape = np.array(x, dtype=float), (self._n_values, self.problem.n_var)
        for _ in range(self._tries):
            try:
                jacobian = checked_result(self.problem, function(place.copy()), shape, "jacobian")
            except Exhausted:
                raise
            except Exception as error:
                self._fail(self.gradient_failures, error, place)
                continue
            self.gradient_failures.has_worked = True
            if self._keeps_cuts:
                self.journal.append_jacobian(place, jacobian.copy())
            return jacobian
        return np.full(shape, np.nan)

    def begin(self) -> None:
        """Before the strategy asks."""

    def finish(self) -> None:
        """After it has ended."""

    def bug(self) -> Exception | None:
        """At the end of a run, the error to raise: that of a function that never worked."""
        return self.error or self.failures.bug(True) or self.gradient_failures.bug(True)

    def warnings(self) -> list[str]:
        unseen = [_UNSEEN] * (
            self._has_left and self.budget.limit < inf and not self.budget.reported
        )
        if not (self.failures.count or self.gradient_failures.count):
            return unseen
        kinds = {
            counted(self.budget.spent, "evaluation"): self.failures,
            "the calls for gradients": self.gradient_failures,
        }
        return unseen + [failures.warning(of) for of, failures in kinds.items() if failures.count]

    def _evaluate(self, X: Array, rows: Rows | None, probe: bool, timed: bool) -> Array:
        if len(X) == 1:  # most calls are, and cheap functions would feel any more work here
            values = np.empty((1, self._n_values))
            self.budget.take(1, timed=timed)
            self._attempt(X, rows, _FIRST, values)
            self.journal.append(X, values, probe)
        else:
            values = self._evaluate_batch(X, rows, probe, timed)
        if self._after_call:
            self._report()
        return values

    def _report(self) -> None:
        try:
            if self._after_call:
                self._after_call()
        except Exception as error:  # a solver must not take it for its own trouble
            self._end(error)

    def _evaluate_batch(self, X: Array, rows: Rows | None, probe: bool, timed: bool) -> Array:
        values, done = np.empty((len(X), self._n_values)), 0
        errors_before, batch_error = self.failures.errors, None
        try:
            while done < len(X):
                count = self.budget.take(self._stride(len(X) - done, timed), timed=timed)
                if error := self._attempt(X, rows, slice(done, done + count), values):
                    self._one_by_one, batch_error = True, error  # to tell which rows are at fault
                else:
                    done += count
        finally:  # whatever stops the batch, its finished rows are kept
            if done:
                self.journal.append(X[:done], values[:done], probe)
            if batch_error and self.failures.errors == errors_before:
                self.failures.add(batch_error, None)
        return values

    def _stride(self, waiting: int, timed: bool) -> int:
        """How many rows go into the next call. It cannot be stopped, so it must fit in the time."""
        if self._one_by_one or waiting == 1:
            return 1
        if self.budget.deadline == inf or not timed:
            return waiting
        return int(max(1, min(waiting, self.budget.seconds_left / self._seconds_per_row)))

    def _attempt(self, X: Array, rows: Rows | None, part: slice, values: Array) -> Exception | None:
        """Fill in these rows, or return the error with which several failed together."""
        count, timed = part.stop - part.start, self.budget.deadline < inf
        for tried in range(self._tries):
            if tried:
                self.budget.take(1, timed=False)
            started = clock() if timed else 0.0
            try:
                result = rows.evaluate(part) if rows else self.problem.evaluate(X[part].copy())
                shape = count, self._n_values
                values[part] = checked_result(self.problem, result, shape, "evaluate")
            except Exhausted:  # of an outer run, as this problem is bound to that one
                raise
            except Exception as error:
                if count > 1:
                    return error
                self._fail(self.failures, error, X[part.start])
                if is_undefined_value(error):
                    break
                continue
            self.failures.has_worked = True
            if timed:
                self._seconds_per_row = max(clock() - started, 1e-9) / count
            return None
        values[part] = np.nan
        return None

    def _fail(self, failures: Failures, error: Exception, x: Array) -> None:
        failures.add(error, x)
        if bug := failures.bug(finished=False):
            self._end(bug)

    def _end(self, error: Exception) -> None:
        self.error, self.budget.closed = self.error or error, True
        raise self.budget.exhausted() from None


def _unlimited(problem: Problem) -> Evaluator:
    return Evaluator(problem, Budget())
