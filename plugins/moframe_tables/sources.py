"""A source of rows, which hands them out in pieces: the interface, and the typed sources."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd
import pyarrow as pa

import moframe as mf
from moframe_tables.cells import Cells, cells_of, decimal_votes, spelt

T = TypeVar("T")

PIECE = 2**19  # cells


class Piece(NamedTuple):
    columns: list[Cells]
    places: Sequence[Any]
    """What a message calls each row: its line in the file, or its label in the frame."""


def tidy(name: object) -> str:
    """A column's name without stray spaces, or "" for one that pandas has made up."""
    text = " ".join(unicodedata.normalize("NFC", spelt(name)).split())
    return "" if name is None or re.fullmatch(r"Unnamed: [\d.]+", text) else text


class Source(ABC):
    place = "row"
    separator = ","
    keeps_blank_rows = False

    def __init__(self, title: str, names: Iterable[object]) -> None:
        self.title, self.names = title, [tidy(name) for name in names]
        self.piece_rows = max(PIECE // max(len(self.names), 1), 500)
        self.labels: set[str] = set()
        """Columns that the file itself marks as row labels."""
        self.notes: list[str] = []
        self.given_decimal: str | None = None

    @abstractmethod
    def pieces(self) -> Iterator[Piece]: ...

    def gather(
        self, work: Callable[[Piece, Any], T], extras: Iterable[Any], merge: Callable[[T, T], T]
    ) -> T:
        """Merge `work(piece, extra)` over the pieces, in their order."""
        return reduce(merge, map(work, self.pieces(), extras))

    @cached_property
    def head(self) -> Piece:
        """The first rows, by which the columns are judged."""
        first = next(self.pieces(), None)
        if first is None or len(first.places) == 0:
            raise mf.InputError(f"There are no rows of data in {self.title}.")
        rows = slice(self.piece_rows)
        return Piece([cells[rows] for cells in first.columns], first.places[rows])

    def decimal(self, used: Iterable[int], suspect_points: bool = False) -> str:
        """The decimal mark of these columns. Between commas, the others are no evidence."""
        if self.given_decimal:
            return self.given_decimal
        own = votes = decimal_votes(self.head.columns[j] for j in used)
        if not (own["."] or own[","]) and self.separator != ",":
            votes = decimal_votes(self.head.columns)
        mark = max(".,", key=votes.__getitem__)
        if votes[mark]:
            doubt = "1.234" * (mark == "," == self.separator and own["1.234"] > 0)
        elif own["1,234"]:
            doubt = "1,234"
        else:
            suspect = (
                suspect_points
                or self.separator == ";"
                or (self.separator != "," and own["1.230"] > 0)
            )
            doubt = "1.234" * (suspect and own["1.234"] > 0)
        if doubt:
            raise mf.InputError(
                f"Numbers in {self.title} are written like {doubt}, which could be "
                "decimals or thousands; give the decimal mark with --decimal."
            )
        return mark

    def has(self, name: str) -> bool:
        return len(self._by_name.get(tidy(name).casefold(), [])) == 1

    def find(self, wanted: object) -> int:
        """The column of that name, or else of that name in another case."""
        name = tidy(wanted)
        found = self._by_name.get(name.casefold(), [])
        found = [j for j in found if self.names[j] == name] or found
        if not (name and found):
            raise mf.InputError(mf.unknown_name("column", name, filter(None, self.names)))
        if len(found) > 1:
            raise mf.InputError(f"More than one column of {self.title} is named {name!r}.")
        return found[0]

    def find_all(self, wanted: str | Iterable[object]) -> list[int]:
        """Text that is no column's name is a list of names with commas between them."""
        names: list[object] = []
        for item in [wanted] if isinstance(wanted, str) else wanted:
            names += [item] if tidy(item).casefold() in self._by_name else str(item).split(",")
        return list(dict.fromkeys(map(self.find, names)))

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            columns.setdefault(name.casefold(), []).append(j)
        return columns


class Frame(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__("the table", frame.columns)
        self._piece = _piece_of(frame)

    def pieces(self) -> Iterator[Piece]:
        yield self._piece


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        self._path = path
        try:
            schema = pq.read_schema(path)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        super().__init__(str(path), schema.names)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.labels = {tidy(name) for name in index if isinstance(name, str)}

    def pieces(self) -> Iterator[Piece]:
        import pyarrow.parquet as pq

        first = 1
        try:  # without a small buffer Arrow would hold a whole row group, which may be the file
            with pq.ParquetFile(self._path, buffer_size=2**16, pre_buffer=False) as file:
                for batch in file.iter_batches(self.piece_rows, use_threads=False):
                    yield Piece(batch.columns, range(first, first + len(batch)))
                    first += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> mf.InputError:
        return mf.InputError(f"{self._path} cannot be read as Parquet: {error}")


class Partitions(Source):
    """A Dask DataFrame. Work goes to the partitions, and only its small results come back."""

    def __init__(self, frame: Any) -> None:
        super().__init__("the table", frame.columns)
        self._partitions = frame.to_delayed()

    def pieces(self) -> Iterator[Piece]:
        frames: list[pd.DataFrame] = []
        for count, partition in enumerate(self._partitions, 1):
            frames.append(partition.compute())
            if sum(map(len, frames)) >= self.piece_rows or count == len(self._partitions):
                yield _piece_of(pd.concat(frames))
                frames = []

    def gather(
        self, work: Callable[[Piece, Any], T], extras: Iterable[Any], merge: Callable[[T, T], T]
    ) -> T:
        from dask import delayed

        convert, apply, join = map(delayed, (_piece_of, work, merge))
        results = [
            apply(convert(partition), extra)
            for partition, extra in zip(self._partitions, extras, strict=False)
        ]
        while len(results) > 1:
            pairs = [results[i : i + 2] for i in range(0, len(results), 2)]
            results = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return results[0].compute()  # type: ignore[no-any-return]


def _piece_of(frame: pd.DataFrame) -> Piece:
    return Piece([cells_of(column) for _, column in frame.items()], frame.index)  # type: ignore[arg-type]
