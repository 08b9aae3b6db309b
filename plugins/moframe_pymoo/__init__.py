"""pymoo's evolutionary algorithms as solvers, its catalogue of problems, and our search for it."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import moframe as mf
from moframe_pymoo.algorithms import MOEAD, NSGA2, NSGA3, SMSEMOA, Algorithm
from moframe_pymoo.problems import SUITES, catalogue

__all__ = ["MOEAD", "NSGA2", "NSGA3", "SMSEMOA", "Algorithm", "SurrogateSearch"]


def __getattr__(name: str) -> Any:
    """Every plugin is loaded for every run, so pymoo waits until it is needed."""
    if name != "SurrogateSearch":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.surrogate").SurrogateSearch


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"pymoo": catalogue}


@mf.hookimpl
def moframe_suites() -> dict[str, Callable[..., dict[str, mf.Case]]]:
    return {f"pymoo:{family.__name__}": family for family in SUITES}


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.PopulationSolver]]:
    return {"nsga2": NSGA2, "nsga3": NSGA3, "sms-emoa": SMSEMOA, "moead": MOEAD}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[[Any], mf.PopulationSolver]]:
    return {"pymoo.core.algorithm.Algorithm": Algorithm}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"pymoo": lambda: catalogue("bnh")}
