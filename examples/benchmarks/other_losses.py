"""Logistic, Poisson, elastic-net and quantile paths against their peers.

An error is the largest (F(x) − F*)/F(0) over the λ, where F* is our proved lower bound.
For equal accuracy, each peer's tolerance is tightened until its error is below 1e-9. A peer that
takes twenty times as long as we do before that is left there. Name paths or quantiles to run only
that part.
"""

import sys
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from glum import GeneralizedLinearRegressor
from scipy.special import expit
from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

import moframe as mf
import outside
from exact_paths import ROBUST, highs, make
from timing import duration, header, race, row

SHAPES = [(1000, 100), (20_000, 200), (200, 5000)]
FAMILIES = {"logistic": "binomial", "poisson": "poisson", "squared": "gaussian"}


class Work(NamedTuple):
    A: mf.Array
    b: mf.Array
    lambdas: mf.Array
    loss: str
    l1_ratio: float

    def problem(self) -> mf.Problem:
        options = {"loss": self.loss, "l1_ratio": self.l1_ratio, "intercept": True}
        return mf.get_problem("elastic-net", A=self.A, b=self.b, **options)


def draw(shape: tuple[int, int], loss: str, seed: int = 1) -> Work:
    """The columns and coefficients of exact_paths.py. Squares get the elastic net."""
    rng, (m, n), A = np.random.default_rng(seed), shape, make(shape).A
    signal = A[:, :20] @ ((-1.0) ** np.arange(20) * np.exp(-np.arange(20) / 10))
    signal /= signal.std()
    if loss == "squared":  # of deviation 1, at which glmnet's elastic net is the textbook's
        b = signal + rng.normal(size=m) / 3
        b, ratio = (b - b.mean()) / b.std(), 0.5
    else:
        counts = rng.poisson(np.exp(0.7 * signal + 0.5))
        b, ratio = 1.0 * (counts if loss == "poisson" else rng.random(m) < expit(2 * signal)), 1
    largest = np.abs((b - b.mean()) @ A).max() * (2 if loss == "squared" else 1) / ratio
    return Work(A, b, largest * np.logspace(0, -2 if n > m else -3, 100), loss, ratio)


def solved(problem: mf.Problem, lambdas: mf.Array) -> mf.Points:
    weights = np.column_stack([np.ones(len(lambdas)), lambdas])
    return mf.solve(problem, scalarization=mf.Weighting(weights)).points


def alphas(work: Work) -> mf.Array:
    return work.lambdas / len(work.b) / (2 if work.loss == "squared" else 1)


def glum(work: Work, tolerance: float) -> mf.Array:
    fit = GeneralizedLinearRegressor(
        family=FAMILIES[work.loss],
        l1_ratio=work.l1_ratio,
        alpha_search=True,
        alpha=list(alphas(work)),
        gradient_tol=tolerance,
    ).fit(work.A, work.b)
    return np.column_stack([fit.intercept_path_, fit.coef_path_])


def skglm(work: Work, tolerance: float) -> mf.Array:
    A, X, b = np.asfortranarray(work.A), [], 2 * work.b - 1 if work.loss == "logistic" else work.b
    datafit = getattr(datafits, {"squared": "Quadratic"}.get(work.loss, work.loss.title()))()
    kind = solvers.AndersonCD if work.loss == "squared" else solvers.ProxNewton
    solver = kind(tol=tolerance, warm_start=True, fit_intercept=True)
    estimator = GeneralizedLinearEstimator(datafit, None, solver)
    for alpha in alphas(work):
        estimator.penalty = penalties.L1_plus_L2(alpha, work.l1_ratio)
        X.append(np.append(estimator.fit(A, b).intercept_, estimator.coef_))
    return np.array(X)


def path_by(peer: str, work: Work, tolerance: float) -> tuple[float, mf.Array]:
    if peer in outside.PEERS:
        family = FAMILIES[work.loss]
        return outside.path_by(peer, *work[:3], family, work.l1_ratio, tolerance, intercept=True)
    function = {"glum": glum, "skglm": skglm}[peer]
    function(work._replace(lambdas=work.lambdas[:3]), tolerance)
    return race(partial(function, work, tolerance), seconds=1)[0]


def compare_paths(work: Work) -> None:
    problem = work.problem()
    solved(problem, work.lambdas[:3])
    ((mine, points),) = race(lambda: solved(work.problem(), work.lambdas))
    least, null = np.vecdot(points.weights, points.f) - points.gap, problem.start_values[0]

    def error(X: mf.Array) -> float:
        if len(X) < len(least):
            return np.inf
        return (np.vecdot(problem.evaluate(X), points.weights) - least).max() / null

    def cell(seconds: float, X: mf.Array) -> str:
        return f"{duration(seconds)} ({seconds / mine:.1f}×), {error(X):.0e}"

    cells = [cell(*path_by("glmnet", work, outside.LOOSE)) if "glmnet" in outside.PEERS else ""]
    for peer in [*outside.PEERS, "skglm", "glum"]:
        for tolerance in [1e-10, 1e-12, 1e-14] if peer in outside.PEERS else [1e-4, 1e-6, 1e-8]:
            seconds, X = path_by(peer, work, tolerance)
            if error(X) < 1e-9 or seconds > 20 * mine:
                break
        cells.append(cell(seconds, X))
    name = "elastic net" if work.loss == "squared" else work.loss
    row(name, "{}×{}".format(*work.A.shape), f"{duration(mine)}, {error(points.x):.0e}", *cells)


def paths() -> None:
    header("Model", "Size", "`path`", "glmnet's default", *outside.PEERS, "skglm", "glum")
    for loss in FAMILIES:
        for shape in SHAPES:
            compare_paths(draw(shape, loss))


def compare_quantiles(shape: tuple[int, int], tau: float = 0.8) -> None:
    A, b, *_ = work = make(shape)
    pose = partial(mf.get_problem, "lasso", A=A, b=b, loss="quantile", tau=tau)
    lambdas = np.abs((tau - (b < 0)) @ A).max() * np.logspace(0, -3, 100)
    solved(problem := pose(), lambdas[:3])
    (mine, points), (theirs, X) = race(
        lambda: solved(pose(), lambdas),
        partial(highs, work._replace(lambdas=lambdas), tau - 1, tau),
    )
    least = np.vecdot(points.weights, points.f) - points.gap
    values = (np.vecdot(problem.evaluate(each), points.weights) for each in (points.x, X))
    errors = [f"{np.abs(v - least).max() / problem.start_values[0]:.0e}" for v in values]
    peer = f"{duration(theirs)} ({theirs / mine:.1f}×)"
    row("{}×{}".format(*shape), duration(mine), errors[0], peer, errors[1])


def quantiles() -> None:
    header("Size", "`path`", "Error", "Warm HiGHS", "Error")
    for shape in [*ROBUST, SHAPES[0]]:
        compare_quantiles(shape)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with mf.single_threaded():
        for part in sys.argv[1:] or ["paths", "quantiles"]:
            {"paths": paths, "quantiles": quantiles}[part]()
