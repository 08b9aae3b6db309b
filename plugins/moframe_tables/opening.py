"""From whatever holds a table to its Source."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

import pandas as pd

import moframe as mf
from moframe_tables.sheets import Text, Workbook
from moframe_tables.sources import Frame, Parquet, Partitions, Source

WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")


def open_source(
    data: object,
    expected: Collection[str],
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Source:
    """`expected` are names that the header holds."""
    if decimal not in (None, ".", ","):
        raise mf.InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    source: Source
    if isinstance(data, pd.DataFrame):
        source = Frame(data)
    elif hasattr(data, "to_delayed") and hasattr(data, "columns"):
        source = Partitions(data)
    elif isinstance(data, str | PathLike):
        source = _open_file(Path(data), expected, encoding, sheet)
    else:
        raise mf.InputError(f"data must be a path or a DataFrame, not a {type(data).__name__}.")
    source.given_decimal = decimal
    return source


def _open_file(
    path: Path, expected: Collection[str], encoding: str | None, sheet: str | None
) -> Source:
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in WORKBOOKS:
        raise mf.InputError(f"{path} is not a workbook, so it has no sheets.")
    if suffix in (".gz", ".zip", ".bz2", ".xz", ".zst"):
        raise mf.InputError(f"{path} is compressed; unpack it first.")
    if path.is_dir():
        raise mf.InputError(f"{path} is a folder; for many files, pass a Dask DataFrame in Python.")
    try:
        path.stat()
        if not path.is_file():  # a pipe can be read only once
            raise mf.InputError(f"Cannot read {path}: it is not a regular file.")
        if suffix in WORKBOOKS:
            return Workbook(path, expected, sheet)
        return Parquet(path) if suffix in PARQUET else Text(path, expected, encoding)
    except OSError as error:
        raise mf.InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
