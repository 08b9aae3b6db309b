"""A black box with named variables, of which one call gives every output."""

import math
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError, ModelError, index_of
from moframe.problems.base import Column, Problem
from moframe.problems.coding import Conditions, absent
from moframe.problems.outputs import real_numbers
from moframe.problems.restrictions import Restrictions, Rule
from moframe.problems.tolerances import breaks_inequality
from moframe.problems.variables import Choice, Designs, Real, Variable, bounds_in_x, number
from moframe.support.inputs import Array, as_array
from moframe.support.labels import plain
from moframe.support.output import listed

Limits: TypeAlias = Mapping[str, tuple[float | None, float | None]]


class Simulation(Problem):
    """A problem made of one function that takes named variables and returns named outputs.

    Example:
        Simulation(run, {"width": Real(1, 10)}, minimize=["mass"], maximize=["life"])

    Args:
        run: `run(**design)` returns a dictionary of outputs. None is for use with `Search`.
        variables: A `Real`, an `Integer` or a `Choice` for each name.
        minimize, maximize: The names of the outputs that are objectives.
        limits: `(floor, ceiling)` by an output's name. None leaves a side open.
        inequalities, equalities: Cheap functions of a design's dictionary, which must be at most 0
            and exactly 0. `run` never gets a design that breaks one.
        start: Values at which some variables begin.
        noisy: Whether two calls at one design may differ. None spends one call to find out.
    """

    costly = True
    _elementwise = True

    def __init__(
        self,
        run: Callable[..., Mapping[str, Any]] | None,
        variables: Mapping[str, Variable],
        *,
        minimize: Sequence[str] = (),
        maximize: Sequence[str] = (),
        limits: Limits | None = None,
        inequalities: Sequence[Rule] = (),
        equalities: Sequence[Rule] = (),
        start: Mapping[str, object] | None = None,
        noisy: bool | None = None,
    ) -> None:
        if not (run is None or callable(run)):
            raise InputError(f"run must be a function, not {run!r}.")
        self.run, self.variables = run, _variables(variables)
        goals = [Column(name, 1.0) for name in _names(minimize, "minimize")]
        goals += [Column(name, -1.0) for name in _names(maximize, "maximize")]
        names, kinds = [goal.output for goal in goals], list(self.variables.values())
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The objective {twice[0]!r} is named twice.")
        sides, levels = _constraints({} if limits is None else limits)
        lower, upper = zip(*map(bounds_in_x, kinds), strict=True)
        super().__init__(
            n_var=len(kinds),
            n_obj=len(goals),
            n_ieq_constr=len(sides),
            n_eq_constr=len(levels),
            lower=lower,
            upper=upper,
            integers=[bool(kind.steps) or not isinstance(kind, Real) for kind in kinds],
            maximize=[goal.sign < 0 for goal in goals],
            objective_names=names,
            variable_names=list(self.variables),
            noisy=noisy,
        )
        self.columns = goals + sides + levels
        self.output_names = list(dict.fromkeys(column.output for column in self.columns))
        """Those that `run` must give."""
        choices = {j: kind for j, kind in enumerate(kinds) if isinstance(kind, Choice)}
        self.choice_labels = {j: kind.options for j, kind in choices.items()}
        self.choice_orders = {j: kind.order for j, kind in choices.items() if kind.order}
        self.variable_steps = {j: kind.steps for j, kind in enumerate(kinds) if kind.steps}
        self.log_scaled = frozenset(j for j, k in enumerate(kinds) if getattr(k, "log", False))
        for j in self.log_scaled:
            mean = math.sqrt(self.lower[j]) * math.sqrt(self.upper[j])
            mean = round(mean) if self.integers[j] else mean
            self.start[j] = np.clip(mean, self.lower[j], self.upper[j])
        self._middle = self.start.copy()
        self.variable_conditions = self._conditions()
        self.restrictions = Restrictions(self, self.unpack, inequalities, equalities)
        self._is_restricted = bool(self.variable_conditions or self.restrictions.rules)
        self.given_start = {} if start is None else start
        self._start_at(self.given_start)

    @property
    def value_names(self) -> list[str]:
        limits = (f"the limit on {column.output}" for column in self.columns[self.n_obj :])
        return [*self.objective_names, *limits]

    @property
    def constraint_columns(self) -> Sequence[Column]:
        return self.columns[self.n_obj :]

    @property
    def resting_values(self) -> Array:
        return self._middle

    def nearest_designs(self, X: Array) -> Array:
        return self.restrictions.nearest(X) if self._is_restricted else X

    def roughly_nearest_designs(self, X: Array, centre: Array) -> tuple[Array, NDArray[np.bool_]]:
        return self.restrictions.roughly_nearest(X, centre)

    def are_designs(self, X: Array) -> NDArray[np.bool_]:
        rows = super().are_designs(X)
        if self._is_restricted:
            rows[rows] = self.restrictions.allows(X[rows])
        return rows

    def count_designs(self) -> float:
        vectors = super().count_designs()
        return self.restrictions.count(vectors) if self._is_restricted else vectors

    @property
    def has_design_constraints(self) -> bool:
        return bool(self.restrictions.rules)

    def unpack(self, x: ArrayLike) -> dict[str, Any]:
        """A design as `run` gets it: floats, ints and the options themselves, where they exist."""
        vector = as_array(x, "x", ndim=1)
        if len(vector) != self.n_var:
            raise InputError(f"x has {len(vector)} numbers for {self.n_var} variables.")
        design: dict[str, Any] = {}
        values = vector.tolist()
        for j, (name, kind) in enumerate(self.variables.items()):
            value = values[j]
            if steps := self.variable_steps.get(j):
                design[name] = steps.value(value)
            elif not isinstance(kind, Choice):
                design[name] = value if isinstance(kind, Real) else round(value)
            elif 0 <= round(value) <= kind.upper:
                design[name] = kind.options[round(value)]
            else:
                raise InputError(f"{name!r} has no option of the index {value:g}.")
        if self.variable_conditions:
            for j in np.flatnonzero(absent(self.variable_conditions, vector.round())).tolist():
                del design[self.variable_names[j]]
        return design

    def evaluate(self, X: Array) -> Array:
        return np.array([self.values(self.outputs(x)) for x in X]).reshape(len(X), self.n_values)

    def outputs(self, x: Array) -> dict[str, Any]:
        """Of one call."""
        if self.run is None:
            raise ModelError("This Simulation has no run function, so it needs moframe.Search.")
        return self.checked(self.run(**self.unpack(x)))

    def checked(self, result: Any) -> dict[str, Any]:
        """What `run` has returned: the needed outputs as floats, and further ones as plain data."""
        if not hasattr(result, "keys"):
            found = "None" if result is None else f"a {type(result).__name__}"
            raise InputError(f"The outputs must be a dictionary, not {found}.")
        outputs = dict(result)
        lacking = [name for name in self.output_names if outputs.get(name) is None]
        needed = {
            name: math.nan if name in lacking else _number(outputs[name], name)
            for name in self.output_names
        }
        if lacking and not self.breaks_limit(needed):
            given = listed(repr(name) for name in outputs if name not in lacking) or "none"
            raise InputError(f"The output {lacking[0]!r} is missing; the outputs are {given}.")
        further = {str(name): plain(value) for name, value in outputs.items() if name not in needed}
        return needed | further

    def breaks_limit(self, outputs: Mapping[str, float]) -> bool:
        """By these outputs alone. The others may then be skipped, as the design is infeasible."""
        values = self.values({name: outputs.get(name, math.nan) for name in self.output_names})
        return bool(breaks_inequality(self, values))

    def values(self, outputs: Mapping[str, float]) -> Array:
        """A row of `evaluate`."""
        return np.array([sign * (outputs[name] - offset) for name, sign, offset in self.columns])

    def _conditions(self) -> Conditions:
        designs, found = Designs(self), dict[int, dict[int, tuple[float, ...]]]()
        for j, (name, kind) in enumerate(self.variables.items()):
            if not isinstance(kind.when, Mapping | None):
                raise InputError(f"when of {name!r} must be like {{'kernel': ['rbf']}}.")
            for parent, given in (kind.when or {}).items():
                try:
                    i = index_of(parent, self.variable_names, "variable")
                    found.setdefault(j, {})[i] = self._values_in_x(designs, i, given)
                except InputError as error:
                    raise InputError(f"In when of {name!r}: {error}") from None
        try:
            return {j: found[j] for j in TopologicalSorter(found).static_order() if j in found}
        except CycleError as error:
            names = listed(repr(self.variable_names[j]) for j in error.args[1][1:])
            raise InputError(f"By their when, {names} would exist only under themselves.") from None

    def _values_in_x(self, designs: Designs, j: int, given: object) -> tuple[float, ...]:
        """Of one value of a discrete variable, or of a list of them."""
        name, options = self.variable_names[j], designs.options.get(j)
        if not self.integers[j]:
            raise InputError(f"{name!r} is continuous, and must be a Choice or an Integer.")
        is_option = isinstance(given, tuple) and options and options.index(given) is not None
        several = isinstance(given, list | tuple | set | range) and not is_option
        values = sorted(float(designs.value(j, cell)) for cell in (given if several else [given]))  # type: ignore[attr-defined]
        if not any(self.lower[j] <= value <= self.upper[j] for value in values):
            raise InputError(f"{name!r} never has any of the values {given!r}.")
        return tuple(values)

    def _start_at(self, start: Mapping[str, object]) -> None:
        if not isinstance(start, Mapping):
            raise InputError(f"start must be a dictionary of variables, not {start!r}.")
        designs = Designs(self)
        for name, cell in start.items():
            j = index_of(name, self.variable_names, "variable")
            self.start[j] = designs.value(j, cell)
        if fault := designs.outside(self.start):
            raise InputError(f"In start, {fault}")
        is_whole_design = start.keys() >= self.unpack(self.start).keys()
        if is_whole_design and (broken := self.restrictions.broken(self.start)):
            raise InputError(f"start breaks {listed(broken)}.")
        if self._is_restricted:
            self.start = self.restrictions.first_design(self.start)


