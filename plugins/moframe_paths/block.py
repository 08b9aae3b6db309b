"""The k equations that fix a vertex of the simplex method, as a QR basis.

They are written in the k columns `axes`. Member i < m says that the fit passes through row i.
Member m + j says that yⱼ = 0, for a column that is among the axes but not active.
"""

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.basis import ZERO, Basis, append
from moframe_paths.products import add_rows, dots, solve_coefficients, solve_coordinates
from moframe_regression import Indices

Signs = NDArray[np.int8]


@mf.compiled
def factor(A: mf.Array, signs: Signs, rows: Indices, spare: int) -> tuple[Basis, Indices, int]:
    """The block of a vertex, with room for `spare` more axes; the axes; and k.

    `rows` must include those on the fit.
    """
    m, n = A.shape
    axes, k = np.empty(n + 1, np.intp), ZERO
    for j in range(n):
        axes[k] = j
        k += signs[m + j] != 0
    room = min(k + spare, n) + 2
    block = Basis(
        np.zeros((room, room)), np.zeros((room, room)), np.empty(room, np.intp), np.empty(room)
    )
    size = ZERO
    for i in rows:
        if signs[i] == 0:
            hold(A, block, axes, k, size, i)
            size += 1
    return block, axes, k


@mf.compiled
def hold(A: mf.Array, block: Basis, axes: Indices, k: int, size: int, member: int) -> None:
    """Add an equation to the `size` that the block has."""
    equation = np.empty(k)
    for c in range(k):
        equation[c] = A[member, axes[c]] if member < len(A) else 1.0 * (axes[c] == member - len(A))
    if not append(block, size, member, equation, 0.0):
        raise ArithmeticError("rounding made a vertex of the simplex method singular")


@mf.compiled
def widen(A: mf.Array, block: Basis, axes: Indices, k: int, j: int) -> None:
    """Add column j as an axis. Its equation yⱼ = 0 goes first, where it needs no rotations."""
    Q, R, members = block.Q, block.R, block.members
    for i in range(k, 0, -1):
        members[i] = members[i - 1]
        R[i, 0], Q[i, k] = A[members[i], j] if members[i] < len(A) else 0.0, 0.0
        for c in range(k):
            Q[i, c], R[i, c + 1] = Q[i - 1, c], R[i - 1, c]
    Q[0].fill(0.0)
    Q[0, k], R[0, 0], members[0], axes[k] = 1.0, 1.0, len(A) + j, j


@mf.compiled
def solve(block: Basis, axes: Indices, k: int, values: mf.Array, y: mf.Array) -> None:
    """Add to y the step that changes the equations' left sides by `values`, which are used up."""
    step = np.zeros(k)
    solve_coordinates(block.R, k, values)
    add_rows(step, 1.0, values, block.Q, k)
    for c in range(k):
        y[axes[c]] += step[c]


@mf.compiled
def duals(
    w: mf.Array, signs: Signs, block: Basis, axes: Indices, k: int, pull: mf.Array
) -> tuple[mf.Array, mf.Array]:
    """The members' multipliers, which make Aᵀθ = λ·w·sign on the axes: at λ = 0, and per unit λ."""
    pulls, costs = np.empty(k), np.empty(k)
    for c in range(k):
        j = axes[c]
        pulls[c], costs[c] = -pull[j], w[j] * signs[len(signs) - len(w) + j]
    at_zero, rates = dots(block.Q, k, pulls), dots(block.Q, k, costs)
    solve_coefficients(block.R, k, at_zero)
    solve_coefficients(block.R, k, rates)
    return at_zero, rates
