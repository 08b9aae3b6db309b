"""Objective vectors from a file: a front that moframe has saved, or another tool's table.

Whatever could be read in two ways is refused, since a wrong front gives plausible scores.
"""

import csv
import math
import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from moframe.errors import InputError
from moframe.fronts.front import load
from moframe.studies.folder import Slot
from moframe.support.formats import reading
from moframe.support.inputs import Array
from moframe.support.output import counted, listed

Rows = dict[int, list[str]]
"""The cells of each line, by its number."""

COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|##)")  # and not a spreadsheet's #DIV/0!
NAME = re.compile(r"|\w[\w()/.\[\] -]*")  # by which a header alone is told from an error message
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_front(path: Path, names: Sequence[str]) -> Array:
    """A row for each point, in the user's signs. Columns go by name, or else in order."""
    with reading(path, "a table in UTF-8, or a front that moframe has saved"):
        if zipfile.is_zipfile(path):
            return objectives_of(load(path).F, names, str(path))
        lines = path.read_text("utf-8-sig").splitlines()
    if not (rows := _rows(lines, path)):
        return np.empty((0, len(names)))
    header = _header(rows, lines, names, path)
    width = len(header or next(iter(rows.values())))
    for line, cells in rows.items():
        if len(cells) != width:
            raise InputError(
                f"{path}, line {line}, has {counted(len(cells), 'cell')}, and not {width}."
            )
    columns = columns_of(header, width, names, str(path))
    for line, cell in ((line, cells[j]) for line, cells in rows.items() for j in columns):
        if not (_is_number(cell) and math.isfinite(float(cell))):
            raise InputError(f"{path}, line {line}: {cell!r} is no finite number.")
    F = [[float(cells[j]) for j in columns] for cells in rows.values()]
    return np.reshape(F, (-1, len(names)))


def files_of(pattern: str, folder: Path, slots: Iterable[Slot]) -> dict[Slot, Path]:
    """All must be there: one that is taken for a failure by mistake would hand its rivals a win."""
    try:
        paths = {slot: folder / pattern.format(**slot._asdict()) for slot in slots}
    except (LookupError, ValueError, TypeError, AttributeError):
        raise InputError(
            f"{pattern!r} may have only problem, seed, max_evaluations and method in braces."
        ) from None
    for part in ("problem", "seed"):  # or one file would count as many independent runs
        if "{" + part not in pattern and len({getattr(slot, part) for slot in paths}) > 1:
            raise InputError(f"{pattern!r} needs {{{part}}}, as the study has several.")
    if lacking := [str(path) for path in dict.fromkeys(paths.values()) if not path.is_file()]:
        raise InputError(
            f"{counted(len(lacking), 'file')} cannot be found: {listed(lacking, 3)}. "
            "An empty file stands for a run that found nothing."
        )
    return paths


def objectives_of(F: Array, names: Sequence[str], source: str) -> Array:
    if F.shape[1] != len(names):
        raise InputError(
            f"{source} has the shape {F.shape}, and needs a row of {len(names)} for each point."
        )
    return F


def columns_of(
    header: list[str] | None, width: int, names: Sequence[str], source: str
) -> list[int]:
    """Those of the objectives. Case, and a unit in brackets after a name, do not count."""
    known, wanted = [_bare(cell) for cell in header or []], [_bare(name) for name in names]
    if header and set(names) <= set(header):
        return [header.index(name) for name in names]
    numbered_from_0 = "f0" in known and "f0" not in wanted
    if all(known.count(name) == wanted.count(name) == 1 for name in wanted) and not numbered_from_0:
        return [known.index(name) for name in wanted]
    columns = [j for j in range(width) if not header or header[j]]  # pandas and R add an index
    misplaced = header and any(
        known[j] in wanted and known[j] != name for j, name in zip(columns, wanted, strict=False)
    )
    if len(columns) != len(names) or (misplaced and not numbered_from_0):
        found = f"the columns {listed(map(repr, header))}" if header else counted(width, "column")
        raise InputError(
            f"{source} has {found}; it needs {len(names)} in the order of the objectives, or a "
            f"first row that names {listed(map(repr, names))}."
        )
    return columns


def _rows(lines: list[str], path: Path) -> Rows:
    """Without blank lines and comments. Spaces may separate the cells, as in .pf files."""
    texts = {i: t for i, t in enumerate(lines, 1) if t.strip(" \t,;") and not COMMENT.match(t)}
    separator = next((mark for mark in "\t;," if mark in next(iter(texts.values()), "")), " ")
    rows = {i: _cells(text, separator) for i, text in texts.items()}
    steps = np.diff([i for i, cells in rows.items() if _is_number(cells[0])])
    if (steps > 1).any() and (steps == 1).any():
        raise InputError(f"{path} has several blocks of rows; give each front a file of its own.")
    if rows and not any(cells[-1] for cells in rows.values()):  # each line ends in a separator
        rows = {i: cells[:-1] for i, cells in rows.items()}
    commas = [
        c for cells in rows.values() for c in cells if "," in c and _is_number(c.replace(",", "."))
    ]
    if commas and all(map(THOUSANDS.fullmatch, commas)):
        raise InputError(f"In {path}, the comma of {commas[0]} may mark decimals or thousands.")
    with_points = {cell: cell.replace(",", ".") for cell in commas}
    return {i: [with_points.get(cell, cell) for cell in cells] for i, cells in rows.items()}


def _header(rows: Rows, lines: list[str], names: Sequence[str], path: Path) -> list[str] | None:
    """It is taken out of the rows. NumPy writes it as a comment."""
    line, first = next(iter(rows.items()))
    counting = list(map(str, range(len(first))))
    if first == counting and not any(cell.isdecimal() for cell in rows.get(line + 1, first)):
        raise InputError(
            f"{path} starts with {','.join(first)}, which may be pandas's header or a point; "
            "give the columns names."
        )
    if first == ["", *counting[:-1]] or not any(map(_is_number, first)):
        if len(rows) == 1 and not all(cell in names or NAME.fullmatch(cell) for cell in first):
            raise InputError(f"{path}, line {line}, has neither names nor numbers.")
        return rows.pop(line)
    comment = lines[line - 2].lstrip("# ") if line > 1 else ""
    for cells in (_cells(comment, separator) for separator in "\t;, "):
        if len(cells) == len(first) and set(map(_bare, cells)) & set(map(_bare, names)):
            return cells
    return None


def _cells(line: str, separator: str) -> list[str]:
    (cells,) = csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _bare(name: str) -> str:
    return re.sub(r"\s*[(\[].*[)\]]$", "", name.removeprefix("'")).casefold()


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
