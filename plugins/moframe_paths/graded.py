"""Ridge solutions that stay accurate for ill-conditioned columns of any scales.

No SVD does: its vectors are accurate only beside their largest entries. Householder QR is accurate
column by column. So B is reduced once to a triangle R of its independent columns, and each λ is a
QR of [R; √λ·P]. The other columns are R·S, and they only make a fit u cheaper: its least penalty is
‖Pu‖² with (PᵀP)⁻¹ = I + SSᵀ.
"""

import numpy as np
from scipy.linalg import qr, solve_triangular

import moframe as mf
from moframe_paths.basis import append, empty_basis


class Graded:
    def __init__(self, B: mf.Array, b: mf.Array, noise: mf.Array) -> None:
        basis, k = empty_basis(*B.shape), 0
        T, order = np.zeros((B.shape[1], min(B.shape))), qr(B, mode="r", pivoting=True)[1]
        for j in order.tolist():
            joined = append(basis, k, j, B[:, j].copy(), noise[j])
            T[j, : k + joined] = basis.R[k, : k + joined]
            k += joined
        self._kept = basis.members[:k]
        self._others = np.setdiff1d(order, self._kept)
        # What rounding leaves of a long column must not pass for a part in a far shorter one.
        dependent = T[self._others, :k]
        tails = np.sqrt(np.cumsum(dependent[:, ::-1] ** 2, axis=1))[:, ::-1]
        dependent[tails <= noise[self._others, None]] = 0

        self._b, self._Q, self._R = b, basis.Q[:k], T[self._kept, :k].T
        self._S = solve_triangular(self._R, dependent.T)
        root = np.linalg.qr(np.vstack([np.eye(k), self._S.T]), mode="r")
        self._P = solve_triangular(root, np.eye(k), trans="T")

    def solve(self, lam: float) -> tuple[mf.Array, mf.Array]:
        """v, and the residuals without the digits that b − Bv would lose."""
        k = len(self._R)
        Q, U = np.linalg.qr(np.vstack([self._R, lam**0.5 * self._P]))
        coordinates = self._Q @ self._b @ Q[:k]
        u, v = solve_triangular(U, coordinates), np.empty(k + len(self._others))
        v[self._others] = self._P @ u @ self._P @ self._S
        v[self._kept] = u - self._S @ v[self._others]
        return v, self._b - Q[:k] @ coordinates @ self._Q
