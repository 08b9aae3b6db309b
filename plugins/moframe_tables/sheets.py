"""CSV files and workbooks: rows of cells, in which the header has yet to be found.

The caller knows some names that the header holds. That finds it below any title, and tells which
of the separators is in use.
"""

import csv
import io
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

import moframe as mf
from moframe_tables.cells import Cells, cells_of
from moframe_tables.sources import Piece, Source, tidy

Record: TypeAlias = tuple[int, list[Any]]  # a line's number and its cells

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
TOP = 100  # records, among which the header must be
SAMPLE = 2**22  # bytes, by which the encoding is judged
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


class Header(NamedTuple):
    matches: int
    """How many of the expected names it holds."""
    words: int
    place: int
    names: list[str]


def find_header(records: Sequence[Record], expected: Collection[str]) -> Header:
    """The first record with the most expected names, and then with the most words."""
    wanted, headers = {tidy(name).casefold() for name in expected} - {""}, []
    for place, cells in records:
        names = [tidy(cell) for cell in cells]
        words = sum(bool(name) and not _NUMBER.fullmatch(name) for name in names)
        headers.append(Header(len(wanted & set(map(str.casefold, names))), words, place, names))
    return max(headers, key=lambda h: (h.matches, h.words), default=Header(0, 0, 0, []))


class Sheet(Source):
    def __init__(self, title: str, header: Header, top: Sequence[Record]) -> None:
        if not header.names:
            raise mf.InputError(f"{title} is empty.")
        super().__init__(title, header.names)
        self._header = header.place
        self._whole: Piece | None = None
        if above := sum(place < header.place for place, _ in top):
            self.notes.append(
                f"The header is on {self.place} {header.place}; "
                f"{mf.counted(above, self.place)} of text above it skipped."
            )

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Those that are not blank."""

    @abstractmethod
    def column(self, cells: list[Any]) -> Cells: ...

    def pieces(self) -> Iterator[Piece]:
        if self._whole:
            yield self._whole
            return
        width, records = len(self.names), (r for r in self.records() if r[0] > self._header)
        first = True
        while group := list(islice(records, self.piece_rows)):
            rows = (r[1] if len(r[1]) == width else self._fitted(*r) for r in group)
            cells = list(chain.from_iterable(rows))
            piece = Piece(
                [self.column(cells[j::width]) for j in range(width)], [r[0] for r in group]
            )
            if first and len(group) < self.piece_rows:
                self._whole = piece
            first = False
            yield piece

    def _fitted(self, place: int, cells: list[Any]) -> list[Any]:
        """A row may differ from the header only by empty cells at the end."""
        width = len(self.names)
        if any(map(tidy, cells[width:] + self.names[len(cells) :])):
            raise mf.InputError(
                f"{self.place.capitalize()} {place} of {self.title} has "
                f"{mf.counted(len(cells), 'cell')}, but the header on {self.place} {self._header} "
                f"has {width}."
            )
        return cells[:width] + [""] * (width - len(cells))


class Text(Sheet):
    place = "line"

    def __init__(self, path: Path, expected: Collection[str], encoding: str | None) -> None:
        self._path, self.encoding = path, encoding or _encoding(path)
        lines = list(islice(self._lines(), 3 * TOP))
        layouts = [_layout(lines, separator, expected) for separator in SEPARATORS]
        _, self.separator, header, top = max(layouts, key=lambda layout: layout[0])
        super().__init__(str(path), header, top)
        spelling = self.encoding.upper().replace("_", "-")
        self.notes.insert(0, f"Read as {spelling} text, separated by {SEPARATORS[self.separator]}.")

    def records(self) -> Iterator[Record]:
        return _records(self._lines(), self.separator, self._path)

    def column(self, cells: list[Any]) -> Cells:
        return pa.array(cells, pa.string())

    def _lines(self) -> Iterator[str]:
        try:
            with self._path.open(encoding=self.encoding, newline="") as file:
                yield file.readline().lstrip("\ufeff")
                yield from file
        except LookupError:
            raise mf.InputError(f"There is no encoding {self.encoding!r}.") from None
        except UnicodeError:
            raise mf.InputError(
                f"Not all of {self._path} is {self.encoding} text; give its --encoding."
            ) from None


def _encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        sample = file.read(SAMPLE)
        if rest := file.readline():  # end on a whole character
            sample += rest[: len(rest) // 2 * 2]
    if (best := from_bytes(sample, cp_isolation=ENCODINGS, threshold=10).best()) is None:
        raise mf.InputError(f"{path} is not text in a usual encoding; give its --encoding.")
    return best.encoding


def _records(lines: Iterable[str], separator: str, path: Path | None = None) -> Iterator[Record]:
    spaced = separator == " "
    reader = csv.reader(
        map(str.strip, lines) if spaced else lines, delimiter=separator, skipinitialspace=True
    )
    start = 1
    try:
        for cells in reader:
            if reader.line_num > start and _swallows_rows(cells, separator):
                raise csv.Error("a quotation mark is not closed")
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise mf.InputError(f"Line {start} of {path} cannot be read: {error}.") from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether the later lines of a quoted cell all look like rows of the table."""
    lines = [line for cell in cells for line in cell.splitlines()[1:] if line]
    return bool(lines) and all(line.count(separator) >= max(len(cells) - 1, 2) for line in lines)


