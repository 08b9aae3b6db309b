"""The time of `import moframe`, and the time that compiling adds to a solver's first use."""

import os
import subprocess
import sys
import tempfile

from timing import duration, header, row

FIRST_USE = """
import moframe as mf
problem = mf.get_problem({model!r}, A=[[1, 2], [3, 4], [5, 7]], b=[5, 6, 9])
mf.solve(problem, {solver!r}, points=5)
"""


def seconds(code: str, cache: str) -> float:
    timed = f"import time\nt = time.perf_counter()\n{code}\nprint(time.perf_counter() - t)"
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "NUMBA_DISABLE_JIT": ""}
    return float(subprocess.check_output([sys.executable, "-c", timed], env=environment))


def main() -> None:
    header("In a new process", "First time", "Afterwards")
    programs = {"`import moframe`": "import moframe"}
    programs["A small path by scikit-learn's `lasso_path`"] = (
        "from sklearn.linear_model import lasso_path\n"
        "lasso_path([[1, 2], [3, 4], [5, 7]], [5, 6, 9])"
    )
    uses = [
        ("path", "lasso"),
        ("path", "ridge"),
        ("path", "lmp-l1"),
        ("nfda", "lasso"),
        ("emlmp", "lasso"),
    ]
    for solver, model in uses:
        code = FIRST_USE.format(model=model, solver=solver)
        programs[f"A small `{model}` front by `{solver}`"] = code
    for name, code in programs.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(code, cache) for _ in range(4))
        row(name, duration(first), duration(min(later)))


if __name__ == "__main__":
    main()
