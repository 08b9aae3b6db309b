"""Fixed-charge models with a big M from 10 to 1e10, against all choices of the open plants.

For a long campaign, run `python -m generated.test_big_m FIRST_SEED COUNT` in `tests`.
"""

import itertools
import sys
import warnings
from collections import Counter
from typing import NamedTuple

import cvxpy as cp
import moocore
import numpy as np
import pytest

import moframe as mf

from .tools import gurobi_model

KINDS = [("linear", "highs"), *itertools.product(["linear", "squares", "norm"], ["scip", "gurobi"])]
ACCURACY = 2e-4  # of the ranges and sizes; a tie-break slides along a curve by its tolerance's root


class Plants(NamedTuple):
    """Each is shut, or makes up to its capacity. The first objective may have a curved term."""

    kind: str
    big: float
    fixed: np.ndarray
    variable: np.ndarray
    capacities: np.ndarray
    demand: float
    at_least: bool
    layout: int
    """Whether the capacities are bounds or rows, and the binaries say open or shut."""

    @classmethod
    def drawn(cls, seed, kind):
        rng = np.random.default_rng(seed)
        n, unit = rng.integers(2, 5), rng.choice([0.01, 1, 1, 50])
        capacities = rng.integers(4, 15, n).astype(float)
        demand = rng.integers(3, 0.7 * capacities.sum()) + rng.choice([0, 0.35])
        if rng.random() < 0.3:
            capacities[:] = np.inf
        variable = rng.uniform(0.1, 9, (2, n)).round(2) * [[1], [rng.random() < 0.7]]
        return cls(
            kind=kind,
            big=max(10.0 ** rng.integers(1, 11), 60 * unit),
            fixed=rng.integers(0, 60, (2, n)),
            variable=variable / unit,
            capacities=capacities * unit,
            demand=demand * unit,
            at_least=rng.random() < 0.5,
            layout=rng.integers(4),
        )

    def curved(self, x, library):
        share = 10 * x / self.demand
        if self.kind == "norm":
            return cp.norm(share) if library is cp else np.linalg.norm(share, axis=-1)
        if self.kind == "squares":
            return cp.sum_squares(share) if library is cp else np.vecdot(share, share)
        return 0

    def problem(self):
        n, capped = len(self.capacities), np.isfinite(self.capacities).all()
        as_bounds = capped and self.layout % 2
        x = cp.Variable(n, bounds=[np.zeros(n), self.capacities if as_bounds else None])
        y = cp.Variable(n, boolean=True)
        opened = y if self.layout < 2 else 1 - y
        limits = [x <= self.big * opened]
        limits.append(cp.sum(x) >= self.demand if self.at_least else cp.sum(x) == self.demand)
        if capped and not as_bounds:
            limits.append(x + np.roll(np.eye(n), 1, axis=0) @ x <= 99 * self.demand)
            limits.append(x <= self.capacities)
        objectives = [self.fixed[i] @ opened + self.variable[i] @ x for i in (0, 1)]
        objectives[0] += self.curved(x, cp)
        return mf.get_problem("cvxpy", objectives=objectives, constraints=limits)

    def sampled_front(self):
        """For each choice of plants, the minima of many weighted sums, and mixes of neighbours."""
        F, shares = [], np.linspace(0, 1, 30)[:, None, None]
        for opened in itertools.product([0, 1], repeat=len(self.capacities)):
            upper = np.minimum(self.capacities, self.demand) * opened
            if upper.sum() >= self.demand * (1 - 1e-12):
                X = self._best_outputs(upper)
                X = (shares * X[1:] + (1 - shares) * X[:-1]).reshape(-1, len(upper))
                F.append(X @ self.variable.T + self.fixed @ opened)
                F[-1][:, 0] += self.curved(X, np)
        F = np.vstack(F)
        return F[moocore.is_nondominated(F)]

    def _best_outputs(self, upper):
        """Of f1 + w·f2. Linear costs fill the cheapest plants, and curved ones level slopes."""
        weights = np.r_[1e-9, np.geomspace(1e-2, 1e3, 200), 1e7][:, None]
        costs = self.variable[0] + weights * self.variable[1]
        if self.kind == "linear":
            before = (costs[:, None] < costs[:, :, None]) @ upper
            before += np.tril(costs[:, None] == costs[:, :, None], -1) @ upper
            return np.clip(self.demand - before, 0, upper)
        scale = 10 / self.demand
        X = self._levelled(costs, 2 * scale**2, upper)
        for _ in range(40 if self.kind == "norm" else 0):
            X = self._levelled(costs, scale / np.linalg.norm(X, axis=1, keepdims=True), upper)
        return X

    def _levelled(self, costs, curvature, upper):
        """x = (price − costs) / curvature within its bounds, at the price that meets the demand."""
        starts = costs / curvature
        starts = starts - starts[:, upper > 0].min(axis=1, keepdims=True)
        knots = np.sort(np.hstack([starts, starts + upper]), axis=1)
        totals = np.clip(knots[:, :, None] - starts[:, None], 0, upper).sum(axis=2)
        levels = [np.interp(self.demand, *pair) for pair in zip(totals, knots, strict=True)]
        return np.clip(np.array(levels)[:, None] - starts, 0, upper)


