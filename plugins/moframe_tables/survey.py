"""The first pass over a table: how many rows it has, where its gaps are, and its categories."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

import moframe as mf
from moframe_tables.cells import Mask, texts
from moframe_tables.schema import Schema
from moframe_tables.sources import Piece

MOST_LEVELS = 2000
SUMMARY = re.compile(r"(?:grand )?(totals?|sum|average|mean)(?::| \(.*\))?", re.IGNORECASE)


@dataclass
class Tally:
    """How many rows have some fault, and the first few of them."""

    count: int = 0
    places: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Mask, piece: Piece) -> Self:
        found = np.flatnonzero(rows)
        return cls(len(found), [piece.places[i] for i in found[:3].tolist()])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.count + other.count, (self.places + other.places)[:3])

    def where(self, place: str) -> str:
        places = ", ".join(map(str, self.places)) + ", …" * (self.count > len(self.places))
        return f"{place}{'s' * (self.count > 1)} {places}"

    @staticmethod
    def gaps(tallies: dict[str, "Tally"], place: str) -> str:
        """Of missing values by column, the worst first."""
        worst = sorted(tallies.items(), key=lambda item: -item[1].count)
        return mf.listed(f"{name!r} lacks {t.count:,} ({t.where(place)})" for name, t in worst)


class LastRow(NamedTuple):
    """A spreadsheet's row of totals would pass for an observation, and a huge one."""

    place: Any
    values: mf.Array
    label: str

    def holds_totals(self, sums: mf.Array) -> bool:
        totals, counts, addends = sums
        if self.label in ("average", "mean"):
            return bool(np.allclose(self.values * counts, totals, 1e-2, 0))
        adds_up = np.isclose(2 * self.values, totals, 1e-6, 0) & (addends > 4)
        return bool(self.label) or (len(totals) > 1 and bool(adds_up.all()))


class Survey(NamedTuple):
    counts: list[int]
    """Of the rows that are used, in each piece."""
    incomplete: int
    weightless: int
    gaps: dict[int, Tally]
    levels: dict[int, Counter[str]]
    keys: list[mf.Array]
    sums: mf.Array
    """Of the first columns of numbers: their sums, and how many cells are filled and nonzero."""
    last: LastRow | None


def survey_piece(schema: Schema, piece: Piece, _: None) -> Survey:
    reading = schema.read(piece)
    used, complete = reading.used, int(reading.complete.sum())
    levels = {}
    for j, words in reading.words.items():
        found, counts = pc.value_counts(words.filter(used)).flatten()
        _require_few(schema, j, found)
        levels[j] = Counter(dict(zip(found.to_pylist(), counts.to_pylist(), strict=True)))
    gaps = {j: Tally.of(rows, piece) for j, rows in reading.gaps.items()}
    keys, count = [] if reading.keys is None else [reading.keys[used]], int(used.sum())
    summed, last = np.array(list(islice(reading.values.values(), 4))), None
    if count:
        i = int(np.flatnonzero(used)[-1])
        last = LastRow(
            piece.places[i], summed[:, i].copy(), _summary_label(piece, i, reading.values)
        )
    sums = np.nansum([summed, ~np.isnan(summed), np.abs(summed) > 0], axis=2)
    unused = len(used) - complete, complete - count
    return Survey([count], *unused, gaps, levels, keys, sums, last)


def _summary_label(piece: Piece, i: int, numeric: Collection[int]) -> str:
    for cells in (cells for j, cells in enumerate(piece.columns) if j not in numeric):
        label = texts(cells[i : i + 1])[0].as_py() or ""
        if (found := SUMMARY.fullmatch(label)) and texts(cells).to_pylist().count(label) == 1:
            return found[1].casefold()
    return ""


def merge_surveys(schema: Schema, a: Survey, b: Survey) -> Survey:
    levels = {j: a.levels[j] + b.levels[j] for j in a.levels}
    for j, found in levels.items():
        _require_few(schema, j, list(found))
    gaps = {j: a.gaps.get(j, Tally()) + b.gaps.get(j, Tally()) for j in a.gaps | b.gaps}
    incomplete, weightless = a.incomplete + b.incomplete, a.weightless + b.weightless
    counts, keys, sums = a.counts + b.counts, a.keys + b.keys, a.sums + b.sums
    return Survey(counts, incomplete, weightless, gaps, levels, keys, sums, b.last or a.last)


def _require_few(schema: Schema, j: int, levels: Sequence[str]) -> None:
    if len(levels) > MOST_LEVELS:
        raise mf.InputError(
            f"Column {schema.names[j]!r} of {schema.title} has over {MOST_LEVELS:,} different "
            "texts, too many for an indicator each to fit in memory; --exclude it."
        )
