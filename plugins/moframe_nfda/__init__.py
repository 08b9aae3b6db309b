"""NFDA, the nonsmooth feasible directions algorithm, as a solver and as a plain function."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

import moframe as mf
from moframe_nfda import method

__all__ = ["NFDA", "minimize"]


@dataclass(frozen=True)
class NFDA(mf.SubgradientSolver):
    """Feasible directions with cutting planes, for convex problems with subgradients."""

    max_variables = 1000
    growth = "n⁴"

    def descend(self, oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
        return method.descend(oracle, goal, max_iterations)

    def default_iterations(self, n: int) -> int:
        return 2000 + 200 * n

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 1.5 if subproblem.problem.has_subgradients else 0.7


def minimize(
    oracle: mf.ConvexFunction,
    x0: ArrayLike,
    tol: float | None = None,
    max_iterations: int | None = None,
) -> mf.Minimum:
    """Minimize a convex function, given as `oracle(x) -> (value, subgradient)`.

    `tol` bounds the absolute error in the value. The default is relative, so it suits any units.
    """
    return NFDA(max_iterations=max_iterations).minimize(oracle, x0, tol=tol)


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"nfda": NFDA}
