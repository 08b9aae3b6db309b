"""Numbers as people write them: with decimal commas, groups of digits, and units."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import moframe as mf
from moframe_tables.cells import BLANKS, Cells, Mask, as_written, floats, matches

_TIME, _SECONDS = r"^(?P<h>\d+):(?P<m>[0-5]\d)", r"(?P<s>[0-5]\d(?:[.]\d+)?)"
CLOCKS = {  # Times are read as seconds. Each form is a unit, as 50:47 beside 1:05:28 is no hours.
    "h:mm": f"{_TIME}(?P<s>)$",
    "h:m:s": f"{_TIME}:{_SECONDS}$",
    "h:mm:ss": f"{_TIME}:?{_SECONDS}?$",  # in models of format version 2
}
CURRENCY = "[A-Z]{0,3}[$¢-¥฿₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|[ACN][AUZ]D|[DNS][EKO]K|R[Msp][.]?|kr"
_WORDS = r"(?:(?:sq|cu|fl)[.]? )?(?:[^\W\d_]++(?:[./²³]|(?<=m)[23])?)*"  # as in sq ft, km/h or m2
_UNIT = rf"(?!st$|nd$|rd$|th$)[%‰°\"$¢-¥฿₠-₿/]?{_WORDS}"
_AMOUNT = re.compile(
    rf"[-+−(]*(?:({CURRENCY})\s?)?[-+−(]?[.,]?\d[\d.,'’\s]*+(?<![.] )"  # not "1. class"
    rf"(?:[eE][+-]?\d+)?+\)?\s?({_UNIT})\)?"
)
_NO_NUMBER = [*BLANKS, "None", "none", "Na", "na", "Null", *"-–—.…?", "..", "..."]
_NO_NUMBER += ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
_SPACERS = " \u00a0\u202f'’"  # between groups of digits
_OTHER = {".": ",", ",": "."}
_PLAIN = {mark: rf"^[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?$" for mark in _OTHER}
_GROUPED = {
    mark: rf"^[+-]?[1-9]\d?\d?([{other}{_SPACERS}]\d{{3}})+([{mark}]\d*)?$"
    for mark, other in _OTHER.items()
}
_GROUPED["."] += r"|^-?[1-9]\d?(,\d\d)+,\d{3}([.]\d*)?$"  # India's higher groups have two digits


class Notation(NamedTuple):
    """How a table writes its numbers: the decimal mark, and the markers of missing values."""

    decimal: str = "."
    markers: tuple[str, ...] = ()
    """The user's own texts for a missing value."""

    @classmethod
    def of(cls, decimal: str, markers: Iterable[str]) -> Self:
        """Commas part the markers, except in a number with a decimal comma."""
        lists = (
            [text] if decimal == "," and re.fullmatch(r"-?\d+,\d+", text) else text.split(",")
            for text in markers
        )
        return cls(decimal, tuple(marker.strip() for each in lists for marker in each))


def numbers(cells: Cells, notation: Notation, unit: str = "") -> tuple[mf.Array, Mask]:
    """The values, with NaN for a blank, and which cells are neither blank nor a finite number."""
    values = plain_numbers(cells, notation.decimal)
    stray = np.zeros(len(cells), bool)
    if values is None:
        text = pc.utf8_trim_whitespace(as_written(cells))
        blank = pc.is_in(text, pa.array([*_NO_NUMBER, *notation.markers]))
        text = pc.if_else(blank, None, text)
        values = _parsed(text, "." if pa.types.is_decimal(cells.type) else notation.decimal, unit)
        stray = np.isnan(values) & np.asarray(text.is_valid())
    elif unit == "%":  # 0.12 could be 12% or 0.12%
        stray = np.abs(values) > 0
    for marker in notation.markers:
        with suppress(ValueError):
            marked = values == float(marker.replace(",", "."))
            values = np.where(marked, np.nan, values)
            stray = stray & ~marked
    return values, stray | np.isinf(values)


def units_of(cells: Cells) -> Counter[str]:
    """How many of the first cells are a number with each unit. A bare number has the unit ""."""
    if plain_numbers(cells, ".") is not None:
        return Counter({"": len(cells)})
    words = map(str.strip, as_written(cells).drop_null()[:2000].to_pylist())
    return Counter(unit for unit in map(_unit, words) if unit is not None)


