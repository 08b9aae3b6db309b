"""`Search`: ask and tell, for evaluations that happen elsewhere, as in a laboratory."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from os import PathLike
from typing import Any, Self

import numpy as np

from moframe.errors import MoframeError, MoframeWarning, Refusal
from moframe.evaluation.binding import bind
from moframe.evaluation.budget import Budget
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal_file import JournalFile
from moframe.evaluation.known import read_known
from moframe.evaluation.outcomes import Evaluation, key_of
from moframe.evaluation.told import read_told
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, values_of
from moframe.problems.simulation import Simulation
from moframe.registry.lookup import as_problem
from moframe.runs.plan import make_plan
from moframe.runs.request import Request
from moframe.runs.run import Run
from moframe.strategies.base import Strategy
from moframe.strategies.choice import strategy_of
from moframe.strategies.record import Record
from moframe.support.inputs import Array, require_count


class Search:
    """Ask and tell, for evaluations that happen elsewhere, such as in a laboratory or a queue.

    `ask(n)` proposes designs, `tell(designs, outputs)` takes their results, and `front()` gives
    the front so far. For a Simulation both are lists of dictionaries, and otherwise arrays with a
    row for each. With a `journal`, a new Search goes on where the last one stopped.
    """

    def __init__(
        self,
        problem: object,
        seed: int = 0,
        journal: str | PathLike[str] | None = None,
        *,
        points: int | None = None,
        known: object = None,
        strategy: str | Strategy = "search",
    ) -> None:
        require_count(seed, "seed", least=0)
        posed = as_problem(problem)
        if posed.n_eq_constr:
            raise Refusal(
                "Search takes no equalities, as their tolerance needs evaluations of its own; "
                "give a floor and a ceiling that differ."
            )
        if not np.isfinite([posed.lower, posed.upper]).all():
            raise Refusal("Search needs finite bounds on every variable.")
        self._seed, self._points, self._strategy = seed, points, strategy_of(strategy)
        earlier = read_known(known, posed)
        self._waiting, self._known = list(earlier.waiting), earlier.evaluated
        self._seen: set[bytes] = set()
        self._closed, self._file = False, None if journal is None else JournalFile(journal, posed)
        self._told = list(self._file.stored) if self._file else []
        try:
            self._start(_sized(posed, [*self._known, *self._told]))
            for remark in earlier.remarks:
                warnings.warn(remark, MoframeWarning, stacklevel=2)
        except BaseException:
            self.close()
            raise

    def ask(self, n: int = 1) -> Any:
        """Designs that are neither told nor asked for yet. Fewer only if there are no more."""
        require_count(n, "n")
        self._require_open()
        designs: list[Array] = []
        for _ in range(len(self._seen) + len(self._waiting) + 1):  # each may come up once more
            lacking = n - len(designs)
            offered, self._waiting = self._waiting[:lacking], self._waiting[lacking:]
            offered = offered or list(np.array(self._propose(lacking), dtype=float))
            for x in offered:
                if key_of(x) not in self._seen:
                    self._seen.add(key_of(x))
                    designs.append(x)
            if not offered or len(designs) >= n:
                break
        if isinstance(self._problem, Simulation):
            return list(map(self._problem.unpack, designs))
        return np.array(designs).reshape(len(designs), self._problem.n_var)

    def tell(self, designs: Any, outputs: Any) -> None:
        """Any designs, in any order. None in place of a design's outputs is a failure.

        A row of outputs has the objectives in the user's own signs, and then the inequalities.
        """
        self._require_open()
        settled = any(outcome.error is None for _, outcome in chain(self._known, self._told))
        told = read_told(self._problem, designs, outputs, settled)
        if self._file:
            self._file.append(told)
        self._told += told
        if not settled and (sized := _sized(self._problem, told)) is not self._problem:
            self._start(sized)
        else:
            self._enter(told, counted=True)

    def front(self) -> Front:
        """Of all that is known and told so far."""
        run, empty = self._run, not (self._known or self._told)
        front = Record(run).front(
            self._strategy.name, stopped=False, cut_short=empty, partial=False
        )
        remarks, run.remarks = run.remarks, []
        for remark in remarks * (not empty):
            warnings.warn(remark, MoframeWarning, stacklevel=2)
        return front

    def close(self) -> None:
        """Free the journal for another Search. `front` still works."""
        self._closed = True
        if self._file:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, problem: Problem) -> None:
        evaluator = Evaluator(problem, Budget())
        evaluator.budget.closed = True  # so nothing can call the problem
        bound = bind(evaluator, self._seed)
        plan = make_plan(bound, Request(points=self._points, seed=self._seed))
        self._problem, self._run = problem, Run(plan, evaluator)
        self._enter(self._known, counted=False)
        self._enter(self._told, counted=True)
        if (propose := self._strategy.strategy.proposer(self._run)) is None:
            raise Refusal(f"The strategy {self._strategy.name!r} has no ask and tell.")
        self._propose = propose

    def _enter(self, evaluations: Sequence[Evaluation], *, counted: bool) -> None:
        if not evaluations:
            return
        evaluator = self._run.evaluator
        values = np.full((len(evaluations), self._problem.n_values), np.nan)
        for row, (x, (outputs, error, _)) in zip(values, evaluations, strict=True):
            self._seen.add(key_of(x))
            if error is not None:
                evaluator.failures.add(error, x)
            elif fitted(self._problem, outputs) is self._problem:
                row[:] = values_of(self._problem, outputs)
        evaluator.journal.append(np.array([x for x, _ in evaluations]), values)
        evaluator.budget.adjust(len(evaluations) * counted)

    def _require_open(self) -> None:
        if self._closed:
            raise MoframeError("This Search is closed.")


def _sized(problem: Problem, evaluations: Iterable[Evaluation]) -> Problem:
    """With as many constraints as the first outputs have."""
    outputs = (outcome.outputs for _, outcome in evaluations if outcome.error is None)
    return next((fitted(problem, first) for first in outputs), problem)
