"""Whole commands and calls on CSV files, beside R's cv.glmnet and Arrow's own reader and writer."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from exact_paths import make
from moframe_models import choose
from timing import AS_A_USER, duration, header, race, row

HERE = Path(__file__).resolve().parent
DIABETES = HERE.parent / "data/diabetes.csv"
IMPORTS = (
    "import scipy.linalg, pandas, pyarrow.csv, matplotlib.figure, jinja2, typer, rich.progress"
)


def run(*command: object, **environment: str) -> None:
    arguments = list(map(str, command))
    subprocess.run(arguments, check=True, capture_output=True, env=AS_A_USER | environment)


def moframe(*arguments: object, **environment: str) -> None:
    run(sys.executable, "-m", "moframe", *arguments, **environment)


def write(name: str, shape: tuple[int, int]) -> None:
    A, b, *_ = make(shape)
    columns = {f"x{j}": column for j, column in enumerate(np.round(A.T, 6))} | {"y": b.round(6)}
    pa.csv.write_csv(pa.table(columns), name)


def against_peers() -> None:
    def compare(work: str, ours: partial, name: str, peer: partial) -> None:
        ours()
        (mine, _), (theirs, _) = race(ours, peer, seconds=10)
        row(work, duration(mine), name, f"{duration(theirs)} ({theirs / mine:.2f}×)")

    header("Work", "Ours", "Peer", "Its time")
    small = partial(moframe, "regress", DIABETES, "--target", "progression")
    in_r = partial(run, "Rscript", HERE / "regress.R")
    compare("`regress`, diabetes", small, "`Rscript`", partial(in_r, DIABETES, "progression"))
    compare(
        "The same", small, "Our libraries' imports", partial(run, sys.executable, "-c", IMPORTS)
    )
    wide = partial(moframe, "regress", "wide.csv", "--target", "y")
    compare("`regress`, 200×5000", wide, "`Rscript`", partial(in_r, "wide.csv", "y"))
    tall, reader = (
        partial(choose, data="tall.csv", target="y"),
        partial(pa.csv.read_csv, "tall.csv"),
    )
    compare("`choose`, 1000000×20", tall, "Arrow's reading", reader)
    tall().model.save("model.json")
    copy = partial(lambda: pa.csv.write_csv(reader(), "copy.csv"))
    predict = partial(moframe, "predict", "model.json", "tall.csv")
    compare("`predict`, that file", predict, "Arrow's reading and writing", copy)


def first_runs() -> None:
    header("`regress`", "First run", "Later")
    models = ["", "--model ridge", "--model elastic-net", "--loss poisson", "--loss quantile"]
    models += [f"--model lmp-l1 --p {p}" for p in (1.5, "auto")]
    models += ["--log-target --rule bic --max-variables 3", "--solver nfda"]
    jobs = [(DIABETES, "progression", options) for options in models]
    jobs += [(Path("middle.csv"), "y", o) for o in ("", "--model lmp-l1")]
    for path, target, options in jobs:
        seconds = []
        with tempfile.TemporaryDirectory() as cache:
            for _ in range(2):
                started = time.perf_counter()
                moframe(
                    "regress", path, "--target", target, *options.split(), NUMBA_CACHE_DIR=cache
                )
                seconds.append(time.perf_counter() - started)
        name = "diabetes" if path == DIABETES else "1000×50"
        row(f"{name} `{options}`" if options else name, *map(duration, seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "first" in sys.argv:
            write("middle.csv", (1000, 50))
            sys.exit(first_runs())
        for name, shape in {"tall": (10**6, 20), "wide": (200, 5000), "middle": (1000, 50)}.items():
            write(f"{name}.csv", shape)
        against_peers()
        first_runs()
