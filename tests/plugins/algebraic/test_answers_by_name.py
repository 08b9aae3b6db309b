"""A plan in its author's terms: by index, in the model itself, with duals; or else the conflict."""

import runpy
from dataclasses import replace
from datetime import datetime

import cvxpy as cp
import linopy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import moframe as mf
from generated.tools import WAYS, drawn, gurobipy_model, pulp_model
from references import ROOT


def test_an_indexed_variable_keeps_its_keys_and_axes_in_a_file(tmp_path):
    sites = pd.Index(["a,b", "7", 7, "it's [x]"], name="site")
    hours = pd.Index([datetime(2030, 1, 1, hour) for hour in (0, 1)], name="hour")
    model = linopy.Model()
    make = model.add_variables(
        0, pd.DataFrame(np.arange(8).reshape(4, 2), sites, hours), name="make"
    )
    size = model.add_variables(0, 3, coords=[sites], name="size", integer=True)
    goals = {"made": make.sum() + size.sum(), "more": make.sum() + 2 * size.sum()}
    problem = mf.get_problem("linopy", model=model, objectives=goals, maximize=["more"])
    mf.solve(problem, points=2).save(tmp_path / "front.npz")
    front = mf.load(tmp_path / "front.npz")
    wanted = pd.Series(np.arange(8.0), pd.MultiIndex.from_product([sites, hours]), name="make")
    assert front[-1]["make"].to_dict() == wanted.to_dict()
    assert front["make"].columns.names == ["site", "hour"]
    assert front["size"].to_dict("list") == {site: [0, 3] for site in sites}
    assert front[-1]["size"].dtype == int
    assert front[-1]["size['7']"] == 3


def test_arrays_and_cvxpy_have_indexed_variables_too():
    x = cp.Variable((2, 2), name="x")
    problem = mf.get_problem(
        "cvxpy", objectives=[cp.sum(x), -x[1, 0]], constraints=[x >= 0, x <= [[1, 2], [3, 4]]]
    )
    assert mf.solve(problem, points=2)[-1]["x"].unstack().to_numpy().round(6).tolist() == [
        [0, 0],
        [2, 0],
    ]
    names = mf.indexed_names("x", ["coal", "wind"])
    problem = mf.get_problem("linear", C=[[1, 0], [-1, 0]], lower=0, upper=1, variable_names=names)
    assert mf.solve(problem, points=2)["x"]["coal"].tolist() == [0, 1]


def test_assign_gives_each_tool_the_points_values():
    plain = drawn(4, whole=False)
    model, _, goals = pulp_model(plain)
    problem = mf.get_problem("pulp", model=model, objectives=goals, maximize=plain.maximized)
    problem.assign(point := mf.solve(problem, points=3)[1])
    assert [goal.value() for goal in goals.values()] == pytest.approx(point.f)
    assert model.valid(1e-7)

    problem = WAYS["pyomo"](plain)
    problem.assign(point := mf.solve(problem, points=3)[1])
    assert problem.origin.model.x.extract_values() == point["x"].to_dict()

    problem = WAYS["cvxpy"](plain)
    problem.assign(point := mf.solve(problem, points=3)[1])
    assert [variable.value for variable in problem.variables] == point.x.tolist()

    with pytest.raises(mf.InputError, match=r"Give a point, such as front\[0\]"):
        problem.assign(point.x)
    with pytest.raises(mf.InputError, match="has 5 variables, and this model has 6"):
        WAYS["arrays"](plain).assign(point)

    model, goals = gurobipy_model(plain)
    problem = mf.get_problem("gurobipy", model=model, objectives=goals, maximize=plain.maximized)
    problem.assign(point := mf.solve(problem, points=3)[1])
    assert model.getAttr("Start") == point.x.tolist()


def test_a_point_goes_by_its_names_into_a_model_in_another_order():
    def plants(*names):
        model = pyo.ConcreteModel()
        make = model.make = pyo.Var(names, bounds=(0, 1))
        goals = [make["coal"] - sum(make.values()), make["coal"]]
        return model, mf.get_problem("pyomo", model=model, objectives=goals)

    (point,) = mf.solve(plants("coal", "wind")[1])
    model, problem = plants("wind", "coal")
    problem.assign(point)
    assert model.make.extract_values() == {"coal": 0, "wind": 1}
    with pytest.raises(mf.InputError, match=r"has no variable make\[gas\]"):
        plants("coal", "gas")[1].assign(point)


@pytest.mark.parametrize("way", [way for way in WAYS if way != "cvxpy"])
def test_a_dual_is_the_slope_of_the_objective_by_the_limit(way, tmp_path):
    plain = drawn(2 * len(way), whole=False)
    problem, signs = WAYS[way](plain, tmp_path), np.where(plain.maximize, -1, 1)
    front = mf.solve(problem, points=2)
    level = np.average(front["f2"], weights=[0.377, 0.623])
    (point,) = mf.solve(problem, scalarization=mf.EpsilonConstraint({"f2": level}))

    def best(limits):
        A = np.vstack([plain.A[:2], signs[1] * plain.C[1]])
        b = np.r_[limits[:2], signs[1] * (limits[3] - plain.constants[1])]
        box = np.c_[plain.lower, plain.upper]
        return signs[0] * linprog(signs[0] * plain.C[0], A, b, plain.A[2:], limits[2], box).fun

    limits = np.append(plain.b, level)
    slopes = [(best(limits + step) - best(limits - step)) / 2e-4 for step in 1e-4 * np.eye(4)]
    duals = problem.duals(point)
    assert [duals[name] for name in ("g1", "g2", "g3", "f2")] == pytest.approx(slopes, abs=1e-6)


