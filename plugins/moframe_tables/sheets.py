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
    """Of the records with the most expected names, the first above numbers, or the wordiest."""
    wanted, ranked = {tidy(name).casefold() for name in expected} - {""}, []
    rows = [[tidy(cell) for cell in cells] for _, cells in records]
    for i, names in enumerate(rows):
        found = {name.casefold(): j for j, name in enumerate(names) if name.casefold() in wanted}
        words = sum(bool(name) and not _NUMBER.fullmatch(name) for name in names)
        below = [row[j] for row in rows[i + 1 : i + 3] for j in found.values() if j < len(row)]
        heads = sum(map(bool, names)) > 1 and len(list(filter(_NUMBER.fullmatch, below))) > 1
        ranked.append(
            (
                (len(found), heads, 0 if heads else words),
                Header(len(found), words, records[i][0], names),
            )
        )
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else Header(0, 0, 0, [])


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
        """All but the empty lines."""

    @abstractmethod
    def column(self, cells: list[Any]) -> Cells: ...

    def pieces(self) -> Iterator[Piece]:
        if self._whole:
            yield self._whole
            return
        width, first = len(self.names), True
        records = (r for r in self.records() if r[0] > self._header)
        records = (r for r in records if self.keeps_blank_rows or _is_filled(r))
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
        if _is_filled((place, cells)) and any(map(tidy, cells[width:] + self.names[len(cells) :])):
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
    if not (matches := from_bytes(sample, cp_isolation=ENCODINGS, threshold=10)):
        raise mf.InputError(f"{path} is not text in a usual encoding; give its --encoding.")
    return min(matches, key=lambda match: ("\0" in str(match), match.encoding != "utf_8")).encoding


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
            if cells == [""] or len(cells) > 1 or any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise mf.InputError(f"Line {start} of {path} cannot be read: {error}.") from None


def _is_filled(record: Record) -> bool:
    return any(str(cell).strip() for cell in record[1])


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
        top.extend(islice(filter(_is_filled, _records(lines, separator)), TOP))
    header = find_header(top, expected)
    below, width = [cells for place, cells in top if place > header.place], len(header.names)
    if _has_unnamed_labels(lines, separator, header, top):
        header, width = header._replace(names=["", *header.names]), width + 1
    fit = sum(len(cells) >= width and not any(cells[width:]) for cells in below) / (len(below) or 1)
    named = sum(map(bool, header.names))
    return (header.matches, named > 1 and fit > 0.5, fit, named > 1), separator, header, top


def _has_unnamed_labels(
    lines: list[str], separator: str, header: Header, top: list[Record]
) -> bool:
    """R's write.table gives row labels no cell in the header.

    A decimal comma or an unnamed last column would look the same, so the labels must be evident.
    """
    below = [(place, cells) for place, cells in top if place > header.place]
    labels = [cells[0] for _, cells in below]
    longer = all(len(cells) == len(header.names) + 1 and cells[-1].strip() for _, cells in below)
    if not (labels and longer and len(set(labels)) == len(labels)):
        return False
    quoted = all(lines[place - 1].startswith('"') for place, _ in below)
    counting = len(labels) > 2 and labels == [str(i + 1) for i in range(len(labels))]
    return quoted or (separator != "," and (counting or not any(map(_NUMBER.fullmatch, labels))))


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
            name: list(islice(filter(_is_filled, enumerate(rows, 1)), TOP))
            for name, rows in sheets.items()
        }
        headers = {name: find_header(rows, expected) for name, rows in records.items()}
        best = max(headers, key=lambda name: headers[name][:2])
        rivals = [
            n for n, h in headers.items() if h.matches == headers[best].matches and h.words > 1
        ]
        if len(rivals) > 1 and headers[best].matches:
            raise mf.InputError(
                f"The sheets {mf.listed(map(repr, rivals))} of {path} could each be the table; "
                "choose one with --sheet."
            )
        self._records = list(enumerate(sheets[best], 1))
        super().__init__(str(path), headers[best], records[best])
        self.notes.insert(0, f"Read the sheet {best!r}.")

    def records(self) -> Iterator[Record]:
        return iter(self._records)

    def column(self, cells: list[Any]) -> Cells:
        return cells_of([None if cell == "" else cell for cell in cells])
