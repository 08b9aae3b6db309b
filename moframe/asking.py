"""`Search`: ask and tell, for evaluations that happen elsewhere, as in a laboratory."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from typing import Any, Self

import numpy as np

from moframe.errors import MoframeError, MoframeWarning, Refusal
from moframe.evaluation.budget import Budget, Ending
from moframe.evaluation.evaluation_journal import EvaluationJournal
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal import Kind, Line
from moframe.evaluation.known import gathered, lines_of, sources_of
from moframe.evaluation.outcomes import Evaluation, Outcome, key_of
from moframe.evaluation.replay import sized_by
from moframe.evaluation.told import Pending, read_told
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.named_outputs import output_names
from moframe.problems.simulation import Simulation
from moframe.registry.catalogue import read_table
from moframe.registry.lookup import as_problem
from moframe.runs.plan import Request, make_plan
from moframe.runs.record import Record
from moframe.runs.replicates import Afresh
from moframe.runs.run import Run
from moframe.strategies.base import Strategy, strategy_of
from moframe.support.inputs import Array, require_count
from moframe.support.output import counted


class Search:
    """Ask and tell, for evaluations that happen elsewhere, such as in a laboratory or a queue.

    `ask(n)` proposes designs, `tell(designs, outputs)` takes their results, and `front()` gives
    the front so far. For a Simulation both are lists of dictionaries, and otherwise arrays with a
    row for each. With a `journal`, a new Search goes on where the last one stopped, and knows
    which designs are `pending`. `points`, `known` and `within` are as in `solve`.
    """

    def __init__(
        self,
        problem: object,
        seed: int = 0,
        journal: str | PathLike[str] | None = None,
        *,
        points: int | None = None,
        known: object = None,
        within: Mapping[str, tuple[float | None, float | None]] | None = None,
        strategy: str | Strategy = "search",
    ) -> None:
        self._request = Request(points=points, seed=seed, within=within)
        self._strategy = strategy_of(strategy)
        posed = as_problem(problem)
        if posed.n_eq_constr:
            raise Refusal(
                "Search takes no equalities, as their tolerance needs evaluations of its own; "
                "give a floor and a ceiling that differ."
            )
        if not np.isfinite([posed.lower, posed.upper]).all():
            raise Refusal("Search needs finite bounds on every variable.")
        sources = sources_of(known, posed, read_table)
        earlier = gathered(sources)
        self._waiting = list(posed.nearest_designs(np.reshape(earlier.waiting, (-1, posed.n_var))))
        self._known = earlier.evaluated
        self._presumed = earlier.presumed
        self._problem = posed
        self._told: list[Evaluation] = []
        self._pending = Pending(posed)
        self._closed = False
        self._journal = None if journal is None else EvaluationJournal(journal, posed)
        try:
            if self._journal:
                self._resume(self._journal, lines_of(sources))
            stored = self._journal.of(Kind.KNOWN) if self._journal else []
            for x, _ in self._beyond(stored, self._known):  # an older one may be pending again
                self._pending.settle(x)
            self._start(sized_by(posed, chain(self._known, self._told)) or posed)
            for remark in earlier.remarks:
                warnings.warn(remark, MoframeWarning, stacklevel=2)
        except BaseException:
            self.close()
            raise

    def ask(self, n: int = 1) -> Any:
        """New designs, or told ones that noise makes worth a repeat. Fewer if none are left."""
        require_count(n, "n")
        self._require_open()
        designs = self._choose(n)
        if self._journal:
            self._journal.add(Kind.PENDING, [Evaluation(x, Outcome({})) for x in designs])
        for x in designs:
            self._pending.add(x)
        return self._shown(designs)

    @property
    def pending(self) -> Any:
        """The designs that have been asked for and not told, in earlier processes too."""
        return self._shown(list(self._pending.designs.values()))

    def tell(self, designs: Any, outputs: Any = ...) -> None:
        """Any designs, in any order. None in place of a design's outputs is a failure.

        Either may be a DataFrame, and one DataFrame may hold both.
        A row of outputs has the objectives in the user's own signs, and then the inequalities.
        """
        self._require_open()
        settled = any(outcome.error is None for _, outcome in chain(self._known, self._told))
        told = read_told(self._problem, designs, outputs, settled)
        if outputs is ...:  # a sheet is told again as it grows
            told = self._beyond(self._told, told)
        if self._journal:
            self._journal.add(Kind.PAID, told)
        self._told += told
        for x, _ in told:
            self._pending.settle(x)
        sized = None if settled else sized_by(self._problem, told)
        if sized is None or sized is self._problem:
            self._run.evaluator.adopt(told, paid=True)
        else:  # the first outputs have shown that the inequalities are vectors
            self._start(sized)
        measured = [x for x, outcome in told if outcome.error is None]
        if count := sum(not self._problem.are_designs(x[None])[0] for x in measured):
            remark = (
                f"The bounds or constraints rule out {counted(count, 'told design')}. Such a one "
                "is stored and teaches the search, but is no point of the front."
            )
            warnings.warn(remark, MoframeWarning, stacklevel=2)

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

    def _choose(self, n: int) -> list[Array]:
        """The designs of `known` that wait for their outputs, and then the strategy's."""
        pending, chosen = self._pending, dict[bytes, Array]()
        while self._waiting and len(chosen) < n:
            if (key := key_of(x := self._waiting.pop(0))) not in pending.seen:
                chosen[key] = x
        doubts = 2 * (len(pending.designs) + n)  # near copies of pending ones to pass over
        for _ in range(len(pending.seen) + doubts + 1):  # each may come up once more
            if len(chosen) >= n:
                break
            proposal = self._propose(n - len(chosen))
            X = np.array(proposal.X if isinstance(proposal, Afresh) else proposal, dtype=float)
            if len(X) == 0:
                break
            barred = pending.designs if isinstance(proposal, Afresh) else pending.seen
            for x in (x for x in X if key_of(x) not in barred):
                if doubts and pending.much_like(x):
                    doubts -= 1
                else:
                    chosen[key_of(x)] = x
        return list(chosen.values())

    def _start(self, problem: Problem) -> None:
        evaluator = Evaluator(problem, Budget())
        evaluator.budget.closed = True  # so nothing can call the problem
        evaluator.presumed = self._presumed
        self._problem = problem
        self._run = Run(make_plan(evaluator, self._request))
        evaluator.adopt(self._known, paid=False)
        evaluator.adopt(self._told, paid=True)
        if (propose := self._strategy.plugin.proposer(self._run)) is None:
            raise Refusal(f"The strategy {self._strategy.name!r} has no ask and tell.")
        self._propose = propose

    def _resume(self, journal: EvaluationJournal, known: list[Line]) -> None:
        self._told = journal.of(Kind.PAID)
        for (x, _), kind, _ in journal.stored:
            if kind is Kind.PENDING:
                self._pending.add(x)
            else:
                self._pending.settle(x)
        self._known = journal.keep(known)

    def _beyond(self, old: Sequence[Evaluation], rows: Sequence[Evaluation]) -> list[Evaluation]:
        """The rows that are new. Each old one accounts for one that is equal to it."""

        def gist(evaluation: Evaluation) -> tuple[bytes, str]:
            x, (outputs, _, _) = evaluation
            return key_of(x), str([outputs.get(name) for name in output_names(self._problem)])

        unmatched, new = Counter(map(gist, old)), []
        for row in rows:
            unmatched[key := gist(row)] -= 1
            if unmatched[key] < 0:
                new.append(row)
        return new

    def _shown(self, designs: list[Array]) -> Any:
        if isinstance(self._problem, Simulation):
            return list(map(self._problem.unpack, designs))
        return np.array(designs).reshape(len(designs), self._problem.n_var)

    def _require_open(self) -> None:
        if self._closed:
            raise MoframeError("This Search is closed.")
