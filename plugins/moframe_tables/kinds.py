"""What a column holds, judged by its cells: numbers, dates, categories, or labels of rows."""

import re
import warnings
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import moframe as mf
from moframe_tables.cells import BLANKS, Cells, Mask, as_written, matches, texts
from moframe_tables.numerals import CLOCKS, Notation, numbers, units_of, usual_unit

FEW = 12  # distinct values, which may be levels whatever they look like
BOUND = r"^\s*[<>≤≥~]=?\s*[-+]?[.,]?\d"
_MEASURED = r"^\s*[-+]?\d+[.,]\d+[^\d.,]"  # and then something, such as ± 0.3
_TAG = r"^\d[A-Z]+$"  # like 4WD or 5G, whose letters are no unit
_LETTERED = re.compile(r"([^\d ]+) [\d.,]+|([^\d ]+)\d+[.,][\d.,]+")
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d"


class Kind(NamedTuple):
    name: Literal["number", "date", "category", "label"]
    unit: str = ""


def kind_of(cells: Cells, notation: Notation) -> Kind:
    """A stray word in numbers is to be an error, but labels with digits are levels."""
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return Kind("number")
    is_category = pa.types.is_dictionary(cells.type)
    values, stray = numbers(cells, notation)
    if not (is_category or stray.any() or _are_codes(cells, notation)):
        return Kind("number")
    levels = texts(cells, BLANKS + notation.markers)
    if stray.any() and not (is_category or matches(levels.dictionary, _TAG).all()):
        words = as_written(cells).filter(stray)
        count = int(np.sum(~np.isnan(values)))
        distinct = words.unique()
        unit = usual_unit(levels.dictionary)
        may_be_dates = count < len(words) and unit not in CLOCKS
        if may_be_dates and _dates(distinct[:50].to_pandas()).notna().mean() >= 0.9:
            return Kind("date")
        if len(levels.dictionary) > 1 and not numbers(cells, notation, unit)[1].any():
            return Kind("number", unit)
        labels = words.filter(matches(words, r"\d") & ~matches(words, rf"{BOUND}|^[-+]?[\d., ]+$"))
        if len(levels.dictionary) <= FEW and len(labels.unique()) < len(labels):
            return Kind("category")
        units = units_of(distinct).most_common(3 if len(distinct) > FEW else 1)
        if (
            count + 2 * np.sum(matches(words, BOUND)) * (count > 0) >= len(words)
            or len(np.unique(values)) > max(2 * len(distinct), FEW)  # most are "not detected"
            or sum(n for _, n in units) > max(min(len(distinct), 2000) / 2, 1)
            or (len(distinct) > FEW and matches(distinct, _MEASURED).mean() > 0.5)
        ):
            return Kind("number", unit)
    if len(levels.dictionary) <= max(0.9 * (len(levels) - levels.null_count), 2):
        return Kind("category")
    return Kind("label" if is_category or stray.any() else "number")  # padded with zeros


def lettered_numbers(cells: Cells) -> str | None:
    """The word before the number, if text of many levels is mostly like "lot 17"."""
    words = texts(cells).dictionary.to_pylist()
    starts = Counter(found[1] or found[2] for found in map(_LETTERED.fullmatch, words) if found)
    return next((word for word, n in starts.items() if n > max(len(words) / 2, FEW)), None)


def day_first(cells: Cells) -> bool | None:
    """Whether dates like 01/02/2024 start with the day. None if their order is in doubt."""
    words = texts(cells).dictionary
    if matches(words, r"^\d\d?[-/.]\d\d?[-/.]\d\d(\D|$)").any():  # is it even the year?
        return None
    pairs = words.to_pandas().str.extract(_DAY_AND_MONTH).dropna().astype(int)
    if (pairs.max() > 12).any():
        return bool(pairs[0].max() > 12)
    return pairs[0].nunique() > 1 if pairs.nunique().min() <= 1 else None


def instants(cells: Cells, notation: Notation, dayfirst: bool) -> tuple[mf.Array, Mask]:
    """Like `numbers`, for dates."""
    words = texts(cells, BLANKS + notation.markers)
    text = words.dictionary.to_pandas()
    times = _dates(text, dayfirst)
    day = text.str.extract(_DAY_AND_MONTH)[0 if dayfirst else 1].astype(float)
    times = times.where(day.isna() | (day == times.dt.day))  # the parser would swap them
    seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    values = np.append(seconds, np.nan)[np.asarray(words.indices.fill_null(-1))]
    return values, np.isnan(values) & np.asarray(words.is_valid())


def _dates(text: "pd.Series[str]", dayfirst: bool = False) -> "pd.Series[pd.Timestamp]":
    text = text.str.replace(r"^(\d{4})[ -]Q(\d)$|^Q(\d)[ -](\d{4})$", r"\1\4Q\2\3", regex=True)
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
    return times.where(times.dt.year.between(1600, 2200) & (text.str.len() > 4))  # not "May"


def _are_codes(cells: Cells, notation: Notation) -> bool:
    """Postal codes and the like: all have the same number of digits, and some start with 0."""
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    first = cells[0].as_py() or ""
    if first not in notation.markers and (0 < len(first) < 3 or "." in first):
        return False  # most columns, and quickly
    if not pc.any(pc.starts_with(cells, "0")).as_py():
        return False
    text = texts(cells, BLANKS + notation.markers).dictionary
    same_width = len(pc.utf8_length(text).unique()) == 1
    return bool(same_width and matches(text, r"^\d{3,}$").all() and matches(text, "^0").any())
