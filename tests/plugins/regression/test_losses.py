"""Every loss with every penalty, against Clarabel on the formulas as they are published."""

import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse, special
from sklearn import datasets, linear_model

import moframe as mf
import moframe_paths
from awkward_regressions import awkward
from moframe_regression import Elastic, Logistic, Loss, Penalty, Poisson, Power, Quantile, Squared
from references import DIABETES, arrays

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate", "ignore:Power atom")


@dataclass(frozen=True)
class Huber(Loss):
    def value(self, fit, b):
        return special.huber(1, fit - b)

    def slope(self, fit, b):
        return np.clip(fit - b, -1, 1)

    def conjugate(self, slope, b):
        return slope * b + slope**2 / 2

    def slope_range(self, b):
        return -1, 1


class CurvedHuber(Huber):
    def curvature(self, fit, b):
        return 1.0 * (np.abs(fit - b) < 1)


class Bridge(Penalty):
    def value(self, v):
        return np.abs(v) ** 1.5

    def slope(self, v):
        return 1.5 * np.sign(v) * np.abs(v) ** 0.5

    def conjugate(self, slope):
        return 4 / 27 * np.abs(slope) ** 3


LOSSES = {
    "squared": (Squared(), lambda fit, b: cp.square(fit - b)),
    "logistic": (Logistic(), lambda fit, b: cp.logistic(fit) - cp.multiply(b, fit)),
    "poisson": (
        Poisson(),
        lambda fit, b: cp.exp(fit) - cp.multiply(b, fit) + special.xlogy(b, b) - b,
    ),
    "quantile": (Quantile(0.8), lambda fit, b: cp.maximum(0.8 * (b - fit), -0.2 * (b - fit))),
    "power": (Power(1.5), lambda fit, b: cp.abs(fit - b) ** 1.5),
    "huber": (CurvedHuber(), lambda fit, b: cp.huber(fit - b, 1) / 2),
}


def drawn(seed, loss, limited):
    """Ties, dependent columns, wide data, rare classes, and units from 1e-6 to 1e6."""
    rng, options = np.random.default_rng(seed), awkward(seed)[1]
    m, n = options["A"].shape
    sizes = np.abs(options["A"]).max(axis=0) + (options["A"] == 0).all(axis=0)
    options["A"] = options["A"] * np.clip(sizes, 1e-6, 1e6) / sizes
    options["b"] = rng.poisson(rng.choice([0.5, 30]), m) + 1.0 * (np.arange(m) == 0)
    if loss == "logistic":
        options["b"] = np.r_[1, 0, rng.random(m - 2) < rng.choice([0.05, 0.5])]
    if "row_weights" in options:
        options["row_weights"] = options["row_weights"] + 0.5
    if rng.random() < 0.3:
        options["offset"] = rng.normal(size=m)
    if limited:
        options["lower"] = rng.choice([-np.inf, -0.2, 0, 0, 0.1], n) / np.clip(sizes, 1e-6, 1e6)
        options["upper"] = rng.choice([np.inf, np.inf, 0.1, 0.5], n) / np.clip(sizes, 1e-6, 1e6)
    return options


class Reference:
    """In columns of size 1, and evaluated at feasible points only."""

    def __init__(self, loss, penalty, A, b, intercept=False, standardize=False, **more):
        m, n = A.shape
        weights, self.sizes = more.get("row_weights", np.ones(m)), np.abs(A).max(axis=0)
        self.sizes[self.sizes == 0] = 1
        spread = np.sqrt(np.atleast_2d(np.cov(A.T, aweights=weights, ddof=0)).diagonal())
        units = np.where(np.ptp(A, axis=0) > 0, spread, self.sizes) if standardize else 1
        self.limits = [
            more.get(k, np.full(n, v)) for k, v in (("lower", -np.inf), ("upper", np.inf))
        ]
        self.u, self.level, self.intercept = cp.Variable(n), cp.Variable(), intercept
        fit = A / self.sizes @ self.u + self.level * intercept + more.get("offset", 0)
        self.loss = weights @ LOSSES[loss][1](fit, b)
        self.penalty = more.get("penalty_factors", np.ones(n)) @ penalty(
            cp.multiply(units / self.sizes, self.u)
        )

    def objectives(self, x):
        self.level.value, self.u.value = x[0] * self.intercept, x[self.intercept :] * self.sizes
        return np.array([self.loss.value, self.penalty.value])

    def minimum(self, lam):
        """Infinite if Clarabel gives up."""
        lower, upper = (limit * self.sizes for limit in self.limits)
        rules = [self.u[j] >= lower[j] for j in np.flatnonzero(np.isfinite(lower))]
        rules += [self.u[j] <= upper[j] for j in np.flatnonzero(np.isfinite(upper))]
        program = cp.Problem(cp.Minimize(self.loss + lam * self.penalty), rules)
        try:
            program.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
        except cp.SolverError:
            return np.inf
        if self.u.value is None:
            return np.inf
        self.u.value = np.clip(self.u.value, lower, upper)
        return self.loss.value + lam * self.penalty.value