def test_duals_hold_the_integers_and_go_by_index():
    model = pyo.ConcreteModel()
    make, on = model.make, model.on = pyo.Var([1, 2], bounds=(0, 9)), pyo.Var(domain=pyo.Binary)
    model.need = pyo.Constraint([1, 2], rule=lambda _, t: make[t] + on >= 2 * t)
    model.cost = pyo.Objective(expr=3 * make[1] + make[2] ** 2 + 20 * on)
    model.idle = pyo.Objective(expr=1 - on)
    problem = mf.as_problem(model)
    prices = [problem.duals(point)["need"].to_dict() for point in mf.solve(problem)]
    assert prices == [pytest.approx({1: 3, 2: 8}, abs=1e-4), pytest.approx({1: 3, 2: 6}, abs=1e-4)]


def test_cvxpys_duals_have_its_own_shapes():
    x = cp.Variable(2)
    problem = mf.get_problem(
        "cvxpy",
        objectives={"risk": cp.sum_squares(x), "gain": cp.Maximize(x[0])},
        constraints={"floor": x >= [0, 1], "roof": x <= 5},
    )
    (point,) = mf.solve(problem, scalarization=mf.EpsilonConstraint({"gain": 3}))
    duals = problem.duals(point)
    assert (duals["floor"], duals["gain"]) == (
        pytest.approx([0, 2], abs=1e-4),
        pytest.approx(6, abs=1e-4),
    )


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_an_infeasible_model_names_its_conflict(way, whole, tmp_path):
    """The integers have a conflict that their relaxation lacks."""
    A = np.array([[1.0, 1, 1, 1, 1], [0, 2, -2, 0, 0], [0, 0, 0, 1, 1], [0, -2, 2, 0, 0]])
    b = np.array([9.0, 1.5, 3, -0.5 if whole else -2])
    plain = replace(drawn(0, whole), A=A, b=b, equalities=0)
    with pytest.warns(mf.MoframeWarning, match=r"The conflict lies in g2 and g4\.$"):
        assert len(mf.solve(WAYS[way](plain, tmp_path))) == 0


def test_a_conflict_has_bounds_and_a_feasible_model_has_none():
    options = {"C": np.eye(2), "A_ub": [[-1, -1]], "upper": 1, "constraint_names": ["demand"]}
    problem = mf.get_problem("linear", b_ub=[-3], **options)
    assert problem.conflict() == ["demand", "the upper bound of x1", "the upper bound of x2"]
    assert mf.get_problem("linear", b_ub=[-1], **options).conflict() == []


def test_a_large_conflict_goes_by_families_and_begins_with_the_smallest():
    problem = mf.get_problem(
        "linear",
        C=np.eye(40)[:2],
        A_ub=np.vstack([-np.eye(40)[:30], np.ones(40)]),
        b_ub=np.r_[-np.ones(30), 29.5],
        lower=0,
        variable_names=mf.indexed_names("make", range(40)),
        constraint_names=[*mf.indexed_names("need", range(30)), "budget"],
    )
    wanted = r"in budget, the lower bound of make \(10 entries\) and need \(30 entries\)\.$"
    with pytest.warns(mf.MoframeWarning, match=wanted):
        mf.solve(problem)


def test_a_conflict_follows_the_model():
    model, x, goals = pulp_model(drawn(0))
    problem = mf.get_problem("pulp", model=model, objectives=goals)
    model += x[0] >= 2, "late"
    assert problem.conflict() == ["late", "the upper bound of x0"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_networks_front_agrees_with_pypsa_and_goes_back_into_it():
    example = runpy.run_path(str(ROOT / "examples/energy_system.py"))
    problem = example["cost_against_co2"](network := example["town"](24))
    plan = mf.solve(problem, points=5)[2]
    own = example["town"](24)
    own.global_constraints.loc["co2", "constant"] = plan["co2"]
    own.optimize(include_objective_constant=False, log_to_console=False)
    assert plan["cost"] == pytest.approx(own.objective, rel=1e-7)

    problem.assign(plan)
    network.optimize.assign_solution()
    assert network.objective == pytest.approx(own.objective, rel=1e-7)
    assert network.generators.p_nom_opt.to_dict() == plan["Generator-p_nom"].to_dict()
    supply = network.generators_t.p.sum(axis=1) + network.storage_units_t.p["battery"]
    assert supply.to_numpy() == pytest.approx(network.loads_t.p_set["homes"].to_numpy())
    assert network.generators_t.p["gas"].sum() * 365 * 0.2 / 0.45 == pytest.approx(plan["co2"])
