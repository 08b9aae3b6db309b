"""A table of predictors and a target, read twice and never held whole.

The first pass counts the rows, the gaps and the categories. The second turns blocks of rows into
numbers and hands them to the caller, who may keep them or reduce them.
"""

import inspect
import warnings
from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import moframe as mf
from moframe_tables.opening import open_source
from moframe_tables.schema import Schema, judge
from moframe_tables.sheets import Sheet
from moframe_tables.sources import Piece
from moframe_tables.survey import Survey, Tally, merge_surveys, survey_piece

T = TypeVar("T")

BLOCK = 2**21  # numbers
COPIES = 6  # of the encoded rows, that fitting and validating hold at their peak


class Predictor(NamedTuple):
    name: str
    levels: dict[str, int] | None = None
    """For a category, how many rows have each level."""

    @property
    def indicated(self) -> list[str]:
        """Every level has an indicator, so that none is special. Of two, one says it all."""
        levels = list(self.levels or ())
        return levels if len(levels) > 2 else levels[1:]

    @property
    def terms(self) -> list[str]:
        """The names of its columns of numbers."""
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.indicated]


class Block(NamedTuple):
    A: mf.Array
    b: mf.Array
    weights: mf.Array | None
    first: int
    """The number of its first row, among those that are used."""
    parts: NDArray[np.integer]
    """The caller's label for each row."""


class Table:
    def __init__(
        self,
        data: object,
        target: str,
        *,
        features: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] = (),
        categories: str | Iterable[str] = (),
        weights: str | None = None,
        groups: str | None = None,
        time: str | None = None,
        missing: str = "refuse",
        decimal: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> None:
        if missing not in ("refuse", "drop"):
            raise mf.InputError(
                mf.unknown_name("way with missing values", missing, ["refuse", "drop"])
            )
        if groups is not None and time is not None:
            raise mf.InputError("Split the rows by groups or by time, not by both.")
        source = open_source(data, [target], decimal=decimal, encoding=encoding, sheet=sheet)
        roles = {"target": target, "weights": weights, "groups": groups, "time": time}
        schema, notes = judge(source, roles, features, exclude, categories)
        survey = source.gather(
            partial(survey_piece, schema), repeat(None), partial(merge_surveys, schema)
        )
        self._source, self._schema, self._counts = source, schema, survey.counts

        last = survey.last if isinstance(source, Sheet) else None
        if last and last.holds_totals(survey.sums):
            raise mf.InputError(
                f"{source.place.capitalize()} {last.place} of {source.title} holds totals, "
                "not an observation; remove it."
            )
        self.decimal = schema.decimal
        self.title, self.target = source.title, schema.names[schema.target]
        self.n_rows = sum(survey.counts)
        self.groups, self.time = (
            None if j is None else schema.names[j] for j in (schema.groups, schema.time)
        )
        """The names of those columns."""
        self.keys = np.concatenate(survey.keys) if survey.keys else None
        """A number for each row's group or time."""
        self.predictors = [
            Predictor(
                schema.names[j],
                dict(sorted(survey.levels[j].items())) if j in survey.levels else None,
            )
            for j in schema.predictors
        ]
        self.terms = [term for predictor in self.predictors for term in predictor.terms]
        self.notes = [*source.notes, *notes, *self._notes_on_rows(survey, missing)]
        self.notes += [
            f"{p.name!r} has {mf.counted(len(p.levels), 'level')}, "
            f"and became {mf.counted(len(p.terms), 'indicator')}."
            for p in self.predictors
            if p.levels
        ]
        if self.n_rows == 0:
            raise mf.InputError(f"No row of {self.title} has a positive weight.")
        if not self.terms:
            raise mf.InputError(" ".join([f"{self.title} has no column to predict from.", *notes]))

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
        on_piece = partial(_encode, self._schema, self.predictors, work, merge)
        results: list[T] = self._source.gather(on_piece, extras, partial(_merge_any, merge))
        return results[0]

    def whole(self) -> Block:
        self.require_room(self.n_rows)
        blocks = self.gather(_alone, list.__add__)
        A, b, weights, _, parts = zip(*blocks, strict=True)
        joined = None if weights[0] is None else np.concatenate(weights)
        return Block(np.concatenate(A), np.concatenate(b), joined, 0, np.concatenate(parts))

    def require_room(self, rows: int) -> None:
        """Refuse, before it is encoded, a table of which this many rows cannot be fitted."""
        needed, free = COPIES * 8 * rows * len(self.terms), psutil.virtual_memory().available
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

    def _notes_on_rows(self, survey: Survey, missing: str) -> list[str]:
        schema, notes = self._schema, []
        if survey.incomplete:
            total = self.n_rows + survey.incomplete + survey.weightless
            gaps = Tally.gaps({schema.names[j]: t for j, t in survey.gaps.items()}, schema.place)
            facts = f"{survey.incomplete:,} of {total:,} rows of {self.title}: {gaps}"
            if self.n_rows == 0:
                raise mf.InputError(f"Values are missing in {facts}; --exclude some columns.")
            if missing == "refuse":
                raise mf.InputError(
                    f"Values are missing in {facts}; use --missing drop to leave those rows out, "
                    "or --exclude the columns."
                )
            notes.append(f"Dropped for missing values, {facts}.")
            warnings.warn(notes[0], mf.MoframeWarning, stacklevel=3)
        if schema.weights is not None:
            unused = f", which is 0 in {mf.counted(survey.weightless, 'row')}" * bool(
                survey.weightless
            )
            notes.append(f"Rows are weighted by {schema.names[schema.weights]!r}{unused}.")
        return notes


