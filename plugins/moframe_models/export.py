"""What `moframe predict` gives: the rows with predictions in their own dialect, and a score."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import moframe as mf
from moframe_models.formula import Formula
from moframe_models.predictions import Predictions
from moframe_regression import Loss
from moframe_tables import Notation, Piece, as_written, numbers, plain_numbers, usual_unit


class Score:
    """How well a model's predictions match a target that comes in pieces."""

    def __init__(self, model: Formula) -> None:
        self._model = model
        self._sums = Counter[str]()
        self._origin = np.nan
        self._loss: Loss | None = None
        name, facts = model.facts.get("loss"), model.facts
        if name in {*mf.names_of("loss")} - {"squared", "power"} and not facts["log_target"]:
            options = {
                k: v for k, v in facts["options"].items() if k in mf.options_of("loss", name)
            }
            self._loss = mf.get_part("loss", name, **options)

    def add(self, observed: mf.Array, fits: mf.Array) -> None:
        known = ~np.isnan(observed - fits)
        y = observed[known]
        errors = observed[known] - self._model.means(fits[known])
        if len(y) and np.isnan(self._origin):  # a large offset must not cost the variance's digits
            self._origin = y[0]
        terms = {"rows": np.ones(len(y)), "y": y - self._origin, "y²": (y - self._origin) ** 2}
        terms |= {"e²": errors**2, "|e|": np.abs(errors), "right": 1.0 * (np.abs(errors) < 0.5)}
        terms["below"] = (errors <= 0).astype(float)
        if self._loss:
            terms["deviance"] = self._loss.deviance(fits[known], y)
        self._sums.update({name: values.sum() for name, values in terms.items()})

    def sentence(self) -> str | None:
        if (rows := self._sums["rows"]) == 0:
            return None
        mean = {name: total / rows for name, total in self._sums.items()}
        facts = [f"{self._loss.score} {mf.readable(mean['deviance'], 4)}"] if self._loss else []
        if self._model.classes:
            facts.append(f"{mean['right']:.1%} classified rightly")
        elif self._model.facts.get("loss") == "quantile":
            facts.append(f"{mean['below']:.1%} at or below the prediction")
        else:
            facts.append(f"root mean squared error {mf.readable(mean['e²'] ** 0.5, 4)}")
            facts.append(f"mean absolute error {mf.readable(mean['|e|'], 4)}")
            if (variance := mean["y²"] - mean["y"] ** 2) > 0:
                facts.append(f"R² {1 - mean['e²'] / variance:.3f}")
        where = f"On the {mf.counted(int(rows), 'row')} with {self._model.target!r}"
        return f"{where}: {', '.join(facts)}."


def csv_with_predictions(
    predictions: Predictions, separator: str | None, score: Score
) -> Iterator[bytes]:
    """`score` takes in each piece's errors."""
    source, notation, model = predictions.source, predictions.notation, predictions.model
    added = ["probability", "prediction"] if model.classes else ["prediction"]
    if taken := [name for name in added if name in source.names]:
        raise mf.InputError(f"{source.title} already has a column {taken[0]!r}; rename it.")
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
    if len(rows) == 0:
        return b""
    whole = pa.ListArray.from_arrays(np.array([0, len(rows)], np.int32), rows)
    return bytes(pc.binary_join(whole, "\r\n")[0].as_buffer()) + b"\r\n"
