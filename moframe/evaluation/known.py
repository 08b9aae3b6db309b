"""`known=`: earlier designs from a table, with their outputs or without."""

import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from moframe.errors import InputError
from moframe.evaluation.journal_lines import FORMAT, OPENING, OWN_KEYS, columns, rows_of
from moframe.evaluation.outcomes import Evaluation, Outcome, key_of
from moframe.problems.base import Problem
from moframe.problems.designs import Designs, number
from moframe.problems.named_outputs import CONSTRAINT, lengths_unknown
from moframe.support.formats import reading
from moframe.support.inputs import Array
from moframe.support.labels import is_blank
from moframe.support.output import counted, listed, spreadsheet_text

Row = Mapping[Any, Any]


class Known(NamedTuple):
    evaluated: tuple[Evaluation, ...] = ()
    waiting: tuple[Array, ...] = ()
    """Designs that lack an output."""
    remarks: tuple[str, ...] = ()


def read_known(given: object, problem: Problem) -> Known:
    if given is None:
        return Known()
    designs, evaluated, waiting, outside = Designs(problem), {}, {}, []
    layouts = {False: columns(problem), True: columns(problem, before=OWN_KEYS)}
    for place, given_row in _rows(given):
        row = {str(name).strip(): cell for name, cell in given_row.items()}
        if all(map(is_blank, row.values())):
            continue
        is_line = isinstance(row.get("format"), str) and row["format"] == FORMAT
        variables, outputs = layouts[is_line]
        try:
            named = zip(variables, problem.variable_names, strict=True)
            x = designs.read(row, [_needed_column(row, *names) for names in named])
            values = _outputs(row, outputs, lengths_unknown(problem))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if fault := designs.outside(x):
            outside.append(f"{place}: {fault}")
        elif values is not None:
            evaluated[key_of(x)] = Evaluation(x, Outcome(values))
        elif not is_line or row.get("status") == "ok":  # a failure is not worth a second call
            waiting[key_of(x)] = x
    remarks = [
        f"Left out {counted(len(outside), 'known design')} outside the bounds. The first is {first}"
        for first in outside[:1]
    ]
    unevaluated = (x for key, x in waiting.items() if key not in evaluated)
    return Known(tuple(evaluated.values()), tuple(unevaluated), tuple(remarks))


def _rows(given: Any) -> Iterable[tuple[str, Row]]:
    """Each with the words for its place."""
    if isinstance(given, str | PathLike):
        return _file_rows(Path(given))
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(given, pandas.DataFrame):
        cells = given.astype(object).where(given.notna(), None).to_dict("records")
        return [(f"known, row {i}", row) for i, row in zip(given.index, cells, strict=True)]
    if not (isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given)):
        raise InputError(
            "known must be a DataFrame, a list of dictionaries, or the path of a CSV file or a "
            f"journal, not a {type(given).__name__}."
        )
    return [(f"known, row {i}", row) for i, row in enumerate(given)]


def _file_rows(path: Path) -> list[tuple[str, Row]]:
    with reading(path, "a CSV file in UTF-8"):
        content = path.read_bytes()
        if content.startswith(OPENING):
            return [(f"{path}, line {i}", row) for i, row in rows_of(content, path)]
        import pandas as pd

        try:
            # As text, so that a label such as "NA" or "007" stays, and floats are read exactly.
            header, *rows = pd.read_csv(
                path, header=None, dtype=str, keep_default_na=False, skipinitialspace=True,
                skip_blank_lines=False,
            ).to_numpy().tolist()  # fmt: skip
        except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
            raise InputError(
                f"{path} must be a table with commas, and the names in its first row: "
                f"{str(error).strip().rpartition('error: ')[2]}."
            ) from None
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]!r} twice.")
    return [(f"{path}, row {i}", dict(zip(header, r, strict=True))) for i, r in enumerate(rows, 2)]


def _column(row: Row, *names: str) -> str | None:
    """As we write it, or else as the user would."""
    return next((c for name in names for c in (name, spreadsheet_text(name)) if c in row), None)


def _needed_column(row: Row, ours: str, name: str) -> str:
    if (column := _column(row, ours, name)) is None:
        hint = "; commas must separate the columns" * (len(row) == 1 and name in next(iter(row)))
        raise InputError(f"There is no column {name!r}, only {listed(map(repr, row))}{hint}.")
    return column


def _outputs(row: Row, needed: Mapping[str, str], open_ended: bool) -> dict[str, float] | None:
    """None unless it has them all."""
    if open_ended:
        needed = {**{name: name for name in row if CONSTRAINT.fullmatch(name)}, **needed}
    cells = {name: row.get(_column(row, column, name)) for name, column in needed.items()}
    values = {name: number(cell, name) for name, cell in cells.items() if not is_blank(cell)}
    return values if len(values) == len(needed) else None
