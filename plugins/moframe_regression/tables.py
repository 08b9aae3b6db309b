"""A table of numbers, from a CSV file or a DataFrame. A bad cell is named, never guessed."""

import csv
from collections import Counter
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

import moframe as mf


def read_table(
    data: str | PathLike[str] | pd.DataFrame, target: str
) -> tuple[mf.Array, mf.Array, list[str]]:
    """The predictors, the target, and the predictors' names."""
    if isinstance(data, pd.DataFrame):
        frame, source, row = data, "the table", "row"
    elif isinstance(data, str | PathLike):
        frame, source, row = _read_csv(Path(data)), str(data), "line"
    else:
        raise mf.InputError(f"data must be a path or a DataFrame, not a {type(data).__name__}.")

    frame = frame.rename(columns=lambda name: str(name).strip())
    if len(frame.columns) and frame.columns[0] in ("", "Unnamed: 0"):
        frame = frame.iloc[:, 1:]  # the row labels that R and pandas write
    names = list(frame.columns)
    if "" in names:
        raise mf.InputError(f"A column of {source} has no name; the header must be its first line.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise mf.InputError(f"More than one column of {source} is named {repeated[0]!r}.")
    target = str(target).strip()
    if target not in names:
        raise mf.InputError(mf.unknown_name("column", target, names))
    if len(names) == 1:
        raise mf.InputError(f"There is no column in {source} but the target, {target!r}.")
    if len(frame) == 0:
        raise mf.InputError(f"There are no rows of data in {source}.")

    columns = {name: _numbers(frame[name], source, row) for name in names}
    b = columns.pop(target)
    return np.column_stack(list(columns.values())), b, list(columns)


def _read_csv(path: Path) -> pd.DataFrame:
    """The cells as text, indexed by their line in the file, without blank rows and columns."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next((line for line in file if line.strip()), "")
            separator = max(",;\t|", key=lambda s: len(next(csv.reader([header], delimiter=s), [])))
            file.seek(0)
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            rows = dict((reader.line_num, row) for row in reader if any(map(str.strip, row)))  # noqa: C402
    except OSError as error:
        raise mf.InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except (UnicodeError, csv.Error):
        raise mf.InputError(f"{path} is not CSV text in UTF-8; save it as 'CSV UTF-8'.") from None
    if not rows:
        raise mf.InputError(f"{path} is empty.")

    first = next(iter(rows))
    names = rows.pop(first)
    for line, cells in rows.items():
        if any(map(str.strip, cells[len(names) :] + names[len(cells) :])):
            raise mf.InputError(
                f"Line {line} of {path} has {len(cells)} cell(s), "
                f"but the header on line {first} has {len(names)}."
            )
        cells[len(names) :] = [""] * (len(names) - len(cells))
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    used = [bool(str(name).strip()) or any(map(str.strip, cells)) for name, cells in frame.items()]
    return frame.loc[:, used]


def _numbers(column: pd.Series, source: str, row: str) -> mf.Array:
    if column.dtype.kind in "cmM":
        raise mf.InputError(f"Column {column.name!r} holds {column.dtype}, not real numbers.")
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.fromiter(map(_number, column.to_numpy()), dtype=float)
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad) == 0:
        return values
    cell = column.iloc[bad[0]]
    text = "" if pd.isna(cell) else str(cell).strip()
    problem = f"holds {text[:40]!r}, which is not a finite number" if text else "is missing a value"
    if np.isfinite(_number(text.replace(",", ""))):
        problem += " (write a decimal point, and no thousands separator)"
    others = f", like {len(bad) - 1} more of its cells" if len(bad) > 1 else ""
    where = f"{row} {column.index[bad[0]]} of {source}"
    raise mf.InputError(f"In {where}, column {column.name!r} {problem}{others}.")


def _number(cell: str) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
