"""L-BFGS-B, whose steps cost O(n), within an augmented Lagrangian for any constraints.

Near a minimum, differences of values drown in rounding long before the gradient does. So the last
digits come from a second descent, whose values are the gradient's integral by the trapezoid rule.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

import moframe as mf

Function: TypeAlias = Callable[[mf.Array], tuple[float, mf.Array]]

PAYS_FROM = 100  # variables, against a method with a dense Hessian
MARGIN, FEASIBLE = 1e-10, 1e-11  # inside the inequalities, and the largest violation
MOST_ROUNDS = 40


@dataclass(frozen=True)
class LimitedMemory(mf.Solver):
    """Limited-memory BFGS, for weighted sums of smooth objectives in thousands of variables."""

    tol: float = 1e-9
    """The sum of the remaining slopes, each over its variable's scale, relative to the range."""
    max_iterations: int = 50_000

    def __post_init__(self) -> None:
        mf.require_positive(self.tol, "tol")
        mf.require_count(self.max_iterations, "max_iterations")

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if not subproblem.problem.convex:
            return "it needs a problem that is declared convex"
        if subproblem.capped or len(subproblem.W) > 1:
            return "it takes only weighted sums"
        return None

    def suitability(self, subproblem: mf.Subproblem) -> float:
        problem = subproblem.problem
        large = problem.n_var >= PAYS_FROM and not subproblem.constrained
        return 2.0 if large and problem.proves_by_cuts else 0.4

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        with np.errstate(all="ignore"), mf.single_threaded():
            form = mf.SmoothForm(subproblem, subproblem.start, scales=_units(subproblem.problem))
            if not form.defined:
                return mf.Solution(None, mf.Status.FAILED, message="the start is NaN or infinite")
            v, iterations = self._with_multipliers(form)
            x = form.point(v)
            is_spent = iterations >= self.max_iterations
            if form.merit(v)[0] > FEASIBLE:
                status = mf.Status.FAILED if is_spent else mf.Status.INFEASIBLE
                return mf.Solution(None, status, iterations, message="no feasible point was found")
            if np.abs(v).max(initial=0) > 1e12:
                message = "the value keeps falling as x grows without end"
                return mf.Solution(None, mf.Status.UNBOUNDED, iterations, message=message)
            if is_spent:
                message = (
                    f"it ran out of its {self.max_iterations} iterations; raise max_iterations"
                )
                return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
            if form.has_kink(x):
                message = "it stopped at a kink, which may be short of the minimum"
                return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
        return mf.Solution(x, iterations=iterations)

    def _with_multipliers(self, form: mf.SmoothForm) -> tuple[mf.Array, int]:
        """The method of Hestenes and Powell, with Rockafellar's terms for the inequalities."""
        v, iterations, violation = form.start, 0, np.inf
        y = np.zeros(len(form.values(v)) - 1)
        unequal = np.arange(len(y)) < len(y) - form.n_equalities
        steepness = float(np.linalg.norm(form.slopes(v)[0])) or 1.0
        penalty, finest = 10 * steepness, self.tol / max(len(v), 1)

        def updated(v: mf.Array) -> mf.Array:
            shifted = y + penalty * (form.values(v)[1:] + MARGIN * unequal)
            return np.where(unequal, np.maximum(shifted, 0), shifted)

        def lagrangian(v: mf.Array) -> tuple[float, mf.Array]:
            new = updated(v)
            value = form.values(v)[0] + (new - y) @ (new + y) / (2 * penalty)
            return float(value), np.append(1, new) @ form.slopes(v)

        if len(v) == 0:
            return v, 0
        for _ in range(MOST_ROUNDS):
            slope = finest
            if len(y):  # far from feasible, a rough descent will do
                slope = max(finest, 1e-3 * steepness * min(violation, 1) / np.sqrt(len(v)))
            v, steps = _descend(lagrangian, v, form, slope, self.max_iterations - iterations)
            iterations += steps
            new = updated(v)
            before, violation = violation, float(np.abs(new - y).max(initial=0) / penalty)
            y = new
            if (violation <= FEASIBLE and slope == finest) or iterations >= self.max_iterations:
                break
            if violation > max(before / 10, FEASIBLE):
                penalty *= 10
        return v, iterations


def _units(problem: mf.Problem) -> mf.Array:
    """The variables' scales, without the scatter that measuring them one by one gives.

    Without a Hessian to undo it, that scatter would be the problem's condition number.
    """
    widths = problem.upper - problem.lower
    logarithms = np.log(np.where(widths > 0, problem.variable_scales, np.nan))
    stated = np.log(np.where((widths > 0) & (widths < np.inf), widths, 1))
    typical = stated + np.nan_to_num(np.nanmedian(logarithms - stated))
    stands_out = np.abs(logarithms - typical) > np.log(1e4)
    return np.asarray(np.exp(np.where(stands_out, logarithms, typical)))


def _descend(
    function: Function, v: mf.Array, form: mf.SmoothForm, slope: float, most: int
) -> tuple[mf.Array, int]:
    """Until no variable has a steeper slope than this. Also returns the iterations."""
    from scipy.optimize import Bounds, minimize

    def run(function: Function, v: mf.Array, most: int) -> tuple[mf.Array, int]:
        result = minimize(
            function, v, jac=True, method="L-BFGS-B", bounds=Bounds(form.lower, form.upper),
            options={"maxiter": most, "maxfun": 5 * most, "ftol": 0, "gtol": slope},
        )  # fmt: skip
        return result.x, int(result.nit)

    origin, steps = run(function, v, most)
    value, first = function(origin)
    left = np.abs(origin - np.clip(origin - first, form.lower, form.upper)).max()
    if left <= slope or steps >= most or not form.problem.has_subgradients:
        return origin, steps

    def integral(v: mf.Array) -> tuple[float, mf.Array]:
        gradient = function(v)[1]
        return float((first + gradient) @ (v - origin) / 2), gradient

    v, more = run(integral, origin, most - steps)
    return v if function(v)[0] <= value + 1e-12 * (1 + abs(value)) else origin, steps + more
