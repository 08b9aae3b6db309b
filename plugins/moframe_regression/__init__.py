"""Ridge, Lasso and LMP-L1 regression as problems of two objectives: the loss and the penalty."""

from collections.abc import Callable
from functools import partial

import numpy as np

import moframe as mf
from moframe_regression.compression import Compressed
from moframe_regression.matrices import Dense, Indices, Sparse
from moframe_regression.problems import LMPL1, Lasso, Regression, Ridge
from moframe_regression.system import System
from moframe_regression.validation import checked_rows

__all__ = [
    "LMPL1",
    "Compressed",
    "Dense",
    "Indices",
    "Lasso",
    "Regression",
    "Ridge",
    "Sparse",
    "System",
    "checked_rows",
]


@mf.hookimpl
def moframe_problems() -> dict[str, type[mf.Problem]]:
    return {"ridge": Ridge, "lasso": Lasso, "lmp-l1": LMPL1}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {name: partial(_example, kind) for name, kind in moframe_problems().items()}


def _example(kind: Callable[..., mf.Problem]) -> mf.Problem:
    rng = np.random.default_rng(0)
    A = rng.normal(size=(12, 3))
    return kind(A=A, b=A @ [2, 0, -1] + rng.normal(size=12), intercept=True)
