"""The first pass over a table: its rows, gaps and categories, and what is no observation.

That may be a row of totals, a code for "missing", or a copy of the target.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

import moframe as mf
from moframe_tables.cells import Mask, as_written, matches
from moframe_tables.schema import MOST_LEVELS, SUMS, TOTAL, Faults, Schema
from moframe_tables.sources import Piece, Tally

_ALONE = re.compile(rf"(?i)(?:grand )?{SUMS}(?::| \(.*\))?")
NINES = np.array([sign * (10.0**k - 1) for sign in (-1, 1) for k in range(2, 10)] + [-999.9, 999.9])


class Row(NamedTuple):
    place: Any
    values: mf.Array
    label: str


class Totals(NamedTuple):
    """The arithmetic that shows up a row of totals, on the target and the next few columns."""

    sums: mf.Array
    """Of each column: its sum, and how many cells are filled and nonzero."""
    ends: list[Row]
    """The first row and the last."""
    labelled: Tally
    labelled_sum: float
    titled: Tally
    """The rows with a cell that says only "Total", or the like."""

    @classmethod
    def of(cls, piece: Piece, values: mf.Array, numeric: Collection[int]) -> Self:
        values, filled = values[:4], ~np.isnan(values[0])
        columns = [as_written(c) for j, c in enumerate(piece.columns) if j not in numeric]
        labels = {i: c[i].as_py() for c in columns for i in np.flatnonzero(matches(c, TOTAL))}
        labelled = np.isin(np.arange(len(filled)), list(labels)) & filled
        ends = [
            Row(piece.places[i], values[:, i].copy(), labels.get(i, "").strip())
            for i in np.flatnonzero(filled)[[0, -1] if filled.any() else []].tolist()
        ]
        counts = np.count_nonzero([~np.isnan(values), np.abs(values) > 0], axis=2)
        sums = np.array([np.nansum(values, axis=1), *counts])
        alone = [i for i in labels if _ALONE.fullmatch(labels[i].strip())]
        titled = np.isin(np.arange(len(filled)), alone) & filled
        labelled_sum = float(values[0, labelled].sum())
        return cls(sums, ends, Tally.of(labelled, piece), labelled_sum, Tally.of(titled, piece))

    def joined(self, later: "Totals") -> "Totals":
        sums, ends, *others = map(add, self, later)
        return Totals(sums, ends[:1] + ends[-1:], *others)

    def rows(self) -> Tally:
        """Subtotals add up to the other rows, and with a grand total to a multiple of them."""
        (sums, counts, addends), labelled = self.sums, self.labelled
        multiples = np.arange(1, 4) * (sums[0] - self.labelled_sum)
        adds_up = self.labelled_sum and np.isclose(self.labelled_sum, multiples, 1e-3, 0).any()
        if adds_up and 3 * labelled.count <= counts[0]:
            return labelled
        if self.titled.count == 1:
            return self.titled
        for place, values, label in self.ends:
            is_mean = np.allclose(values * counts, sums, 1e-2, 0)
            is_sum = len(sums) > 1 and np.all(np.isclose(2 * values, sums, 1e-6, 0) & (addends > 4))
            if is_sum or (label and labelled.count == 1 and is_mean):
                return Tally(1, [place])
        return Tally()


class Extremes(NamedTuple):
    """The range of each column of numbers, apart from values like −999 at its ends."""

    low: mf.Array
    high: mf.Array
    nines: dict[tuple[int, float], Tally]

    @classmethod
    def of(cls, piece: Piece, values: mf.Array, used: Mask) -> Self:
        def ends(cells: mf.Array) -> mf.Array:
            pairs = (np.fmin, np.inf), (np.fmax, -np.inf)
            return np.array([f.reduce(cells, axis=-1, initial=none) for f, none in pairs])

        values = values if used.all() else np.where(used, values, np.nan)
        nines = {}
        extremes = ends(values)
        for c in np.flatnonzero(np.isin(extremes, NINES).any(axis=0)).tolist():
            for value in np.intersect1d(values[c], NINES).tolist():
                nines[c, value] = Tally.of(values[c] == value, piece)
            extremes[:, c] = ends(values[c][~np.isin(values[c], NINES)])
        return cls(extremes[0], extremes[1], nines)

    def joined(self, later: "Extremes") -> "Extremes":
        low = np.fmin(self.low, later.low)
        high = np.fmax(self.high, later.high)
        return Extremes(low, high, added(self.nines, later.nines))

    def sentinels(self) -> Iterator[tuple[int, float]]:
        """Each column with a value that is far from the others, or is the only negative one."""
        for c, value in self.nines:
            low, high = self.low[c], self.high[c]
            far = max(low - value, value - high) > 3 * (high - low) > 0
            if far or value < 0 <= low < np.inf:
                yield c, value

    def range_of(self, c: int) -> tuple[float, float]:
        nines = [value for column, value in self.nines if column == c]
        return min([float(self.low[c]), *nines]), max([float(self.high[c]), *nines])


def added(a: dict[Any, Any], b: dict[Any, Any]) -> dict[Any, Any]:
    return a | b | {key: a[key] + b[key] for key in a.keys() & b.keys()}


def copies_of_target(values: mf.Array) -> list[int]:
    """The columns that put the rows in the very order of the first, which is the target."""
    known = np.flatnonzero(~np.isnan(values[0]))[:1000]
    steps = np.sign(np.diff(values[:, known[np.argsort(values[0, known])]]))
    # A target of few values says too little by their order alone, so a copy must share its ties.
    alike = (steps[1:] == steps[0]).all(axis=1) | (steps[1:] == -steps[0]).all(axis=1)
    steps = steps[:, steps[0] > 0]
    agreement = np.abs(steps[1:].sum(axis=1))
    ordered = agreement > max(0.95 * steps.shape[1], len(known) / 2, 20)
    return (1 + np.flatnonzero(ordered | (alike & (len(known) > 20) & steps[0].any()))).tolist()


class Survey(NamedTuple):
    counts: list[int]
    """Of the rows that are used, in each piece."""
    unused: mf.Array
    """How many rows are incomplete, and how many have no weight."""
    gaps: dict[int, Tally]
    levels: dict[int, Counter[str]]
    keys: dict[int, list[mf.Array]]
    sums: mf.Array
    """For each column of numbers, the weighted sum of its values and the sum of their weights."""
    targets: mf.Array
    """The target's values, or three of them."""
    extremes: Extremes
    totals: Totals
    copies: list[int]
    """Of the target, among the columns of numbers, judged by the first piece."""
    faults: Faults


