"""Exact fronts of continuous linear and quadratic models, against other solvers."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import moframe as mf

KINDS = ["plain", "singular", "copies", "ties", "sectors", "paired", "free", "linear part"]


def portfolio(kind, seed, n=16):
    rng = np.random.default_rng(seed)
    R = rng.normal(size=(n // 3 if kind in ("singular", "linear part") else 4 * n, n))
    R = R + rng.normal(size=(len(R), 1))
    mean = rng.integers(1, 4, n) if kind in ("ties", "copies") else rng.normal(1, 1, n)
    if kind == "copies":
        R[:, n // 2 :], mean[n // 2 :] = R[:, : n // 2], mean[: n // 2]
    options = {
        "C": np.array([rng.normal(size=n) * (kind == "linear part"), -mean]),
        "Q": [R.T @ R / len(R), None], "A_eq": np.ones((1, n)), "b_eq": np.ones(1),
        "A_ub": np.zeros((0, n)), "b_ub": np.zeros(0),
        "lower": np.zeros(n), "upper": np.full(n, 0.25),
    }  # fmt: skip
    sectors = 1.0 * (np.arange(n) % 4 == np.arange(4)[:, None])
    if kind == "sectors":
        options |= {"A_ub": np.vstack([sectors, -sectors]), "b_ub": np.repeat([0.5, -0.125], 4)}
    if kind == "paired":
        options |= {"A_ub": np.vstack([sectors, -sectors]), "b_ub": np.repeat([0.25, -0.25], 4)}
        options["lower"][0] = options["upper"][0] = 0.1
    if kind == "free":
        options |= {"A_ub": np.vstack([np.eye(n), -np.eye(n)]), "b_ub": np.full(2 * n, 0.3)}
        options |= {"lower": np.full(n, -np.inf), "upper": np.full(n, np.inf)}
    return options


def least_risks(options, levels):
    x, level = cp.Variable(len(options["lower"])), cp.Parameter()
    limits = [options["A_eq"] @ x == options["b_eq"], options["C"][1] @ x <= level]
    limits += [options["A_ub"] @ x <= options["b_ub"]] if len(options["b_ub"]) else []
    limits += [x >= options["lower"], x <= options["upper"]] * bool(options["upper"][0] < np.inf)
    risk = cp.quad_form(x, options["Q"][0], assume_PSD=True) + options["C"][0] @ x
    problem = cp.Problem(cp.Minimize(risk), limits)
    for level.value in levels:
        yield problem.solve(cp.CLARABEL)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_the_corners_and_the_lines_between_them_are_the_front(kind, seed):
    options = portfolio(kind, seed)
    problem = mf.get_problem("linear", **options)
    front = mf.solve(problem, points="all")
    assert front.solver == "active-set"
    assert front.corners.all()
    assert set(front.points.status) == {"optimal"}
    F = problem.evaluate(np.vstack([front.X, (front.X[1:] + front.X[:-1]) / 2]))[:, :2]
    expected = list(least_risks(options, [*F[:, 1] + 1e-10, 1e3]))
    assert [*F[:, 0], F[0, 0]] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("points", [5, 80])
@pytest.mark.parametrize("units", [(1, 1), (1e-8, 1e6)])
def test_any_number_of_points_is_spread_along_the_same_front(points, units):
    options = portfolio("plain", 0)
    corners = mf.solve(mf.get_problem("linear", **options), points="all")
    scaled = {"C": units[1] * options["C"], "Q": [units[0] * options["Q"][0], None]}
    front = mf.solve(mf.get_problem("linear", **options | scaled), points=points)
    F = front.F / units
    assert F[:, 0] == pytest.approx(list(least_risks(options, F[:, 1] + 1e-10)), abs=1e-6)
    assert len(front) == points
    assert np.linalg.norm(np.diff(front.F, axis=0) / front.ranges, axis=1).max() < 3 / points
    if points > len(corners):
        assert F[front.corners] == pytest.approx(corners.F)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_given_weights_and_bounds_agree_with_the_interior_point_method(order):
    options = portfolio("singular", 1)
    options |= {"C": options["C"][order], "Q": [options["Q"][i] for i in order]}
    problem = mf.get_problem("linear", **options)
    levels = mf.solve(problem, points=6).F[1:-1, 1]
    for given in (mf.EpsilonConstraint(levels), mf.Weighting([[1, 0.1], [1, 3], [1e-3, 1]])):
        exact, other = (mf.solve(problem, s, given).points for s in ("active-set", "clarabel"))
        assert exact.f == pytest.approx(other.f, abs=1e-4)
        assert set(exact.status) == {"optimal"}


def test_a_quadratic_model_that_is_infeasible_or_unbounded_says_so():
    options = portfolio("plain", 0)
    with pytest.warns(mf.MoframeWarning, match="no point meets the constraints"):
        mf.solve(mf.get_problem("linear", **options | {"upper": 0.01}))
    with pytest.warns(mf.MoframeWarning, match="f2 can be improved without limit"):
        mf.solve(mf.get_problem("linear", **options | {"lower": None, "upper": None}))


@pytest.mark.parametrize("seed", range(8))
def test_the_corners_of_a_linear_front_are_those_of_the_hull(seed):
    C = np.random.default_rng(seed).integers(-3, 4, (2, 9))  # with parallel columns and ties
    F = np.array(list(itertools.product([0, 1], repeat=9))) @ C.T
    hull = ConvexHull(F)
    lower_left = hull.simplices[(hull.equations[:, :2] < -1e-9).all(axis=1)]
    expected = np.unique(F[lower_left.ravel()], axis=0)
    problem = mf.get_problem("linear", C=C, lower=0, upper=1)
    for points in ("all", 20):
        front = mf.solve(problem, points=points)
        assert front.F[front.corners] == pytest.approx(expected)
        assert front.error_bound < 1e-9
        assert set(front.points.status) == {"optimal"}
    assert len(front) == 20


@pytest.mark.parametrize("objectives", [2, 3])
def test_a_linear_front_has_no_point_that_a_linear_program_can_improve(objectives):
    rng = np.random.default_rng(0)
    C, A = -rng.random((objectives, 60)), rng.random((40, 60))
    problem = mf.get_problem("linear", C=C, A_ub=A, b_ub=np.ones(40), lower=0)
    front = mf.solve(problem, points=10)
    assert (len(front), front.solver) == (10, "highs")
    for f in front.F:
        best = linprog(C.sum(axis=0), np.vstack([A, C]), np.r_[np.ones(40), f + 1e-11])
        assert best.fun == pytest.approx(f.sum(), abs=1e-7)
