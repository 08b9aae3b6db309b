"""The loss, the penalty and their subgradients, compiled for the solvers' inner loops."""

import math
from typing import NamedTuple

import numpy as np

import moframe as mf

_LOG_SERIES = tuple(2 / math.log(2) / k for k in range(21, 0, -2))  # log₂((1 + s)/(1 − s))/s, in s²
_EXP_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(13, -1, -1))  # 2^t
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))


class Terms(NamedTuple):
    """loss = Σ|columnsᵀ·y − target|^p + floor, and penalty = Σ|scales·x|^q.

    y is x with the intercept replaced by the level, x[0] + shift·x − target_shift, which keeps the
    columns centred. Without an intercept the shift is zero.
    """

    columns: mf.Array
    target: mf.Array
    floor: float
    shift: mf.Array
    scales: mf.Array
    target_shift: float
    p: float
    q: float


@mf.compiled
def linearize(terms: Terms, x: mf.Array, values: mf.Array, jacobian: mf.Array) -> None:
    columns, target, floor, shift, scales, target_shift, p, q = terms
    n, m = columns.shape
    level = x[0] - target_shift
    for j in range(n):
        level += shift[j] * x[j]
    r = np.empty(m)
    for i in range(m):
        r[i] = columns[0, i] * level - target[i]
    for j in range(1, n):
        coefficient = x[j]
        for i in range(m):
            r[i] += columns[j, i] * coefficient

    loss = floor
    if p == 2:
        for i in range(m):
            loss += r[i] * r[i]
    elif p == 1:
        for i in range(m):
            loss += abs(r[i])
            r[i] = int(r[i] > 0) - int(r[i] < 0)
    else:
        for i in range(m):
            slope = np.copysign(_power(abs(r[i]), p - 1), r[i])
            loss += slope * r[i]
            r[i] = slope

    penalty = 0.0
    for j in range(n):
        slope = 0.0
        for i in range(m):
            slope += columns[j, i] * r[i]
        jacobian[0, j] = p * slope + (shift[j] * jacobian[0, 0] if j else 0.0)
        scaled = scales[j] * x[j]
        slope = scaled if q == 2 else int(scaled > 0) - int(scaled < 0)
        penalty += slope * scaled
        jacobian[1, j] = q * slope * scales[j]
    values[0], values[1] = loss, penalty


@mf.compiled
def _power(base: float, exponent: float) -> float:
    """base**exponent for 0 < exponent < 1. Unlike C's pow it vectorizes, and so is far faster.

    With base = 2^k·m and √½ <= m < √2, both log₂m and 2^t for |t| <= ½ are short series.
    """
    bits = np.float64(base).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s, series = (m - 1) / (m + 1), 0.0
    for coefficient in _LOG_SERIES:
        series = series * (s * s) + coefficient
    logarithm = exponent * (np.int32(k) + s * series)
    whole = np.floor(logarithm + 0.5)
    t, series = logarithm - whole, 0.0
    for coefficient in _EXP_SERIES:
        series = series * t + coefficient
    scale = np.int64((int(np.int32(whole)) + 1023) << 52).view(np.float64)
    return float(series * scale) if base > 1e-300 else 0.0