def as_table(data: object, target: str | None, **options: Any) -> Table:
    if isinstance(data, Table) and not options and target in (None, data.target):
        return data
    if isinstance(data, Table) or target is None:
        raise mf.InputError("data needs a target, unless it is a Table, which has its own options.")
    if unknown := options.keys() - (known := list(inspect.signature(Table).parameters)):
        raise mf.InputError(mf.unknown_name("option", min(unknown), known))
    return Table(data, target, **options)


def _encode(
    schema: Schema,
    predictors: list[Predictor],
    work: Callable[[Block], T],
    merge: Callable[[T, T], T],
    piece: Piece,
    extra: tuple[int, NDArray[np.integer]],
) -> list[T]:
    """The merged work on one piece, or nothing if none of its rows is used."""
    (first, parts), reading = extra, schema.read(piece)
    used = np.flatnonzero(reading.used)
    if len(used) != len(parts):
        raise mf.InputError(f"{schema.title} changed while it was being read.")
    columns = {j: reading.values.get(j) for j in schema.predictors}
    starts = list(accumulate((len(predictor.terms) for predictor in predictors), initial=0))
    for j, predictor in zip(schema.predictors, predictors, strict=True):
        if predictor.levels is not None:
            codes = pc.index_in(reading.words[j], pa.array(predictor.indicated, pa.string()))
            columns[j] = codes.fill_null(-1).to_numpy()

    def block(offset: int) -> Block:
        rows = used[offset : offset + step]
        A = np.empty((len(rows), starts[-1]), order="F")
        for (j, column), (a, z) in zip(columns.items(), pairwise(starts), strict=True):
            cells = np.asarray(column)[rows, None]
            A[:, a:z] = cells == np.arange(z - a) if j in reading.words else cells
        weights = None if schema.weights is None else reading.values[schema.weights][rows]
        b = reading.values[schema.target][rows]
        return Block(A, b, weights, first + offset, parts[offset : offset + step])

    step = max(BLOCK // starts[-1], 10 * min(starts[-1], 1000))
    return [reduce(merge, map(work, map(block, range(0, len(used), step))))] if len(used) else []


def _merge_any(merge: Callable[[T, T], T], a: list[T], b: list[T]) -> list[T]:
    return [merge(a[0], b[0])] if a and b else a or b


def _alone(block: Block) -> list[Block]:
    return [block]
