"""The kinds of variable, and a design as the user writes it: whole numbers, options by label."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Real as Number
from typing import Any, TypeAlias

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.problems.base import Problem
from moframe.problems.coding import Steps, absent
from moframe.support.inputs import Array, as_array
from moframe.support.labels import Options, is_blank, plain

When: TypeAlias = Mapping[str, object]
"""By another variable's name, the option or the list of options under which this one exists."""

MOST_STEPS = 10**9  # beyond these, rounding could take one step for the next


@dataclass(frozen=True)
class Real:
    """A number between two bounds.

    With `log`, ratios matter to the search, and not differences. With `step`, it is the lower bound
    plus a multiple of that. With `when={"kernel": ["rbf"]}`, it exists only under those options.
    """

    lower: float
    upper: float
    log: bool = field(default=False, kw_only=True)
    step: float | None = field(default=None, kw_only=True)
    when: When | None = field(default=None, kw_only=True, hash=False)

    def __post_init__(self) -> None:
        _require_range(self)

    def __repr__(self) -> str:
        return _written(self)

    @property
    def steps(self) -> Steps | None:
        return None if self.step is None else Steps(float(self.lower), float(self.step))


@dataclass(frozen=True)
class Integer:
    """A whole number between two bounds, both included. `log`, `step` and `when` are as in Real."""

    lower: int
    upper: int
    log: bool = field(default=False, kw_only=True)
    step: int = field(default=1, kw_only=True)
    when: When | None = field(default=None, kw_only=True, hash=False)

    def __post_init__(self) -> None:
        if not all(bound.is_integer() or math.isinf(bound) for bound in _bounds(self)):
            raise InputError(f"{self!r} needs whole numbers as its bounds.")
        if not (isinstance(self.step, Number) and float(self.step).is_integer()):
            raise InputError(f"{self!r} needs a whole number as its step.")
        _require_range(self)

    def __repr__(self) -> str:
        return _written(self)

    @property
    def steps(self) -> Steps | None:
        return None if self.step == 1 else Steps(int(self.lower), int(self.step))


@dataclass(frozen=True, init=False)
class Choice:
    """One of some options, which may be any objects.

    Numbers are ordered by their size, unless `ordered` is False. Other options have no order,
    unless it is True: then they have that of the list. `when` is as in Real.
    """

    options: tuple[object, ...]
    order: tuple[int, ...] | None
    """The options' indices, from the least to the greatest."""
    when: When | None = field(hash=False)

    def __init__(
        self, options: Iterable[object], *, ordered: bool | None = None, when: When | None = None
    ) -> None:
        # A set's order changes from process to process, and x holds an option's place.
        if isinstance(options, str | Set) or not isinstance(options, Iterable):
            raise InputError(f"A Choice needs a list of options, not {options!r}.")
        given: tuple[Any, ...] = tuple(options)
        if not given:
            raise InputError("A Choice needs one or more options.")
        known = Options(given)
        for i, option in enumerate(given):
            if known.index(option) != i:
                raise InputError(f"A Choice has the option {option!r} twice.")
        if ordered not in (None, True, False):
            raise InputError(f"ordered must be True or False, not {ordered!r}.")
        order = list(range(len(given)))
        if numeric := all(isinstance(o, Number) and not isinstance(o, bool) for o in given):
            order.sort(key=given.__getitem__)
        has_order = numeric if ordered is None else ordered
        vars(self).update(options=given, order=tuple(order) if has_order else None, when=when)

    @property
    def lower(self) -> int:
        return 0

    @property
    def upper(self) -> int:
        return len(self.options) - 1

    @property
    def steps(self) -> None:
        return None


Variable: TypeAlias = Real | Integer | Choice


def bounds_in_x(variable: Variable) -> tuple[float, float]:
    if steps := variable.steps:
        return 0, math.floor(steps.counted(variable.upper))
    return variable.lower, variable.upper


def _written(variable: Real | Integer) -> str:
    """As the user would, without what is left at its default."""
    kind, fields = type(variable), vars(variable).items()
    given = (f"{name}={value!r}" for name, value in fields if value is not getattr(kind, name, ()))
    return f"{kind.__name__}({', '.join(given)})"


def _bounds(variable: Real | Integer) -> tuple[float, float]:
    lower, upper = (
        float(as_array(bound, f"A bound of {variable!r}", ndim=0, allow="infinite"))
        for bound in (variable.lower, variable.upper)
    )
    if lower > upper:
        raise InputError(f"{variable!r} has its lower bound above its upper one.")
    return lower, upper


def _require_range(variable: Real | Integer) -> None:
    lower, upper = _bounds(variable)
    if variable.log and not (lower > 0 and upper < math.inf):
        raise InputError(f"{variable!r} needs positive, finite bounds for its log scale.")
    if variable.step is None or (isinstance(variable, Integer) and variable.step == 1):
        return
    step = float(as_array(variable.step, f"The step of {variable!r}", ndim=0))
    if variable.log:
        raise InputError(
            f"{variable!r} cannot have both log and step; list its values in a Choice."
        )
    if not (step > 0 and (upper - lower) / step <= MOST_STEPS):
        raise InputError(
            f"{variable!r} needs finite bounds, and a positive step that parts them into at most "
            f"{MOST_STEPS:,}."
        )


