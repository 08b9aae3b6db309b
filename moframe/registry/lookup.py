"""Make a problem, scalarization or solver from its name and options."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, cast

from moframe.errors import InputError, PluginError, unknown_name
from moframe.problems.base import Problem
from moframe.registry.catalogue import installed
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver


def get_problem(name: str, /, **options: Any) -> Problem:
    return cast("Problem", make("problem", name, options))


def get_scalarization(name: str, /, **options: Any) -> Scalarization:
    return cast("Scalarization", make("scalarization", name, options))


def get_solver(name: str, /, **options: Any) -> Solver | PopulationSolver:
    return cast("Solver | PopulationSolver", make("solver", name, options))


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
    if not any(base.__name__.endswith(kind.capitalize()) for base in type(made).__mro__):
        raise PluginError(
            f"The {kind} {name!r} makes a {type(made).__name__}, not a {kind.capitalize()}."
        )
    return made


@cache
def _options(factory: Callable[..., Any]) -> tuple[list[str] | None, list[str]]:
    """The options that a factory knows, or None for any, and those that it requires."""
    parameters = inspect.signature(factory).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    known, required = [p.name for p in named], [p.name for p in named if p.default is p.empty]
    return None if any(p.kind is p.VAR_KEYWORD for p in parameters) else known, required
