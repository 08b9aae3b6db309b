"""Proximal Newton for any smooth loss, with the penalty l1·|y| + l2·y²/2 and limits on y.

Each step minimizes a quadratic model of the loss exactly, on a working set of columns, and gives a
dual point (Lee, Sun and Saunders, SIAM Journal on Optimization 24, 2014). Once the duality gap is
closed, the optimality conditions of the other columns either hold, or enlarge the set. A model is
kept, from one λ to the next too, for as long as its steps shrink the gap quickly.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

import moframe as mf
from moframe_paths.active_set import L1, L2, LOWER, PLAIN_LENGTH, UPPER
from moframe_paths.coordinates import columns_of, times
from moframe_paths.expansions import Smooth, SmoothedPower
from moframe_paths.method import History, Lagrangian, Screen
from moframe_paths.quadratic import DenseModel, SparseModel, WideModel
from moframe_regression import Indices, Sparse, System

MOST_STEPS = 500
STALE = 0.01  # a step that leaves this share of its decrement as the gap ends its model
CANDIDATES = 24  # the fewest inactive columns in a working set
WIDE_FROM = 150  # columns under a ridge
DRIFT = 4  # columns, by which the support may change before a whole set is sorted again

Model = DenseModel | SparseModel | WideModel


class NewtonPath(Lagrangian):
    def __init__(self, system: System, error: float = 0.0) -> None:
        super().__init__(system, error)
        matrix, n, p = system.matrix, len(system.units), system.p
        l1, l2 = system.penalty.mix or (0.0, 0.0)
        self._facts = np.array([
            l1 * system.factors * system.units, l2 * system.factors * system.units**2,
            *(system.limits or (np.full(n, -np.inf), np.full(n, np.inf))),
            system.lengths, system.noise, np.zeros(n), np.zeros(n),
        ])  # fmt: skip
        self._sparse = None
        if isinstance(matrix, Sparse) and matrix.is_large:
            self._sparse = columns_of(matrix, system.lengths, *self._facts[[LOWER, UPPER]])
        self._columns = np.empty((0, 0)) if self._sparse else matrix.columns()
        self._loss = SmoothedPower(system, p) if p and p < 2 else Smooth(system)
        self._history = History(n)
        self._model: Model | None = None
        self._usable = system.lengths > system.noise
        self._usable_count = np.count_nonzero(self._usable | (system.null_model != 0))
        thetas = system.thetas(system.fits(system.null_model[None]))[0]
        self._pulls = matrix.correlate(thetas)
        """Of all columns with the latest dual point."""

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        groups = super().solve(lambdas, caps)
        while True:
            with np.errstate(all="ignore"), mf.single_threaded():
                group = next(groups, None)
            if group is None:
                return
            yield group

    def at(self, lam: float) -> mf.Solution:
        solution = self._from_history(lam)
        if lam == 0 and solution.status.solved:
            solution = self._of_least_penalty(solution)
        assert solution.x is not None
        self._history.add(lam, solution.x)
        return solution

    def _from_history(self, lam: float) -> mf.Solution:
        near, y = self._history.predict(lam)
        if self.system.limits:
            near, y = (np.clip(v, *self.system.limits) for v in (near, y))
        if not self._history:
            near = y = self.system.null_model.copy()
        moved = 0.0 if self._loss.is_steady else float(np.linalg.norm(self._times(y - near)))
        return self._descend(lam, y, moved)

    def _descend(self, lam: float, y: mf.Array, moved: float) -> mf.Solution:
        system, loss = self.system, self._loss
        model: Model | None = self._model
        if not (model and lam > 0 and loss.is_steady and _covers(model, y)):
            model = None
        offset = 0.0 if system.offset is None else system.offset
        fit = (model.times(y[model.chosen]) if model else self._times(y)) + offset
        reached = None
        loss.begin(fit, moved / len(fit) ** 0.5)
        exactly = lam == 0  # no shrinking can then mend a dual point
        for step in range(1, MOST_STEPS + 1):
            mf.spend(0)  # heed the time limit
            value, thetas = loss.expand(fit, reached)
            if model is None:
                model = self._model = self._working_set(lam, y)
                model.weigh(loss.curvatures(fit))
            old = y[model.chosen]
            new, change, dual = model.minimize(thetas, old, lam, exactly)

            before, after, bend, size = _penalties(model.facts, old, new)
            t = 1.0
            decrement = float(model.d.dot(change * change)) + lam * bend
            while True:  # Armijo's rule
                reached = loss.value(trial := fit + t * change)
                fall = (value + lam * before) * (1 + 1e-14) - (reached + lam * after)
                if fall >= 1e-4 * t * decrement or decrement <= loss.tolerance or t < 1e-15:
                    break
                t, new = t / 2, (old + new) / 2
                after = _penalties(model.facts, old, new)[1]
            y[model.chosen], fit = new, trial
            loss.stepped(t, change, decrement, size)

            gap = loss.gap(fit, reached, dual) if t == 1 else np.inf
            enough = max(loss.tolerance, self.error**2 * reached)
            closed = gap <= enough and (lam > 0 or decrement <= loss.tolerance)
            if closed and not (model.is_exact or self.error):
                exactly = True
                if self._sparse:  # the same model need only be solved further
                    continue
            elif closed and not self._misses_a_column(lam, y, dual, model.chosen):
                self._drop_rounding(y)
                return mf.Solution(y, mf.Status.CONVERGED, step, certificate=dual)
            if closed or not (gap <= STALE * decrement and loss.is_steady):
                fit, reached = model.times(new) + offset, None
                model = None
        message = "the columns are too nearly dependent for Newton's method to settle"
        return mf.Solution(y, mf.Status.LIMIT, MOST_STEPS, message=message, certificate=dual)

    def _working_set(self, lam: float, y: mf.Array) -> Model:
        """The columns in use, and those that are the nearest to entering."""
        n = len(y)
        used = int(np.count_nonzero(y))
        last = self._model
        count = used + max(CANDIDATES, used // 4)
        takes_all = 5 * count >= 4 * n or lam == 0
        if takes_all and lam > 0 and last and len(last.chosen) == self._usable_count:
            stayed = np.count_nonzero(y[last.chosen[: last.leading]])
            if used + last.leading - 2 * stayed <= DRIFT or isinstance(last, WideModel):
                return last
        idle = np.flatnonzero(self._usable & (y == 0))
        if not takes_all:
            nearness = self._excesses(0.0, y)[idle] / (self._facts[L1, idle] + 1e-200)
            count -= used
            if self.system.q != 1:  # under a ridge, all that are pulled hard enough enter together
                count += int(np.sum(nearness > lam))
            idle = idle[np.argpartition(nearness, -count)[-count:]] if count < len(idle) else idle
        chosen = np.append(np.flatnonzero(y), idle) if used or len(idle) else np.zeros(1, np.intp)
        facts = self._facts.take(chosen, 1)
        if self._sparse:
            return SparseModel(self._sparse, chosen, used, facts, self.error)
        free = facts[L2] == 0
        suits = lam > 0 and not (
            facts[L1, free].any() or np.isfinite(facts[[LOWER, UPPER]][:, free]).any()
        )
        is_wide = suits and np.count_nonzero(~free) > max(1.5 * len(self.system.target), WIDE_FROM)
        return (WideModel if is_wide else DenseModel)(self._columns[chosen], chosen, used, facts)

    def _misses_a_column(self, lam: float, y: mf.Array, dual: mf.Array, chosen: Indices) -> bool:
        if len(chosen) == len(y):
            return False
        self._pulls, errors = self._screen.correlate(dual)
        excesses = self._excesses(lam * (1 + 1e-13), y) + errors
        excesses[chosen] = 0
        if len(near_limit := np.flatnonzero(excesses > 0)) and errors.any():
            self._pulls[near_limit] = self._screen.exactly(dual, near_limit)
            excesses = self._excesses(lam * (1 + 1e-13), y)
        rounding = 4e-15 * float(dual @ dual) ** 0.5 * self.system.lengths[near_limit]
        return bool((excesses[near_limit] > rounding).any())

    def _excesses(self, lam: float, y: mf.Array) -> mf.Array:
        """By how much each column at 0 is pulled harder than λ·l1, in a way that it may go."""
        l1, lower, upper = (self._facts[row] for row in (L1, LOWER, UPPER))
        pulls = np.abs(self._pulls) * self._usable
        if self.system.limits:
            pulls *= np.where(self._pulls > 0, upper > y, lower < y)
        return np.asarray(pulls - lam * l1)

    def _of_least_penalty(self, best: mf.Solution) -> mf.Solution:
        """Dependent columns give many best fits. A faint λ picks the cheapest of them."""
        system, y = self.system, best.x
        assert y is not None
        spare = float(system.penalties(y)) - system.least_penalty
        if (y.all() and not system.limits) or spare <= 0:  # then the columns are independent
            return best
        cheapest = self._descend(1e-10 * system.null_loss / spare, y.copy(), self._loss.resolution)
        assert cheapest.x is not None
        gains = system.penalties(cheapest.x) < system.penalties(y) - 1e-7 * spare
        return replace(best, x=cheapest.x) if gains and cheapest.status.solved else best

    def _drop_rounding(self, y: mf.Array) -> None:
        """What the smoothing leaves of a tie."""
        if least := 3 * self._loss.resolution * len(self.system.target) ** 0.5:
            y[(np.abs(y) * self.system.lengths <= least) & (self.system.null_model == 0)] = 0

    def _times(self, y: mf.Array) -> mf.Array:
        if self._sparse:
            return times(self._sparse, np.arange(len(y)), y)
        used = np.flatnonzero(y)
        return y @ self._columns if 3 * len(used) > len(y) else y[used] @ self._columns[used]

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.system)


def _covers(model: Model, y: mf.Array) -> bool:
    return bool(np.count_nonzero(y[model.chosen]) == np.count_nonzero(y))


@mf.compiled
def _penalties(facts: mf.Array, old: mf.Array, new: mf.Array) -> tuple[float, float, float, float]:
    """Before and after a step, the step's Σ l2·Δ², and the new fit's length if nothing cancels."""
    before = after = bend = size = 0.0
    for j in range(len(old)):
        l1 = facts[L1, j]
        l2 = facts[L2, j]
        a = abs(old[j])
        b = abs(new[j])
        before, after = before + a * (l1 + l2 * a / 2), after + b * (l1 + l2 * b / 2)
        bend, size = bend + l2 * (new[j] - old[j]) ** 2, size + b * facts[PLAIN_LENGTH, j]
    return before, after, bend, size
