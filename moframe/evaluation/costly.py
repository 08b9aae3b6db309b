"""The evaluator of a costly function: design by design, in workers, and never paid for twice.

Outcomes reach the disk as they end, but the run in the order of its request. So neither the
workers nor their timing can change a result.
"""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from moframe.errors import InputError, MoframeError
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.facilities import Facilities
from moframe.evaluation.failures import is_undefined_value
from moframe.evaluation.outcomes import Evaluation, Outcome, Rows, call_at, key_of
from moframe.evaluation.replay import Replay
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, lengths_unknown, values_of
from moframe.support.inputs import Array


class Resized(MoframeError):
    """The constraints have returned vectors. The run starts again, and replays what it has paid."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class CostlyEvaluator(Evaluator):
    def __init__(
        self, problem: Problem, budget: Budget, after_call: Callable[[], None] | None,
        facilities: Facilities,
    ) -> None:  # fmt: skip
        super().__init__(problem, budget, after_call)
        self._facilities, self._replay = facilities, Replay(facilities.stored)
        self._free: dict[bytes, tuple[Array, Outcome]] = {}
        """Designs that have reached the journal unasked. A request for one costs nothing."""
        if problem.convex:  # only its solves make a front, and to replay them all is free
            budget.limit = max(budget.limit, len(facilities.stored))
        self._measuring, self._direct = lengths_unknown(problem), False
        self._resized: Problem | None = None
        self.failures.has_worked = any(outcome.error is None for _, outcome in facilities.stored)

    def begin(self) -> None:
        known = self._facilities.known
        self._adopt(known.evaluated, counted=False)
        self._end_if_resized()
        if known.waiting:
            self.has_earlier_work = True
            self.recall(np.array(known.waiting))

    def finish(self) -> None:
        self._adopt(self._replay.rest(), counted=True)

    def warnings(self) -> list[str]:
        return [*self._facilities.known.remarks, *super().warnings()]

    def _evaluate(self, X: Array, rows: Rows | None, probe: bool, timed: bool) -> Array:
        if self._direct:
            return super()._evaluate(X, rows, probe, timed)
        values, waiting = np.full((len(X), self._n_values), np.nan), list(range(len(X)))
        for tried in range(self._tries):
            if waiting:
                waiting = self._ask(_Request(X, values, rows), waiting, probe, timed and not tried)
        if self._facilities.idle and not (self._measuring or self._free):
            self._direct = self._replay.used_up  # cheap functions would feel the work done here
        return values

    def _ask(self, request: "_Request", indices: list[int], probe: bool, timed: bool) -> list[int]:
        """Fill in these rows' values. Returns those that have failed."""
        X, budget, asked = request.X, self.budget, []
        for i in indices:
            if free := self._free.get(key_of(X[i])):
                request.answer(i, *free)
            else:
                asked.append(i)
        if not asked:
            budget.take(0, least=0, timed=timed)
            return []
        # An allowance gives all or none, and a function of one design would be called until then.
        wanted = min(len(asked), max(budget.remaining, 1)) if self._one_by_one else len(asked)
        granted = asked[: budget.take(int(wanted), timed=timed)]
        stored, passed_over = self._replay.claim(X[granted])
        ended = {i: outcome for i, outcome in zip(granted, stored, strict=True) if outcome}
        self.replayed += len(ended)
        self._adopt(passed_over, counted=True)
        new = [i for i in granted if i not in ended]
        self.spent_on_earlier_work |= bool(passed_over and new and budget.spent > budget.limit)
        new = new[: max(int(len(new) - max(budget.spent - budget.limit, 0)), 0)]
        try:
            self._collect(request, granted, new, ended, timed)
        finally:  # whatever stops the batch, its finished rows are kept
            done = sorted(ended)
            for i in done:
                self._judge(request, i, ended[i])
            budget.adjust(len(done) - len(granted))
            self.in_flight = 0
            if done:
                self.journal.append(X[done], request.values[done], probe)
        self._end_if_resized()
        self._report()
        if len(done) < len(asked):
            raise budget.exhausted()
        return [i for i in done if (error := ended[i].error) and not is_undefined_value(error)]

    def _collect(
        self, request: "_Request", granted: list[int], new: list[int], ended: dict[int, Outcome],
        timed: bool,
    ) -> None:  # fmt: skip
        """Call the function for the new rows, and judge the outcomes in order as they come."""
        X, rows, measuring, judged = request.X, request.rows, self._measuring, 0

        def store(index: int, outcome: Outcome) -> None:
            ended[new[index]] = outcome
            self._facilities.write(evaluation := Evaluation(X[new[index]], outcome))
            if measuring:
                self._facilities.stored.append(evaluation)

        calls = [rows.call(i) if rows else call_at(X[i]) for i in new]
        try:
            with closing(self._facilities.run(calls, store, self.budget, timed)) as endings:
                for _ in endings:
                    while judged < len(granted) and (i := granted[judged]) in ended:
                        self._judge(request, i, ended[i])
                        judged += 1
                        if bug := self.failures.bug(finished=False):
                            self._end(bug)
                    self.in_flight = len(granted) - len(ended)
                    self._report()
        except Exhausted:
            raise
        except Exception as error:  # of the disk or the workers, and no trouble of a solver's
            self._end(error)

    def _judge(self, request: "_Request", i: int, outcome: Outcome) -> None:
        if i not in request.answered:
            request.answer(i, self._values(Evaluation(request.X[i], outcome)), outcome)
            self.failures.has_worked |= outcome.error is None

    def _values(self, evaluation: Evaluation) -> Array:
        """NaN for a failure, which is counted."""
        x, (outputs, error, _) = evaluation
        if error is None:
            sized, measuring = fitted(self.problem, outputs), self._measuring
            self._measuring = False
            if sized is self.problem:
                return values_of(sized, outputs)
            if measuring:
                self._resized = sized
            error = InputError(
                f"The constraints have returned {sized.n_values - sized.n_obj} number(s), and "
                f"before that {self._n_values - sized.n_obj}."
            )
        if self._resized is None:
            self.failures.add(error, x)
        return np.full(self._n_values, np.nan)

    def _adopt(self, evaluations: Sequence[Evaluation], *, counted: bool) -> None:
        if evaluations:
            X, values = np.array([x for x, _ in evaluations]), list(map(self._values, evaluations))
            for (x, outcome), row in zip(evaluations, values, strict=True):
                self._free[key_of(x)] = row, outcome
            self.journal.append(X, np.array(values))
            self.budget.adjust(len(X) * counted)
            self.has_earlier_work, self.replayed = True, self.replayed + len(X) * counted

    def _end_if_resized(self) -> None:
        if self._resized is not None:
            self._end(Resized(self._resized))


class _Request:
    """A batch whose values are being filled in."""

    def __init__(self, X: Array, values: Array, rows: Rows | None) -> None:
        self.X, self.values, self.rows, self.answered = X, values, rows, set[int]()

    def answer(self, i: int, values: Array, outcome: Outcome) -> None:
        self.answered.add(i)
        self.values[i] = values
        if self.rows:
            self.rows.keep(i, outcome.outputs)
