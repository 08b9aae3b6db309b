"""Regressions as problems of two objectives: a loss and a penalty."""

from collections.abc import Callable
from functools import partial

import numpy as np

import moframe as mf
from moframe_regression.compression import Compressed
from moframe_regression.design import Design
from moframe_regression.fits import one_coefficient, tilt
from moframe_regression.losses.base import Loss, inverse_link
from moframe_regression.losses.logistic import Logistic
from moframe_regression.losses.poisson import Poisson
from moframe_regression.losses.power import Power
from moframe_regression.losses.quantile import Quantile
from moframe_regression.losses.squared import Squared
from moframe_regression.matrices import Dense, Indices, Sparse
from moframe_regression.penalties.base import Penalty
from moframe_regression.penalties.elastic import Elastic
from moframe_regression.penalties.l1 import L1
from moframe_regression.penalties.l2 import L2
from moframe_regression.problems import LMPL1, ElasticNet, Lasso, Regression, Ridge
from moframe_regression.system import System
from moframe_regression.validation import by_term, checked_rows, loss_and_penalty

__all__ = [
    "L1", "L2", "LMPL1", "Compressed", "Dense", "Design", "Elastic", "ElasticNet", "Indices",
    "Lasso", "Logistic", "Loss", "Penalty", "Poisson", "Power", "Quantile", "Regression", "Ridge",
    "Sparse", "Squared", "System", "by_term", "checked_rows", "inverse_link", "loss_and_penalty",
    "one_coefficient", "tilt",
]  # fmt: skip


@mf.hookimpl
def moframe_problems() -> dict[str, type[mf.Problem]]:
    named = {"ridge": Ridge, "lasso": Lasso, "elastic-net": ElasticNet, "lmp-l1": LMPL1}
    return {"regression": Regression, **named}


@mf.hookimpl
def moframe_losses() -> dict[str, type[Loss]]:
    return {
        "squared": Squared, "power": Power, "quantile": Quantile, "logistic": Logistic,
        "poisson": Poisson,
    }  # fmt: skip


@mf.hookimpl
def moframe_penalties() -> dict[str, type[Penalty]]:
    return {"l1": L1, "l2": L2, "elastic-net": Elastic}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {name: partial(_example, kind) for name, kind in moframe_problems().items()}


def _example(kind: Callable[..., mf.Problem]) -> mf.Problem:
    rng = np.random.default_rng(0)
    A = rng.normal(size=(12, 3))
    return kind(A=A, b=A @ [2, 0, -1] + rng.normal(size=12), intercept=True)
