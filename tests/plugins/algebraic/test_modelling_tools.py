"""PuLP, linopy, gurobipy and LP files; the choice of objectives; sets and indicators; Gurobi."""

import gzip
import sys
from dataclasses import replace
from itertools import product

import linopy
import numpy as np
import pandas as pd
import pulp
import pyomo.environ as pyo
import pytest
from moocore import filter_dominated
from scipy.optimize import linprog

import moframe as mf
from generated.tools import WAYS, drawn, gurobi_model, gurobipy_model


def enumerated(plain):
    X = np.array(list(product(*map(np.arange, plain.lower, plain.upper + 1))))
    excess = X @ plain.A.T - plain.b
    good = (excess <= 0).all(axis=1) & (excess[:, len(plain.b) - plain.equalities :] == 0).all(
        axis=1
    )
    for order, members in plain.sets:
        places = np.where(X[:, members] != 0, np.arange(len(members)), np.nan)
        good &= ~(np.fmax.reduce(places, axis=1) - np.fmin.reduce(places, axis=1) >= order)
    for switch, value, a, b in plain.indicators:
        good &= (X[:, switch] != value) | (X @ a <= b)
    F = filter_dominated(X[good] @ plain.C.T + plain.constants, maximise=plain.maximize)
    return sorted(F.tolist())


def engine(name):
    if name == "gurobi":
        gurobi_model()
    return name


@pytest.mark.parametrize("solver", ["highs", "scip", "gurobi"])
@pytest.mark.parametrize("way", WAYS)
def test_an_integer_model_has_one_front(way, solver, tmp_path):
    plain = drawn(list(WAYS).index(way) + 8 * len(solver))
    front = mf.solve(WAYS[way](plain, tmp_path), engine(solver), points="all")
    assert (sorted(front.F.tolist()), front.complete) == (enumerated(plain), True)


@pytest.mark.parametrize("solver", ["highs", "clarabel", "gurobi"])
@pytest.mark.parametrize("way", WAYS)
def test_a_continuous_model_has_one_front(way, solver, tmp_path):
    plain = drawn(list(WAYS).index(way) + 8 * len(solver), whole=False)
    front = mf.solve(WAYS[way](plain, tmp_path), engine(solver), points=4)
    C = front.signs[:, None] * plain.C
    F = front.signs * (front.F - plain.constants)
    rows = {"A_eq": plain.A[2:], "b_eq": plain.b[2:], "bounds": np.c_[plain.lower, plain.upper]}
    for first, second in F:
        A, b = np.vstack([plain.A[:2], C[1]]), np.r_[plain.b[:2], second + 1e-7]
        assert linprog(C[0], A, b, **rows).fun == pytest.approx(first, abs=1e-5)
    least = [linprog(c, plain.A[:2], plain.b[:2], **rows).fun for c in C]
    assert F.min(axis=0) == pytest.approx(least, abs=1e-6)
    assert len(front) == 1 or front.error_bound < 0.2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", ["mps", "pyomo", "pulp", "linopy", "gurobipy"])
