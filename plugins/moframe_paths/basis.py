"""A QR factorization that columns join and leave.

The first k rows of Q are orthonormal, and member i's column is Σⱼ R[i, j]·Q[j] over j <= i. Working
on the columns themselves, never on their Gram matrix, keeps the condition number from squaring.
"""

from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_regression import Indices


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
def dot(a: mf.Array, b: mf.Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@mf.compiled
def add_multiple(target: mf.Array, factor: float, source: mf.Array, count: int) -> None:
    for i in range(count):
        target[i] += factor * source[i]


@mf.compiled
def append(basis: Basis, k: int, member: int, column: mf.Array, noise: float) -> bool:
    """Make `column` member k, unless it depends on the others. R[k, :k] is set either way."""
    Q, R, m = basis.Q, basis.R, len(column)
    q, r = Q[k], R[k]
    for i in range(m):
        q[i] = column[i]
    r[:k].fill(0.0)
    length = before = np.sqrt(dot(q, q, m))
    for _ in range(2):  # Gram-Schmidt, and once more if much has cancelled
        for j in range(0, k - 3, 4):  # four at a time, which share their passes over q
            a = b = c = d = 0.0
            q0, q1, q2, q3 = Q[j], Q[j + 1], Q[j + 2], Q[j + 3]
            for i in range(m):
                a, b, c, d = a + q0[i] * q[i], b + q1[i] * q[i], c + q2[i] * q[i], d + q3[i] * q[i]
            for i in range(m):
                q[i] -= a * q0[i] + b * q1[i] + c * q2[i] + d * q3[i]
            r[j], r[j + 1], r[j + 2], r[j + 3] = r[j] + a, r[j + 1] + b, r[j + 2] + c, r[j + 3] + d
        for j in range(k - k % 4, k):
            part = dot(Q[j], q, m)
            r[j] += part
            add_multiple(q, -part, Q[j], m)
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
    for i in range(m):
        q[i] *= 1 / length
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
        upper, lower = Q[c], Q[c + 1]
        for j in range(len(upper)):
            a, b = upper[j], lower[j]
            upper[j], lower[j] = cosine * a + sine * b, cosine * b - sine * a


@mf.compiled
def solve_coefficients(R: mf.Array, k: int, v: mf.Array) -> None:
    """Turn v from coordinates in Q into coefficients of the members."""
    for i in range(k - 1, 0, -2):  # two members at a time
        upper, lower = R[i], R[i - 1]
        a = v[i] = v[i] / upper[i]
        b = v[i - 1] = (v[i - 1] - a * upper[i - 1]) / lower[i - 1]
        for j in range(i - 1):
            v[j] -= a * upper[j] + b * lower[j]
    if k % 2:
        v[0] /= R[0, 0]
