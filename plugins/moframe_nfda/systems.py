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
from moframe_nfda.bundle import Bundle, Indices

LOST_PIVOT = 1e-11  # a Cholesky pivot this far below its diagonal entry has five digits left


class Systems:
    def __init__(self, bundle: Bundle) -> None:
        capacity, n = bundle.slopes.shape
        self.bundle = bundle
        self.multipliers = np.empty(capacity)
        self._S = np.empty((capacity, n + 1))
        self._matrix = np.empty((n + 1, n + 1))
        self._sides, self._d = np.empty((2, 2, n + 1))
        self._diagonal = np.empty(n + 1)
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
        bundle, oracle = self.bundle, self.bundle.oracle
        size = bundle.size
        pieces, centred = bundle.pieces[:size], self.multipliers[:size]
        if self._tau > 10 * tolerance:
            return False

        reach = max(radius, 1 + float(np.linalg.norm(x)))  # covers the unit ball
        rate1, rate2 = (self._S[:size] @ self._d.T if self._Q is None else self._rates).T
        rising = rate2 > -1
        least_rho = np.max(-rate1[rising] / (1 + rate2[rising]), initial=0)
        for deflection in (least_rho, rho):
            weights = centred * np.maximum(rate1 + deflection * (1 + rate2), 0)
            weights /= weights[pieces < oracle.n_rows].sum()
            spare = tolerance - (best - weights @ bundle.heights[:size])
            if not spare >= 0:
                continue
            slope = weights @ bundle.slopes[:size]
            noise = 4 * mf.EPSILON * np.linalg.norm(weights @ np.abs(bundle.slopes[:size]))
            if reach * (np.linalg.norm(slope) - noise) <= spare:
                return True
            if len(bundle.hessians):
                # Within reach, adding σ(‖s‖² − reach²)/2 only lowers the cut. That costs half of
                # what is spare, and makes the cut a strictly convex quadratic.
                curvature = self._hessian(weights) + spare / reach**2 * np.eye(len(x))
                _, descent, failed = lapack.dposv(curvature, slope)
                if not failed and slope @ descent <= spare:
                    return True
        return False

    def _hessian(self, weights: mf.Array) -> mf.Array:
        bundle = self.bundle
        shares = weights @ bundle.shares[bundle.pieces[: bundle.size]]
        return np.tensordot(shares, bundle.hessians, axes=1)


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
