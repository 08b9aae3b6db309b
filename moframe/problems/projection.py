"""Nearby designs that meet linear constraints, within bounds and whole where they must be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.support.inputs import Array

RIDGE = 1e-12  # beside rows of length 1, as constraints may repeat one another
MOST_STEPS = 12  # each holds a further variable at its bound, or meets a further inequality
MOST_NODES = 1000  # of a branch and bound; a limit on its time would not be repeatable


class Linearized(NamedTuple):
    """Constraints around each row x of X: excess + slopes @ (y − x) is 0, or at most 0."""

    X: Array
    excess: Array
    slopes: Array
    """A matrix for each design, or one for all."""
    equal: NDArray[np.bool_]

    def at(self, Y: Array) -> Array:
        return np.asarray(self.excess + np.vecdot(self.slopes, (Y - self.X)[:, None]))

    def met(self, Y: Array, scales: Array) -> NDArray[np.bool_]:
        """To a millionth of what the variables can change."""
        excess, reach = self.at(Y), np.vecdot(np.abs(self.slopes), scales[:, None])
        return np.asarray((np.where(self.equal, np.abs(excess), excess) <= 1e-6 * reach).all(1))

    def projected(self, problem: Problem, scales: Array) -> Array:
        """By steps of least length in these scales, of which 0 holds a variable.

        The whole numbers are rounded one by one, and after each the others make up for it. That
        meets any sum, but may miss other constraints.
        """
        Y, scales = self._relaxed(problem, self.X, scales), scales.copy()
        whole, rows = np.flatnonzero(problem.integers), np.arange(len(Y))
        # The last to be rounded takes the remainder, so the order differs from design to design.
        turns = np.sin(1e3 * np.cos(Y @ np.cos(np.arange(Y.shape[1])))[:, None] * (1 + whole))
        for axes in whole[np.argsort(turns, axis=1)].T:
            before = Y[rows, axes]
            Y[rows, axes], scales[rows, axes] = before.round(), 0
            if (before.round() != before).any():
                Y = self._relaxed(problem, Y, scales)
        return Y

    def branched(self, problem: Problem, scales: Array) -> Array | None:
        """For one design, the nearest by branch and bound, or None if that finds none."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        (x,), (excess,), (scale,) = self.X, self.excess, scales
        units = np.where(problem.integers, 1, scale) * (scale > 0)
        slopes = self.slopes.reshape(len(excess), -1) * units
        sizes = np.abs(slopes).max(axis=1)
        if not sizes[np.where(self.equal, excess != 0, excess > 0)].any():
            return None
        sizes[sizes == 0] = 1
        sides, moving = -excess / sizes, np.where(units > 0, units, np.inf)
        # The unknowns are each variable's steps up, and its steps down.
        with np.errstate(invalid="ignore"):
            room = np.append((problem.upper - x) / moving, (x - problem.lower) / moving)
        found = milp(
            np.tile(units / np.where(scale > 0, scale, 1), 2),
            integrality=np.tile(problem.integers, 2),
            bounds=Bounds(0, np.where(np.isnan(room), 0, room)),
            constraints=LinearConstraint(
                np.hstack([slopes, -slopes]) / sizes[:, None],
                np.where(self.equal, sides, -np.inf),
                sides,
            ),
            options={"node_limit": MOST_NODES, "mip_rel_gap": 0.1},
        ).x
        if found is None:
            return None
        y = x + units * (found[: len(x)] - found[len(x) :])
        y = np.where(problem.integers, y.round(), y)
        return np.asarray(np.clip(y, problem.lower, problem.upper))

    def _relaxed(self, problem: Problem, Y: Array, scales: Array) -> Array:
        """A variable that reaches a bound stays there, and a broken inequality stays met."""
        excess = self.at(Y)
        active, ridge = self.equal | (excess > 0), RIDGE * np.eye(len(self.equal))
        for _ in range(MOST_STEPS):
            rows = self.slopes * scales[:, None] * active[..., None]
            lengths = np.sqrt(np.vecdot(rows, rows))
            lengths[lengths == 0] = np.inf
            rows /= lengths[..., None]
            prices = np.linalg.solve(rows @ rows.mT + ridge, (excess / lengths)[..., None])
            wanted = Y - scales * (rows.mT @ prices)[..., 0]
            Y = np.clip(wanted, problem.lower, problem.upper)
            excess = self.at(Y)
            if (wanted == Y).all() and not (~active & (excess > 0)).any():
                break
            scales, active = scales * (wanted == Y), active | (excess > 0)
        return Y


def move_scales(problem: Problem, X: Array) -> Array:
    """How far each variable may be moved for the same price. An unordered choice is held."""
    widths = problem.upper - problem.lower
    scales = np.where(widths < np.inf, widths, np.maximum(np.abs(X), 1))
    for j in problem.log_scaled:
        scales[..., j] = X[..., j] * np.log(problem.upper[j] / problem.lower[j])
    for j in problem.choice_labels:
        if problem.choice_orders.get(j) is None:
            scales[..., j] = 0
    return scales
