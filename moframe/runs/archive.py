"""The best of everything that a run has evaluated, whoever asked for it. It reads the journal."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from moframe.checks.feasibility import admissible, violations
from moframe.evaluation.journal import Journal
from moframe.fronts.dominance import (
    NEAR_TIE,
    TRADE_OFF,
    of_bounded_trade_off,
    properly_non_dominated,
)
from moframe.fronts.indicators import spans
from moframe.fronts.thinning import evenly, thin
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.runs.poles import near_pole, remark_on_pole
from moframe.runs.sample import FirstSample
from moframe.solvers.population import Population
from moframe.support.inputs import Array

LEAST_CAPACITY, CAPACITY_PER_POINT = 4000, 8
"""Beyond twice its capacity the archive is thinned evenly, or each update would take longer."""


class Archive:
    """The feasible, non-dominated designs among all that a run has evaluated."""

    def __init__(
        self, problem: Problem, journal: Journal, points: int,
        view: Callable[[Array], Array] = np.asarray,
    ) -> None:  # fmt: skip
        self.problem, self._journal, self._view, self._read = problem, journal, view, 0
        self._capacity = max(LEAST_CAPACITY, CAPACITY_PER_POINT * points)
        self._best = Population(np.empty((0, problem.n_var)), np.empty((0, problem.n_values)))
        self._new: list[Population] = []
        self._sample = FirstSample(problem)
        self._nearest, self._least_violation = problem.start, np.inf
        self._ranges: Array | None = None
        self.pole: int | None = None
        """An objective that grows without limit along the front, which is cut off there."""

    @property
    def best(self) -> Population:
        """The feasible, non-dominated designs, without near-ties."""
        self._catch_up()
        if self._new:
            X, values = map(np.vstack, zip(self._best, *self._new, strict=True))
            kept = self._kept(X, values[:, : self.problem.n_obj])
            self._best, self._new, self._ranges = Population(X[kept], values[kept]), [], None
            for array in self._best:  # the front is made of them, so no strategy may alter them
                array.setflags(write=False)
        return self._best

    @property
    def F(self) -> Array:
        """The objectives of `best`."""
        return self.best.values[:, : self.problem.n_obj]

    @property
    def nearest(self) -> Array:
        """The design that breaks the constraints least."""
        self._catch_up()
        return self._nearest

    @property
    def ranges(self) -> Array:
        """Without remote points. Where there is next to none, the sample's proportions stand in."""
        F = self.F
        if len(F) == 0:
            return np.ones(self.problem.n_obj)
        if self._ranges is None:
            F = F[~self.remote(F)]
            spread = self._sample.spread(F)
            shares, size = np.ptp(F, axis=0) / spread, min(np.max(np.abs(F) / spread), 1) or 1
            usual = min(shares.max(), 1)
            if shares.max() < 1e-4 * size and len(F) < 10:
                self._ranges = size * spread
            else:
                self._ranges = np.where(shares > 1e-6 * usual, shares, usual) * spread
        return self._ranges.copy()

    def admit(self, checked: Population) -> None:
        """Designs that the checker has passed. Only it can say that an equality holds."""
        self._new += [checked] * (len(checked.X) > 0)

    def remote(self, F: Array) -> NDArray[np.bool_]:
        """The rows with a value that is far worse than usual, unless all have one."""
        rows = self._sample.remote(F).any(axis=1)
        return np.asarray(rows & (self.pole is None and not rows.all()))

    def chosen(self, count: int, effort: int = 1000) -> Population:
        """At most `count` designs, of the largest hypervolume. `effort` is how many it weighs."""
        X, values = self.best
        kept = self.choose(self.F, count, effort)
        return Population(X[kept], values[kept])

    def choose(self, F: Array, count: int, effort: int = 1000) -> NDArray[np.intp]:
        """Remote rows get a share of their own, as by their ranges no other row would matter."""
        self._catch_up()
        remote = self.remote(F)
        if not remote.any() or len(F) <= count:
            return thin(F, count, effort)
        near, far = np.flatnonzero(~remote), np.flatnonzero(remote)
        gain = max(_gain(F[near], F[far]), 0)
        share = max(int(count * np.clip(gain / (1 + gain), 0.1, 0.5)), count - len(near), 1)
        ends = np.unique(F[far].argmin(axis=0)[F[far].min(axis=0) < F[near].min(axis=0)])
        far = far[thin(F[far], share, effort) if share >= F.shape[1] else ends[:share]]
        return np.append(near[thin(F[near], count - len(far), effort)], far)

    def without_penalties(self) -> tuple[Population, list[str]]:
        """`best` without the designs that seem penalized, and a remark if there are any."""
        (X, values), F = self.best, self.F
        if not (penalized := self._penalized(F)).any():
            return self.best, []
        worst = F[penalized] / spans(F[~penalized])
        i, j = np.unravel_index(worst.argmax(), worst.shape)
        value = F[penalized][i, j] * self.problem.signs[j]
        return Population(X[~penalized], values[~penalized]), [
            f"{self.problem.objective_names[j]} jumps to {value:.3g} for some designs, which "
            "were taken for a penalty and left out; return NaN or use a constraint there."
        ]

    def front(
        self, count: int, unwanted: Callable[[Array], NDArray[np.bool_]] | None = None
    ) -> tuple[Population, list[str]]:
        """The final choice, and remarks on what it leaves out."""
        (X, values), remarks = self.without_penalties()
        if unwanted:
            X, values = X[rows := ~unwanted(values)], values[rows]
        remarks += [] if self.pole is None else [remark_on_pole(self.problem, self.pole)]
        kept = self.choose(values[:, : self.problem.n_obj], count)
        return Population(X[kept], values[kept]), remarks

    def look_for_pole(self) -> None:
        """It may cost an evaluation."""
        (X, _), F = self.best, self.F
        if self.pole is None and len(F):
            stretch = np.ptp(F, axis=0) / self._sample.spread(F)
            j = int(stretch.argmax())
            if near_pole(self.problem, X[F[:, j].argmax()], stretch[j]):
                self.pole = j
                self._new.append(self._best)

    def start_for(self, subproblem: Subproblem) -> Array:
        """The best known design under the caps, or else the one nearest to being feasible."""
        F = self.F
        if len(F) == 0:
            return self.nearest
        excess = np.maximum((F - subproblem.caps) / self.ranges - 1e-4, 0).sum(axis=1)
        values = (F @ subproblem.W.T + subproblem.c).max(axis=1)
        return np.asarray(self.best.X[np.where(excess == excess.min(), values, np.inf).argmin()])

    def _catch_up(self) -> None:
        if self._read == self._journal.length:
            return
        position, self._read = self._read, self._journal.length
        X, values = self._journal.since(position)
        valid = np.isfinite(values).all(axis=1) & admissible(self.problem, X)
        X, values = X[valid], values[valid]
        self._sample.extend(X, values[:, : self.problem.n_obj])
        values = self._view(values)
        broken = violations(self.problem, values).sum(axis=1)
        if len(X) and broken.min() < self._least_violation:
            self._nearest, self._least_violation = X[broken.argmin()], broken.min()
        if (broken == 0).any():
            self._new.append(Population(X[broken == 0], values[broken == 0]))

    def _kept(self, X: Array, F: Array) -> NDArray[np.intp]:
        with np.errstate(all="ignore"):  # a penalty may be near the largest float
            if self.pole is not None:
                kept = np.flatnonzero(of_bounded_trade_off(F / self._sample.spread(F), TRADE_OFF))
            else:
                kept = properly_non_dominated(F, self.remote(F))
        if len(kept) > 2 * self._capacity:
            remote = self.remote(F[kept])
            parts = [part for part in (kept[~remote], kept[remote]) if len(part)]
            kept = np.concatenate([part[evenly(F[part], self._capacity)] for part in parts])
        return kept[:1] if self._one_design(X[kept]) else kept

    def _one_design(self, X: Array) -> bool:
        """Within a constraint's tolerance, copies of one design can seem to trade off."""
        problem = self.problem
        if problem.n_values == problem.n_obj or len(X) < 2:
            return False
        widths, sizes = problem.upper - problem.lower, np.abs(X[0])
        scales = np.where(widths < np.inf, widths, sizes.max()) + 1e-300
        size = min((sizes / scales).max(), 1)
        return bool((np.ptp(X, axis=0) <= 1e-9 * size * scales).all())

    def _penalized(self, F: Array) -> NDArray[np.bool_]:
        """The remote rows, if a jump sets them apart and they gain next to nothing for it."""
        remote = self.remote(F)
        if not remote.any():
            return remote
        near, far = F[~remote], F[remote]
        with np.errstate(over="ignore"):
            jump = ((far - near.max(axis=0)) / spans(near)).max(axis=1).min()
        return remote & bool(jump > 1e3 and _gain(near, far) < NEAR_TIE * jump)


def _gain(near: Array, far: Array) -> float:
    """The most by which the far rows improve on an objective, in the near ones' ranges."""
    return float(((near.min(axis=0) - far.min(axis=0)) / spans(near)).max())
