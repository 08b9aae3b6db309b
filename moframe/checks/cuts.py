"""A lower bound for any convex problem, from the subgradients that its solver happened to ask for.

Each gives a cut below every objective and constraint. A linear program finds the best multipliers
for them. The bound is then worked out here from those multipliers, so it does not rest on the
linear program's accuracy, nor on the solver's honesty.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.evaluation.binding import seconds_left
from moframe.evaluation.history import History, Linearization
from moframe.problems.base import Problem
from moframe.problems.resolution import known_noise
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import EPSILON, Array

CAREFUL = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
COSTLY = 50_000  # cuts times variables: so large a program is not solved for the last two digits
CANCELLED = 1e-11  # of the slopes that were added: a sum below it is their rounding error


class Model(NamedTuple):
    """The cuts as seen from x, a row each: value(x + d) >= height − error + slope·d."""

    columns: NDArray[np.intp]
    """Which of the problem's values each one bounds."""
    heights: Array
    """For an objective, above its value at x."""
    slopes: Array
    errors: Array
    reach: Array
    """How far the cuts typically are from x, along each variable."""


@dataclass(frozen=True)
class Cuts:
    problem: Problem
    history: History

    def plane(self, subproblem: Subproblem, x: Array, f: Array, wanted: float) -> Array | None:
        """(w, least) such that w·F >= least on the feasible set, for the subproblem solved at x.

        A smooth method's last cut often leaves no more than the `wanted` gap, and a subgradient
        method's last few. Those make far smaller linear programs than all cuts, so they go first.
        """
        problem, cuts = self.problem, list(self.history.linearizations)
        room = np.minimum(x - problem.lower, problem.upper - x)
        few = 2 * int(np.count_nonzero(room > 1e-6 * problem.variable_scales)) + 20
        trials = [[cut] for cut in cuts[-few:] if cut.x.tobytes() == x.tobytes()][-1:]
        if 2 * few < len(cuts):
            trials.append(cuts[-few:])
        trials.append(cuts)
        best, least_gap = None, np.inf
        for chosen in trials:
            costly = len(chosen) * len(x) >= COSTLY
            if least_gap <= wanted * (100 if costly else 1):
                break
            if costly and least_gap == np.inf and self._is_level(trials[0][-1], cuts, subproblem):
                break
            if (plane := self._plane(chosen, subproblem, x, f)) is not None:
                prices = np.maximum(plane[:-1] - subproblem.W.max(axis=0), 0)
                slack = np.where(subproblem.caps < np.inf, subproblem.caps - f, 0)
                if (gap := plane[:-1] @ f - plane[-1] + prices @ slack) < least_gap:
                    best, least_gap = plane, gap
        return best

    def _is_level(
        self, last: Linearization, cuts: list[Linearization], subproblem: Subproblem
    ) -> bool:
        """Whether a smooth method has ended there. Its cuts seldom surround the answer."""
        if len(subproblem.W) > 1 or subproblem.constrained:
            return False
        weights, problem = subproblem.W[0], self.problem
        slope = weights @ last.jacobian
        steepest = max(np.abs(weights @ cut.jacobian).max() for cut in cuts)
        free = last.x != np.where(slope > 0, problem.lower, problem.upper)
        return bool(np.abs(slope * free).max() <= 1e-4 * steepest)

    def _plane(
        self, cuts: list[Linearization], subproblem: Subproblem, x: Array, f: Array
    ) -> Array | None:
        model = self._model(cuts, x, f)
        for options in ({}, CAREFUL):
            if model is None or seconds_left(self.problem) <= 0:
                return None
            multipliers = self._multipliers(model, subproblem, x, f, options)
            if multipliers is not None:
                plane = self._bound(model, multipliers, x, f)
                if plane is None:
                    plane = self._bound(model, self._balanced(model, multipliers), x, f)
                if plane is not None:
                    return plane
        return None

    def _model(self, cuts: list[Linearization], x: Array, f: Array) -> Model | None:
        problem, k = self.problem, self.problem.n_obj
        if not cuts:
            return None
        places, values, slopes = map(np.array, zip(*cuts, strict=True))
        defined = np.isfinite(values).all(axis=1) & np.isfinite(slopes).all(axis=(1, 2))
        if not defined.any():
            return None
        places, values, slopes = places[defined], values[defined], slopes[defined]
        heights = values + np.einsum("cvj,cj->cv", slopes, x - places)
        heights[:, :k] -= f
        # The function rounds x and its value, and we round the way from there.
        sizes = np.abs(values) + np.einsum("cvj,cj->cv", np.abs(slopes), np.abs(x) + np.abs(places))
        errors = 4 * EPSILON * sizes + 2 * known_noise(problem, values[-1])

        # An equality is affine, so its last cut says it all, once with each sign.
        unequal = k + problem.n_ieq_constr
        new = (slopes[:, :unequal] != slopes[-1, :unequal]).any(axis=2)  # or parallel to the last
        new[-1] = True
        columns = np.r_[np.nonzero(new)[1], np.full(2 * problem.n_eq_constr, unequal)]
        heights, slopes, errors = (
            np.concatenate([a[:, :unequal][new], a[-1, unequal:], sign * a[-1, unequal:]])
            for a, sign in ((heights, -1), (slopes, -1), (errors, 1))
        )
        distances = np.abs(places - x)
        reach, furthest = np.median(distances, axis=0), distances.max(axis=0)
        reach = np.maximum(np.where(reach > 0, reach, furthest), 1e-9 * furthest)
        reach = np.where(reach > 0, reach, 1e-6 * problem.variable_scales + 1e-300)
        return Model(columns, heights, slopes, errors, reach)

    def _multipliers(
        self, model: Model, subproblem: Subproblem, x: Array, f: Array, options: dict[str, Any]
    ) -> Array | None:
        """Those of the cuts, where the subproblem is least on the model."""
        problem, k, n = self.problem, self.problem.n_obj, self.problem.n_var
        columns, heights, slopes, _, reach = model
        if len(subproblem.W) == 1 and not subproblem.constrained and len(columns) == k:
            return np.asarray(subproblem.W[0, columns])
        # A cut of an objective that plays no part could only get a multiplier by rounding.
        idle = np.flatnonzero(~subproblem.W.any(axis=0) & (subproblem.caps == np.inf))
        # The unknowns: the step from x, each objective's rise, and the subproblem's, all scaled so
        # that the linear program's tolerance is far below the accuracy of a good solve.
        sizes = np.abs(slopes) @ reach
        by_objective = (sizes[columns == i] for i in range(k))
        units = np.array([np.median(own) or own.max() or 1 for own in by_objective])
        rises = -1.0 * (columns[:, None] == np.arange(k)) * units
        norms = np.maximum(sizes - rises.sum(axis=1), 1e-300)
        unit = (subproblem.W @ units).max()
        W, levels = subproblem.W * units / unit, subproblem.W @ f + subproblem.c
        cut_rows = np.hstack([slopes * reach, rises, np.zeros((len(columns), 1))]) / norms[:, None]
        used = ~np.isin(columns, idle)
        rows = np.vstack([cut_rows[used], np.c_[np.zeros((len(W), n)), W, -np.ones(len(W))]])
        room = np.r_[(-heights / norms)[used], (levels.max() - levels) / unit]
        lower = np.r_[(problem.lower - x) / reach, np.full(k + 1, -np.inf)]
        below_caps = np.maximum(subproblem.caps - f, 0) / units
        upper = np.r_[(problem.upper - x) / reach, below_caps, np.inf]
        costs = np.r_[np.zeros(n + k), 1]
        settings = options | {"time_limit": max(seconds_left(problem), 0.0)}
        prices = _prices(costs, rows, np.minimum(room, 1e15), lower, upper, settings)
        if prices is None:
            return None
        multipliers = np.zeros(len(columns))
        multipliers[used] = np.maximum(prices[: np.count_nonzero(used)], 0)
        return np.asarray(multipliers / norms * unit)

    def _balanced(self, model: Model, multipliers: Array) -> Array:
        """Multipliers of the same weights whose slopes cancel along the unbounded variables.

        The linear program cancels them only to its tolerance, which times infinity proves nothing.
        The rest is taken up by a little of any other cuts, as nonnegative least squares finds.
        """
        from scipy.optimize import nnls

        problem, (columns, _, slopes, _, _) = self.problem, model
        free = ~np.isfinite(problem.upper - problem.lower)
        weighed = np.unique(columns[(multipliers > 0) & (columns < problem.n_obj)])
        usable = np.isin(columns, weighed) | (columns >= problem.n_obj)
        sums = 1.0 * (columns == weighed[:, None])
        rows = np.vstack([slopes.T[free], sums])
        added = np.abs(rows) @ multipliers
        rows /= np.where(added > 0, added, np.abs(rows).max(axis=1) + 1e-300)[:, None]
        wanted = np.r_[np.zeros(np.count_nonzero(free)), np.ones(len(weighed))]
        if rows[:, usable].size == 0:  # SciPy's nnls would abort the process
            return multipliers
        lengths = np.maximum(np.linalg.norm(rows[:, usable], axis=0), 1e-300)
        for share in (1e-6, 1e-3, 1.0):  # of the multipliers, that is chosen anew
            balanced = (1 - share) * multipliers
            try:
                added = nnls(rows[:, usable] / lengths, wanted - rows @ balanced)[0]
            except (RuntimeError, ValueError):
                break
            balanced[usable] += added / lengths
            if np.abs(rows @ balanced - wanted).max(initial=0) < CANCELLED / 10:
                return np.asarray(balanced)
        return multipliers

    def _bound(self, model: Model, multipliers: Array, x: Array, f: Array) -> Array | None:
        """The plane that the cuts' sum under these multipliers proves, if it has a least value."""
        problem, (columns, heights, slopes, errors, _) = self.problem, model
        w = np.bincount(columns, multipliers)[: problem.n_obj]
        slope, added = multipliers @ slopes, multipliers @ np.abs(slopes)
        distances = np.where(slope > 0, x - problem.lower, problem.upper - x)
        # Towards an infinite bound, only a slope that is mere rounding can be passed over.
        endless = (distances == np.inf) & (np.abs(slope) <= CANCELLED * added)
        distances[endless] = problem.variable_scales[endless]
        least = w @ f + multipliers @ (heights - errors) - np.abs(slope) @ distances
        return np.append(w, least) if w.any() and np.isfinite(least) else None


def _prices(
    costs: Array, rows: Array, room: Array, lower: Array, upper: Array, options: dict[str, Any]
) -> Array | None:
    """The multipliers of rows·v <= room, where costs·v is least within the bounds."""
    import highspy

    highs, (m, n) = highspy.Highs(), rows.shape
    for name, value in ({"output_flag": False, "presolve": "off"} | options).items():
        highs.setOptionValue(name, value)
    columns, starts = np.arange(n, dtype=np.int32), n * np.arange(m, dtype=np.int32)
    highs.addVars(n, lower, upper)
    highs.changeColsCost(n, columns, costs)
    highs.addRows(m, np.full(m, -np.inf), room, m * n, starts, np.tile(columns, m), rows.ravel())
    highs.run()
    solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal and highs.getNumRow() == m
    return -np.array(highs.getSolution().row_dual) if solved else None
