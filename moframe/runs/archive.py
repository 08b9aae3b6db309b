"""The best of everything that a run has evaluated, whoever asked for it. It reads the history.

A penalty or a pole makes one objective's range so wide that all the rest of the front would be one
point. So the run's first scattered designs, and not the front, tell each objective's usual spread.
"""

from collections.abc import Callable, Container

import numpy as np
from numpy.typing import NDArray

from moframe.checks.checker import Checker
from moframe.evaluation.history import History
from moframe.evaluation.outcomes import key_of
from moframe.fronts.dominance import of_bounded_trade_off, properly_non_dominated
from moframe.fronts.indicators import spans
from moframe.fronts.thinning import evenly, thin
from moframe.problems.base import Problem
from moframe.problems.region import Region
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import NEAR_TIE, ROUNDING, TRADE_OFF, below_first_jump, violations
from moframe.solvers.population import Population
from moframe.support.inputs import Array

LEAST_CAPACITY, CAPACITY_PER_POINT = 4000, 8
"""Beyond twice its capacity the archive is thinned evenly, or each update would take longer."""
SIZE, MOST_SEEN = 40, 400  # designs, of the first sample
APART = 1e-2  # of a variable's scale; the steps of a local solve are no sample
EDGE = 1e-3  # of a width, within which a design is at a bound
REMOTE = 1e3  # spreads above the usual values
STRETCH = 1e5  # of an objective along the front, over its usual scale, from which a pole is sought


class Archive:
    """The feasible, non-dominated designs among all that a run has evaluated.

    In a region they are those under its caps. Those below a floor stay, to dominate others.
    """

    def __init__(
        self,
        checker: Checker,
        history: History,
        region: Region | None,
        points: int,
        view: Callable[[Array], Array] = np.asarray,
    ) -> None:
        self.problem = problem = checker.problem
        self._forgiven = checker.forgiven
        self._history = history
        self._region = region
        self._view = view
        self._read = self._read_forgiven = 0
        self._capacity = max(LEAST_CAPACITY, CAPACITY_PER_POINT * points)
        self._best = Population(np.empty((0, problem.n_var)), np.empty((0, problem.n_values)))
        self._new: list[Population] = []
        self._sample = FirstSample(problem)
        self._nearest = problem.start
        self._least_violation = np.inf
        self._ranges: Array | None = None
        self.pole: int | None = None
        """An objective that grows without limit along the front, which is cut off there."""

    @property
    def best(self) -> Population:
        """The feasible, non-dominated designs, without near-ties."""
        self._catch_up()
        if self._new:
            X, values = Population.join([self._best, *self._new])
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
        with np.errstate(over="ignore"):
            worst = F[penalized] / spans(F[~penalized])
        i, j = np.unravel_index(worst.argmax(), worst.shape)
        value = F[penalized][i, j] * self.problem.signs[j]
        return Population(X[~penalized], values[~penalized]), [
            f"{self.problem.objective_names[j]} jumps to {value:.3g} for some designs, which "
            "were taken for a penalty and left out; return NaN or use a constraint there."
        ]

    def front(
        self, count: int, among: Container[bytes] | None = None
    ) -> tuple[Population, list[str]]:
        """The final choice, perhaps among some designs only, and remarks on what it leaves out."""
        (X, values), remarks = self.without_penalties()
        if self.pole is not None:
            remarks.append(remark_on_pole(self.problem, self.pole))
        F = values[:, : self.problem.n_obj]
        rows = np.flatnonzero(self._inside(F))
        if among is not None:
            rows = rows[[key_of(x) in among for x in X[rows]]] if len(rows) else rows
        kept = rows[self.choose(F[rows], count)]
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
        if self._read < self._history.length:
            position, self._read = self._read, self._history.length
            X, values = self._history.since(position)
            valid = np.isfinite(values).all(axis=1) & self.problem.are_designs(X)
            X, values = X[valid], values[valid]
            self._sample.extend(X, values[:, : self.problem.n_obj])
            values = self._view(values)
            self._consider(X, values, violations(self.problem, values).sum(axis=1))
        if forgiven := self._forgiven[self._read_forgiven :]:
            self._read_forgiven += len(forgiven)
            X, values = Population.join(forgiven)
            self._consider(X, self._view(values), np.zeros(len(X)))

    def _consider(self, X: Array, values: Array, broken: Array) -> None:
        if self._region:
            broken = broken + self._region.violations(values[:, : self.problem.n_obj]).sum(axis=1)
        if len(X) and broken.min() < self._least_violation:
            self._nearest, self._least_violation = X[broken.argmin()], broken.min()
        if (broken == 0).any():
            self._new.append(Population(X[broken == 0], values[broken == 0]))

    def _inside(self, F: Array) -> NDArray[np.bool_]:
        return self._region.holds(F) if self._region else np.ones(len(F), bool)

    def _kept(self, X: Array, F: Array) -> NDArray[np.intp]:
        with np.errstate(all="ignore"):  # a penalty may be near the largest float
            if self.pole is not None:
                kept = np.flatnonzero(of_bounded_trade_off(F / self._sample.spread(F), TRADE_OFF))
            else:
                # Only a continuous variable can be a little off the place where it would tie.
                near_tie = ROUNDING if self.problem.integers.all() else NEAR_TIE
                kept = properly_non_dominated(F, self.remote(F), near_tie)
        if len(kept) > 2 * self._capacity:
            remote, inside = self.remote(F[kept]), self._inside(F[kept])
            kinds = ~remote & inside, ~remote & ~inside, remote
            parts = [kept[kind] for kind in kinds if kind.any()]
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
            return remote & bool(jump > 1e3 and _gain(near, far) < min(NEAR_TIE * jump, 1))


