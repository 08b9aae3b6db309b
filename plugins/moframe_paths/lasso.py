"""The Lasso path as a list of knots, extended as far as it is asked for.

On wide data the homotopy sees only the columns that are near to entering. After a stage of knots,
one matrix product checks the optimality conditions of every other column at every knot. They are
linear between knots, so that proves the whole stretch. From the first knot that fails, the stage is
done again with the missing columns.

Once hundreds of columns are active, and the data is not wide, a tableau takes over for as long as
it stays accurate.
"""

from collections.abc import Iterator

import numpy as np

import moframe as mf
from moframe_paths.basis import empty_basis
from moframe_paths.homotopy import ROUNDING, follow
from moframe_paths.method import Screen, batches
from moframe_paths.products import add_multiple
from moframe_paths.tableau import Tableau
from moframe_regression import Dense, Indices, System

STAGE = 48  # knots between checks
CANDIDATES = 256  # inactive columns that a stage watches
TABLEAU_FROM = 256  # active columns
THREADS_PAY_FROM = 1000  # columns


class LassoPath:
    def __init__(self, system: System) -> None:
        self.system = system
        m, n = system.matrix.shape
        self._basis, self._size = empty_basis(m, n), 0
        self._signs = 1.0 * (system.scales == 0)
        self._mus, self._penalties = np.empty(0), np.empty(0)
        """λ/2 and the penalty at each knot."""
        self._stages: list[tuple[Indices, mf.Array, mf.Array]] = []
        """Some columns, and at some knots their coefficients and the residuals."""
        self._firsts = [0]
        """The number of each stage's first knot."""
        self._accurate: tuple[int, mf.Array] | None = None
        """The number of stages before the tableau drifted, and the signs then."""
        self._screened = n > 3 * CANDIDATES or not isinstance(system.matrix, Dense)
        self._missed = np.empty(0, np.intp)
        self._tableau: Tableau | None = None
        suits = isinstance(system.matrix, Dense) and n <= 2 * m
        self._tableau_from = max(TABLEAU_FROM, n / 8) if suits else np.inf
        if self._screened:
            self._screen = Screen(system)
            rest = system.target - system.free_span @ system.target @ system.free_span
            self._correlations = system.matrix.correlate(rest[None])
        else:
            self._columns = system.matrix.columns()

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        mus = lambdas / 2
        for rows in batches(len(mus), sum(self.system.matrix.shape)):
            if (answers := self._answers(mus[rows], caps[rows])) is None:
                self._give_up_tableau()
                answers = self._answers(mus[rows], caps[rows])
            assert answers is not None
            yield answers

    def knots(self) -> tuple[mf.Array, mf.Array]:
        self._tableau_from = np.inf
        self._extend(0.0, np.inf)
        count = len(self._mus)
        return 2 * self._mus, self._between_knots(np.arange(count), np.ones(count)).X

    def _answers(self, mus: mf.Array, caps: mf.Array) -> mf.Solutions | None:
        """At the first place on the path that reaches each μ or its cap."""
        if caps.min() == np.inf:
            self._extend(mus.min(), np.inf)
        else:
            for mu, cap in zip(mus.tolist(), caps.tolist(), strict=True):
                self._extend(mu, cap)
        after, shares = _places(self._mus, self._penalties, mus, np.ascontiguousarray(caps))
        answers = self._between_knots(after, shares)
        if self._tableau and self._accurate:
            for i in np.flatnonzero(after >= self._firsts[self._accurate[0]]):
                mu = np.interp(shares[i], [0, 1], self._mus[after[i] - 1 :][:2])
                if (exact := self._tableau.refined(answers.X[i], mu, min(caps[i], 1e300))) is None:
                    return None
                assert answers.certificates is not None
                answers.X[i] = exact[0]
                answers.certificates[i] = 2 * exact[1]
        return answers

    def _between_knots(self, after: Indices, shares: mf.Array) -> mf.Solutions:
        """Each answer is a share of the way from one knot to the next, which is `after` it."""
        system, (m, n) = self.system, self.system.matrix.shape
        Y, thetas = np.zeros((len(after), n)), np.zeros((len(after), m))
        for (used, knot_Y, residuals), first in zip(self._stages, self._firsts, strict=False):
            _add_knots(first, used, knot_Y, residuals, after, shares, Y, thetas)
        negligible = 8 * ROUNDING * float(system.target @ system.target) ** 0.5
        _drop_rounding(Y, system.lengths, negligible)
        return mf.Solutions(Y, thetas, after)

    def _give_up_tableau(self) -> None:
        """Go back to its last accurate knot, from which the QR factorization goes on."""
        if self._accurate:
            kept, self._signs = self._accurate
            del self._stages[kept:], self._firsts[kept + 1 :]
            self._mus = self._mus[: self._firsts[-1]]
            self._penalties = self._penalties[: self._firsts[-1]]
        self._tableau, self._accurate, self._tableau_from = None, None, np.inf

    def _extend(self, least_mu: float, cap: float) -> None:
        while not len(self._mus) or (self._mus[-1] > least_mu and self._penalties[-1] < cap):
            if len(self._mus) > 1000 + 100 * len(self._basis.Q):
                raise ArithmeticError("rounding keeps the homotopy from making progress")
            mf.spend(0)  # heed the time limit
            if self._size < self._tableau_from or not self._tableau_stage(least_mu, cap):
                self._stage(least_mu, cap)

    def _tableau_stage(self, least_mu: float, cap: float) -> bool:
        with mf.single_threaded(len(self._signs) < THREADS_PAY_FROM):
            self._tableau = self._tableau or Tableau(self.system, self._signs, self._mus[-1])
            stage = self._tableau.stage(least_mu, cap)
        if stage is None:
            self._give_up_tableau()
            return False
        if not (stage.is_accurate or self._accurate):
            self._accurate = len(self._stages), self._signs
        self._signs, n = stage.signs, len(stage.signs)
        unknown = np.empty((len(stage.mus), 0))  # the problem has its own residuals
        self._record(stage.mus, stage.penalties, np.arange(n), stage.Y, unknown)
        return True

    def _record(
        self, mus: mf.Array, penalties: mf.Array, used: Indices, Y: mf.Array, residuals: mf.Array
    ) -> None:
        self._mus = np.concatenate([self._mus, mus])
        self._penalties = np.concatenate([self._penalties, penalties])
        self._stages.append((used, np.ascontiguousarray(Y), residuals))
        self._firsts.append(len(self._mus))

    def _stage(self, least_mu: float, cap: float) -> None:
        system, basis = self.system, self._basis
        m, n = system.matrix.shape
        mu = self._mus[-1] if len(self._mus) else np.inf
        if self._screened:
            chosen = self._working_set()
            columns, room = system.matrix.columns(chosen), STAGE
        else:
            chosen = np.arange(n)
            columns = self._columns
            room = min(n + 8, 2 * STAGE + 32)

        (mus, penalties), residuals = np.empty((2, room)), np.empty((room, m))
        Y = np.zeros((room, len(chosen)))
        S = np.empty((room, len(chosen)), np.int8)
        basis.members[: self._size] = np.searchsorted(chosen, basis.members[: self._size])
        count, self._size = follow(
            columns, system.target, system.scales[chosen], system.lengths[chosen],
            system.noise[chosen], basis, self._size, self._signs[chosen], mu, least_mu, cap,
            mus, penalties, Y, S, residuals,
        )  # fmt: skip
        basis.members[: self._size] = chosen[basis.members[: self._size]]

        if self._screened:
            count = self._verified(chosen, mus[:count], residuals[:count])
            if count == 0 or mus[count - 1] >= mu * (1 - 1e-9):
                # Within one tie the columns may only grow, or the least-index rule could cycle.
                self._missed = np.union1d(self._missed, chosen)
        if count:
            self._signs[chosen] = S[count - 1]
            used = Y[:count].any(axis=0) if self._screened else slice(None)
            self._record(
                mus[:count], penalties[:count], chosen[used], Y[:count, used], residuals[:count]
            )

    def _working_set(self) -> Indices:
        """The active columns, those that the last stage missed, and the nearest of the others."""
        system = self.system
        last, first = self._correlations[-1], self._correlations[0]
        nearness = np.maximum(np.abs(last), np.abs(2 * last - first))
        nearness /= np.where(system.scales > 0, system.scales, np.inf)
        needed = self._signs != 0
        needed[self._basis.members[: self._size]] = needed[self._missed] = True
        nearness[needed] = 0
        count = min(CANDIDATES, len(needed))
        needed[np.argpartition(nearness, -count)[-count:]] = True
        return np.flatnonzero(needed)

    def _verified(self, chosen: Indices, mus: mf.Array, residuals: mf.Array) -> int:
        """How many of the knots hold for the columns that the stage did not see."""
        system = self.system
        rough, errors = self._screen.correlate(residuals)
        slack = 2 * ROUNDING * np.linalg.norm(system.target) * system.lengths
        slack[chosen] = slack[system.free] = slack[system.lengths == 0] = np.inf
        near_limit = _above(rough, mus, system.scales, slack - errors)
        exact = (
            self._screen.exactly(residuals, near_limit) if errors.any() else rough[:, near_limit]
        )
        excesses = (
            np.abs(exact)
            - np.outer(mus * (1 + 1e-13), system.scales[near_limit])
            - slack[near_limit]
        )
        broken = np.flatnonzero((excesses > 0).any(axis=1))
        count, missed = len(mus), near_limit[:0]
        if len(broken):
            count = int(broken[0])
            worst = np.argsort(-excesses[count] / system.scales[near_limit])[:CANDIDATES]
            missed = near_limit[worst[excesses[count, worst] > 0]]
        self._missed = missed
        if count:
            self._correlations = np.array([self._correlations[-1], rough[count - 1]])
        return count


