"""Problems written in cvxpy. cvxpy itself is the extra `moframe[cvxpy]`."""

from collections.abc import Callable

import moframe as mf
from moframe_algebraic import Clarabel
from moframe_cvxpy.problem import CvxpyProblem

__all__ = ["CvxpyProblem"]


@mf.hookimpl
def moframe_problems() -> dict[str, type[mf.Problem]]:
    return {"cvxpy": CvxpyProblem}


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"cvxpy": Clarabel}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"cvxpy": _example}


def _example() -> mf.Problem:
    import cvxpy as cp

    x = cp.Variable(3, nonneg=True)
    objectives = [cp.Minimize(cp.sum_squares(x)), cp.Maximize([1, 2, 4] @ x)]
    return CvxpyProblem(objectives=objectives, constraints=[cp.sum(x) == 1])
