"""Data and independent answers that several test files share."""

from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
DIABETES = ROOT / "examples/data/diabetes.csv"
STACKLOSS = ROOT / "examples/data/stackloss.csv"
HARD_CASES = sorted(p for p in (ROOT / "tests/data").glob("*.csv") if "-v" not in p.stem)


def arrays(path):
    """The predictors, and the last column as the target."""
    values = pd.read_csv(path).to_numpy(dtype=float)
    return values[:, :-1], values[:, -1]


def powers(model, p=None):
    return {"ridge": (2, 2), "lasso": (2, 1), "lmp-l1": (p, 1)}[model]


def objectives(A, b, x, p, q, scales=1.0):
    """The loss and the penalty from their definitions. An extra first entry is the intercept."""
    beta = x[-A.shape[1] :]
    residuals = A @ beta + (x[0] if len(x) > A.shape[1] else 0) - b
    return np.array([np.sum(np.abs(residuals) ** p), np.sum(np.abs(scales * beta) ** q)])


def clarabel(A, b, p, q, weights, cap=np.inf, intercept=False, scales=1.0):
    """A minimizer of weights·(loss, penalty) with penalty <= cap, by an interior-point method."""
    size = np.abs(b).max()  # Clarabel needs numbers near 1
    means = A.mean(axis=0) * intercept
    lengths = np.linalg.norm(A - means, axis=0)
    lengths[lengths == 0] = 1
    level, v = cp.Variable(), cp.Variable(A.shape[1])
    residuals = (A - means) / lengths @ v + level * intercept - b / size
    loss = cp.sum(cp.power(cp.abs(residuals), p)) if 1 < p < 2 else _power_sum(residuals, p)
    penalty = _power_sum(cp.multiply(scales / lengths, v), q)
    weights = np.multiply(weights, [size**p, size**q])
    weights = weights / weights[0] if weights[0] else [0, 1]
    program = cp.Problem(
        cp.Minimize(weights[0] * loss + weights[1] * penalty),
        [penalty <= cap / size**q] if cap < np.inf else [],
    )
    program.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    beta = v.value * size / lengths
    return np.r_[level.value * size - means @ beta, beta] if intercept else beta


def _power_sum(v, p):
    return cp.sum_squares(v) if p == 2 else cp.norm1(v)


def normalized_hypervolume(front):
    return front.hypervolume() / np.ptp(front.F, axis=0).prod()


def splits_of(choice):
    folds = choice.data.folds
    return [
        (np.flatnonzero(train[folds.parts]), np.flatnonzero(test[folds.parts]))
        for train, test in zip(folds.train, folds.test, strict=True)
    ]
