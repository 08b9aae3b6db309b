"""Every design that the run has evaluated, in the search's coordinates, a row each."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_search.space import Space

Rows: TypeAlias = NDArray[np.intp]

FIRST_RADIUS = 0.2  # of a design that no model step has made
NEARLY_EQUAL = 1e-3  # of an equality's spread: close enough to rank a design by its objectives
SAMPLE = 50  # designs, by which the constraints are scaled
PENALIZED = 1e4  # times its usual size: such a value of an equality is a penalty
RECENT = 4000  # designs among which neighbours are sought, so that the cost stays level


class Ledger:
    def __init__(self, run: mf.Run, space: Space) -> None:
        problem, region = run.problem, run.plan.region
        self._run = run
        self.space = space
        self.count = self._position = 0
        self.U = np.empty((0, space.n))
        self.values = np.empty((0, problem.n_values))
        caps = region.caps if region else np.full(problem.n_obj, np.inf)
        limits = np.append(caps, np.zeros(problem.n_values - problem.n_obj))
        self.limited = np.flatnonzero(limits < np.inf)
        self.limits = limits[self.limited]
        """The columns of `values` that have one: objectives under a region's caps, constraints."""
        self.n_inequalities = len(self.limited) - problem.n_eq_constr
        self.violation = np.empty(0)
        """Of the scaled constraints: 0 if they are met, and infinite if the call told nothing."""
        self.radius = np.empty(0)
        """Within which a model has been trusted around each design."""
        self.feasible = np.empty(0, bool)
        """Whether it may be on the front. Only the checker can say that of an equality."""
        self.spreads = np.ones(len(self.limited))
        self.rows: dict[bytes, int] = {}
        """By a design's bytes. One that was moved onto the equalities stands for where it went."""
        self.witnesses: set[bytes] = set()
        """Designs that are repeated to test for noise. No move learns from that."""

    @property
    def F(self) -> mf.Array:
        return self.values[:, : self._run.problem.n_obj]

    def read(self) -> None:
        """Take in what has been evaluated since the last call, at whoever's request."""
        (X, values), self._position = self._run.history(self._position)
        if self.witnesses and len(X):
            new = [key not in self.witnesses for key in keys(X)]
            X, values = X[new], values[new]
        if len(X) == 0:
            return
        first, last = self.count, self.count + len(X)
        if last > len(self.U):
            self._grow(2 * last)
        self.count, U = last, self.space.encode(X)
        self.U[first:last], self.values[first:last] = U, values
        self.rows.update(zip(keys(X), range(first, last), strict=True))
        self.radius[first:last] = FIRST_RADIUS
        # A measurement from beside the allowed designs teaches the models, but cannot lead.
        allowed = self.space.problem.are_designs(X)
        self.space.remember(X[allowed])
        meaningful = np.isfinite(U) & (~self.space.whole | (X.round() == X))
        self.values[first:last][~meaningful.all(axis=1)] = np.nan
        met = self.violations(self.values[first:last], slack=0) == 0
        self.feasible[first:last] = met & allowed
        if first < SAMPLE and len(self.spreads):
            self.spreads = self._spreads()
            first = 0
        self.violation[first:last] = self.violations(self.values[first:last])

    def violations(self, values: mf.Array, slack: float = NEARLY_EQUAL) -> mf.Array:
        defined = np.isfinite(values).all(axis=1)
        if not len(self.spreads):
            return np.where(defined, 0, np.inf)
        excess = (values[:, self.limited] - self.limits) / self.spreads
        if self._run.problem.n_eq_constr:
            excess[:, self.n_inequalities :] = np.abs(excess[:, self.n_inequalities :]) - slack
        total = np.maximum(excess, 0).sum(axis=1)
        if defined.all():
            return np.asarray(total)
        # A call that finds a limit broken may skip the rest. A skipped limit counts as broken too.
        measured = np.isfinite(excess)
        broken = (measured & (excess > 0))[:, : self.n_inequalities].any(axis=1)
        partial = np.where(measured, np.maximum(excess, 0), 1).sum(axis=1)
        return np.where(defined, total, np.where(broken, partial, np.inf))

    def find(self, designs: list[bytes]) -> Rows:
        """Their rows, and −1 for each that has no outcome yet."""
        return np.array([self.rows.get(key, -1) for key in designs], np.intp)

    def recent(self, besides: Rows) -> Rows:
        first = max(self.count - RECENT, 0)
        return np.concatenate([besides[besides < first], np.arange(first, self.count)])

    def _spreads(self) -> mf.Array:
        """How far from its limit each limited value usually is."""
        values = self.values[: self.count]
        sizes = np.abs(values[self.violations(values) < np.inf][:, self.limited] - self.limits)
        if len(sizes) == 0:
            return self.spreads
        for j in np.flatnonzero(~np.isfinite(sizes).all(axis=0)).tolist():
            measured = np.isfinite(sizes[:, j])
            sizes[~measured, j] = np.median(sizes[measured, j]) if measured.any() else 1
        typical = np.median(sizes, axis=0)
        # Later designs are carried onto the equalities, so those go by a mean, without penalties.
        scattered = sizes[: len(self.space.free) + 2]
        for j in range(self.n_inequalities, len(typical)):
            usual = np.quantile(scattered[:, j], 0.4, method="higher") or np.inf
            typical[j] = sizes[sizes[:, j] <= PENALIZED * usual, j].mean()
        return np.where(typical > 0, typical, sizes.max(axis=0) + 1e-300)

    def _grow(self, size: int) -> None:
        for name in ("U", "values", "violation", "radius", "feasible"):
            old = getattr(self, name)
            room = np.zeros_like(old, shape=(size - len(old), *old.shape[1:]))
            setattr(self, name, np.concatenate([old, room]))


def keys(X: mf.Array) -> list[bytes]:
    rows = np.add(X, 0.0, order="C")
    return rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]
