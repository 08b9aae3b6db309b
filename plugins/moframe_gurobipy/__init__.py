"""Models written in gurobipy, which is an extra. Reading one needs no licence to solve it."""

from collections.abc import Callable
from typing import Any

import moframe as mf
from moframe_algebraic import needing


def gurobipy(model: Any, objectives: object = None, maximize: object = None) -> mf.Problem:
    """A gurobipy model, with the objectives of `setObjectiveN` or with those that are chosen."""
    with needing("gurobi"):
        from moframe_gurobipy.translation import GurobipyTranslation
    return GurobipyTranslation(model, objectives, maximize).problem()


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"gurobipy": gurobipy}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[..., mf.Problem]]:
    return {"gurobipy._model.Model": gurobipy}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"gurobipy": _example}


def _example() -> mf.Problem:
    with needing("gurobi"):
        from gurobipy import Env, Model

    model = Model(env=Env(params={"OutputFlag": 0}))
    coal, wind = (model.addVar(ub=4, name=name) for name in ("coal", "wind"))
    model.addConstr(3 * coal + 2 * wind >= 8)
    return gurobipy(model, {"cost": 4 * coal + 5 * wind, "co2": 9 * coal + wind})