def survey_piece(schema: Schema, piece: Piece, _: None) -> Survey:
    values, words, keys, gaps, complete, used, faults = schema.read(piece)
    levels = {}
    for j, column in words.items():
        counts = np.bincount(np.asarray(column.indices.filter(used).fill_null(-1)) + 1)
        found = zip(["", *column.dictionary.to_pylist()], counts.tolist(), strict=False)
        levels[j] = +Counter(dict(found))
    sums = np.zeros((2, len(values)))
    if schema.fills:
        weights = np.where(used, values[1] if "weights" in schema.roles else 1.0, 0.0)
        sums = np.array([np.nan_to_num(values) @ weights, ~np.isnan(values) @ weights])
    b = values[0, used]
    targets = np.unique(b[:50]) if len(np.unique(b[:50])) > 2 else np.unique(b)
    numeric = schema.units if schema.is_sheet else range(len(schema.names))
    return Survey(
        counts=[int(used.sum())],
        unused=np.array([np.sum(~complete), np.sum(complete & ~used)]),
        gaps={j: Tally.of(rows, piece) for j, rows in gaps.items()},
        levels=levels,
        keys={j: [keys[j][used]] for j in keys},
        sums=sums,
        targets=targets[:3],
        extremes=Extremes.of(piece, values, used),
        totals=Totals.of(piece, values, numeric),
        copies=copies_of_target(values),
        faults=faults,
    )


def merge_surveys(a: Survey, b: Survey) -> Survey:
    levels = {j: n if len(n) > MOST_LEVELS else n + b.levels[j] for j, n in a.levels.items()}
    return Survey(
        counts=a.counts + b.counts,
        unused=a.unused + b.unused,
        gaps=added(a.gaps, b.gaps),
        levels=levels,
        keys=added(a.keys, b.keys),
        sums=a.sums + b.sums,
        targets=np.union1d(a.targets, b.targets)[:3],
        extremes=a.extremes.joined(b.extremes),
        totals=a.totals.joined(b.totals),
        copies=a.copies,
        faults=a.faults | b.faults | a.faults,  # the first of each, in their order
    )
