"""Make a problem, scalarization or solver from its name and options."""

from __future__ import annotations

import inspect
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from moframe.errors import InputError, unknown_name
from moframe.registry.catalogue import installed

if TYPE_CHECKING:
    from moframe import Problem, Scalarization, Solver

_signature = cache(inspect.signature)


def get_problem(name: str, /, **options: Any) -> Problem:
    return cast("Problem", _make("problem", name, options))


def get_scalarization(name: str, /, **options: Any) -> Scalarization:
    return cast("Scalarization", _make("scalarization", name, options))


def get_solver(name: str, /, **options: Any) -> Solver:
    return cast("Solver", _make("solver", name, options))


def _make(kind: str, name: str, options: dict[str, Any]) -> object:
    factory = installed().find(kind, name).factory
    signature = _signature(factory)
    known = signature.parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for option in options:
            if option not in known:
                raise InputError(unknown_name(f"{name} option", option, known))
    try:
        signature.bind(**options)
    except TypeError as error:
        raise InputError(f"The {kind} {name!r} is {error}.") from None
    return factory(**options)
