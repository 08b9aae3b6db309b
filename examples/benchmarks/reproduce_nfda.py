"""Tables 1 and 2 of Freire (2024) with ours beside them, and its overlays in nfda-overlays.png.

In Table 2 the peers get the weights that NFDA's run chose. An error is the largest (F(x) − F*)/F(0)
over the front, where F* is the least value that anyone found, a tight scikit-learn included.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, Ridge

import moframe as mf
from papers import NFDA_EXAMPLES, NFDA_HYPERVOLUMES, NFDA_SECONDS
from timing import duration, header, race, row


def nfda(model: str, A: mf.Array, b: mf.Array) -> mf.Front:
    return mf.solve(mf.get_problem(model, A=A, b=b), "nfda", points=50)


def value(x: mf.Array, A: mf.Array, b: mf.Array, q: int, lam: float) -> float:
    r = A @ x - b
    return float(r @ r + lam * (x @ x if q == 2 else np.abs(x).sum()))


def nelder_mead(A: mf.Array, b: mf.Array, q: int, lams: list[float]) -> list[mf.Array]:
    """SciPy's defaults, each point started from the one before."""
    X = [np.zeros(A.shape[1])]
    for lam in lams:
        X.append(minimize(value, X[-1], args=(A, b, q, lam), method="Nelder-Mead").x)
    return X[1:]


def cold_nelder_mead(A: mf.Array, b: mf.Array, q: int, lams: list[float]) -> list[mf.Array]:
    """SciPy's defaults, each point started from 0."""
    return [nelder_mead(A, b, q, [lam])[0] for lam in lams]


def clarabel(A: mf.Array, b: mf.Array, q: int, lams: list[float]) -> list[mf.Array]:
    """One parametrized program, so that cvxpy compiles it once."""
    x, weight = cp.Variable(A.shape[1]), cp.Parameter(nonneg=True)
    penalty = cp.sum_squares(x) if q == 2 else cp.norm1(x)
    program = cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) + weight * penalty))
    X = []
    for lam in lams:
        weight.value = lam
        program.solve(cp.CLARABEL)
        X.append(x.value)
    return X


def reference(A: mf.Array, b: mf.Array, q: int, lam: float) -> mf.Array:
    lasso = Lasso(lam / (2 * len(b)), fit_intercept=False, tol=1e-13, max_iter=10**6)
    return (Ridge(lam, fit_intercept=False) if q == 2 else lasso).fit(A, b).coef_


def compare(model: str, m: int, n: int, simplex: Callable = nelder_mead) -> None:
    rng, q = np.random.default_rng([m, n, 7]), 2 if model == "ridge" else 1
    A, b = rng.random((m, n)), rng.random(m)
    inner = nfda(model, A, b).members[-2:0:-1]  # the peers are spared the two ends
    lams = [point.weights[1] / point.weights[0] for point in inner]
    (ours, _), *peers = race(
        partial(nfda, model, A, b),
        partial(simplex, A, b, q, lams),
        partial(clarabel, A, b, q, lams),
        seconds=0.8,
    )
    answers = [inner.x, *(X for _, X in peers), [reference(A, b, q, lam) for lam in lams]]
    values = np.array(
        [[value(x, A, b, q, lam) for x, lam in zip(X, lams, strict=True)] for X in answers]
    )
    errors = [f"{e:.0e}" for e in (values - values.min(axis=0)).max(axis=1) / (b @ b)]
    first, second = (f"{duration(t)} ({t / ours:.1f}×)" for t, _ in peers)
    name = model if simplex is nelder_mead else f"{model}, Nelder-Mead from 0"
    paper = [f"{seconds:g} s" for seconds in NFDA_SECONDS[m, n][4 - 2 * q :][:2]]
    row(name, f"{m}×{n}", *paper, duration(ours), errors[0], first, errors[1], second, errors[2])


def table_1(picture: Path) -> None:
    """The paper gives no weights. Fifty even ones on the raw objectives come within 0.2% of it."""
    w = np.linspace(0, 1, 50)
    even, figure = mf.Weighting(np.column_stack([w, 1 - w])), mf.new_figure(12, 6.5)
    header(
        "Model",
        "Example",
        "Paper's NFDA",
        "Ours",
        "Paper's fminsearch",
        "Our `nelder-mead`",
        "NFDA, adaptive",
    )
    for (model, published), axes in zip(
        NFDA_HYPERVOLUMES.items(), figure.subplots(2, 3), strict=True
    ):
        for (example, (A, b)), ax in zip(NFDA_EXAMPLES.items(), axes, strict=True):
            problem = mf.get_problem(model, A=A, b=b)
            fronts = [mf.solve(problem, solver, even) for solver in ("nfda", "nelder-mead")]
            fronts.append(mf.solve(problem, "nfda", points=50))
            ours, simplex, adaptive = (
                f"{f.hypervolume(fronts[2].F.max(axis=0)):.5g}" for f in fronts
            )
            row(
                model,
                example,
                published[example][0],
                ours,
                published[example][1],
                simplex,
                adaptive,
            )

            ax.plot(
                *fronts[2].F.T, ".-", color="0.65", linewidth=0.8, label="NFDA, adaptive weights"
            )
            ax.plot(*fronts[0].F.T, "o", fillstyle="none", label="NFDA, even weights")
            ax.plot(*fronts[1].F.T, "+", label="Nelder-Mead, even weights")
            mf.style(ax, "loss", "penalty").set_title(f"{model.capitalize()}, example {example}")
    figure.axes[0].legend(frameon=False)
    picture.write_bytes(mf.png(figure))


def table_2() -> None:
    header(
        "Model",
        "Size",
        "Paper's NFDA",
        "Its fminsearch",
        "Our NFDA",
        "Error",
        "Nelder-Mead",
        "Error",
        "Clarabel",
        "Error",
    )
    for model in ("ridge", "lasso"):
        for size in NFDA_SECONDS:
            compare(model, *size)
    compare("lasso", *size, cold_nelder_mead)


if __name__ == "__main__":
    table_1(Path("nfda-overlays.png"))
    table_2()
