"""emlmp, the ellipsoid method, as a solver and as a plain function."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

import moframe as mf
from moframe_emlmp import method

__all__ = ["Emlmp", "minimize"]


@dataclass(frozen=True)
class Emlmp(mf.SubgradientSolver):
    """The ellipsoid method, for small convex problems with subgradients."""

    max_variables = 100
    growth = "n⁴"

    def descend(self, oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
        return method.descend(oracle, goal, max_iterations)

    def default_iterations(self, n: int) -> int:
        # A digit of accuracy takes about 4.6·n(n + 1) iterations.
        return 1000 * n * (n + 1)

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 1.0 if subproblem.problem.has_subgradients else 0.6


def minimize(
    oracle: mf.ConvexFunction,
    x0: ArrayLike,
    radius: float | None = None,
    tol: float | None = None,
    max_iterations: int | None = None,
) -> mf.Minimum:
    """Minimize a convex function, given as `oracle(x) -> (value, subgradient)`.

    The ball of `radius` about x0 should hold a minimizer; it is enlarged if it proves too small.
    `tol` bounds the absolute error in the value. The default is relative, so it suits any units.
    """
    return Emlmp(max_iterations=max_iterations).minimize(oracle, x0, radius, tol)


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"emlmp": Emlmp}
