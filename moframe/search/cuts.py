"""A lower bound for any convex problem, from the subgradients that its solver happened to ask for.

Each gives a cut below every objective and constraint. A linear program finds the best multipliers
for them. The bound is then worked out here from those multipliers, so it does not rest on the
linear program's accuracy, nor on the solver's honesty.
"""

from collections import deque
from typing import Any

import numpy as np

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import Array

MOST_NUMBERS = 10**6  # in the cuts that are kept
CAREFUL = {
    "presolve": False,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}


class Cuts:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        most = min(10 * problem.n_var + 60, MOST_NUMBERS // (problem.n_var * problem.n_values))
        self._cuts: deque[tuple[Array, Array, Array]] = deque(maxlen=most)
        self._latest: tuple[Array, Array] | None = None

    def overhear_values(self, X: Array, values: Array) -> None:
        self._latest = (X[0], values[0]) if len(X) == 1 else self._latest

    def overhear_jacobian(self, x: Array, jacobian: Array) -> None:
        if self._latest and (self._latest[0] == x).all() and np.isfinite(jacobian).all():
            self._cuts.append((x, self._latest[1], jacobian))

    def plane(self, subproblem: Subproblem, x: Array, f: Array) -> Array | None:
        """(w, least) such that w·F >= least on the feasible set, for the subproblem solved at x."""
        plane = self._plane(subproblem, x, f, {})
        return self._plane(subproblem, x, f, CAREFUL) if plane is None else plane

    def _plane(self, subproblem: Subproblem, x: Array, f: Array, options: Any) -> Array | None:
        from scipy.optimize import linprog

        cuts = [cut for cut in self._cuts if np.isfinite(cut[1]).all()]
        if not cuts:
            return None
        problem, k, n = self.problem, self.problem.n_obj, self.problem.n_var
        places, values, slopes = map(np.array, zip(*cuts, strict=True))
        heights = values + np.einsum("cvj,cj->cv", slopes, x - places)
        blur = 4e-16 * (
            np.abs(values) + np.einsum("cvj,cj->cv", np.abs(slopes), np.abs(x) + np.abs(places))
        )
        heights[:, :k] -= f
        # An equality is affine, so its last cut says it all, once with each sign.
        unequal = k + problem.n_ieq_constr
        kinds = np.r_[
            np.tile(np.arange(unequal), len(cuts)), np.full(2 * problem.n_eq_constr, unequal)
        ]
        heights, slopes, blur = (
            np.concatenate(
                [a[:, :unequal].reshape(-1, *a.shape[2:]), a[-1, unequal:], sign * a[-1, unequal:]]
            )
            for a, sign in ((heights, -1), (slopes, -1), (blur, 1))
        )

        # The unknowns: the step from x, each objective's rise, and the subproblem's, all scaled so
        # that the linear program's tolerance is far below the accuracy of a good solve.
        reach = np.maximum(
            np.median(np.abs(places - x), axis=0), 1e-9 * np.abs(places - x).max(axis=0)
        )
        reach = np.where(reach > 0, reach, 1e-6 * problem.variable_scales + 1e-300)
        sizes = np.abs(slopes) @ reach
        units = np.array(
            [np.median(sizes[kinds == i]) or sizes[kinds == i].max() or 1 for i in range(k)]
        )
        rises = -1.0 * (kinds[:, None] == np.arange(k)) * units
        norms = np.maximum(sizes - rises.sum(axis=1), 1e-300)
        W = subproblem.W * units / (subproblem.W @ units).max()
        levels = subproblem.W @ f + subproblem.c
        rows = np.block(
            [
                [np.hstack([slopes * reach, rises, np.zeros((len(kinds), 1))]) / norms[:, None]],
                [np.hstack([np.zeros((len(W), n)), W, -np.ones((len(W), 1))])],
            ]
        )
        room = np.r_[-heights / norms, (levels.max() - levels) / (subproblem.W @ units).max()]
        lower = np.r_[(problem.lower - x) / reach, np.full(k + 1, -np.inf)]
        upper = np.r_[
            (problem.upper - x) / reach, np.maximum(subproblem.caps - f, 0) / units, np.inf
        ]
        costs = np.r_[np.zeros(n + k), 1]
        bounds: Any = np.column_stack([lower, upper])
        result = linprog(costs, rows, np.minimum(room, 1e15), bounds=bounds, options=options)
        if not result.success:
            return None

        multipliers = np.maximum(-result.ineqlin.marginals[: len(kinds)], 0) / norms
        multipliers *= (subproblem.W @ units).max()
        multipliers[
            (kinds < k) & ~(subproblem.W.any(axis=0) | (subproblem.caps < np.inf))[kinds % k]
        ] = 0
        w = np.bincount(kinds, multipliers)[:k]
        slope = multipliers @ slopes
        distances = np.where(slope > 0, x - problem.lower, problem.upper - x)
        # Towards an infinite bound, only a slope that is mere rounding can be passed over.
        distances[
            (distances == np.inf) & (np.abs(slope) <= 1e-11 * (multipliers @ np.abs(slopes)))
        ] = 0
        least = w @ f + multipliers @ (heights - blur) - np.abs(slope) @ distances
        return np.append(w, least) if w.any() and np.isfinite(least) else None