class Sites(NamedTuple):
    """No row limits the flows, and only the first objective can, so the big M stays as it is.

    Curved flows may be negative too. The second objective counts the open sites alone.
    """

    kind: str
    big: float
    fixed: np.ndarray
    slopes: np.ndarray
    demand: float

    @classmethod
    def drawn(cls, seed, kind):
        rng = np.random.default_rng(seed)
        n, demand = rng.integers(2, 5), rng.integers(3, 20) * rng.choice([0.01, 1, 30])
        slopes = rng.uniform(0.2, 3, n) * (kind != "linear" or rng.random() < 0.7)
        big = max(10.0 ** rng.integers(1, 11), 2 * demand)
        return cls(kind, big, rng.integers(1, 50, (2, n)), slopes, demand)

    def problem(self):
        x, y = cp.Variable(len(self.slopes)), cp.Variable(len(self.slopes), boolean=True)
        limits, terms = [x <= self.big * y], cp.multiply(self.slopes, x)
        if self.kind == "linear":
            limits, cost = [*limits, x >= 0, cp.sum(x) >= self.demand], cp.sum(terms)
        elif self.kind == "squares":
            limits += [x >= -self.big * y, cp.sum(x) == self.demand]
            cost = cp.sum_squares(terms) / self.demand
        else:
            limits, cost = [cp.abs(x) <= self.big * y, cp.sum(x) == self.demand], cp.norm(terms)
        objectives = [self.fixed[0] @ y + cost, self.fixed[1] @ y]
        return mf.get_problem("cvxpy", objectives=objectives, constraints=limits)

    def sampled_front(self):
        """All of it. Curved flows go by the inverse squares of their slopes."""
        Y = np.array(list(itertools.product([0, 1], repeat=len(self.slopes))))[1:]
        F = 1.0 * Y @ self.fixed.T
        if self.kind == "linear":
            F[:, 0] += self.demand * np.where(Y, self.slopes, np.inf).min(axis=1)
        else:
            F[:, 0] += self.demand / (Y @ self.slopes**-2) ** (0.5 if self.kind == "norm" else 1)
        return F[moocore.is_nondominated(F)]


def case(seed):
    """The model, the solver and the number of points."""
    turn, place = divmod(seed, len(KINDS))
    kind, solver = KINDS[place]
    return (Sites if turn % 3 == 1 else Plants).drawn(seed, kind), solver, 3 + turn % 4


def faults(model, solver, points):
    """The false claims of a front, and in which ways it is merely short of the right one."""
    with warnings.catch_warnings(action="ignore"):
        front = mf.solve(model.problem(), solver, points=points)
    if len(front) == 0:
        return [], ["no point"]
    truth = model.sampled_front()
    sizes = np.ptp(truth, axis=0) + 0.05 * np.abs(truth).max(axis=0) + 1e-6
    tolerance = ACCURACY * sizes
    ahead = front.F[:, None] - truth  # by how much a true point is better than one of ours
    beaten = ((ahead > -1e-9 * sizes).all(axis=2) & (ahead > 10 * tolerance).any(axis=2)).any(
        axis=1
    )
    ranges = sizes if front.ranges is None else front.ranges
    error = ((ahead - tolerance) / ranges).max(axis=2).min(axis=0).max()
    false = {
        "optimal": (beaten & (front.members.status == "optimal")).any(),
        "complete": front.complete and error > 0,
        "error_bound": front.error_bound is not None and error > front.error_bound,
        "feasible": (ahead / sizes).max(axis=2).max(axis=1).min() < -ACCURACY
        or (ahead < -0.02 * sizes).all(axis=2).any(),
    }
    short = {
        "a dominated point": beaten.any(),
        "an end": (front.F.min(axis=0) > truth.min(axis=0) + tolerance).any(),
        "too few points": len(front) < points and error > 0,
        "a warning": bool(front.remarks),
    }
    return [name for name in false if false[name]], [name for name in short if short[name]]


@pytest.mark.parametrize("seed", range(2 * len(KINDS)))
def test_a_big_m_changes_no_front(seed):
    model, solver, points = case(seed)
    if solver == "gurobi":
        gurobi_model()
    assert faults(model, solver, points) == ([], [])


@pytest.mark.parametrize(
    ("kind", "solver", "big", "slopes", "demand"),
    [
        ("linear", "highs", 1e9, [2, 2, 2, 5], 0.14),
        ("linear", "highs", 1e9, [0, 0, 0, 0], 0.06),
        ("norm", "scip", 1e9, [0.37, 1.18, 0.3, 0.91], 1000),
        ("squares", "scip", 1e10, [0.87, 1.18, 0.28, 0.46], 12),
    ],
)
def test_a_big_m_that_nothing_reduces_loses_no_design(kind, solver, big, slopes, demand):
    fixed = np.array([[16, 48, 47, 7], [11, 14, 7, 28]])
    assert faults(Sites(kind, big, fixed, np.array(slopes), demand), solver, 8) == ([], [])


def test_gurobi_loses_no_end_to_a_huge_m():
    gurobi_model()
    assert faults(*case(300689)) == ([], [])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    tally = Counter()
    for seed in range(first, first + count):
        model, solver, points = case(seed)
        false, short = faults(model, solver, points)
        tally.update(false=bool(false), short=bool(short))
        if false or short:
            name = type(model).__name__
            print(seed, name, model.kind, solver, f"M={model.big:g}", false, short, flush=True)
    print(
        f"Of {count} fronts, {tally['false']} make a false claim and {tally['short']} fall short."
    )
