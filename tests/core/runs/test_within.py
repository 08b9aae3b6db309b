"""`within=`: the part of the true front in a region, for every kind of problem."""

from itertools import product

import numpy as np
import pytest
from moocore import filter_dominated
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.problems import get_problem

import moframe as mf
from references import ROOT

REGIONS = [
    {"f1": (None, 0.3)},
    {"f1": (0.2, None)},
    {"f2": (0.1, 0.2)},
    {"f1": (0.1, 0.6), "f2": (0.2, 0.9)},
    {"f1": (0.25, 0.2501)},
]


def bowls(n=2, gradients=True, **options):
    """Its front is √f₁ + √f₂ = 1."""
    centre = np.ones(n) / n**0.5
    slopes = [lambda x: 2 * x, lambda x: 2 * (x - centre)] if gradients else None
    functions = [lambda x: x @ x, lambda x: (x - centre) @ (x - centre)]
    return mf.FunctionProblem(functions, n, gradients=slopes, lower=-1, upper=2, **options)


def extent(within):
    """Of √f₁ in a region of that front."""
    (a, b), (c, d) = (np.array(within.get(f, (0, 1)), float) ** 0.5 for f in ("f1", "f2"))
    return np.fmax(a, 1 - d), np.fmin(b, 1 - c)


@pytest.mark.parametrize("within", REGIONS, ids=str)
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"solver": "nfda"},
        {"solver": "limited-memory"},
        {"scalarization": "epsilon-constraint"},
        {"placement": "uniform"},
    ],
    ids=str,
)
def test_a_convex_front_is_cut_at_the_sides(within, how):
    front = mf.solve(bowls(convex=True), points=12, within=within, **how)
    roots = np.sqrt(front.F)
    assert len(front.where(within)) == len(front) == 12
    assert roots.sum(axis=1) == pytest.approx(1, abs=1e-7)
    assert roots[[0, -1], 0] == pytest.approx(extent(within), abs=1e-6)


@pytest.mark.parametrize("within", REGIONS[:4], ids=str)
def test_the_error_bound_is_of_the_region(within):
    front = mf.solve(bowls(convex=True), tol=1e-3, within=within)
    t = np.linspace(*extent(within), 2000)
    above = np.interp(t**2, *front.F.T) - (1 - t) ** 2
    slope = (1 - t) / t.clip(1e-9)  # the chord is reached along the diagonal of the ranges
    error = (above / (front.ranges[1] + slope * front.ranges[0])).max()
    assert 0.9 * error <= front.error_bound <= 1e-3


@pytest.mark.parametrize("name", ["lasso", "ridge", "lmp-l1"])
@pytest.mark.parametrize("objective", [0, 1])
def test_a_regression_stays_exact(name, objective):
    problem = mf.get_problem(name, data=ROOT / "examples/data/diabetes.csv", target="progression")
    whole = mf.solve(problem, points=20)
    sides = sorted(whole.F[[6, 9], objective] * [1.001, 0.999])
    front = mf.solve(problem, points=20, within={whole.objective_names[objective]: sides})
    again = mf.solve(problem, scalarization=mf.EpsilonConstraint(front.F[:, 1]))
    assert (front.solver, len(front)) == ("path", 20)
    assert sorted(front.F[[0, -1], objective]) == pytest.approx(sides)
    assert front.F[:, 0] == pytest.approx(again.points.f[:, 0], 1e-8)
    assert front.error_bound < 1e-2


