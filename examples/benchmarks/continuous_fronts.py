"""Fronts of continuous models against what a user would write or install, on one thread.

Every time is the whole call, from the data to the front. Name some parts to run only those.
"""

import sys

import cvxpy as cp
import highspy
import numpy as np
from cvxcla import CLA
from scipy import sparse

import moframe as mf
from timing import duration, header, race, row

POINTS = 50


def returns(assets, days, market=1, seed=7):
    """Of a market, three other factors and noise."""
    rng = np.random.default_rng(seed)
    loadings = np.vstack([rng.normal(market, 0.3, assets), rng.normal(0, 0.6, (3, assets))])
    own = rng.normal(size=(days, assets)) * rng.uniform(0.008, 0.02, assets)
    return 0.008 * rng.standard_t(5, (days, 4)) @ loadings + own + rng.normal(4e-4, 4e-4, assets)


def compared(own, peer):
    return duration(own), f"{duration(peer)} ({peer / own:.2f}×)"


def worst_gap(front):
    return f"{(front.points.gap / (front.points.weights @ front.ranges)).max():.0e}"


def long_only(risk, mean, w, points=POINTS):
    objectives = [risk, cp.Maximize(mean @ w)]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=[w >= 0, cp.sum(w) == 1])
    return mf.solve(problem, points=points)


def mean_variance():
    header(
        "Assets", "Corners", "Ours", "cvxcla", "Largest difference in a share", "Ours, 50 points"
    )
    for n, market in [(50, 1), (200, 1), (500, 1), (500, 0), (1000, 1)]:
        R = returns(n, 3 * n, market)
        mean, S, ones = R.mean(axis=0), np.cov(R.T), np.ones(n)

        def own(points="all", n=n, mean=mean, S=S):
            w = cp.Variable(n)
            return long_only(cp.quad_form(w, S), mean, w, points)

        def peer(mean=mean, S=S, ones=ones):
            return CLA(mean, S, 0 * ones, ones, ones[None], np.ones(1)).turning_points

        (seconds, front), (its, turns), (few, _) = race(own, peer, lambda own=own: own(POINTS))
        apart = max(np.abs(front.X - turn.weights).max(axis=1).min() for turn in turns)
        row(
            f"{n}{', market-neutral' * (market == 0)}",
            len(front),
            *compared(seconds, its),
            f"{apart:.0e}",
            duration(few),
        )


def warm_highs(R, weights):
    """The shares, the value at risk and each day's excess loss. Only the costs change."""
    (days, n), highs = R.shape, highspy.Highs()
    highs.setOptionValue("output_flag", False)
    size = n + 1 + days
    highs.addVars(size, np.r_[np.zeros(n), -np.inf, np.zeros(days)], np.full(size, np.inf))
    A = sparse.block_array(
        [[R, np.ones((days, 1)), sparse.eye_array(days)], [np.ones((1, n)), None, None]],
        format="csr",
    )
    lower, upper = np.r_[np.zeros(days), 1], np.r_[np.full(days, np.inf), 1]
    highs.addRows(days + 1, lower, upper, A.nnz, A.indptr, A.indices, A.data)
    C = np.array(
        [
            np.r_[np.zeros(n), 1, np.full(days, 20 / days)],
            np.r_[-R.mean(axis=0), np.zeros(days + 1)],
        ]
    )
    for w in weights:
        highs.changeColsCost(size, np.arange(size, dtype=np.int32), w @ C / w.max())
        highs.run()
        yield C @ highs.getSolution().col_value


def against_loop(name, own, peer):
    """The loop is given our weights, in order, so it has no ends to find and no gaps to fill."""
    front = own()
    weights = front.points.weights[np.argsort(front.points.f[:, 0])]
    (seconds, front), (its, F) = race(own, lambda: np.array(list(peer(weights))))
    values = (front.F * front.signs @ weights.T).min(axis=0)
    behind = ((values - np.vecdot(F, weights)) / (weights @ front.ranges)).max()
    row(name, len(front), *compared(seconds, its), f"{behind:.0e}")


