"""SLSQP on the scaled, smooth form of a subproblem.

SciPy's tolerances are absolute, and it may report success at its start or stop outside the feasible
set. So its verdict is not used: the answer is the best feasible point that it visited, and it
starts again from there, freshly scaled, for as long as the scale keeps changing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import moframe as mf

MAX_VARIABLES = 1000
MARGIN = 1e-10  # inside the inequalities, which SLSQP approaches from outside
FEASIBLE = 1e-11
FAR = 1e12  # scales from the start
RESTARTS, PATIENCE = 12, 10


class _Stuck(Exception):
    """Only the latest SciPy lets a callback stop SLSQP."""


@dataclass(frozen=True)
class SLSQP(mf.Solver):
    """Sequential quadratic programming: a local method for smooth problems with any constraints."""

    tol: float = 1e-9
    """The least gain in a step, relative to the subproblem's range over the front."""
    max_iterations: int = 300

    def __post_init__(self) -> None:
        mf.require_positive(self.tol, "tol")
        mf.require_count(self.max_iterations, "max_iterations")

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if (n := subproblem.problem.n_var) > MAX_VARIABLES:
            return f"it takes at most {MAX_VARIABLES} variables, and there are {n}"
        return None

    def suitability(self, subproblem: mf.Subproblem) -> float:
        problem = subproblem.problem
        ahead_of_nfda = problem.convex and problem.has_subgradients and not problem.has_lower_bounds
        return 1.6 if ahead_of_nfda else 0.8

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        with np.errstate(all="ignore"):  # a trial point may overflow or leave the domain
            return self._with_restarts(subproblem)

    def _with_restarts(self, subproblem: mf.Subproblem) -> mf.Solution:
        problem = subproblem.problem
        x, iterations, violation, zoom = subproblem.start, 0, np.inf, 1.0
        has_settled = False
        for attempt in range(RESTARTS):
            form = mf.SmoothForm(subproblem, x, zoom)
            for _ in range(6):  # the scales are the start's, which may be the middle of a huge box
                if 1e-5 < form.misfit < 1e3:
                    break
                zoom *= float(np.clip(1 / form.misfit, 1e-4, 1e4))
                form = mf.SmoothForm(subproblem, x, zoom)
            if attempt == 0 or zoom < 1e-6:
                widest = form
            if not form.defined:
                return mf.Solution(None, mf.Status.FAILED, message="the start is NaN or infinite")
            before = form.merit(form.start)
            v, steps, settled = self._descend(form, self.max_iterations - iterations)
            iterations, has_settled = iterations + steps, has_settled or settled
            after = form.merit(v)
            if violation <= FEASIBLE and (FEASIBLE < after[0] < 1e-7 or after[1] > before[1]):
                break  # this frame is so fine that it sees the rounding in the last answer
            x, (violation, value) = form.point(v), after
            distance = np.abs(x - problem.start) / np.maximum(problem.variable_scales, 1e-300)
            endless = np.isinf(np.where(x > problem.start, problem.upper, problem.lower))
            if violation <= FEASIBLE and (distance[endless] > FAR).any():
                message = "the value keeps falling as x grows without end"
                return mf.Solution(None, mf.Status.UNBOUNDED, iterations, message=message)
            if iterations >= self.max_iterations:
                break
            gained = violation < before[0] / 2 or value < before[1] - 1000 * self.tol - form.noise
            # With ranges to scale by, one clean run is enough; on a convex problem, make sure.
            scaled = subproblem.ranges is not None or (attempt and value > before[1] - 1e-3)
            if scaled and settled and not problem.convex:
                break
            if attempt and not gained:
                break
            zoom = float(np.clip(np.abs(v).max(initial=0), 1e-2, 1e12)) * zoom

        if violation > FEASIBLE and problem.convex and widest.has_kink(x):
            message = "it stopped at a kink, and cannot tell if any point is feasible; use 'nfda'"
            return mf.Solution(None, mf.Status.FAILED, iterations, message=message)
        if violation > FEASIBLE:
            message = "no feasible point was found near the start"
            return mf.Solution(None, mf.Status.INFEASIBLE, iterations, message=message)
        if iterations >= self.max_iterations:
            message = f"it ran out of its {self.max_iterations} iterations; raise max_iterations"
            return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
        if problem.convex and widest.has_kink(x):
            message = "it stopped at a kink, which may be short of the minimum; use 'nfda'"
            return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
        if problem.convex and not has_settled and not subproblem.capped:
            # Its steps may founder on a kink, far from the best feasible point. A cap at a minimum
            # has no multiplier, so there it never settles.
            message = "its steps did not settle, as at a kink; use 'nfda'"
            return mf.Solution(x, mf.Status.LIMIT, iterations, message=message)
        return mf.Solution(x, mf.Status.CONVERGED, iterations)

    def _descend(self, form: mf.SmoothForm, max_iterations: int) -> tuple[mf.Array, int, bool]:
        """The best point visited, the iterations, and whether SLSQP settled on a feasible point."""
        from scipy.optimize import Bounds, minimize

        def rank(v: mf.Array) -> tuple[float, float]:
            violation, value = form.merit(v)
            return max(violation, FEASIBLE), value

        best, best_rank = form.start, rank(form.start)

        def objective(v: mf.Array) -> float:
            nonlocal best, best_rank
            if (new := rank(v)) < best_rank:
                best, best_rank = v.copy(), new
            return float(form.values(v)[0])

        history: list[tuple[float, float]] = []

        def stop_if_stuck(v: mf.Array) -> None:
            """Where the feasible set has no interior, SLSQP would circle it without end."""
            history.append(form.merit(v))
            if len(history) > PATIENCE:
                old, new = np.min(history[:-PATIENCE], axis=0), np.min(history[-PATIENCE:], axis=0)
                gains = not (new[0] >= old[0] / 2 and new[1] >= old[1] - self.tol)
                if not gains and history[-1][0] > FEASIBLE:
                    raise _Stuck(v.copy())

        if len(form.start) == 0:
            return best, 0, True
        first_equality = len(form.values(form.start)) - form.n_equalities
        below, zero = slice(1, first_equality), form.independent_equalities()
        constraints: Any = [  # SciPy's inequalities are >= 0
            {
                "type": "ineq",
                "fun": lambda v: -form.values(v)[below] - MARGIN,
                "jac": lambda v: -form.slopes(v)[below],
            },
            {
                "type": "eq",
                "fun": lambda v: form.values(v)[zero],
                "jac": lambda v: form.slopes(v)[zero],
            },
        ]
        options: Any = {"ftol": self.tol + form.noise / 10, "maxiter": max_iterations}
        try:
            result = minimize(  # type: ignore[call-overload]
                objective, form.start, jac=lambda v: form.slopes(v)[0].copy(), method="SLSQP",
                bounds=Bounds(form.lower, form.upper), constraints=constraints,
                callback=stop_if_stuck, options=options,
            )  # fmt: skip
            v, steps, settled = result.x, int(result.nit), bool(result.success)
        except _Stuck as stuck:
            v, steps, settled = stuck.args[0], len(history), False
        for _ in range(3):  # Newton steps onto the constraints that it has left slightly broken
            if not FEASIBLE < form.merit(v)[0] < 1e-3:
                break
            v = _restored(form, v, first_equality)
            objective(v)
        return best, steps, settled and best_rank[0] <= FEASIBLE


def _restored(form: mf.SmoothForm, v: mf.Array, first_equality: int) -> mf.Array:
    values, slopes = form.values(v)[1:], form.slopes(v)[1:]
    inequality = np.arange(len(values)) < first_equality - 1
    wanted = np.where(inequality, np.minimum(-values - MARGIN, 0), -values)
    tight = ~inequality | (values > -10 * form.merit(v)[0])
    free = (v > form.lower + 1e-12) & (v < form.upper - 1e-12)
    step = np.linalg.lstsq(slopes[tight] * free, wanted[tight], rcond=1e-6)[0]
    return np.asarray(np.clip(v + step, form.lower, form.upper))
