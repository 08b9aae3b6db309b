"""Choosing a model, against scikit-learn on the same folds and against the definitions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Lasso, LassoCV, QuantileRegressor, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import moframe as mf
from moframe_models import (
    ElasticNetFront,
    LassoFront,
    LMPFront,
    LogisticFront,
    RidgeFront,
    choose,
    load_model,
)
from moframe_tables import sources
from references import DIABETES, HARD_CASES, arrays, splits_of

PEERS = {  # for λ per unit of weight, and the training rows' weight
    "lasso": lambda lam, _: Lasso(lam / 2, tol=1e-13, max_iter=10**6),
    "ridge": lambda lam, weight: Ridge(lam * weight),
    "lmp-l1": lambda lam, _: QuantileRegressor(alpha=lam / 2),
}


def draw(m, n, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    A = (rng.normal(size=(m, n)) + rng.normal(size=(m, 1))) * rng.uniform(0.5, 3, n) + 5
    return A, A[:, :3] @ [3, -2, 1] + 7 + noise * rng.normal(size=m)


@pytest.mark.parametrize("model", PEERS)
@pytest.mark.parametrize("shape", [(120, 6), (25, 30)])
@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)])
def test_held_out_errors_match_scikit_learn(model, shape, cv):
    A, b = draw(*shape)
    weights, lambdas = np.random.default_rng(1).uniform(0.2, 2, len(b)), np.array([60, 9, 2.0])
    choice = choose(model, A=A, b=b, weights=weights, lambdas=lambdas, folds=cv.split(A))
    for errors, (train, test) in zip(choice.validation.errors, cv.split(A), strict=True):
        scaled = StandardScaler().fit(A[train], sample_weight=weights[train]).transform(A)
        for error, lam in zip(errors, lambdas / weights.sum(), strict=True):
            peer = PEERS[model](lam, weights[train].sum())
            peer.fit(scaled[train], b[train], sample_weight=weights[train])
            losses = np.abs(peer.predict(scaled[test]) - b[test]) ** (1 + (model != "lmp-l1"))
            assert error == pytest.approx(np.average(losses, weights=weights[test]), rel=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_minimum_is_that_of_lasso_cv(intercept, form):
    A, b = draw(200, 12, noise=4)
    cv = KFold(5, shuffle=True, random_state=0)
    peer = LassoCV(cv=cv, tol=1e-13, max_iter=10**6, fit_intercept=intercept).fit(A, b)
    ours = LassoFront(
        rule="min", cv=cv, lambdas=400 * peer.alphas_, standardize=False, fit_intercept=intercept
    ).fit(form(A), b)
    assert pytest.approx(peer.mse_path_, rel=1e-6) == ours.fold_errors_.T
    assert ours.lambda_ == pytest.approx(400 * peer.alpha_)
    assert ours.predict(A) == pytest.approx(peer.predict(A), abs=1e-6)


def test_one_typo_in_the_target_does_not_give_a_constant_model():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    y = np.where(np.arange(3000) == 1, 500, 2 * x + noise)
    choice = choose("lasso", A=x[:, None], b=y)
    assert choice.candidates.coefficients[choice.picks["one-se"]] == [0]
    assert choice.candidates.coefficients[choice.index] == pytest.approx([2], abs=0.6)


@pytest.mark.parametrize("model", ["lasso", "ridge"])
def test_the_rules_follow_their_definitions(model):
    A, b = draw(100, 8, noise=3)
    choice = choose(model, A=A, b=b)
    lambdas, X, errors = choice.candidates.lambdas, choice.front.points.x, choice.validation.errors
    mean, se = errors.mean(axis=0), errors.std(axis=0, ddof=1) / 10**0.5
    assert choice.picks["min"] == mean.argmin()
    near = mean <= (mean + se)[mean.argmin()]
    assert lambdas[choice.picks["one-se"]] == lambdas[near].max()
    behind = errors - errors[:, [mean.argmin()]]
    level = behind.mean(axis=0) <= 2 * behind.std(axis=0, ddof=1) / 10**0.5
    assert choice.model.facts["lambda"] == lambdas[near & level].max()
    assert lambdas[choice.picks["one-se"]] > lambdas[choice.picks["min"]]

    Z = (A - A.mean(axis=0)) / A.std(axis=0)
    hats = [np.trace(Z @ np.linalg.solve(Z.T @ Z + lam * np.eye(8), Z.T)) for lam in lambdas]
    freedom = 1 + np.array(hats if model == "ridge" else (X[:, 1:] != 0).sum(axis=1))
    fit = 100 * np.log(((X[:, :1] + X[:, 1:] @ A.T - b) ** 2).mean(axis=1))
    assert choice.picks["aic"] == (fit + 2 * freedom).argmin()
    assert choice.to_frame().bic.to_numpy() == pytest.approx(fit + np.log(100) * freedom)
    dense = mf.solve(choice.problem, points=1000)
    assert choice.front.points.f[choice.picks["knee"]] == pytest.approx(dense.select().f, rel=1e-2)


@pytest.mark.parametrize("most", range(6))
def test_at_most_k_variables_reaches_the_published_knots(most):
    choice = choose(data=DIABETES, target="progression", rule="min", max_variables=most)
    coefficients, order = choice.model.coefficients, ["bmi", "s5", "bp", "s3", "sex", "s6"]
    assert set(coefficients[coefficients != 0].index) == set(order[:most])
    A, b = arrays(DIABETES)  # the next variable is about to enter
    pulls = 2 * np.abs((b - choice.model.predict(A)) @ A / A.std(axis=0))
    next_pull = pulls[coefficients.index.get_loc(order[most])]
    assert next_pull == pytest.approx(choice.model.facts["lambda"], rel=1e-3)


def test_the_candidates_reach_a_minimum_at_a_tiny_lambda():
    """Smooth spectra, in which the signal is a faint difference between neighbours."""
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 60)
    scores = rng.normal(size=(50, 6))
    A = scores * 0.1 ** np.arange(6) @ np.cos(np.outer(np.arange(6), 3 * x))
    A += 1e-8 * rng.normal(size=A.shape)
    for model in ("lasso", "ridge"):
        assert (
            choose(model, A=A, b=scores[:, 5] + 0.1 * rng.normal(size=50)).model.facts["error"]
            < 0.05
        )


def test_information_criteria_do_not_interpolate_wide_data():
    A, b = draw(40, 200)
    choice = choose(A=A, b=b, rule="aic")
    assert 3 <= np.count_nonzero(choice.model.coefficients) < 20


@pytest.mark.parametrize("seed", range(3))
def test_least_moduli_find_the_truth_among_gross_outliers(seed):
    A, b = draw(300, 10, seed, noise=0.1)
    b[np.random.default_rng(seed).permutation(300)[:60]] += 1000
    truth = np.r_[3, -2, 1, np.zeros(7)]
    assert np.abs(LMPFront().fit(A, b).coef_ - truth).max() < 0.05
    assert np.abs(LassoFront(rule="min").fit(A, b).coef_ - truth).max() > 1


def test_p_is_chosen_by_the_tails_of_the_noise():
    rng, (A, b) = np.random.default_rng(0), draw(150, 20, noise=0)
    assert choose("lmp-l1", A=A, b=b + rng.standard_cauchy(150), p="auto", folds=5).problem.p < 1.5
    assert choose("lmp-l1", A=A, b=b + rng.uniform(-1, 1, 150), p="auto", folds=5).problem.p > 1.5


def test_folds_are_seeded_and_jobs_change_nothing():
    A, b = draw(300, 5)
    first, again, other = (choose(A=A, b=b, seed=s, jobs=j) for s, j in [(1, 1), (1, 3), (2, 1)])
    assert (first.validation.errors == again.validation.errors).all()
    assert (first.validation.errors != other.validation.errors).any()
    assert sorted(np.concatenate([test for _, test in splits_of(first)])) == list(range(300))


def test_groups_stay_whole_and_time_runs_forwards():
    rng, (A, b) = np.random.default_rng(0), draw(90, 3)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(20, size=90), "D")
    table = pd.DataFrame(A).assign(y=b, day=days)
    for given in ({"data": table, "target": "y"}, {"A": A, "b": b}):
        key = "day" if "data" in given else days
        grouped, timed = (
            splits_of(choose(**given, folds=4, **{k: key})) for k in ("groups", "time")
        )
        assert len(grouped) == len(timed) == 4
        assert all(set(days[train]).isdisjoint(days[test]) for train, test in grouped)
        assert max(len(test) for _, test in grouped) <= 25
        assert all(days[train].max() < days[test].min() for train, test in timed)
    for train, test in splits_of(choose(A=A, b=b, ordered=True)):
        assert [*train, *test] == list(range(len(train) + len(test)))


@pytest.mark.parametrize("model", PEERS)
@pytest.mark.parametrize("path", HARD_CASES, ids=lambda p: p.stem)
def test_awkward_tables_get_a_model_no_worse_than_a_constant(model, path):
    table = pd.read_csv(path)
    choice = choose(
        model, data=path, target=table.columns[-1], loss=None if model == "lmp-l1" else "squared"
    )
    b, p = table.iloc[:, -1].to_numpy(), choice.problem.p
    constant = np.sum(np.abs(b - (b.mean() if p == 2 else np.median(b))) ** p)
    assert np.sum(np.abs(choice.model.predict(table) - b) ** p) <= constant * (1 + 1e-9)


def test_a_saved_model_predicts_exactly_the_same(tmp_path):
    A, b = draw(60, 4)
    table = pd.DataFrame(A, columns=list("abcd")).assign(e=list("uvw") * 20, y=b + [0, 4, 9] * 20)
    model = choose("ridge", data=table, target="y", rule="min").model
    model.save(tmp_path / "model.json")
    table[table.columns[::-1]].to_csv(tmp_path / "new.csv")
    predictions = load_model(tmp_path / "model.json").predict(tmp_path / "new.csv")
    assert (predictions == model.predict(table)).all()
    encode = make_column_transformer((OneHotEncoder(), ["e"]), ("passthrough", list("abcd")))
    peer = make_pipeline(
        encode, StandardScaler(), Ridge(model.facts["lambda"], solver="lsqr", tol=0)
    )
    assert predictions == pytest.approx(peer.fit(table, table.y).predict(table))


@pytest.mark.parametrize("model", ["lasso", "ridge"])
@pytest.mark.parametrize("form", ["csv", "parquet", "dask"])
def test_a_table_in_pieces_agrees_with_the_rows_in_memory(tmp_path, monkeypatch, model, form):
    """With a large offset, units of 1e±6, near dependence, and a level that comes late."""
    monkeypatch.setattr(sources, "PIECE", 1)
    rng, (A, b) = np.random.default_rng(0), draw(2100, 5)
    A[:, 4] = A[:, 0] + 1e-4 * rng.normal(size=2100)
    A = A * [1, 1e6, 1e-6, 1, 1] + [0, 0, 0, 1e7, 0]
    late, weights = np.arange(2100) > 1900, rng.uniform(0.5, 2, 2100)
    table = pd.DataFrame(A, columns=list("abcde")).assign(
        f=np.where(late, "v", "u"), w=weights, y=b
    )
    if form == "dask":
        data = dd.from_pandas(table, npartitions=7)
    else:
        getattr(table, f"to_{form}")(data := tmp_path / f"data.{form}")
    lambdas, A = [1e4, 30, 0.1], np.column_stack([A, late])
    choice = choose(model, data=data, target="y", weights="w", folds=3, lambdas=lambdas)
    in_memory = choose(model, A=A, b=b, weights=weights, folds=3, lambdas=lambdas)
    assert choice.validation.errors == pytest.approx(in_memory.validation.errors, rel=1e-8)
    rows = mf.get_problem(model, A=A, b=b, row_weights=weights, intercept=True, standardize=True)
    X = mf.solve(rows, scalarization=mf.Weighting([[1, lam] for lam in lambdas])).points.x
    assert choice.front.points.x[:, 1:] * A.std(0) == pytest.approx(X[:, 1:] * A.std(0), abs=1e-6)


@parametrize_with_checks(
    [
        *(
            kind(cv=3)
            for kind in (RidgeFront, LassoFront, LMPFront, ElasticNetFront, LogisticFront)
        ),
        *(LassoFront(cv=3, loss=loss) for loss in ("poisson", "quantile")),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_one_sample_weight_stands_for_every_row():
    A, b = draw(30, 3)
    one, each = (RidgeFront(cv=3).fit(A, b, sample_weight=w) for w in (2, [2] * 30))
    assert one.coef_.tolist() == each.coef_.tolist()


def test_in_a_pipeline_and_a_grid_search():
    A, b = draw(80, 5)
    pipeline = make_pipeline(StandardScaler(), LassoFront(cv=3))
    search = GridSearchCV(pipeline, {"lassofront__max_variables": [1, 3]}, cv=3).fit(A, b)
    assert np.flatnonzero(search.best_estimator_[-1].coef_).tolist() == [0, 1, 2]
    assert search.score(A, b) > 0.9
    grouped = RidgeFront(cv=GroupKFold(4)).fit(A, b, groups=np.arange(80) // 5)
    assert len(grouped.fold_errors_) == 4
    assert len(grouped.front_) > 50


def outcomes(loss, A, rng):
    signal = (A[:, :3] - A[:, :3].mean(axis=0)) / A[:, :3].std(axis=0) @ [0.9, -0.7, 0.4]
    if loss == "logistic":
        return 1.0 * (rng.logistic(size=len(A)) < 2 * signal)
    return rng.poisson(np.exp(signal)) if loss == "poisson" else signal + rng.normal(size=len(A))


@pytest.mark.parametrize(
    ("model", "loss", "shape", "options"),
    [
        ("lasso", "logistic", (150, 8), {}),
        ("ridge", "logistic", (150, 8), {"unpenalized": [1, 4]}),
        ("lasso", "poisson", (150, 8), {"lower": 0, "upper": 0.2, "standardize": False}),
        ("elastic-net", "poisson", (150, 8), {"offset": np.cos(range(150)), "ordered": True}),
        ("elastic-net", "squared", (150, 8), {}),
        ("elastic-net", "squared", (30, 8), {"offset": np.cos(range(30))}),
        ("lasso", "squared", (150, 8), {"upper": 0.1}),
        ("lasso", "logistic", (60, 1700), {}),
        ("elastic-net", "squared", (60, 1700), {"lower": 0}),
    ],
)
def test_folds_that_go_together_match_proved_ones(model, loss, shape, options):
    """With weights, and indicators of all levels of a category, of which one is rare."""
    rng, (A, _) = np.random.default_rng(0), draw(*shape)
    A[:, 5:8] = np.minimum(np.arange(len(A)) % 29, 2)[:, None] == [0, 1, 2]
    b, weights = outcomes(loss, A, rng), rng.uniform(0.5, 2, len(A))
    choice = choose(model, A=A, b=b, loss=loss, weights=weights, folds=4, **options)
    assert choice.candidates.known is not None
    check_against_proved_folds(choice, A, b, weights, options.get("offset", 0 * weights))


def test_a_fold_is_judged_by_itself_where_the_whole_data_overshoots():
    """A steep column without a penalty makes Newton's first steps swing wildly."""
    for seed in range(15, 20):
        rng = np.random.default_rng(seed)
        A = rng.normal(size=(25, 1)) + rng.normal(size=(25, 3)) / 10
        b, weights = rng.poisson(np.exp(2.5 * A[:, 0])), rng.uniform(0.1, 5, 25)
        options = {"weights": weights, "lower": 0, "unpenalized": [0], "folds": 5}
        choice = choose("elastic-net", A=A, b=b, loss="poisson", **options)
        check_against_proved_folds(choice, A, b, weights, 0 * weights, rel=1e-3)


