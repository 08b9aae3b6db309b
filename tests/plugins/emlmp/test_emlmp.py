"""emlmp against the three examples of Stetsyuk, Stovba and Korablov (2024)."""

import numpy as np
import pytest

import moframe as mf
import moframe_emlmp
from papers import NONSMOOTH, emlmp_dependent, emlmp_example
from references import clarabel, objectives


def fit(draw, p):
    loss = mf.Subproblem.weighted(mf.get_problem("lmp-l1", A=draw.A, b=draw.y, p=p), [1, 0])
    return moframe_emlmp.minimize(loss, draw.x0, draw.radius, tol=1e-6**p)


@pytest.mark.parametrize(
    ("p", "published"), [(1, 19668), (1.25, 18005), (1.5, 17577), (1.75, 16833), (2, 16384)]
)
def test_example_1_takes_the_published_iterations(p, published):
    draws = [emlmp_example(seed) for seed in range(5)]
    results = [fit(draw, p) for draw in draws]
    assert np.median([r.iterations for r in results]) == pytest.approx(published, rel=0.03)
    for draw, result in zip(draws, results, strict=True):
        assert result.status == "converged"
        assert result.x == pytest.approx(draw.truth, abs=1e-7)


def test_example_2_only_least_moduli_resists_outliers():
    draw = emlmp_example(0, outliers=True)
    robust, squares = fit(draw, 1), fit(draw, 2)
    assert robust.status == squares.status == "converged"
    assert robust.x == pytest.approx(draw.truth, abs=1e-7)
    assert squares.x == pytest.approx(np.linalg.lstsq(draw.A, draw.y)[0], abs=1e-3)
    assert np.linalg.norm(squares.x - draw.truth) > 10


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_example_3_the_penalty_settles_dependent_columns(share):
    A, y = emlmp_dependent(share)
    a = A.T[:5]
    problem, weights = mf.get_problem("lmp-l1", A=A, b=y, p=2), np.array([1, 0.01])
    independent = np.linalg.lstsq(a.T, y)[0]

    unpenalized, penalized = (
        moframe_emlmp.minimize(mf.Subproblem.weighted(problem, w), np.zeros(7), 1000, tol=1e-6)
        for w in ([1, 0], weights)
    )
    assert A @ unpenalized.x == pytest.approx(independent @ a, abs=1e-3)
    assert np.abs(unpenalized.x[5:]).max() > 0.1
    assert A @ penalized.x == pytest.approx(independent @ a, abs=1e-2)
    assert penalized.value <= weights @ objectives(A, y, clarabel(A, y, 2, 1, weights), 2, 1) + 1e-6
    assert penalized.x[6] == pytest.approx(0, abs=1e-3)
    if share == 0.3:  # with 0.8 + 0.2 = 1, column 6 costs exactly what it replaces
        assert penalized.x == pytest.approx([*independent, 0, 0], abs=1e-3)


def test_the_interpreted_loop_matches_the_compiled_one():
    rng = np.random.default_rng(0)
    problem = mf.get_problem("lmp-l1", A=rng.normal(size=(20, 3)), b=rng.normal(size=20), p=1.3)
    subproblem = mf.Subproblem.weighted(problem, [1, 0.5])

    def in_python(x):
        (kernel, data, _), values, jacobian = problem.kernel(), np.empty(2), np.empty((2, 3))
        kernel(data, x, values, jacobian)
        return values @ [1, 0.5], [1, 0.5] @ jacobian

    compiled, interpreted = (
        moframe_emlmp.minimize(f, np.zeros(3), 10, tol=1e-5) for f in (subproblem, in_python)
    )
    assert compiled.iterations == interpreted.iterations
    assert compiled.x == pytest.approx(interpreted.x, abs=1e-7)


@pytest.mark.parametrize("name", ["CB2", "DEM", "QL", "Mifflin 1"])
@pytest.mark.parametrize("radius", [None, 1e-3])
def test_a_ball_that_is_too_small_grows(name, radius):
    function, x0, minimum = NONSMOOTH[name]
    result = moframe_emlmp.minimize(function, x0, radius)
    assert result.status == "converged"
    assert result.value == pytest.approx(minimum, abs=1e-6)
