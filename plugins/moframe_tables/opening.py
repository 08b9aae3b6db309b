"""From whatever holds a table to its Source."""

import re
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

import moframe as mf
from moframe_tables.sheets import Text, Workbook
from moframe_tables.sources import Frame, Parquet, Partitions, Source

WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")


def open_source(
    data: object, expected: Collection[str], *, decimal: str | None = None,
    encoding: str | None = None, sheet: str | None = None, skip_rows: object = (),
) -> Source:  # fmt: skip
    """`expected` are names that the header holds."""
    if decimal not in (None, ".", ","):
        raise mf.InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    source: Source
    skipped = _ranges(skip_rows)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        source = Partitions(data)
    elif isinstance(data, pd.DataFrame) or hasattr(data, "__arrow_c_stream__"):
        source = Frame(data)
    elif not isinstance(data, str | PathLike):
        raise mf.InputError(f"data must be a path or a DataFrame, not a {type(data).__name__}.")
    elif (path := Path(data)).is_dir():
        raise mf.InputError(f"{path} is a folder; for many files, pass a Dask DataFrame in Python.")
    elif path.exists() and not path.is_file():  # a pipe can be read only once
        raise mf.InputError(f"Cannot read {path}: it is not a regular file.")
    elif path.suffix.lower() in WORKBOOKS:
        source = Workbook(path, expected, sheet, skipped)
    elif sheet is not None:
        raise mf.InputError(f"{path} is not a workbook, so it has no sheets.")
    else:
        is_parquet = path.suffix.lower() in PARQUET
        source = Parquet(path) if is_parquet else Text(path, expected, encoding, skipped)
    if skipped and not source.is_sheet:
        raise mf.InputError("Only the rows of a CSV file or a workbook can be skipped.")
    source.given_decimal = decimal
    return source


def listed_items(given: object) -> tuple[str, ...]:
    """One value, several, or text with commas between them."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(part.strip() for item in items for part in str(item).split(","))


def _ranges(rows: object) -> list[range]:
    found = [re.fullmatch(r"(\d+)(-(\d*))?", item) or item for item in listed_items(rows)]
    if wrong := [item for item in found if isinstance(item, str)]:
        raise mf.InputError(f"Rows to skip are written like 2, 40-45 or 60-, not {wrong[0]!r}.")
    spans = [(f[1], (f[3] or 2**62) if f[2] else f[1]) for f in found if not isinstance(f, str)]
    return [range(int(first), int(last) + 1) for first, last in spans]
