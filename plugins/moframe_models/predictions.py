"""A model applied to a table piece by piece, and what is noticed on the way."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

import moframe as mf
from moframe_models.formula import Category, Formula, Number, offset_of
from moframe_tables import (
    BLANKS,
    Notation,
    Piece,
    Tally,
    checked_numbers,
    level_codes,
    listed_items,
    numbers,
    open_source,
    texts,
)

T = TypeVar("T")

Findings = dict[tuple[str, str, str], Tally]
"""The rows of each finding: "gap", "new" or "far", the column's name, and the new level."""


class Predictions:
    def __init__(self, model: Formula, data: object, missing_values: object = (), **reading: Any):
        names = [column.name for column in model.columns]
        facts = model.facts
        self.model = model
        self.source = open_source(data, names, **reading)
        source = self.source
        source.keeps_blank_rows = True  # so that the predictions line up with the rows
        self._needed = {source.find(c.name): c for c in model.columns if c.matters}
        # The columns that told the decimal mark in training tell it here, where they are present.
        telling = [j for name in [model.target, *names] for j in source.named(name)]
        decimal = source.decimal(telling, (facts.get("decimal", "."), facts.get("separator")))
        markers = Notation.of(decimal, listed_items(missing_values)).markers
        self.notation = Notation(decimal, (*facts.get("missing_values", ()), *markers))

    def each(self, finish: Callable[[Piece, mf.Array], T]) -> Iterator[T]:
        """`finish(piece, fits)` in the order of the rows. Warnings come at the end."""

        def work(piece: Piece, _: None) -> tuple[T, Findings]:
            found: Findings = {}
            total = np.full(len(piece.places), self.model.intercept)
            for j, column in self._needed.items():  # in turn, so no sum depends on its piece
                if isinstance(column, Number):
                    part = self._of_number(piece, j, column, found)
                else:
                    part = self._of_category(piece, j, column, found)
                found["gap", column.name, ""] = Tally.of(np.isnan(part), piece)
                total += part
            if (offset := self.model.offset) is not None:
                j = self.source.find(offset.name)
                values = checked_numbers(self.source, piece, j, self.notation, offset.unit)
                found["gap", offset.name, ""] = Tally.of(np.isnan(values), piece)
                total += offset_of(None, values) if offset.is_exposure else values
            return finish(piece, total), found

        findings = defaultdict[tuple[str, str, str], Tally](Tally)
        for result, found in self.source.each(work, repeat(None)):
            for key, tally in found.items():
                findings[key] += tally
            yield result
        for message in self._warnings({key: t for key, t in findings.items() if t.count}):
            warnings.warn(message, mf.MoframeWarning, stacklevel=3)

    def observed(self, piece: Piece) -> mf.Array:
        """The target, with NaN wherever the table does not give it."""
        if len(found := self.source.named(self.model.target)) != 1:
            return np.full(len(piece.places), np.nan)
        classes = self.model.classes
        unit = self.model.facts.get("unit", "")
        if classes and isinstance(classes[0], str):
            codes = level_codes(texts(piece.columns[found[0]]), classes)
            return np.where(codes < 0, np.nan, codes)
        values, stray = numbers(piece.columns[found[0]], self.notation, unit)
        if classes:
            return np.select([values == classes[0], values == classes[1]], [0.0, 1.0], np.nan)
        return np.where(stray, np.nan, values)

    def _of_number(self, piece: Piece, j: int, column: Number, found: Findings) -> mf.Array:
        values = checked_numbers(self.source, piece, j, self.notation, column.unit)
        if column.range:
            low, high = column.range
            far = np.abs(values - (low + high) / 2) > 1.5 * (high - low)
            found["far", column.name, ""] = Tally.of(far, piece)
        if column.fill is None:
            return column.coefficient * values
        blank = column.coefficient * column.fill + (column.missing or 0.0)
        return np.where(np.isnan(values), blank, column.coefficient * values)

    def _of_category(self, piece: Piece, j: int, column: Category, found: Findings) -> mf.Array:
        words = texts(piece.columns[j], {*BLANKS, *self.notation.markers} - set(column.effects))
        codes = level_codes(words, list(column.effects))
        found["new", column.name, ""] = Tally.of(codes == -2, piece)
        for level in words.filter(codes == -2).unique()[:100].to_pylist():
            found["level", column.name, level] = Tally(1)
        blank = np.nan if column.fill is None else column.fill
        return np.array([*column.effects.values(), column.unseen, blank])[codes]

    def _warnings(self, findings: Findings) -> Iterator[str]:
        place = self.source.place
        columns = {c.name: c for c in self._needed.values()}
        for (kind, name, _), tally in findings.items():
            column = columns.get(name)
            rows = f"{mf.counted(tally.count, 'row')} ({tally.where(place)})"
            if kind == "new":
                levels = mf.listed(repr(key[2]) for key in findings if key[:2] == ("level", name))
                yield (
                    f"Column {name!r} holds {levels}, which training did not see, in {rows}; "
                    "the mean effect of the known levels stands in."
                )
            elif kind == "far" and isinstance(column, Number) and column.range:
                low, high = map(mf.readable, column.range)
                yield (
                    f"Column {name!r} is far outside its range in training, {low} to {high}, "
                    f"in {rows}; check its unit, as the model was not tested there."
                )
        if gaps := {name: tally for (kind, name, _), tally in findings.items() if kind == "gap"}:
            yield f"Rows with missing values have no prediction: {Tally.gaps(gaps, place)}."
