"""What the cells of one column say: numbers, dates or categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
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
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}(-0\d|-1[012]|Q\d)|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ]\pL{3,9}[- ,]+\d{2,4}|\pL{3,9} \d\d?, \d{4})($|[ T])"
)
_KINDS: list[tuple[str | None, Any]] = [
    (None, (type(None), type(pd.NA), type(pd.NaT))),
    ("flag", (bool, np.bool_)),
    ("number", (int, float, np.integer, np.floating)),
    ("text", str),
    ("date", date),
    ("duration", timedelta),
]
_DRESSED = re.compile(rf"[-+−(~$€£¥ ]*[.,]?\d[\d.,{_SPACERS}]*(?:[eE][+-]?\d+)?([^\d+-]*)")


def cells_of(values: Any) -> Cells:
    """A Series or a list of Python objects. Where their kinds differ they become text."""
    dtype = getattr(values, "dtype", np.dtype(object))
    if isinstance(dtype, pd.CategoricalDtype):
        return as_written(cells_of(values.astype(object))).dictionary_encode()
    if dtype == np.dtype(object) or isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        values = list(values)
        kinds = {_kind(kind) for kind in set(map(type, values))} - {None}
        if "date" in kinds:  # or Arrow would cut every time to its day
            values = [pd.Timestamp(v) if isinstance(v, date) else v for v in values]
        if len(kinds) > 1 or "other" in kinds:
            return _as_text(values)
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return _as_text(values)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def spelt(value: object) -> str:
    """As a spreadsheet shows it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_written(cells: Cells) -> Cells:
    try:
        text = cells.cast(pa.string())
    except pa.ArrowException:  # lists, bytes and the like
        return _as_text(cells.to_pylist())
    if pa.types.is_floating(cells.type):  # a long code must not turn into 1.2e+10
        values = _floats(cells)
        whole = (np.abs(values) < 2**53) & (np.trunc(values) == values)
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        return pc.if_else(whole, digits, text)
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$| 00:00:00$", "")
    return text


def texts(cells: Cells, blanks: Iterable[str] = ("",)) -> Cells:
    """Categories, spelt the same whichever program saved them. Blanks become null."""
    text = pc.utf8_trim_whitespace(as_written(cells))
    if pc.all(pc.string_is_ascii(text)).as_py() is False:  # Arrow's own NFC may decompose
        coded = text.dictionary_encode()
        composed = [unicodedata.normalize("NFC", word) for word in coded.dictionary.to_pylist()]
        text = pa.array(composed, pa.string()).take(coded.indices)
    text = pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
    lower = pc.utf8_lower(text)
    text = pc.if_else(pc.is_in(lower, _FLAGS), lower, text)
    return pc.if_else(pc.is_in(text, pa.array(list(blanks))), None, text)


def numbers(cells: Cells, decimal: str) -> tuple[mf.Array, Mask]:
    """The values, with NaN for a blank, and which cells are neither blank nor a finite number."""
    if pa.types.is_duration(cells.type):
        seconds = cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s")
        return seconds, np.zeros(len(cells), bool)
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
    if len(np.unique(values)) > max(2 * len(distinct), 12):  # measurements, most of them "ND"
        return "number"
    units = Counter(found[1] for word in distinct if (found := _DRESSED.fullmatch(word)))
    dressed = max(units.values(), default=0)
    return "number" if dressed > max(len(distinct) / 2, 1) else "category"


def decimal_votes(columns: Iterable[Cells]) -> Counter[str]:
    """How many cells are numbers under only one mark, "." or ",", and three kinds of doubt.

    "1.234" and "1,234" count the columns in which only such cells have a mark. "1.230" counts those
    where one ends in 0 beside a whole number, as no format of decimals would write them.
    """
    written = [cells.cast(pa.string()) for cells in columns if _is_text(cells)]
    if not written:
        return Counter()
    text = pc.utf8_trim_whitespace(pa.chunked_array(written).fill_null(""))
    text = pc.replace_substring(pc.utf8_lower(text), "−", "-")

    def where(pattern: str) -> Mask:
        return _matches(text, pattern).reshape(len(written), -1)

    point, comma = (where(f"{_PLAIN[mark]}|{_GROUPED[mark]}") for mark in ".,")
    votes = Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
    open_cells = point & comma & (point == comma).all(axis=1, keepdims=True)
    for doubt, pattern in {"1.234": "[.]", "1,234": ",", "1.230": "[.]..0$"}.items():
        found = (open_cells & where(pattern)).any(axis=1) if open_cells.any() else False
        if doubt == "1.230" and np.any(found):
            found &= where(r"^-?[1-9]\d*$").any(axis=1)
        votes[doubt] = int(np.sum(found))
    return votes


def _kind(kind: type) -> str | None:
    return next((name for name, kinds in _KINDS if issubclass(kind, kinds)), "other")


def _as_text(values: Iterable[Any]) -> Cells:
    """A number such as 1.125 gets one more digit, so that its point cannot pass for thousands."""

    def text(value: object) -> str:
        return spelt(value) + "0" * (isinstance(value, float) and spelt(value)[-4:-3] == ".")

    return pa.array([None if pd.isna(v) is True else text(v) for v in values], pa.string())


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
