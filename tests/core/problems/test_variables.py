"""Steps, orders, variables that may be absent, and constraints on the design alone."""

import io
import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import moframe as mf
from black_boxes import assert_same, logged

KERNELS = {
    "gamma": mf.Real(1e-3, 1, log=True, when={"kernel": ["rbf", "poly"]}),
    "kernel": mf.Choice(["linear", "rbf", "poly"]),
    "degree": mf.Integer(2, 6, step=2, when={"kernel": "poly"}),
    "scaling": mf.Choice(["none", "unit"], when={"degree": [4, 6]}),
    "share": mf.Real(0.1, 0.75, step=0.1),
    "size": mf.Integer(1, 1024, log=True),
}


def tuned(kernel, share, size, gamma=0.0, degree=1, scaling=None):
    cost = share + np.log(size) / 20 + gamma + degree * (1 + (scaling == "unit"))
    return {"a": cost, "b": 1 / cost}


def pose(run, variables, **options):
    return mf.Simulation(run, variables, minimize=["a", "b"], **options)


def sums(**design):
    x = np.array([value for value in design.values() if not isinstance(value, str)], float)
    return {"a": x @ np.arange(1, len(x) + 1), "b": (x - 1) ** 2 @ np.arange(len(x), 0, -1)}


def test_run_the_tables_and_the_journal_have_the_users_values(tmp_path):
    calls, journal = [], tmp_path / "j"
    problem = pose(logged(calls, tuned), KERNELS)
    front = mf.solve(problem, max_evaluations=60, points="all", journal=journal)
    assert len(set(map(str, calls))) + 1 == len(calls) == 60  # one repeat rules out noise
    for design, line in zip(calls, journal.read_text().splitlines(), strict=True):
        assert ("gamma" in design) == (design["kernel"] != "linear")
        assert design.get("degree") in ([2, 4, 6] if design["kernel"] == "poly" else [None])
        assert ("scaling" in design) == (design.get("degree", 0) > 2)
        assert design["share"] in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
        assert json.loads(line).items() >= (dict.fromkeys(KERNELS) | design).items()
    assert_same(mf.solve(problem, max_evaluations=60, points="all", journal=journal), front)
    assert len(calls) == 60 + 4  # the list has changed, so each option is checked

    front.save(tmp_path / "front.npz")
    loaded = mf.load(tmp_path / "front.npz")
    table = pd.read_csv(io.BytesIO(loaded.to_csv()), converters={"a": float, "b": float})
    table["gamma"] = loaded["gamma"]  # which pandas need not read to the last digit
    assert set(table.kernel) == {"linear", "rbf", "poly"}
    for point, (_, row) in zip(loaded, table.iterrows(), strict=True):
        assert repr(point.design) in map(repr, calls)
        assert row.drop("status").dropna().to_dict() == point.to_dict()
    assert len(loaded.where(degree=(4, 6))) == (table.degree >= 4).sum() > 0
    again = mf.solve(problem, max_evaluations=1, points="all", known=table)
    assert set(map(tuple, again.X)) >= set(map(tuple, front.X))


def test_integers_on_a_log_scale_are_tried_in_every_decade():
    problem = pose(None, {"n": mf.Integer(1, 10**4, log=True), "x": mf.Real(0, 1)})
    sizes = [design["n"] for design in mf.Search(problem).ask(80)]
    assert np.histogram(sizes, [1, 10, 100, 1000, 10**4 + 1])[0].min() >= 10


def test_a_shuffled_catalogue_is_searched_as_its_index_is():
    series = [100, 150, 220, 330, 470, 680, 1000, 1500, 2200, 3300, 4700, 6800]
    shuffled, tried = np.random.default_rng(0).permutation(series).tolist(), []

    def run(**ohms):
        tried.append(ohms)
        return sums(**{name: np.log10(value) - 2 for name, value in ohms.items()})

    ways = [
        (lambda **i: run(**{name: series[i[name]] for name in i}), mf.Integer(0, 11), 3),
        (run, mf.Choice(series), 330),
        (
            lambda **o: run(**{name: int(o[name]) for name in o}),
            mf.Choice(list(map(str, series)), ordered=True),
            "330",
        ),
    ]
    for function, kind, start in ways:
        problem = pose(function, dict.fromkeys("pqr", kind), start=dict.fromkeys("pqr", start))
        mf.solve(problem, max_evaluations=30)
    assert tried[:30] == tried[30:60] == tried[60:]
    order = mf.Choice(shuffled).order
    assert [shuffled[i] for i in order] == series
    assert mf.Choice(series, ordered=False).order is mf.Choice([True, False]).order is None
    fronts = [
        mf.solve(pose(run, dict.fromkeys("pqr", mf.Choice(options))), max_evaluations=60)
        for options in (series, shuffled)
    ]
    assert fronts[1].hypervolume([7, 7]) > 0.98 * fronts[0].hypervolume([7, 7])


