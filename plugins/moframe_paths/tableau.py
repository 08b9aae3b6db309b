"""The Lasso homotopy on a swept Gram matrix, for paths with hundreds of active columns.

Sweeping column j in or out (Goodnight, The American Statistician 33, 1979) is a change of rank one,
and a knot needs only column j of the result. So the changes of a stage are kept aside, and applied
together in one matrix product. The Gram matrix squares the condition number. After each stage the
optimality conditions are therefore measured on the data. Where they have drifted, an answer is
refined before it is given.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

import moframe as mf
from moframe_paths.homotopy import ROUNDING, next_event
from moframe_paths.products import add_multiple, add_rows
from moframe_regression import Dense, System

STAGE = 128  # knots
LEAST_PIVOT = 1e-9  # the squared distance of a unit column from the span of the active ones
ACCURATE, REFINABLE = 1e-13, 1e-4  # the duality gap that drift leaves, relative to ‖b‖²


class Stage(NamedTuple):
    mus: mf.Array
    penalties: mf.Array
    Y: mf.Array
    signs: mf.Array
    """After the last knot."""
    is_accurate: bool


class Tableau:
    """In columns of length 1. `line` has each active column's coefficient and each other one's
    correlation at μ, and below that their rates of change with μ."""

    def __init__(self, system: System, signs: mf.Array, mu: float) -> None:
        assert isinstance(system.matrix, Dense)
        self._lengths = np.where(system.lengths > system.noise, system.lengths, np.inf)
        self._A = np.divide(system.matrix.array, self._lengths, order="F")
        self._b = system.target
        self._signs = signs.copy()
        self._mu = mu
        self._w = np.where(self._lengths < np.inf, system.scales / self._lengths, 0)
        upper = blas.dsyrk(1.0, self._A, trans=1)
        self._T = np.ascontiguousarray(upper + np.triu(upper, 1).T)
        self._changes, self._pivots = np.empty((STAGE, len(signs))), np.empty(STAGE)
        self._line = np.zeros((2, len(signs)))

        self.is_sound = True
        for group in np.array_split(active := np.flatnonzero(signs), 1 + len(active) // STAGE):
            for count, j in enumerate(group.tolist()):
                self.is_sound = self.is_sound and _sweep(*self._arrays(), count, j, 1.0)
            self._apply(len(group) if self.is_sound else 0)
        self._refine()
        self._refine()

    def stage(self, least_mu: float, cap: float) -> Stage | None:
        """The next knots, or None if the active columns are too nearly dependent."""
        mus, penalties = np.empty((2, STAGE))
        Y = np.zeros((STAGE, len(self._w)))
        signs, size = self._signs, float(self._b @ self._b)
        if not self.is_sound:
            return None
        count, sweeps = _follow(
            *self._arrays(), self._w, signs, ROUNDING * size**0.5, self._mu, least_mu, cap,
            mus, penalties, Y,
        )  # fmt: skip
        if count == 0:
            return None
        self._mu = mus[count - 1]
        self._apply(sweeps)
        error = self._refine()
        gap = error * penalties[count - 1] / size
        if not gap <= REFINABLE:
            return None
        Y[count - 1] = np.where(Y[count - 1] != 0, self._line[0], 0)
        return Stage(
            mus[:count],
            penalties[:count],
            Y[:count] / self._lengths,
            signs.copy(),
            gap <= ACCURATE and error < 1e-7 * self._mu,
        )

    def refined(self, y: mf.Array, mu: float, cap: float) -> tuple[mf.Array, mf.Array] | None:
        """An answer near μ and its residuals, or None if its active columns prove to be wrong."""
        v = np.where(y != 0, self._lengths, 0) * y
        size = float(self._b @ self._b)
        active = (y != 0) | (self._signs != 0) & (self._w == 0)
        slopes = np.sign(y) * self._w
        for _ in range(3):
            v += self._solve(active, (self._correlations(v, self._b) - mu * slopes) * active)
            if (excess := slopes @ v - cap) > -1e-6 * cap:  # the cap binds, and so it sets μ
                rates = self._solve(active, slopes)
                v = v - excess / (slopes @ rates) * rates
                mu = mu + excess / (slopes @ rates)
        beyond = (
            np.abs(self._correlations(v, self._b)) / np.where(self._w > 0, self._w, np.inf) - mu
        )
        holds = (v * slopes >= 0).all() and beyond.max() * (slopes @ v) <= 1e-10 * size
        residuals = blas.dgemv(-1.0, self._A, v, 1.0, self._b)  # a proof needs their last digits
        errors = (blas.dgemv(1.0, self._A, residuals, trans=1) - mu * slopes) * active
        residuals -= blas.dgemv(1.0, self._A, self._solve(active, errors))
        return (v / self._lengths, residuals) if holds else None

    def _solve(self, active: NDArray[np.bool_], sides: mf.Array) -> mf.Array:
        """With the Gram matrix of some columns.

        Where they differ from the swept ones, the tableau's known and unknown sides change places.
        """
        swept = self._signs != 0
        other, x = np.flatnonzero(active != swept), sides * swept
        x[other] = np.linalg.solve(self._T[np.ix_(other, other)], sides[other] - self._T[other] @ x)
        return np.where(swept, -blas.dgemv(1.0, self._T.T, x), x) * active

    def _correlations(self, v: mf.Array, b: mf.Array) -> mf.Array:
        return np.asarray(blas.dgemv(1.0, self._A, blas.dgemv(-1.0, self._A, v, 1.0, b), trans=1))

    def _arrays(self) -> tuple[mf.Array, mf.Array, mf.Array, mf.Array]:
        return self._T, self._changes, self._pivots, self._line

    def _apply(self, count: int) -> None:
        if count:
            changes = self._changes[:count]
            scaled = changes / self._pivots[:count, None]
            blas.dgemm(-1.0, changes.T, scaled.T, 1.0, self._T.T, trans_b=1, overwrite_c=1)

    def _refine(self) -> float:
        """One step of iterative refinement. Returns the largest error of a correlation, as a μ."""
        active, line, worst = self._signs != 0, self._line, 0.0
        for row, b, mu in ((line[0], self._b, self._mu), (line[1], 0 * self._b, 1.0)):
            correlations = self._correlations(row * active, b)
            errors = (correlations - mu * self._signs * self._w) * active
            worst = worst or float(np.max(np.abs(errors) / np.where(self._w > 0, self._w, np.inf)))
            row[:] = np.where(active, row, correlations) - blas.dgemv(1.0, self._T.T, errors)
        return worst


@mf.compiled
def _follow(
    T: mf.Array, changes: mf.Array, pivots: mf.Array, line: mf.Array, w: mf.Array, signs: mf.Array,
    negligible: float, mu: float, least_mu: float, cap: float,
    mus: mf.Array, penalties: mf.Array, Y: mf.Array,
) -> tuple[int, int]:  # fmt: skip
    """Record knots, as `homotopy.follow` does. Returns their number, and that of the sweeps."""
    n, values, rates = len(w), line[0], line[1]
    at_zeros = np.empty(n)
    lengths = np.ones(n)
    barred = np.zeros(n, np.bool_)
    newest = -1
    for t in range(len(mus)):
        for j in range(n):
            at_zeros[j] = values[j] - mu * rates[j]
        event, when, sign = next_event(at_zeros, rates, signs, w, lengths, barred, negligible, mu)
        if sign == 0 and event == newest >= 0:  # both events were rounding
            return 0, 0
        add_multiple(values, when - mu, rates, n)
        mu = when
        mus[t] = when
        penalties[t] = 0.0
        newest = event if sign != 0 else -1
        for j in range(n):
            Y[t, j] = values[j] if signs[j] != 0 and j != event else 0.0
            penalties[t] += w[j] * abs(Y[t, j])
        if event < 0:
            return t + 1, t

        values[event] = 0.0
        rates[event] -= sign * w[event]
        if not _sweep(T, changes, pivots, line, t, event, 1.0 if sign != 0 else -1.0):
            return 0, 0
        values[event] += mu * signs[event] * w[event]
        rates[event] += signs[event] * w[event]
        signs[event] = sign
        if mu <= least_mu or penalties[t] >= cap:
            return t + 1, t + 1
    return len(mus), len(mus)


@mf.compiled
def _sweep(
    T: mf.Array, changes: mf.Array, pivots: mf.Array, line: mf.Array, count: int, j: int, way: float
) -> bool:
    """Note the change −u·uᵀ/pivot that sweeps column j in (way 1) or out (−1), if that is safe."""
    u, shares = changes[count], np.empty(count)
    for i in range(count):
        shares[i] = changes[i, j] / pivots[i]
    u.fill(0.0)
    add_multiple(u, 1.0, T[j], len(u))
    add_rows(u, -1.0, shares, changes, count)
    pivots[count] = u[j]
    if not way * u[j] > LEAST_PIVOT:
        return False
    u[j] -= way
    T[j, j] -= 2 * way
    add_multiple(line[1], -line[1, j] / pivots[count], u, len(u))
    return True
