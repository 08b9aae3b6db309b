"""Convex functions under "auto": a smooth method first, and NFDA where its proof fails."""

import numpy as np
import pytest
from scipy.linalg import solveh_banded

import moframe as mf


def market(assets, days):
    rng = np.random.default_rng(3)
    R = rng.normal(size=(days, 3)) @ rng.normal(size=(3, assets)) * 0.006
    R += rng.normal(size=(days, assets)) * 0.012 + rng.normal(4e-4, 5e-4, assets)
    return R.mean(axis=0), np.cov(R.T)


def both_ways(mean, S, E, shares, **limits):
    """As functions, and as the matrices whose front is exact."""
    common = {"lower": 0, "upper": 1, "maximize": [False, True]}
    functions = mf.FunctionProblem(
        [lambda w: w @ S @ w, lambda w: mean @ w], len(mean), convex=True,
        gradients=[lambda w: 2 * S @ w, lambda w: mean], **common, **limits,
    )  # fmt: skip
    options = {"C": [0 * mean, mean], "Q": [S, None], "A_eq": E, "b_eq": shares}
    return functions, mf.get_problem("linear", **options, **common)


def assert_is_on_the_front(front, exact, ends=1e-3):
    truth = mf.solve(exact, points=2)
    assert (front.F[[0, -1]] - truth.F) / truth.ranges == pytest.approx(0, abs=ends)
    least = mf.solve(exact, scalarization=mf.EpsilonConstraint(front.F[1:-1, 1])).F[:, 0]
    assert front.F[1:-1, 0] == pytest.approx(least, abs=1e-6 * truth.ranges[0])


@pytest.mark.parametrize(("solver", "days"), [("auto", 200), ("auto", 15), ("limited-memory", 200)])
def test_a_portfolio_whose_covariance_may_be_singular(solver, days):
    limits = {"equalities": lambda w: w.sum() - 1}
    problem, exact = both_ways(*market(45, days), np.ones((1, 45)), [1], **limits)
    front = mf.solve(problem, solver, points=6)
    assert (len(front), front.solver) == (6, solver.replace("auto", "newton"))
    assert_is_on_the_front(front, exact)


@pytest.mark.parametrize("slopes", [False, True])
def test_limits_whose_floor_is_their_ceiling(slopes):
    E, shares = 1.0 * (np.arange(12) % 3 == np.arange(3)[:, None]), np.array([0.55, 0.35, 0.1])
    limits = {"inequalities": lambda w: np.r_[E @ w - shares, shares - E @ w]}
    limits |= {"inequality_gradients": lambda w: np.vstack([E, -E])} if slopes else {}
    problem, exact = both_ways(*market(12, 200), E, shares, **limits)
    front = mf.solve(problem, points=6)
    assert (len(front), front.solver) == (6, "newton" if slopes else "slsqp")
    assert_is_on_the_front(front, exact)


def test_kinks_go_to_nfda_and_are_proved():
    problem = mf.FunctionProblem(
        [lambda x: np.abs(x - 1).sum(), lambda x: np.abs(x).sum() + x @ x], 6, convex=True,
        gradients=[lambda x: np.sign(x - 1), lambda x: np.sign(x) + 2 * x], lower=-3, upper=2,
    )  # fmt: skip
    front = mf.solve(problem, points=7)
    level = 1 - front.F[:, 0] / 6
    assert front.F[:, 1] == pytest.approx(6 * (level + level**2), abs=1e-5)
    assert set(front.members.status[1:-1]) == {"optimal"}


def smoothing(n):
    y = np.sin(np.linspace(0, 9, n)) + 0.3 * np.random.default_rng(0).normal(size=n)
    return y, mf.FunctionProblem(
        [lambda x: (x - y) @ (x - y), lambda x: np.diff(x) @ np.diff(x)], n, convex=True,
        gradients=[lambda x: 2 * (x - y), lambda x: -2 * np.diff(np.diff(x), prepend=0, append=0)],
        lower=-3, upper=3,
    )  # fmt: skip


def test_thousands_of_variables_equal_the_normal_equations():
    y, problem = smoothing(2000)
    front = mf.solve(problem, scalarization=mf.Weighting([[1, 0.1], [1, 30]]))
    for point, weight in zip(front.points, [0.1, 30], strict=True):
        bands = np.array([np.full(2000, -weight), 1 + weight * np.r_[1, np.full(1998, 2), 1]])
        assert point.x == pytest.approx(solveh_banded(bands, y), abs=1e-6)
        assert point.gap < 1e-6 * (point.weights @ point.f)
    assert front.solver == "limited-memory"


def test_a_convex_problem_is_never_left_to_evolution():
    with pytest.raises(mf.InputError, match="only weighted sums"):
        mf.solve(smoothing(1001)[1], scalarization="epsilon-constraint")