def _layout(
    lines: list[str], separator: str, expected: Collection[str]
) -> tuple[tuple[float, ...], str, Header, list[Record]]:
    """How well a separator fits, with the header and the first records that it gives."""
    top: list[Record] = []
    with suppress(mf.InputError):
        top.extend(islice(_records(lines, separator), TOP))
    header = find_header(top, expected)
    below, width = [cells for place, cells in top if place > header.place], len(header.names)
    # R's write.table gives row labels no cell in the header. A decimal comma would look the same.
    labelled = below and all(len(cells) == width + 1 and cells[-1].strip() for cells in below)
    if labelled and (separator != "," or lines[header.place - 1].startswith('"')):
        header, width = header._replace(names=["", *header.names]), width + 1
    fit = sum(len(cells) >= width and not any(cells[width:]) for cells in below) / (len(below) or 1)
    named = sum(map(bool, header.names))
    return (header.matches, named > 1 and fit > 0.5, fit, named > 1), separator, header, top


class Workbook(Sheet):
    def __init__(self, path: Path, expected: Collection[str], sheet: str | None) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book:
                if sheet is not None and sheet not in book.sheet_names:
                    raise mf.InputError(mf.unknown_name("sheet", sheet, book.sheet_names))
                sheets = {
                    name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                    for name in (book.sheet_names if sheet is None else [sheet])
                }
        except CalamineError as error:
            raise mf.InputError(f"{path} cannot be read as a workbook: {error}.") from None
        records: dict[str, list[Record]] = {
            name: [(i, row) for i, row in enumerate(rows, 1) if any(map(tidy, row))]
            for name, rows in sheets.items()
        }
        headers = {name: find_header(rows[:TOP], expected) for name, rows in records.items()}
        best = max(headers, key=lambda name: headers[name][:2])
        rivals = [
            n for n, h in headers.items() if h.matches == headers[best].matches and h.words > 1
        ]
        if len(rivals) > 1 and headers[best].matches:
            raise mf.InputError(
                f"The sheets {mf.listed(map(repr, rivals))} of {path} could each be the table; "
                "choose one with --sheet."
            )
        self._records = records[best]
        super().__init__(str(path), headers[best], self._records[:TOP])
        self.notes.insert(0, f"Read the sheet {best!r}.")

    def records(self) -> Iterator[Record]:
        return iter(self._records)

    def column(self, cells: list[Any]) -> Cells:
        return cells_of([None if cell == "" else cell for cell in cells])
