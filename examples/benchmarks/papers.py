"""The problems of the two source papers, and the standard nonsmooth test functions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import hilbert

import moframe as mf

Function = Callable[[mf.Array], tuple[float, mf.Array]]

# Freire (2024), examples 5.1 to 5.3, and the sizes of Table 2.
NFDA_EXAMPLES = {
    1: ([[1, 2], [3, 4]], [5, 6]),
    2: (
        [[0.3008, 0.8961], [0.9394, 0.5975], [0.9809, 0.8840], [0.2866, 0.9437], [0.8008, 0.5492]],
        [0.7284, 0.5768, 0.0259, 0.4465, 0.6463],
    ),
    3: ([[1, 1, 1], [0.01, 0, 0], [0, 0.01, 0], [0, 0, 0.01]], [1, 1, 1, 1]),
}
NFDA_SIZES = [(20, 10), (50, 10), (60, 20), (80, 20), (120, 40), (160, 40), (500, 100)]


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
