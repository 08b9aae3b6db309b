"""`Search`: ask and tell, for evaluations that happen elsewhere, as in a laboratory."""

import warnings
from dataclasses import replace
from itertools import chain
from os import PathLike
from typing import Any, Self

import numpy as np

from moframe.errors import MoframeError, MoframeWarning, Refusal
from moframe.evaluation.budget import Budget, Ending
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal import Journal, Lines
from moframe.evaluation.known import read_known, read_told
from moframe.evaluation.outcomes import key_of
from moframe.evaluation.replay import sized_by
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.simulation import Simulation
from moframe.registry.lookup import as_problem
from moframe.runs.plan import Request, make_plan
from moframe.runs.record import Record
from moframe.runs.run import Run
from moframe.strategies.base import Strategy, strategy_of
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
        self._request = Request(points=points, seed=seed)
        self._strategy = strategy_of(strategy)
        posed = as_problem(problem)
        if posed.n_eq_constr:
            raise Refusal(
                "Search takes no equalities, as their tolerance needs evaluations of its own; "
                "give a floor and a ceiling that differ."
            )
        if not np.isfinite([posed.lower, posed.upper]).all():
            raise Refusal("Search needs finite bounds on every variable.")
        earlier = read_known(known, posed)
        self._waiting = list(earlier.waiting)
        self._known = earlier.evaluated
        self._closed = False
        self._journal = None if journal is None else Journal(journal, Lines(posed))
        self._told = list(self._journal.stored) if self._journal else []
        self._seen = {key_of(x) for x, _ in chain(self._known, self._told)}
        try:
            self._start(sized_by(posed, chain(self._known, self._told)) or posed)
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
        if self._journal:
            self._journal.append(told)
        self._told += told
        self._seen.update(key_of(x) for x, _ in told)
        sized = None if settled else sized_by(self._problem, told)
        if sized is None or sized is self._problem:
            self._run.evaluator.adopt(told, paid=True)
        else:  # the first outputs have shown that the inequalities are vectors
            self._start(sized)

    def front(self) -> Front:
        """Of all that is known and told so far."""
        empty = not (self._known or self._told)
        name, remarks = self._strategy.name, self._run.regime.remarks
        front = Record(self._run).front(name, Ending.FINISHED, stopped=False, partial=empty)
        remarks.clear()
        if empty:
            return replace(front, provenance=replace(front.provenance, partial=False, remarks=()))
        for remark in front.remarks:
            warnings.warn(remark, MoframeWarning, stacklevel=2)
        return front

    def close(self) -> None:
        """Free the journal for another Search. `front` still works."""
        self._closed = True
        if self._journal:
            self._journal.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, problem: Problem) -> None:
        evaluator = Evaluator(problem, Budget())
        evaluator.budget.closed = True  # so nothing can call the problem
        self._problem = problem
        self._run = Run(make_plan(evaluator, self._request))
        evaluator.adopt(self._known, paid=False)
        evaluator.adopt(self._told, paid=True)
        if (propose := self._strategy.plugin.proposer(self._run)) is None:
            raise Refusal(f"The strategy {self._strategy.name!r} has no ask and tell.")
        self._propose = propose

    def _require_open(self) -> None:
        if self._closed:
            raise MoframeError("This Search is closed.")
