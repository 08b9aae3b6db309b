"""Local solves of a nonlinear model, by SLSQP with exact slopes and the integers held.

One takes about a hundredth of the time of a global solve. They supply the points of a front, and
bring SCIP's designs from its tolerances to rounding.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.nonlinear.problem import NonlinearProblem
from moframe_algebraic.nonlinear.terms import quick

MOST_VARIABLES = 200  # SLSQP is dense, and an iteration costs their cube
MOST_ITERATIONS = 60
ACCURACY = 1e-10  # of the objectives' ranges
EXACT = 1e-2  # of the problem's tolerances
FAINT = 1e-3  # the weight that breaks a tie, by the ranges
FARTHEST = 1e3  # times a variable's size: a wider box says nothing of its scale
OUTSIDE = 1e6  # in the ranges: what stands for a value outside a function's domain


class LocalSolver:
    """Its subproblems must have their `ranges`."""

    def __init__(self, problem: NonlinearProblem) -> None:
        self._problem, program = problem, problem.program
        self._C, self._A = program.C, quick(program.A)
        self._limits = np.array([program.row_lower, program.row_upper])

    @staticmethod
    def takes(problem: NonlinearProblem) -> bool:
        return int(np.count_nonzero(~problem.integers)) <= MOST_VARIABLES

    def minimize(self, subproblem: mf.Subproblem, x: mf.Array) -> mf.Array | None:
        """With any tie broken in favour of the objectives that have no weight."""
        if subproblem.W.any(axis=0).all():
            return self.descend(subproblem, x)
        untied = self.descend(augmented(subproblem), x)
        last = self.descend(subproblem, x if untied is None else untied)
        return untied if last is None else last

    def descend(self, subproblem: mf.Subproblem, x: mf.Array) -> mf.Array | None:
        """A design that meets the constraints and the caps, if one is reached from x."""
        problem = self._problem
        free = ~problem.integers & (problem.lower < problem.upper)
        x = np.clip(np.where(problem.integers, x.round(), x), problem.lower, problem.upper)
        for members in problem.logic.sets:
            zeros = members.zeros(x)
            x[zeros], free[zeros] = 0, False
        if free.any():
            with np.errstate(all="ignore"):
                x = self._solved(subproblem, x, free)
        return x if problem.admits(x, subproblem.caps, EXACT) else None

    def _solved(self, subproblem: mf.Subproblem, x: mf.Array, free: NDArray[np.bool_]) -> mf.Array:
        """Minimize a ceiling t over (u, t), where the free variables are x + scales·u."""
        from scipy.optimize import Bounds, minimize

        problem, ranges = self._problem, subproblem.ranges
        assert ranges is not None
        factors = 1 / problem.sizes(x)[problem.n_obj :]
        lower, upper = factors * self._limits
        equal, capped = lower == upper, subproblem.caps < np.inf
        unit = (subproblem.W @ ranges).max()
        mixes = np.vstack([subproblem.W / unit, np.diag(1 / ranges)[capped]])
        offsets = np.r_[subproblem.c / unit, -(subproblem.caps / ranges)[capped]]
        offsets += mixes @ problem.program.constants
        form = _Form(problem, x, free, mixes @ self._C, self._A * factors[:, None])
        n, count = len(form.scales), len(subproblem.W)
        start = np.zeros(n + 1)
        offsets[:count] -= (form.values(start)[:count] + offsets[:count]).max()

        # Each inequality is limit − sign × value >= 0.
        above, below = (np.flatnonzero(np.isfinite(side) & ~equal) for side in (upper, lower))
        rows = np.r_[np.arange(len(mixes)), len(mixes) + above, len(mixes) + below]
        signs = np.repeat([1.0, -1.0], [len(mixes) + len(above), len(below)])
        limits = np.r_[-offsets, upper[above], -lower[below]]
        ceiling = 1.0 * (rows < count)

        def slopes(u: mf.Array) -> mf.Array:
            J: mf.Array = form.slopes(u)[rows] * -signs[:, None]
            J[:, n] = ceiling
            return J

        constraints: list[Any] = [
            {
                "type": "ineq",
                "fun": lambda u: limits - signs * form.values(u)[rows] + ceiling * u[n],
                "jac": slopes,
            }
        ]
        if equal.any():
            kept = np.flatnonzero(equal)[_independent(form.slopes(start)[len(mixes) :][equal])]
            constraints.append({
                "type": "eq",
                "fun": lambda u: form.values(u)[len(mixes) + kept] - upper[kept],
                "jac": lambda u: form.slopes(u)[len(mixes) + kept],
            })  # fmt: skip
        box = (np.array([problem.lower, problem.upper]) - x)[:, free] / form.scales
        gradient = 1.0 * (np.arange(n + 1) == n)
        settings: dict[str, Any] = {
            "method": "SLSQP",
            "bounds": Bounds(*np.c_[box, [-np.inf, np.inf]]),
            "jac": lambda _: gradient.copy(),
            "constraints": constraints,
            "options": {"ftol": ACCURACY, "maxiter": MOST_ITERATIONS + n},
        }
        return form.design(minimize(gradient.dot, start, **settings).x)


class _Form:
    """Some mixes of the objectives and then the rows, as functions of the free variables."""

    def __init__(
        self, problem: NonlinearProblem, x: mf.Array, free: NDArray[np.bool_], C: mf.Array, A: Any
    ) -> None:
        self._problem, self._x, self._C, self._A = problem, x, C, A
        self._free = np.flatnonzero(free)
        self.scales = np.minimum(problem.variable_scales, FARTHEST * (np.abs(x) + 1))[free]
        self._at, self._lifted = b"", np.empty(0)
        self._values, self._slopes = np.empty(0), np.empty(0)

    def design(self, u: mf.Array) -> mf.Array:
        x: mf.Array = self._x.copy()
        x[self._free] += self.scales * u[:-1]
        return x.clip(self._problem.lower, self._problem.upper)

    def values(self, u: mf.Array) -> mf.Array:
        if (key := u.tobytes()) != self._at:
            v = self._lifted = self._problem.terms.lifted(self.design(u)[None])[:, 0]
            self._at, self._slopes = key, np.empty(0)
            self._values = np.concatenate([self._C @ v, self._A @ v])
            if not np.isfinite(self._values).all():  # the line search steps back
                self._values[:] = OUTSIDE
        return self._values

    def slopes(self, u: mf.Array) -> mf.Array:
        """With a last column of zeros, for the ceiling."""
        values = self.values(u)
        if self._slopes.size == 0:
            J = self._problem.terms.slopes(self._lifted)[:, self._free] * self.scales
            self._slopes = np.zeros((len(values), len(u)))
            self._slopes[:, :-1] = np.concatenate([self._C @ J, self._A @ J])
        return self._slopes


def augmented(subproblem: mf.Subproblem) -> mf.Subproblem:
    """With a faint weight on every objective, so that no answer is only weakly Pareto-optimal."""
    ranges = subproblem.ranges
    assert ranges is not None
    return replace(subproblem, W=subproblem.W + FAINT * (subproblem.W @ ranges).max() / ranges)


def _independent(J: mf.Array) -> NDArray[np.intp]:
    """Of equalities, as SLSQP fails on one that follows from others, or on the held variables."""
    from scipy.linalg import qr

    R, order = qr(np.nan_to_num(J.T), mode="r", pivoting=True)
    sizes = np.abs(np.diagonal(R))
    return np.sort(order[: np.count_nonzero(sizes > 1e-10 * sizes.max(initial=0))])
