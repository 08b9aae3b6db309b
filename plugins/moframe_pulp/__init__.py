"""Models written in PuLP, which is an extra."""

from collections.abc import Callable, Mapping
from typing import Any

import moframe as mf
from moframe_algebraic import needing


def pulp(
    model: Any,
    objectives: object = None,
    maximize: object = None,
    variables: Mapping[str, Any] | None = None,
) -> mf.Problem:
    """A PuLP model. Its `objectives` are expressions, or names of its objective and constraints.

    `variables` has dictionaries or lists of its variables by name, for results by their index.
    """
    with needing("pulp"):
        from moframe_pulp.translation import PulpTranslation
    return PulpTranslation(model, objectives, maximize, variables or {}).problem()


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"pulp": pulp}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[..., mf.Problem]]:
    return {"pulp.pulp.LpProblem": pulp}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"pulp": _example}


def _example() -> mf.Problem:
    with needing("pulp"):
        from pulp import LpProblem

    model = LpProblem()
    coal, wind = (model.add_variable(name, 0, 4) for name in ("coal", "wind"))
    model += 3 * coal + 2 * wind >= 8
    return pulp(model, {"cost": 4 * coal + 5 * wind, "co2": 9 * coal + wind})
