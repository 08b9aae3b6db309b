"""A table of predictors and a target, read twice and never held whole.

The first pass counts the rows, the gaps and the categories. The second turns blocks of rows into
numbers and hands them to the caller, who may keep them or reduce them.
"""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial, reduce
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import psutil
from numpy.typing import NDArray

import moframe as mf
from moframe_tables.cells import BLANKS, level_codes, level_key, spelt, texts
from moframe_tables.schema import MOST_LEVELS, Schema, judge
from moframe_tables.sheets import listed_items, open_source
from moframe_tables.sources import Piece, Tally
from moframe_tables.survey import Survey, merge_surveys, survey_piece

T = TypeVar("T")

MISSING = "missing"  # the level of a blank, where gaps are filled
MOST_FAULTS = 30  # sentences in one error
BLOCK = 2**21  # numbers
COPIES = 6  # of the encoded rows, that fitting and validating hold at their peak


class Predictor(NamedTuple):
    """A column that is used to predict: a number, or a category with its levels."""

    name: str
    levels: dict[str, int] | None = None
    """For a category, how many rows have each level."""
    unit: str = ""
    range: tuple[float, float] | None = None
    mean: float | None = None
    """Where gaps are filled, what stands in for a missing number."""
    has_gaps: bool = False
    """If so, an indicator of them follows its column."""

    @property
    def indicated(self) -> list[str]:
        """Every level has an indicator, so that none is special. Of two, one says it all."""
        levels = list(self.levels or ())
        return levels if len(levels) > 2 else levels[1:]

    @property
    def terms(self) -> list[str]:
        """The names of its columns of numbers."""
        if self.levels is None:
            return [self.name, f"{self.name}={MISSING}"] if self.has_gaps else [self.name]
        return [f"{self.name}={level}" for level in self.indicated]


class Block(NamedTuple):
    """Some rows of a table as numbers: predictors A, target b, and what goes with each row."""

    A: mf.Array
    b: mf.Array
    weights: mf.Array | None
    first: int
    """The number of its first row, among those that are used."""
    parts: NDArray[np.integer]
    """The caller's label for each row."""
    offset: mf.Array | None


