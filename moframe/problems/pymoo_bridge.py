"""pymoo's problems as ours, and ours as pymoo's. Nothing here asks for a front, which downloads."""

import sys
from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.support.inputs import Array


def as_problem(given: object) -> Problem:
    if isinstance(given, Problem):
        return given
    pymoo = sys.modules.get("pymoo.core.problem")  # whoever has such a problem has imported it
    if pymoo and isinstance(given, pymoo.Problem):
        return FromPymoo(given)
    raise InputError(f"problem must be a moframe or pymoo Problem, not a {type(given).__name__}.")


class FromPymoo(Problem):
    """It offers no gradients: pymoo fills a missing one with infinity, or with zeros."""

    def __init__(self, source: Any) -> None:
        self.source = source
        variables = getattr(source, "vars", None)
        if variables is None:
            self._types = [source.vtype or float] * max(source.n_var, 0)
            lower, upper = source.xl, source.xu
        else:
            self._types = [_type_of(name, variable) for name, variable in variables.items()]
            bounds = np.array(
                [(0, 1) if v.vtype is bool else v.bounds for v in variables.values()], float
            )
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

    def evaluate(self, X: Array) -> Array:
        population: Any = np.array(X, dtype=self._types[0])  # a copy, which pymoo may change
        if self._names:
            named = list(zip(self._names, self._types, strict=True))
            rows = [{name: kind(x[j]) for j, (name, kind) in enumerate(named)} for x in X]
            population = np.array(rows, dtype=object)
        counts = {"F": self.n_obj, "G": self.n_ieq_constr, "H": self.n_eq_constr}
        wanted = [name for name, count in counts.items() if count]
        out = self.source.evaluate(population, return_values_of=wanted, return_as_dictionary=True)
        return np.column_stack([out[name] for name in wanted])


def _type_of(name: str, variable: Any) -> type:
    if variable.vtype not in (float, int, bool):
        raise InputError(f"The variable {name!r} is a choice; number its options as an Integer.")
    return variable.vtype  # type: ignore[no-any-return]


def to_pymoo(problem: Problem, box: tuple[Array, Array] | None = None) -> Any:
    """A pymoo Problem, in which every objective is minimized.

    Its bounds are `box`, or the problem's own box, which holds the whole front.
    """
    from pymoo.core.problem import Problem as PymooProblem

    problem = as_problem(problem)
    lower, upper = problem.box() if box is None else box
    if not np.isfinite([lower, upper]).all():
        raise InputError("pymoo's algorithms need a finite lower and upper bound on each variable.")

    class ToPymoo(PymooProblem):  # type: ignore[misc]
        def _evaluate(self, X: Array, out: dict[str, Array], *_: object, **__: object) -> None:
            X = np.asarray(X, dtype=float)
            out |= pymoo_outputs(
                problem, problem.evaluate(np.where(problem.integers, X.round(), X))
            )

    return ToPymoo(
        n_var=problem.n_var,
        n_obj=problem.n_obj,
        n_ieq_constr=problem.n_ieq_constr,
        n_eq_constr=problem.n_eq_constr,
        xl=lower,
        xu=upper,
        vtype=int if problem.integers.all() else float,
    )


def pymoo_outputs(problem: Problem, values: Array) -> dict[str, Array]:
    """F, G and H. In pymoo's sorting NaN would dominate, so an undefined row becomes the worst."""
    values = np.where(np.isfinite(values).all(axis=1, keepdims=True), values, 1e100)
    parts = np.split(values, [problem.n_obj, problem.n_obj + problem.n_ieq_constr], axis=1)
    return {name: part for name, part in zip("FGH", parts, strict=True) if part.size}
