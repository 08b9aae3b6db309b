"""Seeded regressions with ties, dependent columns and extreme units."""

import numpy as np

KINDS = ["binary", "one-hot", "copies", "wide", "wide binary", "units", "units and copies"]


def awkward(seed):
    """The kind of design, and options for `get_problem`."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    m, n = (rng.integers(2, 7), 12) if "wide" in kind else (rng.integers(5, 25), rng.integers(3, 8))
    A = rng.integers(0, 2, (m, n)) * 1.0 if "binary" in kind else rng.normal(size=(m, n))
    if kind == "one-hot":
        A = np.hstack([np.eye(k)[rng.integers(0, k, m)] for k in (2, 3, 4)])
    if "units" in kind:
        A *= 10.0 ** rng.integers(-8, 9, n)
    if "copies" in kind:
        A = np.column_stack([A, A[:, 0], -2 * A[:, 1], np.full(m, 0.3), np.zeros(m)])
    b = rng.integers(0, 4, m) * 1.0 if rng.random() < 0.7 else rng.normal(size=m)
    options = {"A": A, "b": b * (10.0 ** rng.integers(-8, 9) if "units" in kind else 1)}
    options |= {"intercept": rng.random() < 0.5, "standardize": rng.random() < 0.3}
    if rng.random() < 0.3:
        options["row_weights"] = np.r_[1, rng.integers(0, 4, m - 1)]
    if rng.random() < 0.3:
        options["penalty_factors"] = rng.choice([0, 1, 1, 2, 0.5], A.shape[1])
    return kind, options


def plainly(A, b, intercept, standardize, row_weights=None, penalty_factors=1.0, *, q):
    """The same regression with repeated rows and a column of ones: A, b and penalty scales."""
    if row_weights is not None:
        A, b = np.repeat(A, row_weights, axis=0), np.repeat(b, row_weights)
    units = np.ones(A.shape[1])
    if standardize:  # a constant column has no deviation, and takes its own size
        units = np.where(np.ptp(A, axis=0) > 0, A.std(axis=0), np.where(A[0], np.abs(A[0]), 1))
    scales = units * np.power(penalty_factors, 1 / q)
    if intercept:
        A, scales = np.column_stack([np.ones(len(b)), A]), np.r_[0, scales]
    return A, b, scales