def check_against_proved_folds(choice, A, b, weights, offset, rel=1e-4):
    assert set(choice.front.points.status) == {"optimal"}
    lambdas, expected = choice.candidates.lambdas[::7], []
    for train, test in splits_of(choice):
        rows = {"A": A[train], "b": b[train], "row_weights": weights[train]}
        scaled = [[1, lam * weights[train].sum() / weights.sum()] for lam in lambdas]
        problem = choice.recipe.pose(**rows, offset=offset[train])
        X = mf.solve(problem, scalarization=mf.Weighting(scaled)).points.x
        errors = problem.loss.deviance(X[:, :1] + X[:, 1:] @ A[test].T + offset[test], b[test])
        expected.append(errors @ weights[test])
    tested = sum(weights[test].sum() for _, test in splits_of(choice))
    assert choice.validation.mean[::7] == pytest.approx(np.sum(expected, 0) / tested, rel=rel)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_candidates_go_on_while_the_held_out_error_falls(form):
    """Three predictors explain 99.99% of the target, and twenty more are worth having."""
    rng = np.random.default_rng(0)
    A = rng.normal(size=(300, 800)) * (rng.random((300, 800)) < 0.3)
    truth = np.r_[np.full(3, 300), np.ones(20), np.zeros(777)]
    choice = choose(A=form(A), b=A @ truth + 0.1 * rng.normal(size=300), folds=3, rule="min")
    assert choice.model.coefficients.to_numpy() == pytest.approx(truth, abs=0.1)
    assert choice.index < len(choice.candidates.lambdas) - 3


