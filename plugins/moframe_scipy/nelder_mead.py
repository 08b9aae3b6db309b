"""Nelder-Mead, the baseline of the NFDA paper (MATLAB's fminsearch).

SciPy reports success once the simplex is small, which at a kink can be far from the minimum. So the
search restarts from a fresh simplex, turned at random, until several restarts gain nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

import moframe as mf

MAX_VARIABLES = 200
IDLE_RESTARTS = 3


@dataclass(frozen=True)
class NelderMead(mf.Solver):
    """Simplex search without gradients, for a few variables and no constraints but bounds."""

    tol: float = 1e-8
    """The size of the last simplex, relative to the variables' scales."""
    max_evaluations: int | None = None
    """For one subproblem, all restarts together. The default is 5,000 for each variable."""

    def __post_init__(self) -> None:
        mf.require_positive(self.tol, "tol")
        if self.max_evaluations is not None:
            mf.require_count(self.max_evaluations, "max_evaluations")

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if subproblem.capped:
            return "it cannot hold an objective below a bound, so it needs weighting"
        if subproblem.constrained:
            return "it takes no constraints but bounds"
        if (n := subproblem.problem.n_var) > MAX_VARIABLES:
            return f"it takes at most {MAX_VARIABLES} variables, and there are {n}"
        return None

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 0.5

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        from scipy.optimize import minimize

        problem = subproblem.problem
        n, budget = problem.n_var, self.max_evaluations or 5000 * problem.n_var
        x = min(subproblem.start, problem.start, key=subproblem.value)
        best = first = subproblem.value(x)
        region = problem.region(subproblem, x)
        basis = np.diag(problem.variable_scales) if region is None else region
        turns = np.random.default_rng(0)

        def value(u: mf.Array, origin: mf.Array) -> float:
            result = subproblem.value(_reflect(origin + basis @ u, problem))
            return np.inf if math.isnan(result) else result

        spent = iterations = idle = 0
        while idle < IDLE_RESTARTS:
            if spent >= budget:
                message = f"it ran out of its {budget} evaluations; raise max_evaluations"
                return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
            edges = 0.1 ** (1 + idle) * np.linalg.qr(turns.normal(size=(n, n)))[0]
            with np.errstate(all="ignore"):  # a trial point may overflow or leave the domain
                result = minimize(
                    value,
                    np.zeros(n),
                    args=(x,),
                    method="Nelder-Mead",
                    options={
                        "initial_simplex": np.vstack([np.zeros(n), edges]),
                        "adaptive": n > 2,
                        "xatol": self.tol,
                        "fatol": np.inf,  # an absolute tolerance would depend on the units
                        "maxfev": budget - spent,
                    },
                )
            spent, iterations = spent + result.nfev, iterations + result.nit
            if not np.abs(result.x).max() < 1e18:
                message = "the value keeps falling as x grows without end"
                return mf.Solution(None, mf.Status.UNBOUNDED, iterations, message=message)
            gained = best - result.fun > 1e-10 * (first - best) + 1e-14 * abs(best)
            idle = idle + 1 if result.success and not gained else 0
            if result.fun < best:
                x, best = _reflect(x + basis @ result.x, problem), result.fun
        return mf.Solution(x, mf.Status.CONVERGED, iterations)


def _reflect(x: mf.Array, problem: mf.Problem) -> mf.Array:
    """Mirror x into the bounds. Clipping would make plateaus on which a simplex collapses."""
    if not problem.bounded:
        return x
    lower, upper = problem.lower, problem.upper
    inside = np.minimum(np.maximum(x, lower), upper)
    mirrored: mf.Array = np.minimum(np.maximum(2 * inside - x, lower), upper)
    return mirrored
