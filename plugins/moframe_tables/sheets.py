"""Opening a table, and reading CSV files and workbooks, whose header has yet to be found.

The caller knows some names that the header holds. That finds it below any title, and tells which
of the separators is in use.
"""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import moframe as mf
from moframe_tables.cells import BLANKS, Cells, cells_of, matches, spelt
from moframe_tables.sources import Frame, Loader, Parquet, Partitions, Piece, Source, tidy

Record: TypeAlias = tuple[int, list[Any]]  # a line's number and its cells

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars", " ": "spaces"}
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
WORKBOOKS, PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")
TOP = 100  # records, among which the header must be
SAMPLE = 2**22  # bytes, by which the encoding is judged
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def open_source(
    data: object, expected: Collection[str], *, decimal: str | None = None,
    encoding: str | None = None, sheet: str | None = None, skip_rows: object = (),
) -> Source:  # fmt: skip
    """`expected` are names that the header holds."""
    if decimal not in (None, ".", ","):
        raise mf.InputError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    source: Source
    skipped = _ranges(skip_rows)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        source = Partitions(data)
    elif isinstance(data, pd.DataFrame) or hasattr(data, "__arrow_c_stream__"):
        source = Frame(data)
    elif not isinstance(data, str | PathLike):
        raise mf.InputError(f"data must be a path or a DataFrame, not a {type(data).__name__}.")
    elif (path := Path(data)).is_dir():
        raise mf.InputError(f"{path} is a folder; for many files, pass a Dask DataFrame in Python.")
    elif path.exists() and not path.is_file():  # a pipe can be read only once
        raise mf.InputError(f"Cannot read {path}: it is not a regular file.")
    elif path.suffix.lower() in WORKBOOKS:
        source = Workbook(path, expected, sheet, skipped)
    elif sheet is not None:
        raise mf.InputError(f"{path} is not a workbook, so it has no sheets.")
    else:
        is_parquet = path.suffix.lower() in PARQUET
        source = Parquet(path) if is_parquet else Text(path, expected, encoding, skipped)
    if skipped and not source.is_sheet:
        raise mf.InputError("Only the rows of a CSV file or a workbook can be skipped.")
    source.given_decimal = decimal
    return source


def listed_items(given: object) -> tuple[str, ...]:
    """None, one value or several."""
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(str(item) for item in items if item is not None)


def _ranges(rows: object) -> list[range]:
    ranges = []
    for item in (part.strip() for text in listed_items(rows) for part in text.split(",")):
        f = re.fullmatch(r"(\d+)(-(\d*))?", item)
        if not f or (last := int((f[3] or 2**62) if f[2] else f[1])) < int(f[1]):
            raise mf.InputError(f"Rows to skip are written like 2, 40-45 or 60-, not {item!r}.")
        ranges.append(range(int(f[1]), last + 1))
    return ranges


class Header(NamedTuple):
    matches: int
    """How many of the expected names it holds."""
    words: int
    place: int
    names: list[str]


def find_header(records: Sequence[Record], expected: Collection[str]) -> Header:
    """Of the records with the most expected names, the first above numbers, or the wordiest."""
    wanted = {tidy(name).casefold() for name in expected} - {""}
    ranked = []
    rows = [[spelt(cell).strip() for cell in cells] for _, cells in records]
    for i, names in enumerate(rows):
        worded = [j for j, name in enumerate(names) if name and not _NUMBER.fullmatch(name)]
        looked_at = worded if i else range(len(names))
        found = {key: j for j in looked_at if (key := tidy(names[j]).casefold()) in wanted}
        below = [row[j] for row in rows[i + 1 : i + 3] for j in found.values() if j < len(row)]
        heads = sum(map(bool, names)) > 1 and len(list(filter(_NUMBER.fullmatch, below))) > 1
        header = Header(len(found), len(worded), records[i][0], names)
        ranked.append(((len(found), heads, 0 if heads else len(worded)), header))
        if heads and len(found) == len(wanted):
            break
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else Header(0, 0, 0, [])