def test_wide_candidates_cross_a_plateau():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 2000)
    scores = rng.normal(size=(60, 5))
    A = scores * 0.1 ** np.arange(5) @ np.cos(np.outer(np.arange(5), 3 * x))
    A += 1e-8 * rng.normal(size=A.shape)
    choice = choose(A=A, b=scores[:, 4] + 0.1 * rng.normal(size=60), folds=5)
    assert choice.model.facts["error"] < 0.05


def test_rows_and_columns_by_name_are_predicted_like_a_frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=40), "town": rng.choice(["Oslo", "Rome"], 40)})
    model = choose(data=table.assign(y=table.x + (table.town == "Oslo")), target="y").model
    expected = model.predict(table[:3])
    for row in (table.iloc[0], table.iloc[0].to_dict()):
        assert model.predict(row) == pytest.approx(expected[:1])
    for rows in (table[:3].to_dict("records"), table[:3].to_dict("list")):
        assert model.predict(rows) == pytest.approx(expected)
    with pytest.raises(mf.InputError, match="of one length"):
        model.predict({"x": [1, 2], "town": ["Oslo"]})


def test_slips_in_a_call_are_named():
    A = pd.DataFrame({"x": [1.0, 2, 4, 8], "town": ["Oslo", "Rome"] * 2})
    b = pd.Series([1.0, 2, 3, 5], name="price")
    with pytest.raises(mf.InputError, match="did you mean 'max_variables'"):
        choose(A=A[["x"]], b=b, max_variable=1)
    with pytest.raises(mf.InputError, match="'data', 'target', 'A', 'b'"):
        choose(X=A[["x"]], y=b)
    with pytest.raises(mf.InputError, match="'town' does not; give the frame as data"):
        choose(A=A, b=b)
    assert choose(A=A[["x"]], b=b).model.target == "price"
