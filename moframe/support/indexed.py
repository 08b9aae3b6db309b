"""Names such as `soc[h2,167]`, which are the entries of one indexed variable or constraint.

They are spelt as Pyomo and gurobipy spell them. A text that could pass for a number or a time is
quoted, so a name alone gives its key back, also from a stored front or a model's file.
"""

from __future__ import annotations

import re
from ast import literal_eval
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ENTRY = re.compile(rf"(.+?)\[((?:{QUOTED}|[^\[\]])*+)\]", re.DOTALL)
PART = re.compile(rf"\s*({QUOTED}|[^,]*),")
TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*")


def indexed_names(name: str, *axes: Iterable[object]) -> list[str]:
    """The name of each entry of a variable with these keys along its axes, the last one fastest."""
    if not axes:
        return [name]
    *first, last = ([_spelt(key) for key in axis] for axis in axes)
    endings = [f"{key}]" for key in last]
    starts = (name + "[" + "".join(f"{key}," for key in keys) for keys in product(*first))
    return [start + ending for start in starts for ending in endings]


def by_family(names: Sequence[str]) -> dict[str, list[int]]:
    """The places of the names, by each name without its index."""
    families = defaultdict[str, list[int]](list)
    for j, name in enumerate(names):
        families[entry[1] if (entry := ENTRY.fullmatch(name)) else name].append(j)
    return families


def by_index(
    names: Sequence[str], values: NDArray[Any], index_names: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """A number for each plain name, and a Series for the entries of each indexed one."""
    import pandas as pd

    result: dict[str, Any] = {}
    for name, places in by_family(names).items():
        if any(names[j] == name for j in places):  # the name itself is taken
            result |= {names[j]: values[j].item() for j in places}
        else:
            keys = [names[j][len(name) + 1 : -1] for j in places]
            result[name] = pd.Series(values[places], _index(keys, index_names.get(name)), name=name)
    return result


def entries_of(
    name: str, names: Sequence[str], index_names: Mapping[str, Sequence[str]]
) -> tuple[list[int], pd.Index[Any]] | None:
    """The places and the keys of an indexed name's entries, if it has any."""
    start = f"{name}["
    entries = ((j, ENTRY.fullmatch(own)) for j, own in enumerate(names) if own.startswith(start))
    keys = {j: entry[2] for j, entry in entries if entry and entry[1] == name}
    return (list(keys), _index(list(keys.values()), index_names.get(name))) if keys else None


def _index(keys: list[str], levels: Sequence[str] | None) -> pd.Index[Any]:
    import pandas as pd

    read = cache(_read)
    rows = [tuple(map(read, PART.findall(f"{key},"))) for key in keys]
    lengths = set(map(len, rows))
    if len(lengths) == 1 and lengths != {1}:
        index: pd.Index[Any] = pd.MultiIndex.from_tuples(rows)
    else:
        index = pd.Index([row[0] if len(row) == 1 else row for row in rows], tupleize_cols=False)
    return index.set_names(list(levels)) if levels and len(levels) == index.nlevels else index


def _spelt(key: object) -> str:
    if isinstance(key, tuple):
        return ",".join(map(_spelt, key))
    if not isinstance(key, str):
        return str(key)
    is_plain = _read(key) == key == key.strip() and not re.search(r"""[][,'"]""", key)
    return key if is_plain else repr(str(key))


def _read(text: str) -> object:
    """Only what is spelt as Python would spell it is a number, so a code like 007 stays a text."""
    with suppress(ValueError, SyntaxError):
        if re.fullmatch(QUOTED, text):
            return literal_eval(text)
        if TIME.fullmatch(text):
            return datetime.fromisoformat(text)
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        if str(number) == text and text[-1].isdigit():
            return number
    return text
