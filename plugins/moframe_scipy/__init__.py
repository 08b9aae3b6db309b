"""Solvers from SciPy."""

import moframe as mf
from moframe_scipy.limited_memory import LimitedMemory
from moframe_scipy.nelder_mead import NelderMead
from moframe_scipy.newton import Newton
from moframe_scipy.slsqp import SLSQP

__all__ = ["SLSQP", "LimitedMemory", "NelderMead", "Newton"]


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {
        "limited-memory": LimitedMemory,
        "nelder-mead": NelderMead,
        "newton": Newton,
        "slsqp": SLSQP,
    }
