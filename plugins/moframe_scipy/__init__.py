"""Solvers from SciPy."""

import moframe as mf
from moframe_scipy.nelder_mead import NelderMead
from moframe_scipy.slsqp import SLSQP

__all__ = ["SLSQP", "NelderMead"]


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"nelder-mead": NelderMead, "slsqp": SLSQP}