def elastic(ratio):
    return lambda v: ratio * cp.abs(v) + (1 - ratio) / 2 * cp.square(v)


def front_of(problem, *arguments, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The front ends at")
        return mf.solve(problem, *arguments, **options)


def assert_optimal(problem, points, reference, tolerance=1e-9):
    size = problem.value_sizes[0]
    for point in (point for point in points if point.weights[0] > 0):
        f, lam = reference.objectives(point.x), point.weights[1] / point.weights[0]
        assert f[0] == pytest.approx(point.f[0], abs=1e-10 * size + 1e-12)
        assert f[1] == pytest.approx(point.f[1], rel=1e-9)
        assert point.gap <= (tolerance * size + 1e-14 * lam * f[1]) * point.weights[0]
        excess = f @ [1, lam] - reference.minimum(lam)
        assert excess <= point.gap / point.weights[0] + 1e-11 * size + 1e-14 * lam * f[1] + 1e-12


@pytest.mark.parametrize("seed", [*range(14), 56, 70, 247])
@pytest.mark.parametrize("loss", LOSSES)
def test_awkward_data(seed, loss):
    check_awkward(
        seed, loss, *[(1, False), (0.5, False), (0, False), (1, True), (0.3, True)][seed % 5]
    )


def check_awkward(seed, loss, ratio, limited):
    ratio, limited = (1, False) if loss == "quantile" else (ratio, limited)
    options = drawn(seed, loss, limited)
    problem = mf.get_problem("elastic-net", l1_ratio=ratio, loss=LOSSES[loss][0], **options)
    try:
        front = front_of(problem, points=4)
    except mf.InputError:  # rightly, if Clarabel too leaves no loss at a huge λ
        assert (
            Reference(loss, elastic(ratio), **options).minimum(1e3)
            < 1e-6 + 1e3 * problem.start_values[1]
        )
        return
    assert front.solver == "path"
    assert_optimal(problem, front.points, Reference(loss, elastic(ratio), **options))


def real(loss):
    if loss == "logistic":
        return datasets.load_breast_cancer(return_X_y=True)
    return arrays(DIABETES)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("ratio", [1, 0.4])
def test_unscaled_real_data(loss, ratio):
    (A, b), ratio = real(loss), 1 if loss == "quantile" else ratio
    options = {"A": A, "b": b, "intercept": True}
    problem = mf.get_problem("elastic-net", l1_ratio=ratio, loss=LOSSES[loss][0], **options)
    points = mf.solve(problem, scalarization=mf.Weighting([[1, 3000], [1, 30], [1, 0.1]])).points
    assert_optimal(problem, points, Reference(loss, elastic(ratio), **options))
    assert (points.x[0] == 0).any() or loss in ("squared", "poisson")


def test_the_conventions_are_scikit_learns():
    A, b = datasets.load_breast_cancer(return_X_y=True)
    A, common = (A - A.mean(axis=0)) / A.std(axis=0), {"intercept": True}
    counts, lam, m = np.round(np.exp(A[:, 0])), 20, len(b)
    cases = [
        (
            "ridge",
            {"b": b, "loss": "logistic"},
            linear_model.LogisticRegression(C=1 / (2 * lam), tol=1e-10),
        ),
        (
            "ridge",
            {"b": counts, "loss": "poisson"},
            linear_model.PoissonRegressor(alpha=2 * lam / m, solver="newton-cholesky", tol=1e-10),
        ),
        (
            "lasso",
            {"b": counts, "loss": "quantile", "tau": 0.3},
            linear_model.QuantileRegressor(quantile=0.3, alpha=lam / m),
        ),
        (
            "elastic-net",
            {"b": counts, "l1_ratio": 0.7, "lower": 0},
            linear_model.ElasticNet(
                lam / (2 * m), l1_ratio=0.7, positive=True, tol=1e-12, max_iter=10**5
            ),
        ),
    ]
    for name, options, peer in cases:
        problem = mf.get_problem(name, A=A, **options, **common)
        (x,) = mf.solve(problem, scalarization=mf.Weighting([[1, lam]])).X
        assert x[1:] == pytest.approx(peer.fit(A, options["b"]).coef_.ravel(), abs=1e-4)


@pytest.mark.parametrize(
    ("loss", "ratio", "lower"), [("logistic", 1, None), ("poisson", 0.5, 0), ("squared", 0.5, -0.1)]
)
@pytest.mark.parametrize("shape", [(300, 40), (1500, 2000)], ids=str)
def test_sparse_and_dense_agree(loss, ratio, lower, shape):
    rng = np.random.default_rng(0)
    A = sparse.random_array(shape, density=0.03, rng=rng, format="csr")
    b = 1.0 * (rng.random(shape[0]) < special.expit(A[:, :20] @ rng.normal(0, 3, 20)))
    options = {"b": b, "loss": loss, "l1_ratio": ratio, "lower": lower, "intercept": True}
    options["row_weights"] = rng.uniform(0.5, 2, shape[0])
    weights = mf.Weighting([[1, 6], [1, 3]])
    thin, dense = (
        mf.solve(mf.get_problem("elastic-net", A=matrix, **options), scalarization=weights).points
        for matrix in (A, A.toarray())
    )
    assert {*thin.status, *dense.status} == {"optimal"}
    assert thin.x == pytest.approx(dense.x, abs=1e-4)
    assert ((thin.x == 0) == (dense.x == 0)).all()


@pytest.mark.parametrize(
    ("loss", "ratio", "lower"), [("logistic", 0, None), ("poisson", 0.02, None), ("squared", 0, 0)]
)
def test_more_active_columns_than_rows(loss, ratio, lower):
    rng = np.random.default_rng(0)
    options = {"A": rng.normal(size=(20, 400)), "b": np.arange(20) % 2, "intercept": True}
    options |= {"penalty_factors": 1.0 * (np.arange(400) > 0)}
    options |= {} if lower is None else {"lower": np.r_[-np.inf, np.zeros(399)]}
    problem = mf.get_problem("elastic-net", l1_ratio=ratio, loss=loss, **options)
    points = mf.solve(problem, scalarization=mf.Weighting([[1, 10], [1, 0.1]])).points
    assert np.count_nonzero(points.x[1]) > 100
    assert_optimal(problem, points, Reference(loss, elastic(ratio), **options))


@pytest.mark.parametrize("solver", ["auto", "emlmp"])
@pytest.mark.parametrize(
    ("loss", "penalty", "formula", "more"),
    [
        ("huber", "l1", cp.abs, {}),
        ("squared", Bridge(), lambda v: cp.abs(v) ** 1.5, {}),
        ("logistic", Bridge(), lambda v: cp.abs(v) ** 1.5, {}),
        ("quantile", Elastic(0.5), elastic(0.5), {}),
        ("quantile", "l1", cp.abs, {"lower": np.zeros(3)}),
    ],
)
def test_a_combination_without_a_fast_method(solver, loss, penalty, formula, more):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 3))
    b = A @ [2, 0.3, -1] + 2 * rng.normal(size=40)
    options = {"A": A, "b": 1.0 * (b > 0) if loss == "logistic" else b, "intercept": True, **more}
    own = Huber() if loss == "huber" else LOSSES[loss][0]
    problem = mf.get_problem("regression", loss=own, penalty=penalty, **options)
    front, reference = mf.solve(problem, solver, points=5), Reference(loss, formula, **options)
    assert (front.solver, len(front)) == ({"auto": "nfda"}.get(solver, solver), 5)
    for point in front.points[2:]:
        lam = point.weights[1] / point.weights[0]
        excess = point.f @ [1, lam] - reference.minimum(lam)
        assert excess <= min(point.gap / point.weights[0], 1e-7 * front.F[-1, 0]) + 1e-9
        assert loss == "quantile" or point.gap < 1e-3 * front.F[-1, 0] * point.weights[0]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", [1, 3])
