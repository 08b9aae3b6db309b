"""What the cells of one column say: numbers, dates or categories."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import moframe as mf

Cells: TypeAlias = Any  # an Arrow array
Mask: TypeAlias = NDArray[np.bool_]

BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_NO_NUMBER = pa.array(sorted({*map(str.lower, BLANKS), "none", "-", "–", "—", ".", "?"}))
_FLAGS = pa.array(["false", "true"])
_SPACERS = " \u00a0\u202f'’"  # between groups of digits
_OTHER = {".": ",", ",": "."}
_PLAIN = {mark: rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?$" for mark in _OTHER}
_GROUPED = {
    mark: rf"^[+-]?[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+([{mark}]\d*)?$"
    for mark, other in _OTHER.items()
}
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ]\pL{3,9}[- ,]+\d{2,4}|\pL{3,9} \d\d?, \d{4})($|[ T])"
)
_DRESSED = re.compile(rf"[-+−(<>~$€£¥ ]*[.,]?\d[\d.,{_SPACERS}]*(?:[eE][+-]?\d+)?(\D*)")


def cells_of(values: Any) -> Cells:
    """A Series or a list of Python objects. Where their types differ they become text."""
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return pa.array([None if pd.isna(value) is True else spelt(value) for value in values])
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def spelt(value: object) -> str:
    """As a spreadsheet shows it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_written(cells: Cells) -> Cells:
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:  # lists, bytes and the like
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()])


def texts(cells: Cells, blanks: Iterable[str] = ("",)) -> Cells:
    """Categories, spelt the same whichever program saved them. Blanks become null."""
    text = pc.utf8_normalize(pc.utf8_trim_whitespace(as_written(cells)), "NFC")
    text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
    lower = pc.utf8_lower(text)
    text = pc.if_else(pc.is_in(lower, _FLAGS), lower, text)
    return pc.if_else(pc.is_in(text, pa.array(list(blanks))), None, text)


def numbers(cells: Cells, decimal: str) -> tuple[mf.Array, Mask]:
    """The values, with NaN for a blank, and which cells are neither blank nor a finite number."""
    if _is_numeric(cells) or decimal == ".":
        with suppress(pa.ArrowException):
            values = _floats(cells if _is_numeric(cells) else as_written(cells))
            return values, np.isinf(values)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_written(cells).fill_null("")))
    blank = _mask(pc.is_in(text, _NO_NUMBER))
    flags = _floats(pc.index_in(text, _FLAGS))
    if (np.isnan(flags) == blank).all():
        return flags, np.zeros(len(text), bool)

    decimal = "." if pa.types.is_decimal(cells.type) else decimal
    text = pc.replace_substring(text, "−", "-")
    plain, grouped = _matches(text, _PLAIN[decimal]), _matches(text, _GROUPED[decimal])
    if grouped.any():
        marked = _matches(text, f"[{decimal}]")
        if (marked & plain).any() and not (marked & grouped).any():
            grouped &= ~_matches(text, _PLAIN[_OTHER[decimal]])  # 1,234 among 1.233 and 1.235
        text = pc.replace_substring_regex(text, f"[{_OTHER[decimal]}{_SPACERS}]", "")
    values = _floats(pc.if_else(plain | grouped, pc.replace_substring(text, decimal, "."), None))
    return values, ~blank & ~np.isfinite(values)


def instants(cells: Cells, decimal: str) -> tuple[mf.Array, Mask]:
    """Like `numbers`, for dates too. Only year-month-day is taken: 01/02/2024 has two readings."""
    if kind_of(cells, decimal) == "number":
        return numbers(cells, decimal)
    text = texts(cells, BLANKS).to_pandas()
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    return seconds, np.isnan(seconds) & text.notna().to_numpy()


def kind_of(cells: Cells, decimal: str) -> Literal["number", "date", "category"]:
    """By the majority, so that a stray word in numbers is an error rather than a category."""
    if pa.types.is_dictionary(cells.type):
        return "category"
    values, stray = numbers(cells, decimal)
    count = np.count_nonzero(~np.isnan(values))
    if count >= np.count_nonzero(stray):
        return "number"
    words = texts(cells).filter(stray)
    if _matches(words, _DATE).mean() > 0.5:
        return "date"
    # $1,200, 12% and 3.5 kg are numbers that need mending. 1st, 2nd and 3rd are categories.
    distinct = words.unique().to_pylist()
    units = Counter(found[1] for word in distinct if (found := _DRESSED.fullmatch(word)))
    dressed = max(units.values(), default=0)
    return "number" if dressed > max(len(distinct) / 2, 1) else "category"


def decimal_votes(columns: Iterable[Cells]) -> Counter[str]:
    """How many cells are numbers with only one of the marks, and how many differ between them."""
    written = [c.cast(pa.string()) for c in columns if _is_text(c)]
    text = pc.utf8_trim_whitespace(pa.chunked_array(written, pa.string()).drop_null())
    text = pc.replace_substring(pc.utf8_lower(text), "−", "-")
    point, comma = (_matches(text, f"{_PLAIN[mark]}|{_GROUPED[mark]}") for mark in ".,")
    votes = Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
    for mark in ".,":
        votes[f"1{mark}234"] = int((point & comma & _matches(text, f"[{mark}]")).sum())
    return votes


def _is_numeric(cells: Cells) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null
    return any(is_kind(cells.type) for is_kind in kinds)


def _is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _floats(cells: Cells) -> mf.Array:
    return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _matches(text: Cells, pattern: str) -> Mask:
    return _mask(pc.match_substring_regex(text, pattern))


def _mask(flags: Cells) -> Mask:
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)