def test_sets_and_indicators_by_enumeration(way, seed, tmp_path):
    rng, plain = np.random.default_rng(seed), replace(drawn(seed + len(way)), equalities=0)
    if way != "linopy":
        plain.sets = [(1 + seed % 2, rng.permutation(5)[:4].tolist())]
    if way not in ("pyomo", "pulp"):
        plain.indicators = [(0, seed % 2, np.r_[0.0, rng.integers(1, 4, 4)], 2.0)]
    solver = engine(["highs", "scip", "gurobi"][seed])
    front = mf.solve(WAYS[way](plain, tmp_path), solver, points="all")
    assert (sorted(front.F.tolist()), front.complete) == (enumerated(plain), True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("solver", ["auto", "gurobi"])
@pytest.mark.parametrize("bound", [1e9, np.inf])
def test_loose_bounds_loosen_no_indicator(bound, solver, seed):
    """Only indicators keep the variables small."""
    rng, plain = np.random.default_rng(seed), drawn(2 * seed + 4)
    plain = replace(plain, A=plain.A[:0], b=plain.b[:0], equalities=0)
    plain.indicators = [(0, on, a, 1.0 + on) for a in np.eye(5)[1:] for on in (0, 1)]
    plain.indicators.append((0, seed % 2, np.r_[0.0, rng.integers(-3, 4, 4)], 1.0))
    plain.sets = [(1 + seed // 2, (1 + rng.permutation(4)).tolist())]
    loose = replace(plain, upper=np.r_[1, [bound] * 4])
    front = mf.solve(WAYS["gurobipy"](loose), engine(solver), points="all")
    assert (sorted(front.F.tolist()), front.complete) == (enumerated(plain), True)


@pytest.mark.parametrize("solver", ["auto", "gurobi"])
def test_an_indicator_needs_no_bounds_where_the_engine_takes_it(solver):
    model = linopy.Model()
    make = model.add_variables(0, name="make")
    on = model.add_variables(binary=True, name="on")
    model.add_indicator_constraints(on, 0, make <= 1)
    model.add_indicator_constraints(on, 1, make == 7)
    problem = mf.get_problem("linopy", model=model, objectives=["on", "make"], maximize=["make"])
    front = mf.solve(problem, engine(solver), points="all")
    assert (front.F, front.complete) == (pytest.approx(np.array([[0, 1], [1, 7]])), True)
    with pytest.raises(mf.InputError, match="only on bounded variables; use 'scip'"):
        mf.solve(problem, "highs")


def test_a_set_of_continuous_variables_makes_a_concave_curve():
    model, knots = linopy.Model(), pd.Index([0, 1, 4, 9], name="knot")
    shares = model.add_variables(0, coords=[knots], name="share")
    model.add_sos_constraints(shares, 2, "knot")
    model.add_constraints(shares.sum() == 1)
    goals = {"cost": shares * np.sqrt(knots.to_series()), "size": shares * knots.to_series()}
    problem = mf.get_problem("linopy", model=model, objectives=goals, maximize="size")
    front = mf.solve(problem, points=7)
    assert (len(front), front.solver, front.X.shape[1]) == (7, "highs", 4)
    assert front["cost"] == pytest.approx(np.interp(front["size"], knots, np.sqrt(knots)))
    with pytest.raises(mf.InputError, match="no indicators or special ordered sets"):
        mf.solve(problem, "clarabel")


LP = """\\ As Gurobi writes it
Maximize
  profit: 3 make[coal,-1] + 2 make[wind,0] + 1
Subject To
 co2_cap: 9 make[coal,-1] + make[wind,0] <= 5
 jobs: make[wind,0] >= 2
 land: make[coal,-1] + make[wind,0] <= 2
 mix: make[coal,-1] - spare = 0
Generals
 make[coal,-1] make[wind,0]
End
"""


def lp(tmp_path, old="", new="", objectives=("profit", "co2_cap"), **options):
    (file := tmp_path / "model.lp").write_text(LP.replace(old, new))
    return mf.get_problem("linear", file=file, objectives=objectives, **options)


def test_a_named_row_leaves_the_constraints_and_tells_its_sense(tmp_path):
    front = mf.solve(
        lp(tmp_path, objectives={"gain": "profit", "people": "jobs", "co2": "co2_cap"})
    )
    assert (front.objective_names, front.signs.tolist()) == (("gain", "people", "co2"), [-1, -1, 1])
    assert front.F[-1].tolist() == [7, 0, 18]
    assert front.variable_names[0] == "make[coal,-1]"
    assert lp(tmp_path, objectives=["profit", "mix"], maximize=[]).signs.tolist() == [-1, 1]


def test_the_command_reads_an_lp_file_as_windows_saves_it(moframe, tmp_path):
    text = LP.replace("jobs: make[wind,0] >= 2", "").replace("\n", "\r\n")
    (file := tmp_path / "Model.LP.gz").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    assert moframe("solve", file, "--option", "objectives=['profit', 'co2_cap']").code == 0
    F = mf.load(tmp_path / "results/front.npz").F
    assert F.tolist() == [[1, 0], [3, 1], [5, 2], [6, 10], [7, 18]]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["lp", "mps"])
def test_gurobis_files_keep_several_objectives_and_lazy_constraints(tmp_path, kind, seed):
    model, goals = gurobipy_model(plain := drawn(seed))
    model.ModelSense = sense = (-1) ** (seed // 2)
    for i, (name, goal) in enumerate(goals.items()):
        model.setObjectiveN(goal, i, weight=-sense if plain.maximize[i] else sense, name=name)
    model.update()
    model.setAttr("Lazy", model.getConstrs(), np.roll([0, 1, 2, -1], seed)[:3].tolist())
    model.write(str(file := tmp_path / f"model.{kind}"))
    front = mf.solve(file, points="all")
    assert list(front.objective_names) == plain.names
    assert (sorted(front.F.tolist()), front.complete) == (enumerated(plain), True)


def test_a_quadratic_objective_of_an_lp_file(tmp_path):
    problem = lp(tmp_path, "+ 1\n", "+ [ - 4 spare ^2 - 2 spare * y - 2 y ^2 ] / 2\n")
    x = [{"spare": 2, "y": 3}.get(name, 0) for name in problem.variable_names]
    assert problem.evaluate(np.array([x]))[0, 0] == 8 + 6 + 9


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("<= 2", "+ 1 <= 2", {}, "line 7: a constant on the left-hand side"),
        ("9 make", "9,5 make", {}, "line 5: expected"),
        ("End\n", "", {}, "expected `end`"),
        (
            "End",
            "SOS\n s: S1:: spare:1\nEnd",
            {},
            "line 12: for a special ordered set, write an MPS",
        ),
        (" mix:", " mix: b = 1 ->", {}, "line 8: for an indicator constraint"),
        ("End", "General Constraints\n g: spare = ABS ( y )\nEnd", {}, "section General Con"),
        ("Maximize", "Maximize multi-objectives", {}, "line 3: a constant on the left-hand side"),
        ("End", "Bounds\n spare <= 4\nSemi-continuous\n spare\nEnd", {}, "spare is semicontinuous"),
        ("", "", {"objectives": None}, "two or more objectives, and this has profit. The option"),
        ("", "", {"objectives": ["profit", "co2cap"]}, "did you mean 'co2_cap'"),
        ("", "", {"objectives": ["profit", "profit"]}, "'profit' twice"),
        ("", "", {"objectives": "profit"}, "must be a list of names"),
        ("", "", {"objectives": ["profit", "mix"]}, "whether to maximize mix"),
        ("", "", {"maximize": ["job"]}, "no objective 'job'"),
    ],
)
def test_what_an_lp_file_cannot_give_is_refused(tmp_path, old, new, options, message):
    with pytest.raises(mf.InputError, match=message):
        lp(tmp_path, old, new, **options)


@pytest.mark.unrepeatable
def test_a_pulp_model_with_its_own_objective_is_followed():
    model = pulp.LpProblem(sense=pulp.LpMaximize)
    coal, wind = (model.add_variable(name, 0, 1, "Integer") for name in ("coal", "wind"))
    model += 3 * coal + 2 * wind + 1, "profit"
    model += 9 * coal + wind <= 5, "co2"
    problem = mf.get_problem("pulp", model=model, objectives=["profit", "co2"])
    assert mf.solve(problem).F.tolist() == [[1, 0], [3, 1], [4, 9], [6, 10]]
    model += coal <= wind
    assert mf.solve(problem).F.tolist() == [[1, 0], [3, 1], [6, 10]]
    with pytest.raises(mf.InputError, match="two or more objectives, and this has profit"):
        mf.solve(model)


def test_pyomo_chooses_among_its_components():
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var([1, 2], bounds=(0, 1))
    model.gain = pyo.Objective(expr=x[1] + x[2], sense=pyo.maximize)
    model.unused = pyo.Objective(expr=pyo.tan(x[1]))
    model.cap = pyo.Constraint(expr=3 * x[1] + x[2] + 5 <= 6)
    model.cap.deactivate()
    front = mf.solve(
        mf.get_problem("pyomo", model=model, objectives=[model.gain, "cap"]), points="all"
    )
    assert pytest.approx(np.array([[0, 5], [1, 6], [2, 9]])) == front.F
    with pytest.raises(mf.InputError, match="x is indexed"):
        mf.get_problem("pyomo", model=model, objectives=["gain", "x"])


@pytest.mark.filterwarnings("ignore:.*egacy")
def test_linopys_masks_scalings_and_squares():
    model, sites = linopy.Model(), pd.Index(["a", "b", "c"], name="site")
    present = pd.Series([True, False, True], sites)
    x = model.add_variables(0, 5, coords=[sites], name="x", mask=present)
    model.add_constraints(x.sum() >= 2, name="need", scaling=100)
    model.add_objective((x * x).sum() + x.loc["a"] * x.loc["c"], scaling=7)
    goals = {"risk": "objective", "first": x.loc["a"] + 1}
    front = mf.solve(mf.get_problem("linopy", model=model, objectives=goals), points=2)
    assert pytest.approx(np.array([[3, 2], [4, 1]])) == front.F
    assert front.variable_names == ("x[a]", "x[c]")
    model.add_constraints(x >= 1, name="each", mask=~present)
    with pytest.raises(mf.InputError, match=r"each\[b\] has no variable"):
        mf.get_problem("linopy", model=model, objectives=goals)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, x: m.addConstr(x[0] * x[1] <= 1, "area"), "area is quadratic"),
        (lambda m, x: m.addGenConstrMax(x[0], x[1:], name="peak"), "peak is a general constraint"),
        (lambda m, x: m.addVar(1, 2, vtype="S", name="batch"), "batch is semicontinuous"),
        (lambda m, x: m.setPWLObj(x[0], [0, 1], [0, 1]), "piecewise-linear objective"),
        (lambda m, x: m.setParam("LazyConstraints", 1), "a callback's constraints"),
    ],
)
def test_what_gurobipy_can_say_and_we_cannot_is_refused(change, message):
    model, goals = gurobipy_model(drawn(0))
    model.update()
    change(model, model.getVars())
    with pytest.raises(mf.InputError, match=message):
        mf.get_problem("gurobipy", model=model, objectives=goals)


