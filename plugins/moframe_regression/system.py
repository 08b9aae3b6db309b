"""A regression in the form in which it is solved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import moframe as mf
from moframe_regression.fits import fit_in_basis, one_coefficient
from moframe_regression.matrices import Indices, Matrix


@dataclass(frozen=True, eq=False)
class System:
    """loss = Σ|target − matrix·y|^p + floor, and penalty = Σ|scales·y|^q.

    Row weights are part of the rows, and an intercept is one more column whose scale is 0.
    """

    matrix: Matrix
    target: mf.Array
    floor: float
    scales: mf.Array
    p: float
    q: float
    lengths: mf.Array
    """Of each column."""
    noise: mf.Array
    """The rounding error of each column. One that is closer to others' span depends on them."""

    def loss(self, residuals: mf.Array) -> mf.Array:
        """Without the floor."""
        return _power_sums(residuals, self.p)

    def penalty(self, Y: mf.Array) -> mf.Array:
        return np.asarray(np.abs(Y) @ self.scales if self.q == 1 else (Y * Y) @ self.scales**2)

    def residuals(self, Y: mf.Array) -> mf.Array:
        fitted = self.matrix.times(Y)
        return np.subtract(self.target, fitted, out=fitted)

    @cached_property
    def null_model(self) -> mf.Array:
        """The best fit by the unpenalized columns."""
        y = np.zeros(len(self.scales))
        if len(self.free):
            y[self.free] = self._free_coefficients()
        return y

    @cached_property
    def null_loss(self) -> float:
        y = self.null_model
        return float(
            self.loss(self.residuals(y[None])[0] if len(self.free) else self.target) + self.floor
        )

    @cached_property
    def free(self) -> Indices:
        """The columns with no penalty."""
        return np.flatnonzero(self.scales == 0)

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

    def _free_coefficients(self) -> mf.Array:
        free, b, p = self.free, self.target, self.p
        if len(free) == 1 and self.lengths[free[0]] > self.noise[free[0]]:
            return np.array([one_coefficient(self.matrix.columns(free)[0], b, p)])
        U, singular, Vt = self.free_spectrum
        return Vt.T @ (fit_in_basis(U, b, p)[0] / singular) / self.noise[free]


def _power_sums(values: mf.Array, p: float) -> mf.Array:
    if p == 2:
        return np.asarray(np.vecdot(values, values))
    return np.asarray((np.abs(values) ** p).sum(axis=-1))
