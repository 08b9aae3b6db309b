"""The problems and figures of the two source papers, and the standard nonsmooth test functions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import hilbert

import moframe as mf

Function = Callable[[mf.Array], tuple[float, mf.Array]]

# Freire (2024), examples 5.1 to 5.3.
NFDA_EXAMPLES = {
    1: ([[1, 2], [3, 4]], [5, 6]),
    2: (
        [[0.3008, 0.8961], [0.9394, 0.5975], [0.9809, 0.8840], [0.2866, 0.9437], [0.8008, 0.5492]],
        [0.7284, 0.5768, 0.0259, 0.4465, 0.6463],
    ),
    3: ([[1, 1, 1], [0.01, 0, 0], [0, 0.01, 0], [0, 0, 0.01]], [1, 1, 1, 1]),
}
# Table 1: the hypervolumes of NFDA and of fminsearch.
NFDA_HYPERVOLUMES = {
    "ridge": {1: (2145.9, 2146.2), 2: (0.2481, 0.2481), 3: (0.2856, 0.2857)},
    "lasso": {1: (456.9566, 456.9948), 2: (0.3893, 0.3893), 3: (0.6590, 0.6592)},
}
# Table 2: the seconds of NFDA and of fminsearch, for Ridge and then for the Lasso.
NFDA_SECONDS = {
    (20, 10): (2.95, 20.50, 5.86, 15.90),
    (50, 10): (4.43, 21.65, 6.02, 16.34),
    (60, 20): (5.80, 76.06, 12.84, 19.45),
    (80, 20): (6.43, 82.86, 14.35, 26.95),
    (120, 40): (10.12, 225.68, 64.86, 89.23),
    (160, 40): (12.46, 344.43, 69.98, 178.70),
    (500, 100): (121.21, 3884.38, 2283.76, 3097.74),
}
# The slides' examples 1 and 2: seconds, iterations and ‖x − x*‖. Their p = 1.2 and 1.8 are rounded.
EMLMP_RUNS = {
    1: [(1.17, 19668, 5.3e-11), (1.13, 18890, 2.2e-10)],
    1.25: [(1.50, 18005, 4.4e-11), (0.93, 10978, 12)],
    1.5: [(1.25, 17577, 6.8e-10), (0.88, 12441, 28)],
    1.75: [(1.39, 16833, 9.8e-10), (1.21, 14321, 34)],
    2: [(0.97, 16384, 2.5e-9), (0.97, 16383, 36)],
}
# Their example 3: x, by λ and variant.
EMLMP_COEFFICIENTS = {
    (0, 1): [-2.38e5, -4.54e5, -1.58e5, -9.09e5, 7.91, 7.94e5, 2.27e6],
    (0, 2): [1.73e5, 6.71e5, 4.33e4, 1.34e6, 7.91, -2.16e5, -3.35e6],
    (0.01, 1): [6.5883, 4.4177, 2.5880, 1.4903, 7.9229, 0, 0],
    (0.01, 2): [1.0526, 4.3894, 1.2232, 1.5099, 7.8969, 6.9286, 0],
}


class Draw(NamedTuple):
    A: mf.Array
    y: mf.Array
    truth: mf.Array
    x0: mf.Array
    radius: float


def emlmp_example(seed: int, outliers: bool = False) -> Draw:
    """Stetsyuk, Stovba and Korablov (2024): example 1, or with outliers example 2."""
    rng = np.random.default_rng(seed)
    A, truth = 10 * rng.random((200, 20)), np.round(10 * rng.random(20) + 0.5)
    x0, y = np.round(5 * rng.random(20)), A @ truth
    if outliers:
        y[1::2] *= 1 + np.sign(0.5 - rng.random(100))
    return Draw(A, y, truth, x0, 5 * float(np.linalg.norm(x0 - truth)))


def emlmp_dependent(share: float) -> tuple[mf.Array, mf.Array]:
    """Example 3, whose sixth column has this share of the first: 0.3 in variant 1, 0.8 in 2."""
    rng = np.random.default_rng(3)
    a = rng.uniform(0, 50, (5, 20))
    A = np.column_stack([*a, share * a[0] + 0.2 * a[2], 0.4 * a[3] + 0.2 * a[1]])
    return A, [6.6, 4.4, 2.6, 1.5, 7.3] @ a + rng.normal(0, 10, 20)


def _highest(pieces: Callable[[mf.Array], tuple[object, object]]) -> Function:
    def function(x: mf.Array) -> tuple[float, mf.Array]:
        values, gradients = map(np.asarray, pieces(x))
        return values.max(), gradients[values.argmax()]

    return function


def _cb2(x: mf.Array) -> tuple[object, object]:
    a, b = x
    e = 2 * np.exp(b - a)
    values = [a**2 + b**4, (2 - a) ** 2 + (2 - b) ** 2, e]
    return values, [[2 * a, 4 * b**3], 2 * x - 4, [-e, e]]


def _dem(x: mf.Array) -> tuple[object, object]:
    a, b = x
    return [5 * a + b, b - 5 * a, x @ x + 4 * b], [[5, 1], [-5, 1], [2 * a, 2 * b + 4]]


def _ql(x: mf.Array) -> tuple[object, object]:
    slopes = np.array([[0, 0], [-40, -10], [-10, -20]])
    return x @ x + slopes @ x + [0, 40, 60], 2 * x + slopes


def _mifflin(x: mf.Array) -> tuple[object, object]:
    return [-x[0], -x[0] + 20 * (x @ x - 1)], [[-1, 0], 40 * x - [1, 0]]


_H, _I = hilbert(50), np.arange(1.0, 51)
_SIGNED_H, _GOFFIN = np.vstack([_H, -_H]), 50 * np.eye(50) - 1

# The function, the usual start and the known minimum.
NONSMOOTH: dict[str, tuple[Function, object, float]] = {
    "CB2": (_highest(_cb2), [1, -0.1], 1.9522245),
    "DEM": (_highest(_dem), [1, 1], -3),
    "QL": (_highest(_ql), [-1, 5], 7.2),
    "Mifflin 1": (_highest(_mifflin), [0.8, 0.6], -1),
    "Maxq": (_highest(lambda x: (x**2, np.diag(2 * x))), np.r_[_I[:10], -_I[10:20]], 0),
    "Goffin": (_highest(lambda x: (_GOFFIN @ x, _GOFFIN)), _I - 25.5, 0),
    "MXHILB": (_highest(lambda x: (_SIGNED_H @ x, _SIGNED_H)), np.ones(50), 0),
    "L1HILB": (lambda x: (np.abs(_H @ x).sum(), np.sign(_H @ x) @ _H), np.ones(50), 0),
}
