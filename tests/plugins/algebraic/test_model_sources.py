"""The ways in which an algebraic model is given: MPS files, arrays, cvxpy and Pyomo."""

import bz2
import gzip
import lzma
import runpy

import cvxpy as cp
import highspy
import matplotlib
import numpy as np
import pyomo.environ as pyo
import pytest

import moframe as mf
from references import ROOT

PLANTS = ROOT / "examples/data/plants.mps"
FRONT = [[24.5, 27], [25.5, 19], [30, 4]]
"""By enumeration: 3 coal, 2 coal and 1 wind, and 4 wind. Coal needs the permit."""


def read(tmp_path, old="", new="", **options):
    (file := tmp_path / "model.mps").write_text(PLANTS.read_text().replace(old, new))
    return mf.get_problem("linear", file=file, **options)


def test_the_command_solves_a_file_and_names_its_variables(moframe, tmp_path):
    (file := tmp_path / "Plants.MPS.gz").write_bytes(gzip.compress(PLANTS.read_bytes()))
    result = moframe("solve", file, "--points", "all")
    assert (result.code, "is complete" in result.out) == (0, True)
    front = mf.load(tmp_path / "results/front.npz")
    assert (front.F.tolist(), front.complete, front.error_bound) == (FRONT, True, 0)
    assert front.to_frame()[["COAL", "WIND", "SPARE"]].iloc[1].tolist() == [2, 1, 3]


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_solve_takes_a_packed_file(tmp_path, ending, packer):
    (file := tmp_path / f"plants.mps.{ending}").write_bytes(packer.compress(PLANTS.read_bytes()))
    assert mf.solve(file).F.tolist() == FRONT
    for damaged in (file.read_bytes()[:100], PLANTS.read_bytes()):
        (other := tmp_path / f"damaged.mps.{ending}").write_bytes(damaged)
        with pytest.raises(mf.InputError, match="Cannot read"):
            mf.solve(str(other))


@pytest.mark.parametrize("section", ["OBJNAME\n    CO2", "OBJNAME\nCO2", "OBJNAME CO2"])
def test_the_named_objective_comes_first_and_gets_the_quadratic_terms(tmp_path, section):
    text = PLANTS.read_text().replace("ROWS", f"OBJSENSE\n MINIMISE\n{section}\nROWS")
    (file := tmp_path / "model.mps").write_text(
        text.replace("ENDATA", "QUADOBJ\n WIND WIND 2\nENDATA")
    )
    problem = mf.as_problem(file)
    assert problem.objective_names == ("CO2", "LOSS")
    assert problem.evaluate(np.array([[2, 3, 0, 0]]))[0, :2].tolist() == [21 + 9, 33]


def test_corners_are_stored(tmp_path):
    front = mf.solve(mf.get_problem("linear", C=[[1, 2], [-2, -1]], lower=0, upper=1), points=5)
    front.save(tmp_path / "front.npz")
    assert mf.load(tmp_path / "front.npz").corners.tolist() == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("old", "new", "senses"),
    [
        ("ROWS", "OBJSENSE\n    MAX\nROWS", [-1, -1]),
        ("ROWS", "OBJSENSE MAXIMIZE\nROWS", [-1, -1]),
        (" N  CO2", " N  CO2 1 -1 0 0", [1, -1]),
        ("NAME", "*SENSE:Maximize\nNAME", [-1, -1]),  # PuLP's
    ],
)
def test_senses(tmp_path, old, new, senses):
    assert read(tmp_path, old, new).signs.tolist() == senses
    assert read(tmp_path, old, new, maximize=False).signs.tolist() == [1, 1]


def test_an_unused_variable_from_glpk_has_a_comment(tmp_path):
    problem = read(tmp_path, "COLUMNS\n", "COLUMNS\n IDLE LOSS 0 $ empty column\n")
    assert problem.variable_names == ("IDLE", *read(tmp_path).variable_names)


def test_a_file_from_glpk_needs_its_senses(tmp_path):
    heading = "NAME", "* Format:     Free MPS\n*\nNAME"
    with pytest.raises(mf.InputError, match=r"GLPK .* without the senses of LOSS and CO2"):
        read(tmp_path, *heading)
    assert read(tmp_path, *heading, maximize=[False, True]).signs.tolist() == [1, -1]


@pytest.mark.parametrize("value", [0, 1])
def test_a_binary_that_gurobi_has_fixed_stays_fixed(tmp_path, value):
    problem = read(tmp_path, "ENDATA", f" FX BND WIND {value}\n BV BND WIND\nENDATA")
    assert (problem.lower[1], problem.upper[1]) == (value, value)


