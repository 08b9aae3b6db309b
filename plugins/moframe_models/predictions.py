"""The rows of a table with a prediction beside each, as CSV in the table's own dialect."""

import csv
import io
from collections.abc import Iterable, Iterator

import numpy as np

import moframe as mf
from moframe_models.model import Model
from moframe_tables import Source, as_written, numbers

COLUMN = "prediction"


def csv_with_predictions(model: Model, source: Source, separator: str | None) -> Iterator[bytes]:
    if COLUMN in source.names:
        raise mf.InputError(f"{source.title} already has a column {COLUMN!r}; rename it.")
    decimal = model.decimal_of(source)
    if separator is None:
        has_own = source.separator != " " and len(source.names) > 1
        separator = source.separator if has_own else ";" if decimal == "," else ","

    def encoded(rows: Iterable[Iterable[str]]) -> bytes:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator).writerows(rows)
        return buffer.getvalue().encode()

    yield encoded([map(mf.spreadsheet_text, [*source.names, COLUMN])])
    for piece, values in model.predictions(source):
        columns = []
        for cells in piece.columns:
            column = as_written(cells).fill_null("").to_pylist()
            for i in np.flatnonzero(numbers(cells, decimal)[1]).tolist():  # -5 must stay a number
                column[i] = mf.spreadsheet_text(column[i])
            columns.append(column)
        predictions = ("" if x != x else repr(x).replace(".", decimal) for x in values.tolist())
        yield encoded(zip(*columns, predictions, strict=True))