@pytest.mark.parametrize("seed", range(12))
def test_an_integer_front_equals_enumeration(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 2
    C, sizes, signs = (
        rng.integers(1, 40, (k, 10)),
        rng.integers(1, 20, 10),
        np.r_[1, [-1] * (k - 1)],
    )
    X = np.array([x for x in product((0, 1), repeat=10) if sizes @ x <= 60])
    truth = filter_dominated(X @ C.T * signs) * signs
    sides = np.quantile(truth, [0.2, 0.8], axis=0, method="nearest").T + 0.5 * (seed % 3 == 0)
    named = [0, 1, k - 1][seed % 3 :][:2]
    within = {f"f{j + 1}": tuple(sides[j]) for j in named}
    inside = truth[((sides[:, 0] <= truth) & (truth <= sides[:, 1]))[:, named].all(axis=1)]
    problem = mf.get_problem(
        "linear", C=C, A_ub=[sizes], b_ub=[60], lower=0, upper=1, integers=True, maximize=signs < 0
    )
    front, few = (mf.solve(problem, points=points, within=within) for points in ("all", 5))
    assert front.complete
    assert set(map(tuple, front.F)) == set(map(tuple, inside))
    assert set(map(tuple, few.F)) <= set(map(tuple, inside))
    assert len(few) == min(5, len(inside))


@pytest.mark.parametrize("quadratic", [False, True])
@pytest.mark.parametrize("objective", ["f1", "f2"])
def test_corners_are_those_of_the_whole_front_and_the_two_cuts(quadratic, objective):
    rng = np.random.default_rng(3)
    root = rng.normal(size=(12, 12))
    problem = mf.get_problem(
        "linear", C=rng.random((2, 12)), Q=[root @ root.T, None] if quadratic else None,
        A_eq=np.ones((1, 12)), b_eq=[1], lower=0, upper=0.15, maximize=[False, True],
    )  # fmt: skip
    whole = mf.solve(problem, points="all")
    within = {objective: tuple((whole[objective][[1, -3]] + whole[objective][[2, -2]]) / 2)}
    front, filled = (mf.solve(problem, points=points, within=within) for points in ("all", 30))
    assert front.F[1:-1] == pytest.approx(whole.where(within).F)
    assert front[objective][[0, -1]] == pytest.approx(within[objective])
    assert len(filled.where(within)) == 30


def test_a_cap_gives_an_unbounded_front_its_end():
    problem = mf.get_problem("linear", C=[[1, 1], [1, 3]], lower=0, maximize=[False, True])
    front = mf.solve(problem, points="all", within={"f1": (None, 10)})
    assert pytest.approx(np.array([[0, 0], [10, 30]])) == front.F


def towns(k):
    functions = [lambda x, c=c: (x - c) @ (x - c) for c in np.eye(k)]
    slopes = [lambda x, c=c: 2 * (x - c) for c in np.eye(k)]
    return mf.FunctionProblem(functions, k, gradients=slopes, convex=True, lower=-1, upper=2)


@pytest.mark.parametrize("k", [3, 6])
@pytest.mark.parametrize("within", [{"f1": (None, 0.5)}, {"f1": (0.8, 1.2), "f2": (None, 1)}])
def test_many_objectives_fill_the_region_with_pareto_points(k, within):
    front = mf.solve(towns(k), points=25, within=within)
    assert len(front) >= 23
    assert len(front.where({f: (None, high + 1e-7) for f, (_, high) in within.items()})) == len(
        front
    )
    assert front["f1"].min() >= (within["f1"][0] or 0) - 1e-6
    assert front.X.sum(axis=1) == pytest.approx(1, abs=1e-3)  # the Pareto set is the simplex
    assert front.X.min() > -1e-3


def test_three_objectives_reach_a_tolerance_in_a_region():
    assert mf.solve(towns(3), tol=0.02, within={"f1": (None, 0.5)}).error_bound <= 0.02


@pytest.mark.parametrize(
    "how",
    [{}, {"solver": "nsga2"}, {"solver": SPEA2(pop_size=20)}, {"scalarization": "chebyshev"}],
    ids=["search", "nsga2", "object", "scouted"],
)
def test_a_search_puts_its_points_into_the_region(how):
    problem, within = get_problem("zdt2", n_var=3), {"f1": (0.4, 0.5)}
    front = mf.solve(problem, points=20, max_evaluations=3000, within=within, **how)
    assert len(front) >= 19
    assert 0.4 - 1e-8 <= front.F[0, 0] < 0.41 < 0.49 < front.F[-1, 0] <= 0.5 + 1e-8
    assert front.F[:, 1] == pytest.approx(1 - front.F[:, 0] ** 2, abs=0.01)


def test_a_floor_does_not_make_a_wasteful_design_optimal():
    costs, losses = np.array([1, 4, 5, 6, 9.0]), np.array([9, 3, 4, 2, 1.0])
    functions = [lambda x: costs[int(x[0])], lambda x: losses[int(x[0])]]
    problem = mf.FunctionProblem(functions, 1, lower=0, upper=4, integers=True)
    front = mf.solve(problem, within={"f1": (5, None)})
    assert (front.F.tolist(), front.complete) == ([[6, 2], [9, 1]], True)


def test_with_a_journal_it_goes_on_from_the_first_look(tmp_path):
    calls = []

    def run(a, b):
        calls.append(a)
        return {"cost": a, "gain": a**2 - (b - 0.3) ** 2, "load": a + b}

    variables = {"a": mf.Real(0, 1), "b": mf.Real(0, 1)}
    problem = mf.Simulation(
        run, variables, minimize=["cost"], maximize=["gain"], limits={"load": (None, 1.5)}
    )
    settings = {"points": 15, "journal": tmp_path / "run.jsonl"}
    narrow = settings | {"within": {"gain": (0.25, 0.36)}}
    mf.solve(problem, max_evaluations=60, **settings)
    with pytest.warns(mf.MoframeWarning, match="used up max_evaluations"):
        mf.solve(problem, max_evaluations=60, **narrow)
    front = mf.solve(problem, max_evaluations=110, **narrow)
    assert len(calls) == 110 + 2  # each resumption checks the journal, as the list has grown
    assert np.mean(np.abs(np.array(calls[62:]) - 0.55) < 0.07) > 0.6
    assert len(front.where(narrow["within"])) == 15
    assert front["gain"] == pytest.approx(front["cost"] ** 2, abs=0.01)
    assert front["load"] == pytest.approx(front.X.sum(axis=1))
    assert mf.solve(problem, max_evaluations=110, **narrow).F.tolist() == front.F.tolist()
    assert len(calls) == 110 + 3


@pytest.mark.parametrize(
    "within", [{"f1": (None, -1)}, {"f1": (3, 4)}, {"f1": (0, 0.1), "f2": (0, 0.1)}]
)
@pytest.mark.parametrize("kind", ["convex", "search", "integer", "three"])
def test_a_region_beside_the_front_gives_no_point_and_says_so(kind, within):
    problem = {
        "convex": bowls(convex=True),
        "search": bowls(),
        "integer": mf.get_problem(
            "linear", C=np.eye(2), A_ub=[[-1, -1]], b_ub=[-1], lower=0, upper=5, integers=True
        ),
        "three": towns(3),
    }[kind]
    with pytest.warns(mf.MoframeWarning) as said:
        assert len(mf.solve(problem, within=within, points=5, max_evaluations=400)) == 0
    assert any("the region" in str(warning.message) for warning in said)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": {"f": (0, 1)}}, "no objective 'f'"),
        ({"within": {"f1": 3}}, r"must be \(low, high\)"),
        ({"within": {"f1": (2, 1)}}, "No value of 'f1'"),
        ({"within": [(0, 1)]}, "within must be like"),
        ({"within": {"f1": (0, 1)}, "scalarization": mf.Weighting([[1, 1]])}, "given weights"),
    ],
)
def test_a_bad_region_is_refused(options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(bowls(convex=True), **options)


def test_the_command_takes_a_region(moframe):
    result = moframe("solve", "pymoo:bnh", "--within", "f1=20:40", "--max-evaluations", 200)
    assert result.code == 0
    assert mf.load("results/front.npz").F[[0, -1], 0] == pytest.approx([20, 40], abs=1)
    assert "LOW:HIGH" in moframe("solve", "pymoo:bnh", "--within", "f1<40").err


def brackets():
    """Steel's front is life = 20·√((cost − 16)/10), up to a cost of 25."""

    def run(t, u, n, metal):
        base, gain = {"alu": (10, 10), "steel": (16, 20)}[metal]
        waste = (u - 0.3) ** 2
        return {"cost": base + 10 * t + 5 * waste + abs(n - 2), "life": gain * t**0.5 - 3 * waste}

    variables = {"t": mf.Real(0, 0.9), "u": mf.Real(0, 1), "n": mf.Integer(0, 4)}
    variables["metal"] = mf.Choice(["alu", "steel"])
    return mf.Simulation(run, variables, minimize=["cost"], maximize=["life"])


@pytest.mark.parametrize("seed", range(3))
def test_a_search_is_not_trapped_among_wasteful_designs_of_a_narrow_band(seed):
    within = {"cost": (20, 20.1)}
    front = mf.solve(brackets(), points=10, max_evaluations=200, within=within, seed=seed)
    assert len(front) >= 5
    assert front["life"] == pytest.approx(20 * ((front["cost"] - 16) / 10) ** 0.5, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_finds_that_a_gap_is_dominated(seed):
    problem, gap = get_problem("zdt3", n_var=5), {"f1": (0.47, 0.6)}
    with pytest.warns(mf.MoframeWarning, match="dominated by one outside") as said:
        assert len(mf.solve(problem, max_evaluations=300, within=gap, seed=seed)) == 0
    assert len(said) == 1


@pytest.mark.parametrize("floor", [0, 1 / 3, 0.2, -1])
def test_a_point_on_a_floor_is_in_the_region(floor):
    options = np.array([[2, np.pi], [5, 2**0.5], [7, 1 / 3], [10, 0]])
    problem = mf.get_problem(
        "linear", C=options.T, A_eq=[[1] * 4], b_eq=[1], lower=0, upper=1, integers=True
    )
    front = mf.solve(problem, points="all", within={"f2": (floor, 2)})
    assert pytest.approx(options[1:][options[1:, 1] >= floor]) == front.F
    assert (front.complete, front.within) == (True, {"f2": (floor, 2)})


def test_a_segment_is_cut_at_a_floor_and_keeps_its_bound():
    problem = mf.get_problem(
        "linear", C=np.eye(2, 3), A_ub=[[-1, -1, -3], [-2, 0, 5]], b_ub=[-10, 0], lower=0,
        upper=[10, 10, 1], integers=[False, False, True],
    )  # fmt: skip
    front = mf.solve(problem, tol=0.2, within={"f1": (1, 6)})
    assert pytest.approx(np.array([[1, 9], [6, 1]]), abs=1e-6) == front.F[[0, -1]]
    assert front.error_bound <= 0.2


@pytest.mark.parametrize("floor", [0.05, 0.3])
def test_floors_on_all_objectives_leave_the_middle_of_a_triangle(floor):
    problem = mf.get_problem("linear", C=np.eye(3), A_ub=[[-1] * 3], b_ub=[-1], lower=0, upper=1)
    front = mf.solve(problem, points=20, within=dict.fromkeys(["f1", "f2", "f3"], (floor, None)))
    assert len(front) == 20
    assert front.F.sum(axis=1) == pytest.approx(1)
    assert floor - 1e-6 <= front.F.min() < floor + 0.05 * (1 - 3 * floor)


def test_the_region_is_stored_and_shown(moframe):
    plants = ROOT / "examples/data/plants.mps"
    result = moframe("solve", plants, "--points", "all", "--within", "CO2=:20")
    assert "only the part of the front where CO2 ≤ 20" in result.out
    front = mf.load("results/front.npz")
    assert front.within == {"CO2": (None, 20)}
    assert "where CO2 ≤ 20".encode() in front.report()


def test_a_point_that_rounds_to_just_below_a_floor_of_0_is_kept():
    C = [[0.3, -0.1, -0.2, 0.5], [-9, -1, -1, -2]]
    problem = mf.get_problem("linear", C=C, lower=0, upper=1, integers=True)
    front = mf.solve(problem, points="all", within={"f1": (0, None)})
    assert pytest.approx(np.array([[0, -11], [0.5, -13]])) == front.F
    assert front.complete


def test_an_objective_without_values_is_named_in_a_region_too():
    problem = mf.FunctionProblem([lambda x: x[0], lambda x: np.nan], 1, lower=0, upper=1)
    with pytest.warns(mf.MoframeWarning, match="f2 was unset, NaN"):
        mf.solve(problem, max_evaluations=30, within={"f1": (0.2, 0.4)})
