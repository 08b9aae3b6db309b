"""From a front to a decision: narrowing, merging, selecting, and local trade-offs."""

import numpy as np
import pytest
from moocore import filter_dominated

import moframe as mf
from references import ROOT


def run(width, material):
    density, strength = {"steel": (3, 3), "alu": (1, 0.9)}[material]
    return {"mass": density * width, "life": strength * width, "stress": 500 / width}


@pytest.fixture(scope="module")
def bracket():
    variables = {"width": mf.Real(1, 10), "material": mf.Choice(["steel", "alu"])}
    goals = {"minimize": ["mass"], "maximize": ["life"], "limits": {"stress": (10, 250)}}
    return mf.solve(mf.Simulation(run, variables, **goals), points=20, max_evaluations=200)


def curve(second, **options):
    problem = mf.FunctionProblem([lambda x: x[0], lambda x: second(x[0])], 1, lower=0, upper=1)
    return mf.solve(problem, points=41, max_evaluations=400, **options)


def test_where_and_indexing_agree_with_pandas(bracket):
    frame = bracket.to_frame()
    narrowed = bracket.where({"mass": (None, 20)}, material="steel", stress=(None, 200))
    mask = (frame.mass <= 20) & (frame.material == "steel") & (500 / frame.width <= 200)
    assert 0 < len(narrowed) < len(bracket)
    assert narrowed.to_frame().equals(frame[mask].reset_index(drop=True))
    assert bracket[mask].F.tolist() == narrowed.F.tolist()
    records = frame.drop(columns=["status", "stress"]).to_dict("records")
    assert [point.to_dict() for point in bracket] == records
    assert bracket[-1]["material"] == "steel"
    assert bracket[::2].F.tolist() == bracket.F[::2].tolist()
    assert bracket[[3, 1]].X.tolist() == bracket.X[[1, 3]].tolist()
    assert len(bracket[[]]) == len(bracket.where(mass=(99, None)).to_frame()) == 0
    with pytest.raises(mf.InputError, match="did you mean 'steel'"):
        bracket.where(material="stel")
    with pytest.raises(IndexError):
        bracket[len(bracket)]


def test_a_part_is_saved_whole_and_claims_no_proof_of_the_whole(bracket, tmp_path):
    bracket[2:6].save(tmp_path / "part.npz")
    part = mf.load(tmp_path / "part.npz")
    assert part["stress"] == pytest.approx(500 / bracket["width"][2:6])
    assert part.labels.sides.tolist() == [[10], [250]]
    whole = mf.solve(mf.get_problem("linear", C=[[1], [-1]], lower=0, upper=5, integers=True))
    assert (whole[:].complete, whole[1:].complete, whole[1:].error_bound) == (True, False, None)


def test_merge_keeps_what_none_dominates(bracket):
    first, second = curve(lambda t: 1 - t), curve(lambda t: 1.2 - 1.5 * t)
    merged = mf.merge(first, second, first[:5])
    assert merged.F.tolist() == sorted(filter_dominated(np.vstack([first.F, second.F])).tolist())
    parts = mf.merge(bracket[8:], bracket[[]], bracket[2:10])
    assert parts.to_frame().equals(bracket[2:].to_frame())
    assert parts["stress"].tolist() == bracket["stress"][2:].tolist()
    with pytest.raises(mf.InputError, match="objectives f1 and f2, and another mass and life"):
        mf.merge(first, bracket)


def test_select_takes_names_and_partial_wishes(bracket):
    mass, life = bracket.F.T
    assert bracket.select(weights={"life": 1, "mass": 1.05}).row == (1.05 * mass - life).argmin()
    assert bracket.select(weights={"life": 1})["life"] == life.max()
    assert bracket.select(reference={"mass": 15})["life"] == life[mass <= 15].max()
    assert bracket.select(reference={"life": 15})["mass"] == mass[life >= 15].min()
    with pytest.warns(mf.MoframeWarning, match=f"has mass = {mass[0]:.7g} for 0."):
        assert bracket.select(reference={"mass": 0}).row == 0
    wishes = {"life": 20, "mass": 5}, [5, 20]
    with pytest.warns(mf.MoframeWarning, match="life = .* for 20"):
        assert len({bracket.select(reference=wish).row for wish in wishes}) == 1
    with pytest.raises(mf.InputError, match="did you mean 'mass'"):
        bracket.select(weights={"mas": 1})


@pytest.mark.parametrize(
    ("second", "knee"),
    [(lambda t: (1 - t) ** 2, 0.5), (lambda t: 1 - t**2, 0.618), (lambda t: 1 - t, 0.5)],
    ids=["convex", "concave", "straight"],
)
def test_the_knee_is_never_an_end(second, knee):
    assert curve(second).select("knee")["f1"] == pytest.approx(knee, abs=0.03)


