"""pymoo's evolutionary algorithms as solvers, and its catalogue of problems."""

from collections.abc import Callable
from typing import Any

import moframe as mf
from moframe_pymoo.algorithms import MOEAD, NSGA2, NSGA3, SMSEMOA, Algorithm

__all__ = ["MOEAD", "NSGA2", "NSGA3", "SMSEMOA", "Algorithm"]


def catalogue(name: str, **options: Any) -> mf.Problem:
    """A problem from pymoo's catalogue, by its name there."""
    from pymoo.problems import get_problem

    try:
        source = get_problem(name, **options)
    except Exception as error:  # pymoo raises a plain Exception for an unknown name
        raise mf.InputError(f"pymoo cannot make the problem {name!r}: {error}") from None
    if ignored := sorted(
        options.keys() & source.data.keys()
    ):  # where pymoo puts what it does not know
        raise mf.InputError(f"pymoo's {name!r} has no option {ignored[0]!r}.")
    return mf.as_problem(source)


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"pymoo": catalogue}


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.PopulationSolver]]:
    return {"nsga2": NSGA2, "nsga3": NSGA3, "sms-emoa": SMSEMOA, "moead": MOEAD}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[[Any], mf.PopulationSolver]]:
    return {"pymoo.core.algorithm.Algorithm": Algorithm}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"pymoo": lambda: catalogue("bnh")}
