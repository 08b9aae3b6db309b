"""The role of each column, judged by the first rows, and the reading of a piece by those roles."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import moframe as mf
from moframe_tables.cells import BLANKS, Cells, Mask, as_written, matches, texts
from moframe_tables.kinds import BOUND, Kind, day_first, instants, kind_of, lettered_numbers
from moframe_tables.numerals import CLOCKS, Notation, numbers
from moframe_tables.sources import Piece, Source

LABELS = {"id", "rownames", "row.names", "row_names", "__index_level_0__", "...1"}
COUNTERS = {"index", "row", "level_0", "obs", "no", "no.", "nr", "#"}  # labels if they count up
_PERSON, _NUMBERED = "patient|subj|subject|participant|respondent", "[ _.]?(id|n[or]|number|code)"
_GROUP = rf"{_PERSON}|({_PERSON}|customer|user|student|household|school|site|store){_NUMBERED}"
_POSTAL = r"(.*[ _.])?((zip|post|postal)[ _.]?code|plz)|zip5?"
_IDENTIFIER = re.compile(rf"(?i:.*[ _.]id|id|id[ _.].*|{_GROUP}|{_POSTAL})|.*[a-z]I[Dd]")
_MONTH = r"^[01]\d[.](19|20)\d\d$"  # like 03.2024, which would pass for a number
MOST_LEVELS = 2000
SUMS = "(?:sub-?|gesamt|zwischen)?(?:totals?|totale|sum|summe|gesamt|ergebnis)"
TOTAL = rf"(?i)^\s*{SUMS}\b|\b{SUMS}\W*$|^\s*(?:average|mean)\b"

Faults = dict[object, str]
"""A sentence for each column or row that is in the way."""


class Reading(NamedTuple):
    values: mf.Array
    """A row for each column of numbers, in the order of the schema's `units`."""
    words: dict[int, Cells]
    keys: dict[int, mf.Array]
    """Each row's group or time, or else its identifiers."""
    gaps: dict[int, Mask]
    complete: Mask
    used: Mask
    """Complete, and of a positive weight."""
    faults: Faults


@dataclass(frozen=True)
class Schema:
    """Columns go by their position. It holds no data, so it can travel to a Dask worker."""

    title: str
    place: str
    names: list[str]
    is_sheet: bool
    notation: Notation
    roles: dict[str, int]
    """The target, and perhaps weights, an offset or exposure, and groups or time."""
    fills: bool
    """Whether a row that lacks a predictor is used."""
    predictors: list[int] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    """For each column of numbers. The target is first, even if it is text; any weights follow."""
    categories: dict[int, bool] = field(default_factory=dict)
    """For each category, whether its levels are exactly as written."""
    dayfirst: dict[int, bool] = field(default_factory=dict)
    """For a time that is a date."""
    identifiers: list[int] = field(default_factory=list)
    """Columns like `patient_id` whose values repeat."""

    def read(self, piece: Piece) -> Reading:
        values = np.zeros((len(self.units), len(piece.places)))
        markers = self.notation.markers
        faults, sound = Faults(), np.ones(len(piece.places), bool)

        def note(j: int, stray: Mask, wanted: str = "") -> None:
            if stray.any():
                key, sentence = _fault(self, piece, j, stray, self.units.get(j, ""), wanted)
                faults.setdefault(key, sentence)
                sound[stray] = False

        for row, (j, unit) in zip(values, self.units.items(), strict=True):
            if j not in self.categories:
                row[:], stray = numbers(piece.columns[j], self.notation, unit)
                if np.count_nonzero(stray):
                    row[stray] = np.nan
                    note(j, stray)
        lacking, columns = np.isnan(values), list(self.units)
        gaps = {columns[c]: lacking[c] for c in np.flatnonzero(lacking.any(axis=1)).tolist()}
        words = {
            j: texts(piece.columns[j], (("",) if exact else BLANKS) + markers)
            for j, exact in self.categories.items()
        }
        gaps |= {j: np.asarray(column.is_null()) for j, column in words.items()}

        keys = {}
        if (j := self.roles.get("time", -1)) in self.dayfirst:
            keys[j], stray = instants(piece.columns[j], self.notation, self.dayfirst[j])
            note(j, stray, "a date like the others; write all like 2024-12-31")
        elif j >= 0:
            keys[j] = values[list(self.units).index(j)]
        elif (j := self.roles.get("groups", -1)) >= 0:
            keys[j] = _hashed(piece.columns[j], markers, blank=np.nan)
        else:
            keys = {j: _hashed(piece.columns[j], markers, blank=-1.0) for j in self.identifiers}
        gaps |= {j: np.isnan(column) | gaps.get(j, False) for j, column in keys.items()}
        gaps = {j: rows for j in sorted(gaps) if (rows := gaps[j] & sound).any()}
        fatal = [rows for j, rows in gaps.items() if not self.fills or j in self.roles.values()]
        used = complete = ~np.any([np.zeros(len(piece.places), bool), *fatal], axis=0)
        if (j := self.roles.get("exposure", -1)) >= 0:
            note(j, values[list(self.units).index(j)] <= 0, "above 0")
        if "weights" in self.roles:
            note(self.roles["weights"], values[1] < 0, "0 or more")
            used = complete & (values[1] > 0)
        return Reading(values, words, keys, gaps, complete, used & sound, faults)


