"""The two ends of a regression's front: the null model, and the best fit of least penalty.

The work is done in an orthonormal basis U of the columns' span, so that neither their units nor
their rank matter. Where the columns are dependent, many coefficients give the best fit, and a
second step picks those of least penalty.
"""

from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

import moframe as mf
from moframe_regression.design import Design

_TIGHT: Any = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def null_model(design: Design, p: float) -> mf.Array:
    b, level = design.b, 0.0
    if design.intercept and p == 1:
        level = float(np.median(b))
    elif design.intercept and p < 2 and b.any():
        level = optimize.brentq(
            lambda a: np.sign(a - b) @ np.abs(a - b) ** (p - 1),
            b.min(),
            b.max(),
            xtol=1e-17 * np.abs(b).max(),
            maxiter=500,
        )
    return design.point(level, np.zeros(len(design.scales)))


def best_fit(design: Design, p: float, q: float) -> mf.Array:
    U, singular, Vt = design.spectrum
    m, first = len(U), int(design.intercept)
    if len(singular) == 0 or not design.b.any():
        return null_model(design, p)
    basis = np.column_stack([np.full((m, first), m**-0.5), U])
    fit = basis.T @ design.b
    residuals = design.b - basis @ fit
    if p < 2 and np.abs(residuals).max() > 1e-14 * np.abs(design.b).max():
        if p > 1:
            fit += _least_powers(basis, residuals, p)
        else:
            sides = _sides_of_best_fits(basis, residuals)
            fit, _, rank, _ = np.linalg.lstsq(basis[sides == 0], design.b[sides == 0], rcond=1e-10)
            if rank < len(fit):
                return _least_penalty_on_face(design, sides)
    elif np.abs(fit[first:]).max() <= 1e-15 * np.linalg.norm(design.b):
        return null_model(design, p)  # b is orthogonal to every column

    # The fitted values are unique: Vt @ (norms * β) = components.
    components = fit[first:] / singular
    if len(Vt) == Vt.shape[1]:
        coefficients = Vt.T @ components / design.norms
    elif q == 2:
        coefficients = _least_norm(Vt * (design.norms / design.scales), components) / design.scales
    else:
        coefficients = _least_moduli(design.scales / design.norms, Vt, components) / design.norms
    coefficients[~design.A.any(axis=0)] = 0
    return design.point(fit[0] * m**-0.5, coefficients)


def _least_norm(matrix: mf.Array, values: mf.Array) -> mf.Array:
    """The shortest solution. Sorting and pivoting keep QR accurate for columns of any scales."""
    order = np.argsort(-np.abs(matrix).max(axis=0))
    Q, R, pivots = linalg.qr(matrix.T[order], mode="economic", pivoting=True)
    solution = np.empty(len(order))
    solution[order] = Q @ linalg.solve_triangular(R, values[pivots], trans="T")
    return solution


def _least_moduli(costs: mf.Array, matrix: mf.Array, values: mf.Array) -> mf.Array:
    """Minimize costs·|v| subject to matrix @ v = values."""
    size = np.abs(values).max() or 1.0
    halves = _linear_program(
        np.tile(costs / np.median(costs), 2), A_eq=np.hstack([matrix, -matrix]), b_eq=values / size
    ).x
    # Solving again on the vertex's support removes the LP's tolerance.
    support = halves[: len(costs)] != halves[len(costs) :]
    solution = np.zeros(len(costs))
    solution[support] = np.linalg.lstsq(matrix[:, support], values)[0]
    return solution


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
            while t > 1e-12 and (((r + t * change) ** 2 + epsilon**2) ** (p / 2)).sum() > (
                loss * (1 + 1e-15) - t * decrease / 4
            ):
                t /= 2
            y, r = y + t * step, r + t * change
            if decrease <= max(1e-15 * loss, 1e-2 * epsilon**p):
                break
    return np.asarray(y * size)


def _sides_of_best_fits(basis: mf.Array, b: mf.Array) -> mf.Array:
    """For p = 1: 0 for the rows that every best fit passes through, else the sign of b − fit.

    This is complementary slackness with the dual: maximize b·θ over basisᵀθ = 0, |θ| <= 1.
    """
    zeros = np.zeros(basis.shape[1])
    dual = _linear_program(-b / _typical(b), A_eq=basis.T, b_eq=zeros, bounds=(-1, 1)).x
    return np.where(np.abs(dual) < 1 - 1e-9, 0, np.sign(dual))


def _least_penalty_on_face(design: Design, sides: mf.Array) -> mf.Array:
    """For p = 1 even the fitted values may not be unique, so search among all best fits."""
    size = _typical(design.b)
    b, first = design.b / size, int(design.intercept)
    through, signs = sides == 0, sides[sides != 0]
    A, costs = design.A / design.norms, design.scales / design.norms
    rows = sparse.csr_array(np.column_stack([np.ones((len(b), first)), A, -A]))
    solution = _linear_program(
        np.concatenate([np.zeros(first), np.tile(costs / np.median(costs), 2)]),
        A_eq=rows[through],
        b_eq=b[through],
        A_ub=rows[~through] * signs[:, None],
        b_ub=b[~through] * signs,
        bounds=[(None, None)] * first + [(0, None)] * (2 * len(costs)),
    ).x
    plus, minus = np.split(solution[first:], 2)
    return design.point(solution[0] * size, (plus - minus) * size / design.norms)


def _typical(values: mf.Array) -> float:
    return float(np.median(np.abs(values[values != 0])))


def _linear_program(costs: mf.Array, **constraints: Any) -> optimize.OptimizeResult:
    result = optimize.linprog(costs, method="highs", options=_TIGHT, **constraints)
    if not result.success:
        raise mf.MoframeError(f"The best fit of least penalty was not found: {result.message}")
    return result
