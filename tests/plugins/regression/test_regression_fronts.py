"""Regression fronts against Clarabel, on real data in raw units and on hard cases."""

import numpy as np
import pytest

import moframe as mf
from references import (
    DIABETES,
    HARD_CASES,
    STACKLOSS,
    arrays,
    clarabel,
    normalized_hypervolume,
    objectives,
    powers,
)

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:Power atom")

SOLVERS = ["nfda", "emlmp"]
MODELS = [("ridge", {}), ("lasso", {}), ("lmp-l1", {"p": 1}), ("lmp-l1", {"p": 1.5})]


def assert_optimal(front, A, b, p, q, intercept=False, tolerance=1e-7):
    """F(x) − F* <= tolerance·F(0) for every subproblem, with F evaluated here."""
    null_loss = front.F[:, 0].max()
    for point in front.points:
        f = objectives(A, b, point.x, p, q)
        assert point.f == pytest.approx(f, rel=1e-6, abs=1e-9 * null_loss)
        assert f[1] <= point.caps[1] + 1e-8 * front.F[:, 1].max()
        if point.weights[0] > 0:
            x = clarabel(A, b, p, q, point.weights, point.caps[1], intercept)
            excess = point.weights @ (f - objectives(A, b, x, p, q))
            assert excess <= tolerance * point.weights[0] * null_loss


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("path", [DIABETES, STACKLOSS], ids=lambda path: path.stem)
@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("scalarization", ["weighting", "epsilon-constraint"])
def test_unscaled_real_data(solver, path, model, options, scalarization):
    A, b = arrays(path)
    problem = mf.get_problem(model, A=A, b=b, intercept=True, **options)
    front = mf.solve(problem, solver, scalarization, points=8)
    assert len(front) == 8
    assert_optimal(front, A, b, *powers(model, **options), intercept=True)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("model", ["ridge", "lasso"])
def test_weights_over_twelve_decades(solver, model):
    A, b = arrays(DIABETES)
    weights = [[1, lam] for lam in np.logspace(-4, 8, 13)]
    front = mf.solve(mf.get_problem(model, A=A, b=b), solver, mf.Weighting(weights))
    assert [point.weights.tolist() for point in front.points] == weights
    assert_optimal(front, A, b, *powers(model))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("model", "options"), MODELS)
def test_units_change_nothing(solver, model, options):
    A, b = arrays(STACKLOSS)
    p, q = powers(model, **options)
    fronts = {
        (a, c): mf.solve(mf.get_problem(model, A=a * A, b=c * b, **options), solver, points=12)
        for a, c in [(1, 1), (1e-6, 1), (1e6, 1), (1, 1e-6), (1, 1e6)]
    }
    plain = fronts[1, 1]
    for (a, c), front in fronts.items():
        expected = normalized_hypervolume(plain)
        assert normalized_hypervolume(front) == pytest.approx(expected, abs=1e-4)
        assert front.F[0] == pytest.approx(plain.F[0] * [c**p, (c / a) ** q], rel=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("model", ["ridge", "lasso", "lmp-l1"])
@pytest.mark.parametrize(
    "name", ["constant_column", "duplicate_column", "one_hot", "one_row", "tie"]
)
def test_dependent_columns_and_ties(solver, model, name):
    A, b = arrays(next(path for path in HARD_CASES if path.stem == name))
    front = mf.solve(mf.get_problem(model, A=A, b=b), solver, points=5)
    assert len(front) == 5
    assert_optimal(front, A, b, *powers(model, p=1))


@pytest.mark.parametrize("solver", [*SOLVERS, "nelder-mead"])
def test_one_variable_is_soft_thresholding(solver):
    problem = mf.get_problem("lasso", A=[[1], [2]], b=[2, 4])
    front = mf.solve(problem, solver, mf.Weighting([[1, 5], [1, 30]]))
    assert [point.x[0] for point in front.points] == pytest.approx([1.5, 0], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize(("A", "b"), [([[1, 2], [3, 4]], [0, 0]), ([[1], [-1]], [1, 1])])
def test_a_front_of_one_point(solver, model, options, A, b):
    front = mf.solve(mf.get_problem(model, A=A, b=b, **options), solver)
    assert front.F.ravel() == pytest.approx([sum(b), 0], rel=1e-15, abs=0)


def test_nelder_mead_restarts_past_the_kinks():
    A, b = arrays(STACKLOSS)
    front = mf.solve(mf.get_problem("lasso", A=A, b=b), "nelder-mead", points=5)
    assert_optimal(front, A, b, 2, 1, tolerance=1e-6)
