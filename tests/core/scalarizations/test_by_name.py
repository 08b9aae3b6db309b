"""Weights and bounds by the objectives' names, for every kind of problem."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

import moframe as mf
from references import DIABETES, arrays

NAMES, SENSES = ["gain", "power", "bandwidth"], [True, False, True]


def amplifier(current, load):
    return {"gain": 10 * current * load, "power": current + load / 10, "bandwidth": current / load}


def simulation(run=amplifier, current=None, load=None):
    variables = {"current": current or mf.Real(0.1, 9), "load": load or mf.Real(0.1, 9)}
    return mf.Simulation(run, variables, minimize=["power"], maximize=["gain", "bandwidth"])


WISH = mf.EpsilonConstraint({"gain": 40, "bandwidth": 4})  # both bind, at current 4 and load 1


def test_the_least_power_for_a_gain_and_a_bandwidth():
    (point,) = mf.solve(simulation(), scalarization=WISH)
    assert point.design == pytest.approx({"current": 4, "load": 1}, abs=1e-5)


@pytest.mark.parametrize("budget", [None, 200])
def test_with_integers_and_choices_it_equals_enumeration(budget):
    loads, gains = [0.3, 0.7, 1.1, 2.3], [10, 40, 70, 1e4]
    problem = simulation(current=mf.Integer(1, 9), load=mf.Choice(loads))
    wish = mf.EpsilonConstraint({"bandwidth": 3, "gain": gains})
    with pytest.warns(mf.MoframeWarning, match=r"1 of 4 subproblems \(1 infeasible\)"):
        front = mf.solve(problem, scalarization=wish, max_evaluations=budget)
    outputs = [amplifier(*design) for design in product(range(1, 10), loads)]
    least = [
        min(o["power"] for o in outputs if o["gain"] >= gain and o["bandwidth"] >= 3)
        for gain in gains[:3]
    ]
    assert front.points.f[:3, 0].tolist() == least
    assert not front.complete


def test_it_goes_on_from_a_journal(tmp_path):
    calls, journal = [], tmp_path / "run.jsonl"
    problem = simulation(lambda **design: calls.append(design) or amplifier(**design))
    whole = mf.solve(problem, max_evaluations=80, journal=journal, points=80)
    best = whole.where(gain=(40, None), bandwidth=(4, None))["power"].min()
    (stored,) = mf.solve(problem, scalarization=WISH, max_evaluations=80, journal=journal)
    assert (stored["power"], len(calls)) == (best, 80 + 1)  # one checks the journal
    (further,) = mf.solve(problem, scalarization=WISH, max_evaluations=160, journal=journal)
    assert further["power"] == pytest.approx(4.1, 1e-3)
    assert len(calls) <= 160 + 2


@pytest.mark.parametrize("integers", [False, True])
def test_a_model_agrees_with_linprog(integers):
    C = np.array([[3, 1, 2], [2, 5, 3], [1, 4, 1]])
    problem = mf.get_problem(
        "linear", C=C, lower=0, upper=7, integers=integers, maximize=SENSES, objective_names=NAMES
    )
    (point,) = mf.solve(problem, scalarization=mf.EpsilonConstraint({"gain": 25, "bandwidth": 13}))
    least = linprog(C[1], -C[[0, 2]], [-25, -13], bounds=(0, 7), integrality=int(integers)).fun
    assert (point["power"], point.status) == (pytest.approx(least), "optimal")


@pytest.mark.parametrize("gradients", [None, [lambda x: 2 * x, lambda x: 2 * (x - 1)]])
def test_convex_functions_may_bound_the_first_objective(gradients):
    functions = [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)]
    problem = mf.FunctionProblem(functions, 1, convex=True, gradients=gradients)
    front = mf.solve(problem, scalarization=mf.EpsilonConstraint({"f1": [0.09, 0.25]}))
    assert pytest.approx(np.array([[0.09, 0.49], [0.25, 0.25]]), abs=1e-6) == front.F


@pytest.mark.parametrize("model", ["ridge", "lasso"])
def test_a_regression_gives_the_simplest_model_for_a_loss(model):
    A, b = arrays(DIABETES)
    problem = mf.get_problem(model, A=A, b=b)
    (known,) = mf.solve(problem, scalarization=mf.Weighting([[1, 500]]))
    wish = mf.EpsilonConstraint({problem.objective_names[0]: known.f[0]})
    assert mf.solve(problem, scalarization=wish).F[0] == pytest.approx(known.f, 1e-5)


@pytest.mark.parametrize(
    ("named", "ordered"),
    [
        (mf.Weighting({"power": 1, "gain": 2}), mf.Weighting([[2, 1, 0]])),
        (mf.Weighting({"power": 1, "gain": [2, 3]}), mf.Weighting([[2, 1, 0], [3, 1, 0]])),
        (mf.Weighting([{"power": 1}, {"power": 2}]), mf.Weighting([[0, 1, 0], [0, 2, 0]])),
        (mf.EpsilonConstraint({"bandwidth": 3, "power": 2}), mf.EpsilonConstraint([[2, 3]])),
        (
            mf.Chebyshev({"gain": 1, "power": 2}, {"power": 5, "gain": 4}),
            mf.Chebyshev([[1, 2, 0]], [4, 5, 0]),
        ),
    ],
)
def test_names_mean_what_their_places_do(named, ordered):
    problem = mf.FunctionProblem([sum] * 3, 1, maximize=SENSES, objective_names=NAMES)
    assert named.given(problem).tolist() == ordered.given(problem).tolist()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mf.Weighting({"pover": 1}), "did you mean 'power'"),
        (lambda: mf.Weighting({"power": -1}), "cannot be negative"),
        (lambda: mf.Weighting({"power": 0}), "needs a positive weight"),
        (lambda: mf.Weighting({}), "a number for each name"),
        (lambda: mf.Weighting({"power": [1, 2], "gain": [1, 2, 3]}), "lists of one length"),
        (lambda: mf.Weighting([{"power": 1}, {"gain": 1}]), "the same names"),
        (lambda: mf.EpsilonConstraint({"gain": "high"}), r"bounds\['gain'\]"),
        (lambda: mf.EpsilonConstraint({"gain": 1}), "leave out power and bandwidth"),
        (lambda: mf.EpsilonConstraint(dict.fromkeys(NAMES, 1)), "leave out none"),
        (lambda: mf.Chebyshev({"gain": 1, "power": 1}, {"gain": 1}), "reference must hold"),
    ],
)
def test_a_bad_name_or_number_is_refused(make, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(simulation(), scalarization=make())
