"""A tall least-squares problem in n + 1 rows: the triangular factor R of [A b].

‖Ax − b‖ = ‖R(x, −1)‖ for every x, so after one pass over the data its rows no longer matter.
"""

import numpy as np
from scipy.linalg import lapack

import moframe as mf
from moframe_regression.matrices import Matrix

MOST_AMPLIFIED = 1e5  # by how much the Gram matrix may amplify rounding, before QR takes over
BLOCK = 2**19  # entries of the rows that QR takes in at a time


def triangular_factor(matrix: Matrix, b: mf.Array, gram: mf.Array, sizes: mf.Array) -> mf.Array:
    """R from the Gram matrix where that is accurate, since it is several times faster than QR.

    `sizes` are the column lengths on which the rounding of `gram` depends.
    """
    n = len(gram)
    sizes = np.append(sizes, np.linalg.norm(b) or 1.0)
    whole = np.empty((n + 1, n + 1))
    whole[:n, :n], whole[n, :n], whole[n, n] = gram, matrix.correlate(b), b @ b
    whole[:n, n] = 0
    whole /= sizes
    whole /= sizes[:, None]
    R, failed = lapack.dpotrf(whole.T, overwrite_a=1)
    if not failed and lapack.dpocon(R, 1.0)[0] * MOST_AMPLIFIED > 1:
        R *= sizes
        return np.asarray(R)

    R, step = np.zeros((n + 1, n + 1), order="F"), max(BLOCK // n, 256)
    for first in range(0, len(b), step):
        rows = slice(first, first + step)
        block = np.column_stack([matrix.rows(rows), b[rows]])
        R = lapack.dtpqrt(0, min(n + 1, 16), R, block, overwrite_a=1)[0]
    return np.asarray(R)
