"""A source of rows, which hands them out in pieces: the interface, and the typed sources."""

import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

import moframe as mf
from moframe_tables.cells import Cells, Mask, as_written, cells_of, spelt
from moframe_tables.numerals import decimal_votes

T = TypeVar("T")

PIECE = 2**18  # cells
_UNNAMED = re.compile(r"Unnamed: [\d.]+")
THREADS = min(os.cpu_count() or 1, 4)  # each holds a piece


class Piece(NamedTuple):
    """Some consecutive rows of a source, as columns of raw cells."""

    columns: list[Cells]
    places: Sequence[Any]
    """What a message calls each row: its line in the file, or its label in the frame."""

    def part(self, rows: slice) -> "Piece":
        return Piece([cells[rows] for cells in self.columns], self.places[rows])


Loader: TypeAlias = Callable[[], Piece]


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
        places = [*self.places, "…"] if self.count > len(self.places) else self.places
        return f"{place}{'s' if self.count > 1 else ''} {', '.join(map(str, places))}"

    @staticmethod
    def gaps(tallies: dict[str, "Tally"], place: str) -> str:
        """Of missing values by column, the worst first."""
        worst = sorted(tallies.items(), key=lambda item: -item[1].count)
        return mf.listed(f"{name!r} lacks {t.count:,} ({t.where(place)})" for name, t in worst)


def tidy(name: object) -> str:
    """A column's name without stray spaces, or "" for one that pandas has made up."""
    text = " ".join(unicodedata.normalize("NFC", spelt(name)).split())
    return "" if name is None or _UNNAMED.fullmatch(text) else text


