"""The role of each column, judged by the first rows, and the reading of a piece by those roles."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import moframe as mf
from moframe_tables.cells import BLANKS, Cells, Mask, as_written, instants, kind_of, numbers, texts
from moframe_tables.sources import Piece, Source

LABELS = {"id", "rownames", "row.names", "row_names", "__index_level_0__", "...1"}
COUNTERS = {"index", "row", "level_0", "obs", "no", "no.", "nr", "#"}  # labels if they count up


class Reading(NamedTuple):
    values: dict[int, mf.Array]
    words: dict[int, Cells]
    keys: mf.Array | None
    """Each row's group or time."""
    gaps: dict[int, Mask]
    complete: Mask
    used: Mask
    """Complete, and of a positive weight."""


@dataclass(frozen=True)
class Schema:
    """Columns go by their position. It holds no data, so it can travel to a Dask worker."""

    title: str
    place: str
    names: list[str]
    decimal: str
    target: int
    weights: int | None
    groups: int | None
    time: int | None
    predictors: list[int] = field(default_factory=list)
    blanks: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """For each category, the texts that stand for a missing value."""

    def read(self, piece: Piece) -> Reading:
        read = partial(checked_numbers, self, piece, decimal=self.decimal)
        advice = "; if it holds categories, name it in --categories"
        values = {j: read(j) for j in (self.target, self.weights) if j is not None}
        values |= {j: read(j, advice=advice) for j in self.predictors if j not in self.blanks}
        words = {j: texts(piece.columns[j], blanks) for j, blanks in self.blanks.items()}
        gaps = {j: np.isnan(column) for j, column in values.items()}
        gaps |= {j: np.asarray(column.is_null()) for j, column in words.items()}

        keys = None
        if self.groups is not None:  # hashed, so that a row costs 8 bytes however long the name
            groups = texts(piece.columns[self.groups])
            gaps[self.groups] = np.asarray(groups.is_null())
            keys = (pd.util.hash_array(np.asarray(groups.fill_null(""))) >> 11).astype(float)
        elif self.time is not None:
            keys, stray = instants(piece.columns[self.time], self.decimal)
            _refuse(self, piece, self.time, stray, "a number or a date like 2024-12-31")
            gaps[self.time] = np.isnan(keys)
        if self.weights is not None:
            _refuse(self, piece, self.weights, values[self.weights] < 0, "0 or more")
        gaps = {j: gaps[j] for j in sorted(gaps) if gaps[j].any()}
        complete = ~np.any([np.zeros(len(piece.places), bool), *gaps.values()], axis=0)
        used = complete if self.weights is None else complete & (values[self.weights] > 0)
        return Reading(values, words, keys, gaps, complete, used)


def checked_numbers(
    table: Schema | Source, piece: Piece, j: int, decimal: str, advice: str = ""
) -> mf.Array:
    values, stray = numbers(piece.columns[j], decimal)
    _refuse(table, piece, j, stray, "a finite number", advice)
    return values


def _refuse(
    table: Schema | Source, piece: Piece, j: int, stray: Mask, wanted: str, advice: str = ""
) -> None:
    if stray.any():
        i, count = int(stray.argmax()), np.count_nonzero(stray)
        text = as_written(piece.columns[j][i : i + 1])[0].as_py().strip()
        others = f", like {count - 1} more of its cells" if count > 1 else ""
        raise mf.InputError(
            f"In {table.place} {piece.places[i]} of {table.title}, column {table.names[j]!r} holds "
            f"{text[:40]!r}, which is not {wanted}{others}{advice}."
        )


def judge(
    source: Source,
    roles: dict[str, str | None],
    features: str | Iterable[str] | None,
    exclude: str | Iterable[str],
    categories: str | Iterable[str],
) -> tuple[Schema, list[str]]:
    """`roles` names the target, weights, groups and time. The notes say what was left out."""
    names = source.names
    special = {role: source.find(name) for role, name in roles.items() if name is not None}
    target, forced = special["target"], source.find_all(categories)
    asked = [] if features is None else source.find_all(features)
    excluded = source.find_all(exclude)
    if target in (*asked, *forced) or list(special.values()).count(target) > 1:
        raise mf.InputError(f"The target, {names[target]!r}, cannot have a second role.")

    notes, candidates = [], []
    first_named = next(j for j, name in enumerate(names) if name)
    set_aside = {*excluded} if features is not None else {*excluded, *special.values()}
    for j in sorted(asked) if features is not None else range(len(names)):
        if j in set_aside:
            continue
        if not names[j]:
            if _is_empty(source, j):
                continue
            if j > first_named:
                raise mf.InputError(f"Column {j + 1} of {source.title} has values, but no name.")
            notes.append(f"Left out the unnamed column {j + 1}: it holds row labels.")
        elif features is None and j not in forced and _is_label(source, j):
            notes.append(f"Left out {names[j]!r}: it holds row labels.")
        elif (
            features is None
            and len(source.head.places) < source.piece_rows
            and _is_empty(source, j)
        ):
            notes.append(f"Left out {names[j]!r}: it is empty.")
        else:
            candidates.append(source.find(names[j]))  # which refuses a repeated name

    decimal = source.decimal(j for j in {*candidates, *special.values()} if j not in forced)
    schema = Schema(
        source.title, source.place, names, decimal, target,
        special.get("weights"), special.get("groups"), special.get("time"),
    )  # fmt: skip
    for j in candidates:
        cells = source.head.columns[j]
        kind = "category" if j in forced else kind_of(cells, decimal)
        if j not in forced and (reason := _uselessness(cells, kind)):
            if features is not None:
                raise mf.InputError(
                    f"Column {names[j]!r} cannot be a predictor: {reason}; see --categories."
                )
            notes.append(f"Left out {names[j]!r}: {reason}.")
            continue
        schema.predictors.append(j)
        if kind == "category":
            schema.blanks[j] = ("",) if j in forced else BLANKS
    return schema, ["Numbers have decimal commas."] * (decimal == ",") + notes


def _is_empty(source: Source, j: int) -> bool:
    cells = source.head.columns[j]
    return all(texts(part, BLANKS).null_count == len(part) for part in (cells[:1], cells))


def _is_label(source: Source, j: int) -> bool:
    name = source.names[j]
    if name.casefold() in COUNTERS or (name == "X" and not any(source.names[:j])):
        values = numbers(source.head.columns[j], ".")[0]
        if name == "X":  # what R makes of unnamed labels
            return len(values) > 2 < len(source.names) and bool(
                (values == np.arange(1, len(values) + 1)).all()
            )
        steps = np.diff(np.sort(values) if name in ("index", "level_0") else values)
        return bool((values % 1 == 0).all() and (steps > 0).all() and steps.sum() <= 2 * len(steps))
    return name in source.labels or name.casefold() in LABELS


def _uselessness(cells: Cells, kind: str) -> str | None:
    if kind == "date":
        return "it holds dates"
    if kind == "category" and len((words := texts(cells).drop_null()).unique()) > max(
        0.9 * len(words), 2
    ):
        return "hardly any of its texts repeats, as with row labels"
    return None
