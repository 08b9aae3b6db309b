"""The kinds of variable, and a design as the user writes it: whole numbers, options by label."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.problems.base import Problem
from moframe.support.inputs import Array, as_array
from moframe.support.labels import Options, is_blank, plain


@dataclass(frozen=True)
class Real:
    """A number between two bounds. With `log`, ratios matter to the search, and not differences."""

    lower: float
    upper: float
    log: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        lower, upper = _bounds(self)
        if self.log and not (lower > 0 and upper < math.inf):
            raise InputError(f"{self!r} needs positive, finite bounds for its log scale.")


@dataclass(frozen=True)
class Integer:
    """A whole number between two bounds, both included."""

    lower: int
    upper: int

    def __post_init__(self) -> None:
        if not all(bound.is_integer() or math.isinf(bound) for bound in _bounds(self)):
            raise InputError(f"{self!r} needs whole numbers as its bounds.")


@dataclass(frozen=True, init=False)
class Choice:
    """One of some options, which have no order. They may be any objects."""

    options: tuple[object, ...]

    def __init__(self, options: Iterable[object]) -> None:
        # A set's order changes from process to process, and x holds an option's place.
        if isinstance(options, str | Set) or not isinstance(options, Iterable):
            raise InputError(f"A Choice needs a list of options, not {options!r}.")
        object.__setattr__(self, "options", tuple(options))
        if not self.options:
            raise InputError("A Choice needs one or more options.")
        known = Options(self.options)
        for i, option in enumerate(self.options):
            if known.index(option) != i:
                raise InputError(f"A Choice has the option {option!r} twice.")

    @property
    def lower(self) -> int:
        return 0

    @property
    def upper(self) -> int:
        return len(self.options) - 1


Variable: TypeAlias = Real | Integer | Choice


def _bounds(variable: Real | Integer) -> tuple[float, float]:
    lower, upper = (
        float(as_array(bound, f"A bound of {variable!r}", ndim=0, allow="infinite"))
        for bound in (variable.lower, variable.upper)
    )
    if lower > upper:
        raise InputError(f"{variable!r} has its lower bound above its upper one.")
    return lower, upper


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
