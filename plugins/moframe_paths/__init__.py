"""Exact fronts for Ridge, Lasso and LMP-L1 regression: the solver `path`, and `knots`."""

import moframe as mf
from moframe_paths.solver import Knots, Path, knots

__all__ = ["Knots", "Path", "knots"]


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"path": Path}
