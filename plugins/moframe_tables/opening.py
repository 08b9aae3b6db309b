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
    """None, one value or several."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(str(item) for item in items if item is not None)


def _ranges(rows: object) -> list[range]:
    ranges = []
    for item in (part.strip() for text in listed_items(rows) for part in text.split(",")):
        f = re.fullmatch(r"(\d+)(-(\d*))?", item)
        ranges.append(
            range(int(f[1]), int((f[3] or 2**62) if f[2] else f[1]) + 1) if f else range(0)
        )
        if not ranges[-1]:
            raise mf.InputError(f"Rows to skip are written like 2, 40-45 or 60-, not {item!r}.")
    return ranges
