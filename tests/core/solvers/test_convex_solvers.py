"""What both subgradient solvers must do on any convex problem."""

import math

import numpy as np
import pytest

import moframe as mf
import moframe_emlmp
import moframe_nfda
from convex_problems import random_case

SOLVERS = ["nfda", "emlmp"]
SCALARIZATIONS = ["weighting", "epsilon-constraint"]
MINIMIZERS = [moframe_nfda.minimize, moframe_emlmp.minimize]


def distances(a, b, **options):
    """Squared distances to two points. With no constraint, √f1 + √f2 = ‖a − b‖ on the front."""
    a, b = np.array(a, float), np.array(b, float)
    return mf.FunctionProblem(
        [lambda x: (x - a) @ (x - a), lambda x: (x - b) @ (x - b)],
        n_var=len(a),
        gradients=[lambda x: 2 * (x - a), lambda x: 2 * (x - b)],
        convex=True,
        **options,
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", [*range(20), 245, 307, 376])
def test_random_problems_agree_with_clarabel(solver, seed):
    case = random_case(seed)
    front = mf.solve(case.problem, solver, SCALARIZATIONS[seed % 2], points=4)
    scale = np.maximum(np.ptp(front.F, axis=0), case.value_units)
    least = [case.minimum(weights) for weights in np.eye(2)]
    assert np.abs((front.F.min(axis=0) - least) / scale).max() < 1e-6
    assert case.problem.evaluate(front.X)[:, 2:].max(initial=0) < 1e-6
    for point in front.points[2:]:
        excess = point.weights @ point.f - case.minimum(point.weights, point.caps)
        assert abs(excess) < 1e-6 * point.weights @ scale


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scalarization", SCALARIZATIONS)
@pytest.mark.parametrize("placement", ["adaptive", "uniform"])
def test_a_known_front(solver, scalarization, placement):
    front = mf.solve(distances([0, 0], [3, 4]), solver, scalarization, placement, points=7)
    assert len(front) == 7
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx(5, abs=1e-4)
    assert front.X[[0, -1]].ravel() == pytest.approx([0, 0, 3, 4], abs=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_simplex_is_never_left(solver):
    seen = []
    problem = distances(
        [2, 0, 0],
        [0, 0, 2],
        lower=0,
        equalities=[lambda x: x.sum() - 1],
        inequalities=[lambda x: seen.append(x) or x[0] - 0.9],
    )
    front = mf.solve(problem, solver, points=5)
    assert np.min(seen) >= 0
    assert front.X.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert front.X[[0, -1]].ravel() == pytest.approx([0.9, 0.05, 0.05, 0, 0, 1], abs=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ties_at_the_ends_are_broken(solver):
    problem = mf.FunctionProblem(
        [lambda x: abs(x[0]), lambda x: abs(x[0] - 1) + abs(x[1] - 5)],
        n_var=2,
        gradients=[lambda x: [np.sign(x[0]), 0], lambda x: np.sign(x - [1, 5])],
        convex=True,
    )
    front = mf.solve(problem, solver, points=5)
    assert front.F[:, 0] == pytest.approx(np.linspace(0, 1, 5), abs=1e-6)
    assert front.F.sum(axis=1) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_cap_at_the_minimum_gives_that_end(solver):
    front = mf.solve(distances([0, 0], [3, 4]), solver, mf.EpsilonConstraint([0]))
    assert front.X[0] == pytest.approx([3, 4], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_objectives_that_agree_give_one_point(solver):
    front = mf.solve(distances([1, 2], [1, 2]), solver)
    assert front.X.ravel() == pytest.approx([1, 2], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_three_objectives_at_given_weights(solver):
    corners = np.array([[0, 0], [4, 0], [0, 4]])
    problem = mf.FunctionProblem(
        [lambda x, c=c: (x - c) @ (x - c) for c in corners],
        n_var=2,
        gradients=[lambda x, c=c: 2 * (x - c) for c in corners],
        convex=True,
    )
    front = mf.solve(problem, solver, mf.Weighting([[2, 1, 1]]))
    assert front.X[0] == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "options",
    [
        {"inequalities": [lambda x: x @ x + 1]},
        {"equalities": [lambda x: x[0] - 1, lambda x: x[0] - 2]},
        {"equalities": [lambda x: x.sum() + 1], "lower": 0},
    ],
)
def test_an_infeasible_problem_is_reported(solver, options):
    with pytest.warns(mf.MoframeWarning, match="2 infeasible"):
        front = mf.solve(distances([0, 0], [3, 4], **options), solver)
    assert len(front) == 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_unreachable_cap_is_reported(solver):
    with pytest.warns(mf.MoframeWarning, match="no point meets the bounds on the objectives"):
        front = mf.solve(distances([0, 0], [3, 4]), solver, mf.EpsilonConstraint([-1, 9]))
    assert front.points[0].status == "infeasible"
    assert front.points[1].status.solved  # whether its cuts also prove it depends on rounding
    assert front.F.ravel() == pytest.approx([4, 9], abs=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_running_out_of_iterations_shows_in_the_status(solver):
    hasty = mf.get_solver(solver, max_iterations=3)
    with pytest.warns(mf.MoframeWarning, match="raise max_iterations"):
        front = mf.solve(distances([1, 0], [3, 4]), hasty, mf.Weighting([[1, 1]]))
    assert (front.points[0].status, front.points[0].iterations) == ("limit", 3)


def linear(signs, **options):
    rows = np.diag(signs)
    objectives = [lambda x, row=row: row @ x for row in rows]
    gradients = [lambda _, row=row: row for row in rows]
    return mf.FunctionProblem(objectives, 2, gradients=gradients, convex=True, **options)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("upper", [1e3, 1e6, 1e9])
def test_a_generous_box_changes_nothing(solver, upper):
    problem = distances([0, 0, 0], [1, 2, 4], lower=0, upper=upper)
    front = mf.solve(problem, solver, points=5)
    assert len(front) == 5
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx(21**0.5, abs=1e-4)
    middle = mf.solve(problem, solver, mf.Weighting([[1, 1]]))
    assert middle.F.sum() == pytest.approx(10.5, rel=1e-8)
    with pytest.warns(mf.MoframeWarning, match="1 infeasible"):
        capped = mf.solve(problem, solver, mf.EpsilonConstraint([0, -0.1]))
    assert capped.X.ravel() == pytest.approx([1, 2, 4], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("constraint", "options", "best"),
    [
        (lambda x: np.exp(x).sum() - 10, {"lower": 0, "upper": 100}, np.log(9)),
        (lambda x: x @ x - 1, {"lower": 0, "upper": 1e6}, 1),
        (lambda x: (x - 1e4) @ (x - 1e4) - 1, {}, 1e4 + 1),
    ],
)
def test_a_small_feasible_set_far_from_the_start(solver, constraint, options, best):
    front = mf.solve(linear([-1, -1], inequalities=[constraint], **options), solver, points=5)
    assert [constraint(x) for x in front.X] == pytest.approx([0] * 5, abs=1e-6)
    assert front.X.max(axis=0) == pytest.approx([best, best], abs=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("upper", [1e3, 1e7, 1e9, 1e12])
def test_ties_that_span_a_generous_box(solver, upper):
    sides = [lambda x: 2 - x[0] - 2 * x[1], lambda x: 3 - 3 * x[0] - x[1]]
    front = mf.solve(linear([1, 1], inequalities=sides, lower=0, upper=upper), solver, points=3)
    assert front.F.ravel() == pytest.approx([0, 3, 0.8, 0.6, 2, 0], abs=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_narrow_contradiction_in_a_wide_box(solver):
    sides = [lambda x: x.sum() - 1, lambda x: 1.01 - x.sum()]
    with pytest.warns(mf.MoframeWarning, match="2 infeasible"):
        mf.solve(linear([1, 1], inequalities=sides, lower=0, upper=1e9), solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_unbounded_problem_is_reported(solver):
    with pytest.warns(mf.MoframeWarning, match="2 unbounded"):
        mf.solve(linear([1, 1], inequalities=[lambda x: -x.sum()]), solver)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("given", [mf.Weighting([[1, 0]]), mf.EpsilonConstraint([5])])
def test_ties_are_broken_under_given_parameters(solver, given):
    problem = mf.FunctionProblem(
        [lambda x: x[0] ** 2, lambda x: (x - 1) @ (x - 1)],
        n_var=2,
        gradients=[lambda x: [2 * x[0], 0], lambda x: 2 * (x - 1)],
        convex=True,
    )
    assert mf.solve(problem, solver, given).F[0] == pytest.approx([0, 1], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_function_that_is_undefined_on_its_bound(solver):
    problem = mf.FunctionProblem(
        [lambda x: x[0] - math.log(x[0]), lambda x: (x[0] - 3) ** 2],
        n_var=1,
        gradients=[lambda x: 1 - 1 / x, lambda x: 2 * (x - 3)],
        lower=0,
        convex=True,
    )
    assert mf.solve(problem, solver, points=2).X.ravel() == pytest.approx([1, 3], abs=1e-3)


@pytest.mark.parametrize("minimize", MINIMIZERS)
@pytest.mark.parametrize(
    ("oracle", "x0", "minimum"),
    [
        (lambda x: ((np.exp(x) - x).sum(), np.exp(x) - 1), [50, 1], 2),
        (lambda x: (np.cosh(x).sum(), np.sinh(x)), [30, 1], 2),
        (lambda x: ((x - np.log(x)).sum(), 1 - 1 / x), [5, 0.1], 2),
        (lambda x: ((x - 1e6) @ (x - 1e6), 2 * (x - 1e6)), [0, 0], 0),
        (lambda x: (((x / [1, 1e8] - 1) ** 2).sum(), 2 * (x / [1, 1e8] - 1) / [1, 1e8]), [0, 0], 0),
    ],
)
def test_minimize_keeps_its_tolerance_from_a_distant_start(minimize, oracle, x0, minimum):
    if minimum:
        assert minimize(oracle, x0).value == pytest.approx(minimum, abs=1e-6)
    result = minimize(oracle, x0, tol=1e-6)
    assert result.status == "converged"
    assert result.value == pytest.approx(minimum, abs=1e-6)


@pytest.mark.parametrize("minimize", MINIMIZERS)
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_minimize_in_one_variable_from_an_integer_start(minimize, unit):
    result = minimize(lambda x: (unit * abs(x[0] - 2.5), unit * np.sign(x - 2.5)), [0])
    assert result.x == pytest.approx([2.5], abs=1e-7)


@pytest.mark.parametrize("minimize", MINIMIZERS)
def test_minimize_reports_an_unbounded_function(minimize):
    result = minimize(lambda x: (x[0] + abs(x[1]), [1, np.sign(x[1])]), [0, 1])
    assert result.status == "unbounded"


@pytest.mark.parametrize("minimize", MINIMIZERS)
@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (lambda x: 1.0, "must return a pair"),
        (lambda x: (1.0, [1, 2, 3]), "has 3 entries, but x has 2"),
        (lambda x: (np.nan, x), "NaN or infinite"),
    ],
)
def test_minimize_names_a_faulty_oracle(minimize, oracle, message):
    with pytest.raises(mf.InputError, match=message):
        minimize(oracle, [1, 1])