def test_no_certificate_proves_too_much(loss, seed):
    rng, options = np.random.default_rng(0), drawn(seed, loss, limited=seed == 3)
    problem = mf.get_problem("elastic-net", loss=LOSSES[loss][0], **options)
    least = Reference(loss, elastic(0.5), **options).minimum(0.3)
    X = np.clip(problem.start + rng.normal(size=(100, problem.n_var)), problem.lower, problem.upper)
    weights, caps = np.tile([1, 0.3], (100, 1)), np.full((100, 2), np.inf)
    for thetas in (None, rng.normal(size=(100, len(problem.system.target)))):
        planes = problem.lower_bounds(weights, caps, X, problem.evaluate(X), thetas)
        assert (planes[:, 2] <= least * (1 + 1e-12)).all()


@pytest.mark.parametrize("loss", ["logistic", "poisson", "squared"])
def test_caps_agree_with_weights(loss):
    A, b = real(loss)
    problem = mf.get_problem("elastic-net", A=A[:, :6], b=b, loss=loss, intercept=True)
    front = mf.solve(problem, points=5)
    capped = mf.solve(problem, scalarization=mf.EpsilonConstraint(front.F[:, 1])).points
    assert set(capped.status) == {"optimal"}
    assert capped.f[:, 0] == pytest.approx(front.F[:, 0], rel=1e-8)


