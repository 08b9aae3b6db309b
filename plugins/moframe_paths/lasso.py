"""The Lasso path as a list of knots, extended as far as it is asked for.

On wide data the homotopy sees only the columns that are near to entering. After a stage of knots,
one matrix product checks the optimality conditions of every other column at every knot. They are
linear between knots, so that proves the whole stretch. From the first knot that fails, the stage is
done again with the missing columns.
"""

from collections.abc import Iterator

import numpy as np

import moframe as mf
from moframe_paths.basis import empty_basis
from moframe_paths.homotopy import ROUNDING, follow
from moframe_paths.method import batches
from moframe_regression import Dense, Indices, System

STAGE = 48  # knots between checks
CANDIDATES = 256  # inactive columns that a stage watches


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
        self._screened = n > 3 * CANDIDATES or not isinstance(system.matrix, Dense)
        self._missed = np.empty(0, np.intp)
        if self._screened:
            rest = system.target - system.free_span @ system.target @ system.free_span
            self._correlations = system.matrix.correlate(rest[None])
        else:
            self._columns = system.matrix.columns()

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solution]:
        mus = lambdas / 2
        capped = caps < np.inf
        self._extend(mus[~capped].min(initial=np.inf), np.inf)
        for mu, cap in zip(mus[capped].tolist(), caps[capped].tolist(), strict=True):
            self._extend(mu, cap)
        before, shares = _locate(-self._mus, -mus)
        if capped.any():
            by_cap = _locate(self._penalties, caps)
            binds = by_cap[0] + by_cap[1] < before + shares
            before, shares = np.where(binds, by_cap[0], before), np.where(binds, by_cap[1], shares)
        after = np.minimum(before + 1, len(self._mus) - 1)
        used, *at_knots = self._merged()
        for rows in batches(len(mus), sum(self.system.matrix.shape)):
            first, second, share = before[rows], after[rows], shares[rows, None]
            Y, residuals = (a[first] + share * (a[second] - a[first]) for a in at_knots)
            status, steps = mf.Status.CONVERGED, second.tolist()
            for y, theta, count in zip(self._spread(used, Y), 2 * residuals, steps, strict=True):
                yield mf.Solution(y, status, count, 0, "", theta)

    def knots(self) -> tuple[mf.Array, mf.Array]:
        self._extend(0.0, np.inf)
        return 2 * self._mus, self._spread(*self._merged()[:2])

    def _spread(self, used: Indices, values: mf.Array) -> mf.Array:
        """Whole rows of coefficients. What only rounding keeps from zero becomes zero."""
        system = self.system
        negligible = 8 * ROUNDING * np.linalg.norm(system.target)
        values[np.abs(values) * system.lengths[used] <= negligible] = 0
        if len(used) == len(self._signs):
            return values
        Y = np.zeros((len(values), len(self._signs)))
        Y[:, used] = values
        return Y

    def _merged(self) -> tuple[Indices, mf.Array, mf.Array]:
        """All stages as one."""
        if len(self._stages) > 1:
            used = np.unique(np.concatenate([stage[0] for stage in self._stages]))
            Y, row = np.zeros((len(self._mus), len(used))), 0
            for chosen, values, _ in self._stages:
                Y[row : row + len(values), np.searchsorted(used, chosen)] = values
                row += len(values)
            self._stages = [(used, Y, np.vstack([stage[2] for stage in self._stages]))]
        return self._stages[0]

    def _extend(self, least_mu: float, cap: float) -> None:
        while not len(self._mus) or (self._mus[-1] > least_mu and self._penalties[-1] < cap):
            if len(self._mus) > 1000 + 100 * len(self._basis.Q):
                raise ArithmeticError("rounding keeps the homotopy from making progress")
            self._stage(least_mu, cap)

    def _stage(self, least_mu: float, cap: float) -> None:
        system, basis = self.system, self._basis
        m, n = system.matrix.shape
        mu = self._mus[-1] if len(self._mus) else np.inf
        if self._screened:
            chosen = self._working_set()
            columns, room = system.matrix.columns(chosen), STAGE
        else:
            chosen, columns, room = np.arange(n), self._columns, 3 * STAGE

        mus, residuals = np.empty(room), np.empty((room, m))
        Y, S = np.zeros((2, room, len(chosen)))
        basis.members[: self._size] = np.searchsorted(chosen, basis.members[: self._size])
        count, self._size = follow(
            columns, system.target, system.scales[chosen], system.lengths[chosen],
            system.noise[chosen], basis, self._size, self._signs[chosen], mu, least_mu, cap,
            mus, Y, S, residuals,
        )  # fmt: skip
        basis.members[: self._size] = chosen[basis.members[: self._size]]

        if self._screened:
            count = self._verified(chosen, mus[:count], residuals[:count])
        if count:
            self._signs[chosen] = S[count - 1]
            penalties = np.append(self._penalties, np.abs(Y[:count]) @ system.scales[chosen])
            self._penalties = np.maximum.accumulate(penalties)
            self._mus = np.append(self._mus, mus[:count])
            used = Y[:count].any(axis=0) if self._screened else slice(None)
            self._stages.append((chosen[used], Y[:count, used], residuals[:count]))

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
        correlations = system.matrix.correlate(residuals)
        slack = 2 * ROUNDING * np.linalg.norm(system.target) * system.lengths
        slack[chosen] = slack[system.free] = slack[system.lengths == 0] = np.inf
        count, missed = _first_violation(correlations, mus, system.scales, slack)
        if len(missed) > CANDIDATES:
            excess = np.abs(correlations[count, missed]) / system.scales[missed]
            missed = missed[np.argpartition(excess, -CANDIDATES)[-CANDIDATES:]]
        self._missed = missed if count else np.union1d(self._missed, missed)
        if count:
            self._correlations = np.array([self._correlations[-1], correlations[count - 1]])
        return count


@mf.compiled
def _first_violation(
    correlations: mf.Array, mus: mf.Array, w: mf.Array, slack: mf.Array
) -> tuple[int, Indices]:
    """The first knot at which some columns should have entered, and those columns."""
    missed, count = np.empty(len(w), np.intp), 0
    for t in range(len(mus)):
        for j in range(len(w)):
            if abs(correlations[t, j]) > mus[t] * w[j] * (1 + 1e-13) + slack[j]:
                missed[count] = j
                count += 1
        if count:
            return t, missed[:count]
    return len(mus), missed[:0]


def _locate(rising: mf.Array, values: mf.Array) -> tuple[Indices, mf.Array]:
    """For each value, the last entry not above it, and the share of the way to the next."""
    values = np.clip(values, rising[0], rising[-1])
    before = np.searchsorted(rising, values, side="right") - 1
    widths = np.append(np.diff(rising), 1.0)
    return before, (values - rising[before]) / widths[before]
