"""Earlier work that is given as `known`: what of it still holds, and what is worth a new call.

A table is taken on trust. A journal may be of the problem before a change, so its lines hold only
where the variables that have come or gone had the values that they have now, and only if the code
is the same or passes a check. Of the other lines, the old front is evaluated again.
"""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import takewhile
from math import isfinite, nan
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError
from moframe.evaluation.journal import FORMAT, OWN_KEYS, Kind, Lines, columns, stamp_in
from moframe.evaluation.outcomes import Evaluation, Outcome, key_of
from moframe.evaluation.recheck import Calls, Doubts, first_discrepancy
from moframe.evaluation.tables import Row, Table, respelt
from moframe.problems.base import Problem
from moframe.problems.named_outputs import CONSTRAINT, lengths_unknown, output_names, values_of
from moframe.problems.simulation import Simulation
from moframe.problems.tolerances import violations
from moframe.problems.variables import Designs, NoSuchValue, number
from moframe.support.inputs import Array
from moframe.support.labels import Options, is_blank
from moframe.support.output import counted, listed

MOST_REVISITED = 50  # designs of a journal's old front, so that a budget is left for the new one
NEARLY_MET = 1e-6  # of an equality's largest error


class Known(NamedTuple):
    evaluated: tuple[Evaluation, ...] = ()
    waiting: tuple[Array, ...] = ()
    """Designs to evaluate before any other, the most promising first."""
    remarks: tuple[str, ...] = ()


class Source:
    """The designs of one table. Bad cells are found here, before anything is paid for."""

    def __init__(self, table: Table, problem: Problem, before: tuple[str, ...] = ()) -> None:
        self.problem, self.title, self._designs = problem, table.title, Designs(problem)
        self._variables, self._outputs = columns(problem, before)
        self.evaluated: list[Evaluation] = []
        self.unfinished: list[Evaluation] = []
        """With those outputs that they have, if only to rank them by."""
        self.remarks: list[str] = []
        self._outside: list[str] = []
        self._gone: dict[str, None] = {}
        """Columns that differ from what the function now has in their place."""
        self._defaults = _defaults(problem)
        self._headings: dict[str, Any] = {}
        for place, row in table.rows:
            try:
                self._take(row, f"{table.title}, {place}")
            except InputError as error:
                raise InputError(f"{table.title}, {place}: {error}") from None
        self._remark()

    def check(self, calls: Calls) -> None:
        """Give up the outputs that a call shows to be out of date."""

    def waiting(self) -> list[Array]:
        """Those without objectives, as the user has suggested them, and then the best."""
        objectives = output_names(self.problem)[: self.problem.n_obj]
        tried = [e for e in self.unfinished if e.outcome.outputs.keys() & objectives]
        untried = [e for e in self.unfinished if not e.outcome.outputs.keys() & objectives]
        return [x for x, _ in (*untried, *_front_of(self.problem, tried), *tried)]

    def _take(self, given: Row, place: str) -> None:
        problem = self.problem
        ours = dict(zip(self._variables, problem.variable_names, strict=True))
        ours |= {column: name for name, column in self._outputs.items()}
        row = respelt(given, dict.fromkeys([*ours, *ours.values()]))
        self._headings |= {heading: cell for heading, cell in row.items() if not is_blank(cell)}
        row |= {
            column: row[name] for column, name in ours.items() if column not in row and name in row
        }
        for j, column in enumerate(self._variables):
            if column not in row and j not in problem.variable_conditions:
                raise InputError(f"There is no column {column!r}, only {listed(map(repr, given))}.")
        try:
            x = self._designs.read(row, self._variables)
        except NoSuchValue as error:
            if error.misspelt:
                raise
            self._outside.append(f"{place}: {error}")
            return
        gone = [name for name in self._defaults if name in row and name not in ours]
        self._enter(x, row, place, holds=self._are_as_now(row, gone))

    def _are_as_now(self, row: Row, gone: Sequence[str]) -> bool:
        """Whether each column that is no variable has the value that the function takes for it."""
        others = [
            name
            for name in gone
            if not is_blank(row.get(name))
            if name not in self._defaults
            or Options([self._defaults[name]]).index(row[name]) is None
        ]
        self._gone |= dict.fromkeys(others)
        return not others

    def _enter(self, x: Array, row: Row, place: str, *, holds: bool) -> Evaluation | None:
        """Returns the evaluation if it is whole."""
        problem, needed = self.problem, self._outputs
        if lengths_unknown(problem):
            needed = {**{name: name for name in row if CONSTRAINT.fullmatch(name)}, **needed}
        cells = {name: row.get(column) for name, column in needed.items()}
        outputs = {name: number(cell, name) for name, cell in cells.items() if not is_blank(cell)}
        if fault := self._designs.outside(x):
            self._outside.append(f"{place}: {fault}")
        elif holds and (len(outputs) == len(needed) or self._is_settled_by(outputs)):
            self.evaluated.append(Evaluation(x, Outcome(dict.fromkeys(needed, nan) | outputs)))
            return self.evaluated[-1]
        else:
            self.unfinished.append(Evaluation(x, Outcome(outputs)))
        return None

    def _is_settled_by(self, outputs: Mapping[str, float]) -> bool:
        """Whether the other outputs are not worth a call."""
        return _breaks_limit(self.problem, outputs)

    def _remark(self) -> None:
        for first in self._outside[:1]:
            count = counted(len(self._outside), "known design")
            self.remarks.append(
                f"Left out {count} outside the variables' ranges. The first is {first}"
            )
        if self._gone:
            self.remarks.append(
                f"{self.title} has other values of {listed(map(repr, self._gone))} than the "
                "problem has now, so the best of those designs are evaluated again."
            )
        taken = {*OWN_KEYS, *self._variables, *self._outputs.values(), *self._outputs}
        unused = [h for h, cell in self._headings.items() if h not in taken and _is_number(cell)]
        for i, (name, column) in enumerate(self._outputs.items()):
            if self.unfinished and not {name, column} & self._headings.keys():
                near = get_close_matches(name, unused, n=1)
                if near or (unused and i < self.problem.n_obj and "format" not in self._headings):
                    likely = " or ".join(map(repr, near or unused[:5]))
                    self.remarks.append(
                        f"{self.title} has no {name!r}, so its designs are evaluated again. If "
                        f"that is its column {likely}, rename it."
                    )


