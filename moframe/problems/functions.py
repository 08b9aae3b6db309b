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
Guarded: TypeAlias = Callable[[Array], Array]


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
        noisy: Whether two calls at one design may differ. None spends one call to find out.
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
        noisy: bool | None = None,
    ) -> None:
        goals = _listed(objectives, "objectives")
        if n_obj is None and callable(objectives):
            raise InputError("Give n_obj with one function for all objectives.")
        n_obj = len(goals) if n_obj is None else n_obj
        if len(goals) not in (1, n_obj):
            raise InputError(f"objectives has {len(goals)} functions, but n_obj is {n_obj!r}.")
        below = _guarded(_listed(inequalities, "inequalities"), "inequalities", _constraint)
        zero = _guarded(_listed(equalities, "equalities"), "equalities", _constraint)
        size = n_obj if len(goals) == 1 else 1
        self._functions = _guarded(goals, "objectives", partial(_table, rows=1, width=size))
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
            noisy=noisy,
        )
        self._signs = np.append(self.signs, np.ones(len(below) + len(zero)))
        self._gradients: list[Guarded] = []
        if gradients is not None:
            slopes = _listed(gradients, "gradients")
            joint = len(slopes) == 1 and (callable(gradients) or len(goals) == 1)
            _require_count(slopes, "gradients", 1 if joint else n_obj)
            reader = partial(_table, rows=n_obj if joint else 1, width=n_var)
            self._gradients = _guarded(slopes, "gradients", reader)
        self._inequality_gradients: list[Guarded] = []
        if inequality_gradients is not None:
            slopes = _listed(inequality_gradients, "inequality_gradients")
            _require_count(slopes, "inequality_gradients", len(below))
            reader = partial(_table, rows=None, width=n_var)
            self._inequality_gradients = _guarded(slopes, "inequality_gradients", reader)

    @property
    def has_subgradients(self) -> bool:
        return bool(self._gradients)

    @property
    def proves_by_cuts(self) -> bool:
        return super().proves_by_cuts and bool(self._inequality_gradients or not self.n_ieq_constr)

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
        """The gradients that are given, and finite differences for the others."""
        k, unequal = self.n_obj, self.n_obj + self.n_ieq_constr
        lacking = [] if self._gradients else list(range(k))
        lacking += range(unequal if self._inequality_gradients else k, self.n_values)
        differences = subgradients(self, x, lacking) if lacking else []
        if self._gradients:
            objectives = np.concatenate([gradient(x) for gradient in self._gradients])
            rows = [objectives.reshape(k, -1) * self.signs[:, None]]
        else:
            rows, differences = differences[:k], differences[k:]
        rows += [gradient(x).reshape(-1, self.n_var) for gradient in self._inequality_gradients]
        rows += differences
        return rows[0] if len(rows) == 1 else np.vstack(rows)


def _listed(given: Functions, name: str) -> Sequence[Function]:
    functions = [given] if callable(given) else given
    if not isinstance(functions, Sequence) or not all(map(callable, functions)):
        raise InputError(f"{name} must be a function or a list of functions.")
    return functions


def _require_count(functions: Sequence[Function], name: str, count: int) -> None:
    if len(functions) != count:
        raise InputError(f"{name} has {len(functions)} function(s), but needs {count}.")


def _guarded(
    functions: Sequence[Function], name: str, read: Callable[[Any, str], Array]
) -> list[Guarded]:
    """The functions, each with a reader that checks its result and makes a flat array of it."""
    return [partial(_call, f, f"{name}[{i}]", read) for i, f in enumerate(functions)]


def _call(function: Function, name: str, read: Callable[[Any, str], Array], x: Array) -> Array:
    result = function(x.copy())  # a copy, in case the function changes its argument
    if result is None:
        raise InputError(f"{name} must return one or more number(s), but returned None.")
    array = np.asanyarray(result)
    if type(array) is not np.ndarray:  # NumPy would read a masked value as 0
        array = np.asarray(np.ma.filled(array.astype(float), np.nan))
    return read(array, name)


def _constraint(array: Any, name: str) -> Array:
    """Any number of values."""
    if array.dtype == bool:
        raise ModelError(truth_values(name))
    return real_numbers(array, name).ravel()


def _table(array: Any, name: str, *, rows: int | None, width: int) -> Array:
    """So many rows of this width, or any number of them."""
    rows = array.size // width if rows is None else rows
    if array.size != rows * width:
        wanted = rows * width or width
        raise InputError(f"{name} must return {wanted} number(s), but returned {array.size}.")
    if rows > 1 and width > 1 and array.shape != (rows, width):
        raise InputError(f"{name} must return shape {(rows, width)}, but returned {array.shape}.")
    return real_numbers(array, name).ravel()