@pytest.mark.parametrize("model", ["lasso", "ridge"])
@pytest.mark.parametrize("wholly", [True, False])
def test_separable_classes_end_where_the_fit_saturates(model, wholly):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(200, 3))
    b = 1.0 * (A[:, 0] + (not wholly) * rng.normal(size=200) > 0)
    A[:, 2] = b * (np.arange(200) < 20)  # a level in which only one class occurs
    problem = mf.get_problem(model, A=A, b=b, loss="logistic", intercept=True)
    with pytest.warns(mf.MoframeWarning, match="ends at λ = .* separable"):
        front = mf.solve(problem, tol=1e-3)
    assert set(front.points.status) == {"optimal"}
    assert front.error_bound <= 1e-3
    rest = mf.get_problem(
        model, A=A[A[:, 2] == 0, :2], b=b[A[:, 2] == 0], loss="logistic", intercept=True
    )
    infimum = 0 if wholly else mf.solve(rest, points=2).F[0, 0]
    assert 1e-7 < (front.F[0, 0] - infimum) / front.F[-1, 0] <= 1e-3


def test_a_wide_sparse_front_ends_before_it_interpolates():
    rng = np.random.default_rng(0)
    A = sparse.random_array((1500, 4000), density=0.004, rng=rng, data_sampler=rng.standard_normal)
    b = A @ (np.arange(4000) < 100) + 0.1 * rng.normal(size=1500)
    with pytest.warns(mf.MoframeWarning, match="ends at λ = .* interpolate"):
        front = mf.solve(mf.get_problem("lasso", A=A, b=b), points=6)
    assert set(front.points.status) == {"optimal"}
    assert front.F[0, 0] <= 0.01 * (b @ b)


def test_strong_predictors_do_not_end_a_wide_front_before_the_weak_ones():
    rng = np.random.default_rng(0)
    A = sparse.random_array((1500, 4000), density=0.02, rng=rng, data_sampler=rng.standard_normal)
    truth = np.r_[np.full(3, 100), np.ones(30), np.zeros(3967)]
    with pytest.warns(mf.MoframeWarning, match="interpolate"):
        front = mf.solve(
            mf.get_problem("lasso", A=A, b=A @ truth + 0.3 * rng.normal(size=1500)), points=2
        )
    assert front.X[0] == pytest.approx(truth, abs=0.4)


