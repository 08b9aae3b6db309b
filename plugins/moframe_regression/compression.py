"""A tall least-squares problem in n + 1 rows: the triangular factor R of [A b].

‖Ax − b‖ = ‖R(x, −1)‖ for every x, so after one pass over the data its rows no longer matter.
"""

import numpy as np
from scipy.linalg import lapack

import moframe as mf
from moframe_regression.matrices import Matrix

MOST_AMPLIFIED = 1e5  # by how much the Gram matrix may amplify rounding, before QR takes over
THREADED_FROM = 127  # columns; OpenBLAS factors a smaller matrix on one thread anyway
BLOCK = 2**19  # entries of the rows that QR takes in at a time


def triangular_factor(
    matrix: Matrix, b: mf.Array, products: tuple[mf.Array, mf.Array], sizes: mf.Array
) -> mf.Array:
    """R from the Gram matrix where that is accurate, since it is several times faster than QR.

    `sizes` are the column lengths on which the rounding of `products`, AᵀA and Aᵀb, depends.
    """
    n = len(sizes)
    gram, squares = np.zeros((n + 1, n + 1), order="F"), float(b @ b)
    gram[:n, :n], gram[:n, n], gram[n, n] = products[0].T, products[1], squares
    with mf.single_threaded(THREADED_FROM <= n < 1000):
        R, failed = lapack.dpotrf(gram, overwrite_a=1)
    if not failed and _is_accurate(R, sizes, squares**0.5):
        return np.asarray(R)

    R, step = np.zeros((n + 1, n + 1), order="F"), max(BLOCK // n, 256)
    for first in range(0, len(b), step):
        rows = slice(first, first + step)
        block = np.column_stack([matrix.rows(rows), b[rows]])
        with mf.single_threaded(n < 300):
            R = lapack.dtpqrt(0, min(n + 1, 16), R, block, overwrite_a=1)[0]
    return np.asarray(R)


def _is_accurate(R: mf.Array, sizes: mf.Array, target_size: float) -> bool:
    """Judge the inverse Gram matrix of unit columns; first by a bound that needs no scaling."""
    if lapack.dpocon(R, max(sizes.max(), target_size) ** 2)[0] * MOST_AMPLIFIED > 1:
        return True
    return bool(lapack.dpocon(R / np.append(sizes, target_size), 1.0)[0] * MOST_AMPLIFIED > 1)
