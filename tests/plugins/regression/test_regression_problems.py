"""The regression problems themselves: values, subgradients, end points and bad input."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import moframe as mf
from references import DIABETES, STACKLOSS, arrays, clarabel, objectives, powers

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:Power atom")

MODELS = [("ridge", {}), ("lasso", {}), ("lmp-l1", {"p": 1}), ("lmp-l1", {"p": 1.5})]


def kernel_jacobian(problem, x):
    (function, data, _), values, jacobian = problem.kernel(), np.empty(2), np.empty((2, len(x)))
    function(data, x, values, jacobian)
    assert values == pytest.approx(problem.evaluate(x[None])[0])
    return jacobian


def design(shape):
    rng = np.random.default_rng(1)
    m, n = {"tall": (30, 4), "wide": (5, 12), "deficient": (30, 6)}[shape]
    A = rng.normal(size=(m, n)) * rng.uniform(0.5, 5, n) + 1
    if shape == "deficient":
        A[:, 4], A[:, 5] = 2 * A[:, 0], A[:, 1] - A[:, 2]
    return A, rng.normal(size=m) + A[:, 0]


@pytest.mark.parametrize(("model", "options"), MODELS)
@pytest.mark.parametrize("shape", ["tall", "wide", "deficient"])
@pytest.mark.parametrize("table_like", [False, True])
def test_the_ends_are_lexicographic(model, options, shape, table_like):
    (A, b), (p, q) = design(shape), powers(model, **options)
    flags = {"intercept": table_like, "standardize": table_like}
    problem = mf.get_problem(model, A=A, b=b, **flags, **options)
    scales = A.std(axis=0) if table_like else np.ones(A.shape[1])
    fit, null = (objectives(A, b, problem.end_point(i), p, q, scales) for i in range(2))

    x = clarabel(A, b, p, q, [1, 0], intercept=table_like)
    assert fit[0] == pytest.approx(objectives(A, b, x, p, q)[0], abs=1e-8 * null[0])
    level, beta, ours = cp.Variable(), cp.Variable(A.shape[1]), problem.end_point(0)
    same_fit = A @ beta + level * table_like == A @ ours[table_like:] + ours[0] * table_like
    least = cp.Problem(cp.Minimize(cp.norm(cp.multiply(scales, beta), q)), [same_fit])
    assert fit[1] == pytest.approx(least.solve(cp.CLARABEL) ** q, rel=1e-6)

    levels = np.linspace(b.min(), b.max(), 2001) * table_like
    assert null[1] == 0
    assert null[0] <= (np.abs(b[:, None] - levels) ** p).sum(axis=0).min() * (1 + 1e-12)


def test_least_moduli_fits_that_tie_yield_to_the_smallest():
    problem = mf.get_problem("lmp-l1", A=[[1], [1]], b=[1, 3])
    assert problem.end_point(0) == pytest.approx([1])


def test_published_values():
    lasso = mf.get_problem("lasso", data=DIABETES, target="progression")
    ends = lasso.evaluate(np.array([lasso.end_point(0), lasso.end_point(1)]))
    assert ends.ravel() == pytest.approx([1263985.7856, 164.57435, 2621009.1244, 0], rel=1e-7)
    moduli = mf.get_problem("lmp-l1", data=STACKLOSS, target="stack_loss")
    x = moduli.end_point(0)
    assert x == pytest.approx([-39.689855, 0.831884, 0.573913, -0.060870], abs=1e-6)
    assert moduli.evaluate(x[None])[0, 0] == pytest.approx(42.081159, abs=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), p=st.floats(1, 2), intercept=st.booleans(), scaled=st.booleans())
def test_values_and_subgradients(seed, p, intercept, scaled):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(2, 8, 2)
    A, b = rng.normal(3, 2, (m, n)), rng.normal(size=m)
    problem = mf.get_problem("lmp-l1", A=A, b=b, p=p, intercept=intercept, standardize=scaled)
    x = rng.normal(size=problem.n_var) * rng.integers(0, 2, problem.n_var)
    f = objectives(A, b, x, p, 1, A.std(axis=0) if scaled else 1)
    assert problem.evaluate(x[None])[0] == pytest.approx(f)
    steps = rng.normal(size=(20, len(x))) * np.logspace(-5, 0, 20)[:, None]
    for jacobian in (problem.jacobian(x), kernel_jacobian(problem, x)):
        assert (problem.evaluate(x + steps) >= f + steps @ jacobian.T - 1e-10).all()


@pytest.mark.parametrize("p", [1.01, 1.37, 1.99])
def test_the_kernel_raises_residuals_of_any_size_to_the_power(p):
    residuals = np.logspace(-100, 100, 301) * (-1) ** np.arange(301)
    problem = mf.get_problem("lmp-l1", A=np.eye(302), b=np.zeros(302), p=p)
    slopes = kernel_jacobian(problem, np.r_[0, residuals])[0]
    expected = p * np.sign(residuals) * np.abs(residuals) ** (p - 1)
    assert slopes == pytest.approx([0, *expected], rel=1e-13, abs=0)


def test_a_constant_column_is_left_out():
    A, b = arrays(STACKLOSS)
    plain, padded = (
        mf.get_problem("lasso", A=M, b=b, intercept=True, standardize=True).end_point(0)
        for M in (A, np.column_stack([A, np.full(len(b), 0.1)]))
    )
    assert padded == pytest.approx([*plain, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"A": [[1, np.nan]], "b": [1]}, r"A\[0, 1\] is NaN"),
        ({"A": [[1]], "b": [np.inf]}, r"b\[0\] is infinite"),
        ({"A": [[1], [2]], "b": [1]}, "A has 2 rows, but b has 1"),
        ({"A": np.empty((0, 2)), "b": []}, "no rows"),
        ({"A": [[1, 2], [3]], "b": [1, 2]}, "rectangular"),
        ({"A": [[1j]], "b": [1]}, "real numbers"),
        ({"A": [1, 2], "b": [1, 2]}, "must be a matrix"),
        ({"A": [[1e200]], "b": [1]}, "rescale"),
        ({"A": sparse.csr_array([[0, np.inf]]), "b": [1]}, r"A\[0, 1\] is infinite"),
        ({"A": sparse.eye_array(2000), "b": np.ones(2000)}, "at most 1,000,000 cells"),
        ({"A": [[1]], "b": [1], "row_weights": [-1]}, "row_weights cannot be negative"),
        ({"A": [[1]], "b": [1], "row_weights": [0]}, "all zero"),
        ({"A": [[1]], "b": [1], "penalty_factors": [1, 1]}, "2 values, but there are 1 columns"),
        ({"A": [[1]]}, "either A and b, or data and target"),
        ({"A": [[1]], "b": [1], "p": 0.5}, "p must be between 1 and 2"),
        ({"A": [[1]], "b": [1], "p": np.nan}, "p must be between 1 and 2"),
        ({"A": [[1]], "b": [1], "standardise": True}, "did you mean 'standardize'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.get_problem("lmp-l1", **options)
