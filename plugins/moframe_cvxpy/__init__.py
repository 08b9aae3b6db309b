"""Problems written in cvxpy, and their solver. cvxpy itself is the extra `moframe[cvxpy]`."""

import moframe as mf
from moframe_cvxpy.problem import CvxpyProblem
from moframe_cvxpy.solver import Cvxpy

__all__ = ["Cvxpy", "CvxpyProblem"]


@mf.hookimpl
def moframe_problems() -> dict[str, type[mf.Problem]]:
    return {"cvxpy": CvxpyProblem}


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"cvxpy": Cvxpy}
