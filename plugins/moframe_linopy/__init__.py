"""Models written in linopy, such as those of PyPSA's networks. linopy is an extra."""

from collections.abc import Callable
from typing import Any

import moframe as mf
from moframe_algebraic import needing


def linopy(model: Any, objectives: object = None, maximize: object = None) -> mf.Problem:
    """A linopy model. Its `objectives` are expressions, "objective", or names of constraints."""
    with needing("linopy"):
        from moframe_linopy.translation import LinopyTranslation
    return LinopyTranslation(model, objectives, maximize).problem()


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"linopy": linopy}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[..., mf.Problem]]:
    return {"linopy.model.Model": linopy}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"linopy": _example}


def _example() -> mf.Problem:
    with needing("linopy"):
        from linopy import Model

    model = Model()
    coal, wind = (model.add_variables(0, 4, name=name) for name in ("coal", "wind"))
    model.add_constraints(3 * coal + 2 * wind >= 8)
    return linopy(model, {"cost": 4 * coal + 5 * wind, "co2": 9 * coal + wind})
