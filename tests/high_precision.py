"""How far a model is above the minimum, in 80-digit arithmetic."""

from itertools import combinations

import numpy as np
from mpmath import mp, mpf

mp.dps = 80
exact = np.vectorize(mpf, otypes=[object])


def _solve(matrix, side):
    return np.array(list(mp.lu_solve(mp.matrix(matrix.tolist()), side.tolist())))


def _value(A, b, w, lam, x, p, q):
    return sum(abs(A @ x - b) ** p) + lam * sum(abs(w * x) ** q)


def ridge_excess(A, b, w, lam, x):
    """The normal equations. A trace of penalty on every column settles dependent free ones."""
    A, b, w, x, lam = *map(exact, (A, b, w, x)), mpf(lam)
    gram = A.T @ A
    best = _solve(gram + np.diag(lam * w**2 + mpf(1e-24) * gram.diagonal() + mpf(1e-60)), A.T @ b)
    return float(_value(A, b, w, lam, x, 2, 2) - _value(A, b, w, lam, best, 2, 2))


def lasso_excess(A, b, w, lam, x):
    """Solve the optimality conditions on x's support, and bound the minimum by duality."""
    signs, support = np.sign(x), np.flatnonzero(x)
    A, b, w, x, lam = *map(exact, (A, b, w, x)), mpf(lam)
    r = b
    if len(support):
        S = A[:, support]
        r = b - S @ _solve(S.T @ S, S.T @ b - lam / 2 * (w * signs)[support])
    # Columns that are dependent up to their own rounding count as dependent.
    pulls = 2 * abs(A.T @ r) - 1e-14 * np.array([mp.norm(a) for a in A.T]) * mp.norm(b)
    r = r * min([1, *(lam * w[j] / pulls[j] for j in range(len(w)) if pulls[j] > 0)])
    return float(_value(A, b, w, lam, x, 2, 1) - (2 * r @ b - r @ r))


def moduli_minima(A, b, lambdas):
    """For p = 1 and a tiny problem: try every vertex."""
    m, n = A.shape
    rows, targets = np.vstack([A, np.eye(n)]), np.r_[b, np.zeros(n)]
    corners = [list(c) for c in combinations(range(m + n), n)]
    X = [np.linalg.solve(rows[c], targets[c]) for c in corners if abs(np.linalg.det(rows[c])) > 0.5]
    losses, penalties = np.abs(X @ A.T - b).sum(axis=1), np.abs(X).sum(axis=1)
    return (losses + np.outer(lambdas, penalties)).min(axis=1)
