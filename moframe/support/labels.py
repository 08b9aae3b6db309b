"""Users' names and objects as they stand in a table or in JSON."""

import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from moframe.support.output import spreadsheet_text

_PLAIN = str | int | float | np.generic | None


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is taken gets a trailing underscore."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)


def plain(value: Any) -> Any:
    """A value as strict JSON holds it. NaN and the infinities become texts that `float` reads."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else str(value)


def is_blank(cell: object) -> bool:
    """Whether a table's cell is empty. The text "NaN" is a value."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _folded(label: object) -> str:
    return unicodedata.normalize("NFC", str(label)).strip().casefold()


class Options:
    """The options of a choice, which may be any objects."""

    def __init__(self, labels: Sequence[object]) -> None:
        self.labels = labels
        self.plain = all(isinstance(label, _PLAIN) for label in labels)
        """Whether each is wholly what a table shows of it."""
        shown: list[Any] = [
            plain(label) if isinstance(label, _PLAIN) else str(getattr(label, "__name__", label))
            for label in labels
        ]
        texts = set(map(str, shown))
        # An address in memory is another in the next process.
        self.anonymous = len(texts) < len(shown) or any(" at 0x" in text for text in texts)
        self.shown = [f"option {i}" for i in range(len(shown))] if self.anonymous else shown
        """Each as a number or text that tells it from the others."""

    def index(self, cell: Any) -> int | None:
        """Of the option that a cell holds, as the object itself or as a table spells it."""
        for i, label in enumerate(self.labels):
            with suppress(ValueError):  # arrays have no single truth value
                if label is cell or (type(label) is type(cell) and label == cell):
                    return i
        for i, shown in enumerate(self.shown):
            if str(cell).strip() in (str(shown).strip(), spreadsheet_text(str(shown)).strip()):
                return i
        with suppress(TypeError, ValueError):
            return self.shown.index(None if is_blank(cell) else float(cell))
        folded = [_folded(shown) for shown in self.shown]  # a spreadsheet writes TRUE
        text = _folded(cell)
        return folded.index(text) if folded.count(text) == 1 else None