@mf.compiled
def _above(correlations: mf.Array, mus: mf.Array, w: mf.Array, slack: mf.Array) -> Indices:
    """The columns whose correlation is above its bound at some knot."""
    above, count = np.zeros(len(w), np.bool_), 0
    for t in range(len(mus)):
        for j in range(len(w)):
            above[j] |= abs(correlations[t, j]) > mus[t] * w[j] + slack[j]
    chosen = np.empty(len(w), np.intp)
    for j in range(len(w)):
        chosen[count] = j
        count += above[j]
    return chosen[:count]


@mf.compiled
def _places(
    knot_mus: mf.Array, penalties: mf.Array, mus: mf.Array, caps: mf.Array
) -> tuple[Indices, mf.Array]:
    after, shares = np.empty(len(mus), np.intp), np.empty(len(mus))
    for i in range(len(mus)):
        t, share = 0, 1.0
        while t + 1 < len(knot_mus) and knot_mus[t] > mus[i] and penalties[t] < caps[i]:
            t += 1
        if t > 0 and knot_mus[t] < mus[i]:
            share = (knot_mus[t - 1] - mus[i]) / (knot_mus[t - 1] - knot_mus[t])
        if t > 0 and penalties[t] > caps[i]:
            share = min(share, (caps[i] - penalties[t - 1]) / (penalties[t] - penalties[t - 1]))
        after[i], shares[i] = t, share
    return after, shares


@mf.compiled
def _add_knots(
    first: int, used: Indices, knot_Y: mf.Array, residuals: mf.Array, after: Indices,
    shares: mf.Array, Y: mf.Array, thetas: mf.Array,
) -> None:  # fmt: skip
    """Add one stage's part in each answer. Without residuals, the dual point is left as NaN."""
    for i in range(len(after)):
        for t in range(max(after[i] - first - 1, 0), min(after[i] - first + 1, len(knot_Y))):
            share = shares[i] if t == after[i] - first else 1 - shares[i]
            for c, j in enumerate(used):
                Y[i, j] += share * knot_Y[t, c]
            add_multiple(thetas[i], 2 * share, residuals[t], residuals.shape[1])
            if residuals.shape[1] == 0:
                thetas[i].fill(np.nan)


@mf.compiled_for(lambda Y, lengths, least: np.putmask(Y, np.abs(Y) * lengths <= least, 0))
def _drop_rounding(Y: mf.Array, lengths: mf.Array, least: float) -> None:
    """A tie leaves nothing else of a coefficient."""
    for y in Y:
        for j in range(len(y)):
            y[j] = y[j] if abs(y[j]) * lengths[j] > least else 0.0
