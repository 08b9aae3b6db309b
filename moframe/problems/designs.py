"""A design as x, and as the user writes it: whole numbers, and options by their labels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.problems.base import Problem
from moframe.support.inputs import Array
from moframe.support.labels import Options, is_blank, plain


class Designs:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.options = {j: Options(labels) for j, labels in problem.choice_labels.items()}

    def cells(self, x: Array) -> list[Any]:
        """For JSON. `read` gives x back exactly."""
        whole = self._problem.integers
        cells = [
            int(v) if w and v.is_integer() else plain(v) for v, w in zip(x, whole, strict=True)
        ]
        for j, options in self.options.items():
            cells[j] = options.shown[int(np.clip(x[j].round(), 0, len(options.shown) - 1))]
        return cells

    def read(self, row: Mapping[str, Any], columns: Sequence[str], *, strict: bool = True) -> Array:
        """x from a column for each variable. Unless `strict`, any number will do."""
        x = np.empty(len(columns))
        for j, column in enumerate(columns):
            if column not in row:
                raise InputError(f"{column!r} is missing.")
            x[j] = self.value(j, row[column], strict=strict)
        return x

    def value(self, j: int, cell: object, *, strict: bool = True) -> float:
        """Of one variable. Its bounds are not looked at."""
        name = self._problem.variable_names[j]
        if options := self.options.get(j):
            if (index := options.index(cell)) is None:
                raise InputError(unknown_name(name, str(cell), map(str, options.shown)))
            return index
        if is_blank(cell):
            raise InputError(f"{name!r} is empty.")
        value = number(cell, name)
        if strict and not math.isfinite(value):
            raise InputError(f"{name!r} must be finite, not {cell!r}.")
        if strict and self._problem.integers[j] and not value.is_integer():
            raise InputError(f"{name!r} must be a whole number, not {cell!r}.")
        return value

    def outside(self, x: Array) -> str | None:
        """Which bound x breaks, if any."""
        problem = self._problem
        for j in np.flatnonzero((x < problem.lower) | (x > problem.upper)):
            bounds = f"{problem.lower[j]:g} to {problem.upper[j]:g}"
            return f"{problem.variable_names[j]!r} is {float(x[j])}, outside {bounds}."
        return None


def number(cell: Any, name: str) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name!r} must be a number, not {cell!r}.") from None
