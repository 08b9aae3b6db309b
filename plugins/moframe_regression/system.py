"""A regression in the form in which it is solved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import moframe as mf
from moframe_regression.fits import fit_in_basis, one_coefficient
from moframe_regression.losses.base import Loss
from moframe_regression.losses.power import Power
from moframe_regression.losses.squared import Squared
from moframe_regression.matrices import Indices, Matrix
from moframe_regression.penalties.base import Penalty


@dataclass(frozen=True, eq=False)
class System:
    """Σ weights·loss(matrix·y + offset, target) + floor, against Σ factors·penalty(units·y).

    An intercept is one more column, whose factor is 0. Where the loss has a degree, the weights and
    the offset are part of the rows.
    """

    matrix: Matrix
    target: mf.Array
    floor: float
    loss: Loss
    penalty: Penalty
    units: mf.Array
    factors: mf.Array
    lengths: mf.Array
    """Of each column."""
    noise: mf.Array
    """The rounding error of each column. One that is closer to others' span depends on them."""
    limits: tuple[mf.Array, mf.Array] | None = None
    """The least and the greatest y."""
    weights: mf.Array | None = None
    offset: mf.Array | None = None

    def fits(self, Y: mf.Array) -> mf.Array:
        fitted = self.matrix.times(Y)
        return fitted if self.offset is None else fitted + self.offset

    def residuals(self, Y: mf.Array) -> mf.Array:
        fitted = self.fits(Y)
        return np.subtract(self.target, fitted, out=fitted)

    def losses(self, fits: mf.Array) -> mf.Array:
        """Without the floor."""
        return self.loss.total(fits, self.target, self.weights)

    def thetas(self, fits: mf.Array) -> mf.Array:
        """The dual point of each fit: how fast the loss falls as the fit of a row rises."""
        return self.loss.slope(fits, self.target) * (-1 if self.weights is None else -self.weights)

    def dual_values(self, thetas: mf.Array) -> mf.Array:
        """The minimum over v of the loss of the fit v + offset, plus θ·v. Without the floor."""
        if self.p == 2:  # without the arrays in between, which would take longer than a small path
            return np.asarray(thetas @ self.target - np.vecdot(thetas, thetas) / 4)
        slopes = -thetas if self.weights is None else thetas / -self.weights
        conjugates = self.loss.conjugate(slopes, self.target)
        values = -(conjugates.sum(axis=-1) if self.weights is None else conjugates @ self.weights)
        return np.asarray(values if self.offset is None else values - thetas @ self.offset)

    @cached_property
    def theta_range(self) -> tuple[mf.Array, mf.Array] | None:
        """Where `dual_values` is finite, or None if that is everywhere."""
        least, most = self.loss.slope_range(self.target)
        if np.all(least == -np.inf) and np.all(most == np.inf):
            return None
        weights = np.ones(len(self.target)) if self.weights is None else self.weights
        return -most * weights, -least * weights

    def penalties(self, Y: mf.Array) -> mf.Array:
        if self.q == 1:
            return np.asarray(np.abs(Y) @ self.scales)
        return np.asarray(self.penalty.value(Y * self.units) @ self.factors)

    def penalty_slopes(self, Y: mf.Array) -> mf.Array:
        return self.penalty.slope(Y * self.units) * (self.units * self.factors)

    @cached_property
    def p(self) -> float | None:
        """The power of the residuals' moduli, if the loss is their sum."""
        return self.loss.degree if isinstance(self.loss, Power | Squared) else None

    @property
    def has_curvature(self) -> bool:
        return self.loss.curvature(0 * self.target[:1], self.target[:1]) is not None

    @property
    def has_kink(self) -> bool:
        """Whether the penalty is known to have one at 0, which keeps coefficients there."""
        return self.penalty.mix is not None and self.penalty.mix[0] > 0

    @cached_property
    def q(self) -> int | None:
        """The power in Σ|scales·y|^q, if the penalty has that form."""
        a, c = self.penalty.mix or (1, 1)
        return 1 if c == 0 else 2 if a == 0 else None

    @cached_property
    def scales(self) -> mf.Array:
        """Those of that form. For any penalty, a column that pays nothing has 0."""
        a, c = self.penalty.mix or (1, 0)
        return self.units * (np.sqrt(c / 2 * self.factors) if self.q == 2 else a * self.factors)

    @cached_property
    def null_model(self) -> mf.Array:
        """The least penalty, with the best fit by the free columns if `knows_null_model`.

        Otherwise only the first of them is fitted.
        """
        y, free = np.zeros(len(self.factors)), self.free
        y = y if self.limits is None else np.clip(y, *self.limits)
        if len(free) > 1 and self.knows_null_model:
            assert self.p is not None
            U, singular, Vt = self.free_spectrum
            y[free] = Vt.T @ (fit_in_basis(U, self.target, self.p)[0] / singular) / self.noise[free]
        elif len(free) and self.lengths[free[0]] > self.noise[free[0]]:
            others = self.fits(y[None])[0] if y.any() or self.offset is not None else 0.0
            column = self.matrix.columns(free[:1])[0]
            y[free[0]] = one_coefficient(self.loss, column, self.target, others, self.weights)
        return y

    @property
    def knows_null_model(self) -> bool:
        if self.limits is None:
            return self.p is not None or len(self.free) <= 1
        return len(self.free) == int(np.sum(self.factors == 0)) <= 1

    @cached_property
    def null_loss(self) -> float:
        y = self.null_model
        plain = self.offset is None and not y.any()
        fit = np.zeros(len(self.target)) if plain else self.fits(y[None])[0]
        return float(self.losses(fit) + self.floor)

    def largest_lambda(self, null_model: mf.Array) -> float:
        """One that gives the null model, or that comes near it if the penalty has no kink at 0."""
        paid, fit = self.factors > 0, self.fits(null_model[None])[0]
        thetas = self.thetas(fit)
        if self.loss.degree == 1 and len(self.free):  # the rows on the fit take up the imbalance
            on_fit = np.abs(self.target - fit) <= 1e-13 * (np.abs(self.target) + np.abs(fit))
            thetas[on_fit] = 0
            span = self.free_span
            thetas[on_fit] = -np.linalg.lstsq(span[:, on_fit], span @ thetas)[0]
        pulls = np.abs(self.matrix.correlate(thetas[None])[0, paid])
        # Each coefficient is to stay within a thousandth of what would fit the target by itself.
        own = 1 if self.loss.degree is None else np.abs(self.target).mean() or 1
        small = 1e-3 * own * len(fit) ** 0.5 / len(paid) / np.maximum(self.lengths, self.noise)
        slopes = self.penalty_slopes(np.full_like(small, 1e-290) if self.has_kink else small)
        return float(np.max(pulls / slopes[paid], initial=0)) * (1 + 1e-6)

    @cached_property
    def least_penalty(self) -> float:
        return 0.0 if self.limits is None else float(self.penalties(self.null_model))

    @cached_property
    def free(self) -> Indices:
        """The columns with no penalty and no limit."""
        unlimited = True if self.limits is None else np.isinf(self.limits).all(axis=0)
        return np.flatnonzero((self.factors == 0) & unlimited)

    @cached_property
    def free_span(self) -> mf.Array:
        """An orthonormal basis of those columns, as rows."""
        return self.free_spectrum[0].T if len(self.free) else np.empty((0, len(self.target)))

    @cached_property
    def free_spectrum(self) -> tuple[mf.Array, mf.Array, mf.Array]:
        return self.spectrum(self.free)

    def spectrum(self, chosen: Indices) -> tuple[mf.Array, mf.Array, mf.Array]:
        """The SVD of some columns over their noise, cut to the rank. Units do not affect it."""
        columns = self.matrix.columns(chosen).T / self.noise[chosen]
        U, singular, Vt = np.linalg.svd(columns, full_matrices=False)
        kept = singular > max(1, 4e-15 * singular[0])
        return U[:, kept], singular[kept], Vt[kept]
