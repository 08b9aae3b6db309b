"""Objective vectors from a file: a front that moframe has saved, or another tool's table."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from moframe.errors import InputError
from moframe.fronts.front import load
from moframe.support.formats import reading
from moframe.support.inputs import Array
from moframe.support.output import counted, listed


def read_front(path: Path, names: Sequence[str]) -> Array:
    """A row for each point, in the user's signs. Columns go by name, or else in order."""
    if path.suffix.lower() == ".npz":
        return objectives_of(load(path).F, names, str(path))
    with reading(path, "a table in UTF-8"):
        rows = _rows(path.read_text("utf-8-sig"))
    if not rows:
        return np.empty((0, len(names)))
    first = next(iter(rows.values()))
    has_header = not any(_is_number(cell) for cell in first) or _counts_columns(first)
    columns = _columns(first if has_header else None, len(first), names, path)
    F = []
    for line, cells in list(rows.items())[has_header:]:
        if len(cells) != len(first):
            raise InputError(f"{path}, line {line}, has {len(cells)} cells, and not {len(first)}.")
        for cell in (cells[j] for j in columns):
            if not (_is_number(cell) and math.isfinite(float(cell))):
                raise InputError(f"{path}, line {line}: {cell!r} is no finite number.")
        F.append([float(cells[j]) for j in columns])
    return np.reshape(F, (-1, len(names)))


def objectives_of(F: Array, names: Sequence[str], source: str) -> Array:
    if F.shape[1] != len(names):
        raise InputError(f"{source} has {counted(F.shape[1], 'objective')}, not {len(names)}.")
    return F


def _rows(text: str) -> dict[int, list[str]]:
    """The cells by line, without blank lines and comments. Spaces may separate them, as in .pf."""
    lines = {i: line for i, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")}
    lines = {i: line for i, line in lines.items() if not line.lstrip().startswith("#")}
    separator = next((mark for mark in "\t;," if mark in next(iter(lines.values()), "")), " ")
    rows = {}
    for i, line in lines.items():
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        rows[i] = [cell.strip() if separator == "," else _with_point(cell) for cell in cells]
    if not any(cells[-1] for cells in rows.values()):  # each line ends in a separator
        return {i: cells[:-1] for i, cells in rows.items()}
    return rows


def _with_point(cell: str) -> str:
    """Where commas do not separate cells, one in a number is the decimal mark."""
    return cell.replace(",", ".") if _is_number(cell.replace(",", ".")) else cell.strip()


def _columns(header: list[str] | None, width: int, names: Sequence[str], path: Path) -> list[int]:
    known = [cell.removeprefix("'").casefold() for cell in header or []]
    if all(known.count(name.casefold()) == 1 for name in names) and "f0" not in known:
        return [known.index(name.casefold()) for name in names]
    columns = [j for j in range(width) if not header or header[j]]  # pandas and R add an index
    if len(columns) != len(names):
        raise InputError(
            f"{path} has {counted(len(columns), 'column')}; it needs {len(names)}, or a first row "
            f"that names {listed(map(repr, names))}."
        )
    return columns


def _counts_columns(cells: list[str]) -> bool:
    """Whether it is the header ",0,1" of an unnamed DataFrame. Without the index it is a point."""
    return cells == ["", *map(str, range(len(cells) - 1))]


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
