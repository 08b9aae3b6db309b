"""Make a problem, scalarization or solver from its name and options."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from os import PathLike
from typing import Any, cast

from moframe.errors import InputError, PluginError, unknown_name
from moframe.problems.base import Problem
from moframe.problems.from_pymoo import from_pymoo
from moframe.registry.catalogue import installed
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver


def as_problem(given: object) -> Problem:
    """A moframe or pymoo problem, a model of a library such as Pyomo, or a model's file."""
    if isinstance(given, str | PathLike):
        given = from_file(str(given), {}) or given
    problem = given if isinstance(given, Problem) else from_pymoo(given) or adapted(given)
    if not isinstance(problem, Problem):
        kind = type(given).__name__
        raise InputError(
            "problem must be a moframe or pymoo Problem, a Pyomo, PuLP, linopy or gurobipy model, "
            f"or an MPS or LP file, not a {kind}."
        )
    if not hasattr(problem, "n_obj"):
        raise InputError(f"{type(problem).__name__}.__init__ must call super().__init__(n_var=…).")
    return problem


def from_file(name: str, options: Mapping[str, Any]) -> object:
    """The problem in a file of a kind that some plugin reads, or else None."""
    for ending in installed().claims("reader"):
        if name.lower().endswith(ending):
            return make("reader", ending, {**options, "file": name})
    return None


def adapted(given: object) -> object:
    """What an adapter makes of another library's object, or None if there is none."""
    catalogue = installed()
    for base in type(given).__mro__:
        if (name := f"{base.__module__}.{base.__qualname__}") in catalogue.claims("adapter"):
            return catalogue.find("adapter", name).factory(given)
    return None


def get_problem(name: str, /, **options: Any) -> Problem:
    """Make an installed problem by its name, as in `get_problem("lasso", A=A, b=b)`.

    `moframe plugins` lists the names, such as "linear", "cvxpy", "pymoo" and the regressions.
    """
    return cast("Problem", make("problem", name, options))


def get_scalarization(name: str, /, **options: Any) -> Scalarization:
    """Make an installed scalarization by its name, such as "weighting" or "chebyshev"."""
    return cast("Scalarization", make("scalarization", name, options))


def get_solver(name: str, /, **options: Any) -> Solver | PopulationSolver:
    """Make an installed solver by its name, as in `get_solver("nfda", tol=1e-6)`."""
    return cast("Solver | PopulationSolver", make("solver", name, options))


def get_part(kind: str, name: str, /, **options: Any) -> Any:
    """What a plugin has registered of another kind, such as a "loss" or a "penalty"."""
    return make(kind, name, options)


def names_of(kind: str) -> list[str]:
    """The names that plugins have registered of a kind, such as "solver" or "loss"."""
    return list(installed().claims(kind))


def options_of(kind: str, name: str) -> list[str]:
    """The names of the options that a registered solver, problem or other part takes."""
    return _options(installed().find(kind, name).factory)[0] or []


def make(kind: str, name: str, options: Mapping[str, Any]) -> object:
    factory = installed().find(kind, name).factory
    known, required = _options(factory)
    for option in options:
        if known is not None and option not in known:
            raise InputError(unknown_name(f"{name} option", option, known))
    for option in required:
        if option not in options:
            raise InputError(f"The {kind} {name!r} needs the option {option!r}.")
    made = factory(**options)
    wanted = {"reader": "Problem", "suite": "dict"}.get(kind, kind.capitalize())
    if not any(base.__name__.endswith(wanted) for base in type(made).__mro__):
        raise PluginError(f"The {kind} {name!r} makes a {type(made).__name__}, not a {wanted}.")
    return made


@cache
def _options(factory: Callable[..., Any]) -> tuple[list[str] | None, list[str]]:
    """The options that a factory knows, or None for any, and those that it requires."""
    parameters = inspect.signature(factory).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    known, required = [p.name for p in named], [p.name for p in named if p.default is p.empty]
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters) else known, required
