"""Earlier work that is given as `known`: what of it still holds, and what is worth a new call.

A table is taken on trust. A journal may be of the problem before a change, so its lines hold only
where the variables that have come or gone had the values that they have now, and only if the code
is the same or passes a check. Of the other lines, the old front is evaluated again.
"""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import takewhile
from math import isfinite, nan
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError
from moframe.evaluation.journal import (
    FORMAT,
    OWN_KEYS,
    REPEAT,
    Kind,
    Line,
    Lines,
    by_design,
    columns,
    stamp_in,
)
from moframe.evaluation.outcomes import Evaluation, Outcome, key_of
from moframe.evaluation.recheck import Calls, Refuted, Unchecked, recheck
from moframe.evaluation.stamps import ON_TRUST
from moframe.evaluation.tables import FileReader, Row, Table, respelt, tables_of
from moframe.problems.base import Problem
from moframe.problems.named_outputs import CONSTRAINT, lengths_unknown, output_names, values_of
from moframe.problems.simulation import Simulation
from moframe.problems.tolerances import violations
from moframe.problems.variables import Designs, NoSuchValue, number
from moframe.support.inputs import Array
from moframe.support.labels import Options, is_blank, plain
from moframe.support.output import counted, listed

MOST_REVISITED = 50  # designs of a journal's old front, so that a budget is left for the new one
NEARLY_MET = 1e-6  # of an equality's largest error
ROUNDED = 1e-3  # of a variable's range, by which a table's digits may miss a constraint


class Known(NamedTuple):
    evaluated: tuple[Evaluation, ...] = ()
    waiting: tuple[Array, ...] = ()
    """Designs to evaluate before any other, the most promising first."""
    remarks: tuple[str, ...] = ()
    presumed: bool = False
    """Whether some stored outputs are of other code, and only a sample of them was checked."""


class Source:
    """The designs of one table or journal. Bad cells are found before anything is paid for."""

    def __init__(self, problem: Problem, title: str, before: tuple[str, ...] = ()) -> None:
        self.problem, self.title, self._designs = problem, title, Designs(problem)
        self._variables, self._outputs = columns(problem, before)
        self._defaults = _defaults(problem)
        self._taken = {*OWN_KEYS, REPEAT, *self._variables, *self._outputs.values(), *self._outputs}
        self.lines: list[Line] = []
        """Those that hold, as a new journal is to keep them."""
        self.unfinished: list[Evaluation] = []
        """With those outputs that they have, if only to rank them by."""
        self.remarks: list[str] = []
        self._left_out: list[str] = []
        self._held: set[bytes] = set()
        self._gone: dict[str, None] = {}
        """Columns that differ from what the function now has in their place."""

    @property
    def presumed(self) -> bool:
        """Whether it has outputs of other code, of which a check covers only a sample."""
        return False

    def check(self, calls: Calls) -> list[Evaluation]:
        """Give up the outputs that are out of date. Returns those that confirm the others."""
        return []

    def _are_as_now(self, row: Row, gone: Iterable[str]) -> bool:
        """Whether each column that is no variable has the value that the function takes for it."""
        others = [
            name
            for name in gone
            if not is_blank(row.get(name))
            if name not in self._defaults or not _is_same(self._defaults[name], row[name])
        ]
        self._gone |= dict.fromkeys(others)
        return not others

    def _needed(self, row: Row) -> dict[str, float]:
        """Of the needed outputs, those that the row has."""
        needed = self._outputs
        if lengths_unknown(self.problem):
            needed = {**{name: name for name in row if CONSTRAINT.fullmatch(name)}, **needed}
        cells = {name: row.get(column) for name, column in needed.items()}
        return {name: number(cell, name) for name, cell in cells.items() if not is_blank(cell)}

    def _hold(self, x: Array, outputs: dict[str, float], row: Row, stamp: str) -> None:
        """With its further outputs, which a later change may need."""
        whole: dict[str, Any] = dict.fromkeys(self._outputs, nan) | outputs
        if isinstance(self.problem, Simulation):
            further = (name for name in row if name not in self._taken and not is_blank(row[name]))
            whole |= {name: plain(row[name]) for name in further}
        corrects = row.get("status") == Kind.KNOWN and REPEAT not in row
        if key_of(x) in self._held and not corrects:
            whole[REPEAT] = True
        self._held.add(key_of(x))
        self.lines.append(Line(Evaluation(x, Outcome(whole)), Kind.KNOWN, stamp))

    def _remark(self, cells: Row, suspect: Sequence[str]) -> None:
        """`cells` has one of each column. A lacking `suspect` output may be any that is unused."""
        if self._left_out:
            count, first = counted(len(self._left_out), "known design"), self._left_out[0]
            self.remarks.append(
                f"Left out {count} that the problem does not allow. The first is {first}"
            )
        if self._gone:
            self.remarks.append(
                f"{self.title} has other values of {listed(map(repr, self._gone))} than the "
                "problem has now, so the best of those designs are evaluated again."
            )
        unused = [h for h, cell in cells.items() if h not in self._taken and _is_number(cell)]
        for name, column in self._outputs.items():
            likely = get_close_matches(name, unused, n=1) or (unused[:5] if name in suspect else [])
            if likely and self.unfinished and not {name, column} & cells.keys():
                self.remarks.append(
                    f"{self.title} has no {name!r}, so its designs are evaluated again. If "
                    f"that is its column {' or '.join(map(repr, likely))}, rename it."
                )

    def waiting(self) -> list[Array]:
        """Those without objectives, as the user has suggested them, and then the best."""
        objectives = output_names(self.problem)[: self.problem.n_obj]
        tried = [e for e in self.unfinished if e.outcome.outputs.keys() & objectives]
        untried = [e for e in self.unfinished if not e.outcome.outputs.keys() & objectives]
        return [x for x, _ in (*untried, *_old_front(self.problem, tried), *tried)]


