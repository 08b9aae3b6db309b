"""Fits without a penalty: any loss by one column, or Σ|r|^p in an orthonormal basis."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy  # its subpackages load at first use

import moframe as mf
from moframe_regression.losses.base import Loss
from moframe_regression.losses.power import Power
from moframe_regression.losses.squared import Squared

_TIGHT: Any = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def one_coefficient(
    loss: Loss, a: mf.Array, b: mf.Array, others: mf.Array | float, weights: mf.Array | None
) -> float:
    """The y that minimizes the loss of the fit a·y + others."""
    if isinstance(loss, Squared) or loss == Power(2):
        return float(a @ (b - others) / (a @ a))
    weighted = a if weights is None else a * weights

    def slope(y: float) -> float:
        return float(weighted @ loss.slope(a * y + others, b))

    if loss.degree is None:
        if loss.link != "identity" and (y := _by_newton(loss, a, b, others, weighted)) is not None:
            return y
        # If the column separates the rows, the slope only fades away.
        size = low = high = 1 / np.abs(a).max()
        faded = 1e-13 * abs(slope(0.0))
        while slope(-low) > faded and low < 1e100 * size:
            low *= 2
        while slope(high) < -faded and high < 1e100 * size:
            high *= 2
        low = -low
    else:
        ratios = (b - others)[a != 0] / a[a != 0]
        low, high = ratios.min(), ratios.max()
        if loss.degree == 1 or low == high:
            share = (1 + tilt(loss) * a.sum() / np.abs(a).sum()) / 2 if low < high else 0.5
            return float(
                np.quantile(ratios, share, weights=np.abs(a[a != 0]), method="inverted_cdf")
            )
        size = typical(ratios)
    if not slope(low) < 0 < slope(high):
        return float(min(low, high, key=lambda y: abs(slope(y))))
    return float(scipy.optimize.brentq(slope, low, high, xtol=1e-17 * size, maxiter=500))


def _by_newton(
    loss: Loss, a: mf.Array, b: mf.Array, others: mf.Array | float, weighted: mf.Array
) -> float | None:
    """If that converges quickly. It starts where the mean of the predictions is the target's."""
    mean = float(weighted @ b / (weighted @ a))
    odds = mean if loss.link == "log" else mean / (1 - mean) if mean < 1 else 0.0
    y = np.log(odds) if odds > 0 else 0.0
    for _ in range(8):
        curvatures = loss.curvature(fit := a * y + others, b)
        if curvatures is None or not (bend := (weighted * a) @ curvatures) > 0:
            break
        y -= (step := weighted @ loss.slope(fit, b) / bend)
        if abs(step) * np.abs(a).max() <= 1e-9:
            return float(y)
        if not abs(step) * np.abs(a).max() < 10:
            break
    return None


def tilt(loss: Loss) -> float:
    """κ, for a loss of degree 1, which is a multiple of |r| + κ·r."""
    least, most = loss.slope_range(np.zeros(1))
    return float(np.mean(-(least + most) / (most - least)))


def fit_in_basis(basis: mf.Array, b: mf.Array, p: float) -> tuple[mf.Array, mf.Array | None]:
    """A best fit in an orthonormal basis, and if there are others, the sides that they share."""
    fit = basis.T @ b
    residuals = b - basis @ fit
    if p == 2 or len(fit) == 0 or negligible(residuals, b):
        return fit, None
    if p > 1:
        return fit + _least_powers(basis, residuals, p), None
    step, sides = _least_deviations(basis, residuals)
    through, _, rank, _ = np.linalg.lstsq(basis[sides == 0], b[sides == 0], rcond=1e-10)
    return (through, None) if rank == len(fit) else (fit + step, sides)


def _least_powers(basis: mf.Array, b: mf.Array, p: float) -> mf.Array:
    """Minimize Σ|basis @ y − b|^p by Newton's method on Σ(r² + ε²)^(p/2), as ε falls to nothing."""
    size = np.abs(b).max()
    y, r = np.zeros(basis.shape[1]), -b / size
    for epsilon in 0.1 ** np.arange(16):
        for _ in range(50):
            squares = r**2 + epsilon**2
            weights = squares ** (p / 2 - 1)
            root = np.sqrt(weights * (1 + (p - 2) * r**2 / squares))
            step = -np.linalg.lstsq(basis * root[:, None], weights * r / root)[0]
            change = basis @ step
            loss, decrease = weights @ squares, -p * (weights * r) @ change
            t = 1.0
            while t > 1e-12:  # Armijo's rule
                reached = (((r + t * change) ** 2 + epsilon**2) ** (p / 2)).sum()
                if not reached > loss * (1 + 1e-15) - t * decrease / 4:
                    break
                t /= 2
            y, r = y + t * step, r + t * change
            if decrease <= max(1e-15 * loss, 1e-2 * epsilon**p):
                break
    return np.asarray(y * size)


def _least_deviations(basis: mf.Array, b: mf.Array) -> tuple[mf.Array, mf.Array]:
    """For p = 1: a best fit, and each row's side: 0 if every best fit passes through it.

    This is complementary slackness with the dual: maximize b·θ over basisᵀθ = 0, |θ| <= 1.
    """
    size, zeros = typical(b), np.zeros(basis.shape[1])
    dual = linear_program(-b / size, A_eq=basis.T, b_eq=zeros, bounds=(-1, 1))
    return -size * dual.eqlin.marginals, np.where(np.abs(dual.x) < 1 - 1e-9, 0, np.sign(dual.x))


def negligible(values: mf.Array, beside: mf.Array) -> bool:
    return bool(np.abs(values).max() <= 1e-14 * np.abs(beside).max())


def typical(values: mf.Array) -> float:
    return float(np.median(np.abs(values[values != 0])))


def linear_program(costs: mf.Array, **constraints: Any) -> scipy.optimize.OptimizeResult:
    result = scipy.optimize.linprog(costs, method="highs", options=_TIGHT, **constraints)
    if not result.success:
        raise mf.MoframeError(f"The best fit of least penalty was not found: {result.message}")
    return result
