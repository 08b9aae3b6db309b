"""The default front of a sparse 20,000 × 50,000 matrix, in CPU time on one thread.

It is 0.1% full, with 20 true coefficients. The gap is the largest on the front, as a share of F(0).
"""

import time
import warnings

import numpy as np
from scipy import sparse
from scipy.special import expit

import moframe as mf
from timing import duration, header, row


def measure(loss: str, shape: tuple[int, int] = (20_000, 50_000)) -> None:
    rng = np.random.default_rng(7)
    options = {"density": 1e-3, "rng": rng, "data_sampler": rng.standard_normal}
    A = sparse.random_array(shape, format="csc", **options)
    signal = A[:, :20] @ ((-1.0) ** np.arange(20) * np.exp(-np.arange(20) / 10))
    signal /= signal.std()
    b = signal + rng.normal(size=len(signal)) / 3
    if loss == "logistic":
        b = 1.0 * (rng.random(len(signal)) < expit(2 * signal))
    corner = mf.get_problem("lasso", A=A[:1500, :3000], b=b[:1500], loss=loss)
    mf.solve(corner, scalarization=mf.Weighting([[1, 0.5]]))  # to compile

    started = time.process_time()
    front = mf.solve(mf.get_problem("lasso", A=A, b=b, loss=loss))
    seconds, points = time.process_time() - started, front.points
    gap = (points.gap / np.maximum(points.weights[:, 0], 1e-300)).max() / front.F[-1, 0]
    row(loss, len(front), f"{np.count_nonzero(front.X[0]):,}", duration(seconds), f"{gap:.0e}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The front ends at")
    header("Loss", "Points", "Most columns in use", "Time", "Gap")
    with mf.single_threaded():
        for loss in ("squared", "logistic"):
            measure(loss)
