"""NFDA's two linear systems, and the lower bound that their multipliers prove.

With J the gradients of the cuts in (x, z), s their slacks and λ = τ/s, eliminating the multipliers
from the paper's systems (4.10)–(4.13) leaves

    (B + Jᵀ diag(λ/s) J) d₁ = −∇z,        (B + Jᵀ diag(λ/s) J) d₂ = −Jᵀλ.

τ makes the multipliers of the objective's cuts sum to 1. B is the Hessian of the Lagrangian plus
τ/radius² on x. The code divides through by τ and measures z in units of τ, which leaves the matrix
B/τ + SᵀS with S = J/s, free of the problem's units.
"""

import numpy as np
from scipy.linalg import blas, lapack, qr, solve_triangular

import moframe as mf
from moframe_nfda.bundle import Bundle, Indices, dot

LOST_PIVOT = 1e-11  # a Cholesky pivot this far below its diagonal entry has five digits left
REFUTED, IN_DOUBT, PROVED = range(3)


class Systems:
    def __init__(self, bundle: Bundle) -> None:
        capacity, n = bundle.slopes.shape
        self.bundle = bundle
        self.multipliers = np.empty(capacity)
        self._S = np.empty((capacity, n + 1))
        self._matrix = np.empty((n + 1, n + 1))
        self._sides, self._d = np.empty((2, 2, n + 1))
        self._diagonal = np.empty(n + 1)
        self._slope, self._curvature = np.empty(n), np.empty((n, n))
        self._rounding = np.append(bundle.oracle.rounding, 0.0)
        self._constraint_rounding = 0.0

    def rounding(self) -> float:
        """The least gap that can be proved, given the rounding of the objective and constraints."""
        return 10 * (self.bundle.rounding + self._constraint_rounding)

    def solve(self, z: float, radius: float) -> tuple[mf.Array, mf.Array]:
        """The descent direction d₁ and the deflection d₂. Their last entry is z's."""
        bundle = self.bundle
        S = self._S[: bundle.size]
        self._tau = _assemble(
            bundle.slopes, bundle.heights, bundle.pieces, bundle.n_rows, bundle.shares,
            bundle.hessians, z, radius, S, self.multipliers, self._matrix, self._sides,
            self._diagonal,
        )  # fmt: skip
        if len(bundle.levels) > bundle.n_rows:
            pieces = bundle.pieces[: len(S)]
            self._constraint_rounding = self.multipliers[: len(S)] @ self._rounding[pieces]
        matrix = blas.dsyrk(1.0, S.T, 1.0, self._matrix.T, lower=1, overwrite_c=1)
        factor, failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
        if not failed and _substitute(factor.T, self._diagonal, self._sides, self._d):
            self._factor, self._Q = factor, None
        else:
            self._solve_by_qr(S, radius)
        d1, d2 = self._d[0].copy(), self._d[1].copy()
        d1[-1] *= self._tau
        d2[-1] *= self._tau
        return d1, d2

    def _solve_by_qr(self, S: mf.Array, radius: float) -> None:
        """Near a solution SᵀS is too ill-conditioned to form, so factor [S; √(B/τ)] instead."""
        n = S.shape[1] - 1
        root = np.eye(n, n + 1) / radius
        if len(self.bundle.hessians):
            squares, axes = np.linalg.eigh(self._hessian(self.multipliers[: len(S)]) / self._tau)
            root[:, :n] = (axes * np.sqrt(np.maximum(squares, 0) + radius**-2)).T
        Q, U = qr(np.vstack([S, root]), mode="economic", overwrite_a=True, check_finite=False)
        half = solve_triangular(U, self._sides.T, trans="T", check_finite=False)
        self._d[:] = solve_triangular(U, half, check_finite=False).T
        self._Q = Q[: len(S)]
        self._rates = self._Q @ half  # S·d, without the rounding error of d

    def leverages(self) -> mf.Array:
        """How much each cut confines the directions, from 0 for not at all to 1 for alone."""
        rows = self._Q
        if rows is None:
            rows = blas.dtrsm(1.0, self._factor, self._S[: self.bundle.size].T, lower=1).T
        return np.asarray(np.einsum("ij,ij->i", rows, rows))

    def proves(self, best: float, tolerance: float, rho: float, x: mf.Array, radius: float) -> bool:
        """Whether no feasible point within reach is more than `tolerance` below `best`.

        The systems' multipliers λ₁ + ρλ₂, made non-negative, average the cuts into one that lies
        below the objective on the whole feasible set. Its least value within reach is the bound.
        """
        if self._tau > 10 * tolerance:
            return False
        bundle = self.bundle
        reach = max(radius, 1 + float(x.dot(x)) ** 0.5)  # covers the unit ball
        rates = self._S[: bundle.size].dot(self._d.T) if self._Q is None else self._rates
        for deflection in (-1.0, rho):
            spare, verdict = _average_cut(
                bundle.slopes, bundle.heights, bundle.pieces, bundle.n_rows, bundle.shares,
                bundle.hessians, self.multipliers, rates, deflection, tolerance - best, reach,
                self._slope, self._curvature,
            )  # fmt: skip
            if verdict == IN_DOUBT:
                _, descent, failed = lapack.dposv(self._curvature.T, self._slope, overwrite_a=1)
                verdict = PROVED if not failed and self._slope.dot(descent) <= spare else REFUTED
            if verdict == PROVED:
                return True
        return False

    def _hessian(self, weights: mf.Array) -> mf.Array:
        bundle = self.bundle
        shares = weights @ bundle.shares[bundle.pieces[: bundle.size]]
        return np.asarray(np.einsum("h,hij->ij", shares, bundle.hessians))


