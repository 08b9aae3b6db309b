"""The rows of what a user gives as a table: a frame, dictionaries, a journal or another file."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from moframe.errors import InputError
from moframe.evaluation.journal import OPENING, rows_of
from moframe.problems.base import Problem
from moframe.problems.named_outputs import output_names
from moframe.support.formats import reading
from moframe.support.labels import is_blank
from moframe.support.output import spreadsheet_text

Row: TypeAlias = dict[str, Any]
FileReader: TypeAlias = Callable[[Path, list[str], list[str]], Iterable[tuple[str, Row]]]
"""From a path, the names of the expected numbers and those of labels, to each place and its row."""


class Table(NamedTuple):
    title: str
    rows: list[tuple[str, Row]]
    """Each after the words for its place, such as "row 3"."""


def tables_of(given: Any, problem: Problem, read_file: FileReader) -> list[Table]:
    """Of the argument `known`, which is one source or a list of them."""
    if given is None:
        return []
    if not isinstance(given, list | tuple) or all(isinstance(row, Mapping) for row in given):
        return [_table(given, "known", problem, read_file)]
    sources = ([source] if isinstance(source, Mapping) else source for source in given)
    return [_table(source, f"known[{i}]", problem, read_file) for i, source in enumerate(sources)]


def frame_rows(given: Any) -> list[tuple[Any, Row]] | None:
    """Each label and row, with None in the empty cells. None if it is no frame."""
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(given, pandas.DataFrame):
        cells = given.astype(object).where(given.notna(), None).to_dict("records")
        return list(zip(given.index, cells, strict=True))
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "columns"):  # such as polars'
        import pyarrow

        return list(enumerate(pyarrow.table(given).to_pylist()))
    return None


def respelt(row: Mapping[Any, Any], names: Collection[str]) -> Row:
    """With each of these names in place of a heading that differs only in case or spaces."""
    cells = {str(heading): cell for heading, cell in row.items()}
    strays = [heading for heading in cells if heading not in names]
    for name in (name for name in names if strays and name not in cells):
        spellings = _folded(name), _folded(spreadsheet_text(name))
        if len(found := [heading for heading in strays if _folded(heading) in spellings]) == 1:
            strays.remove(found[0])
            cells[name] = cells.pop(found[0])
    return cells


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _table(given: Any, title: str, problem: Problem, read_file: FileReader) -> Table:
    if hasattr(given, "F") and hasattr(given, "to_frame"):  # a Front
        given = given.to_frame()
    if isinstance(given, str | PathLike):
        title, rows = str(given), _file_rows(Path(given), problem, read_file)
        if not rows:
            raise InputError(f"There are no rows of data in {title}.")
    elif (labelled := frame_rows(given)) is not None:
        rows = [(f"row {label}", row) for label, row in labelled]
    elif isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given):
        rows = [(f"row {i}", dict(row)) for i, row in enumerate(given)]
    else:
        raise InputError(
            f"{title} must be a DataFrame, a Front, a list of dictionaries, the path of a table or "
            f"of a journal, or a list of these, not a {type(given).__name__}."
        )
    return Table(
        title, [(place, row) for place, row in rows if not all(map(is_blank, row.values()))]
    )


def _file_rows(path: Path, problem: Problem, read_file: FileReader) -> list[tuple[str, Row]]:
    with reading(path, "a table"), path.open("rb") as file:
        if (opening := file.read(len(OPENING))) == OPENING:
            return [(f"line {i}", row) for i, row in rows_of(opening + file.read(), path)]
    labels = [problem.variable_names[j] for j in problem.choice_labels]
    numbers = [n for n in (*problem.variable_names, *output_names(problem)) if n not in labels]
    return list(read_file(path, numbers, labels))