class Source(ABC):
    """A file or a frame, which gives its cells a piece at a time."""

    place, separator = "row", ","
    is_sheet = keeps_blank_rows = False
    given_decimal: str | None = None

    def __init__(self, title: str, names: Iterable[object]) -> None:
        self.title = title
        self.names = [tidy(name) for name in names]
        self.notes = list[str]()
        self.piece_rows = max(PIECE // max(len(self.names), 1), 500)
        self.labels: set[str] = set()
        """Columns that the file itself marks as row labels."""
        self._by_name: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            self._by_name.setdefault(name.casefold(), []).append(j)

    @abstractmethod
    def loaders(self) -> Iterator[Loader]:
        """A function for each piece, which any thread may call."""

    def each(self, work: Callable[[Piece, Any], T], extras: Iterable[Any]) -> Iterator[T]:
        """`work(piece, extra)` for the pieces in their order, a few at a time."""
        if self.is_short:
            yield work(self.head, next(iter(extras)))
            return
        pending = deque[Future[T]]()
        with ThreadPoolExecutor(THREADS) as pool:
            for load, extra in zip(self.loaders(), extras, strict=False):
                pending.append(pool.submit(lambda load, extra: work(load(), extra), load, extra))
                if len(pending) > THREADS:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def gather(
        self, work: Callable[[Piece, Any], T], extras: Iterable[Any], merge: Callable[[T, T], T]
    ) -> T:
        return reduce(merge, self.each(work, extras))

    @cached_property
    def head(self) -> Piece:
        """The first rows, by which the columns are judged."""
        for load in self.loaders():
            if len((piece := load()).places):
                return piece
        raise mf.InputError(f"There are no rows of data in {self.title}.")

    @cached_property
    def is_short(self) -> bool:
        """Whether the head is all of it."""
        return len(list(islice(self.loaders(), 2))) < 2

    def decimal(self, used: Iterable[int], trained: tuple[str, str | None] = (".", None)) -> str:
        """The decimal mark of these columns. Between commas, the others are no evidence.

        `trained` is the mark and the separator of a model's own table.
        """
        if self.given_decimal:
            return self.given_decimal
        own = votes = decimal_votes(self.head.columns[j] for j in used)
        if not (own["."] or own[","]) and self.separator != ",":
            votes = decimal_votes(self.head.columns)
        mark = max(".,", key=votes.__getitem__)
        if votes[mark]:
            ambiguous = "1.234" if mark == "," == self.separator and own["1.234"] else None
        elif self.separator == trained[1]:
            return trained[0]
        else:
            padded = self.separator != "," and own["1.230"] > 0
            suspect = own["1.234"] > 0 and (trained[0] == "," or self.separator == ";" or padded)
            ambiguous = "1,234" if own["1,234"] else "1.234" if suspect else None
        if ambiguous:
            raise mf.InputError(
                f"Numbers in {self.title} are written like {ambiguous}, which could be "
                "decimals or thousands; give the decimal mark with --decimal."
            )
        return mark

    def named(self, wanted: object) -> list[int]:
        """The columns of that name, or else of that name in another case."""
        found = self._by_name.get(name.casefold(), []) if (name := tidy(wanted)) else []
        return [j for j in found if self.names[j] == name] or found

    def find(self, wanted: object) -> int:
        if not (found := self.named(wanted)):
            raise mf.InputError(mf.unknown_name("column", tidy(wanted), filter(None, self.names)))
        if len(found) > 1:
            raise mf.InputError(f"More than one column of {self.title} is named {tidy(wanted)!r}.")
        return found[0]

    def find_all(self, wanted: str | Iterable[object]) -> list[int]:
        """Text that is no column's name is a list of names with commas between them."""
        names: list[object] = []
        for item in [wanted] if isinstance(wanted, str) else wanted:
            names += [item] if self.named(item) else str(item).split(",")
        return list(dict.fromkeys(j for n in names for j in self.named(n) or [self.find(n)]))


class Frame(Source):
    """A pandas DataFrame, or any table that Arrow takes, such as one of polars."""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, pd.DataFrame):
            names, self._whole = list(frame.columns), _piece_of(frame)
        else:
            try:
                table = pa.table(frame)
            except pa.ArrowException as error:
                raise mf.InputError(f"Arrow cannot take this as a table: {error}.") from None
            names = table.column_names
            self._whole = _piece_of_arrow(table, 0)
        super().__init__("the table", names)

    def loaders(self) -> Iterator[Loader]:
        for i in range(0, len(self._whole.places), self.piece_rows):
            yield partial(self._whole.part, slice(i, i + self.piece_rows))


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        with mf.reading(path, "Parquet"):
            schema = pq.read_schema(path)
        super().__init__(str(path), schema.names)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.labels = {tidy(name) for name in index if isinstance(name, str)}

    def loaders(self) -> Iterator[Loader]:
        import pyarrow.parquet as pq

        first = 1
        # Without a small buffer Arrow would hold a whole row group, which may be the file.
        with (
            mf.reading(self.title, "Parquet"),
            pq.ParquetFile(self.title, buffer_size=2**16, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(self.piece_rows, use_threads=False):
                yield partial(_piece_of_arrow, pa.table(batch), first)
                first += len(batch)


class Partitions(Source):
    """A Dask DataFrame. Work goes to the partitions, and only its small results come back."""

    def __init__(self, frame: Any) -> None:
        super().__init__("the table", frame.columns)
        self._partitions = frame.to_delayed()

    def loaders(self) -> Iterator[Loader]:
        frames: list[pd.DataFrame] = []
        for count, partition in enumerate(self._partitions, 1):
            frames.append(partition.compute())
            if sum(map(len, frames)) >= self.piece_rows or count == len(self._partitions):
                yield from Frame(pd.concat(frames)).loaders()
                frames = []

    def gather(
        self, work: Callable[[Piece, Any], T], extras: Iterable[Any], merge: Callable[[T, T], T]
    ) -> T:
        from dask import delayed

        convert, apply, join = map(delayed, (_piece_of, work, merge))
        results = list(map(apply, map(convert, self._partitions), extras))
        while len(results) > 1:
            pairs = [results[i : i + 2] for i in range(0, len(results), 2)]
            results = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return results[0].compute()  # type: ignore[no-any-return]


def _piece_of(frame: pd.DataFrame) -> Piece:
    """pandas is slow to hand out a column, so those of plain floats come together."""
    plain = (frame.dtypes == np.float64).to_numpy(bool)
    floats = (pa.array(row, from_pandas=True) for row in frame.loc[:, plain].to_numpy().T)
    columns = [next(floats) if p else cells_of(frame.iloc[:, j]) for j, p in enumerate(plain)]
    return Piece(columns, frame.index)  # type: ignore[arg-type]


def _piece_of_arrow(table: Any, first: int) -> Piece:
    """Arrow's own types do not tell what pandas knew of a Categorical, a Period or an Interval."""
    known = {c["field_name"]: c for c in (table.schema.pandas_metadata or {}).get("columns", [])}
    columns = []
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        cells, facts = chunks.combine_chunks(), known.get(name, {})
        if facts.get("numpy_type", "").startswith(("period", "interval")):
            cells = cells_of(table.select([name]).to_pandas().reset_index()[name])
        elif facts.get("pandas_type") == "categorical" or pa.types.is_dictionary(cells.type):
            cells = as_written(cells).dictionary_encode()
        columns.append(cells.cast(pa.string()) if cells.type == pa.string_view() else cells)
    return Piece(columns, range(first, first + len(table)))
