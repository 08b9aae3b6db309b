"""The rows of a table with a prediction beside each, as CSV in the table's own dialect."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import moframe as mf
from moframe_models.predictions import Predictions
from moframe_models.scoring import Score
from moframe_tables import Notation, Piece, as_written, numbers, plain_numbers, usual_unit


def csv_with_predictions(
    predictions: Predictions, separator: str | None, score: Score
) -> Iterator[bytes]:
    """`score` takes in each piece's errors."""
    source, notation, model = predictions.source, predictions.notation, predictions.model
    added = ["probability", "prediction"] if model.classes else ["prediction"]
    for name in (name for name in added if name in source.names):
        raise mf.InputError(f"{source.title} already has a column {name!r}; rename it.")
    if separator is None:
        has_own = source.separator != " " and len(source.names) > 1
        separator = source.separator if has_own else ";" if notation.decimal == "," else ","

    def finish(piece: Piece, fits: mf.Array) -> tuple[bytes, mf.Array, mf.Array]:
        written = pa.array(means := model.means(fits), from_pandas=True).cast(pa.string())
        columns = [*piece.columns, pc.replace_substring(written, ".", notation.decimal)]
        if model.classes:
            columns.append(as_written(pa.array(model.labels(means).tolist())))
        cells = [_escaped(column, notation, separator) for column in columns]
        return _lines(cells, separator), predictions.observed(piece), fits

    names = (pa.array([mf.spreadsheet_text(name)]) for name in [*source.names, *added])
    yield _lines([_quoted(name, separator) for name in names], separator)
    for lines, observed, fits in predictions.each(finish):
        score.add(observed, fits)
        yield lines


def _escaped(cells: Any, notation: Notation, separator: str) -> Any:
    """Text that a spreadsheet would run gets an apostrophe, but −5 and −5% stay numbers."""
    text = as_written(cells)
    if notation.decimal != separator and plain_numbers(cells, notation.decimal) is not None:
        return text
    risky = pc.match_substring_regex(text, r"^\s*[-+=@]")
    if pc.any(risky).as_py():
        risky = pc.and_(risky, numbers(cells, notation, usual_unit(cells))[1])
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    return _quoted(text, separator)


def _quoted(text: Any, separator: str) -> Any:
    """Only where it is needed. Arrow's own writer quotes all text, numbers read as text too."""
    needed = pc.match_substring_regex(text, f'["\r\n{re.escape(separator)}]')
    inner = pc.replace_substring(text, '"', '""')
    return pc.if_else(needed, pc.binary_join_element_wise('"', inner, '"', ""), text)


def _lines(columns: list[Any], separator: str) -> bytes:
    rows = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
    whole = pa.ListArray.from_arrays(np.array([0, len(rows)], np.int32), rows)
    return bytes(pc.binary_join(whole, "\r\n")[0].as_buffer()) + b"\r\n" * (len(rows) > 0)
