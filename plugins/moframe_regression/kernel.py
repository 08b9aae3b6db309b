"""The loss, the penalty and their subgradients, compiled for the solvers' inner loops."""

from typing import NamedTuple

import numpy as np

import moframe as mf


class Terms(NamedTuple):
    """loss = Σ|columnsᵀ·y − target|^p and penalty = Σ|scales·x|^q.

    y is x with the intercept replaced by the level, x[0] + shift·x − target_mean, which keeps the
    columns centred. Without an intercept the shift is zero.
    """

    columns: mf.Array
    target: mf.Array
    shift: mf.Array
    scales: mf.Array
    target_mean: float
    p: float
    q: float


@mf.compiled
def linearize(terms: Terms, x: mf.Array, values: mf.Array, jacobian: mf.Array) -> None:
    columns, target, shift, scales, target_mean, p, q = terms
    n, m = columns.shape
    level = x[0] - target_mean
    for j in range(n):
        level += shift[j] * x[j]
    r = np.empty(m)
    for i in range(m):
        r[i] = columns[0, i] * level - target[i]
    for j in range(1, n):
        coefficient = x[j]
        for i in range(m):
            r[i] += columns[j, i] * coefficient

    loss = 0.0
    if p == 2:
        for i in range(m):
            loss += r[i] * r[i]
    elif p == 1:
        for i in range(m):
            loss += abs(r[i])
            r[i] = (r[i] > 0) - (r[i] < 0)
    else:
        for i in range(m):
            slope = np.copysign(abs(r[i]) ** (p - 1), r[i])
            loss += slope * r[i]
            r[i] = slope

    penalty = 0.0
    for j in range(n):
        slope = 0.0
        for i in range(m):
            slope += columns[j, i] * r[i]
        jacobian[0, j] = p * slope + (shift[j] * jacobian[0, 0] if j else 0.0)
        scaled = scales[j] * x[j]
        slope = scaled if q == 2 else (scaled > 0) - (scaled < 0)
        penalty += slope * scaled
        jacobian[1, j] = q * slope * scales[j]
    values[0], values[1] = loss, penalty