class Sheet(Source):
    is_sheet = True

    def __init__(self, path: Path, header: Header, top: Sequence[Record], skipped: list[range]):
        if not header.names:
            raise mf.InputError(f"{path} is empty.")
        super().__init__(str(path), header.names)
        self._header, self._skipped = header.place, skipped
        if above := sum(place < header.place for place, _ in top):
            text = f"{mf.counted(above, self.place)} of text above it"
            self.notes.append(f"The header is on {self.place} {header.place}; {text} skipped.")

    def piece(self, records: Iterable[Record], column: Callable[[list[Any]], Cells]) -> Piece:
        kept = [
            record
            for record in records
            if record[0] > self._header and not any(record[0] in r for r in self._skipped)
            if self.keeps_blank_rows or _is_filled(record)
        ]
        width = len(self.names)  # a row may differ from the header only by empty cells at the end
        if ragged := [
            (place, cells)
            for place, cells in kept
            if any(map(tidy, cells[width:] + self.names[len(cells) :]))
            if _is_filled((place, cells))
        ]:
            places = ",".join(str(place) for place, _ in ragged[:20])
            raise mf.InputError(
                f"{self.place.capitalize()} {ragged[0][0]} of {self.title} has "
                f"{mf.counted(len(ragged[0][1]), 'cell')}, but the header on {self.place} "
                f"{self._header} has {width}; mend each such row, or give --skip-rows {places}."
            )
        rows = [cells + [""] * (width - len(cells)) for _, cells in kept]
        columns = [column([row[j] for row in rows]) for j in range(width)]
        return Piece(columns, [place for place, _ in kept])