def _hashed(cells: Cells, markers: tuple[str, ...], blank: float) -> mf.Array:
    """A number for each row's group, so that a row costs 8 bytes."""
    groups = texts(cells, ("", *markers))
    hashes = pd.util.hash_array(np.asarray(groups.dictionary, object)) >> 11  # a float holds them
    return np.asarray(np.append(hashes, blank)[np.asarray(groups.indices.fill_null(-1))])


def checked_numbers(table: Source, piece: Piece, j: int, notation: Notation, unit: str) -> mf.Array:
    """Column j of a piece as numbers. A cell that is none raises an error that names it."""
    values, stray = numbers(piece.columns[j], notation, unit)
    if stray.any():
        raise mf.InputError(_fault(table, piece, j, stray, unit)[1])
    return values


def _fault(
    table: Schema | Source, piece: Piece, j: int, stray: Mask, unit: str, wanted: str = ""
) -> tuple[object, str]:
    """What is at fault, and a sentence on the first cell that is not as `wanted`, or no number."""
    i, count = int(stray.argmax()), np.count_nonzero(stray)
    row = [(as_written(cells[i : i + 1])[0].as_py() or "").strip() for cells in piece.columns]
    is_note = len(row) > 1 and not any(re.match(r"[-+.,]?\d", cell) for cell in row)
    culprit: object = j
    if table.is_sheet and (is_note or re.search(TOTAL, row[j])):
        culprit = advice = f"if that {table.place} is not data, give --skip-rows {piece.places[i]}"
    elif re.match(BOUND, row[j]):
        advice = "put a number in place of each limit"
    elif re.search(r"\d", row[j]):
        advice = "write all its cells in one way"
        if unit:
            advice += f", with {'h:m:s' if unit in CLOCKS else unit}"
    else:
        advice = "if it stands for a missing value, name it in --missing-values"
    if isinstance(table, Schema) and j in table.predictors and not is_note:
        advice += ", or name the column in --categories or --exclude"
    others = f", like {count - 1} more of its cells" if count > 1 else ""
    number = f"a number in {unit}" if unit else "a finite number"
    return culprit, (
        f"In {table.place} {piece.places[i]} of {table.title}, column {table.names[j]!r} holds "
        f"{row[j][:40]!r}, which is not {wanted or f'{number}{others}; {advice}'}."
    )


def judge(
    source: Source, roles: dict[str, str | None], features: str | Iterable[str] | None,
    exclude: str | Iterable[str], categories: str | Iterable[str], markers: tuple[str, ...],
    fills: bool,
) -> tuple[Schema, list[str], list[str]]:  # fmt: skip
    """`roles` names the columns that are not predictors. Also returns notes, and faults."""
    names, head = source.names, source.head.columns
    special = {role: source.find(name) for role, name in roles.items() if name is not None}
    target = special["target"]
    forced = source.find_all(categories)
    asked = None if features is None else sorted(source.find_all(features))
    if target in (*(asked or ()), *forced) or list(special.values()).count(target) > 1:
        raise mf.InputError(f"The target, {names[target]!r}, cannot have a second role.")

    columns = _Columns(source, forced, are_asked_for=asked is not None)
    set_aside = {*source.find_all(exclude), *(special.values() if asked is None else ())}
    wanted = range(len(names)) if asked is None else asked
    candidates = [j for j in wanted if j not in set_aside and columns.may_predict(j)]

    decimal = source.decimal(j for j in [*special.values(), *candidates] if j not in forced)
    schema = Schema(
        source.title, source.place, names, source.is_sheet, Notation.of(decimal, markers), special,
        fills, identifiers=columns.identifiers,
    )  # fmt: skip
    for role, j in special.items():
        columns.enter_role(schema, role, j)
    for j in candidates:
        columns.enter_predictor(schema, j)

    notes = ["Numbers have decimal commas."] if decimal == "," else []
    units = {j: f"seconds, as {u}" if u in CLOCKS else u for j, u in schema.units.items() if u}
    units |= {j: "seconds" for j in schema.units if pa.types.is_duration(head[j].type)}
    notes += [*columns.notes, *(f"{names[j]!r} is read in {unit}." for j, unit in units.items())]
    return schema, notes, columns.faults


