"""A problem from plain Python functions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, ModelError
from moframe.problems.base import Problem
from moframe.problems.differences import subgradients
from moframe.problems.outputs import real_numbers, truth_values
from moframe.support.inputs import Array

Function: TypeAlias = Callable[[Array], float]
Gradient: TypeAlias = Callable[[Array], ArrayLike]


class FunctionProblem(Problem):
    """Each function takes one x and returns a number; each gradient returns a subgradient.

    Constraints that come without gradients are differentiated numerically.
    """

    _elementwise = True

    def __init__(
        self,
        objectives: Sequence[Function],
        n_var: int,
        *,
        gradients: Sequence[Gradient] | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        inequalities: Sequence[Function] = (),
        inequality_gradients: Sequence[Gradient] | None = None,
        equalities: Sequence[Function] = (),
        start: ArrayLike | None = None,
        convex: bool = False,
        integers: ArrayLike = False,
        maximize: ArrayLike = False,
        objective_names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
    ) -> None:
        goals = _guarded(objectives, "objectives", size=1)
        below = _guarded(inequalities, "inequalities", size=1)
        zero = _guarded(equalities, "equalities", size=1)
        self._functions = goals + below + zero
        super().__init__(
            n_var=n_var,
            n_obj=len(objectives),
            n_ieq_constr=len(inequalities),
            n_eq_constr=len(equalities),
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
        self._gradients = _guarded(gradients, "gradients", n_var, count=len(goals))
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

    def evaluate(self, X: Array) -> Array:
        values = np.empty((len(X), len(self._functions)))
        for row, x in zip(values, np.asarray(X, float), strict=True):
            np.concatenate([function(x) for function in self._functions], out=row)
        values *= self._signs
        return values

    def jacobian(self, x: Array) -> Array:
        given = [g(x) * sign for g, sign in zip(self._gradients, self._signs, strict=False)]
        lacking = range(len(given), self.n_values)
        return np.array(given + subgradients(self, x, lacking) if lacking else given)


def _guarded(
    given: Sequence[Gradient], name: str, size: int, count: int | None = None
) -> list[Callable[[Array], Array]]:
    if not isinstance(given, Sequence) or not all(map(callable, given)):
        raise InputError(f"{name} must be a list of functions.")
    if count is not None and len(given) != count:
        raise InputError(f"{name} has {len(given)} function(s), but needs {count}.")
    return [partial(_call, function, f"{name}[{i}]", size) for i, function in enumerate(given)]


def _call(function: Gradient, name: str, size: int, x: Array) -> Array:
    result = function(x.copy())  # a copy, in case the function changes its argument
    array = np.asarray(result)
    if array.dtype == bool and "equalities" in name:
        raise ModelError(truth_values(name))
    if result is None or array.size != size:
        found = "None" if result is None else array.size
        raise InputError(f"{name} must return {size} number(s), but returned {found}.")
    return real_numbers(array, name).ravel()