class PlainTable(Source):
    def __init__(self, table: Table, problem: Problem) -> None:
        super().__init__(problem, table.title)
        ours = dict(zip(self._variables, problem.variable_names, strict=True))
        ours |= {column: name for name, column in self._outputs.items()}
        settings = [n for n, value in self._defaults.items() if n not in ours and value is not None]
        cells: Row = {}
        for place, given in table.rows:
            row = respelt(given, dict.fromkeys([*ours, *ours.values()]))
            cells |= {heading: cell for heading, cell in row.items() if not is_blank(cell)}
            row |= {c: row[name] for c, name in ours.items() if c not in row and name in row}
            try:
                self._take(row, f"{self.title}, {place}", self._are_as_now(row, settings))
            except InputError as error:
                raise InputError(f"{self.title}, {place}: {error}") from None
        self._remark(cells, suspect=output_names(problem)[: problem.n_obj])

    def _take(self, row: Row, place: str, holds: bool) -> None:
        problem, designs = self.problem, self._designs
        for j, column in enumerate(self._variables):
            if column not in row and j not in problem.variable_conditions:
                raise InputError(f"There is no column {column!r}, only {listed(map(repr, row))}.")
        try:
            x = designs.read(row, self._variables)
        except NoSuchValue as error:
            if error.misspelt:
                raise
            self._left_out.append(f"{place}: {error}")
            return
        outputs = self._needed(row)
        is_whole = outputs.keys() >= self._outputs.keys() or _breaks_limit(problem, outputs)
        if fault := designs.outside(x):
            self._left_out.append(f"{place}: {fault}")
        elif not (holds and is_whole):
            self.unfinished.append(Evaluation(x, Outcome(outputs)))
        elif (meant := designs.meant_by(x, ROUNDED)) is None:
            self._left_out.append(f"{place}: It breaks a constraint on the design.")
        else:
            self._hold(meant, outputs, row, ON_TRUST)