@pytest.mark.filterwarnings("ignore:The front ends")
@pytest.mark.parametrize("shape", [(100, 120), (60, 8)])
def test_huge_counts_do_not_end_a_front_before_the_truth(shape):
    rng = np.random.default_rng(0)
    A = rng.normal(size=shape)
    b = rng.poisson(np.exp(A[:, :3] @ [6, 3, -2]))
    front = mf.solve(mf.get_problem("lasso", A=A, b=b, loss="poisson", intercept=True), points=2)
    assert front.F[0, 0] <= Poisson().value(A[:, :3] @ [6, 3, -2], b).sum()


@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_shares_with_weights_equal_their_trials(model):
    rng = np.random.default_rng(0)
    A, trials = rng.normal(size=(30, 3)), rng.integers(1, 20, 30)
    hits = rng.binomial(trials, special.expit(A @ [2, -1, 0]))
    weights = mf.Weighting([[1, 0], [1, 0.5], [1, 9]])
    grouped, single = (
        mf.solve(mf.get_problem(model, loss="logistic", intercept=True, **data), "path", weights)
        for data in (
            {"A": A, "b": hits / trials, "row_weights": trials},
            {"A": np.r_[A, A], "b": np.arange(60) < 30, "row_weights": np.r_[hits, trials - hits]},
        )
    )
    assert set(grouped.points.status) == {"optimal"}
    assert grouped.points.x == pytest.approx(single.points.x, abs=1e-4)


def test_a_tall_sparse_front_reaches_its_best_fit():
    rng = np.random.default_rng(0)
    A = sparse.random_array((3000, 1100), density=0.01, rng=rng)
    b = A @ np.r_[np.full(5, 30), 0.1 * rng.normal(size=1095)] + 0.01 * rng.normal(size=3000)
    least = np.linalg.lstsq(A.toarray(), b)[1][0]
    assert mf.solve(mf.get_problem("lasso", A=A, b=b), points=2).F[0, 0] == pytest.approx(least)


def test_a_part_cannot_claim_what_is_false():
    class Hasty(Huber):
        def conjugate(self, slope, b):
            return slope * b

    with pytest.raises(mf.PluginError, match="do not agree"):
        mf.solve(mf.get_problem("lasso", A=np.eye(3, 2), b=[1, 2, 3], loss=Hasty()))
    with pytest.raises(TypeError, match="must subclass Loss itself"):
        type("Cubed", (Squared,), {"value": lambda _, fit, b: np.abs(fit - b) ** 3})


def test_a_quantiles_knots_and_its_share_of_the_rows():
    A, b = arrays(DIABETES)
    problem = mf.get_problem("lasso", A=A, b=b, loss="quantile", tau=0.9, intercept=True)
    lambdas, X = moframe_paths.knots(problem)
    F = problem.evaluate(X)
    assert lambdas[:-1] == pytest.approx(-np.diff(F[:, 0]) / np.diff(F[:, 1]), rel=1e-4, abs=1e-4)
    residuals = b - X[:, :1] - X[:, 1:] @ A.T
    assert ((residuals > 1e-7).mean(axis=1) <= 0.1).all()
    assert ((residuals < -1e-7).mean(axis=1) <= 0.9).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b": [1, -2, 3], "loss": "poisson"}, "counts cannot be negative, and the target has -2"),
        (
            {"b": [0, 1, 2], "loss": "logistic"},
            "two classes, as 0 and 1, or shares, and the target has 0, 1 and 2",
        ),
        ({"b": [1, 1, 1], "loss": "logistic"}, "only one class"),
        ({"b": [1, 1, 0], "loss": "logistic", "row_weights": [1, 1, 0]}, "only one class"),
        ({"lower": [0, 2], "upper": 1}, "limits on x2 contradict each other"),
        ({"loss": "quantile", "tau": 1}, "tau must be above 0 and below 1"),
        ({"tau": 0.5}, "'tau' needs the loss 'quantile'"),
        ({"loss": "logistik"}, "did you mean 'logistic'"),
        ({"penalty": "l2"}, "has its own penalty"),
    ],
)
def test_bad_input_gets_one_sentence(options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.get_problem("lasso", **{"A": np.eye(3, 2), "b": [1, 2, 3]} | options)
