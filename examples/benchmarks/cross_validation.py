"""`choose` beside cv.glmnet, each with its defaults, in CPU time on one thread.

It needs R's glmnet. Name simulated or real to run only that part. The real tables are those of
real_tables.py.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

import moframe as mf
from moframe_models import Choice, choose
from timing import duration, header, row

SHAPES = {
    "small": (300, 20), "medium": (4000, 80), "tall": (80_000, 30), "wide": (120, 4000),
    "sparse": (3000, 4000),
}  # fmt: skip
MODELS = {
    "Lasso": "squared",
    "Elastic net": "squared",
    "Logistic": "logistic",
    "Poisson": "poisson",
}
FAMILIES = {"squared": "gaussian", "logistic": "binomial", "poisson": "poisson"}
SECONDS = 0.3  # for which each side repeats its work


def draw(size: str, loss: str) -> tuple[Any, mf.Array]:
    """Twice the rows, so that half can test. Columns are correlated by 0.5, or 1% dense."""
    rng, (m, n) = np.random.default_rng(7), SHAPES[size]
    if size == "sparse":
        options = {"density": 0.01, "rng": rng, "data_sampler": rng.standard_normal}
        A = sparse.random_array((2 * m, n), format="csr", **options)
    else:
        A = (rng.normal(size=(2 * m, n)) + rng.normal(size=(2 * m, 1))) / np.sqrt(2)
    k = np.arange(min(20, n // 2))
    signal = A[:, k] @ ((-1.0) ** k * np.exp(-k / 10))
    signal /= signal.std()
    if loss == "squared":
        return A, signal + rng.normal(size=2 * m) / 2
    counts = rng.poisson(np.exp(np.clip(0.7 * signal, -3, 3) + 0.5))
    return A, 1.0 * (counts if loss == "poisson" else rng.random(2 * m) < expit(2 * signal))


def ours(model: str, loss: str, A: Any, b: mf.Array) -> tuple[float, Choice]:
    """A dense matrix comes as a DataFrame, whose reading counts."""
    given = {"A": A, "b": b}
    if not sparse.issparse(A):
        given = {"data": pd.DataFrame(A).add_prefix("x").assign(y=b), "target": "y"}
    times: list[float] = []
    while sum(times) < SECONDS:
        started = time.process_time()
        choice = choose(model, loss=loss, jobs=1, **given)
        assert choice.model is not None
        times.append(time.process_time() - started)
    return min(times), choice


def glmnet(model: str, loss: str, A: Any, b: mf.Array) -> tuple[float, mf.Array]:
    A = A.tocsc() if sparse.issparse(A) else A
    parts = {"i": A.indices, "p": A.indptr, "x": A.data} if sparse.issparse(A) else {"A": A.T}
    script = Path(__file__).with_name("timed_cv_glmnet.R").resolve()
    command = ["Rscript", script, FAMILIES[loss], 1 if model == "lasso" else 0.5, SECONDS]
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (parts | {"b": b}).items():
            values.astype(float).tofile(Path(folder, name))
        seconds = float(subprocess.check_output(list(map(str, command)), cwd=folder))
        return seconds, np.fromfile(Path(folder, "X"))


def fold_error(choice: Choice, A: Any, b: mf.Array) -> float:
    """The largest relative error of a held-out error, beside folds that are solved with proofs."""
    folds, total = choice.data.folds, 0.0
    tried = np.unique([choice.index, choice.picks["min"], *range(0, choice.index, 10)])
    for train, test in zip(folds.train[:, folds.parts], folds.test[:, folds.parts], strict=True):
        weights = [[1, lam * train.mean()] for lam in choice.candidates.lambdas[tried]]
        problem = choice.recipe.pose(A=A[train], b=b[train])
        X = mf.solve(problem, scalarization=mf.Weighting(weights)).points.x
        total += problem.loss.deviance((A[test] @ X[:, 1:].T + X[:, 0]).T, b[test]).sum(axis=1)
    return float(np.abs(choice.validation.mean[tried] * len(b) / total - 1).max())


def compare(title: str, name: str, loss: str, A: Any, b: mf.Array) -> float:
    model = "elastic-net" if name == "Elastic net" else "lasso"
    train = np.random.default_rng(0).permutation(len(b)) < len(b) // 2
    (mine, choice), (theirs, x) = (side(model, loss, A[train], b[train]) for side in (ours, glmnet))
    tests = [
        mf.readable(choice.problem.loss.deviance(v[0] + A[~train] @ v[1:], b[~train]).mean(), 4)
        for v in (choice.candidates.models[choice.index], x)
    ]
    error, ratio = fold_error(choice, A[train], b[train]), theirs / mine
    peer = f"{duration(theirs)} ({ratio:.1f}×)"
    row(title, name, duration(mine), f"{error:.0e}", tests[0], peer, tests[1])
    return ratio


def simulated() -> Iterator[float]:
    for size in SHAPES:
        for name, loss in MODELS.items():
            yield compare("×".join(map(str, SHAPES[size])), name, loss, *draw(size, loss))


def real() -> Iterator[float]:
    from real_tables import TABLES, numbers

    for loss, names in TABLES.items():
        for title in names.split():
            table = numbers(title).to_numpy()
            name = "Lasso" if loss == "squared" else loss.capitalize()
            yield compare(title, name, loss, table[:, :-1], table[:, -1])


def report(ratios: Iterator[float]) -> None:
    header("Data", "Model", "`choose`", "Its folds' error", "Test error", "cv.glmnet", "Test error")
    found = list(ratios)
    mean = np.exp(np.log(found).mean())
    print(f"\nThe geometric mean is {mean:.2f}, and the least {min(found):.2f}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with mf.single_threaded():
        compiled = [("lasso", "squared"), ("elastic-net", "squared"), ("lasso", "poisson")]
        for size, (model, loss) in product(("sparse", "small", "wide"), compiled):
            ours(model, loss, *draw(size, loss))
        for part in sys.argv[1:] or ["simulated", "real"]:
            report({"simulated": simulated, "real": real}[part]())