RULES = {
    "a mixture": (
        dict.fromkeys("uvwxyz", mf.Real(0, 0.6)),
        {"equalities": [lambda d: sum(d.values()) - 1], "inequalities": lambda d: d["u"] - d["v"]},
    ),
    "steps": (
        dict.fromkeys("uvwxyz", mf.Real(0, 1, step=0.05)),
        {"equalities": [lambda d: sum(d.values()) - 1]},
    ),
    "coins": (
        dict.fromkeys("wxyz", mf.Integer(0, 40)),
        {"equalities": [lambda d: 7 * d["w"] + 11 * d["x"] + 13 * d["y"] + 29 * d["z"] - 401]},
    ),
    "layers": (
        dict.fromkeys("uv", mf.Integer(1, 9)) | dict.fromkeys("xy", mf.Real(0.01, 0.7, log=True)),
        {
            "equalities": [
                lambda d: d["u"] + d["v"] - 10,
                lambda d: d["u"] * d["x"] + d["v"] * d["y"] - 6,
            ]
        },
    ),
    "a ring": (
        dict.fromkeys("xy", mf.Real(-2, 2)),
        {"inequalities": [lambda d: abs(d["x"] ** 2 + d["y"] ** 2 - 1) - 0.1]},
    ),
    "options": (
        {"m": mf.Choice(["p", "q", "r"]), "x": mf.Real(0, 1), "y": mf.Real(0, 1, when={"m": "q"})},
        {"inequalities": [lambda d: 1.0 * (d["m"] == "r"), lambda d: d["x"] + d.get("y", 0) - 0.5]},
    ),
}


@pytest.mark.parametrize("way", ["auto", "nsga2", "ask"])
@pytest.mark.parametrize("name", RULES)
def test_no_design_breaks_a_constraint(name, way):
    (variables, rules), calls = RULES[name], []
    noisy = False if way == "nsga2" else None  # or it would spare a call to find out
    problem = pose(logged(calls, sums), variables, noisy=noisy, **rules)
    if way == "ask":
        search = mf.Search(problem)
        for _ in range(3):
            designs = search.ask(8)
            search.tell(designs, [problem.run(**design) for design in designs])
        front = search.front()
    else:
        front = mf.solve(problem, way, points=8, max_evaluations=24)
    assert len(front) > 0
    assert len(calls) == front.evaluations == 24
    assert way == "nsga2" or len(set(map(str, calls))) >= 23  # one may be a test for noise
    inequalities = np.atleast_1d(rules.get("inequalities", []))
    for design in calls:
        assert all(rule(design) <= 1e-15 for rule in inequalities)
        assert all(abs(rule(design)) < 2e-13 for rule in rules.get("equalities", []))
    assert all(point.design in calls for point in front)


def test_a_small_restricted_space_is_enumerated_once():
    variables = dict.fromkeys("xy", mf.Integer(0, 5)) | {"z": mf.Integer(1, 3, when={"x": [0, 1]})}
    calls = []
    problem = pose(logged(calls, sums), variables, equalities=[lambda d: sum(d.values()) - 5])
    front = mf.solve(problem)
    designs = [{"x": x, "y": y} for x, y in product(range(2, 6), range(6))]
    designs += [{"x": x, "y": y, "z": z} for x, y, z in product(range(2), range(6), (1, 2, 3))]
    designs = [design for design in designs if sum(design.values()) == 5]
    assert sorted(map(str, calls[:-1])) == sorted(map(str, designs))
    assert calls[-1] in designs  # a repeat, as a noisy front would not be complete
    F = {tuple(sums(**design).values()) for design in designs}
    best = {f for f in F if not any(g != f and g[0] <= f[0] and g[1] <= f[1] for g in F)}
    assert front.complete
    assert set(map(tuple, front.F.tolist())) == best