def test_the_knee_and_the_trade_offs_of_a_sphere():
    def octant(a, b):
        return {"f1": np.cos(a) * np.cos(b), "f2": np.cos(a) * np.sin(b), "f3": np.sin(a)}

    angles = dict.fromkeys("ab", mf.Real(0, np.pi / 2))
    problem = mf.Simulation(octant, angles, minimize=["f1", "f2", "f3"])
    front = mf.solve(problem, points=150, max_evaluations=2000)
    assert front.select().f == pytest.approx([3**-0.5] * 3, abs=0.08)
    inner = front[front.F.min(axis=1) > 0.25]
    errors = inner.trade_offs("f1", per="f3") / (inner["f3"] / inner["f1"]) - 1
    assert np.median(np.abs(errors)) < 0.002


@pytest.mark.parametrize("scalarization", ["weighting", "epsilon-constraint", "chebyshev"])
def test_trade_offs_from_multipliers_are_exact_however_few_the_points(scalarization):
    problem = mf.FunctionProblem(
        [lambda x: 3 * x[0] ** 2, lambda x: -((x[0] - 1) ** 2)], 1, maximize=[False, True],
        gradients=[lambda x: 6 * x, lambda x: 2 - 2 * x], convex=True, lower=-1, upper=2,
    )  # fmt: skip
    front = mf.solve(problem, scalarization=scalarization, points=4)[1:-1]
    x = front.X[:, 0]
    assert front.trade_offs("f1", per="f2") == pytest.approx(3 * x / (1 - x), 1e-4)
    assert front[0].trade_off("f2", per="f1") == pytest.approx((1 - x[0]) / (3 * x[0]), 1e-4)


def test_a_regressions_trade_off_is_its_lambda():
    problem = mf.get_problem(
        "lasso", data=ROOT / "examples/data/diabetes.csv", target="progression"
    )
    front = mf.solve(problem, scalarization=mf.Weighting([[1, 10], [1, 500]]))
    assert front.trade_offs(*front.objective_names) == pytest.approx([10, 500])
    capped = mf.solve(problem, scalarization=mf.EpsilonConstraint(front.F[:, 1]))
    assert capped.trade_offs(*front.objective_names) == pytest.approx([10, 500])


def test_a_searched_fronts_trade_offs_do_not_reach_across_a_gap():
    front = curve(lambda t: 1 - t**2 if t < 0.3 or t > 0.6 else 1)
    inner = front.where(f1=(0.1, None))
    assert inner.trade_offs("f2", per="f1") == pytest.approx(2 * inner["f1"], abs=0.04)
    assert front[7:8].trade_offs("f2", "f1") == front.trade_offs("f2", "f1")[7]


def test_a_notebook_shows_a_picture_and_a_table_in_which_names_stay_text():
    problem = mf.get_problem(
        "linear", C=[[1], [-1]], lower=0, upper=5, objective_names=["<b>a", "c"]
    )
    front = mf.solve(problem)
    for shown in (front, front[:0]):
        html = shown._repr_html_()
        assert "&lt;b&gt;a" in html
        assert "<b>" not in html
        assert ("<img" in html) == bool(len(shown))


def test_a_point_gives_its_design_back_and_limits_allow_for_rounding(tmp_path):
    def run(ribs, bolt):
        return {"cost": sum([0.1] * ribs), "sag": 1 / (ribs * bolt), "gap": ribs / 10}

    variables = {"ribs": mf.Integer(1, 5), "bolt": mf.Choice([6, 8, 12])}
    problem = mf.Simulation(run, variables, minimize=["cost", "sag"], limits={"gap": (None, 250)})
    mf.solve(problem).save(tmp_path / "front.npz")
    front = mf.load(tmp_path / "front.npz")
    best = front.select(reference={"cost": 0.3, "sag": None})
    assert (best["cost"] > 0.3, best.design) == (True, {"ribs": 3, "bolt": 12})
    assert run(**best.design)["sag"] == best["sag"] == dict(best)["sag"]
    assert best in front.where(cost=0.3)
    assert front["gap"].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5]
    assert front.to_frame().ribs.dtype.kind == "i"
    assert front.where(ribs={1, 3}, bolt=(7, None))["ribs"].tolist() == [1, 3]
    assert [len(front.where(bolt=limit)) for limit in [(6, 13), [6, 8]]] == [5, 0]


def test_repeated_names_lose_no_value():
    names = {"objective_names": ["a", "a"], "variable_names": ["v", "v"]}
    problem = mf.get_problem("linear", C=np.eye(2), A_eq=[[1, 1]], b_eq=[1], lower=0, **names)
    best = mf.solve(problem, points=3).select(weights=[1, 9])
    assert best.to_dict() == pytest.approx({"a": 1, "a_": 0, "v": 1, "v_": 0})
    assert list(best.design) == ["v", "v_"]
