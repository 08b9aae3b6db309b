"""The main loop of emlmp (Stetsyuk, Stovba and Korablov, ITTA 2024).

The ellipsoid {u + r·Bw : ‖w‖ <= 1} always holds a minimizer. A subgradient at its centre rules out
half of it, and the smallest ellipsoid around the other half comes next. The value at the centre is
at most r‖Bᵀg‖ above the minimum, which is the stopping rule.

`iterate` is plain Python that numba can also compile. It runs compiled with a compiled kernel and
interpreted with a Python one, so there is one loop for both.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import moframe as mf

RUNNING, CONVERGED, UNDEFINED = range(3)
RADIUS, BEST = range(2)  # the entries of `scalars`

Frame = tuple[mf.Array, mf.Array, mf.Array, mf.Array]
Pieces = tuple[mf.Array, mf.Array, int]
Walls = tuple[mf.Array, mf.Array]


def iterate(
    kernel: Callable[[Any, mf.Array, mf.Array, mf.Array], None], data: Any,
    frame: Frame, pieces: Pieces, walls: Walls, absolute: float, relative: float,
    u: mf.Array, B: mf.Array, scalars: mf.Array, best_u: mf.Array, first: int, last: int,
) -> tuple[int, int]:  # fmt: skip
    """Run iterations `first` to `last`, changing u, B, `scalars` and `best_u` in place."""
    n_var, n_values = len(frame[0]), pieces[0].shape[1]
    x, values, jacobian = np.empty(n_var), np.empty(n_values), np.zeros((n_values, n_var))
    g, xi = np.empty(len(u)), np.empty(len(u))

    for k in range(first, last):
        value, excess = 0.0, _fence(u, B, scalars[RADIUS], walls, k, g)
        if excess == 0:
            _locate(frame, u, x)
            kernel(data, x, values, jacobian)
            value, excess = _subgradient(pieces, frame[1], values, jacobian, g)

        width = scalars[RADIUS] * _direction(B, g, xi)  # r‖Bᵀg‖, with ξ = Bᵀg/‖Bᵀg‖
        if not np.isfinite(value + excess + width):
            return k, UNDEFINED
        if excess == 0:
            if value < scalars[BEST]:
                scalars[BEST] = value
                _copy(u, best_u)
            rounding = _rounding(pieces, values, jacobian, x, g, u)
            if width <= absolute + relative * max(-value, 0.0) + rounding:
                return k, CONVERGED
        elif excess >= width:  # no feasible point is left that could beat the best
            return k, CONVERGED

        scalars[RADIUS] *= _cut(u, B, xi, scalars[RADIUS], excess / width)
    return last, RUNNING


@mf.compiled
def _cut(u: mf.Array, B: mf.Array, xi: mf.Array, r: float, depth: float) -> float:
    """Steps 3 and 4 of the paper, where `depth` is 0. Returns the factor by which r changes.

    A constraint cuts past the centre by `depth` of the half-width. On a line this is bisection.
    """
    n = len(u)
    h = r * (1 + n * depth) / (n + 1)
    beta = np.sqrt((n - 1) * (1 - depth) / ((n + 1) * (1 + depth))) if n > 1 else 1.0
    for i in range(n):
        along = 0.0  # (Bξ)ᵢ
        for j in range(n):
            along += B[i, j] * xi[j]
        u[i] -= h * along
        along *= beta - 1
        for j in range(n):
            B[i, j] += along * xi[j]
    return float(n * np.sqrt((1 - depth**2) / (n**2 - 1))) if n > 1 else (1 - depth) / 2


@mf.compiled
def _direction(B: mf.Array, g: mf.Array, xi: mf.Array) -> float:
    """Step 2: set ξ = Bᵀg/‖Bᵀg‖ and return ‖Bᵀg‖."""
    xi.fill(0.0)
    for i in range(len(g)):
        for j in range(len(g)):
            xi[j] += g[i] * B[i, j]
    length = np.sqrt(_dot(xi, xi))
    for j in range(len(g)):
        xi[j] /= length
    return float(length)


@mf.compiled
def _fence(u: mf.Array, B: mf.Array, r: float, walls: Walls, k: int, g: mf.Array) -> float:
    """A cut g by the walls or the first ball, and how far the centre is beyond it; 0 for none."""
    normals, room = walls
    excess = 0.0
    for i in range(len(room)):
        beyond = _dot(normals[i], u) - room[i]
        if beyond > excess:
            excess = beyond
            _copy(normals[i], g)
    length = np.sqrt(_dot(u, u))
    if length - 1 > excess:
        excess = length - 1
        for j in range(len(u)):
            g[j] = u[j] / length
    if excess > 0:
        return excess

    # Where the function is flat no subgradient ever cuts, and the ellipsoid would stretch until
    # rounding ruins B. One coordinate in turn is held to |uⱼ| <= 1 by a shallow cut.
    j = k % len(u)
    if r * np.sqrt(_dot(B[j], B[j])) > 1000 * len(u):
        g.fill(0.0)
        g[j] = -1.0 if u[j] > 0 else 1.0
        return -1 - abs(float(u[j]))
    return 0.0


@mf.compiled
def _locate(frame: Frame, u: mf.Array, x: mf.Array) -> None:
    origin, basis, lower, upper = frame
    for i in range(len(x)):
        x[i] = min(max(origin[i] + _dot(basis[i], u), lower[i]), upper[i])


@mf.compiled
def _subgradient(
    pieces: Pieces, basis: mf.Array, values: mf.Array, jacobian: mf.Array, g: mf.Array
) -> tuple[float, float]:
    """The objective and the worst violation. g is the latter's subgradient if it is positive."""
    mix, offset, n_rows = pieces
    value, excess, chosen = -np.inf, 0.0, 0
    for piece in range(len(mix)):
        level = _dot(mix[piece], values) + offset[piece]
        if np.isnan(level):
            return np.nan, 0.0
        if piece < n_rows and level > value:
            value, chosen = level, piece
        elif piece >= n_rows and level > excess:
            excess, chosen = level, piece
    g.fill(0.0)
    for i in range(len(basis)):
        slope = 0.0
        for row in range(len(values)):
            slope += mix[chosen, row] * jacobian[row, i]
        for j in range(len(g)):
            g[j] += slope * basis[i, j]
    return value, excess


@mf.compiled
def _rounding(
    pieces: Pieces, values: mf.Array, jacobian: mf.Array, x: mf.Array, g: mf.Array, u: mf.Array
) -> float:
    """No gap can be proved below what rounding the values, x and u does to the objective."""
    mix, _, n_rows = pieces
    total = 0.0
    for row in range(len(values)):
        size = abs(values[row])
        for j in range(len(x)):
            size += abs(jacobian[row, j] * x[j])
        for piece in range(n_rows):
            total += abs(mix[piece, row]) * size
    for j in range(len(u)):
        total += abs(g[j] * u[j])
    return 4 * mf.EPSILON * total


@mf.compiled
def _dot(a: mf.Array, b: mf.Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@mf.compiled
def _copy(source: mf.Array, target: mf.Array) -> None:
    for j in range(len(source)):
        target[j] = source[j]
