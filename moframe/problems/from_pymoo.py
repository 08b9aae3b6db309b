"""pymoo's problems as ours, with their true fronts where pymoo need not download those."""

import inspect
import sys
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np

from moframe.errors import InputError, ModelError
from moframe.problems.base import Problem
from moframe.problems.outputs import real_numbers, truth_values
from moframe.support.inputs import Array
from moframe.support.labels import Options
from moframe.support.lattice import lattice
from moframe.support.overlay import overlay

SIZE = 1000  # points; pymoo's own default of 100 is too coarse to measure distances by
HOOK = "_calc_pareto_front"  # which pymoo's guide has each problem define
NO_FORMULA = {"Remote", "load_pareto_front_from_file", "_calc_pareto_set_interior"}
"""What a hook refers to if it downloads its front, or draws a random sample in its place."""


def from_pymoo(given: object) -> "FromPymoo | None":
    pymoo = sys.modules.get("pymoo.core.problem")  # whoever has such a problem has imported it
    return FromPymoo(given) if pymoo and isinstance(given, pymoo.Problem) else None


class FromPymoo(Problem):
    """A pymoo problem, which is its `source`.

    It offers no gradients: pymoo fills a missing one with infinity, or with zeros.
    """

    def __init__(self, source: Any) -> None:
        self.source = source
        variables = getattr(source, "vars", None)
        if variables is None:
            self._types = [source.vtype or float] * max(source.n_var, 0)
            lower, upper = source.xl, source.xu
        else:
            declared = list(variables.values())
            choices = {j: tuple(v.options) for j, v in enumerate(declared) if _is_choice(v)}
            if choices:
                self.choice_labels = choices
            self._types = [_type_of(name, variable) for name, variable in variables.items()]
            bounds = np.array(list(map(_bounds_of, declared)), float)
            lower, upper = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds).T
        kinds = [np.dtype(kind).kind for kind in self._types]
        if variables is None and set(kinds) == {"b"}:
            lower, upper = 0, 1
        if not set(kinds) <= set("fiub"):
            raise InputError(f"Variables must be numbers, not of vtype {source.vtype!r}.")
        super().__init__(
            n_var=source.n_var,
            n_obj=source.n_obj,
            n_ieq_constr=source.n_ieq_constr,
            n_eq_constr=source.n_eq_constr,
            lower=lower,
            upper=upper,
            integers=[kind != "f" for kind in kinds],
            variable_names=None if variables is None else list(variables),
        )
        self._names = None if variables is None else list(variables)

    @property
    def outputs(self) -> list[str]:
        """Which of pymoo's F, G and H it has."""
        counts = {"F": self.n_obj, "G": self.n_ieq_constr, "H": self.n_eq_constr}
        return [name for name, count in counts.items() if count]

    @property
    def _elementwise(self) -> bool:  # type: ignore[override]
        """Not if a runner of the user's evaluates a batch in parallel."""
        looped = type(self.source.elementwise_runner).__name__ == "LoopedElementwiseEvaluation"
        return bool(self.source.elementwise and looped)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker, which evaluates in a loop: pymoo's runners lose their pools in a pickle."""
        from pymoo.core.problem import LoopedElementwiseEvaluation

        source = copy(self.source)
        vars(source).update(vars(self.source), elementwise_runner=LoopedElementwiseEvaluation())
        return vars(self) | {"source": source}

    def reference_front(self) -> Array | None:
        """pymoo's `pareto_front`, where that is a formula."""
        return front_by_formula(self.source)

    def evaluate(self, X: Array) -> Array:
        out = self.call(self.decode(X), ["F", "G", "H"])  # pymoo's wrappers count on all three
        return np.column_stack([out[name] for name in self.outputs])

    def decode(self, X: Array) -> Any:
        """A copy of the designs in pymoo's form: of their own type, or as dictionaries."""
        if not self._names:
            return np.array(X, dtype=self._types[0])
        named = list(zip(self._names, self._types, strict=True))
        rows = [{name: kind(x[j]) for j, (name, kind) in enumerate(named)} for x in X]
        for j, labels in self.choice_labels.items():
            for row, x in zip(rows, X, strict=True):
                row[self._names[j]] = labels[round(x[j])]
        return np.array(rows, dtype=object)

    def encode(self, designs: Any) -> Array:
        """Designs in pymoo's form as rows of numbers."""
        if self._names and isinstance(designs[0], dict):
            designs = [[design[name] for name in self._names] for design in designs]
            for j, labels in self.choice_labels.items():
                options = Options(labels)
                for design in designs:
                    if (index := options.index(design[j])) is None:
                        raise InputError(f"{design[j]!r} is no option of {self._names[j]!r}.")
                    design[j] = index
        X = np.array(designs, dtype=float)
        return np.where(self.integers, X.round(), X)

    def call(self, designs: Any, wanted: list[str], *arguments: Any, **options: Any) -> Any:
        """The source's outputs by name, for designs in its own form."""
        return overlay(self.source, do=self._do).evaluate(
            designs, *arguments, return_values_of=wanted, return_as_dictionary=True, **options
        )

    def _do(self, *arguments: Any, **options: Any) -> Any:
        """pymoo's step before it turns True, False and None into numbers."""
        out = self.source.do(*arguments, **options)
        for name in self.outputs:
            if (array := np.asarray(out[name])).dtype == bool and name != "F":
                raise ModelError(truth_values(f'out["{name}"]'))
            if array.dtype == object:
                real_numbers(array, f'out["{name}"]')
        return out


