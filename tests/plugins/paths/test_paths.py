"""The solver `path` against high precision, enumeration, other solvers and published values."""

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.linear_model import lars_path

import moframe as mf
import moframe_paths
from awkward_regressions import awkward, plainly
from high_precision import lasso_excess, moduli_minima, ridge_excess
from references import DIABETES, HARD_CASES, ROOT, STACKLOSS, arrays, clarabel, objectives, powers

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:Power atom")

EXCESS = {"lasso": lasso_excess, "ridge": ridge_excess}
MODELS = [("ridge", {}), ("lasso", {}), ("lmp-l1", {"p": 1}), ("lmp-l1", {"p": 1.3})]
EVERY_CASE = pytest.mark.parametrize("path", HARD_CASES, ids=lambda path: path.stem)


def at(problem, lambdas):
    front = mf.solve(problem, "path", mf.Weighting([[1, lam] for lam in lambdas]))
    return front.points


def inner_lambdas(problem, count=4):
    """Weights spread over the front, however its units lie."""
    return mf.solve(problem, "path", points=count + 2).points.weights[2:, 1].tolist() or [1.0]


def least_moduli(A, b, scales, lam):
    """The minimum for p = 1, from the dual linear program."""
    sizes = np.maximum(np.abs(A).max(axis=0), 1e-300)
    rows, limits = np.vstack([(A / sizes).T, -(A / sizes).T]), np.tile(lam * scales / sizes, 2)
    unit = np.abs(b).max() or 1
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    limits = np.minimum(limits, len(b))
    return -unit * optimize.linprog(-b / unit, rows, limits, bounds=(-1, 1), options=tight).fun


@EVERY_CASE
@pytest.mark.parametrize("model", EXCESS)
def test_hard_cases_in_high_precision(path, model):
    A, b = arrays(path)
    problem, ones = mf.get_problem(model, A=A, b=b), np.ones(A.shape[1])
    lambdas = [*inner_lambdas(problem), *np.logspace(-12, 6, 4)]
    for lam, point in zip(lambdas, at(problem, lambdas), strict=True):
        assert EXCESS[model](A, b, ones, lam, point.x) <= 1e-10 * (b @ b)


@EVERY_CASE
@pytest.mark.parametrize("p", [1, 1.01, 1.5])
def test_hard_cases_of_least_moduli(path, p):
    A, b = arrays(path)
    problem = mf.get_problem("lmp-l1", A=A, b=b, p=p)
    points = mf.solve(problem, "path", points=8).points
    null_loss = np.sum(np.abs(b) ** p)
    if path.stem == "ill_conditioned":
        # Coefficients reach 1e9, so rounding them alone moves this loss by 1e-7.
        x = np.linalg.lstsq(A, b, rcond=1e-14)[0]
        assert points[0].f[0] < objectives(A, b, x, p, 1)[0]
        assert points.gap.max() < 1e-6 * null_loss
        return
    assert set(points.status) == {"optimal"}
    for point in points[2:]:
        lam, value = point.weights[1], point.weights @ objectives(A, b, point.x, p, 1)
        if p == 1:
            assert value <= least_moduli(A, b, 1, lam) + 1e-10 * null_loss
        elif path.stem != "mixed_scales":  # too much for Clarabel
            best = point.weights @ objectives(A, b, clarabel(A, b, p, 1, [1, lam]), p, 1)
            assert value <= best + 1e-8 * null_loss


@pytest.mark.parametrize("seed", range(70))
@pytest.mark.parametrize("model", EXCESS)
def test_awkward_squares_in_high_precision(seed, model):
    _, options = awkward(seed)
    problem = mf.get_problem(model, **options)
    A, b, scales = plainly(**options, q=powers(model)[1])
    lambdas, floor = inner_lambdas(problem), 1e-24 * (b @ b)
    for lam, point in zip(lambdas, at(problem, lambdas), strict=True):
        excess = EXCESS[model](A, b, scales, lam, point.x)
        assert excess <= 1e-10 * problem.start_values[0] + floor
        assert excess <= point.gap + 1e-13 * problem.start_values[0] + floor


