"""`moframe regress` and `predict`, from the files that they read to the files that they write."""

import csv
import json
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import moframe as mf
import moframe_models
from references import DIABETES, ROOT, STACKLOSS, arrays, objectives

CLEAN = "a,b,y\n1,2.5,3\n2,1,5\n4,0,4\n3,7,9\n"


def test_the_readme_command(moframe):
    result = moframe("regress", DIABETES, "--target", "progression", "--out", "results")
    assert result.code == 0
    assert "50/50" in result.err
    assert "442 rows, 10 predictors" in result.out
    table = pd.read_csv("results/front.csv")
    predictors = list(pd.read_csv(DIABETES).columns[:-1])
    assert list(table.columns) == ["loss", "penalty", "status", "intercept", *predictors]
    assert len(table) == 50
    A, b = arrays(DIABETES)
    for loss, penalty, _, *x in table.itertuples(index=False):
        assert [loss, penalty] == pytest.approx(objectives(A, b, np.array(x), 2, 1, A.std(axis=0)))
    assert imread("results/front.png").std() > 0


def test_the_options_reach_the_solve(moframe):
    options = "--model lmp-l1 --p 1.5 --solver emlmp --scalarization epsilon-constraint --points 3"
    result = moframe("regress", STACKLOSS, "--target", "stack_loss", *options.split())
    assert "3 models by emlmp" in result.out
    table = pd.read_csv("results/front.csv")
    assert table.penalty[1] == pytest.approx(table.penalty[0] / 2)
    A, b = arrays(STACKLOSS)
    x = table.iloc[1, 3:].to_numpy(float)
    assert table.loss[1] == pytest.approx(objectives(A, b, x, 1.5, 1)[0])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, "", "Cannot read data.csv: no such file"),
        ("", "", "is empty"),
        ("a,y\n", "", "no rows"),
        (CLEAN, "--target Y1", "no column 'Y1'; did you mean 'y'"),
        (CLEAN.replace("2.5", ""), "", "1 of 4 rows of data.csv: 'b' lacks 1 (line 2)"),
        (CLEAN.replace("7", "inf"), "", "line 5 of data.csv, column 'b' holds 'inf'"),
        (CLEAN.replace("2.5", "2,5"), "", "Line 2 of data.csv has 4 cells"),
        (CLEAN.replace("b", "a"), "", "More than one column"),
        (CLEAN, "--rule onese", "did you mean 'one-se'"),
        (CLEAN, "--folds 1", "at least 2"),
        (CLEAN, "--exclude a,b", "no column to predict from"),
        (CLEAN, "--model ridge --max-variables 1", "Ridge keeps every variable"),
        (CLEAN, "--model lmp-l1 --p 3", "p must be between 1 and 2"),
        (CLEAN, "--p 1", "p belongs to the model lmp-l1"),
        (CLEAN, "--model laso", "did you mean 'lasso'"),
        (CLEAN, "--solver emlp", "did you mean 'emlmp'"),
        (CLEAN, "--points 0", "at least 2"),
    ],
)
def test_bad_input_gets_one_sentence_and_loses_nothing(moframe, content, options, message):
    if content is not None:
        Path("data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    Path("results").mkdir()
    Path("results/front.csv").write_text("earlier")
    result = moframe("regress", "data.csv", "--target", "y", *options.split())
    assert result.code == 2
    assert message in result.err
    assert result.err.count("\n") == 1
    assert [path.read_text() for path in Path("results").iterdir()] == ["earlier"]


def test_one_unwritable_file_leaves_the_other_as_it_was(moframe):
    Path("data.csv").write_text(CLEAN)
    Path("results/front.png").mkdir(parents=True)
    Path("results/front.csv").write_text("earlier")
    assert "Cannot write" in moframe("regress", "data.csv", "--target", "y").err
    assert Path("results/front.csv").read_text() == "earlier"
    assert len(list(Path("results").iterdir())) == 2


def test_the_input_is_never_overwritten(moframe):
    Path("front.csv").write_text(CLEAN)
    assert "would overwrite" in moframe("regress", "front.csv", "--target", "y", "--out", ".").err
    assert Path("front.csv").read_text() == CLEAN


def test_the_printed_model_is_the_saved_one(moframe):
    out = moframe("regress", DIABETES, "--target", "progression", "--rule", "bic").out
    assert "Chosen by the rule bic" in out
    assert re.search(r"Held-out mean squared error: 2,9\d\d", out)
    saved = json.loads(Path("results/model.json").read_text())
    used = {c["name"]: c["coefficient"] for c in saved["columns"] if c["coefficient"]}
    assert set(used) == {"bmi", "s5", "bp", "s3", "sex", "s6", "s1"}  # as in Zou et al. (2007)
    assert all(re.search(rf"{name} +{value:.6g} ", out) for name, value in used.items())
    page = Path("results/report.html").read_text("utf-8")
    assert [address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 4


@pytest.fixture
def fitted(moframe):
    """y = 1 + 2·a + 5·(town is Oslo), exactly."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=40), "town": ["Oslo", "Rome", "Bern", "Bern"] * 10})
    table.assign(y=1 + 2 * table.a + 5 * (table.town == "Oslo")).to_csv("data.csv", index=False)
    assert moframe("regress", "data.csv", "--target", "y").code == 0


def test_predict_keeps_the_rows_as_they_are(moframe, fitted):
    Path("new.csv").write_text("note;TOWN;a\n007;Rome;-1,5\n\n=2+2; Oslo ;2\n")
    assert moframe("predict", "results/model.json", "new.csv", "--out", "out.csv").code == 0
    rows = list(csv.reader(Path("out.csv").read_text().splitlines(), delimiter=";"))
    assert rows[0] == ["note", "TOWN", "a", "prediction"]
    assert [row[:3] for row in rows[1:]] == [["007", "Rome", "-1,5"], ["'=2+2", "Oslo ", "2"]]
    assert [float(row[3].replace(",", ".")) for row in rows[1:]] == pytest.approx([-2, 10])


@pytest.mark.filterwarnings("always::moframe.MoframeWarning")
def test_predict_reports_unseen_categories_and_gaps(moframe, fitted):
    Path("new.csv").write_text("a,town\n0,Lima\n,Oslo\n1,Bern\n")
    errors = moframe("predict", "results/model.json", "new.csv").err
    assert "'town' holds 'Lima', which training did not see, in 1 row (line 2)" in errors
    assert "'a' lacks 1 (line 3)" in errors
    predictions = pd.read_csv("predictions.csv").prediction.tolist()
    assert predictions == pytest.approx([1 + 5 / 4, np.nan, 3], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("town\nOslo\n", "results/model.json new.csv", "no column 'a'"),
        ("a,town\n1,Oslo\nx,Oslo\n", "results/model.json new.csv", "line 3 of new.csv, column 'a'"),
        ("a,town,prediction\n1,Oslo,2\n", "results/model.json new.csv", "already has a column"),
        ("a,town\n1,Oslo\n", "results/model.json new.csv --out ./new.csv", "would overwrite"),
        ("a,town\n1,Oslo\n", "new.csv new.csv", "is not a model's file"),
        ('{"format": "moframe-model", "version": 99}', "new.csv data.csv", "upgrade moframe"),
    ],
)
def test_a_failed_prediction_loses_nothing(moframe, fitted, text, arguments, message):
    Path("new.csv").write_text(text)
    Path("predictions.csv").write_text("earlier")
    assert message in moframe("predict", *arguments.split()).err
    assert (Path("predictions.csv").read_text(), Path("new.csv").read_text()) == ("earlier", text)


def test_predict_reads_a_file_as_regress_did(moframe):
    """Only the columns that the model does not use show that 4.320 is thousands."""
    prices = [4320, 1950, 2875, 1100, 3333, 2120]
    rows = [f"{p // 1000}.{p % 1000:03}\t0,5\t{p // 100},{p % 100:02}\n" for p in prices]
    Path("data.tsv").write_text("price\tnoise\ty\n" + "".join(rows))
    moframe("regress", "data.tsv", "--target", "y")
    model = moframe_models.load_model("results/model.json")
    assert model.predict("data.tsv") == pytest.approx(np.divide(prices, 100))
    Path("new.csv").write_text("price\n4.320\n")
    assert "--decimal" in moframe("predict", "results/model.json", "new.csv").err


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
def test_an_empty_row_keeps_its_place(moframe):
    Path("data.csv").write_text("x,y\n1,2\n2,4\n4,8\n5,10\n")
    moframe("regress", "data.csv", "--target", "y")
    pd.DataFrame({"x": [1, np.nan, 3]}).to_csv("new.csv", index=False)
    moframe("predict", "results/model.json", "new.csv")
    predictions = pd.read_csv("predictions.csv").prediction.tolist()
    assert predictions == pytest.approx([2, np.nan, 6], nan_ok=True)


def test_a_model_of_format_version_1_opens():
    model = moframe_models.load_model(ROOT / "tests/data/model-v1.json")
    table = pd.DataFrame({"town": ["Oslo", "Bern", "Lima"], "a": [1, 2, 0]})
    with pytest.warns(mf.MoframeWarning, match="Lima"):
        assert model.predict(table).tolist() == [8, 5, 2.25]


def test_a_model_of_format_version_2_opens():
    model = moframe_models.load_model(ROOT / "tests/data/model-v2.json")
    table = pd.DataFrame({"a": [None, 2], "wait": ["1:30", "1:30:30"], "town": ["Bern", "Oslo"]})
    assert model.predict(table) == pytest.approx([6.44194823, 8.68852699])


def test_names_stay_text(moframe):
    names = ["<script>", "=1+1", "$x_1$", "[red]\x1b[2J", "_a"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 5)), columns=names)
    table.assign(**{"$\\y$<b>": table.sum(axis=1)}).to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "$\\y$<b>").out
    assert all(name in out for name in [*names[:3], r"[red]\x1b[2J"])
    assert moframe("predict", "results/model.json", "data.csv").code == 0
    for written in ("results/front.csv", "predictions.csv"):
        assert "'=1+1" in pd.read_csv(written).columns
    page = Path("results/report.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|\x1b", page)
    pictures = [b64decode(text) for text in re.findall(r'base64,([^"]*)', page)]
    labels = {text.strip() for svg in pictures for text in ElementTree.fromstring(svg).itertext()}
    assert {*names[:3], "_a"} <= labels


@pytest.mark.parametrize("options", ["", "--log-target", "--loss quantile", "--missing fill"])
def test_any_point_of_the_stored_front_is_the_model_of_its_lambda(moframe, options):
    """The predictors' names are those of the front's own columns."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["error", "intercept"])
    table["lambda"] = rng.choice(["Oslo", "Rome", "Bern"], 60)
    table["y"] = np.exp(table.error / 2 + (table["lambda"] == "Oslo") + rng.normal(size=60) / 3)
    table.loc[::7, "error"] = np.nan if "fill" in options else 0
    table.to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", "--target", "y", *options.split()).out
    front, chosen = mf.load("results/front.npz"), moframe_models.load_model("results/model.json")
    number = int(re.search(r"is point (\d+) of front.html", out)[1])
    assert chosen.at(front[number - 1]).predict(table) == pytest.approx(chosen.predict(table))
    page = Path("results/front.html").read_text("utf-8")
    assert "explained" in page
    assert int(re.search(r'"chosen": ?(\d+)', page)[1]) == number - 1
    least = int(re.search(r"(?m)^min +(\d+)", out)[1])
    assert front[least - 1]["error"] == pytest.approx(front["error"].min())

    point = front[len(front) // 3]
    given = {"--log-target": {"log_target": True}, "--loss quantile": {"loss": "quantile"}}
    reading = given.get(options, {"missing": "fill"} if options else {})
    alone = moframe_models.choose(data=table, target="y", lambdas=[point["lambda"]], **reading)
    assert point["variables"] == alone.to_frame().variables[0]
    assert point["error"] == pytest.approx(alone.model.facts["error"], rel=1e-4)
    model = chosen.at(point)
    assert model.facts["error"] == point["error"]
    assert model.coefficients.to_dict() == pytest.approx(alone.model.coefficients.to_dict())
    moframe("predict", "results/model.json", "data.csv", "--point", point.row + 1)
    predictions = pd.read_csv("predictions.csv").prediction
    assert list(predictions) == pytest.approx(alone.model.predict(table))


def test_a_point_of_another_front_gives_no_model(moframe, fitted):
    predict = "predict", "results/model.json", "data.csv", "--point"
    assert "--point must be from 1 to" in moframe(*predict, 0).err
    moframe_models.choose("ridge", data="data.csv", target="y").front.save("results/front.npz")
    assert "not chosen from the front" in moframe(*predict, 1).err
    other = moframe_models.choose(data=STACKLOSS, target="stack_loss")
    logarithms = moframe_models.choose(data=STACKLOSS, target="stack_loss", log_target=True)
    with pytest.raises(mf.InputError, match="no point of the front"):
        other.model.at(logarithms.front[0])
    with pytest.raises(mf.InputError, match="no point of the front"):
        moframe_models.load_model("results/model.json").at(other.front[0])
    for row in (other.front.points[0], 3):
        with pytest.raises(mf.InputError, match=r"choice\.point\(row\)"):
            other.model.at(row)


@pytest.mark.parametrize("model", ["lasso", "lmp-l1"])
def test_each_row_of_the_candidates_has_its_point(model):
    """Many λ of least moduli give the same model."""
    choice = moframe_models.choose(model, data=STACKLOSS, target="stack_loss")
    for row, candidate in choice.to_frame().iterrows():
        assert choice.point(row).f == pytest.approx([candidate.loss, candidate.penalty])
    least = moframe_models.choose(model, data=STACKLOSS, target="stack_loss", rule="min").model
    assert choice.model.at(choice.point(choice.picks["min"])).columns == least.columns


def test_the_printed_formula_gives_the_predictions(moframe):
    options = "--target stack_loss --log-target --rule min --offset shift"
    table = pd.read_csv(STACKLOSS).assign(shift=np.resize([0.1, 0, 0.2], 21))
    table.to_csv("data.csv", index=False)
    out = moframe("regress", "data.csv", *options.split()).out
    sentence = re.search(r"The terms and 'shift' add up .* times ([\d.]+) predicts the mean", out)
    assert sentence[1] in Path("results/report.html").read_text("utf-8")
    model = moframe_models.load_model("results/model.json")
    terms = model.intercept + table[model.coefficients.index] @ model.coefficients + table["shift"]
    assert model.predict(table) == pytest.approx(float(sentence[1]) * np.exp(terms), rel=1e-5)
