"""A black box with named variables, of which one call gives every output."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, ModelError, unknown_name
from moframe.problems.base import Column, Problem
from moframe.problems.outputs import real_numbers
from moframe.problems.variables import Choice, Designs, Real, Variable, number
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
        start: Values at which some variables begin.
    """

    _elementwise = True

    def __init__(
        self,
        run: Callable[..., Mapping[str, Any]] | None,
        variables: Mapping[str, Variable],
        *,
        minimize: Sequence[str] = (),
        maximize: Sequence[str] = (),
        limits: Limits | None = None,
        start: Mapping[str, object] | None = None,
    ) -> None:
        if not (run is None or callable(run)):
            raise InputError(f"run must be a function, not {run!r}.")
        self.run, self.variables = run, _variables(variables)
        goals = [Column(name, 1.0) for name in _names(minimize, "minimize")]
        goals += [Column(name, -1.0) for name in _names(maximize, "maximize")]
        names, kinds = [goal.output for goal in goals], list(self.variables.values())
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The objective {twice[0]!r} is named twice.")
        inequalities, equalities = _constraints({} if limits is None else limits)
        super().__init__(
            n_var=len(kinds),
            n_obj=len(goals),
            n_ieq_constr=len(inequalities),
            n_eq_constr=len(equalities),
            lower=[kind.lower for kind in kinds],
            upper=[kind.upper for kind in kinds],
            integers=[not isinstance(kind, Real) for kind in kinds],
            maximize=[goal.sign < 0 for goal in goals],
            objective_names=names,
            variable_names=list(self.variables),
        )
        self.columns = goals + inequalities + equalities
        self.output_names = list(dict.fromkeys(column.output for column in self.columns))
        """Those that `run` must give."""
        self.choice_labels = {j: k.options for j, k in enumerate(kinds) if isinstance(k, Choice)}
        self.log_scaled = frozenset(j for j, k in enumerate(kinds) if isinstance(k, Real) and k.log)
        for j in self.log_scaled:
            mean = math.sqrt(self.lower[j]) * math.sqrt(self.upper[j])
            self.start[j] = np.clip(mean, self.lower[j], self.upper[j])
        if start is not None:
            self._start_at(start)

    @property
    def value_names(self) -> list[str]:
        limits = (f"the limit on {column.output}" for column in self.columns[self.n_obj :])
        return [*self.objective_names, *limits]

    @property
    def constraint_columns(self) -> Sequence[Column]:
        return self.columns[self.n_obj :]

    def unpack(self, x: ArrayLike) -> dict[str, Any]:
        """A design as `run` gets it: floats, ints, and the options themselves."""
        vector = as_array(x, "x", ndim=1)
        if len(vector) != self.n_var:
            raise InputError(f"x has {len(vector)} numbers for {self.n_var} variables.")
        design: dict[str, Any] = {}
        for (name, kind), value in zip(self.variables.items(), vector.tolist(), strict=True):
            design[name] = value if isinstance(kind, Real) else round(value)
            if isinstance(kind, Choice):
                if not 0 <= design[name] <= kind.upper:
                    raise InputError(f"{name!r} has no option of the index {value:g}.")
                design[name] = kind.options[design[name]]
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
        needed = {}
        for name in self.output_names:
            if name not in outputs:
                given = listed(map(repr, outputs)) or "none"
                raise InputError(f"The output {name!r} is missing; the outputs are {given}.")
            needed[name] = _number(outputs.pop(name), name)
        return needed | {str(name): plain(value) for name, value in outputs.items()}

    def values(self, outputs: Mapping[str, float]) -> Array:
        """A row of `evaluate`."""
        return np.array([sign * (outputs[name] - offset) for name, sign, offset in self.columns])

    def _start_at(self, start: Mapping[str, object]) -> None:
        if not isinstance(start, Mapping):
            raise InputError(f"start must be a dictionary of variables, not {start!r}.")
        designs = Designs(self)
        for name, cell in start.items():
            if name not in self.variables:
                raise InputError(unknown_name("variable", str(name), self.variables))
            j = self.variable_names.index(name)
            self.start[j] = designs.value(j, cell)
        if fault := designs.outside(self.start):
            raise InputError(f"In start, {fault}")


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