def test_an_indented_name_may_begin_with_a_star(tmp_path):
    problem = read(tmp_path, " WIND", " *WIND")
    assert (problem.variable_names[1], mf.solve(problem).F.tolist()) == ("*WIND", FRONT)


@pytest.mark.parametrize("seed", range(3))
def test_a_file_that_highs_writes_is_read_back(tmp_path, seed):
    rng, highs, inf = np.random.default_rng(seed), highspy.Highs(), np.inf
    highs.setOptionValue("output_flag", False)
    lower, upper = [0, -inf, -inf, -3, 2, 0, -5], [inf, inf, 4, 5, 2, 1, -1]
    row_lower, row_upper = np.array([-inf, 1, -2, 3, -inf]), np.array([7, inf, 6, 3, inf])
    A, costs = rng.integers(1, 9, (5, 7)) / 4, rng.integers(1, 9, 7) / 8
    for j in range(7):
        highs.addVariable(lower[j], upper[j], costs[j])
    for i in range(5):  # the free row is a second objective
        highs.addRow(row_lower[i], row_upper[i], 7, np.arange(7), A[i])
    highs.writeModel(str(file := tmp_path / "model.mps"))
    with pytest.raises(mf.InputError, match="r4 is how HiGHS writes a constraint without limits"):
        mf.get_problem("linear", file=file)
    file.write_text(file.read_text().replace("r4", "second"))
    problem, x = mf.get_problem("linear", file=tmp_path / "model.mps"), rng.normal(size=7)
    assert (problem.lower.tolist(), problem.upper.tolist()) == (lower, upper)
    r = A @ x
    expected = [costs @ x, r[4], r[0] - 7, r[2] - 6, 1 - r[1], -2 - r[2], r[3] - 3]
    assert problem.evaluate(x[None])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "section",
    [
        "QSECTION LOSS\n COAL COAL 2\n COAL WIND 1\n WIND WIND 4",
        "QMATRIX\n COAL COAL 2\n COAL WIND 1\n WIND COAL 1\n WIND WIND 4",
    ],
)
def test_quadratic_sections(tmp_path, section):
    problem = read(tmp_path, "ENDATA", section + "\nENDATA")
    assert problem.evaluate(np.array([[2, 3, 0, 0]]))[0, 0] == 33 + 4 + 6 + 18


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.0", "4,0", "line 11: '4,0' is not a number"),
        ("4.0", "nan", "line 11: 'nan' is not a number"),
        ("DEMAND     3", "DEMND     3", "line 12: there is no row 'DEMND'"),
        ("LINK       1", "LINK", "line 12: expected a name"),
        ("LINK       1", "CO2 1", "line 12: this entry has been given before"),
        (" G  DEMAND", " X  DEMAND", "line 6: a row is N, L, G or E"),
        (" UP BND", " SC BND", "line 24: the bound 'SC'"),
        ("BND       WIND", "BND       SUN", "line 25: there is no column 'SUN'"),
        ("RHS       BALANCE", "RHS2      BALANCE", "line 20: RHS has a second set"),
        ("BOUNDS", "GENCONS", "line 23: 'GENCONS' is none of"),
        ("ROWS", "OBJNAME DEMAND\nROWS", "'DEMAND', which is no N row"),
        ("ROWS", "OBJNAME LOSS CO2\nROWS", "OBJNAME takes one name"),
        ("ENDATA\n", "", "line 25: the file ends without ENDATA"),
        (" N  CO2", " L  CO2", "two or more objectives"),
    ],
)
def test_a_bad_file_gets_its_line(tmp_path, old, new, message):
    with pytest.raises(mf.InputError, match=message):
        read(tmp_path, old, new)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"A_ub": [[1, 2]]}, "A_ub and b_ub together"),
        ({"A_eq": [[1, 2, 3]], "b_eq": [1]}, "A_eq has shape"),
        ({"A_ub": [[1, np.nan]], "b_ub": [1]}, "A_ub"),
        (
            {"Q": [[[1, 2], [2, 1]], None]},
            "f1 must be convex, but its matrix has the eigenvalue -1\\.",
        ),
        ({"Q": [None, np.eye(2)], "maximize": True}, "f2 must be concave"),
        ({"file": "model.mps"}, "not as both"),
    ],
)
def test_bad_arrays(options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.get_problem("linear", C=np.eye(2), **options)


@pytest.mark.parametrize("decimals", [8, 10])
def test_a_singular_covariance_may_be_rounded(decimals):
    returns = np.random.default_rng(1).normal(0, 0.02, (15, 40))
    options = {"C": [np.zeros(40), -returns.mean(axis=0)], "A_eq": [np.ones(40)], "b_eq": [1]}
    exact, rounded = (
        mf.solve(mf.get_problem("linear", Q=[S, None], lower=0, **options), points=2)
        for S in (np.cov(returns.T), np.cov(returns.T).round(decimals))
    )
    assert (rounded.F - exact.F) / exact.ranges == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("solver", "options", "message"),
    [
        ("highs", {"presolv": "off"}, "'presolv': there is no such option"),
        ("highs", {"presolve": "never"}, "it cannot be 'never'"),
        ("highs", {"mip_rel_gap": 0.01}, "Give gap= to solve"),
        ("scip", {"limits/node": 1}, "there is no such option"),
        ("clarabel", {"max_iter": "many"}, "it cannot be 'many'"),
        ("clarabel", ["max_iter"], "must be a dictionary"),
    ],
)
def test_bad_options_of_an_engine(solver, options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.get_solver(solver, options=options)


@pytest.mark.parametrize(
    ("solver", "options", "integers", "word"),
    [
        ("highs", {"simplex_iteration_limit": 0, "presolve": "off"}, False, "Iteration limit"),
        ("clarabel", {"max_iter": 1}, False, "MaxIterations"),
        ("scip", {"limits/nodes": 0}, True, "nodelimit"),
    ],
)
def test_an_engine_gets_its_own_options(solver, options, integers, word):
    rng = np.random.default_rng(0)
    arrays = {"C": -rng.random((2, 9)), "A_ub": rng.random((4, 9)), "b_ub": np.full(4, 3)}
    problem = mf.get_problem("linear", **arrays, lower=0, integers=integers)
    with pytest.warns(mf.MoframeWarning, match=word):
        mf.solve(problem, mf.get_solver(solver, options=options), mf.Weighting([[1, 1]]))


def test_bounds_and_integers_as_linprog_takes_them():
    problem = mf.get_problem("linear", C=np.eye(2), upper=[3, None], integers=[0, 1])
    assert (problem.upper.tolist(), problem.integers.tolist()) == ([3, np.inf], [False, True])


def pyomo_plants():
    model = pyo.ConcreteModel()
    model.make = make = pyo.Var(["coal", "wind"], domain=pyo.Integers, bounds=(0, 4))
    model.permit, model.base = pyo.Var(domain=pyo.Binary), pyo.Var(initialize=10)
    model.base.fix()
    model.demand = pyo.Constraint(expr=(9, 3 * make["coal"] + 2 * make["wind"] + 1, 10))
    model.link = pyo.Constraint(expr=make["coal"] <= 4 * model.permit)
    model.dropped = pyo.Constraint(expr=make["wind"] == 0)
    loss = model.base + 4 * make["coal"] + 5 * make["wind"] + 2.5 * model.permit
    model.loss = pyo.Objective(expr=loss)
    model.saving = pyo.Objective(expr=-9 * make["coal"] - make["wind"], sense=pyo.maximize)
    model.dropped.deactivate()
    model.saving.deactivate()
    return model


def test_a_pyomo_model_goes_in_as_it_is():
    frame = mf.solve(model := pyomo_plants()).to_frame()
    assert (frame[["loss", "saving"]] * [1, -1]).to_numpy().tolist() == FRONT
    assert frame[["make[coal]", "base"]].iloc[0].tolist() == [3, 10]
    assert model.permit.value is None


@pytest.mark.parametrize("rule", [lambda a, b, x: a + b == 0.3, lambda a, b, x: a + b - 0.3 == x])
def test_the_rounding_of_fixed_variables_breaks_no_row(rule):
    model = pyomo_plants()
    model.a, model.b, model.rest = pyo.Var(), pyo.Var(), pyo.Var(bounds=(None, 0))
    model.total = pyo.Constraint(expr=rule(model.a, model.b, model.rest))
    model.a.fix(0.1)
    model.b.fix(0.2)
    assert mf.solve(model).F[:, 0].tolist() == [24.5, 25.5, 30]


@pytest.mark.unrepeatable
def test_a_problem_follows_its_pyomo_model():
    model = pyomo_plants()
    model.price = pyo.Param(mutable=True, initialize=0)
    model.loss.expr += model.price * model.make["coal"]
    problem = mf.get_problem("pyomo", model=model)
    compiled = problem.compiled
    assert (mf.solve(problem).F[0, 0], problem.compiled) == (24.5, compiled)
    model.price = 1
    assert mf.solve(problem).F[0, 0] == 27.5
    model.base.unfix()
    model.base.setlb(0)
    assert mf.solve(problem).F[0, 0] == 17.5
    model.demand.deactivate()
    assert mf.solve(problem).F.tolist() == [[0, 0]]


@pytest.mark.unrepeatable
def test_cvxpy_integers_and_a_parameter_that_changes():
    make, permit, need = cp.Variable(2, integer=True), cp.Variable(boolean=True), cp.Parameter()
    need.value, supply = 8, [3, 2] @ make
    problem = mf.get_problem(
        "cvxpy",
        objectives=[10 + [4, 5] @ make + 2.5 * permit, [9, 1] @ make],
        constraints=[
            make >= 0,
            make <= 4,
            supply >= need,
            supply <= need + 1,
            make[0] <= 4 * permit,
        ],
    )
    assert mf.solve(problem).F.tolist() == FRONT
    need.value = 2
    assert mf.solve(problem).F.tolist() == [[15, 1]]


def test_a_limit_on_the_assets_equals_the_best_of_all_choices():
    rng, w, held = (
        np.random.default_rng(0),
        cp.Variable(4, nonneg=True),
        cp.Variable(4, boolean=True),
    )
    S, mean = np.cov(rng.normal(size=(4, 12))), np.arange(4.0)
    options = {"objectives": [cp.quad_form(w, S), cp.Maximize(mean @ w)]}
    limits = [cp.sum(w) == 1, w <= held, cp.sum(held) <= 2]
    front = mf.solve(mf.get_problem("cvxpy", constraints=limits, **options), points=6)
    shares = np.linspace(0, 1, 20001)[:, None]
    X = np.vstack([shares * a + (1 - shares) * b for a in np.eye(4) for b in np.eye(4)])
    least = [np.vecdot(X, X @ S)[X @ mean >= level - 1e-9].min() for level in front.F[:, 1]]
    assert (front.solver, len(front), front.complete) == ("scip", 6, False)
    assert front.F[:, 0] == pytest.approx(least, abs=3e-4)


def cvxpy_models():
    a, x, M = np.array([1.0, 2, 3]), cp.Variable(3), cp.Variable((2, 2), symmetric=True)
    S, simplex, y = np.eye(3) + 0.5, [x >= 0, cp.sum(x) == 1], cp.Variable(3, bounds=[0.1, 300])
    return {
        "forms": (
            [cp.quad_form(x - a, S) / 2 - 3 * cp.quad_form(x[::-1], -S) + x[0], a @ x],
            simplex,
        ),
        "entropy": ([-cp.sum(cp.entr(x)), a @ x], simplex[1:]),
        "impact": ([cp.sum_squares(x), 0.5 * cp.sum(cp.abs(x - 1 / 3) ** 1.5) - a @ x], simplex),
        "matrix": ([cp.sum_squares(M - np.diag([1, -2])), cp.lambda_max(M)], [M >> 0]),
        "apex": ([cp.trace(M), cp.norm(M - S[:2, :2], "fro")], [M >> 0]),
        "sums": ([cp.norm(x - a), cp.norm1(x)], [cp.cumsum(x) <= 2, x <= np.inf]),
        "power cone": ([-x[2], x[0] + x[1]], [cp.PowCone3D(x[0], x[1], x[2], 0.3), x <= 2]),
        "means": ([-cp.geo_mean(x) - cp.geo_mean(y, [1, 2, 3]), a @ (x + y)], [x <= 2, x >= 0.1]),
    }


@pytest.mark.parametrize("name", cvxpy_models())
def test_every_point_is_what_cvxpy_finds_for_its_weights(name):
    objectives, constraints = cvxpy_models()[name]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=constraints)
    front = mf.solve(problem, points=5)
    assert len(front) == 5
    for point in front.members[1:-1]:
        weighted = sum(w * f for w, f in zip(point.weights, objectives, strict=True))
        least = cp.Problem(cp.Minimize(weighted), constraints).solve(cp.CLARABEL)
        assert point.weights @ point.f == pytest.approx(
            least, abs=1e-6 * point.weights @ front.ranges
        )


def test_a_front_with_a_pole_is_cut_off_and_filled():
    w = cp.Variable(3)
    objectives = [cp.sum(cp.inv_pos(w)), cp.Maximize([0.02, 0.05, 0.09] @ w)]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=[w >= 0, cp.sum(w) == 1])
    with pytest.warns(mf.MoframeWarning, match="f1 grows without limit"):
        front = mf.solve(problem, points=10)
    assert (len(front), front.F[0, 0]) == (10, pytest.approx(9))


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("facility_location", "Complete front"),
        ("portfolio", "15 points"),
        ("energy_system", "12 points"),
        ("pooling", "by more than 0.9"),
    ],
)
def test_the_examples_run(name, printed, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out
    assert (tmp_path / f"{name}.png").stat().st_size
