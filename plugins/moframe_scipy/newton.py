"""Newton's method on the optimality conditions of a smooth convex subproblem.

The Hessian of the Lagrangian is measured from the gradients, and only in the variables that are not
at a bound. Each step guesses the active set anew from the multipliers, which makes it the
primal-dual active-set method (Hintermüller, Ito and Kunisch, SIAM Journal on Optimization 13,
2002). It converges only from nearby, as from between two points of the front, and elsewhere SLSQP
goes first. It ends where the gradients cancel to rounding, so that a single cut proves the answer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_scipy.slsqp import SLSQP

STEP = 1e-6  # of a variable's scale, for differences of gradients
SOLVED, STALLED = 1e-12, 1e-6  # residuals, the latter once the steps are mere rounding
MARGIN = 1e-12  # inside the inequalities
NEAR = 0.01  # a constraint that is nearer than this at the start is first taken to be active
DAMPING = 1e-8  # lets the Hessian be singular, and the active constraints dependent
MOST_STEPS, MOST_HESSIANS = 40, 5


@dataclass(frozen=True)
class Newton(mf.Solver):
    """Newton's method on the active set, for smooth convex problems with gradients."""

    max_iterations: int = 1000
    """Of SLSQP, where that goes first."""

    def __post_init__(self) -> None:
        mf.require_count(self.max_iterations, "max_iterations")

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if not (subproblem.problem.convex and subproblem.problem.has_subgradients):
            return "it needs a problem that is declared convex, with gradients"
        return SLSQP().refusal(subproblem)

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 1.9 if subproblem.problem.proves_by_cuts else 0.4

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        with np.errstate(all="ignore"):  # a trial point may overflow or leave the domain
            near = subproblem.hint is not None and subproblem.ranges is not None
            if near and (solution := _converge(subproblem, subproblem.start)):
                return solution
            rough = SLSQP(max_iterations=self.max_iterations).solve(subproblem)
            if rough.x is None or not (solution := _converge(subproblem, rough.x)):
                return rough
        solution.iterations += rough.iterations
        return solution


def _converge(subproblem: mf.Subproblem, start: mf.Array) -> mf.Solution | None:
    form = mf.SmoothForm(subproblem, start)
    if not (form.defined and len(form.start)):
        return None
    system, seen, least = _System(form), set[bytes](), np.inf
    for steps in range(MOST_STEPS):
        residual = system.residual()
        if residual <= SOLVED or (system.stalled and residual <= STALLED):
            system.surround()
            return mf.Solution(form.point(system.v), iterations=steps)
        if (guess := system.active_set()) in seen and residual > least / 10:
            if system.hessians == MOST_HESSIANS:
                return None
            system.forget_hessian()
        seen.add(guess)
        least = min(least, residual)
        if not system.step():
            return None
    return None


