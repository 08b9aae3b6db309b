"""A problem from plain Python functions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, ModelError
from moframe.problems.base import Problem
from moframe.problems.differences import subgradients
from moframe.problems.outputs import real_numbers, truth_values
from moframe.support.inputs import Array

Function: TypeAlias = Callable[[Array], ArrayLike]
Functions: TypeAlias = Function | Sequence[Function]


class FunctionProblem(Problem):
    """A problem made of Python functions, each of which takes one design x.

    Example:
        FunctionProblem([lambda x: x @ x, lambda x: (x - 1) @ (x - 1)], n_var=3, convex=True)

    Args:
        objectives: A function for each objective, or one that returns all `n_obj` of them.
        n_var: The number of variables.
        gradients: Their gradients or subgradients. The default is finite differences.
        lower, upper: Bounds, as a number or one for each variable.
        inequalities, equalities: Functions g and h, for g(x) <= 0 and h(x) = 0. They may
            return vectors.
        inequality_gradients: Their subgradients, or Jacobians.
        start: Where to begin. It need not be feasible.
        convex: A promise that the problem is convex. It is then solved, and not searched.
        integers, maximize: True or False for each variable, and for each objective.
        objective_names, variable_names: For tables, plots and `Front.where`.
    """

    _elementwise = True
    _measured = False

    def __init__(
        self,
        objectives: Functions,
        n_var: int,
        *,
        n_obj: int | None = None,
        gradients: Functions | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        inequalities: Functions = (),
        inequality_gradients: Functions | None = None,
        equalities: Functions = (),
        start: ArrayLike | None = None,
        convex: bool = False,
        integers: ArrayLike = False,
        maximize: ArrayLike = False,
        objective_names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
    ) -> None:
        goals = _listed(objectives, "objectives")
        if n_obj is None and callable(objectives):
            raise InputError("Give n_obj with one function for all objectives.")
        n_obj = len(goals) if n_obj is None else n_obj
        if len(goals) not in (1, n_obj):
            raise InputError(f"objectives has {len(goals)} functions, but n_obj is {n_obj!r}.")
        below = _guarded(inequalities, "inequalities", size=1)
        zero = _guarded(equalities, "equalities", size=1)
        self._functions = _guarded(goals, "objectives", n_obj if len(goals) == 1 else 1)
        self._functions += below + zero
        super().__init__(
            n_var=n_var,
            n_obj=n_obj,
            n_ieq_constr=len(below),
            n_eq_constr=len(zero),
            lower=lower,
            upper=upper,
            start=start,
            convex=convex,
            integers=integers,
            maximize=maximize,
            objective_names=objective_names,
            variable_names=variable_names,
        )
        self._signs = np.append(self.signs, np.ones(len(below) + len(zero)))
        self._exact = inequality_gradients is not None or not below
        self._gradients: list[Callable[[Array], Array]] = []
        if gradients is None:
            return
        if len(slopes := _listed(gradients, "gradients")) == 1 and (
            callable(gradients) or len(goals) == 1
        ):
            self._gradients = _guarded(slopes, "gradients", n_var, rows=n_obj)
        else:
            self._gradients = _guarded(slopes, "gradients", n_var, count=n_obj)
        if inequality_gradients is not None:
            self._gradients += _guarded(
                inequality_gradients, "inequality_gradients", n_var, count=len(below)
            )

    @property
    def has_subgradients(self) -> bool:
        return bool(self._gradients)

    @property
    def proves_by_cuts(self) -> bool:
        return super().proves_by_cuts and self._exact

    @property
    def lengths_unknown(self) -> bool:
        """Whether each constraint function is only presumed to return one number."""
        own = getattr(self.evaluate, "__func__", None) is FunctionProblem.evaluate
        return self.n_values > self.n_obj and own and not self._measured

    def with_lengths(self, inequalities: int, equalities: int) -> "FunctionProblem":
        """A copy whose constraint functions return so many numbers in all."""
        sized = copy(self)
        sized.n_ieq_constr, sized.n_eq_constr, sized._measured = inequalities, equalities, True
        sized._signs = np.append(self.signs, np.ones(inequalities + equalities))
        return sized

    def measure(self, x: Array) -> tuple[Array, tuple[int, int]]:
        """While the lengths are unknown: `evaluate` of one design, and the lengths there."""
        parts = [function(x) for function in self._functions]
        values = np.concatenate(parts)
        values[: self.n_obj] *= self.signs
        equalities = sum(map(len, parts[len(parts) - self.n_eq_constr :]))
        return values[None], (len(values) - self.n_obj - equalities, equalities)

    def measured(self) -> "FunctionProblem":
        """For use outside a run. It calls the constraints at the start, and no objective."""
        if self.lengths_unknown:
            constraints, k = self._functions[self.n_obj - self.n_values :], self.n_ieq_constr
            with suppress(Exception), np.errstate(all="ignore"):  # they may fail just there
                lengths = [len(function(self.start)) for function in constraints]
                return self.with_lengths(sum(lengths[:k]), sum(lengths[k:]))
        return self

    def evaluate(self, X: Array) -> Array:
        functions = self._functions
        rows = [np.concatenate([f(x) for f in functions]) for x in np.asarray(X, float)]
        values = np.array(rows) if rows else np.empty((0, self.n_values))
        if values.shape[1] == len(self._signs):
            values *= self._signs
        else:
            values[:, : self.n_obj] *= self.signs
        return values

    def jacobian(self, x: Array) -> Array:
        slopes = [gradient(x) for gradient in self._gradients]
        given = np.concatenate(slopes or [np.empty(0)]).reshape(-1, self.n_var)
        given[: self.n_obj] *= self.signs[: len(given), None]
        # Given ones that are too few are an error, which differences must not cover up.
        first = self.n_obj + self.n_ieq_constr * self._exact if slopes else 0
        lacking = range(first, self.n_values)
        return np.vstack([given, *subgradients(self, x, lacking)]) if lacking else given


def _listed(given: Functions, name: str) -> Sequence[Function]:
    functions = [given] if callable(given) else given
    if not isinstance(functions, Sequence) or not all(map(callable, functions)):
        raise InputError(f"{name} must be a function or a list of functions.")
    return functions


def _guarded(
    given: Functions, name: str, size: int, count: int | None = None, **rows: Any
) -> list[Callable[[Array], Array]]:
    functions = _listed(given, name)
    if count is not None and len(functions) != count:
        raise InputError(f"{name} has {len(functions)} function(s), but needs {count}.")
    return [partial(_call, f, f"{name}[{i}]", size, **rows) for i, f in enumerate(functions)]


def _call(function: Function, name: str, size: int, x: Array, rows: int = 1) -> Array:
    """Flattened. A constraint, or its gradient, may have any number of rows of that size."""
    result = function(x.copy())  # a copy, in case the function changes its argument
    array = np.asanyarray(result)
    if type(array) is not np.ndarray:  # NumPy would read a masked value as 0
        array = np.asarray(np.ma.filled(array.astype(float), np.nan))
    if array.dtype == bool and "equalities" in name:
        raise ModelError(truth_values(name))
    if array.size != size and "equalit" in name:
        rows = array.size // size
    if result is None or array.size != rows * size:
        found = "None" if result is None else array.size
        raise InputError(
            f"{name} must return {rows * size or size} number(s), but returned {found}."
        )
    if rows > 1 and size > 1 and array.shape != (rows, size):
        raise InputError(f"{name} must return shape {(rows, size)}, but returned {array.shape}.")
    return real_numbers(array, name).ravel()
