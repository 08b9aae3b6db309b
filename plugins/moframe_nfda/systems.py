"""NFDA's two linear systems, and the lower bound that their multipliers prove.

With J the gradients of the cuts in (x, z), s their slacks and λ = τ/s, eliminating the multipliers
from the paper's systems (4.10)–(4.13) leaves

    (B + Jᵀ diag(λ/s) J) d₁ = −∇z,        (B + Jᵀ diag(λ/s) J) d₂ = −Jᵀλ.

τ makes the multipliers of the objective's cuts sum to 1. B is the Hessian of the Lagrangian plus
τ/radius² on x. The code divides through by τ and measures z in units of τ, which leaves the matrix
B/τ + SᵀS with S = J/s, free of the problem's units.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, qr, solve_triangular

import moframe as mf
from moframe_nfda.bundle import Bundle, copy, dot

LOST_PIVOT = 1e-11  # a Cholesky pivot this far below its diagonal entry has five digits left
LAPACK_FROM = 56  # variables; a smaller matrix is factored before Python would have called it


class Systems(NamedTuple):
    S: mf.Array
    multipliers: mf.Array
    U: mf.Array
    """B/τ, and then the upper triangular factor of the whole matrix."""
    diagonal: mf.Array
    """Of the whole matrix."""
    sides: mf.Array
    d: mf.Array
    """The descent direction d₁ and the deflection d₂. Their last entry is z's, in units of τ."""
    rates: mf.Array
    """S·d, if QR has found it without the rounding error of d. Otherwise it starts with NaN."""


def new_systems(bundle: Bundle) -> Systems:
    capacity, n = bundle.slopes.shape
    return Systems(
        np.empty((capacity, n + 1)), np.empty(capacity), np.empty((n + 1, n + 1)), np.empty(n + 1),
        np.empty((2, n + 1)), np.empty((2, n + 1)), np.empty((capacity, 2)),
    )  # fmt: skip