class EarlierJournal(Source):
    def __init__(self, table: Table, problem: Problem) -> None:
        self._lines, self._doubts = Lines(problem), Doubts()
        self._assumed: dict[str, None] = {}
        """The new variables."""
        super().__init__(table, problem, before=OWN_KEYS)
        if unknown := [name for name in self._assumed if name not in self._values_before()]:
            self._give_up(
                f"{self.title} does not say what {listed(map(repr, unknown))} was, so its best "
                "designs are evaluated again. To keep its outputs, give that value in start."
            )

    def check(self, calls: Calls) -> None:
        def is_covered(stamp: str) -> bool:
            return not self._assumed and self._lines.stamp.covers(stamp)

        witnesses = self._doubts.witnesses(self.problem, is_covered) if self.evaluated else []
        if difference := first_discrepancy(self.problem, witnesses, calls):
            self._give_up(
                f"The outputs in {self.title} no longer hold, so its best designs are evaluated "
                f"again. {difference}"
            )

    def waiting(self) -> list[Array]:
        """Only the old front is worth new calls."""
        front = _front_of(self.problem, self.unfinished)
        return [x for x, _ in front[:MOST_REVISITED]]

    def _give_up(self, remark: str) -> None:
        self.unfinished, self.evaluated = self.unfinished + self.evaluated, []
        self.remarks.append(remark)

    def _take(self, given: Row, place: str) -> None:
        status, stamp = given.get("status"), stamp_in(given)
        if status == Kind.CHECKED:
            self._doubts.vouch(stamp)
        if status not in (Kind.PAID, Kind.KNOWN):  # a failure is not worth a second call
            return
        problem, row = self.problem, dict(given)
        self._headings |= given
        holds = self._are_as_now(row, self._variables_gone(row))
        new = [j for j, column in enumerate(self._variables) if self._lacks(row, j, column)]
        before = self._values_before() if new else {}
        for j in new:
            row[self._variables[j]] = before.get(problem.variable_names[j], self._cell_at_start(j))
        for j in np.flatnonzero(problem.lower == problem.upper).tolist():
            column, fixed = self._variables[j], self._cell_at_start(j)
            if not is_blank(row[column]) and Options([fixed]).index(row[column]) is None:
                row[column], self._gone[column], holds = fixed, None, False
        try:
            x = self._designs.read(row, self._variables)
        except InputError as error:  # it was a design once
            self._outside.append(f"{place}: {error}")
            return
        cells = self._designs.cells(x) if new else []
        self._assumed |= {problem.variable_names[j]: None for j in new if cells[j] is not None}
        evaluation = self._enter(x, row, place, holds=holds)
        if evaluation and _was_skipped(problem, evaluation.outcome.outputs):
            self.evaluated.pop()
        elif evaluation and status == Kind.PAID:
            self._doubts.add(stamp, evaluation)

    def _is_settled_by(self, outputs: Mapping[str, float]) -> bool:
        return False  # that would take a check, for nothing but infeasible designs

    def _variables_gone(self, row: Row) -> list[str]:
        """A line has its variables first, and then its status, or in version 1 its outputs."""
        if self._lines.has_same_variables(row):
            return []
        ends = {"status", *self._outputs.values()} if row["version"] == 1 else {"status"}
        varied = takewhile(lambda key: key not in ends, row)
        return [key for key in varied if key not in OWN_KEYS and key not in self._variables]

    def _lacks(self, row: Row, j: int, column: str) -> bool:
        """A variable that is new, or that did not exist in that design."""
        options = self._designs.options.get(j)
        return row.get(column) is None and not (column in row and options and None in options.shown)

    def _values_before(self) -> Mapping[str, Any]:
        """What a variable presumably was, before it became one."""
        defaults = {name: value for name, value in self._defaults.items() if value is not None}
        return {**getattr(self.problem, "given_start", {}), **defaults}

    def _cell_at_start(self, j: int) -> Any:
        return self._designs.cell(j, self.problem.start[j])