@pytest.mark.parametrize("seed", range(70))
@pytest.mark.parametrize("p", [1, 1.01, 1.6])
def test_awkward_moduli(seed, p):
    kind, options = awkward(seed)
    problem = mf.get_problem("lmp-l1", p=p, **options)
    A, b, scales = plainly(**options, q=1)
    null_loss = problem.start_values[0] + 1e-4 * np.sum(np.abs(b) ** p)
    lambdas = inner_lambdas(problem, 3)
    for lam, point in zip(lambdas, at(problem, lambdas), strict=True):
        value = objectives(A, b, point.x, p, 1, scales) @ [1, lam]
        assert point.gap <= (1e-10 if p == 1 else 1e-8) * null_loss
        if p == 1:
            assert value <= least_moduli(A, b, scales, lam) + 1e-10 * null_loss
        elif "units" not in kind:  # too much for Clarabel
            x = clarabel(A, b, p, 1, [1, lam], scales=scales)
            assert value <= objectives(A, b, x, p, 1, scales) @ [1, lam] + 1e-8 * null_loss


@pytest.mark.parametrize("seed", range(40))
def test_binary_designs_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    A, b = rng.integers(0, 2, (7, 4)) * 1.0, rng.integers(0, 4, 7) * 1.0
    lambdas = np.arange(0, 4.1, 0.5)  # these are the very λ at which vertices tie
    points = at(mf.get_problem("lmp-l1", A=A, b=b), lambdas)
    assert np.vecdot(points.f, points.weights) == pytest.approx(
        moduli_minima(A, b, lambdas), abs=1e-12
    )
    assert np.abs(points.x[points.x != 0]).min(initial=1) > 1e-3


@pytest.mark.parametrize("seed", range(35))
@pytest.mark.parametrize(("model", "power"), MODELS)
def test_caps_and_ends_agree_with_weights(seed, model, power):
    kind, options = awkward(seed)
    problem = mf.get_problem(model, **options, **power)
    front = mf.solve(problem, "path", points=5)
    caps = [*front.F[:, 1], 2 * front.F[0, 1]]
    capped = mf.solve(problem, "path", mf.EpsilonConstraint(caps)).points
    expected, sizes = (
        np.vstack([front.F, front.F[0]]),
        np.maximum(front.F.max(axis=0), [1e-6 * np.sum(np.abs(options["b"]) ** problem.p), 1e-300]),
    )
    assert capped.f / sizes == pytest.approx(expected / sizes, abs=1e-7)
    if "units" not in kind:  # the problem's own end comes from an SVD and linear programs
        end = problem.evaluate(problem.end_point(0)[None])[0]
        assert front.F[0] == pytest.approx(end, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("model", EXCESS)
@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (20, 2), (20, 3), (3, 6)], ids=str)
@pytest.mark.parametrize("copies", [0, 1])
def test_the_widest_spread_of_units(model, shape, copies):
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=shape) * np.logspace(8, -8, shape[1]), rng.normal(size=shape[0])
    A, lambdas = np.hstack([A, -2 * A[:, :copies]]), np.logspace(-20, 20, 11)
    for lam, point in zip(lambdas, at(mf.get_problem(model, A=A, b=b), lambdas), strict=True):
        assert EXCESS[model](A, b, np.ones(A.shape[1]), lam, point.x) <= 1e-10 * (b @ b)
        assert point.status == "optimal"


@pytest.mark.parametrize(("model", "power"), MODELS)
def test_a_vanishing_cap_and_no_penalty_at_all(model, power):
    A, b = arrays(STACKLOSS)
    problem = mf.get_problem(model, A=A, b=1e5 * b, **power)
    capped = mf.solve(problem, "path", mf.EpsilonConstraint([1e-300, 1e-100]))
    assert np.abs(capped.points.x).max() < 1e-49
    free = mf.get_problem(model, A=A, b=1e5 * b, penalty_factors=[0, 0, 0], **power)
    (point,) = mf.solve(free, "path", mf.EpsilonConstraint([1])).points
    assert (point.status, point.x) == ("optimal", pytest.approx(problem.end_point(0), rel=1e-6))


