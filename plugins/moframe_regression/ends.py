"""The two ends of a regression's front: the null model, and the best fit of least penalty.

They serve the solvers that cannot break ties themselves. The work is done in an orthonormal basis
of the columns' span, so that neither their units nor their rank matter. Where the columns are
dependent, many coefficients give the best fit, and a second step picks those of least penalty.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # its subpackages load at first use

import moframe as mf

if TYPE_CHECKING:
    from moframe_regression.system import System

_TIGHT: Any = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def free_coefficients(system: System) -> mf.Array:
    """The best fit by the unpenalized columns."""
    free, b, p = system.free, system.target, system.p
    if len(free) == 1 and system.lengths[free[0]] > system.noise[free[0]]:
        return np.array([_one_coefficient(system.matrix.columns(free)[0], b, p)])
    U, singular, Vt = system.free_spectrum
    return Vt.T @ (_fit(U, b, p)[0] / singular) / system.noise[free]


def best_fit(system: System) -> mf.Array:
    """Among the best fits by all columns, the one of least penalty."""
    null = system.null_model
    b, costs = system.residuals(null[None])[0], system.scales / system.noise
    U, singular, Vt = system.spectrum(np.arange(len(costs)))
    if len(singular) == 0 or not costs.any() or _negligible(b, system.target):
        return null
    fit, sides = _fit(U, b, system.p)
    if sides is not None:
        return null + _least_penalty_on_face(system, b, sides)
    if _negligible(U @ fit, system.target):
        return null

    # The fitted values are unique: Vt @ (noise * y) = components.
    components = fit / singular
    if len(Vt) == len(costs):
        v = Vt.T @ components
    elif system.q == 2:
        v = _least_squares(costs, Vt, components)
    else:
        v = _least_moduli(costs, Vt, components)
    return np.where(system.lengths > 0, null + v / system.noise, 0)


def _negligible(values: mf.Array, beside: mf.Array) -> bool:
    return bool(np.abs(values).max() <= 1e-14 * np.abs(beside).max())


def _one_coefficient(a: mf.Array, b: mf.Array, p: float) -> float:
    if p == 2:
        return float(a @ b / (a @ a))
    ratios, weights = b[a != 0] / a[a != 0], np.abs(a[a != 0]) ** p
    if p == 1 or ratios.min() == ratios.max():
        return float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf"))
    return float(
        scipy.optimize.brentq(
            lambda y: (weights * np.sign(y - ratios)) @ np.abs(y - ratios) ** (p - 1),
            ratios.min(),
            ratios.max(),
            xtol=1e-17 * _typical(ratios),
            maxiter=500,
        )
    )


def _fit(basis: mf.Array, b: mf.Array, p: float) -> tuple[mf.Array, mf.Array | None]:
    """A best fit in an orthonormal basis, and if there are others, the sides that they share."""
    fit = basis.T @ b
    residuals = b - basis @ fit
    if p == 2 or len(fit) == 0 or _negligible(residuals, b):
        return fit, None
    if p > 1:
        return fit + _least_powers(basis, residuals, p), None
    step, sides = _least_deviations(basis, residuals)
    through, _, rank, _ = np.linalg.lstsq(basis[sides == 0], b[sides == 0], rcond=1e-10)
    return (through, None) if rank == len(fit) else (fit + step, sides)


def _least_squares(costs: mf.Array, matrix: mf.Array, values: mf.Array) -> mf.Array:
    """Minimize ‖costs·v‖ subject to matrix @ v = values."""
    v, paid = np.zeros(len(costs)), costs > 0
    beyond = scipy.linalg.null_space(
        matrix[:, ~paid].T, rcond=1e-12
    ).T  # what free columns cannot reach
    v[paid] = _least_norm(beyond @ matrix[:, paid] / costs[paid], beyond @ values) / costs[paid]
    v[~paid] = np.linalg.lstsq(matrix[:, ~paid], values - matrix @ v, rcond=1e-12)[0]
    return v


def _least_norm(matrix: mf.Array, values: mf.Array) -> mf.Array:
    """The shortest solution. Sorting and pivoting keep QR accurate for columns of any scales."""
    order = np.argsort(-np.abs(matrix).max(axis=0))
    Q, R, pivots = scipy.linalg.qr(matrix.T[order], mode="economic", pivoting=True)
    solution = np.empty(len(order))
    solution[order] = Q @ scipy.linalg.solve_triangular(R, values[pivots], trans="T")
    return solution


def _least_moduli(costs: mf.Array, matrix: mf.Array, values: mf.Array) -> mf.Array:
    """Minimize costs·|v| subject to matrix @ v = values."""
    size = np.abs(values).max() or 1.0
    halves = _linear_program(
        np.tile(costs / _typical(costs), 2), A_eq=np.hstack([matrix, -matrix]), b_eq=values / size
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


def _least_deviations(basis: mf.Array, b: mf.Array) -> tuple[mf.Array, mf.Array]:
    """For p = 1: a best fit, and each row's side: 0 if every best fit passes through it.

    This is complementary slackness with the dual: maximize b·θ over basisᵀθ = 0, |θ| <= 1.
    """
    size, zeros = _typical(b), np.zeros(basis.shape[1])
    dual = _linear_program(-b / size, A_eq=basis.T, b_eq=zeros, bounds=(-1, 1))
    return -size * dual.eqlin.marginals, np.where(np.abs(dual.x) < 1 - 1e-9, 0, np.sign(dual.x))


def _least_penalty_on_face(system: System, b: mf.Array, sides: mf.Array) -> mf.Array:
    """For p = 1 even the fitted values may not be unique, so search among all best fits."""
    size, norms = _typical(b), np.where(system.lengths > 0, system.lengths, 1)
    through, signs = sides == 0, sides[sides != 0]
    A, costs = system.matrix.columns().T / norms, system.scales / norms
    rows = scipy.sparse.csr_array(np.hstack([A, -A]))
    halves = _linear_program(
        np.tile(costs / _typical(costs), 2),
        A_eq=rows[through],
        b_eq=b[through] / size,
        A_ub=rows[~through] * signs[:, None],
        b_ub=b[~through] / size * signs,
    ).x
    return np.asarray((halves[: len(costs)] - halves[len(costs) :]) * size / norms)


def _typical(values: mf.Array) -> float:
    return float(np.median(np.abs(values[values != 0])))


def _linear_program(costs: mf.Array, **constraints: Any) -> scipy.optimize.OptimizeResult:
    result = scipy.optimize.linprog(costs, method="highs", options=_TIGHT, **constraints)
    if not result.success:
        raise mf.MoframeError(f"The best fit of least penalty was not found: {result.message}")
    return result
