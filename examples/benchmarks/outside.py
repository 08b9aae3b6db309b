"""glmnet and adelie, each in its own process. They time themselves, without moving the data.

glmnet needs `Rscript` on the path, and adelie a Python that the variable ADELIE_PYTHON names.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

HERE = Path(__file__).resolve().parent
COMMANDS = {
    "glmnet": [shutil.which("Rscript"), HERE / "glmnet.R"],
    "adelie": [os.environ.get("ADELIE_PYTHON"), HERE / "with_adelie.py"],
}
PEERS = [name for name, (program, _) in COMMANDS.items() if program]
LOOSE = 1e-7  # the default tolerance of both


def path_by(
    peer: str, A: Any, b: np.ndarray, lambdas: np.ndarray, family: str = "gaussian",
    alpha: float = 1, tolerance: float = LOOSE, intercept: bool = False,
) -> tuple[float, np.ndarray]:  # fmt: skip
    """The least time, and rows of the intercept and the coefficients. The λ are ours."""
    parts = {"i": A.indices, "p": A.indptr, "x": A.data} if sparse.issparse(A) else {"A": A.T}
    parts |= {"b": b, "lambdas": lambdas / len(b) / (2 if family == "gaussian" else 1)}
    with tempfile.TemporaryDirectory() as folder:
        for name, values in parts.items():
            values.astype(float).tofile(Path(folder, name))
        command = [*COMMANDS[peer], family, alpha, tolerance, intercept]
        seconds = float(subprocess.check_output(list(map(str, command)), cwd=folder))
        return seconds, np.fromfile(Path(folder, "X")).reshape(-1, A.shape[1] + 1)
