"""`moframe solve`, and the example scripts."""

import runpy
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from matplotlib.image import imread

import moframe as mf
from references import ROOT


def test_the_summary_of_a_noisy_front_gives_its_errors(moframe):
    Path("lab.py").write_text(
        "import random, moframe as mf\n"
        "draw = random.Random(0).gauss\n"
        "run = lambda x: {'cost': x, 'wear': 1 - x + draw(0, 0.05)}\n"
        "problem = mf.Simulation(run, {'x': mf.Real(0, 1)}, minimize=['cost', 'wear'])\n"
    )
    result = moframe("solve", "lab.py", "--max-evaluations", 30)
    assert "estimated points by search" in result.out
    assert f" ± {mf.load('results/front.npz').standard_errors[0, 1]:.2g} " in result.out


def test_a_problem_from_pymoo(moframe):
    result = moframe(
        "solve", "pymoo:zdt1", "--option", "n_var=3", "--max-evaluations", 1500, "--points", 8
    )
    assert "8 points by search" in result.out
    assert "partial" not in result.out
    assert "minimize f1, minimize f2" in result.out
    table = pd.read_csv("results/front.csv")
    assert list(table.columns) == ["f1", "f2", "status", "x1", "x2", "x3"]
    assert table.f2.tolist() == pytest.approx((1 - table.f1**0.5).tolist(), abs=1e-3)
    assert mf.load("results/front.npz").ending == "max_evaluations"


def test_a_problem_from_a_file(moframe):
    result = moframe("solve", f"{ROOT}/examples/three_towns.py:problem", "--tol", 0.1)
    assert "Proved to be within" in result.out
    assert mf.load("results/front.npz").error_bound <= 0.1
    assert imread("results/front.png").std() > 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pymoo:nothing", "pymoo cannot make the problem 'nothing'"),
        ("missing.py:problem", "no file missing.py"),
        ("model.py:problm", "did you mean 'problem'"),
        ("model.py", "gurobipy model, or an MPS or LP file, not a int"),
        ("model.py:faulty", "model.py, line 3, raised ZeroDivisionError"),
        ("welded_beam", "There is no problem 'welded_beam'"),
    ],
)
def test_bad_input_gets_one_sentence(moframe, spec, message):
    Path("model.py").write_text("problem = 1\ndef faulty():\n    return 1 / 0\n")
    result = moframe("solve", spec)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_the_examples_run(script, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    front = runpy.run_path(str(script), run_name="__main__")["front"]
    assert len(front) > 10
    assert imread(f"{script.stem}.png").std() > 0
