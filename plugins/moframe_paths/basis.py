"""A QR factorization that columns join and leave.

The first k rows of Q are orthonormal, and member i's column is Σⱼ R[i, j]·Q[j] over j <= i. Working
on the columns themselves, never on their Gram matrix, keeps the condition number from squaring.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths.products import add_multiple, dot, project_out, rotate, scale, solve_coefficients
from moframe_regression import Indices

Signs = NDArray[np.int8]

ZERO = cast(int, np.intp(0))
"""For a count. numba would compile every kernel that gets a literal 0 once more, for that value."""


class Basis(NamedTuple):
    Q: mf.Array
    R: mf.Array
    members: Indices
    noise: mf.Array
    """The rounding error of each member's column."""


def empty_basis(m: int, n: int) -> Basis:
    """Room for any independent columns of an m×n matrix. Unused rows take no memory."""
    room = min(m, n) + 1
    return Basis(
        np.empty((room, m)), np.empty((room, room)), np.zeros(room, np.intp), np.empty(room)
    )


@mf.compiled
def append(basis: Basis, k: int, member: int, column: mf.Array, noise: float) -> bool:
    """Make `column` member k, unless it depends on the others. R[k, :k] is set either way."""
    Q, R, m = basis.Q, basis.R, len(column)
    q, r = Q[k], R[k]
    q.fill(0.0)
    add_multiple(q, 1.0, column, m)
    r[:k].fill(0.0)
    length = before = np.sqrt(dot(q, q, m))
    for _ in range(2):  # Gram-Schmidt, and once more if much has cancelled
        project_out(Q, k, q, r)
        length = np.sqrt(dot(q, q, m))
        if length > 0.1 * before:
            break

    tolerance = noise
    if length < 1e8 * noise:  # the members that nearly make up the column add their own noise
        shares = r[:k].copy()
        solve_coefficients(R, k, shares)
        for j in range(k):
            tolerance += abs(shares[j]) * basis.noise[j]
    if length <= tolerance or k == len(Q) - 1:
        return False
    scale(q, 1 / length)
    r[k], basis.members[k], basis.noise[k] = length, member, noise
    return True


@mf.compiled
def remove(basis: Basis, k: int, i: int) -> None:
    """Take member i out of k. Givens rotations make R triangular again."""
    Q, R = basis.Q, basis.R
    cosines, sines = np.empty(k), np.empty(k)
    for c in range(i, k - 1):
        basis.members[c], basis.noise[c] = basis.members[c + 1], basis.noise[c + 1]
        old, new = R[c + 1], R[c]
        for j in range(i):
            new[j] = old[j]
        carried = old[i]
        for j in range(i, c):
            new[j] = cosines[j] * carried + sines[j] * old[j + 1]
            carried = cosines[j] * old[j + 1] - sines[j] * carried
        new[c] = np.hypot(carried, old[c + 1])
        cosine, sine = carried / new[c], old[c + 1] / new[c]
        cosines[c], sines[c] = cosine, sine
        rotate(Q[c], Q[c + 1], cosine, sine)