def mean_cvar():
    header("Assets × days", "Points", "Ours", "Warm HiGHS", "We are above it by at most")
    for n, days in [(20, 250), (100, 1000), (200, 3000)]:
        R = returns(n, days)

        def own(R=R):
            w, level = cp.Variable(R.shape[1]), cp.Variable()
            return long_only(level + 20 * cp.mean(cp.pos(-R @ w - level)), R.mean(axis=0), w)

        against_loop(f"{n} × {days}", own, lambda weights, R=R: warm_highs(R, weights))


def robust_fit(n):
    rng, x = np.random.default_rng(n), cp.Variable(n)
    A = rng.normal(size=(3 * n, n))
    return [cp.norm(A @ x - A[:, :5].sum(axis=1) - rng.normal(size=3 * n)), cp.norm1(x)], []


def logistic(n):
    rng, x = np.random.default_rng(n), cp.Variable(n)
    A = rng.normal(size=(10 * n, n))
    labels = np.sign(A[:, :3].sum(axis=1) + 2 * rng.normal(size=10 * n))
    return [cp.sum(cp.logistic(-(labels[:, None] * A) @ x)), cp.norm1(x)], []


def low_rank(n):
    rng, X = np.random.default_rng(n), cp.Variable((n, n), PSD=True)
    M = np.cov(rng.normal(size=(n, 2 * n)))
    return [cp.norm(X - M, "fro"), cp.trace(X)], []


def cones():
    header("Model", "Points", "Ours", "Loop over a Parameter", "We are above it by at most")
    for model, n in [(robust_fit, 10), (robust_fit, 100), (logistic, 30), (low_rank, 15)]:

        def own(model=model, n=n):
            objectives, constraints = model(n)
            return mf.solve(mf.get_problem("cvxpy", objectives=objectives, constraints=constraints))

        def loop(weights, model=model, n=n):
            (objectives, constraints), w = model(n), cp.Parameter(2, nonneg=True)
            problem = cp.Problem(
                cp.Minimize(w[0] * objectives[0] + w[1] * objectives[1]), constraints
            )
            for w.value in weights:
                problem.solve(cp.CLARABEL)
                yield [objective.value for objective in objectives]

        against_loop(f"{model.__name__.replace('_', ' ')}, {n}", own, loop)


def as_functions(n):
    R = returns(n, 1000)
    mean, S = R.mean(axis=0), np.cov(R.T)
    return mf.FunctionProblem(
        [lambda w: w @ S @ w, lambda w: mean @ w], n, maximize=[False, True], convex=True,
        gradients=[lambda w: 2 * S @ w, lambda w: mean], lower=0, upper=1,
        equalities=[lambda w: w.sum() - 1],
    )  # fmt: skip


def smoothing(n):
    y = np.sin(np.linspace(0, 9, n)) + 0.3 * np.random.default_rng(0).normal(size=n)
    return mf.FunctionProblem(
        [lambda x: (x - y) @ (x - y), lambda x: np.diff(x) @ np.diff(x)], n, convex=True,
        gradients=[lambda x: 2 * (x - y), lambda x: -2 * np.diff(np.diff(x), prepend=0, append=0)],
        lower=-1.2, upper=1.2,
    )  # fmt: skip


def functions():
    header("Problem", "Solver", "Time", "Evaluations", "Largest proved gap")
    cases = {
        "Portfolio, 50": (as_functions(50), ["auto", "slsqp", "limited-memory", "nfda"]),
        "Portfolio, 200": (as_functions(200), ["auto", "slsqp", "limited-memory"]),
        "Smoothing, 5,000": (smoothing(5000), ["auto"]),
    }
    mf.solve(as_functions(3), "nfda", points=3)  # to compile
    for name, (problem, solvers) in cases.items():
        results = race(*(lambda s=s, p=problem: mf.solve(p, s) for s in solvers))
        for solver, (seconds, front) in zip(solvers, results, strict=True):
            chosen = f"`{solver}`" + f" (`{front.solver}`)" * (solver == "auto")
            row(name, chosen, duration(seconds), f"{front.evaluations:,}", worst_gap(front))


if __name__ == "__main__":
    with mf.single_threaded():
        for part in (mean_variance, mean_cvar, cones, functions):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