def _variables(given: Mapping[str, Variable]) -> dict[str, Variable]:
    if not (isinstance(given, Mapping) and given):
        raise InputError("variables must be a dictionary of one or more, each under its name.")
    for name, kind in given.items():
        if not (isinstance(name, str) and isinstance(kind, Variable)):
            raise InputError(
                f"The variable {name!r} needs a text as its name, and moframe's Real, Integer or "
                f"Choice as its kind, not {kind!r}."
            )
    return dict(given)


def _names(given: Sequence[str], what: str) -> Sequence[str]:
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, Sequence) and all(isinstance(name, str) for name in names)):
        raise InputError(f"{what} must be a list of the names of outputs, not {given!r}.")
    return names


def _constraints(limits: Limits) -> tuple[list[Column], list[Column]]:
    """The inequalities and the equalities."""
    if not (isinstance(limits, Mapping) and all(isinstance(name, str) for name in limits)):
        raise InputError("limits must be a dictionary of (floor, ceiling) by an output's name.")
    inequalities, equalities = [], []
    for name, pair in limits.items():
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(f"The limit on {name!r} must be (floor, ceiling), not {pair!r}.")
        floor, ceiling = (
            open_side if side is None else number(side, f"A limit on {name}")
            for side, open_side in zip(pair, (-math.inf, math.inf), strict=True)
        )
        if not (floor <= ceiling and floor < math.inf and ceiling > -math.inf):
            raise InputError(f"No value of {name!r} lies within its limit {pair!r}.")
        if floor == ceiling:
            equalities.append(Column(name, 1.0, floor))
        else:
            sides = Column(name, -1.0, floor), Column(name, 1.0, ceiling)
            inequalities += [side for side in sides if math.isfinite(side.offset)]
    return inequalities, equalities


def _number(value: Any, name: str) -> float:
    try:
        return float(real_numbers(np.asarray(value), name).item())
    except (TypeError, ValueError):
        raise InputError(f"The output {name!r} must be one number, not {value!r}.") from None
