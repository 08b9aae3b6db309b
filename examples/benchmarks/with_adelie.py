"""glmnet.R's job, by adelie. That needs NumPy 1, and so an environment of its own."""

import sys
from pathlib import Path

import adelie
import numpy as np

from timing import race

family, alpha, tolerance, intercept = sys.argv[1:]
b, lambdas = np.fromfile("b"), np.fromfile("lambdas")
A = np.fromfile("A").reshape(-1, len(b)).T
options = {"alpha": float(alpha), "intercept": intercept == "True", "lmda_path": lambdas}
options |= {"tol": float(tolerance), "irls_tol": float(tolerance), "early_exit": False}
loss = getattr(adelie.glm, family)(b)
((seconds, fit),) = race(lambda: adelie.grpnet(A, loss, progress_bar=False, **options))
Path("X").write_bytes(np.column_stack([fit.intercepts, fit.betas.toarray()]).tobytes())
print(seconds)
