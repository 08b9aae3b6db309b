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

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        mus = lambdas / 2
        if caps.min() == np.inf:
            self._extend(mus.min(), np.inf)
        else:
            for mu, cap in zip(mus.tolist(), caps.tolist(), strict=True):
                self._extend(mu, cap)
        for rows in batches(len(mus), sum(self.system.matrix.shape)):
            yield self._between_knots(mus[rows], np.ascontiguousarray(caps[rows]))

    def knots(self) -> tuple[mf.Array, mf.Array]:
        self._extend(0.0, np.inf)
        return 2 * self._mus, self._between_knots(self._mus, np.full(len(self._mus), np.inf)).X

    def _between_knots(self, mus: mf.Array, caps: mf.Array) -> mf.Solutions:
        system, (m, n) = self.system, self.system.matrix.shape
        negligible = 8 * ROUNDING * float(system.target @ system.target) ** 0.5
        Y, thetas, steps = np.zeros((len(mus), n)), np.empty((len(mus), m)), np.empty(len(mus), int)
        _interpolate(
            self._mus, self._penalties, *self._merged(), system.lengths, negligible,
            mus, caps, Y, thetas, steps,
        )  # fmt: skip
        return mf.Solutions(Y, thetas, steps)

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
            mf.spend(0)  # heed the time limit
            self._stage(least_mu, cap)

    def _stage(self, least_mu: float, cap: float) -> None:
        system, basis = self.system, self._basis
        m, n = system.matrix.shape
        mu = self._mus[-1] if len(self._mus) else np.inf
        if self._screened:
            chosen = self._working_set()
            columns, room = system.matrix.columns(chosen), STAGE
        else:
            chosen, columns, room = np.arange(n), self._columns, n + 8

        (mus, penalties), residuals = np.empty((2, room)), np.empty((room, m))
        Y, S = np.zeros((room, len(chosen))), np.empty((room, len(chosen)), np.int8)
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
            self._mus = np.concatenate([self._mus, mus[:count]])
            self._penalties = np.concatenate([self._penalties, penalties[:count]])
            used = Y[:count].any(axis=0) if self._screened else slice(None)
            self._stages.append(
                (chosen[used], np.ascontiguousarray(Y[:count, used]), residuals[:count])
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
        correlations = system.matrix.correlate(residuals)
        slack = 2 * ROUNDING * np.linalg.norm(system.target) * system.lengths
        slack[chosen] = slack[system.free] = slack[system.lengths == 0] = np.inf
        count, missed = _first_violation(correlations, mus, system.scales, slack)
        if len(missed) > CANDIDATES:
            excess = np.abs(correlations[count, missed]) / system.scales[missed]
            missed = missed[np.argpartition(excess, -CANDIDATES)[-CANDIDATES:]]
        self._missed = missed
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


@mf.compiled
def _interpolate(
    knot_mus: mf.Array, penalties: mf.Array, used: Indices, knot_Y: mf.Array, residuals: mf.Array,
    lengths: mf.Array, negligible: float,
    mus: mf.Array, caps: mf.Array, Y: mf.Array, thetas: mf.Array, steps: Indices,
) -> None:  # fmt: skip
    """The first place on the path that reaches each μ or its cap."""
    for i in range(len(mus)):
        t = 0
        while t + 1 < len(knot_mus) and knot_mus[t] > mus[i] and penalties[t] < caps[i]:
            t += 1
        before, share = max(t - 1, 0), 1.0
        if t > 0 and knot_mus[t] < mus[i]:
            share = (knot_mus[before] - mus[i]) / (knot_mus[before] - knot_mus[t])
        if t > 0 and penalties[t] > caps[i]:
            share = min(share, (caps[i] - penalties[before]) / (penalties[t] - penalties[before]))
        for c, j in enumerate(used):
            y = (1 - share) * knot_Y[before, c] + share * knot_Y[t, c]
            Y[i, j] = y if abs(y) * lengths[j] > negligible else 0.0  # a tie leaves only rounding
        for c in range(thetas.shape[1]):
            thetas[i, c] = 2 * ((1 - share) * residuals[before, c] + share * residuals[t, c])
        steps[i] = t