@pytest.mark.parametrize("skipped", [{}, {"a": None, "b": None}, {"a": np.nan, "b": np.nan}])
def test_a_call_that_reports_only_a_broken_limit_leads_the_way(skipped, tmp_path):
    calls = []

    def run(**design):
        x = np.array(list(design.values()))
        excess = np.linalg.norm(x - [0.8, 0.3, 0.7, 0.2]) - 0.1  # 1 in 2,000 designs is inside
        return {"excess": excess} | (skipped if excess > 0 else {"a": x[0], "b": x[1]})

    variables = dict.fromkeys("wxyz", mf.Real(0, 1))
    problem = pose(logged(calls, run), variables, limits={"excess": (None, 0)})
    for _ in range(2):
        front = mf.solve(problem, max_evaluations=80, journal=tmp_path / "j")
    assert (len(calls), front.failures) == (80 + 1, 0)  # one checks the journal
    assert front.F.min(axis=0) == pytest.approx([0.7, 0.2], abs=0.03)
    search = mf.Search(problem)
    search.tell(calls[:80], [run(**design) for design in calls[:80]])
    assert_same(search.front(), front)


def test_without_a_feasible_design_the_limit_and_the_nearest_design_are_named():
    def run(x, y):
        return {"a": x, "b": y, "life": 2 - (x - 0.3) ** 2 - (y - 0.6) ** 2, "mass": x + y}

    limits = {"mass": (None, 5), "life": (3, None)}
    problem = pose(run, dict.fromkeys("xy", mf.Real(0, 1)), limits=limits)
    with pytest.warns(mf.MoframeWarning, match="has life = .* for at least 3, which none has met"):
        front = mf.solve(problem, max_evaluations=50)
    assert (len(front), front.points[0].status) == (0, "infeasible")
    assert front.points[0].x == pytest.approx([0.3, 0.6], abs=1e-3)


def test_all_points_are_all_that_was_paid_for():
    calls = []
    problem = pose(logged(calls, sums), dict.fromkeys("xy", mf.Real(0, 1)))
    front = mf.solve(problem, max_evaluations=150, points="all")
    F = np.array([list(sums(**design).values()) for design in calls])
    best = {tuple(f) for f in F if not ((f >= F).all(axis=1) & (f > F).any(axis=1)).any()}
    assert len(best) > 50
    assert all((np.add(f, 1e-13) >= front.F).all(axis=1).any() for f in best)


def test_a_limit_on_a_count_does_not_freeze_the_whole_numbers():
    def run(p, q, **layers):
        t = np.array(list(layers.values()))
        return {"a": t @ [1, 2, 3, 4] + p, "b": q - p, "total": t.sum()}

    variables = dict.fromkeys("pq", mf.Real(0, 1)) | dict.fromkeys("wxyz", mf.Integer(1, 9))
    front = mf.solve(pose(run, variables, limits={"total": (9, 9)}), max_evaluations=600)
    assert front.X[0, 2:].tolist() == [6, 1, 1, 1]


X = {"x": mf.Real(0, 1), "k": mf.Choice(["p", "q"])}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mf.Real(0, 1, step=0), r"Real\(lower=0, upper=1, step=0\) needs .* positive step"),
        (lambda: mf.Real(0, np.inf, step=1), "finite bounds"),
        (lambda: mf.Real(1, 2, step=0.1, log=True), "both log and step"),
        (lambda: mf.Integer(0, 9, step=0.5), "whole number as its step"),
        (lambda: mf.Integer(0, 9, log=True), "positive, finite bounds"),
        (lambda: pose(sums, X | {"y": mf.Real(0, 1, when={"kk": "p"})}), "did you mean 'k'"),
        (lambda: pose(sums, X | {"y": mf.Real(0, 1, when={"k": "r"})}), "of 'y': There is no k"),
        (lambda: pose(sums, X | {"y": mf.Real(0, 1, when={"k": []})}), "never has any"),
        (lambda: pose(sums, X | {"y": mf.Real(0, 1, when={"x": 1})}), "'x' is continuous"),
        (lambda: pose(sums, X | {"y": mf.Real(0, 1, when="k")}), "must be like"),
        (lambda: pose(sums, {"y": mf.Integer(0, 1, when={"y": 1})}), "only under themselves"),
        (lambda: pose(sums, {"y": mf.Real(0, 1, step=0.5)}, start={"y": 0.2}), "between its steps"),
        (lambda: pose(sums, X, inequalities=[lambda d: d["x"] <= 1]), "True or False"),
        (lambda: pose(sums, X, inequalities=[lambda d: d["y"]]), r"inequalities\[0\] raises KeyE"),
        (lambda: pose(sums, X, inequalities=[lambda d: None]), "must return one number"),
        (lambda: pose(sums, X, inequalities=[0]), "list of functions"),
        (lambda: pose(sums, X, equalities=[lambda d: d["x"] - 2]), "No design was found"),
        (lambda: pose(sums, X, equalities=lambda d: d["x"], start={"x": 1, "k": "p"}), "breaks"),
        (lambda: mf.to_pymoo(pose(sums, X, equalities=lambda d: d["x"])), "would not keep to"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(mf.InputError, match=message):
        make()
