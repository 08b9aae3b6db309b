"""Exact fronts of regressions: the solver `path`, and `knots`."""

import moframe as mf
from moframe_paths.joint import JointPath, Lanes
from moframe_paths.solver import Knots, Path, Tracer, is_small, knots, sparing_the_compiler

__all__ = [
    "JointPath", "Knots", "Lanes", "Path", "Tracer", "is_small", "knots", "sparing_the_compiler",
]  # fmt: skip


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"path": Path}