def _unit(word: str) -> str | None:
    if amount := _AMOUNT.fullmatch(word):
        return amount[1] or amount[2] or ""
    return next((unit for unit, form in CLOCKS.items() if re.match(form, word)), None)


def usual_unit(cells: Cells) -> str:
    return max(units := units_of(cells), key=units.__getitem__, default="")


def decimal_votes(columns: Iterable[Cells]) -> Counter[str]:
    """How many cells are numbers under only one mark, "." or ",", and three ambiguous forms.

    "1.234" and "1,234" count the columns in which only such cells have a mark. "1.230" counts those
    where one ends in 0 beside a whole number, as no format of decimals would write them.
    """
    votes = Counter[str]()
    for cells in columns:
        if votes["."] > 100 + votes[","]:
            break
        if cells.type not in (pa.string(), pa.large_string()) or not matches(cells, "[.,]").any():
            continue
        text = _without_unit(pc.utf8_trim_whitespace(cells), usual_unit(cells))
        point, comma = (matches(text, f"{_PLAIN[mark]}|{_GROUPED[mark]}") for mark in ".,")
        votes += Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
        if (point == comma).all():
            for form, pattern in {"1.234": "[.]", "1,234": ",", "1.230": "[.]..0$"}.items():
                beside = form != "1.230" or matches(text, r"^-?[1-9]\d*$").any()
                votes[form] += bool(beside and (point & matches(text, pattern)).any())
    return votes


def plain_numbers(cells: Cells, decimal: str) -> mf.Array | None:
    """The values, if Arrow can tell them all."""
    if pa.types.is_duration(cells.type):
        return np.asarray(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_primitive(cells.type) and not pa.types.is_temporal(cells.type):
        return floats(cells)
    with suppress(pa.ArrowException):
        text = as_written(cells)
        if decimal == ",":  # a point may then be between thousands, and must fail
            text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
        if len(text) > 2000:  # Arrow is slow to give up
            floats(text[:20])
        return floats(text)
    return None


def _parsed(text: Cells, decimal: str, unit: str) -> mf.Array:
    if unit != "%" and (values := plain_numbers(text, decimal)) is not None:
        return values
    flags = pc.index_in(pc.utf8_lower(text), pa.array(["false", "true"]))
    if flags.null_count == text.null_count:
        return floats(flags)
    if unit in CLOCKS:
        h, m, s = pc.extract_regex(text, CLOCKS[unit]).flatten()
        return 3600 * floats(h) + 60 * floats(m) + floats(pc.utf8_lpad(s, 1, "0"))

    # A bare number among those with a unit may have another. Money may lack its sign.
    unsure = ~matches(text, re.escape(unit)) & (not re.fullmatch(CURRENCY, unit))
    text = _without_unit(text, unit)
    plain, grouped = matches(text, _PLAIN[decimal]), matches(text, _GROUPED[decimal])
    if grouped.any():
        marked = matches(text, f"[{decimal}]")
        if (marked & plain).any() and not (marked & grouped).any():
            grouped &= ~matches(text, _PLAIN[_OTHER[decimal]])  # 1,234 among 1.233 and 1.235
        text = pc.replace_substring_regex(text, f"[{_OTHER[decimal]}{_SPACERS}]", "")
    values = floats(pc.if_else(plain | grouped, pc.replace_substring(text, decimal, "."), None))
    all_bare = unit != "%" and unsure[~np.isnan(values)].all()
    return np.where(unsure & (values != 0) & (not all_bare), np.nan, values)


def _without_unit(text: Cells, unit: str) -> Cells:
    """Without the unit, and with a leading hyphen for each way to write a negative number."""
    text = pc.replace_substring(text, "−", "-")
    if unit:
        unit = rf"\pZ*{re.escape(unit)}\pZ*"
        text = pc.replace_substring_regex(text, rf"^([-+(]*){unit}|{unit}(\)?)$", r"\1\2")
        text = pc.replace_substring_regex(text, "^-$", "0")  # an accountant's "$ -"
    return pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*[.,]\d+)-$", r"-\1\2")