def source_of(table: Table, problem: Problem) -> Source:
    marks = (row.get("format") for _, row in table.rows)
    is_journal = table.rows and all(isinstance(mark, str) and mark == FORMAT for mark in marks)
    return EarlierJournal(table, problem) if is_journal else Source(table, problem)


def gathered(sources: Sequence[Source]) -> Known:
    """Where several have a design, the last one counts."""
    evaluated = {key_of(e.x): e for source in sources for e in source.evaluated}
    waiting = {key_of(x): x for source in sources for x in source.waiting()}
    return Known(
        tuple(evaluated.values()),
        tuple(x for key, x in waiting.items() if key not in evaluated),
        tuple(remark for source in sources for remark in source.remarks),
    )


def _front_of(problem: Problem, evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """By the outputs that they have. The ends come first, and each next one is the farthest."""
    from moocore import is_nondominated

    if not evaluations:
        return []
    lacking, k = dict.fromkeys(output_names(problem), nan), problem.n_obj
    values = np.array([values_of(problem, lacking | dict(o.outputs)) for _, o in evaluations])
    F = values[:, :k][:, np.isfinite(values[:, :k]).any(axis=0)]
    excess = np.nan_to_num(violations(problem, values))
    errors = excess[:, problem.n_ieq_constr :]
    errors[errors <= NEARLY_MET * errors.max(axis=0)] = 0
    rows = np.flatnonzero(np.isfinite(F).all(axis=1) & ~excess.any(axis=1))
    if F[rows].size == 0:
        return [evaluations[i] for i in rows[::-1]]
    rows = rows[is_nondominated(np.tile(F[rows], 2 if F.shape[1] == 1 else 1))]
    F = F[rows] / (np.ptp(F[rows], axis=0) + 1e-300)
    order = list(dict.fromkeys(F.argmin(axis=0).tolist()))
    distances = np.linalg.norm(F[:, None] - F[order], axis=2).min(axis=1)
    while distances.max() > 0:
        order.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(F - F[order[-1]], axis=1))
    return [evaluations[i] for i in rows[order]]


def _defaults(problem: Problem) -> dict[str, Any]:
    """Of the arguments of a Simulation's function."""
    if isinstance(problem, Simulation) and problem.run:
        with suppress(TypeError, ValueError):  # compiled functions may have no signature
            parameters = inspect.signature(problem.run).parameters.values()
            return {p.name: p.default for p in parameters if p.default is not p.empty}
    return {}


def _breaks_limit(problem: Problem, outputs: Mapping[str, float]) -> bool:
    return isinstance(problem, Simulation) and problem.breaks_limit(outputs)


def _was_skipped(problem: Problem, outputs: Mapping[str, float]) -> bool:
    """Whether it may lack a value for a limit that has since been widened."""
    return not (all(map(isfinite, outputs.values())) or _breaks_limit(problem, outputs))


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)
