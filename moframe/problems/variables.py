"""The kinds of variable that a Simulation has."""

import math
from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from typing import TypeAlias

from moframe.errors import InputError
from moframe.support.inputs import as_array
from moframe.support.labels import Options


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
