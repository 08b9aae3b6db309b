"""The evaluator: the one way to the user's function, and the one way into a run's history.

A cheap function is called right here, on whole batches. Otherwise a `Caller` takes design after
design. Its outcomes are recorded in the order of the request, so that neither workers nor their
timing can change a result. Only `stream` records them as they end.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.evaluation.budget import Budget, Ending, Exhausted
from moframe.evaluation.callers import Caller, Indices, Order, Store
from moframe.evaluation.history import History
from moframe.evaluation.known import Known
from moframe.evaluation.outcomes import (
    Evaluation,
    Failures,
    Outcome,
    Rows,
    call_at,
    is_undefined_value,
    key_of,
    keys_of,
)
from moframe.evaluation.replay import Replay
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, lengths_unknown, values_of
from moframe.problems.outputs import checked_result
from moframe.support.clock import clock
from moframe.support.inputs import Array
from moframe.support.output import counted

_FIRST = slice(0, 1)


@dataclass(slots=True)
class _Batch:
    """Designs whose values are being filled in."""

    X: Array
    values: Array
    rows: Rows | None
    probe: bool
    afresh: bool = False
    """Whether those that are earlier work are called again."""

    def answer(self, i: int, values: Array, outcome: Outcome) -> None:
        self.values[i] = values
        if self.rows:
            self.rows.keep(i, outcome.outputs)


class Evaluator:
    def __init__(self, problem: Problem, budget: Budget, caller: Caller | None = None) -> None:
        self.problem = problem
        self.budget = budget
        self.history = History(problem)
        self.failures = Failures(problem)
        self.gradient_failures = Failures(problem)
        self.error: Exception | None = None
        """What has ended the run, if that was a fault of the user's code."""
        self.after_call: Callable[[], None] | None = None
        self.earlier: dict[bytes, tuple[Array, Outcome]] = {}
        """Designs that have reached the history unasked. A request for one costs nothing."""
        self.given: set[bytes] = set()
        """Those of them that were paid for elsewhere."""
        self.in_flight = 0
        self.replayed = 0
        """Of the evaluations that are spent: those that have not ended, and the stored ones."""
        self.presumed = False
        """Whether some outputs are of other code, and only a sample of them was checked."""
        self.starved = False
        """Whether stored evaluations that the run did not ask for have left it none of its own."""

        self._caller = caller or Caller(problem)
        self._replay = Replay(self._caller.stored)
        self._may_be_direct = type(self._caller) is Caller
        self._direct = self._may_be_direct and not self._caller.stored
        self._sized_at = key_of(problem.start) if lengths_unknown(self._caller.problem) else None
        """That call has only shown the constraints' lengths, and is no earlier work."""
        self._one_by_one = problem._elementwise
        self._seconds_per_row = inf
        self._n_values = problem.n_values
        self._keeps_cuts = problem.proves_by_cuts
        self._has_left = False
        self._remarks: list[str] = []
        self._tries = 1
        if problem.convex:
            self._tries = 2  # a solve cannot go around a missing value, as a search can
            # Only its solves make a front, and to replay them all is free.
            budget.limit = max(budget.limit, len(self._caller.stored))
        self.failures.has_worked = any(o.error is None for _, o in self._caller.stored)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process evaluates unseen, so its solver must report what it spends."""
        self._has_left = True
        return _unlimited, (self.problem,)

    def record(self, evaluations: Sequence[Evaluation], probe: bool = False) -> Array:
        """Enter outcomes into the history, wherever they come from. Returns their values."""
        values = np.array([self._values_of(evaluation) for evaluation in evaluations])
        if evaluations:
            self.history.append(np.array([x for x, _ in evaluations]), values, probe)
        return values

    def adopt(self, evaluations: Sequence[Evaluation], *, paid: bool) -> None:
        """`record` some that the run has not asked for. Those `paid` count towards its budget."""
        for (x, outcome), values in zip(evaluations, self.record(evaluations), strict=True):
            if not (paid and key_of(x) == self._sized_at):
                self.earlier[key_of(x)] = values, outcome
        if paid:
            self.budget.adjust(len(evaluations))
            self.replayed += len(evaluations)
        else:
            self.given.update(key_of(x) for x, _ in evaluations)

    def begin(self, known: Known) -> None:
        """Before the strategy asks."""
        self._remarks += known.remarks
        self.presumed = known.presumed
        if known.evaluated or known.waiting:
            self._may_be_direct = self._direct = False  # any later request may be for one of these
            self.adopt(known.evaluated, paid=False)
        if known.waiting:
            X = np.array(known.waiting)
            for x, values in zip(X, self.recall(X), strict=True):
                self.earlier[key_of(x)] = values, Outcome({})

    def adopt_stored(self) -> None:
        """What is stored belongs to the run, asked for or not."""
        self.adopt(self._replay.rest(), paid=True)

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
        return self._evaluate(self.problem.nearest_designs(designs), rows, probe, timed=True).copy()

    def recall(self, X: Array, *, timed: bool = True, probe: bool = False) -> Array:
        """`evaluate`, where a design that is in the history, or twice in X, is paid for once."""
        X, values = self.problem.nearest_designs(X), np.empty((len(X), self._n_values))
        keys, new, lacking = keys_of(X), dict[bytes, int](), []
        for i, known in enumerate(self.history.find_each(keys)):
            if known is None or (self._tries > 1 and np.isnan(known[0])):
                new.setdefault(keys[i], i)
                lacking.append(i)
            else:
                values[i] = known
        if new:
            firsts = list(new.values())
            values[firsts] = self._evaluate(X[firsts], None, probe, timed)
            if len(firsts) < len(lacking):
                values[lacking] = values[[new[keys[i]] for i in lacking]]
        return values

    def repeat(self, X: Array) -> None:
        """Pay for each row, whatever is known of it. The values go to the history."""
        self._evaluate(self.problem.nearest_designs(X), None, probe=False, timed=True, afresh=True)

    def stream(self, designs: Iterable[tuple[Array, bool]]) -> None:
        """Draw a design whenever a worker is free, and record each outcome as it ends.

        The designs may depend on the history so far. One that is in it is passed over, unless it
        comes with True, for a repeat.
        """
        budget, started, flying = self.budget, list[Array](), list[bytes]()
        ended: dict[int, Outcome] = {}
        stops: list[Exhausted] = []

        def orders() -> Iterator[Order]:
            try:
                for x, afresh in designs:
                    if afresh or (key_of(x) not in flying and self.history.find(x) is None):
                        budget.take(1)
                        started.append(x)
                        flying.append(key_of(x))
                        yield x, call_at(x)
            except Exhausted as stop:
                if stop.budget is not budget or stop.ending is not Ending.MAX_EVALUATIONS:
                    raise
                stops.append(stop)  # the calls in flight are paid for

        def record(i: int) -> None:
            self.record([Evaluation(started[i], ended.pop(i))])
            flying.remove(key_of(started[i]))

        try:
            with self._calling(orders(), ended.__setitem__, budget.seconds_left) as endings:
                for i in endings:
                    record(i)
                    self._end_at_bug(self.failures)
                    self.in_flight = len(flying)
                    self._report()
        finally:
            for i in list(ended):
                record(i)
            budget.adjust(-len(flying))
            self.in_flight = 0
        if flying or stops or budget.seconds_left <= 0 < budget.remaining:
            raise stops[0] if stops and not flying else budget.exhausted(Ending.TIME_LIMIT)

    def probe(self, X: ArrayLike) -> Array:
        """For designs that only measure the function."""
        if self.history.searched:
            return self.recall(np.array(X, dtype=float), probe=True)
        return self.evaluate(X, probe=True)

    def verify(self, X: Array) -> Array:
        """The values of answers, for the checker. Time that has run out does not lose them."""
        if self.history.searched:
            return self.recall(X, timed=False)
        # They are seldom in the history, and may be too long to look up.
        return self._evaluate(X, None, probe=False, timed=False).copy()

    def within_means(self, X: Array) -> Array:
        """`verify` where the budget has room for all, and else only what the history has."""
        if not self.budget.closed and self.budget.limit - self.budget.spent >= len(X):
            return self.recall(X, timed=False, probe=True)
        found = (self.history.find(x) for x in X)
        return np.array([np.full(self._n_values, np.nan) if v is None else v for v in found])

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
                self.history.append_jacobian(place, jacobian.copy())
            return jacobian
        return np.full(shape, np.nan)

    def bug(self) -> Exception | None:
        """At the end of a run, the error to raise: that of a function that never worked."""
        return self.error or self.failures.bug(True) or self.gradient_failures.bug(True)

    def warnings(self) -> list[str]:
        remarks = [*self._remarks, *self._caller.remarks()]
        if self._has_left and self.budget.limit < inf and not self.budget.reported:
            remarks.append(
                "The solver has sent the problem to another process, whose evaluations "
                "max_evaluations cannot see; let it count them with moframe.spend, or use jobs= "
                "instead."
            )
        if self.failures.count:
            remarks.append(self.failures.warning(counted(self.budget.spent, "evaluation")))
        if self.gradient_failures.count:
            remarks.append(self.gradient_failures.warning("the calls for gradients"))
        return remarks

    def _evaluate(
        self, X: Array, rows: Rows | None, probe: bool, timed: bool, afresh: bool = False
    ) -> Array:
        values = np.empty((len(X), self._n_values))
        if not self._direct:
            self._through_caller(_Batch(X, values, rows, probe, afresh), timed)
        elif len(X) == 1:  # most calls are, and cheap functions would feel any more work here
            self.budget.take(1, timed=timed)
            self._attempt(X, rows, _FIRST, values)
            self.history.append(X, values, probe)
        else:
            self._in_strides(_Batch(X, values, rows, probe), timed)
        if self.after_call:
            self._report()
        return values

    def _through_caller(self, batch: _Batch, timed: bool) -> None:
        waiting = []
        for i, x in enumerate(batch.X):
            if not batch.afresh and (earlier := self.earlier.get(key_of(x))):
                batch.answer(i, *earlier)
            else:
                waiting.append(i)
        if timed and not waiting:
            self.budget.spend(0)
        for tried in range(self._tries):
            if waiting:
                waiting = self._ask(batch, waiting, timed and not tried)
        self._direct = self._may_be_direct and self._replay.used_up

    def _ask(self, batch: _Batch, asked: list[int], timed: bool) -> list[int]:
        """Fill in these rows, from what is stored or else by calls. Returns those that failed."""
        budget, wanted = self.budget, len(asked)
        if self._one_by_one:  # as if it were called directly, until an allowance is spent
            wanted = int(min(wanted, max(budget.remaining, 1)))
        granted = asked[: budget.take(wanted, timed=timed)]
        stored, passed_over = self._replay.claim(batch.X[granted])
        ended = {i: outcome for i, outcome in zip(granted, stored, strict=True) if outcome}
        self.replayed += len(ended)
        self.adopt(passed_over, paid=True)
        new = [i for i in granted if i not in ended]
        affordable = new[: max(len(new) - budget.overdraft, 0)]
        self.starved |= bool(new and not affordable)
        try:
            self._call(batch, affordable, ended, timed)
        finally:
            budget.adjust(len(ended) - len(granted))
            self.in_flight = 0
        if len(ended) < len(asked):
            out_of_time = any(i not in ended for i in affordable)
            raise budget.exhausted(Ending.TIME_LIMIT if out_of_time else Ending.MAX_EVALUATIONS)
        return [i for i in asked if (error := ended[i].error) and not is_undefined_value(error)]

    def _call(self, batch: _Batch, new: list[int], ended: dict[int, Outcome], timed: bool) -> None:
        """Add the new rows' outcomes to `ended`, and record them all in order as they come."""
        unrecorded = sorted([*ended, *new], reverse=True)
        X, rows = batch.X, batch.rows
        orders = [(X[i], rows.call(i) if rows else call_at(X[i])) for i in new]
        seconds = self.budget.seconds_left if timed else inf

        def store(index: int, outcome: Outcome) -> None:
            ended[new[index]] = outcome

        def record(i: int) -> None:
            batch.answer(
                i, self.record([Evaluation(batch.X[i], ended[i])], batch.probe)[0], ended[i]
            )

        try:
            with self._calling(orders, store, seconds) as endings:
                for _ in endings:
                    while unrecorded and unrecorded[-1] in ended:
                        record(unrecorded.pop())
                        self._end_at_bug(self.failures)
                    self.in_flight = sum(i not in ended for i in unrecorded)
                    self._report()
        finally:  # whatever stops the batch, its finished rows are kept
            for i in reversed(unrecorded):
                if i in ended:
                    record(i)

    @contextmanager
    def _calling(self, orders: Iterable[Order], store: Store, seconds: float) -> Iterator[Indices]:
        try:
            self._end_at_bug(self.failures)
            with closing(self._caller.run(orders, store, seconds)) as endings:
                yield endings
        except Exhausted:
            raise
        except Exception as error:  # of the disk or the workers, and no trouble of a solver's
            self._end(error)

    def _values_of(self, evaluation: Evaluation) -> Array:
        """NaN for a failure, which is counted."""
        x, (outputs, error, _) = evaluation
        if error is None:
            if (sized := fitted(self.problem, outputs)) is self.problem:
                self.failures.has_worked = True
                return values_of(sized, outputs)
            error = InputError(
                f"The constraints have returned {sized.n_values - sized.n_obj} number(s), and "
                f"before that {self._n_values - sized.n_obj}."
            )
        self.failures.add(error, x)
        return np.full(self._n_values, np.nan)

    def _report(self) -> None:
        try:
            if self.after_call:
                self.after_call()
        except Exception as error:  # a solver must not take it for its own trouble
            self._end(error)

    def _in_strides(self, batch: _Batch, timed: bool) -> None:
        X, values, done = batch.X, batch.values, 0
        errors_before, batch_error = self.failures.errors, None
        try:
            while done < len(X):
                count = self.budget.take(self._stride(len(X) - done, timed), timed=timed)
                if error := self._attempt(X, batch.rows, slice(done, done + count), values):
                    self._one_by_one, batch_error = True, error  # to tell which rows are at fault
                else:
                    done += count
        finally:  # whatever stops the batch, its finished rows are kept
            if done:
                self.history.append(X[:done], values[:done], batch.probe)
            if batch_error and self.failures.errors == errors_before:
                self.failures.add(batch_error, None)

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
        self._end_at_bug(failures)

    def _end_at_bug(self, failures: Failures) -> None:
        if bug := failures.bug(finished=False):
            self._end(bug)

    def _end(self, error: Exception) -> NoReturn:
        self.error = self.error or error
        self.budget.closed = True
        raise self.budget.exhausted(Ending.ERROR) from None


def _unlimited(problem: Problem) -> Evaluator:
    return Evaluator(problem, Budget())