class NoSuchValue(InputError):
    """A cell that can be read, but is none of its variable's options or steps."""

    misspelt = False
    """Whether it is much like an option that is a word."""


class Designs:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.options = {j: Options(labels) for j, labels in problem.choice_labels.items()}

    def cells(self, x: Array) -> list[Any]:
        """For JSON, with None for an absent variable. `read` gives x back exactly."""
        lacking = absent(self._problem.variable_conditions, x)
        return [None if lacking[j] else self.cell(j, value) for j, value in enumerate(x.tolist())]

    def cell(self, j: int, value: float) -> Any:
        if options := self.options.get(j):
            return options.shown[int(np.clip(np.round(value), 0, len(options.shown) - 1))]
        if (steps := self._problem.variable_steps.get(j)) and math.isfinite(value):
            return steps.value(value)
        return int(value) if self._problem.integers[j] and value.is_integer() else plain(value)

    def read(self, row: Mapping[str, Any], columns: Sequence[str], *, strict: bool = True) -> Array:
        """x from a column for each variable that exists. Unless `strict`, any number will do."""
        problem, conditions = self._problem, self._problem.variable_conditions
        x = problem.resting_values.copy()
        for j in [*(j for j in range(len(columns)) if j not in conditions), *conditions]:
            if j in conditions and absent(conditions, x)[j]:
                continue
            if columns[j] not in row:
                raise InputError(f"{columns[j]!r} is missing.")
            x[j] = self.value(j, row[columns[j]], strict=strict)
        return x

    def value(self, j: int, cell: object, *, strict: bool = True) -> float:
        """Of one variable in x. Its bounds are not looked at."""
        name = self._problem.variable_names[j]
        if (options := self.options.get(j)) and (index := options.index(cell)) is not None:
            return index
        if is_blank(cell):
            raise InputError(f"{name!r} is empty.")
        if options:
            error = NoSuchValue(unknown_name(name, str(cell), map(str, options.shown)))
            words = [shown for shown in options.shown if str(shown).isalpha()]
            error.misspelt = bool(get_close_matches(str(cell), map(str, words), cutoff=0.8))
            raise error
        value = number(cell, name)
        if strict and not math.isfinite(value):
            raise InputError(f"{name!r} must be finite, not {cell!r}.")
        if steps := self._problem.variable_steps.get(j):
            value = steps.counted(value)
            if strict and not value.is_integer():
                grid = f"{steps.step:g} from {steps.origin:g}"
                raise NoSuchValue(f"{name!r} is {cell}, between its steps of {grid}.")
        if strict and self._problem.integers[j] and not value.is_integer():
            raise InputError(f"{name!r} must be a whole number, not {cell!r}.")
        return value

    def shares(self, X: Array) -> Array:
        """Of each variable's range on its own scale: 0 at its lower bound, and 1 at its upper."""
        rows = np.vstack([self._problem.lower, self._problem.upper, X])
        logged = list(self._problem.log_scaled)
        with np.errstate(all="ignore"):
            rows[:, logged] = np.log(np.maximum(rows[:, logged], 0))
            shares = np.where(rows[2:] == rows[0], 0, (rows[2:] - rows[0]) / (rows[1] - rows[0]))
        return shares.reshape(X.shape)

    def meant_by(self, x: Array, slack: float) -> Array | None:
        """The allowed design that x misses by at most this share of each range, if any."""
        problem = self._problem
        if problem.are_designs(x[None])[0]:
            return x
        inside = np.clip(np.where(problem.integers, x.round(), x), problem.lower, problem.upper)
        meant: Array = problem.nearest_designs(inside[None])[0]
        gaps = np.abs(self.shares(meant) - self.shares(x))
        same_options = (meant == x)[list(self.options)].all()
        return meant if gaps.max() <= slack and same_options else None

    def outside(self, x: Array, slack: float = 0.0) -> str | None:
        """Which bound x breaks, if any, by more than this share of the variable's range."""
        problem = self._problem
        broken = (x < problem.lower) | (x > problem.upper)
        if slack and broken.any():
            forgiven = np.abs(self.shares(x) - 0.5) <= 0.5 + slack
            forgiven[list(self.options)] = False
            broken &= ~forgiven
        for j in np.flatnonzero(broken):
            steps = problem.variable_steps.get(int(j))
            shown = steps.value if steps else float
            bounds = f"{shown(problem.lower[j]):g} to {shown(problem.upper[j]):g}"
            return f"{problem.variable_names[j]!r} is {shown(x[j])}, outside {bounds}."
        return None


def number(cell: Any, name: str) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name!r} must be a number, not {cell!r}.") from None
