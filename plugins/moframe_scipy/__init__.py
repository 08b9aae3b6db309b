"""Solvers from SciPy."""

import moframe as mf
from moframe_scipy.nelder_mead import NelderMead

__all__ = ["NelderMead"]


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"nelder-mead": NelderMead}