def test_gurobipys_own_objective_may_be_quadratic():
    model = gurobi_model()
    x = model.addVar(ub=2, vtype="I", name="x")
    model.setObjective(x * x)
    problem = mf.get_problem("gurobipy", model=model, objectives=["objective", "x"], maximize="x")
    assert mf.solve(problem).F.tolist() == [[0, 0], [1, 1], [4, 2]]


def test_an_expression_of_another_model_is_refused():
    (model, _), (other, goals) = gurobipy_model(drawn(0)), gurobipy_model(drawn(0))
    other.update()
    with pytest.raises(mf.InputError, match="f1 is an expression of another model"):
        mf.get_problem("gurobipy", model=model, objectives=goals)


def test_a_missing_tool_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pulp", None)
    monkeypatch.delitem(sys.modules, "moframe_pulp.translation", raising=False)
    with pytest.raises(mf.InputError, match=r"install the extra moframe\[pulp\]"):
        mf.get_problem("pulp", model=None)


def test_gurobi_agrees_with_scip_on_squares_and_norms():
    import cvxpy as cp

    x, rng = cp.Variable(4, integer=True), np.random.default_rng(0)
    goals = [cp.sum_squares(rng.integers(-2, 3, (4, 4)) @ x - 1), rng.integers(1, 6, 4) @ x]
    problem = mf.get_problem("cvxpy", objectives=goals, constraints=[cp.norm(x) <= 2.5])
    ours, theirs = (mf.solve(problem, engine(name), points="all") for name in ("gurobi", "auto"))
    assert (ours.F, ours.complete, theirs.solver) == (pytest.approx(theirs.F), True, "scip")