@pytest.mark.parametrize("offset", [30, 2000, 1e6])
def test_a_large_sparse_matrix_with_an_uncentred_column(offset):
    rng = np.random.default_rng(0)
    A, z = sparse.random_array((2000, 1100), density=0.005, rng=rng), rng.normal(size=2000)
    b = A @ rng.normal(size=1100) + z
    centred, shifted = (
        at(mf.get_problem("lasso", A=sparse.hstack([A, c[:, None]]), b=b, intercept=True), [1])[0]
        for c in (z, z + offset)
    )
    assert shifted.x[1:] == pytest.approx(centred.x[1:], abs=1e-7)


def test_ties():
    A, b = arrays(ROOT / "tests/data/tie.csv")
    (point,) = at(mf.get_problem("lasso", A=A, b=b), [0.2])
    assert point.x.tolist() == [0, pytest.approx(0.9)]
    (point,) = at(mf.get_problem("lasso", A=np.eye(3), b=[3, 3, 1]), [0.6])
    assert point.x == pytest.approx([2.7, 2.7, 0.7])


def test_the_diabetes_path():
    problem = mf.get_problem("lasso", data=DIABETES, target="progression")
    lambdas, X = moframe_paths.knots(problem)
    assert len(X) == 13
    entries = (X[:, 1:] != 0).argmax(axis=0)
    order = [problem.variable_names[1 + j] for j in np.argsort(entries)]
    assert order == ["bmi", "s5", "bp", "s3", "sex", "s6", "s1", "s4", "s2", "age"]
    ends = problem.evaluate(X[[0, -1]]).ravel()
    assert ends == pytest.approx([2621009.1244, 0, 1263985.7856, 164.57435], rel=1e-7)
    A, b = arrays(DIABETES)
    alphas = lars_path((A - A.mean(axis=0)) / A.std(axis=0), b - b.mean(), method="lasso")[0]
    assert lambdas == pytest.approx(2 * len(b) * alphas)
    front = mf.solve(problem)
    assert (front.solver, set(front.points.status)) == ("path", {"optimal"})


def test_the_stack_loss_path():
    problem = mf.get_problem("lmp-l1", data=STACKLOSS, target="stack_loss")
    lambdas, X = moframe_paths.knots(problem)
    F = problem.evaluate(X)
    assert X[-1] == pytest.approx([-39.689855, 0.831884, 0.573913, -0.060870], abs=1e-6)
    assert F[-1, 0] == pytest.approx(42.081159)
    assert lambdas[:-1] == pytest.approx(-np.diff(F[:, 0]) / np.diff(F[:, 1]))
    assert set(mf.solve(problem).points.status) == {"optimal"}


def test_a_curved_path_has_no_knots():
    with pytest.raises(mf.InputError, match="Only the Lasso"):
        moframe_paths.knots(mf.get_problem("ridge", A=[[1]], b=[1]))


def assert_lasso_conditions(A, b, points, scales=1.0, intercept=False):
    for point in points:
        x, bounds = point.x[intercept:], point.weights[1] * scales
        r = b - A @ x - point.x[0] * intercept
        pulls = 2 * (r @ A) / bounds
        assert point.status == "optimal"
        assert np.abs(pulls).max() <= 1 + 1e-8
        assert pulls[x != 0] == pytest.approx(np.sign(x[x != 0]), abs=1e-8)
        assert abs(r.sum()) * intercept < 1e-8


@pytest.mark.parametrize(
    ("binary", "seed"), [(False, 0), *((True, k) for k in (0, 14, 26, 37, 145))]
)
def test_screening_misses_no_column_of_wide_data(binary, seed):
    """Of the binary columns hundreds tie, and rounding makes some seem to enter."""
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(80, 3000)) + 3 * rng.normal(size=(80, 1))
    A, b = ((A > 2) * 1.0, rng.integers(0, 3, 80)) if binary else (A, rng.normal(size=80))
    problem = mf.get_problem("lasso", A=A, b=b)
    lambdas = rng.permutation(np.logspace(-3, 2, 30))
    assert_lasso_conditions(A, b, at(problem, lambdas))
    least = np.sum((A @ np.linalg.lstsq(A, b)[0] - b) ** 2)
    assert mf.solve(problem, points=2).F[0, 0] == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize("kind", ["plain", "square", "copies", "near copies", "units"])