class EarlierJournal(Source):
    def __init__(self, table: Table, problem: Problem) -> None:
        super().__init__(problem, table.title, before=OWN_KEYS)
        self._codec = Lines(problem)
        self._before = dict(problem.given_start if isinstance(problem, Simulation) else {})
        """What a variable presumably was, before it became one."""
        self._before |= {name: value for name, value in self._defaults.items() if value is not None}
        self._new: dict[str, None] = {}
        """The variables that some line lacks."""
        self._vouched: list[tuple[int, str]] = []
        """For each of its own checks: how many of the `lines` were above it, and its stamp."""
        cells: Row = {}
        for place, row in table.rows:
            status = row.get("status")
            if status == Kind.CHECKED:
                self._vouched.append((len(self.lines), stamp_in(row)))
            elif status in (Kind.PAID, Kind.KNOWN):  # a failure is not worth a second call
                cells |= row
                try:
                    self._take(dict(row))
                except InputError as error:  # it was a design once
                    self._left_out.append(f"{self.title}, {place}: {error}")
        self._remark(cells, suspect=())
        if unknown := [name for name in self._new if name not in self._before]:
            self.remarks.append(
                f"{self.title} does not say what {listed(map(repr, unknown))} was, so its best "
                "designs are evaluated again. To keep its outputs, give that value in start."
            )

    @property
    def presumed(self) -> bool:
        return not all(self._codec.stamp.covers(line.stamp) for line in self.lines)

    def check(self, calls: Calls) -> list[Evaluation]:
        lines = list(self.lines)
        for count, stamp in [] if self._new else self._vouched[::-1]:
            lines.insert(count, Line(Evaluation(np.empty(0), Outcome({})), Kind.CHECKED, stamp))
        try:
            return recheck(self.problem, lines, self._codec.stamp, calls)
        except Refuted as evidence:
            self.unfinished += [line.evaluation for line in self.lines]
            remark = f"no longer hold, so its best designs are evaluated again. {evidence}"
        except Unchecked as cause:
            remark = f"could not be checked against the present code, and are left out. {cause}"
        self.remarks.append(f"The outputs in {self.title} {remark}")
        self.lines = []
        return []

    def waiting(self) -> list[Array]:
        """Only the old front is worth new calls."""
        return [x for x, _ in _old_front(self.problem, self.unfinished)[:MOST_REVISITED]]

    def _take(self, row: Row) -> None:
        problem, designs, names = self.problem, self._designs, self.problem.variable_names
        holds, given = self._are_as_now(row, self._variables_gone(row)), dict(row)
        new = [j for j, column in enumerate(self._variables) if self._lacks(row, j, column)]
        for j in new:
            row[self._variables[j]] = self._before.get(names[j], designs.cell(j, problem.start[j]))
        for j in np.flatnonzero(problem.lower == problem.upper).tolist():
            column, fixed = self._variables[j], designs.cell(j, problem.start[j])
            if j not in new and not _is_same(fixed, row[column]):
                row[column], self._gone[column], holds = fixed, None, False
        x = designs.read(row, self._variables)
        if fault := designs.outside(x):
            raise InputError(fault)
        cells = designs.cells(x) if new or problem.variable_conditions else []
        absent = [j for j in problem.variable_conditions if cells[j] is None and j not in new]
        holds &= self._are_as_now(given, (self._variables[j] for j in absent))
        presumed = [names[j] for j in new if cells[j] is not None]
        self._new |= dict.fromkeys(presumed)
        outputs = self._needed(row)
        holds &= self._before.keys() >= set(presumed)
        if not (holds and outputs.keys() >= self._outputs.keys()):
            self.unfinished.append(Evaluation(x, Outcome(outputs)))
        elif all(map(isfinite, outputs.values())) or _breaks_limit(problem, outputs):
            self._hold(x, outputs, row, "" if presumed else stamp_in(row))
        # Any other may have skipped its objectives for a limit that has since been widened.

    def _variables_gone(self, row: Row) -> list[str]:
        """A line has its variables first, and then its status, or in version 1 its outputs."""
        if self._codec.has_same_variables(row):
            return []
        ends = {"status", *self._outputs.values()} if row["version"] == 1 else {"status"}
        varied = takewhile(lambda key: key not in ends, row)
        return [key for key in varied if key not in OWN_KEYS and key not in self._variables]

    def _lacks(self, row: Row, j: int, column: str) -> bool:
        """A variable that is new, or that did not exist in that design."""
        options = self._designs.options.get(j)
        return row.get(column) is None and not (column in row and options and None in options.shown)


def sources_of(known: object, problem: Problem, read_file: FileReader) -> list[Source]:
    return [_source(table, problem) for table in tables_of(known, problem, read_file)]


def _source(table: Table, problem: Problem) -> Source:
    marks = (row.get("format") for _, row in table.rows)
    is_journal = table.rows and all(isinstance(mark, str) and mark == FORMAT for mark in marks)
    return EarlierJournal(table, problem) if is_journal else PlainTable(table, problem)


def lines_of(sources: Sequence[Source]) -> list[Line]:
    """Where several have a design, the last one counts, with its repeats unless all are copies."""
    lines: list[Line] = []
    for first, *others in by_design(line for s in sources for line in s.lines).values():
        copy = plain({**first.evaluation.outcome.outputs, REPEAT: True})
        are_copies = all(plain(line.evaluation.outcome.outputs) == copy for line in others)
        lines += [first] if are_copies else [first, *others]
    return lines


def gathered(sources: Sequence[Source]) -> Known:
    evaluated = tuple(line.evaluation for line in lines_of(sources))
    done = {key_of(x) for x, _ in evaluated}
    waiting = {key_of(x): x for source in sources for x in source.waiting()}
    return Known(
        evaluated,
        tuple(x for key, x in waiting.items() if key not in done),
        tuple(remark for source in sources for remark in source.remarks),
        presumed=any(source.presumed for source in sources),
    )


def _old_front(problem: Problem, evaluations: Sequence[Evaluation]) -> list[Evaluation]:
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


def _is_same(value: object, cell: object) -> bool:
    return Options([value]).index(cell) is not None


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)
