"""The far end of a regression's front: the best fit of least penalty.

It serves the solvers that cannot break ties themselves. The work is done in an orthonormal basis
of the columns' span, so that neither their units nor their rank matter. Where the columns are
dependent, many coefficients give the best fit, and a second step picks those of least penalty.
"""

import numpy as np
import scipy  # its subpackages load at first use

import moframe as mf
from moframe_regression.fits import fit_in_basis, linear_program, negligible, typical
from moframe_regression.system import System


def best_fit(system: System) -> mf.Array:
    """Among the best fits by all columns, the one of least penalty."""
    assert system.p is not None
    null = system.null_model
    b = system.residuals(null[None])[0]
    costs = system.scales / system.noise
    U, singular, Vt = system.spectrum(np.arange(len(costs)))
    if len(singular) == 0 or not costs.any() or negligible(b, system.target):
        return null
    fit, sides = fit_in_basis(U, b, system.p)
    if sides is not None:
        return null + _least_penalty_on_face(system, b, sides)
    if negligible(U @ fit, system.target):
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


def _least_squares(costs: mf.Array, matrix: mf.Array, values: mf.Array) -> mf.Array:
    """Minimize ‖costs·v‖ subject to matrix @ v = values."""
    v, paid = np.zeros(len(costs)), costs > 0
    # What the free columns cannot reach.
    beyond = scipy.linalg.null_space(matrix[:, ~paid].T, rcond=1e-12).T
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
    halves = linear_program(
        np.tile(costs / typical(costs), 2), A_eq=np.hstack([matrix, -matrix]), b_eq=values / size
    ).x
    # Solving again on the vertex's support removes the LP's tolerance.
    support = halves[: len(costs)] != halves[len(costs) :]
    solution = np.zeros(len(costs))
    solution[support] = np.linalg.lstsq(matrix[:, support], values)[0]
    return solution


def _least_penalty_on_face(system: System, b: mf.Array, sides: mf.Array) -> mf.Array:
    """For p = 1 even the fitted values may not be unique, so search among all best fits."""
    size = typical(b)
    norms = np.where(system.lengths > 0, system.lengths, 1)
    through, signs = sides == 0, sides[sides != 0]
    A, costs = system.matrix.columns().T / norms, system.scales / norms
    rows = scipy.sparse.csr_array(np.hstack([A, -A]))
    halves = linear_program(
        np.tile(costs / typical(costs), 2),
        A_eq=rows[through],
        b_eq=b[through] / size,
        A_ub=rows[~through] * signs[:, None],
        b_ub=b[~through] / size * signs,
    ).x
    return np.asarray((halves[: len(costs)] - halves[len(costs) :]) * size / norms)