def test_long_paths_on_the_tableau(kind):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(420 if kind == "square" else 600, 420))
    A += 10 * rng.normal(size=(len(A), 1))
    if "copies" in kind:
        A[:, -20:] = A[:, :20] + (kind == "near copies") * 1e-5 * rng.normal(size=(len(A), 20))
    A, b = A * (np.logspace(-3, 3, 420) if kind == "units" else 1), rng.normal(size=len(A))
    problem = mf.get_problem("lasso", A=A, b=b, intercept=True)
    front = mf.solve(problem, points=20)
    _, X = moframe_paths.knots(problem)  # by QR alone
    assert front.F[0] == pytest.approx(problem.evaluate(X[-1:])[0], rel=1e-6, abs=1e-9)
    assert front.points.gap.max() < 1e-10 * (b @ b) or kind == "near copies"
    for point in front.points[2:]:
        values = problem.evaluate(X) @ point.weights
        assert point.f @ point.weights <= values.min() + 1e-10 * (b @ b) * point.weights[0]
    capped = mf.solve(problem, scalarization=mf.EpsilonConstraint(front.F[1:4, 1]))
    assert pytest.approx(front.F[1:4], rel=1e-6, abs=1e-9) == capped.F


def test_single_precision_screening_misses_no_column():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(60, 10_000)), rng.normal(size=60)
    A[:, 5000:] = A[:, :5000] * (1 + 1e-7 * rng.normal(size=5000))  # it cannot tell these apart
    assert_lasso_conditions(A, b, at(mf.get_problem("lasso", A=A, b=b), [20, 5, 1]))


@pytest.mark.parametrize("binary", [False, True])
def test_watching_few_rows_misses_none(binary):
    rng = np.random.default_rng(0)
    A = rng.integers(0, 2, (4000, 6)) * 1.0 if binary else rng.standard_t(2, (4000, 6))
    b = A @ np.arange(6) + (rng.integers(-2, 3, 4000) if binary else rng.standard_cauchy(4000))
    for point in at(mf.get_problem("lmp-l1", A=A, b=b), [2000, 300, 0]):
        best = least_moduli(A, b, 1, point.weights[1])
        assert point.weights @ objectives(A, b, point.x, 1, 1) == pytest.approx(best, rel=1e-10)


@pytest.mark.parametrize("shape", [(3000, 40), (60, 900), (1600, 3000)], ids=str)
@pytest.mark.parametrize("table_like", [False, True])
def test_sparse_lasso(shape, table_like):
    rng = np.random.default_rng(0)
    A = sparse.random_array(shape, density=0.06, rng=rng, format="csr")
    A = sparse.hstack([A, A[:, :2]], format="csr")
    b = A[:, :5] @ np.arange(5) + rng.normal(size=shape[0]) + 5
    problem = mf.get_problem("lasso", A=A, b=b, intercept=table_like, standardize=table_like)
    scales = A.toarray().std(axis=0) if table_like else 1.0
    scales = np.where(scales > 0, scales, 1)
    largest = 2 * np.abs((b - b.mean() * table_like) @ A / scales).max()
    points = at(problem, largest * np.array([0.1, 2, 0.5, 0.2]))
    assert_lasso_conditions(A, b, points, scales, table_like)
    capped = mf.solve(problem, scalarization=mf.EpsilonConstraint([points[0].f[1]]))
    assert capped.F[0] == pytest.approx(points[0].f, rel=1e-9)


@pytest.mark.parametrize(("model", "power"), MODELS)
@pytest.mark.parametrize("seed", range(14))
def test_sparse_and_dense_agree(model, power, seed):
    _, options = awkward(seed)
    dense, thin = (
        mf.get_problem(model, **options | {"A": form(options["A"])}, **power)
        for form in (np.array, sparse.coo_matrix)
    )
    lambdas = inner_lambdas(dense)
    values = [np.vecdot(p.f, p.weights) for p in (at(dense, lambdas), at(thin, lambdas))]
    assert values[1] == pytest.approx(values[0], abs=1e-9 * dense.start_values[0] + 1e-20)


