"""Models written in Pyomo, which `mf.solve` takes as they are. Pyomo is an extra."""

from collections.abc import Callable
from typing import Any

import moframe as mf
from moframe_algebraic import needing


def pyomo(model: Any, objectives: object = None, maximize: object = None) -> mf.Problem:
    """A Pyomo model. Unless `objectives` chooses, all its objectives count, active or not."""
    with needing("pyomo"):
        from moframe_pyomo.translation import PyomoTranslation
    return PyomoTranslation(model, objectives, maximize).problem()


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"pyomo": pyomo}


@mf.hookimpl
def moframe_adapters() -> dict[str, Callable[..., mf.Problem]]:
    return {"pyomo.core.base.block.BlockData": pyomo}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"pyomo": _example}


def _example() -> mf.Problem:
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2), bounds=(0, 1))
    model.risk = pyo.Objective(expr=model.x[0] ** 2 + 2 * model.x[1] ** 2)
    model.gain = pyo.Objective(expr=model.x[0] + 3 * model.x[1], sense=pyo.maximize)
    return pyomo(model)