def test_gurobi_takes_options_and_threads():
    solver = mf.get_solver(engine("gurobi"), options={"Presolve": 0})
    front = mf.solve(WAYS["arrays"](plain := drawn(1)), solver, points="all", jobs=2)
    assert sorted(front.F.tolist()) == enumerated(plain)
    for options, message in [({"Presolv": 0}, "no such option"), ({"Presolve": 9}, "cannot be 9")]:
        with pytest.raises(mf.InputError, match=message):
            mf.get_solver("gurobi", options=options)


def test_auto_never_picks_gurobi(monkeypatch):
    monkeypatch.setattr("moframe_algebraic.solvers.find_spec", lambda name: name == "gurobipy")
    problem = mf.get_problem("linear", C=np.eye(2), Q=[np.eye(2), None], lower=0, integers=True)
    with pytest.raises(mf.InputError, match="Not 'gurobi', since it runs only when it is named"):
        mf.solve(problem)


def test_a_pulp_row_keeps_its_constant_and_an_expression_hides_no_name():
    model = pulp.LpProblem()
    x = model.add_variable("x", 0, 1, "Integer")
    model += -x, "cost"
    model += 9 * x + 100 <= 130, "co2"
    objectives = {"cost": 2 * x, "old": "cost", "co2": "co2"}
    front = mf.solve(mf.get_problem("pulp", model=model, objectives=objectives))
    assert front.F.tolist() == [[0, 0, 100], [2, -1, 109]]


def test_gurobis_range_has_no_slack_and_a_copy_of_its_objective_keeps_the_sense():
    model = gurobi_model()
    x, y = model.addVars(2, ub=1, vtype="I").values()
    model.setObjective(3 * x, -1)
    model.addRange(2 * x, 1, 10, "jobs")
    model.update()
    objectives = {"profit": model.getObjective(), "jobs": "jobs"}
    problem = mf.get_problem("gurobipy", model=model, objectives=objectives, maximize=[])
    assert mf.solve(problem, points=2).F.tolist() == [[0, 0], [3, 2]]
    objectives["jobs"] = x + y
    model.remove(y)
    with pytest.raises(mf.InputError, match="of a removed variable"):
        mf.get_problem("gurobipy", model=model, objectives=objectives)