class Text(Sheet):
    place = "line"

    def __init__(
        self, path: Path, expected: Collection[str], encoding: str | None, skipped: list[range]
    ) -> None:
        self._path = path
        self.encoding = encoding or _encoding(path)
        with self._opened() as file:
            lines = [file.readline().lstrip("\ufeff"), *islice(file, 3)]
            lines += file.readlines(2**18)[: 3 * TOP]
        self._width = sum(map(len, lines)) // len(lines) + 1
        lines = ["\n" if any(i in r for r in skipped) else line for i, line in enumerate(lines, 1)]
        present = [s for s in SEPARATORS if s == "," or any(s in line for line in lines)]
        layouts = [_layout(lines, separator, expected) for separator in present]
        _, self.separator, header, top = max(layouts, key=lambda layout: layout[0])
        super().__init__(path, header, top, skipped)
        spelling = self.encoding.upper().replace("_", "-")
        self.notes.insert(0, f"Read as {spelling} text, separated by {SEPARATORS[self.separator]}.")

    def loaders(self) -> Iterator[Loader]:
        """Blocks of whole lines. None ends inside quotation marks."""
        with self._opened() as file:
            first = 1 + len(list(islice(file, self._header)))
            while text := file.read(self.piece_rows * self._width * 5 // 4) + file.readline():
                rest, is_open = list[str](), self._ends_in_quotes(text)
                while is_open and (line := file.readline()):
                    rest.append(line)
                    is_open = '"' not in line or self._ends_in_quotes('"' + line)
                content = "".join([text, *rest]).encode()
                count = 1 + int(np.count_nonzero(np.frombuffer(content, np.uint8)[:-1] == 10))
                yield partial(self._parsed, content, range(first, first + count))
                first += count

    def _ends_in_quotes(self, text: str) -> bool:
        """Only a quotation mark at the start of a cell opens one, so 5" pipe does not."""
        ends = rf"\x{ord(self.separator):02x}\n"
        opened = '"([^"]|"")*'
        cell = f' *({opened}"([^"{ends}][^{ends}]*)?|[^" {ends}][^{ends}]*)?[{ends}]'
        return '"' in text and bool(matches(pa.array([text]), f"^({cell})* *{opened}$")[0])

    def _parsed(self, content: bytes, lines: range) -> Piece:
        """By Arrow where each line is a whole row, and otherwise record by record."""
        names = list(map(str, range(len(self.names))))
        skips = any(rows.start < lines.stop and lines.start < rows.stop for rows in self._skipped)
        padded = b'"' in content and f'{self.separator} "'.encode() in content
        if not (skips or padded or self.separator == " "):
            with suppress(pa.ArrowInvalid):
                table = pa.csv.read_csv(
                    pa.py_buffer(content),
                    pa.csv.ReadOptions(
                        use_threads=False, block_size=len(content) + 1, column_names=names
                    ),
                    pa.csv.ParseOptions(delimiter=self.separator),
                    pa.csv.ConvertOptions(
                        check_utf8=False, column_types=dict.fromkeys(names, pa.string()),
                        null_values=[""], strings_can_be_null=True,
                    ),
                )  # fmt: skip
                columns = table.to_batches()[0].columns if len(table) else []
                if len(table) == len(lines) == len(columns[0]) and not _has_blank_row(columns):
                    return Piece(columns, lines)
        records = _records([*io.StringIO(content.decode())], self.separator, self._path, lines[0])
        return self.piece(records, lambda cells: pa.array([c or None for c in cells], pa.string()))

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        with mf.reading(self._path, "text"), _unpacked(self._path) as binary:
            try:
                yield io.TextIOWrapper(binary, self.encoding)
            except LookupError:
                raise mf.InputError(f"There is no encoding {self.encoding!r}.") from None
            except UnicodeError:
                message = f"Not all of {self._path} is {self.encoding} text; give its --encoding."
                raise mf.InputError(message) from None


def _has_blank_row(columns: list[Cells]) -> bool:
    blanks = accumulate((pc.ascii_is_space(cells).fill_null(True) for cells in columns), pc.and_)
    return all(pc.any(blank).as_py() for blank in blanks)


def _unpacked(path: Path) -> Any:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [n for n in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", n)]
            if len(files) != 1 or re.search(r"(?i)[.](xls.?|ods|parquet|pq)$", files[0]):
                raise mf.InputError(f"{path} does not hold just one text file; unpack it first.")
            return archive.open(files[0])
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    openers[".zst"] = lambda path, _: io.BufferedReader(pa.input_stream(path, "zstd"))
    return openers.get(path.suffix.lower(), open)(path, "rb")


def _encoding(path: Path) -> str:
    from charset_normalizer import from_bytes

    with mf.reading(path, "what its suffix says"), _unpacked(path) as file:
        sample = file.read(SAMPLE)
        if rest := file.readline():  # end on a whole character
            sample += rest[: len(rest) // 2 * 2]
    if not (found := from_bytes(sample, cp_isolation=ENCODINGS, threshold=10)):
        raise mf.InputError(f"{path} is not text in a usual encoding; give its --encoding.")
    return min(found, key=lambda match: ("\0" in str(match), match.encoding != "utf_8")).encoding


def _records(
    lines: list[str], separator: str, path: Path | None = None, first: int = 1
) -> Iterator[Record]:
    spaced = separator == " "
    reader = csv.reader(
        map(str.strip, lines) if spaced else lines, delimiter=separator, skipinitialspace=True
    )
    start = first
    try:
        for cells in reader:
            own = lines[start - first : reader.line_num]
            if len(own) > 1 and _are_rows(own, cells, separator):
                raise csv.Error("a quotation mark is not closed on it, and would take in rows")
            if cells == [""] or len(cells) > 1 or any(map(str.strip, cells)):
                yield start, cells
            start = first + reader.line_num
    except csv.Error as error:
        raise mf.InputError(f"Line {start} of {path} cannot be read: {error}.") from None


def _is_filled(record: Record) -> bool:
    return any(str(cell).strip() for cell in record[1])


def _are_rows(lines: list[str], cells: list[str], separator: str) -> bool:
    """Whether most lines of a record could be rows: as wide, and with numbers where it has them."""
    rows = [row for line in lines if len(row := line.split(separator)) >= max(len(cells), 2)]
    if 2 * len(rows) <= max(sum(not line.isspace() for line in lines), 2):
        return False
    under = [row[j].strip() for j, c in enumerate(cells) if _NUMBER.fullmatch(c) for row in rows]
    return not under or 2 * sum(c in BLANKS or bool(_NUMBER.match(c)) for c in under) > len(under)


def _layout(
    lines: list[str], separator: str, expected: Collection[str]
) -> tuple[tuple[float, ...], str, Header, list[Record]]:
    """How well a separator fits, with the header and the first records that it gives."""
    top: list[Record] = []
    with suppress(mf.InputError):
        top.extend(islice(filter(_is_filled, _records(lines, separator)), TOP))
    header = find_header(top, expected)
    below = [cells for place, cells in top if place > header.place]
    width = len(header.names)
    if _has_unnamed_labels(lines, separator, header, top):
        header = header._replace(names=["", *header.names])
        width = width + 1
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
    def __init__(
        self, path: Path, expected: Collection[str], sheet: str | None, skipped: list[range]
    ) -> None:
        from python_calamine import CalamineWorkbook

        with mf.reading(path, "a workbook"):
            book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
            if sheet is not None and sheet not in book.sheet_names:
                raise mf.InputError(mf.unknown_name("sheet", sheet, book.sheet_names))
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in (book.sheet_names if sheet is None else [sheet])
            }
        tops: dict[str, list[Record]] = {
            name: list(islice(filter(_is_filled, enumerate(rows, 1)), TOP))
            for name, rows in sheets.items()
        }
        headers = {name: find_header(rows, expected) for name, rows in tops.items()}
        best = max(headers, key=lambda name: headers[name][:2])
        most = headers[best].matches
        rivals = [name for name, h in headers.items() if h.matches == most and h.words > 1]
        if len(rivals) > 1 and most:
            raise mf.InputError(
                f"The sheets {mf.listed(map(repr, rivals))} of {path} could each be the table; "
                "choose one with --sheet."
            )
        super().__init__(path, headers[best], tops[best], skipped)
        self.notes.insert(0, f"Read the sheet {best!r}.")
        self._rows = sheets[best]

    def loaders(self) -> Iterator[Loader]:
        def column(cells: list[Any]) -> Cells:
            return cells_of(pd.Series([None if c == "" else c for c in cells], dtype=object))

        yield partial(self.piece, enumerate(self._rows, 1), column)