class _System:
    """An iterate v with the multipliers y, and the columns of the Hessian that are known."""

    def __init__(self, form: mf.SmoothForm) -> None:
        self._form, self.v = form, form.start
        self.stalled = False
        self.hessians = 0
        values, slopes = form.values(self.v)[1:], form.slopes(self.v)
        self._unequal = np.arange(len(values)) < len(values) - form.n_equalities
        self._free = (form.lower < -MARGIN) & (form.upper > MARGIN)
        self._active = ~self._unequal | (values > -NEAR)
        self.y = np.zeros(len(values))
        normals = slopes[1:][self._active][:, self._free].T
        self.y[self._active] = np.linalg.lstsq(normals, -slopes[0, self._free])[0]
        self._hessian = np.zeros((len(self.v), len(self.v)))
        self.forget_hessian()
        self._look()

    def forget_hessian(self) -> None:
        self._measured = np.zeros(len(self.v), bool)
        self.hessians += 1

    def residual(self) -> float:
        """Of the optimality conditions, the gradient's relative to its terms."""
        form, y = self._form, self.y
        pull = self.v - np.clip(self.v - self._gradient / self._size, form.lower, form.upper)
        slack = np.where(self._unequal, np.maximum(self._values, -y / self._size), self._values)
        worst = np.abs(slack).max(initial=0) if form.merit(self.v)[0] <= 10 * MARGIN else np.inf
        return float(max(np.abs(pull).max(), worst / 10))

    def active_set(self) -> bytes:
        """Release what has a multiplier of the wrong sign, and hold what has reached its limit."""
        form, gradient = self._form, self._gradient
        pushed_out = np.where(
            gradient > 0, self.v <= form.lower + MARGIN, self.v >= form.upper - MARGIN
        )
        self._free = ~pushed_out
        self._active = ~self._unequal | np.where(self._active, self.y > 0, self._values > 0)
        return np.append(self._free, self._active).tobytes()

    def step(self) -> bool:
        form, free, active = self._form, self._free.copy(), self._active
        self.y[~active] = 0
        self._measure(free & ~self._measured)
        gradient, normals = np.r_[1, self.y] @ self._slopes, self._slopes[1:][active]
        step = np.where(free, 0, np.where(self._gradient > 0, form.lower, form.upper) - self.v)
        least, most = form.lower - self.v, form.upper - self.v
        for _ in range(len(step) + 1):  # each round holds variables that have met their bounds
            aim = step * ~free
            slopes, values = gradient + self._hessian @ aim, self._values[active] + normals @ aim
            aim[free], change = self._direction(free, slopes, normals, values)
            inside = np.clip(aim, least, most)
            if not (beyond := free & (inside != aim)).any():
                step = aim
                break
            if np.abs(aim).max() > 1:  # along a flat direction, only the first bound tells
                shares = np.where(beyond, (inside - step) / (aim - step), np.inf)
                beyond = shares <= shares.min()
                inside = np.where(beyond, inside, step + shares.min() * (aim - step))
            step, free = inside, free & ~beyond
        self.v = np.clip(self.v + step, form.lower, form.upper)
        self.y[active] += change
        x = form.point(self.v)
        is_rounding = np.abs(form.point(self.v + step / 10) - x) <= np.spacing(np.abs(x))
        self.stalled = bool(is_rounding.all() or np.abs(step).max() < 1e-14)
        if not np.isfinite(np.r_[self.v, self.y]).all() or form.merit(self.v)[1] >= 1e6:
            return False
        self._look()
        return True

    def surround(self) -> None:
        """Without a bound, only cuts from all sides prove that the slope vanishes in between."""
        form = self._form
        inside = (form.lower < self.v - STEP) & (form.upper > self.v + STEP)
        if (inside & np.isinf(form.upper - form.lower)).any():
            for j in np.flatnonzero(inside):
                form.slopes(self.v + STEP * (np.arange(len(inside)) == j))
            form.slopes(self.v - STEP * inside)

    def _look(self) -> None:
        self._values = self._form.values(self.v)[1:] + MARGIN * self._unequal
        self._slopes = self._form.slopes(self.v)
        self._gradient = np.r_[1, self.y] @ self._slopes
        self._size = max(float(np.abs(self._slopes[0]).max()), 1e-3)

    def _measure(self, columns: NDArray[np.bool_]) -> None:
        form, mix = self._form, np.r_[1, np.where(self._unequal, np.maximum(self.y, 0), 0)]
        for j in np.flatnonzero(columns):
            probe = self.v.copy()
            step = STEP if self.v[j] + STEP <= form.upper[j] else -STEP
            probe[j] += step
            column = mix @ (form.slopes(probe) - self._slopes) / step
            self._hessian[j] = self._hessian[:, j] = column
        self._measured |= columns

    def _direction(
        self, free: NDArray[np.bool_], gradient: mf.Array, normals: mf.Array, values: mf.Array
    ) -> tuple[mf.Array, mf.Array]:
        """The steps of the free variables and of the active constraints' multipliers."""
        H, J = self._hessian[np.ix_(free, free)], normals[:, free]
        size = max(H.diagonal().max(initial=0), self._size)
        matrix = np.block([[H, J.T], [J, np.zeros((len(J), len(J)))]])
        own = np.maximum(H.diagonal(), 1e-4 * size)
        matrix += DAMPING * np.diag(np.append(own, np.full(len(J), -1 / size)))
        solution = np.linalg.solve(matrix, -np.r_[gradient[free], values])
        return solution[: len(H)], solution[len(H) :]
