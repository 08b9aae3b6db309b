"""NFDA against the published values of Freire (2024) and the standard nonsmooth test set."""

import warnings

import numpy as np
import pytest

import moframe as mf
import moframe_nfda
from papers import NFDA_EXAMPLES, NONSMOOTH

# The paper's Table 1; the exact hypervolume at its weights; the best that 50 points can reach.
TABLE_1 = [
    (1, "ridge", 2145.9, 2145.849, 2155.291),
    (1, "lasso", 456.9566, 456.7765, 471.0995),
    (2, "ridge", 0.2481, 0.2480563, 0.24944),
    (2, "lasso", 0.3893, 0.3898204, 0.40335),
    (3, "ridge", 0.2856, 0.2855909, 0.28677),
    (3, "lasso", 0.6590, 0.6579728, 0.67732),
]


@pytest.mark.parametrize(("example", "model", "paper", "exact", "best"), TABLE_1)
def test_table_1(example, model, paper, exact, best):
    A, b = map(np.array, NFDA_EXAMPLES[example])
    problem = mf.get_problem(model, A=A, b=b)
    ref = [b @ b, np.sum(np.abs(np.linalg.lstsq(A, b)[0]) ** (2 if model == "ridge" else 1))]
    w = np.linspace(0, 1, 50)
    even = mf.solve(problem, "nfda", mf.Weighting(np.column_stack([w, 1 - w])))
    assert even.hypervolume(ref) == pytest.approx(exact, rel=1e-4)

    adaptive = mf.solve(problem, "nfda", points=50)
    assert len(adaptive) == 50
    assert adaptive.hypervolume(ref) > paper
    assert 0.999 * best <= adaptive.hypervolume(ref) <= 1.0001 * best


@pytest.mark.parametrize("name", NONSMOOTH)
@pytest.mark.parametrize("tol", [None, 1e-6])
def test_nonsmooth_test_set(name, tol):
    function, x0, minimum = NONSMOOTH[name]
    calls = []
    result = moframe_nfda.minimize(lambda x: calls.append(x) or function(x), x0, tol=tol)
    assert result.status == "converged"
    assert len(calls) <= 500
    assert result.value == pytest.approx(function(result.x)[0], abs=1e-12)
    assert result.value == pytest.approx(minimum, abs=1e-6)


def test_a_concave_function_is_found_out():
    result = moframe_nfda.minimize(lambda x: (np.cos(x[0]), -np.sin(x)), [0.5])
    assert result.status == "failed"
    assert "not convex" in result.message


def test_a_step_out_of_the_domain_is_taken_back():
    result = moframe_nfda.minimize(lambda x: (x[0] - np.log(x[0]) / 100, 1 - 0.01 / x), [3.0])
    assert result.status == "converged"
    assert result.x == pytest.approx([0.01], rel=1e-3)


@pytest.mark.parametrize("n", [6, 60])  # the second is factored by LAPACK
def test_the_compiled_loop_matches_the_interpreted_one(n):
    rng = np.random.default_rng(0)
    problem = mf.get_problem("lasso", A=rng.normal(size=(2 * n, n)), b=rng.normal(size=2 * n))

    def in_python(x):
        return problem.evaluate(x[None])[0] @ [1, 3], [1, 3] @ problem.jacobian(x)

    least = mf.solve(problem, "path", mf.Weighting([[1, 3]])).F[0] @ [1, 3]
    for function in (mf.Subproblem.weighted(problem, [1, 3]), in_python):
        result = moframe_nfda.minimize(function, np.zeros(n), tol=1e-6)
        assert (result.status, result.value) == ("converged", pytest.approx(least, abs=1e-6))


def small_lasso() -> mf.Problem:
    rng = np.random.default_rng(0)
    return mf.get_problem("lasso", A=rng.random((20, 6)), b=rng.random(20))


def test_rounds_of_subproblems_give_the_front_that_single_ones_give():
    in_rounds, singly = (mf.solve(small_lasso(), name, points=30) for name in ("nfda", "path"))
    assert in_rounds.hypervolume() == pytest.approx(singly.hypervolume(), rel=1e-4)
    inner = in_rounds.points[2:]
    assert len(in_rounds) == 30
    assert (inner.evaluations > inner.iterations).all()
    assert (inner.evaluations < inner.iterations + 10).all()


def test_trouble_within_a_table_costs_only_its_own_answer():
    class Troubled(moframe_nfda.NFDA):
        def solve(self, subproblem):
            if subproblem.W[0, 1] == 0.3 * subproblem.W[0, 0]:
                raise ArithmeticError("lost")
            return super().solve(subproblem)

    weights = mf.Weighting([[1, 0.1], [1, 0.2], [1, 0.3], [1, 0.4]])
    with pytest.warns(mf.MoframeWarning, match="lost"):
        front = mf.solve(small_lasso(), Troubled(), weights)
    assert front.points.solved.tolist() == [True, True, False, True]


def test_a_budget_keeps_every_answer_that_it_has_paid_for():
    weights = mf.Weighting([[1, lam] for lam in np.geomspace(1, 0.01, 20)])
    costs = mf.solve(small_lasso(), "nfda", weights).points.evaluations
    with warnings.catch_warnings(action="ignore"):
        front = mf.solve(small_lasso(), "nfda", weights, max_evaluations=int(costs[:11].sum()))
    assert front.points.solved[:10].all()