def _gain(near: Array, far: Array) -> float:
    """The most by which the far rows improve on an objective, in the near ones' ranges."""
    return float(((near.min(axis=0) - far.min(axis=0)) / spans(near)).max())


def near_pole(problem: Problem, x: Array, stretch: float) -> bool:
    """Whether an end of great stretch leans on a bound at which the problem is undefined."""
    if not stretch > STRETCH:
        return False
    for bound in (problem.lower, problem.upper):
        x = np.where(np.abs(x - bound) < 1e-3 * problem.variable_scales, bound, x)
    with np.errstate(all="ignore"):
        return not np.isfinite(problem._recall(x[None])).all()


def remark_on_pole(problem: Problem, objective: int) -> str:
    return (
        f"{problem.objective_names[objective]} grows without limit towards one end, so the "
        f"front is cut off where it gains under {TRADE_OFF:g} of what it loses."
    )


class FirstSample:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._seen = problem, 0
        self._X, self._F = np.empty((0, problem.n_var)), np.empty((0, problem.n_obj))
        self._spread, self._ceiling = np.zeros(problem.n_obj), np.full(problem.n_obj, np.inf)

    def extend(self, X: Array, F: Array) -> None:
        if len(self._X) >= SIZE or self._seen >= MOST_SEEN or len(X) == 0:
            return
        problem, size = self._problem, len(self._X)
        widths = problem.upper - problem.lower
        for x, f in zip(X[: MOST_SEEN - self._seen], F, strict=False):
            # At a bound an objective often degenerates, as to the 6e-17 of cos(π/2).
            room = np.minimum(x - problem.lower, problem.upper - x)
            inside = room > EDGE * np.where(widths < np.inf, widths, np.abs(problem.start))
            inside |= problem.integers | (widths == 0)
            least = APART * np.where(widths < np.inf, widths, np.abs(x - problem.start))
            apart = (np.abs(self._X - x) > least).any(axis=1).all()
            if len(self._X) < SIZE and inside.all() and apart:
                self._X, self._F = np.vstack([self._X, x]), np.vstack([self._F, f])
        self._seen += len(X)
        if len(self._X) > size:
            self._spread, self._ceiling = np.array([_measure(column) for column in self._F.T]).T

    def spread(self, F: Array) -> Array:
        """Where the sample shows none, the ranges of F stand in."""
        return np.where(self._spread > 0, self._spread, spans(F))

    def remote(self, F: Array) -> NDArray[np.bool_]:
        """The values that are far worse than usual."""
        return np.asarray(self._ceiling < F)


def _measure(values: Array) -> tuple[float, float]:
    """An objective's spread, and the value from which it is remote."""
    ordinary = below_first_jump(values)
    if not _has_scale(ordinary):
        ordinary = np.sort(values)
    low, high = np.quantile(ordinary, [0.1, 0.6])
    if not high - low > 1e-14 * abs(high):
        return 0.0, np.inf
    if len(ordinary) < 4 or not _has_scale(ordinary[: len(ordinary) * 9 // 10]):
        return np.ptp(ordinary), np.inf
    return high - low, high + REMOTE * (high - low)


def _has_scale(ascending: Array) -> bool:
    """Values such as x¹⁰⁰ spread evenly over many decades, and so have no usual size."""
    return bool(np.median(ascending) - ascending[0] > 3e-2 * np.ptp(ascending))
