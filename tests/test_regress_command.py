"""`moframe regress`, from the file that it reads to the files that it writes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import moframe as mf
from references import DIABETES, STACKLOSS, arrays, objectives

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
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\n" + CLEAN.replace("\n", ",\n,,,\n"),
        '"","a","b","y"\n"1",1,2.5,3\n"2",2,1,5\n"3",4,0,4\n"4",3,7,9\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "data.csv").write_bytes(text.encode())
    problem = mf.get_problem("ridge", data=tmp_path / "data.csv", target="y")
    expected = np.linalg.lstsq([[1, 1, 2.5], [1, 2, 1], [1, 4, 0], [1, 3, 7]], [3, 5, 4, 9])[0]
    assert problem.variable_names == ("intercept", "a", "b")
    assert problem.end_point(0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, "", "Cannot read data.csv: no such file"),
        ("", "", "is empty"),
        ("a,y\n", "", "no rows"),
        (CLEAN, "--target Y1", "no column 'Y1'; did you mean 'y'"),
        (CLEAN.replace("2.5", ""), "", "line 2 of data.csv, column 'b' is missing a value"),
        (CLEAN.replace("7", "inf"), "", "line 5 of data.csv, column 'b' holds 'inf'"),
        (CLEAN.replace("2.5", "2,5"), "", "Line 2 of data.csv has 4 cell(s)"),
        (CLEAN.replace("b", "a"), "", "More than one column"),
        (CLEAN.encode("utf-16"), "", "UTF-8"),
        (CLEAN, "--model lmp-l1 --p 3", "p must be between 1 and 2"),
        (CLEAN, "--p 1", "--p belongs to --model lmp-l1"),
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


def test_names_stay_text(moframe):
    Path("data.csv").write_text(CLEAN.replace("a,b,y", "=1+1,[red]\x1b[2J,$\\y$"))
    result = moframe("regress", "data.csv", "--target", "$\\y$")
    assert r"[red]\x1b[2J" in result.out
    assert "'=1+1" in pd.read_csv("results/front.csv").columns
