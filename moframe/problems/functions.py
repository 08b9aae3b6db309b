"""A problem from plain Python functions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.inputs import Array
from moframe.problems.base import Problem
from moframe.problems.differences import affine_gradient, convex_subgradient

Function: TypeAlias = Callable[[Array], float]
Gradient: TypeAlias = Callable[[Array], ArrayLike]


class FunctionProblem(Problem):
    """Each function takes one x and returns a number; each gradient returns a subgradient.

    Constraints that come without gradients are differentiated numerically.
    """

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
        objective_names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
    ) -> None:
        self._functions = [
            *_functions(objectives, "objectives"),
            *_functions(inequalities, "inequalities"),
            *_functions(equalities, "equalities"),
        ]
        super().__init__(
            n_var=n_var,
            n_obj=len(objectives),
            n_ieq_constr=len(inequalities),
            n_eq_constr=len(equalities),
            lower=lower,
            upper=upper,
            start=start,
            convex=convex,
            objective_names=objective_names,
            variable_names=variable_names,
        )
        self._gradients: list[Gradient] = []
        if gradients is None:
            return
        if inequality_gradients is None:
            inequality_gradients = [convex_subgradient(g, self) for g in inequalities]
        self._gradients = [
            *_functions(gradients, "gradients", len(objectives)),
            *_functions(inequality_gradients, "inequality_gradients", len(inequalities)),
            *(affine_gradient(h, self) for h in equalities),
        ]

    @property
    def has_subgradients(self) -> bool:
        return bool(self._gradients)

    def evaluate(self, X: Array) -> Array:
        rows = [[self._call(f, x, size=1) for f in self._functions] for x in np.asarray(X, float)]
        return np.reshape(rows, (len(X), self.n_values))

    def jacobian(self, x: Array) -> Array:
        return np.array([self._call(g, x, size=self.n_var) for g in self._gradients])

    @staticmethod
    def _call(function: Gradient, x: Array, size: int) -> Array:
        result = function(x.copy())  # a copy, in case the function changes its argument
        array = np.array(result, dtype=float).ravel()
        if result is None or array.size != size:
            name = getattr(function, "__name__", repr(function))
            found = "None" if result is None else array.size
            raise InputError(f"{name} must return {size} number(s), but returned {found}.")
        return array


def _functions(given: Sequence[Gradient], name: str, count: int | None = None) -> list[Gradient]:
    if not isinstance(given, Sequence) or not all(map(callable, given)):
        raise InputError(f"{name} must be a list of functions.")
    if count is not None and len(given) != count:
        raise InputError(f"{name} has {len(given)} function(s), but needs {count}.")
    return list(given)
