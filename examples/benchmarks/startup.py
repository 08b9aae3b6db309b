"""The time of `import moframe`, and the time that compiling adds to a solver's first use."""

import subprocess
import sys
import tempfile

from timing import AS_A_USER, duration, header, row

DATA = """
import numpy as np
rng = np.random.default_rng(7)
A = rng.normal(size=(200, {columns}))
b = A[:, 0] - A[:, 1] + rng.normal(size=200)
"""
OURS = "import moframe as mf\nmf.solve(mf.get_problem({}), {!r})"
PEER = "from sklearn.linear_model import lasso_path\nlasso_path(A, b)"
USES = [
    ("scikit-learn's `lasso_path`", 10, PEER),
    ("Lasso", 10, OURS.format("'lasso', A=A, b=b", "auto")),
    ("Lasso", 60, OURS.format("'lasso', A=A, b=b", "auto")),
    ("Ridge", 10, OURS.format("'ridge', A=A, b=b", "auto")),
    ("Elastic net", 10, OURS.format("'elastic-net', A=A, b=b", "auto")),
    ("Logistic Lasso", 10, OURS.format("'lasso', A=A, b=b > 0, loss='logistic'", "auto")),
    ("LMP-L1", 10, OURS.format("'lmp-l1', A=A, b=b", "auto")),
    ("Lasso by `nfda`", 10, OURS.format("'lasso', A=A, b=b", "nfda")),
    ("Lasso by `emlmp`", 10, OURS.format("'lasso', A=A, b=b", "emlmp")),
]


def seconds(code: str, cache: str) -> float:
    timed = f"import time\nt = time.perf_counter()\n{code}\nprint(time.perf_counter() - t)"
    environment = AS_A_USER | {"NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", timed], env=environment))


def main() -> None:
    header("In a new process", "First time", "Afterwards")
    programs = {"`import moframe`": "import moframe"}
    for name, columns, code in USES:
        programs[f"{name}, 200×{columns}"] = DATA.format(columns=columns) + code
    for name, code in programs.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(code, cache) for _ in range(3))
        row(name, duration(first), duration(min(later)))


if __name__ == "__main__":
    main()