class Table:
    """A file or a frame as the data of a regression. `notes` says what was decided in reading it.

    Args:
        data: The path of a CSV, Excel or Parquet file, or a pandas, polars, Arrow or Dask frame.
        target: The column to predict.
        features, exclude: The columns to use, or those to leave out.
        categories: Columns whose cells are levels, even if they look like numbers.
        weights, groups, time, offset, exposure: Columns with those roles.
        missing: "refuse", "drop" or "fill".
        missing_values: Further texts and numbers that stand for a missing value.
        skip_rows: Lines that are not data, such as "2,40-45".
        decimal, encoding, sheet: For a file that leaves these unclear.
    """

    def __init__(
        self, data: object, target: str, *, features: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] = (), categories: str | Iterable[str] = (),
        weights: str | None = None, groups: str | None = None, time: str | None = None,
        offset: str | None = None, exposure: str | None = None,
        missing: str = "refuse", missing_values: object = (), skip_rows: object = (),
        decimal: str | None = None, encoding: str | None = None, sheet: str | None = None,
    ) -> None:  # fmt: skip
        if missing not in (ways := ("refuse", "drop", "fill")):
            raise mf.InputError(mf.unknown_name("way with missing values", missing, ways))
        source = open_source(
            data, [target], decimal=decimal, encoding=encoding, sheet=sheet, skip_rows=skip_rows
        )
        roles = {"target": target, "weights": weights, "groups": groups, "time": time}
        roles |= {"offset": offset, "exposure": exposure}
        for one, other in (("groups", "time"), ("offset", "exposure")):
            if roles[one] is not None and roles[other] is not None:
                raise mf.InputError(f"Give {one} or {other}, not both.")
        for role, name in roles.items():
            if np.ndim(np.asarray(name, object)):
                raise mf.InputError(f"With a table, {role} must be the name of a column.")
        markers = listed_items(missing_values)
        fills = missing == "fill"
        schema, notes, faults = judge(source, roles, features, exclude, categories, markers, fills)
        survey = source.gather(partial(survey_piece, schema), repeat(None), merge_surveys)
        self._source, self._schema, self._counts = source, schema, survey.counts
        self.title, self.n_rows = source.title, sum(survey.counts)
        self.roles = {role: schema.names[j] for role, j in schema.roles.items()}
        self.target = self.roles["target"]
        self.units = {role: schema.units.get(j, "") for role, j in schema.roles.items()}
        self.notation, self.separator, self.fills = schema.notation, source.separator, fills
        self.keys = {schema.names[j]: np.concatenate(parts) for j, parts in survey.keys.items()}
        """A number for each row's group or time, or else for each identifier like `patient_id`."""
        self.notes = [*source.notes, *notes]
        self.target_is_text = schema.roles["target"] in schema.categories
        self._levels = {j: self._merged_levels(survey, j) for j in survey.levels}
        if faults := faults + list(self._faults(survey, missing)):
            raise mf.InputError("\n".join(faults[:MOST_FAULTS]))
        if self.n_rows == 0:
            raise mf.InputError(f"No row of {self.title} has a positive weight.")
        self.target_range = survey.extremes.range_of(0)
        self.classes = self._classes(survey)
        """The target's two values, if it has just two. The second counts as 1."""
        self._positive: object = self.classes[1] if self.classes and self.target_is_text else None
        places = {j: c for c, j in enumerate(schema.units)}
        self.predictors = [
            self._category(j) if j in schema.categories else self._number(survey, j, places[j])
            for j in schema.predictors
        ]
        self.terms = [term for predictor in self.predictors for term in predictor.terms]
        if not self.terms:
            raise mf.InputError(" ".join([f"{self.title} has no column to predict from.", *notes]))
        copies = [list(places)[c] for c in survey.copies]
        if features is None and (copies := [j for j in copies if j in schema.predictors]):
            self._warn(
                f"The target rises or falls in step with "
                f"{mf.listed(repr(schema.names[j]) for j in copies)}, as with a copy of it or a "
                "count of sorted rows; --exclude what will not be known when you predict."
            )

    @property
    def holds_shares(self) -> bool:
        """Whether the target could be each row's share of successes, and not its class."""
        low, high = self.target_range
        is_pair = self.classes and ("weights" not in self.roles or (low, high) == (0, 1))
        return 0 <= low < high <= 1 and not is_pair

    def as_classes(self, positive: object = None) -> Self:
        """With a target of 0 and 1. The `positive` value counts as 1, or else the later one."""
        if not self.classes:
            low, high = self.target_range
            found = "only one value" if low == high else "more than two values"
            raise mf.InputError(
                f"The target {self.target!r} has {found}, and the logistic loss needs two classes, "
                "or shares from 0 to 1, not percentages."
            )
        spellings = [level_key(spelt(value)) for value in self.classes]
        wanted = spellings[1] if positive is None else level_key(spelt(positive))
        if wanted not in spellings:
            raise mf.InputError(mf.unknown_name("class", str(positive), map(spelt, self.classes)))
        table = copy(self)
        table.classes = self.classes if wanted == spellings[1] else self.classes[::-1]
        values = self.classes if self.target_is_text else self.target_range
        table._positive = values[spellings.index(wanted)]
        return table

    def gather(
        self,
        work: Callable[[Block], T],
        merge: Callable[[T, T], T],
        parts: NDArray[np.integer] | None = None,
    ) -> T:
        """Merge `work(block)` over blocks of rows, in their order."""
        parts = np.broadcast_to(np.int8(0), self.n_rows) if parts is None else parts
        edges = pairwise(accumulate(self._counts, initial=0))
        extras = ((first, parts[first:last]) for first, last in edges)
        on_piece = partial(_encode, self._schema, self.predictors, self._positive, work, merge)
        results: list[T] = self._source.gather(
            on_piece, extras, lambda a, b: [merge(*a, *b)] if a and b else a or b
        )
        return results[0]

    def whole(self) -> Block:
        self.require_room(self.n_rows)
        blocks = self.gather(lambda block: [block], list.__add__)
        A, b, weights, _, parts, offset = (
            field[0] if np.ndim(field[0]) == 0 else np.concatenate(field)
            for field in zip(*blocks, strict=True)
        )
        return Block(A, b, weights, 0, parts, offset)

    def require_room(self, rows: int) -> None:
        """Refuse, before it is encoded, a table of which this many rows cannot be fitted."""
        needed = COPIES * 8 * rows * len(self.terms)
        free = psutil.virtual_memory().available
        if needed <= free:
            return
        widest = max(self.predictors, key=lambda predictor: len(predictor.terms))
        cause = f"it has {len(self.terms):,} predictors; choose some with --features"
        if len(widest.terms) > 1:
            cause = f"{widest.name!r} alone makes {len(widest.terms):,} indicators; --exclude it"
        raise mf.InputError(
            f"Fitting {self.n_rows:,} rows of {self.title} needs about {needed / 1e9:.1f} GB, and "
            f"{free / 1e9:.1f} GB are free: {cause}."
        )

    def _faults(self, survey: Survey, missing: str) -> Iterator[str]:
        """All that is in the way, so that one round of corrections will do."""
        schema, names = self._schema, self._schema.names
        yield from survey.faults.values()
        if schema.is_sheet and (totals := survey.totals.rows()).count:
            verb = "holds totals, not an observation" if totals.count == 1 else "hold totals"
            yield (
                f"{totals.where(schema.place).capitalize()} of {self.title} {verb}; "
                "remove such rows, or give their numbers in --skip-rows."
            )
        for c, value in () if schema.notation.markers else survey.extremes.sentinels():
            yield (
                f"Column {names[list(schema.units)[c]]!r} of {self.title} holds {value:.12g} "
                f"({survey.extremes.nines[c, value].where(schema.place)}), which looks like a code "
                f"for a missing value; give --missing-values={value:.12g}, or "
                '--missing-values="" if it is a measurement.'
            )
        yield from self._gaps(survey, missing)
        for j, weight in zip(schema.units, survey.sums[1], strict=True):
            if self.fills and self.n_rows and weight == 0 and j not in survey.faults:
                yield f"Column {names[j]!r} has no value to fill its gaps; --exclude it."
        for j, levels in self._levels.items():
            if j == schema.roles["target"] and len(levels) not in (0, 2):
                count = f"{len(levels):,} classes" if len(levels) > 1 else "1 class"
                yield (
                    f"The target {self.target!r} has {count}, "
                    f"{mf.listed(map(repr, levels))}, but it must hold numbers or two classes."
                )
            elif len(levels) > MOST_LEVELS:
                yield (
                    f"Column {names[j]!r} of {self.title} has over {MOST_LEVELS:,} different "
                    "texts, too many for an indicator each to fit in memory; --exclude it."
                )

    def _classes(self, survey: Survey) -> tuple[Any, Any] | None:
        j = self._schema.roles["target"]
        if self.target_is_text:
            first, second = sorted(self._levels[j], key=str.casefold)
        elif len(survey.targets) != 2:
            return None
        elif {"true", "false"} & {*texts(self._source.head.columns[j]).dictionary.to_pylist()}:
            first, second = "false", "true"
        else:
            low, high = (int(v) if v % 1 == 0 else v for v in survey.targets.tolist())
            return low, high
        return first, second

    def _number(self, survey: Survey, j: int, c: int) -> Predictor:
        total, weight = survey.sums[:, c].tolist()
        name, unit = self._schema.names[j], self._schema.units[j]
        mean = total / weight if self.fills else None
        has_gaps = self.fills and j in survey.gaps
        return Predictor(name, None, unit, survey.extremes.range_of(c), mean, has_gaps)

    def _merged_levels(self, survey: Survey, j: int) -> dict[str, int]:
        """Spellings that differ only in case go to the commonest."""
        name = self._schema.names[j]
        levels = Counter[str]()
        usual = dict[str, str]()
        keys = set(map(level_key, survey.levels[j]))  # AA, Aa and aa are genotypes
        as_written = self._schema.categories[j] or len(keys) == 1
        for word, count in sorted(survey.levels[j].items(), key=lambda item: (-item[1], item[0])):
            key = word if as_written else level_key(word or MISSING)
            if (level := usual.setdefault(key, word or MISSING)) != (word or MISSING):
                self.notes.append(f"In {name!r}, {word!r} counts as {level!r}; see --categories.")
            levels[level] += count
        return dict(sorted(levels.items()))

    def _category(self, j: int) -> Predictor:
        predictor = Predictor(name := self._schema.names[j], levels := self._levels[j])
        made = mf.counted(len(predictor.terms), "indicator")
        self.notes.append(f"{name!r} has {mf.counted(len(levels), 'level')}, and became {made}.")
        return predictor

    def _gaps(self, survey: Survey, missing: str) -> Iterator[str]:
        """The fault, if they are one, and otherwise notes on the rows."""
        schema = self._schema
        notes = self.notes
        incomplete, weightless = map(int, survey.unused)
        gaps = {schema.names[j]: tally for j, tally in survey.gaps.items()}
        if filled := {n: t for n, t in gaps.items() if self.fills and n not in self.roles.values()}:
            notes.append(
                f"Filled gaps with the mean and an indicator, or with the level {MISSING!r}: "
                f"{Tally.gaps(filled, schema.place)}."
            )
        if incomplete:
            fatal = {name: tally for name, tally in gaps.items() if name not in filled}
            rows = f"{incomplete:,} of {self.n_rows + incomplete + weightless:,} rows"
            facts = f"{rows} of {self.title}: {Tally.gaps(fatal, schema.place)}"
            doubts = self._words_taken_for_gaps(survey)
            advice = ["--missing drop to leave those rows out"] if self.n_rows else []
            if fatal.keys() - self.roles.values():
                advice += ["--missing fill to fill the gaps", "--exclude for the columns"]
            if missing == "refuse" or self.n_rows == 0:
                use = f"; use {', or '.join(advice)}" if advice else ""
                yield " ".join([f"Values are missing in {facts}{use}.", *doubts])
            else:
                self._warn(" ".join([f"Dropped for missing values, {facts}.", *doubts]))
        if "weights" in self.roles:
            unused = f", which is 0 in {mf.counted(weightless, 'row')}" if weightless else ""
            notes.append(f"Rows are weighted by {self.roles['weights']!r}{unused}.")

    def _words_taken_for_gaps(self, survey: Survey) -> Iterator[str]:
        """In a category, NA may as well be North America, or an answer."""
        schema, head = self._schema, self._source.head.columns
        for j in survey.gaps:
            if self.fills or j not in schema.predictors or schema.categories.get(j, True):
                continue
            if words := sorted(set(texts(head[j]).dictionary.to_pylist()) & set(BLANKS)):
                yield (
                    f"In {schema.names[j]!r}, {mf.listed(map(repr, words))} stands for a missing "
                    "value; if it is a level, name the column in --categories."
                )

    def _warn(self, note: str) -> None:
        self.notes.append(note)
        warnings.warn(note, mf.MoframeWarning, stacklevel=3)