@mf.compiled
def _average_cut(
    slopes: mf.Array, heights: mf.Array, pieces: Indices, n_rows: int, shares: mf.Array,
    hessians: mf.Array, multipliers: mf.Array, rates: mf.Array, rho: float, margin: float,
    reach: float, slope: mf.Array, curvature: mf.Array,
) -> tuple[float, int]:  # fmt: skip
    """Fill in its slope and curvature. Returns how much of the tolerance is spare, and a verdict.

    A negative ρ stands for the least that makes the multipliers non-negative.
    """
    count, n = len(rates), len(slope)
    if rho < 0:
        rho = 0.0
        for i in range(count):
            rho = max(rho, -rates[i, 0] / (1 + rates[i, 1])) if rates[i, 1] > -1 else rho
    weights, sizes, total, height = np.empty(count), np.zeros(n), 0.0, 0.0
    for i in range(count):
        weights[i] = multipliers[i] * max(rates[i, 0] + rho * (1 + rates[i, 1]), 0.0)
        total += weights[i] if pieces[i] < n_rows else 0.0
        height += weights[i] * heights[i]
    spare = margin + height / total
    if not spare >= 0:
        return spare, REFUTED
    slope.fill(0.0)
    for i in range(count):
        weights[i] /= total
        for j in range(n):
            slope[j] += weights[i] * slopes[i, j]
            sizes[j] += weights[i] * abs(slopes[i, j])
    steepness = np.sqrt(dot(slope, slope))
    if reach * (steepness - 4 * mf.EPSILON * np.sqrt(dot(sizes, sizes))) <= spare:
        return spare, PROVED
    if len(hessians) == 0:
        return spare, REFUTED

    # Within reach, adding σ(‖s‖² − reach²)/2 only lowers the cut. That costs half of what is spare,
    # and makes the cut a strictly convex quadratic. It may already fall too far along its slope.
    curvature.fill(0.0)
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
    return spare, REFUTED if steepness**4 > spare * bend else IN_DOUBT


@mf.compiled
def _assemble(
    slopes: mf.Array, heights: mf.Array, pieces: Indices, n_rows: int,
    shares: mf.Array, hessians: mf.Array, z: float, radius: float,
    S: mf.Array, multipliers: mf.Array, B: mf.Array, sides: mf.Array, diagonal: mf.Array,
) -> float:  # fmt: skip
    """Fill in S, λ, B/τ, both right sides and the diagonal of the whole matrix. Returns τ."""
    n = slopes.shape[1]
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
