"""The best of everything that a run has evaluated, whoever asked for it."""

import numpy as np

from moframe.fronts.dominance import TRADE_OFF, of_bounded_trade_off, properly_non_dominated
from moframe.fronts.indicators import spans
from moframe.fronts.point import Points
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.solvers.population import Population
from moframe.support.inputs import Array

EARLY = 40  # evaluations
POLE = 1e5  # times an objective's spread over the first sample


class Archive:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._best = Population(np.empty((0, problem.n_var)), np.empty((0, problem.n_values)))
        self._new: list[Population] = []
        self._early: list[Array] = []
        self._undefined = False
        self.pole: int | None = None
        """An objective that grows without limit along the front, which is cut off there."""
        self.nearest, self._least_violation = problem.start, np.inf
        """The point of least violation, and that violation."""

    def overhear(self, X: Array, values: Array) -> None:
        """Only the core's check can say that an equality holds, so those points come by `add`."""
        problem = self.problem
        if values.shape != (len(X), problem.n_values):
            return
        constraints = values[:, problem.n_obj :].copy()
        constraints[:, problem.n_ieq_constr :] = np.abs(constraints[:, problem.n_ieq_constr :])
        valid = np.isfinite(values).all(axis=1) & ((problem.lower <= X) & (problem.upper >= X)).all(
            axis=1
        )
        self._undefined |= not np.isfinite(values).all()
        violations = np.where(valid, np.maximum(constraints, 0).sum(axis=1), np.inf)
        if len(X) and violations.min() < self._least_violation:
            self.nearest, self._least_violation = X[violations.argmin()], violations.min()
        if len(self._early) < EARLY:
            self._early += list(values[valid, : problem.n_obj])
        if not problem.n_eq_constr:
            self._new.append(Population(X[violations == 0], values[violations == 0]))

    def add(self, x: Array, f: Array) -> None:
        values = np.pad(f, (0, self.problem.n_values - len(f)))
        self._new.append(Population(x[None], values[None]))

    @property
    def best(self) -> Population:
        """The non-dominated feasible points."""
        if self._new:
            X, values = map(np.vstack, zip(self._best, *self._new, strict=True))
            kept = self._kept(values[:, : self.problem.n_obj]) if len(X) else []
            self._best, self._new = Population(X[kept], values[kept]), []
        return self._best

    @property
    def F(self) -> Array:
        return self.best.values[:, : self.problem.n_obj]

    @property
    def ranges(self) -> Array:
        """Where the archive has next to none, the proportions of the first sample stand in."""
        F = self.F
        if len(F) == 0:
            return np.ones(self.problem.n_obj)
        spread = self._spread(F)
        shares, size = np.ptp(F, axis=0) / spread, min(np.max(np.abs(F) / spread), 1) or 1
        if shares.max() < 1e-4 * size and len(F) < 10:
            return np.asarray(size * spread)
        return np.asarray(np.where(shares > 1e-6 * shares.max(), shares, shares.max()) * spread)

    def _kept(self, F: Array) -> list[int]:
        """Towards a pole the front has no end, and by its ranges the rest would be one point."""
        kept = properly_non_dominated(F) if self.pole is None else []
        if self._undefined and self.pole is None:
            stretch = np.ptp(F[kept], axis=0) / self._spread(F)
            self.pole = int(stretch.argmax()) if stretch.max() > POLE else None
        return kept if self.pole is None else of_bounded_trade_off(F / self._spread(F), TRADE_OFF)

    def _spread(self, F: Array) -> Array:
        """Of each objective over the first sample."""
        low, high = np.quantile(np.vstack([*self._early[:EARLY], F[0]]), [0.1, 0.6], axis=0)
        return np.where(high - low > 1e-12 * np.abs(high), high - low, spans(F))

    def target(self, f: Array) -> Array:
        """Where to aim so as to improve on f.

        With more than two objectives f may be on the front's edge, at the least value of one. A
        solve could not improve them all there, so that one is given a little room.
        """
        room = 0.005 * self.ranges * (len(f) > 2)
        return np.asarray(np.maximum(f, self.F.min(axis=0) + room))

    def start_for(self, subproblem: Subproblem) -> Array:
        """The best known point under the caps, or else the one nearest to being feasible."""
        F = self.F
        if len(F) == 0:
            return self.nearest
        excess = np.maximum((F - subproblem.caps) / self.ranges - 1e-4, 0).sum(axis=1)
        values = (F @ subproblem.W.T + subproblem.c).max(axis=1)
        return np.asarray(self.best.X[np.lexsort((values, excess))[0]])


def found_points(problem: Problem, found: Population) -> Points:
    """Points that the meter has seen evaluated, and that answer no subproblem."""
    count, k = len(found.X), problem.n_obj
    return Points(
        found.X, found.values[:, :k], np.full(count, "converged", dtype="U10"),
        np.zeros((count, k)), np.full((count, k), np.inf), np.full(count, np.inf),
        np.zeros(count, int), np.ones(count, int), np.full(count, "", dtype=object),
    )  # fmt: skip
