"""Problems written in cvxpy."""

import cvxpy as cp
import numpy as np
import pytest

import moframe as mf
from known_fronts import SCALARIZATIONS, true_error
from references import STACKLOSS, arrays


@pytest.mark.parametrize("scalarization", SCALARIZATIONS)
@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_a_lasso_agrees_with_the_exact_path(scalarization, unit, solver):
    (A, b), x = arrays(STACKLOSS), cp.Variable(3)
    problem = mf.get_problem("cvxpy", objectives=[unit * cp.sum_squares(A @ x - b), cp.norm1(x)])
    front = mf.solve(problem, solver, scalarization, points=10)
    lasso = mf.get_problem("lasso", A=A, b=b)
    exact = mf.solve(lasso, scalarization=mf.EpsilonConstraint(front.F[:, 1])).points.f * [unit, 1]
    assert (len(front), x.value) == (10, None)
    assert (front.F - exact) / front.ranges == pytest.approx(0, abs=1e-4)
    error = true_error(front, mf.solve(lasso, points=1000).F * [unit, 1])
    assert error <= front.error_bound <= 5 * error


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
@pytest.mark.parametrize("scalarization", SCALARIZATIONS)
def test_the_size_of_the_variables_changes_nothing(size, scalarization):
    x, y = cp.Variable(3, nonneg=True), cp.Variable(2)
    linear = mf.get_problem(
        "cvxpy",
        objectives=[cp.Maximize(x[0] + 0.8 * x[2]), cp.Maximize(x[1] + 0.8 * x[2])],
        constraints=[cp.sum(x) <= size],
    )
    disc = mf.get_problem("cvxpy", objectives=[y[0] / size, y[1]], constraints=[cp.norm(y) <= size])
    angles = np.linspace(0, np.pi / 2, 500)
    for problem, truth in [
        (linear, size * np.array([[0, 1], [0.8, 0.8], [1, 0]])),
        (disc, -np.column_stack([np.cos(angles), size * np.sin(angles)])),
    ]:
        front = mf.solve(problem, scalarization=scalarization, points=12)
        assert true_error(front, truth) <= front.error_bound < 0.02


def test_a_constant_objective():
    x = cp.Variable(2)
    problem = mf.get_problem("cvxpy", objectives=[cp.sum_squares(x - 1), cp.Constant(1)])
    assert mf.solve(problem).X.ravel() == pytest.approx([1, 1], abs=1e-4)


def test_matrix_variables_attributes_and_a_maximum():
    M, t = cp.Variable((2, 2), nonneg=True, name="M"), cp.Variable(name="t")
    objectives = [cp.Maximize(M[0, 1] - cp.abs(t - 3)), cp.sum(M)]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=[M <= 2])
    frame = mf.solve(problem, points=3).to_frame()
    assert frame["f1"].tolist() == pytest.approx([0, 1, 2], abs=1e-5)
    assert frame["M[0, 1]"].tolist() == pytest.approx([0, 1, 2], abs=1e-5)
    assert frame["t"].tolist() == pytest.approx([3, 3, 3], abs=1e-5)


def test_an_answer_at_the_edge_of_a_domain_has_a_value():
    x = cp.Variable(2)
    objectives = [cp.sum(cp.power(x - 1, 1.5)), cp.sum_squares(x - [-1, 3])]
    front = mf.solve(mf.get_problem("cvxpy", objectives=objectives), points=8)
    assert len(front) == 8
    assert front.F[:, 1] == pytest.approx(4 + (2 - front.F[:, 0] ** (2 / 3)) ** 2, abs=1e-3)


def test_a_bound_follows_its_parameter():
    low = cp.Parameter(value=0.0)
    x = cp.Variable(bounds=[low, 1])
    problem = mf.get_problem("cvxpy", objectives=[cp.abs(x - 1), x])
    low.value = -2.0
    assert mf.solve(problem, points=2).X.ravel() == pytest.approx([1, -2], abs=1e-6)


def test_an_unsymmetric_form_is_the_function_that_it_gives():
    x, P = cp.Variable(2), np.array([[2.0, 2], [0, 3]])
    objectives = [cp.quad_form(x, P, assume_PSD=True), cp.norm(x - 2)]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=[cp.sum(x) == 3])
    assert mf.solve(problem, points=2).X[0] == pytest.approx([2, 1], abs=1e-3)


def test_some_entries_are_whole_as_cvxpy_reads_their_index():
    X = cp.Variable((2, 2), integer=[(0, 0), (1, 1)])
    limits = [X >= 0, X <= 2.5]
    cp.Problem(cp.Maximize(cp.sum(X)), limits).solve(cp.HIGHS)
    problem = mf.get_problem("cvxpy", objectives=[cp.sum(X), -cp.sum(X)], constraints=limits)
    assert problem.integers.tolist() == (X.value.ravel() == 2).tolist()


@pytest.mark.skipif(not hasattr(cp, "logic"), reason="this cvxpy has no logic")
def test_logic_equals_its_truth_table():
    a, b, c = (cp.Variable(boolean=True) for _ in range(3))
    rules = [cp.logic.Xor(a, b, c) + cp.logic.And(a, cp.logic.Not(c)) >= 1, cp.logic.Or(a, b) == 1]
    code = a + 2 * b + 4 * c
    front = mf.solve(mf.get_problem("cvxpy", objectives=[code, -code], constraints=rules))
    assert (front.F[:, 0].tolist(), front.complete) == ([1, 2, 3, 7], True)


def test_infeasible_and_unbounded_models():
    x = cp.Variable()
    for constraints, word in [([x >= 1, x <= 0], "infeasible"), ([], "unbounded")]:
        with pytest.warns(mf.MoframeWarning, match=word):
            mf.solve(mf.get_problem("cvxpy", objectives=[x, -x], constraints=constraints))


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (lambda: cp.sqrt(cp.Variable()), r"objectives\[1\] is not convex"),
        (lambda: cp.real(cp.Variable(complex=True)), "must be real"),
        (lambda: cp.Variable(2), "cannot read"),
        (lambda: 1 + cp.transforms.indicator([cp.Variable() <= 2]), "an indicator's constraints"),
    ],
)
def test_refusals(objective, message):
    with pytest.raises(mf.InputError, match=message):
        mf.get_problem("cvxpy", objectives=[cp.Variable(), objective()])


def test_an_infeasible_conic_model_names_its_conflict():
    x = cp.Variable(2)
    rules = {"ball": cp.norm(x) <= 1, "far": x[0] >= 2, "harmless": x[1] <= 5}
    goals = [cp.Minimize(x[0]), cp.Minimize(x[1])]
    with pytest.warns(mf.MoframeWarning, match="conflict lies in (ball and far|far and ball)"):
        assert len(mf.solve(mf.get_problem("cvxpy", objectives=goals, constraints=rules))) == 0
