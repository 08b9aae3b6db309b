"""Choosing models of classes, counts and quantiles, and of tables with gaps."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn import linear_model, metrics
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import moframe as mf
from moframe_models import LassoFront, LogisticFront, RidgeFront, choose, load_model
from moframe_models.diagnostics import auc, shown_rows
from moframe_models.wording import verdict
from moframe_regression import by_term
from moframe_tables import Table
from references import splits_of

rng = np.random.default_rng(0)
A = rng.normal(size=(200, 4)) * [1, 10, 0.1, 1] + [0, 50, 0, 0]
SIGNAL = A[:, 0] - 0.05 * (A[:, 1] - 50)
YEARS = rng.uniform(0.5, 4, 200)
TABLE = pd.DataFrame(A, columns=list("abcd"))
SICK = rng.random(200) < expit(2 * SIGNAL - 2)
CLAIMS = rng.poisson(YEARS * np.exp(SIGNAL / 2))
AMOUNTS = SIGNAL + rng.normal(size=200)


@pytest.mark.parametrize("loss", ["logistic", "poisson", "quantile"])
def test_held_out_deviances_match_scikit_learn(loss):
    b = {"logistic": SICK, "poisson": CLAIMS, "quantile": AMOUNTS}[loss]
    model, options = ("lasso", {"tau": 0.8}) if loss == "quantile" else ("ridge", {})
    choice = choose(model, A=A, b=b, loss=loss, lambdas=[4.0], folds=3, **options)
    for (error,), (train, test) in zip(choice.validation.errors, splits_of(choice), strict=True):
        Z, lam = StandardScaler().fit(A[train]).transform(A), 4 * len(train) / 200
        if loss == "logistic":
            peer = linear_model.LogisticRegression(C=1 / (2 * lam), tol=1e-10).fit(
                Z[train], b[train]
            )
            expected = 2 * metrics.log_loss(b[test], peer.predict_proba(Z[test]))
        elif loss == "poisson":
            peer = linear_model.PoissonRegressor(alpha=8 / 200, tol=1e-10).fit(Z[train], b[train])
            expected = metrics.mean_poisson_deviance(b[test], peer.predict(Z[test]))
        else:
            peer = linear_model.QuantileRegressor(quantile=0.8, alpha=4 / 200).fit(
                Z[train], b[train]
            )
            expected = metrics.mean_pinball_loss(b[test], peer.predict(Z[test]), alpha=0.8)
        assert error == pytest.approx(expected, rel=1e-5)


def test_folds_are_stratified_and_the_auc_is_scikit_learns():
    choice = choose(A=A, b=np.where(SICK, "ill", "well"), positive="ill", folds=5)
    assert np.ptp([SICK[test].sum() for _, test in splits_of(choice)]) <= 1
    areas = [metrics.roc_auc_score(rows.b, fits) for rows, fits in choice.held_out]
    pairs = [rows.b.sum() * (1 - rows.b).sum() for rows, _ in choice.held_out]
    assert auc(choice.held_out) == pytest.approx(np.average(areas, weights=pairs))
    assert (choice.model.classify(A) == "ill").tolist() == (choice.model.predict(A) > 0.5).tolist()


def test_a_class_of_one_row_costs_only_its_fold():
    with pytest.warns(mf.MoframeWarning, match="Left out 1 of 4"):
        choice = choose(A=A, b=np.arange(200) == 7, folds=4)
    assert len(choice.validation.errors) == 3


@pytest.mark.parametrize(
    ("no", "yes"), [("No", "Yes"), (0, 1), (False, True), (1, 2), ("false", "TRUE")]
)
def test_a_target_of_two_values_gets_the_logistic_loss(moframe, no, yes):
    TABLE.assign(y=[yes if sick else no for sick in SICK]).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y").out
    assert re.search(rf"(?i)for y = {yes}:", out)
    assert bool(re.search(rf"(?i)'?{yes}'? counts as 1", out)) == (str(yes) != "1")
    assert re.search(r"Held-out AUC: 0\.[89]", out)
    assert "Calibration" in Path("results/report.html").read_text("utf-8")
    out = moframe("predict", "results/model.json", "data.csv").out
    written = pd.read_csv("predictions.csv")
    assert written.probability.to_numpy() == pytest.approx(
        choose(A=A, b=SICK).model.predict(A), abs=1e-4
    )
    assert (written.prediction == written.y).tolist() == (
        (written.probability > 0.5) == SICK
    ).tolist()
    assert f"deviance {2 * metrics.log_loss(SICK, written.probability):.4g}" in out


def test_an_exposure_is_an_offset_and_predictions_are_means(tmp_path):
    table = TABLE.assign(years=YEARS, y=CLAIMS)
    options = {"lambdas": [0.0]}
    choose(data=table, target="y", exposure="years", **options).model.save(tmp_path / "model.json")
    peer = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    means = YEARS * peer.fit(A, CLAIMS / YEARS, sample_weight=YEARS).predict(A)
    assert load_model(tmp_path / "model.json").predict(table) == pytest.approx(means, rel=1e-6)
    model = choose(A=A, b=CLAIMS, offset=np.log(YEARS), loss="poisson", **options).model
    assert model.predict(A, exposure=YEARS) == pytest.approx(means, rel=1e-6)
    with pytest.raises(mf.InputError, match="needs an offset"):
        model.predict(A)


@pytest.mark.parametrize("folds", [3, 100])  # compressed, and as rows
def test_a_log_target_predicts_the_mean(folds):
    table = TABLE.assign(y=np.exp(AMOUNTS))
    model = choose(data=table, target="y", log_target=True, lambdas=[0.0], folds=folds).model
    fitted = linear_model.LinearRegression().fit(A, AMOUNTS).predict(A)
    assert model.predict(table) == pytest.approx(np.exp(fitted) * np.exp(AMOUNTS - fitted).mean())


@pytest.mark.parametrize("model", ["lasso", "ridge", "lmp-l1"])
@pytest.mark.parametrize("b", [AMOUNTS, SICK], ids=["amounts", "classes"])
def test_unpenalized_columns_are_in_the_simplest_model(model, b):
    table = TABLE.assign(g=["u", "v", "w", "w"] * 50, y=b)
    choice = choose(model, data=table, target="y", unpenalized="A,g", folds=3)
    simplest = choice.candidates.coefficients[0] * choice.problem.system.units[1:]
    if model == "lmp-l1" and b is SICK:  # the median class
        assert np.abs(simplest[1:4]).max() < 1e-9
    else:
        assert abs(simplest[0]) > 0.5 > 100 * np.abs(simplest[1:4]).max()


@pytest.mark.parametrize("folds", [3, 60])
def test_gaps_are_filled_inside_each_fold(tmp_path, folds):
    gappy = np.where(np.random.default_rng(1).random(A.shape) < 0.2, np.nan, A)
    table = pd.DataFrame(gappy, columns=list("abcd")).assign(y=AMOUNTS)
    choice = choose("ridge", data=table, target="y", missing="fill", lambdas=[9.0], folds=folds)

    def peer(rows):
        ridge = linear_model.Ridge(9 * len(rows) / 200)
        return make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), ridge).fit(
            gappy[rows], AMOUNTS[rows]
        )

    for (error,), (train, test) in zip(choice.validation.errors, splits_of(choice), strict=True):
        assert error == pytest.approx(
            np.mean((peer(train).predict(gappy[test]) - AMOUNTS[test]) ** 2)
        )
    choice.model.save(tmp_path / "model.json")
    predictions = load_model(tmp_path / "model.json").predict(table)
    assert predictions == pytest.approx(peer(np.arange(200)).predict(gappy))


def test_large_counts_keep_their_small_effects():
    Z = (A - A.mean(axis=0)) / A.std(axis=0)
    counts = np.random.default_rng(0).poisson(np.exp(9 + Z @ [1, 0.01, 0.01, 0]))
    for b in (counts, counts * (np.arange(200) != counts.argmin())):
        choice = choose(A=Z, b=b, loss="poisson", rule="min")
        assert choice.notes == []
        assert choice.model.coefficients[:3].tolist() == pytest.approx([1, 0.01, 0.01], abs=3e-3)


def test_an_unpenalized_column_that_separates_is_named():
    pure = np.column_stack([A, SICK & (np.arange(200) < 40)])
    choice = choose(A=pure, b=SICK, unpenalized=np.arange(5) == 4)
    assert "an unpenalized column separates some rows" in choice.notes[-1]
    with pytest.raises(mf.InputError, match="alone separate the classes"):
        choose(A=A, b=A[:, 0] > 0, unpenalized=0)


def test_nfda_gives_exact_zeros_to_a_choice():
    options = {"loss": "quantile", "lower": 0, "lambdas": [500, 20, 1], "folds": 2}
    choice = choose(A=A, b=AMOUNTS, max_variables=1, **options)
    assert (choice.front.solver, choice.candidates.variables[:2].tolist()) == ("nfda", [0, 1])


def test_a_bare_number_is_not_a_percentage():
    model = choose(data=TABLE.assign(a=TABLE.a.map("{}%".format), y=AMOUNTS), target="y").model
    assert model.predict(A) == pytest.approx(choose(A=A, b=AMOUNTS).model.predict(A))
    with pytest.raises(mf.InputError, match="not a number in %"):
        model.predict(TABLE)


def test_missing_is_a_level():
    table = pd.DataFrame({"g": ["u", "v", None] * 20, "y": [1, 2, 7] * 20})
    model = choose(data=table, target="y", missing="fill").model
    assert "g=missing" in model.coefficients
    assert model.predict(table[:3]) == pytest.approx([1, 2, 7])


def test_the_worst_residual_of_a_long_table_is_shown():
    x = np.random.default_rng(0).normal(size=9000)
    table = pd.DataFrame({"x": x, "y": np.where(np.arange(9000) == 1, 500, x + np.cos(99 * x))})
    residuals = shown_rows(choose(data=table, target="y")).residuals
    assert (len(residuals) <= 2100, residuals.max() > 490) == (True, True)


def test_a_model_remembers_how_its_table_was_written(moframe):
    rows = [
        f'"{1000 + 37 * i:,}",{"07030" if i % 2 else "10001"},{i % 7}.5 kg,{i + i % 2 * 3 + i % 7}'
        for i in range(40)
    ]
    Path("data.csv").write_text("\n".join(["x,zip,mass,y", *rows]))
    moframe("regress", "data.csv", "--target", "y", "--missing-values", "ND")
    model = load_model("results/model.json")
    Path("new.csv").write_text('x,zip,mass\n"1,037",7030,2\n')
    assert model.predict("new.csv") == pytest.approx([5.5])
    Path("new.csv").write_text("x,zip,mass\n1037000,07030,2 kg\nND,07030,2 kg\n")
    with pytest.warns(mf.MoframeWarning) as caught:
        model.predict("new.csv")
    assert re.search(
        "'x' is far outside .*1,000 to 2,443.*'x' lacks 1", str([w.message for w in caught])
    )
    with pytest.raises(mf.InputError, match="'2 g', which is not a number in kg"):
        model.predict(pd.DataFrame({"x": [1037], "zip": [7030], "mass": ["2 g"]}))


def test_the_summary_and_predict_give_r_squared(moframe):
    TABLE.assign(y=1e4 * AMOUNTS).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y").out
    assert re.search(r"error: \d{2,3},\d{3},\d{3} .*\nHeld-out R²: 0\.[45]", out)
    out = moframe("predict", "results/model.json", "data.csv").out
    written = pd.read_csv("predictions.csv")
    assert f"R² {metrics.r2_score(written.y, written.prediction):.3f}" in out
    assert json.loads(Path("results/model.json").read_text())["version"] == 3


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (CLAIMS - 1, "--loss poisson", "counts cannot be negative"),
        (["a", "b", "c", "c"] * 50, "", "has 3 classes"),
        (CLAIMS, "--loss logistic", "more than two"),
        ("Yes", "", "has 1 class"),
        (1, "--loss logistic", "only one"),
        (CLAIMS, "--log-target", "no logarithm"),
        (SICK, "--positive maybe", "no class 'maybe'"),
        (CLAIMS, "--loss poisson --exposure a", "not above 0"),
        (CLAIMS, "--loss squared --exposure b", "needs the poisson loss"),
        (CLAIMS, "--unpenalized a,b --max-variables 1", "simplest model has 2 variables"),
        (CLAIMS, "--unpenalized e", "no predictor 'e'"),
        (CLAIMS, "--l1-ratio 0.3", "needs the penalty 'elastic-net'"),
    ],
)
def test_bad_input_gets_one_sentence(moframe, y, options, message):
    TABLE.assign(y=y).to_csv("data.csv", index=False)
    result = moframe("regress", "data.csv", "--target", "y", *options.split())
    assert (result.code, result.err.count("error: ")) == (2, 1)
    assert message in result.err


def test_the_estimators_take_names_labels_and_routed_groups():
    labels = np.where(SICK, "ill", "well")
    classifier = LogisticFront(cv=3, unpenalized=["d"]).fit(TABLE, labels)
    assert classifier.coef_[0, 3] != 0
    assert metrics.roc_auc_score(SICK, classifier.predict_proba(TABLE)[:, 0]) > 0.8
    counts = LassoFront(loss="poisson", cv=3).fit(A, CLAIMS, offset=np.log(YEARS))
    assert counts.predict(A, offset=np.log(YEARS)).sum() == pytest.approx(CLAIMS.sum())
    with sklearn.config_context(enable_metadata_routing=True):
        ridge, groups = RidgeFront(cv=GroupKFold(3)), {"groups": np.arange(200) // 5}
        scores = cross_validate(ridge, A, AMOUNTS, cv=GroupKFold(3), params=groups)
    assert scores["test_score"].min() > 0.2


@pytest.mark.parametrize("given", [dict, pd.Series, lambda limits: pd.Series(limits)[::-1]])
def test_limits_and_factors_go_by_their_labels(given):
    lower = given({"a": -np.inf, "b": 0.0, "c": -np.inf, "d": -np.inf})
    in_order = choose(
        A=A, b=SIGNAL, lower=[-np.inf, 0, -np.inf, -np.inf], penalty_factors=[1, 1, 1, 9]
    )
    table = {"data": TABLE.assign(y=SIGNAL), "target": "y"}
    by_name = choose(**table, lower=lower, penalty_factors=given({"d": 9}))
    assert by_name.model.coefficients["b"] == 0
    assert by_name.candidates.models == pytest.approx(in_order.candidates.models)
    assert LassoFront(lower=lower).fit(TABLE, SIGNAL).coef_[1] == 0
    front = mf.solve(mf.get_problem("lasso", A=TABLE, b=SIGNAL, lower=lower), points=4)
    assert front["b"].min() == 0
    with pytest.raises(mf.InputError, match="no predictor 'e'"):
        choose(**table, upper={"e": 1})


def test_an_estimator_that_had_an_offset_needs_it_again():
    fitted = LassoFront(loss="poisson", cv=3).fit(A, CLAIMS, offset=np.log(YEARS))
    with pytest.raises(mf.InputError, match="fitted with an offset"):
        fitted.predict(A)
    expected = metrics.r2_score(CLAIMS, YEARS * np.exp(A @ fitted.coef_ + fitted.intercept_))
    assert fitted.score(A, CLAIMS, offset=np.log(YEARS)) == pytest.approx(expected)


@pytest.mark.parametrize("target", [CLAIMS, 1 * SICK])
def test_a_copy_of_a_target_with_few_values_is_named(target):
    with pytest.warns(mf.MoframeWarning, match="in step with 'copy'"):
        Table(TABLE.assign(y=target, copy=3 - 2 * target, rare=np.arange(200) == 7), "y")


def test_numbered_classes_are_no_quantity():
    with pytest.raises(mf.InputError, match="has 3 classes"):
        Table(TABLE.assign(y=pd.Categorical(CLAIMS % 3)), "y")


def test_labels_may_be_numbers_levels_or_columns_of_a_sparse_frame():
    years, upper = TABLE.set_axis([2020, 2021, 2022, 2023], axis=1), {2021: 9, 2020: 0}
    for given in (upper, pd.Series(upper)):
        assert choose(A=years, b=SIGNAL, upper=given).model.coefficients["2020"] == 0
        assert mf.solve(mf.get_problem("lasso", A=years, b=SIGNAL, upper=given)).X[:, 0].max() == 0
    with pytest.raises(mf.InputError, match="no predictor 'D'"):
        choose(A=TABLE, b=SIGNAL, upper=pd.Series(1, list("DCBA")))
    limits = by_term({"g=v": 1, "g": 5}, "upper", ["g=u", "g=v", "h"], np.inf)
    assert limits.tolist() == [5, 1, np.inf]
    sparse = TABLE.astype(pd.SparseDtype(float, 0))
    fitted = LassoFront(unpenalized=["d"], lower={"b": 0}, cv=3).fit(sparse, SIGNAL)
    assert (fitted.coef_[1], fitted.coef_[3] != 0) == (0, True)


def test_shares_of_a_table_choose_what_their_trials_would():
    trials = np.random.default_rng(0).integers(1, 9, 200)
    hits = np.random.default_rng(1).binomial(trials, expit(SIGNAL))
    table = TABLE.assign(y=hits / trials, n=trials)
    model = choose(data=table, target="y", weights="n", loss="logistic", lambdas=[0.0]).model
    peer = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    peer.fit(np.r_[A, A], np.arange(400) < 200, sample_weight=np.r_[hits, trials - hits])
    assert model.predict(TABLE) == pytest.approx(peer.predict_proba(A)[:, 1], abs=1e-6)


@pytest.mark.parametrize("form", ["P{}".format, int])
def test_the_summary_gives_the_error_for_new_groups_too(moframe, form):
    patients = np.arange(200) // 8
    y = 3 * np.random.default_rng(0).normal(size=25)[patients] + AMOUNTS / 3
    TABLE.assign(patient_id=list(map(form, patients)), y=y).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y").out
    known, new = map(float, re.findall(r"R²: (-?\d\.\d+)", out))
    assert (known > 0.9, new < 0.1) == (True, True)
    assert "--groups patient_id" in out


def test_that_a_number_is_missing_may_be_what_matters():
    table = TABLE.assign(c=TABLE.c.where(~SICK), y=5.0 * SICK + AMOUNTS / 100)
    model = choose(data=table, target="y", missing="fill").model
    assert model.coefficients["c=missing"] == pytest.approx(5, abs=0.1)
    assert model.predict(table) == pytest.approx(table.y, abs=0.1)


def test_the_summary_counts_the_classes_and_names_what_separates_them(moframe):
    rare = np.arange(200) % 17 == 0
    TABLE.assign(y=SICK).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y", "--max-variables", 2).out
    assert f"{SICK.sum()} rows of 'true' and {200 - SICK.sum()} rows of 'false'" in out
    assert not re.search("too few|are separated", out)
    TABLE.assign(treated=rare & (np.arange(200) < 100), y=1 * rare).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y").out
    assert re.search(
        r"12 rows of 1 and 188 rows of 0.\n.* too few.*\n.*separated by 'treated'", out
    )


def test_a_rare_level_without_events_separates_nothing():
    level = np.minimum(np.arange(200) // 8, 3)
    table = TABLE.assign(region=np.array(list("ABCD"))[level], y=(level == 3) & (A[:, 3] > 1.2))
    assert "separated" not in " ".join(verdict(choose(data=table, target="y", lambdas=[1.0])))


def test_whole_weights_count_as_rows_and_as_trials():
    table = TABLE[:20].assign(y=np.arange(20) % 2, n=50)
    for y, words in ((table.y, "500 rows of 1"), (np.arange(20) % 3 / 50, "19 successes")):
        options = {"target": "y", "weights": "n", "loss": "logistic", "lambdas": [1e3]}
        summary = " ".join(verdict(choose(data=table.assign(y=y), **options)))
        assert words in summary
        assert ("too few" in summary) == ("19" in words)
    with pytest.raises(mf.InputError, match="A positive class belongs"):
        choose(data=table.assign(y=y), positive=0, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "poisson"}, {"model": "elastic-net", "unpenalized": "site"}],
    ids=["compressed", "together", "unpenalized"],
)
def test_a_fold_predicts_a_new_level_as_its_model_would(options):
    site = np.arange(200) // 40
    table = TABLE.assign(site=np.array(list("vwxyz"))[site], y=CLAIMS + 9 * (site % 3 == 1))
    folds = [(np.flatnonzero(site != k), np.flatnonzero(site == k)) for k in range(5)]
    choice = choose(data=table, target="y", folds=folds, **options)
    lam, link = choice.candidates.lambdas[30], np.log if options.get("loss") else np.asarray
    for (train, test), error in zip(folds, choice.validation.errors[:, 30], strict=True):
        model = choose(data=table.iloc[train], target="y", lambdas=[0.8 * lam], **options).model
        with pytest.warns(mf.MoframeWarning, match="site"):
            fits = link(model.predict(table.iloc[test]))
        expected = choice.problem.loss.deviance(fits, table.y[test].to_numpy()).mean()
        assert error == pytest.approx(expected, rel=1e-3)


def test_an_unpenalized_column_that_a_fold_lacks_has_no_effect_there():
    options = {"A": np.c_[A, np.arange(200) == 7], "b": AMOUNTS, "unpenalized": [4]}
    together = choose("elastic-net", **options)
    alone = choose("elastic-net", lambdas=together.candidates.lambdas[[30]], **options)
    assert together.validation.errors[:, [30]] == pytest.approx(alone.validation.errors, rel=1e-4)


def test_each_identifier_gets_its_error_for_new_groups():
    site = np.arange(200) // 8
    table = TABLE.assign(visit_id=np.arange(200) % 8, site_id=site, y=AMOUNTS + 9 * (site % 3))
    groups = choose(data=table, target="y").on_new_groups
    assert groups["visit_id"].explained[0] > 0.9 > 0.1 > groups["site_id"].explained[0]


def test_tiny_rates_keep_their_digits():
    loss = mf.get_part("loss", "poisson")
    assert loss.value(np.array([-40.0]), np.zeros(1)) == pytest.approx(
        np.exp(-40), rel=1e-12, abs=0
    )
    assert choose(A=A, b=1e-12 * CLAIMS, loss="poisson").front.points.solved.all()