TABLE_OPTIONS = list(inspect.signature(Table).parameters)[2:]


def as_table(data: object, target: str | None, **options: Any) -> Table:
    """The Table of a file or a frame, or the Table itself if it is one."""
    if isinstance(data, Table) and not options and target in (None, data.target):
        return data
    if isinstance(data, Table) or target is None:
        raise mf.InputError("data needs a target, unless it is a Table, which has its own options.")
    return Table(data, target, **options)


def _encode(
    schema: Schema, predictors: list[Predictor], positive: object, work: Callable[[Block], T],
    merge: Callable[[T, T], T], piece: Piece, extra: tuple[int, NDArray[np.integer]],
) -> list[T]:  # fmt: skip
    """The merged work on one piece, or nothing if none of its rows is used.

    `positive` is the value of the target that counts as 1, if it holds classes.
    """
    (first, parts), reading = extra, schema.read(piece)
    used = np.flatnonzero(reading.used)
    if len(used) != len(parts) or reading.faults:
        raise mf.InputError(f"{schema.title} changed while it was being read.")
    columns: dict[int, Any] = dict(zip(schema.units, reading.values, strict=True))
    starts = list(accumulate((len(predictor.terms) for predictor in predictors), initial=0))
    for j, predictor in zip(schema.predictors, predictors, strict=True):
        if (levels := predictor.levels) is not None:
            codes = level_codes(reading.words[j], list(levels))
            codes[codes == -1] = list(levels).index(MISSING) if MISSING in levels else -1
            columns[j] = codes - (len(levels) - len(predictor.terms))
    target = reading.values[0]
    offsets = columns.get(schema.roles.get("offset", -1))
    if isinstance(positive, str):
        target = 1.0 * (level_codes(reading.words[schema.roles["target"]], [positive]) == 0)
    elif positive is not None:
        target = 1.0 * (target == positive)
    if "exposure" in schema.roles:
        offsets = np.log(columns[schema.roles["exposure"]])
    gappy = np.array(starts[:-1])[[predictor.has_gaps for predictor in predictors]]

    def block(start: int) -> Block:
        rows: Any = slice(start, start + step)
        rows = rows if len(used) == len(reading.used) else used[rows]
        b = target[rows]
        A = np.empty((len(b), starts[-1]), order="F")
        for j, (a, z) in zip(schema.predictors, pairwise(starts), strict=True):
            cells = columns[j][rows, None]
            A[:, a:z] = cells == np.arange(z - a) if j in reading.words else cells
        A[:, gappy + 1] = gaps = np.isnan(A[:, gappy])
        A[:, gappy] = np.where(gaps, [p.mean or 0 for p in predictors if p.has_gaps], A[:, gappy])
        weights = reading.values[1, rows] if "weights" in schema.roles else None
        added = None if offsets is None else offsets[rows]
        return Block(A, b, weights, first + start, parts[start : start + step], added)

    step = max(BLOCK // starts[-1], 10 * min(starts[-1], 1000))
    return [reduce(merge, map(work, map(block, range(0, len(used), step))))] if len(used) else []
