"""Known designs from a file, by the table reader: CSV in any dialect, a workbook, or Parquet."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import moframe as mf


def read_rows(
    path: Path, numbers: list[str], labels: list[str]
) -> list[tuple[str, dict[str, Any]]]:
    """A cell is a float, None if it is empty, or else its text. Labels stay as they are written."""
    try:
        return list(_rows(path, numbers, labels))
    except mf.InputError as error:  # its advice names options that only a regression has
        advice = r"; (give|choose|mend)[^;]* --.*"
        message = re.sub(advice, "; mend that, or give a DataFrame.", str(error))
        raise mf.InputError(message) from None


def _rows(
    path: Path, numbers: list[str], labels: list[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    import moframe_tables as tables

    source = tables.open_source(path, [*numbers, *labels])
    used = [source.find(name) for name in (*numbers, *labels) if source.named(name)]
    labelled = {source.find(name) for name in labels if source.named(name)}
    pieces = [piece for load in source.loaders() if len((piece := load()).places)]
    notation = tables.Notation(source.decimal(used) if pieces else ".")
    for piece in pieces:
        columns: dict[str, list[Any]] = {}
        for j, (name, cells) in enumerate(zip(source.names, piece.columns, strict=True)):
            texts = tables.as_written(cells).to_pylist()
            values, stray = tables.numbers(cells, notation, tables.usual_unit(cells).strip("%"))
            read = [
                text if odd else None if v != v else v
                for text, v, odd in zip(texts, values.tolist(), stray, strict=True)
            ]
            if j in labelled:  # of which only a number with a decimal comma is not plain
                read = [
                    cell if text and "," in text else text
                    for text, cell in zip(texts, read, strict=True)
                ]
            columns[name] = read
        for i, place in enumerate(piece.places):
            yield (
                f"{source.place} {place}",
                {name: cells[i] for name, cells in columns.items() if name},
            )