class _Columns:
    """It judges one column at a time, and gathers what is to be said of them."""

    def __init__(self, source: Source, forced: list[int], are_asked_for: bool) -> None:
        """`forced` are the user's categories."""
        self._source, self._forced, self._are_asked_for = source, forced, are_asked_for
        self._uses = Counter(source.names)
        self._first_named = next(j for j, name in enumerate(source.names) if name)
        self.identifiers: list[int] = []
        self.notes: list[str] = []
        self.faults: list[str] = []

    def may_predict(self, j: int) -> bool:
        """Not if it is unnamed, empty, or labels the rows."""
        source, by_default = self._source, not self._are_asked_for
        name, cells = source.names[j], source.head.columns[j]
        if not name and _is_empty(cells):
            return False
        if 0 < (share := _distinct_share(name, cells)) <= 0.9:
            self.identifiers.append(j)
        if not name and j > self._first_named:
            self.faults.append(f"Column {j + 1} of {source.title} has values, but no name.")
        elif not name:
            self.notes.append(f"Left out the unnamed column {j + 1}: it holds row labels.")
        elif by_default and j not in self._forced and _is_label(source, j, share):
            is_postal = re.fullmatch(_POSTAL, name, re.IGNORECASE)
            reason = "it has too many different codes" if is_postal else "it holds row labels"
            self.notes.append(f"Left out {name!r}: {reason}.")
        elif by_default and _is_empty(cells) and source.is_short:
            self.notes.append(f"Left out {name!r}: it is empty.")
        elif self._uses[name] > 1:
            raise mf.InputError(f"More than one column of {source.title} is named {name!r}.")
        else:
            return True
        return False

    def enter_role(self, schema: Schema, role: str, j: int) -> None:
        cells = self._source.head.columns[j]
        kind = kind_of(cells, schema.notation)
        months = role == "time" and matches(as_written(cells), _MONTH).all()
        if role == "time" and (months or kind.name != "number"):
            if (dayfirst := None if months else day_first(cells)) is None:
                self.faults.append(
                    f"The dates in {schema.names[j]!r} do not tell the day, the month and the year "
                    "apart; write them like 2024-12-31."
                )
            schema.dayfirst[j] = bool(dayfirst)
        elif role != "groups":
            schema.units[j] = kind.unit
        if role == "target" and kind.name != "number":
            coded = hasattr(cells, "dictionary") and len(texts(cells).dictionary) > 2
            if coded or numbers(cells, schema.notation)[1].any():
                schema.categories[j] = False

    def enter_predictor(self, schema: Schema, j: int) -> None:
        name, cells = schema.names[j], self._source.head.columns[j]
        is_forced = j in self._forced
        kind = Kind("category") if j in self.identifiers else kind_of(cells, schema.notation)
        if not is_forced and kind.name == "number":
            schema.units[j] = kind.unit
        elif is_forced or kind.name == "category":
            schema.categories[j] = is_forced or hasattr(cells, "dictionary")
        else:
            reason = "it holds dates" if kind.name == "date" else "hardly any of its texts repeats"
            if self._are_asked_for:
                advice = "name it in --categories to make its values levels"
                self.faults.append(f"Column {name!r} is not a predictor: {reason}; {advice}.")
            self.notes.append(f"Left out {name!r}: {reason}.")
        if j in schema.units or j in schema.categories:
            schema.predictors.append(j)
        if not is_forced and kind.name != "number" and (word := lettered_numbers(cells)):
            message = f"{name!r} is read as text; if it holds numbers, remove the {word!r}."
            warnings.warn(message, mf.MoframeWarning, stacklevel=4)


def _is_empty(cells: Cells) -> bool:
    starts_blank = str(cells[0].as_py()).strip() in (*BLANKS, "None")
    return starts_blank and len(texts(cells, BLANKS).dictionary) == 0


def _distinct_share(name: str, cells: Cells) -> float:
    """Of the values of an identifier, such as `patient_id`. For another column it is 0."""
    if not _IDENTIFIER.fullmatch(name) or np.any(numbers(cells, Notation())[0] % 1 > 0):
        return 0.0
    return len(cells.unique()) / len(cells) if len(cells) > 5 and len(cells.unique()) > 2 else 0.0


def _is_label(source: Source, j: int, distinct_share: float) -> bool:
    name, cells = source.names[j], source.head.columns[j]
    if name.casefold() in COUNTERS or (name == "X" and not any(source.names[:j])):
        values = numbers(cells, Notation())[0]
        if name == "X":  # what R makes of unnamed labels
            counts = (values == np.arange(1, len(values) + 1)).all()
            return len(values) > 2 < len(source.names) and bool(counts)
        steps = np.diff(np.sort(values) if name in ("index", "level_0") else values)
        return bool((values % 1 == 0).all() and (steps > 0).all() and steps.sum() <= 2 * len(steps))
    if distinct_share > 0.9 or distinct_share * len(cells) > MOST_LEVELS:
        return True
    return name in source.labels or name.casefold() in LABELS