@mf.compiled
def solve(systems: Systems, size: int) -> bool:
    """By Cholesky's method, unless the matrix is large or a pivot has lost its digits."""
    S, U = systems.S, systems.U
    if len(U) > LAPACK_FROM:
        return False
    for i in range(0, size - 3, 4):  # four cuts share a pass over the matrix
        p, q, r, s = S[i], S[i + 1], S[i + 2], S[i + 3]
        for j in range(len(U)):
            a, b, c, d = p[j], q[j], r[j], s[j]
            for k in range(np.uint64(j // 4 * 4), np.uint64(len(U))):
                U[j, k] += a * p[k] + b * q[k] + c * r[k] + d * s[k]
    for i in range(size - size % 4, size):
        for j in range(len(U)):
            a = S[i, j]
            for k in range(np.uint64(j), np.uint64(len(U))):
                U[j, k] += a * S[i, k]
    _cholesky(U)
    return _substitute(U, systems.diagonal, systems.sides, systems.d)


def solve_by_lapack(bundle: Bundle, systems: Systems, tau: float, radius: float) -> None:
    """What `solve` leaves. Near a solution SᵀS is too ill-conditioned, and QR takes over."""
    S, n = systems.S[: bundle.facts[0].n_cuts], len(systems.U) - 1
    if n + 1 > LAPACK_FROM:
        blas.dsyrk(1.0, S.T, 1.0, systems.U.T, lower=1, overwrite_c=1)
        failed = lapack.dpotrf(systems.U.T, lower=1, clean=0, overwrite_a=1)[1]
        if not failed and _substitute(systems.U, systems.diagonal, systems.sides, systems.d):
            return
    root = np.eye(n, n + 1) / radius  # √(B/τ)
    if len(bundle.hessians):
        shares = systems.multipliers[: len(S)] @ bundle.shares[bundle.pieces[: len(S)]]
        squares, axes = np.linalg.eigh(np.einsum("h,hij->ij", shares, bundle.hessians) / tau)
        root[:, :n] = (axes * np.sqrt(np.maximum(squares, 0) + radius**-2)).T
    Q, U = qr(np.vstack([S, root]), mode="economic", overwrite_a=True, check_finite=False)
    half = solve_triangular(U, systems.sides.T, trans="T", check_finite=False)
    systems.U[:], systems.d[:] = U, solve_triangular(U, half, check_finite=False).T
    systems.rates[: len(S)] = Q[: len(S)] @ half


@mf.compiled
def leverages(systems: Systems, size: int) -> mf.Array:
    """How much each cut confines the directions, from 0 for not at all to 1 for alone."""
    merits, row = np.empty(size), np.empty(len(systems.U))
    for i in range(size):
        copy(systems.S[i], row)
        merits[i] = _inverse_form(systems.U, row)
    return merits


@mf.compiled
def proves(bundle: Bundle, systems: Systems, margin: float, rho: float, reach: float) -> bool:
    """Whether no feasible point within reach has a value below −margin.

    The systems' multipliers λ₁ + ρλ₂, made non-negative, average the cuts into one that lies below
    the objective on the whole feasible set. Its least value within reach is the bound.
    """
    rates, least_rho = systems.rates[: bundle.facts[0].n_cuts], 0.0
    if np.isnan(rates[0, 0]):
        for i in range(len(rates)):
            rates[i, 0], rates[i, 1] = (
                dot(systems.S[i], systems.d[0]),
                dot(systems.S[i], systems.d[1]),
            )
    for i in range(len(rates)):  # the least ρ that makes the multipliers non-negative
        if rates[i, 1] > -1:
            least_rho = max(least_rho, -rates[i, 0] / (1 + rates[i, 1]))
    return _average_cut_proves(
        bundle, systems.multipliers, rates, least_rho, margin, reach
    ) or _average_cut_proves(bundle, systems.multipliers, rates, rho, margin, reach)


@mf.compiled
def _average_cut_proves(
    bundle: Bundle, multipliers: mf.Array, rates: mf.Array, rho: float, margin: float, reach: float
) -> bool:
    slopes, heights, pieces, shares, hessians = bundle[:5]
    count, n, n_rows = len(rates), slopes.shape[1], bundle.n_rows
    weights, sizes, total, height = np.empty(count), np.zeros(n), 0.0, 0.0
    for i in range(count):
        weights[i] = multipliers[i] * max(rates[i, 0] + rho * (1 + rates[i, 1]), 0.0)
        total += weights[i] if pieces[i] < n_rows else 0.0
        height += weights[i] * heights[i]
    spare = margin + height / total
    if not spare >= 0:
        return False
    slope = np.zeros(n)
    for i in range(count):
        weights[i] /= total
        for j in range(n):
            slope[j] += weights[i] * slopes[i, j]
            sizes[j] += weights[i] * abs(slopes[i, j])
    steepness = np.sqrt(dot(slope, slope))
    if reach * (steepness - 4 * mf.EPSILON * np.sqrt(dot(sizes, sizes))) <= spare:
        return True
    if len(hessians) == 0:
        return False

    # Within reach, adding σ(‖s‖² − reach²)/2 only lowers the cut. That costs half of what is spare,
    # and makes the cut a strictly convex quadratic. It may already fall too far along its slope.
    curvature = np.zeros((n, n))
    for h in range(len(hessians)):
        share = 0.0
        for i in range(count):
            share += weights[i] * shares[pieces[i], h]
        for j in range(n):
            for k in range(n):
                curvature[j, k] += share * hessians[h, j, k]
    bend = 0.0
    for j in range(n):
        curvature[j, j] += spare / reach**2
        bend += slope[j] * dot(curvature[j], slope)
    if steepness**4 > spare * bend:
        return False
    _cholesky(curvature)
    return _inverse_form(curvature, slope) <= spare


@mf.compiled
def assemble(bundle: Bundle, systems: Systems, z: float, radius: float) -> float:
    """Fill in S, λ, B/τ, both right sides and the diagonal of the whole matrix. Returns τ."""
    slopes, heights, pieces, shares, hessians = bundle[:5]
    multipliers, B, diagonal, sides = systems[1:5]
    S, n, n_rows = systems.S[: bundle.facts[0].n_cuts], slopes.shape[1], bundle.n_rows
    systems.rates[0, 0] = np.nan
    total = 0.0
    for i in range(len(S)):
        multipliers[i] = 1 / ((z if pieces[i] < n_rows else 0.0) - heights[i])
        total += multipliers[i] if pieces[i] < n_rows else 0.0
    tau = 1 / total

    sides.fill(0.0)
    diagonal.fill(0.0)
    sides[0, n] = -1.0
    for i in range(len(S)):
        inverse_slack = multipliers[i]
        for j in range(n):
            S[i, j] = slopes[i, j] * inverse_slack
        multipliers[i] *= tau
        S[i, n] = -multipliers[i] if pieces[i] < n_rows else 0.0
        for j in range(n + 1):
            sides[1, j] -= S[i, j]
            diagonal[j] += S[i, j] ** 2

    B.fill(0.0)
    for h in range(len(hessians)):
        share = 0.0
        for i in range(len(S)):
            share += multipliers[i] * shares[pieces[i], h]
        share /= tau
        for j in range(n):  # only one triangle is read
            row, source = B[j, j:], hessians[h, j, j:]
            for k in range(len(source)):
                row[k] += share * source[k]
    for j in range(n):
        B[j, j] += radius**-2
        diagonal[j] += B[j, j]
    return tau


@mf.compiled
def _cholesky(U: mf.Array) -> None:
    """In place, in the upper triangle. A pivot that is not positive leaves NaN."""
    n = np.uint64(len(U))
    for j in range(len(U)):
        inverse = 1 / np.sqrt(U[j, j])
        for k in range(np.uint64(j), n):
            U[j, k] *= inverse
        pivot_row = U[j]
        for i in range(j + 1, len(U)):
            factor, row = pivot_row[i], U[i]
            for k in range(np.uint64(i), n):
                row[k] -= factor * pivot_row[k]


@mf.compiled
def _inverse_form(U: mf.Array, v: mf.Array) -> float:
    """vᵀ(UᵀU)⁻¹v. It uses v up."""
    total = 0.0
    for j in range(len(v)):
        part = v[j] / U[j, j]
        total += part**2
        for k in range(np.uint64(j + 1), np.uint64(len(v))):
            v[k] -= part * U[j, k]
    return total


@mf.compiled
def _substitute(U: mf.Array, diagonal: mf.Array, sides: mf.Array, d: mf.Array) -> bool:
    """Solve UᵀU·d = side for both sides in one pass, unless a pivot has lost its digits."""
    n, d1, d2 = len(U), d[0], d[1]
    for j in range(n):
        if not U[j, j] ** 2 > LOST_PIVOT * diagonal[j]:
            return False
        d1[j], d2[j] = sides[0, j], sides[1, j]
    for j in range(n):
        a, b = d1[j], d2[j] = d1[j] / U[j, j], d2[j] / U[j, j]
        row, rest1, rest2 = U[j, j + 1 :], d1[j + 1 :], d2[j + 1 :]
        for i in range(len(row)):
            rest1[i] -= a * row[i]
            rest2[i] -= b * row[i]
    for j in range(n - 1, -1, -1):
        a, b = d1[j], d2[j]
        row, rest1, rest2 = U[j, j + 1 :], d1[j + 1 :], d2[j + 1 :]
        for i in range(len(row)):
            a, b = a - row[i] * rest1[i], b - row[i] * rest2[i]
        d1[j], d2[j] = a / U[j, j], b / U[j, j]
    return True