def test_ridge_on_a_large_sparse_matrix():
    rng = np.random.default_rng(0)
    A, b = sparse.random_array((600, 2000), density=0.01, rng=rng), rng.normal(size=600)
    (point,) = at(mf.get_problem("ridge", A=A, b=b, intercept=True), [0.5])
    r = b - A @ point.x[1:] - point.x[0]
    assert np.r_[r.sum(), r @ A] == pytest.approx(np.r_[0, 0.5 * point.x[1:]], abs=1e-9)


def test_a_tall_matrix_in_blocks():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(110_000, 40)), rng.normal(size=110_000)
    for repeated in (False, True):  # a repeated column takes QR instead of the Gram matrix
        A[:, 0] = A[:, 1] if repeated else A[:, 0]
        assert_lasso_conditions(A, b, at(mf.get_problem("lasso", A=A, b=b), [100, 500]))


@pytest.mark.parametrize("p", [1, 1.01, 1.5])
def test_zero_residuals_and_gross_outliers(p):
    rng = np.random.default_rng(0)
    A, truth = rng.normal(size=(60, 4)), np.array([2, 0, -1, 0.5])
    b = A @ truth
    b[:5] += 1e9 * (p == 1)
    end = mf.solve(mf.get_problem("lmp-l1", A=A, b=b, p=p), points=3).X[0]
    assert end == pytest.approx(truth, abs=1e-9)


@pytest.mark.parametrize("solver", ["nfda", "emlmp"])
@pytest.mark.parametrize(("model", "power"), MODELS)
def test_weights_and_factors_reach_every_solver(solver, model, power):
    A, b = arrays(STACKLOSS)
    options = {"A": A, "b": b, "intercept": True, "standardize": True}
    options |= {"row_weights": np.arange(21) % 3, "penalty_factors": [2, 0, 0.5]}
    p, q = powers(model, **power)
    A, b, scales = plainly(**options, q=q)
    front = mf.solve(mf.get_problem(model, **options, **power), solver, points=4)
    for point in front.points[2:]:
        best = objectives(A, b, clarabel(A, b, p, q, point.weights, scales=scales), p, q, scales)
        assert point.f == pytest.approx(objectives(A, b, point.x, p, q, scales))
        assert point.weights @ (point.f - best) <= min(point.gap, 1e-7 * front.F[-1, 0]) + 1e-9


@pytest.mark.parametrize(("model", "power"), MODELS)
@pytest.mark.parametrize("cap", [np.inf, 1.0])
def test_no_certificate_makes_a_gap_too_small(model, power, cap):
    rng, (p, q) = np.random.default_rng(0), powers(model, **power)
    A, b = rng.normal(size=(5, 6)), rng.normal(size=5)
    problem = mf.get_problem(model, A=A, b=b, intercept=True, **power)
    best = clarabel(A, b, p, q, [1, 0.3], cap, intercept=True)
    X = best * (1 - rng.random((200, 7)) * np.logspace(-6, 0, 200)[:, None])
    F, weights, caps = problem.evaluate(X), np.tile([1, 0.3], (200, 1)), np.full((200, 2), cap)
    least = objectives(A, b, best, p, q) @ [1, 0.3]
    for certificates in (None, rng.normal(size=(200, 5)), np.full((200, 5), np.nan)):
        _, prices, levels = problem.lower_bounds(weights, caps, X, F, certificates).T
        assert (levels - (prices - 0.3) * min(cap, 1e300) <= least + 1e-12).all()


@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic-net"])
@pytest.mark.parametrize(("lower", "cap"), [(None, -1e-6), (1, 0.5)])
def test_a_cap_below_the_least_penalty_is_infeasible(model, lower, cap):
    problem = mf.get_problem(model, A=np.eye(2), b=[3, 4], lower=lower)
    subproblem = mf.Subproblem(problem, np.array([[1.0, 0]]), np.zeros(1), np.array([np.inf, cap]))
    assert mf.get_solver("path").solve(subproblem).status == "infeasible"
