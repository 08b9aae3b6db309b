"""The loops in which the kernels spend their time, each with its meaning in NumPy.

A small job that is not compiled runs those instead. `k` counts the rows or entries that are in use.
"""

import numpy as np
from scipy.linalg import blas

import moframe as mf
from moframe_regression import Indices


@mf.compiled_for(lambda a, b, k: a[:k].dot(b[:k]))
def dot(a: mf.Array, b: mf.Array, k: int) -> float:
    total = 0.0
    for i in range(k):
        total += a[i] * b[i]
    return total


@mf.compiled_for(lambda target, factor, source, k: target[:k].__iadd__(factor * source[:k]))
def add_multiple(target: mf.Array, factor: float, source: mf.Array, k: int) -> None:
    for i in range(k):
        target[i] += factor * source[i]


@mf.compiled_for(lambda v, factor: v.__imul__(factor))
def scale(v: mf.Array, factor: float) -> None:
    for i in range(len(v)):
        v[i] *= factor


@mf.compiled_for(lambda rows, k, v: rows[:k, : len(v)].dot(v))
def dots(rows: mf.Array, k: int, v: mf.Array) -> mf.Array:
    products = np.empty(k)
    for i in range(k):
        products[i] = dot(rows[i], v, len(v))
    return products


@mf.compiled_for(lambda rows, chosen, v: rows[chosen].dot(v))
def chosen_dots(rows: mf.Array, chosen: Indices, v: mf.Array) -> mf.Array:
    products = np.empty(len(chosen))
    for i in range(len(chosen)):
        products[i] = dot(rows[chosen[i]], v, len(v))
    return products


@mf.compiled_for(
    lambda v, factor, shares, rows, k: v.__iadd__(factor * shares[:k].dot(rows[:k, : len(v)]))
)
def add_rows(v: mf.Array, factor: float, shares: mf.Array, rows: mf.Array, k: int) -> None:
    """Four rows at a time, which share their pass over v."""
    for i in range(0, k - 3, 4):
        a, b = factor * shares[i], factor * shares[i + 1]
        c, d = factor * shares[i + 2], factor * shares[i + 3]
        first, second, third, fourth = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(len(v)):
            v[j] += a * first[j] + b * second[j] + c * third[j] + d * fourth[j]
    for i in range(k - k % 4, k):
        add_multiple(v, factor * shares[i], rows[i], len(v))


def _project_out(Q: mf.Array, k: int, q: mf.Array, r: mf.Array) -> None:
    r[:k] += (parts := Q[:k].dot(q))
    q -= parts.dot(Q[:k])


@mf.compiled_for(_project_out)
def project_out(Q: mf.Array, k: int, q: mf.Array, r: mf.Array) -> None:
    """Take q's parts along the rows of Q out of it, and add them to r. Each row is loaded once."""
    for j in range(0, k - 3, 4):
        a = b = c = d = 0.0
        q0, q1, q2, q3 = Q[j], Q[j + 1], Q[j + 2], Q[j + 3]
        for i in range(len(q)):
            a, b, c, d = a + q0[i] * q[i], b + q1[i] * q[i], c + q2[i] * q[i], d + q3[i] * q[i]
        for i in range(len(q)):
            q[i] -= a * q0[i] + b * q1[i] + c * q2[i] + d * q3[i]
        r[j], r[j + 1], r[j + 2], r[j + 3] = r[j] + a, r[j + 1] + b, r[j + 2] + c, r[j + 3] + d
    for j in range(k - k % 4, k):
        part = dot(Q[j], q, len(q))
        r[j] += part
        add_multiple(q, -part, Q[j], len(q))


@mf.compiled_for(lambda u, v, c, s: blas.drot(u, v, c, s, overwrite_x=True, overwrite_y=True))
def rotate(u: mf.Array, v: mf.Array, cosine: float, sine: float) -> None:
    for j in range(len(u)):
        u[j], v[j] = cosine * u[j] + sine * v[j], cosine * v[j] - sine * u[j]


@mf.compiled_for(lambda R, k, v: k and blas.dtrsv(R[:k, :k].T, v[:k], overwrite_x=True))
def solve_coefficients(R: mf.Array, k: int, v: mf.Array) -> None:
    """v = R⁻ᵀv for a lower triangle R: from coordinates in Q to coefficients of the members."""
    for i in range(k - 1, 0, -2):  # two members at a time
        upper, lower = R[i], R[i - 1]
        a = v[i] = v[i] / upper[i]
        b = v[i - 1] = (v[i - 1] - a * upper[i - 1]) / lower[i - 1]
        for j in range(i - 1):
            v[j] -= a * upper[j] + b * lower[j]
    if k % 2:
        v[0] /= R[0, 0]


@mf.compiled_for(lambda R, k, v: k and blas.dtrsv(R[:k, :k].T, v[:k], trans=1, overwrite_x=True))
def solve_coordinates(R: mf.Array, k: int, v: mf.Array) -> None:
    """v = R⁻¹v: from products with the members to the shortest such vector's coordinates in Q."""
    for i in range(k):
        v[i] = (v[i] - dot(R[i], v, i)) / R[i, i]
