"""Problems of which one call gives all outputs: a Simulation, and vector functions."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moframe as mf
from black_boxes import MATERIALS, assert_same, bracket, logged, simulation, solve


def test_one_call_gives_all_outputs_and_the_front_shows_labels(tmp_path):
    calls = []
    problem = simulation(logged(calls))
    front = mf.solve(problem, max_evaluations=200)
    assert len(calls) == front.evaluations
    assert {tuple(map(type, design.values())) for design in calls} == {(float, int, str)}
    for x, f in zip(front.X, front.F, strict=True):
        outputs = bracket(**problem.unpack(x))
        assert f.tolist() == [outputs["mass"], outputs["life"]]
        assert outputs["stress"] <= 250
    front.save(tmp_path / "front.npz")
    table = mf.load(tmp_path / "front.npz").to_frame()
    pd.testing.assert_frame_equal(table, front.to_frame())
    assert table.material.tolist() == [problem.unpack(x)["material"] for x in front.X]
    assert set(pd.read_csv(io.BytesIO(front.to_csv())).material) <= {"steel", "alu", "'=oak"}


def test_what_the_search_reads():
    problem = simulation(start={"material": "alu"})
    assert problem.unpack(problem.start) == {"width": 10**0.5, "ribs": 3, "material": "alu"}
    assert (problem.choice_labels, problem.log_scaled) == ({2: tuple(MATERIALS)}, {0})


def test_limits_on_any_output():
    problem = simulation(limits={"mass": (2, 30), "stress": (100, 100), "life": (1, None)})
    assert (problem.n_ieq_constr, problem.n_eq_constr) == (3, 1)
    assert problem.evaluate(np.array([[4, 0, 1.0]]))[0] == pytest.approx(
        [10.8, -4, 2 - 10.8, 10.8 - 30, 1 - 4, 25]
    )


def test_options_may_be_any_objects(tmp_path):
    options = [np.sin, (3, 4), None, True, 1]
    seen = []

    def run(way, x):
        seen.append(way)
        return {"a": x, "b": -x}

    variables = {"way": mf.Choice(options), "x": mf.Real(0, 1)}
    problem = mf.Simulation(run, variables, minimize=["a", "b"])
    front = solve(problem, 40, journal=tmp_path / "j")
    assert set(map(id, seen)) == set(map(id, options))
    assert set(map(str, front.to_frame().way)) == {"sin", "(3, 4)", "None", "True", "1"}
    assert_same(solve(problem, 40, journal=tmp_path / "j"), front)
    assert len(seen) == 40 + 5  # the list has changed, so each option is checked


def test_a_missing_output_is_named_and_is_one_failure():
    def run(**design):
        return {k: v for k, v in bracket(**design).items() if k != "life" or design["ribs"] != 2}

    with pytest.warns(mf.MoframeWarning, match="The output 'life' is missing"):
        assert 2 not in solve(simulation(run), 40).X[:, 1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mf.Real(2, 1), "lower bound above"),
        (lambda: mf.Real(0, 1, log=True), "positive, finite bounds"),
        (lambda: mf.Integer(0.5, 3), "whole numbers"),
        (lambda: mf.Choice("steel"), "list of options"),
        (lambda: mf.Choice(["a", "a"]), "'a' twice"),
        (lambda: simulation(variables={"x": (0, 1)}), "Real, Integer or Choice"),
        (lambda: simulation(maximize=["mass"]), "'mass' is named twice"),
        (lambda: simulation(limits={"stress": 250}), r"\(floor, ceiling\)"),
        (lambda: simulation(limits={"stress": (2, 1)}), "No value of 'stress'"),
        (lambda: simulation(start={"widht": 2}), "did you mean 'width'"),
        (lambda: simulation(start={"width": 20}), "'width' is 20.0, outside 1 to 10"),
        (lambda: solve(simulation(None)), "no run function"),
        (lambda: mf.FunctionProblem(sum, 2), "Give n_obj"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(mf.InputError, match=message):
        make()


def test_the_command(moframe):
    Path("model.py").write_text("from black_boxes import simulation\nproblem = simulation()")
    Path("known.csv").write_text("width,ribs,material\n10,6,steel\n")
    arguments = [
        "solve",
        "model.py",
        "--max-evaluations",
        30,
        "--points",
        8,
        "--known",
        "known.csv",
    ]
    result = moframe(*arguments, "--jobs", 2, "--timeout", 60, "--batch", 2, "--journal", "j")
    assert "steel" in result.out
    assert f"{len(pd.read_json('j', lines=True))} evaluations, 0 failed, 0:00:0" in result.err
    assert "would overwrite" in moframe(*arguments, "--journal", "results/front.csv").err


def both(x):
    return np.array([x @ x, (x - 1) @ (x - 1)])


def slopes(x):
    return 2 * np.array([x, x - 1])


@pytest.mark.parametrize("solver", ["auto", "nsga2"])
def test_vectors_cost_and_give_what_their_entries_do(solver):
    calls = []
    vector = mf.FunctionProblem(
        lambda x: calls.append("f") or both(x), 3, n_obj=2, lower=-1, upper=2,
        inequalities=[lambda x: calls.append("g") or x[:2] - 0.7, lambda x: -x[2]],
    )  # fmt: skip
    scalar = mf.FunctionProblem(
        [lambda x: both(x)[0], lambda x: both(x)[1]], 3, lower=-1, upper=2,
        inequalities=[lambda x: x[0] - 0.7, lambda x: x[1] - 0.7, lambda x: -x[2]],
    )  # fmt: skip
    assert not calls
    front = mf.solve(vector, solver, points=10, max_evaluations=300)
    assert calls.count("f") == calls.count("g") == front.evaluations
    assert_same(front, mf.solve(scalar, solver, points=10, max_evaluations=300))
    assert (
        mf.to_pymoo(vector).evaluate(front.X)[1].tolist()
        == scalar.evaluate(front.X)[:, 2:].tolist()
    )


def test_jacobians_prove_a_front_under_vector_constraints():
    options = {"n_obj": 2, "convex": True, "gradients": slopes, "lower": -1, "upper": 2}
    options |= {"inequalities": lambda x: x[:2] - 0.7}
    problem = mf.FunctionProblem(both, 3, inequality_gradients=lambda x: np.eye(3)[:2], **options)
    front = mf.solve(problem, tol=1e-2)
    assert front.error_bound <= 1e-2
    assert front.X[-1] == pytest.approx([0.7, 0.7, 1], abs=1e-3)
    tied = mf.FunctionProblem(both, 3, equalities=[np.diff], **options)
    assert mf.solve(tied, points=4).X[-1] == pytest.approx([0.7] * 3, abs=1e-4)
    with pytest.raises(mf.InputError, match=r"must return shape \(2, 3\)"):
        mf.solve(mf.FunctionProblem(both, 3, **options | {"gradients": lambda x: slopes(x).T}))


def test_lengths_are_learnt_after_failures_and_from_a_journal(tmp_path):
    calls = []

    def limit(x):
        calls.append(x)
        return 1 / 0 if len(calls) < 7 else x[: 2 + (len(calls) == 15)] - 0.7

    problem = mf.FunctionProblem(both, 3, n_obj=2, lower=0, upper=1, inequalities=limit)
    with pytest.warns(mf.MoframeWarning, match="^7 of 24 evaluations failed"):
        fronts = [solve(problem, journal=tmp_path / "j") for _ in range(2)]
    assert_same(*fronts)
    assert len(calls) == 24 + 1  # and a check of the journal, as the list has changed


def test_a_design_that_is_no_design_costs_one_evaluation():
    class Stray(mf.PopulationSolver):
        takes_integers = True

        def evolve(self, problem, task):
            X = np.array([[0.2, 0], [0.7, 1], [0.5, 7]])
            return mf.Population(X[:2], problem.evaluate(X)[:2])

    variables = {"a": mf.Real(0, 1), "m": mf.Choice(["x", "y"])}
    problem = mf.Simulation(lambda a, m: {"c": a, "d": 1 - a}, variables, minimize=["c", "d"])
    with pytest.warns(mf.MoframeWarning, match=r"The first was at x = \["):
        front = mf.solve(problem, Stray())
    assert (len(front), front.failures) == (2, 1)
