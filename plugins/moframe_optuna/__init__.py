"""Our search as one of Optuna's samplers, and Optuna's samplers as a solver.

Both need the extra `optuna`.
"""

from importlib import import_module
from typing import Any

import moframe as mf
from moframe_optuna.solver import Optuna

__all__ = ["Optuna", "Sampler"]


def __getattr__(name: str) -> Any:
    """Every plugin is loaded for every run, so Optuna waits until it is needed."""
    if name != "Sampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.sampler").Sampler


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.PopulationSolver]]:
    return {"optuna": Optuna}
