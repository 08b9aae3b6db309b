"""From a table to one chosen model: `choose`, scikit-learn estimators, and their commands.

rows → folds → candidates along the front → validation → a rule picks one → Model
"""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

import moframe as mf
from moframe_models.commands import predict, regress

if TYPE_CHECKING:
    from moframe_models.choice import Choice, choose
    from moframe_models.estimators import (
        ElasticNetFront,
        LassoFront,
        LMPFront,
        LogisticFront,
        RidgeFront,
    )
    from moframe_models.model import Model, load_model

__all__ = [
    "Choice",
    "ElasticNetFront",
    "LMPFront",
    "LassoFront",
    "LogisticFront",
    "Model",
    "RidgeFront",
    "choose",
    "load_model",
]

_HOMES = {"Choice": "choice", "choose": "choice", "Model": "model", "load_model": "model"}


def __getattr__(name: str) -> Any:
    """Every plugin is loaded for every run, so pandas and scikit-learn wait until needed."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimators')}"), name)


@mf.hookimpl
def moframe_commands() -> dict[str, Callable[..., None]]:
    return {"regress": regress, "predict": predict}