def _is_choice(variable: Any) -> bool:
    return getattr(variable, "options", None) is not None


def _type_of(name: str, variable: Any) -> type:
    """In x, a choice is the index of its option."""
    if _is_choice(variable):
        return int
    if variable.vtype not in (float, int, bool):
        raise InputError(f"The variable {name!r} is neither a number nor a Choice with options.")
    return variable.vtype  # type: ignore[no-any-return]


def _bounds_of(variable: Any) -> Any:
    if _is_choice(variable):
        return 0, len(variable.options) - 1
    return (0, 1) if variable.vtype is bool else variable.bounds


def front_by_formula(source: Any) -> Array | None:
    owners = [kind for kind in type(source).__mro__ if HOOK in vars(kind)]
    if any(NO_FORMULA & set(inspect.unwrap(vars(kind)[HOOK]).__code__.co_names) for kind in owners):
        return None
    derived = type(source).__mro__[: type(source).__mro__.index(owners[0])]
    if any("_evaluate" in vars(kind) for kind in derived):
        return None  # the formula is that of another function
    if _has_other_bounds(source):
        return None
    directions = np.vstack([np.eye(source.n_obj), lattice(source.n_obj, SIZE - source.n_obj)])
    sizes = {"n_pareto_points": SIZE, "n_points": SIZE, "ref_dirs": directions}
    taken = inspect.signature(getattr(source, HOOK)).parameters
    options = {name: size for name, size in sizes.items() if name in taken}
    # pymoo raises a plain Exception where it has no formula for a problem's options.
    with np.errstate(all="ignore"), suppress(Exception):
        F = np.asarray(source.pareto_front(**options, use_cache=False, set_cache=False), float)
        F = F[np.isfinite(F).all(axis=1)]
        return F if len(F) and F.shape[1] == source.n_obj else None
    return None


def _has_other_bounds(source: Any) -> bool:
    """Whether one of pymoo's own problems has had its bounds changed since it was made."""
    if not type(source).__module__.startswith("pymoo."):
        return False
    taken = inspect.signature(type(source)).parameters
    with suppress(Exception):
        fresh = type(source)(**{k: getattr(source, k) for k in ("n_var", "n_obj") if k in taken})
        return fresh.n_var == source.n_var and not np.array_equal(fresh.bounds(), source.bounds())
    return False
