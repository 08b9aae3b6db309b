"""The first pass over a table: how many rows it has, where its gaps are, and its categories."""

from collections import Counter
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_tables.schema import Schema
from moframe_tables.sources import Piece, Tally
from moframe_tables.suspects import Extremes, Totals, added, copies_of_target

MOST_LEVELS = 2000


class Survey(NamedTuple):
    counts: list[int]
    """Of the rows that are used, in each piece."""
    unused: mf.Array
    """How many rows are incomplete, and how many have no weight."""
    gaps: dict[int, Tally]
    levels: dict[int, Counter[str]]
    keys: list[mf.Array]
    sums: mf.Array
    """For each column of numbers, the weighted sum of its values and the sum of their weights."""
    targets: mf.Array
    """The target's values, or three of them."""
    extremes: Extremes
    totals: Totals
    copies: list[int]
    """Of the target, among the columns of numbers, judged by the first piece."""


def survey_piece(schema: Schema, piece: Piece, _: None) -> Survey:
    values, words, keys, gaps, complete, used = schema.read(piece)
    levels = {}
    for j, column in words.items():
        counts = np.bincount(np.asarray(column.indices.filter(used).fill_null(-1)) + 1)
        found = zip(["", *column.dictionary.to_pylist()], counts.tolist(), strict=False)
        levels[j] = _few(schema, j, +Counter(dict(found)))
    sums = np.zeros((2, len(values)))
    if schema.fills:
        weights = np.where(used, values[1] if "weights" in schema.roles else 1.0, 0.0)
        sums = np.array([np.nan_to_num(values) @ weights, ~np.isnan(values) @ weights])
    b = values[0, used]
    targets = np.unique(b[:50]) if len(np.unique(b[:50])) > 2 else np.unique(b)
    return Survey(
        [int(used.sum())], np.array([np.sum(~complete), np.sum(complete & ~used)]),
        {j: Tally.of(rows, piece) for j, rows in gaps.items()}, levels,
        [] if keys is None else [keys[used]], sums, targets[:3], Extremes.of(piece, values, used),
        Totals.of(piece, values, schema.units if schema.is_sheet else range(len(schema.names))),
        copies_of_target(values),
    )  # fmt: skip


def merge_surveys(schema: Schema, a: Survey, b: Survey) -> Survey:
    levels = {j: _few(schema, j, a.levels[j] + b.levels[j]) for j in a.levels}
    return Survey(
        a.counts + b.counts, a.unused + b.unused, added(a.gaps, b.gaps), levels, a.keys + b.keys,
        a.sums + b.sums, np.union1d(a.targets, b.targets)[:3],
        a.extremes.joined(b.extremes), a.totals.joined(b.totals), a.copies,
    )  # fmt: skip


def _few(schema: Schema, j: int, levels: Counter[str]) -> Counter[str]:
    if len(levels) > MOST_LEVELS:
        raise mf.InputError(
            f"Column {schema.names[j]!r} of {schema.title} has over {MOST_LEVELS:,} different "
            "texts, too many for an indicator each to fit in memory; --exclude it."
        )
    return levels
