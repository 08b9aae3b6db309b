"""Cross-validation against LassoCV, and a table of ten million rows in little memory."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold

from exact_paths import make
from moframe_models import LassoFront, choose, load_model
from timing import duration, header, race, row

# A small process in between, since a child starts with its parent's peak.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def against_lasso_cv() -> None:
    header("Size", "Folds", "Cores", "`LassoFront`", "Error", "`LassoCV`", "Error")
    for shape in [(500, 100), (10_000, 200)]:
        A, b, *_ = make(shape)
        for count, jobs in [(5, 1), (10, 1), (10, 2)]:
            cv = KFold(count, shuffle=True, random_state=0)
            exact = LassoCV(cv=cv, tol=1e-12, max_iter=10**6).fit(A, b)
            lambdas = 2 * len(b) * exact.alphas_
            ours = LassoFront(rule="min", cv=cv, lambdas=lambdas, standardize=False, n_jobs=jobs)
            ours.fit(A, b)
            peer = LassoCV(cv=cv, n_jobs=jobs)
            (mine, _), (theirs, _) = race(partial(ours.fit, A, b), partial(peer.fit, A, b))
            errors = [
                f"{np.abs(found / exact.mse_path_ - 1).max():.0e}"
                for found in (ours.fold_errors_.T, peer.mse_path_)
            ]
            ratio = f"{duration(theirs)} ({theirs / mine:.1f}×)"
            row("×".join(map(str, shape)), count, jobs, duration(mine), errors[0], ratio, errors[1])
        plain, peer = LassoFront(cv=5), LassoCV()
        (mine, _), (theirs, _) = race(partial(plain.fit, A, b), partial(peer.fit, A, b))
        ratio = f"{duration(theirs)} ({theirs / mine:.1f}×)"
        row("×".join(map(str, shape)), 5, "defaults", duration(mine), "", ratio, "")


def beyond_memory(folder: Path, rows: int = 10**7) -> None:
    rng = np.random.default_rng(0)
    A = rng.normal(size=(rows, 20)) + rng.normal(size=(rows, 1))
    b = A[:, :8] @ rng.normal(size=8) + 3 * rng.normal(size=rows)
    frame = pd.DataFrame(A, copy=False).add_prefix("x").assign(y=b)
    frame.to_parquet(folder / "tall.parquet", row_group_size=rows)
    header("Model", "Time", "Peak memory", "Largest difference from the fit in memory")
    for model in ("lasso", "ridge"):
        command = [sys.executable, "-c", PEAK, sys.executable, "-m", "moframe", "regress"]
        command += ["tall.parquet", "--target", "y", "--model", model]
        started = time.perf_counter()
        out = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
        seconds, peak = time.perf_counter() - started, int(out.split()[-1]) * 1024
        streamed = load_model(folder / "results/model.json").coefficients.to_numpy()
        difference = np.abs(streamed - choose(model, A=A, b=b).model.coefficients).max()
        row(model, duration(seconds), f"{peak / 1e6:.0f} MB", f"{difference:.0e}")


if __name__ == "__main__":
    if "memory" not in sys.argv:
        against_lasso_cv()
    if "speed" not in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            beyond_memory(Path(scratch))
