"""The cells of one column, as an Arrow array, and as the levels of a category."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells: TypeAlias = Any  # an Arrow array
Mask: TypeAlias = NDArray[np.bool_]

BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_OF_ONE_TYPE = ("string", "floating", "integer", "mixed-integer-float", "boolean", "timedelta")


def cells_of(values: "pd.Series[Any]") -> Cells:
    """Where the types of Python objects differ, they become text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return as_written(cells_of(values.astype(object))).dictionary_encode()
    if pd.api.types.infer_dtype(values) in (*_OF_ONE_TYPE, "datetime64", "timedelta64"):
        with suppress(pa.ArrowException, OverflowError):
            cells = pa.array(values, from_pandas=True)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return _as_text(values)


def spelt(value: object) -> str:
    """As a spreadsheet shows it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_written(cells: Cells) -> Cells:
    """The cells as the texts that a user would see."""
    try:
        text = cells.cast(pa.string())
    except pa.ArrowException:  # lists, bytes and the like
        return _as_text(cells.to_pylist())
    if pa.types.is_floating(cells.type):  # a long code must not turn into 1.2e+10
        values = floats(cells)
        whole = (np.abs(values) < 2**53) & (np.trunc(values) == values)
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        return pc.if_else(whole, digits, text)
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$| 00:00:00$", "")
    return text


def texts(cells: Cells, blanks: Iterable[str] = ("",)) -> Cells:
    """A dictionary array, spelt the same whichever program saved it. Blanks become null."""
    coded = as_written(cells).dictionary_encode()
    blank = set(blanks)
    words = [_tidy_level(word) for word in coded.dictionary.to_pylist()]
    tidied = pa.array([None if word in blank else word for word in words], pa.string())
    return tidied.dictionary_encode().take(coded.indices)


def level_key(level: str) -> str:
    """What is left of a level without its case and its leading zeros."""
    return level.lstrip("0") if level.isdigit() else level.casefold()


def level_codes(words: Cells, levels: Sequence[str]) -> NDArray[np.intp]:
    """Each row's place among the levels: −1 if it is blank, and −2 if it is none of them."""
    exact = {level: i for i, level in enumerate(levels)}
    alike = dict[str, int]()
    for level, i in exact.items():
        alike[level_key(level)] = -2 if level_key(level) in alike else i
    codes = [exact.get(w, alike.get(level_key(w), -2)) for w in words.dictionary.to_pylist()]
    return np.take([*codes, -1], np.asarray(words.indices.fill_null(-1), np.intp))


def floats(cells: Cells) -> NDArray[np.float64]:
    cells = cells if pa.types.is_float64(cells.type) else cells.cast(pa.float64(), safe=False)
    return np.asarray(cells.to_numpy(zero_copy_only=False))


def matches(text: Cells, pattern: str) -> Mask:
    return np.array(pc.match_substring_regex(text, pattern).fill_null(False), dtype=bool)


def _tidy_level(word: str) -> str:
    word = " ".join(unicodedata.normalize("NFC", word).split())
    if word.lower() in ("true", "false"):
        return word.lower()
    return word[:-2] if word.endswith(".0") and re.fullmatch(r"-?\d+\.0", word) else word


def _as_text(values: Iterable[Any]) -> Cells:
    """A number such as 1.125 gets one more digit, so that its point cannot pass for thousands."""

    def text(value: object) -> str:
        word = spelt(value)
        return f"{word}0" if isinstance(value, float) and word[-4:-3] == "." else word

    return pa.array([None if pd.isna(v) is True else text(v) for v in values], pa.string())
