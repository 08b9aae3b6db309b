"""What makes a study publishable: fixed references, suites, grids, other tools, anytime scores."""

import shutil
import subprocess
import sys
import urllib.request
from itertools import product
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.indicators.hv import HV
from pymoo.indicators.igd import IGD
from pymoo.indicators.igd_plus import IGDPlus
from pymoo.parallelization.starmap import StarmapParallelization
from pymoo.problems import get_problem

import moframe as mf
from moframe.registry.lookup import make
from moframe.studies import report
from moframe.studies.front_files import read_front
from moframe.studies.tables import MEASURES, Cell, Summary, with_spread

pytestmark = pytest.mark.slow
LINE = np.column_stack([np.linspace(0, 10, 41), np.linspace(0, 2, 41)])  # the front of `trade`


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def trade(**options):
    """Its second objective is maximized."""
    functions = [lambda x: 10 * x[0], lambda x: 2 * x[0] - x[1]]
    names = {"objective_names": ["cost", "gain"], "maximize": [False, True]}
    return mf.FunctionProblem(functions, 2, lower=0, upper=1, **names, **options)


def sampling():
    class Sampling(mf.PopulationSolver):
        plans_by_budget, answers_evaluated = False, True

        def evolve(self, problem, task):
            X = np.random.default_rng(task.seed).random((task.evaluations, problem.n_var))
            values = np.vstack([problem.evaluate(part) for part in np.array_split(X, 7)])
            return mf.Population(X[-task.size :], values[-task.size :])

    return Sampling()


def study(problems, methods=None, **settings):
    settings = {"seeds": 2, "points": 10, "max_evaluations": 120} | settings
    return mf.Study(problems, methods or {"sampling": sampling()}, **settings)


def share(F, point=(11, 0.2)):
    volume = HV(ref_point=np.array(point))
    return volume(F * [1, -1]) / volume(LINE * [1, -1]) if len(F) else 0


def test_every_form_of_a_reference_gives_the_scores_that_pymoo_gives():
    pd.DataFrame({"x": 1, "gain": LINE[:, 1], "cost": LINE[:, 0]}).to_csv("line.csv", index=False)
    own = trade()
    own.reference_front = lambda line=LINE: line * [1, -1]
    cases = {
        "array": mf.Case(trade(), reference=np.vstack([LINE, [5, 0]])),
        "line": mf.Case(trade(), reference="{problem}.csv"),
        "frame": mf.Case(trade(), reference=pd.read_csv("line.csv")),
        "own": own,
        "point": mf.Case(trade(), reference=LINE, reference_point=[20, -1]),
    }
    results = study(cases).run("out")
    for row in results.runs.itertuples():
        F = results.scored(row.problem, row.method, row.seed).to_numpy()
        point = (20, 1) if row.problem == "point" else (11, 0.2)
        assert row.hypervolume == pytest.approx(share(F, point))
        assert row.volume == pytest.approx(HV(ref_point=np.array(point))(F * [1, -1]))
        assert row.igd_plus == pytest.approx(IGDPlus(LINE / [10, -2])(F / [10, -2]))
        assert row.igd == pytest.approx(IGD(LINE)(F))
    Path("line.csv").unlink()
    pd.testing.assert_frame_equal(mf.load_study("out").runs, results.runs)


def test_scores_move_with_the_rivals_only_if_pooled():
    problems = {"own": "pymoo:bnh", "pooled": mf.Case("pymoo:bnh", reference="pooled")}
    alone = study(problems).run("out").runs
    both = study(problems, {"sampling": sampling(), "default": "auto"}).run("out").runs
    moved = alone.hypervolume != both[both.method == "sampling"].hypervolume.to_numpy()
    assert moved.tolist() == (alone.problem == "pooled").tolist()


def test_a_failed_reference_run_is_reported_everywhere():
    def slope(x):
        raise RuntimeError("no licence")

    problem = trade(convex=True, gradients=[slope, slope])
    with pytest.warns(mf.MoframeWarning, match="reference front of p .* failed .*no licence"):
        results = study({"p": problem}).run("out")
    assert "no licence" in results.runs.reference[0]
    for name in ("summary.md", "summary.tex", "report.html", "results.csv"):
        assert "no licence" in Path("out", name).read_text("utf-8")
    with pytest.warns(mf.MoframeWarning, match="no licence"):
        mf.load_study("out")


SUITES = [name for name in mf.names_of("suite") if name.startswith("pymoo:")]


@pytest.mark.parametrize("suite", SUITES)
def test_no_design_beats_a_suites_reference_and_nothing_is_downloaded(suite, monkeypatch):
    monkeypatch.setattr(urllib.request, "urlretrieve", lambda *_: pytest.fail("a download"))
    for name, case in make("suite", suite, {}).items():
        problem = mf.get_problem("pymoo", name=name, **case.options)
        if (F := problem.reference_front()) is not None:
            X = np.random.default_rng(0).uniform(*problem.box(), (200, problem.n_var))
            values = problem.evaluate(X)
            for f in values[(values[:, problem.n_obj :] <= 0).all(axis=1), : problem.n_obj]:
                assert ((F - f) / np.ptp(F, axis=0)).min(axis=1).max() < 0.02, name


@pytest.mark.parametrize("n_obj", [2, 3])
@pytest.mark.parametrize("name", ["wfg1", "wfg2", "wfg4", "dtlz5", "dtlz6", "dtlz7"])
def test_published_fronts_are_the_images_of_the_optimal_designs(name, n_obj):
    problem = mf.get_problem("pymoo", name=name, n_obj=n_obj, n_var=6)
    X = np.random.default_rng(0).random((20_000, 6))
    if name == "wfg1":  # rounding in 0.35 would be raised to the power 0.02
        X[:, :4] = np.repeat(X[:, : n_obj - 1], 4 // (n_obj - 1), axis=1) ** 50
    elif name == "wfg4":  # its extreme positions are narrow, at 0 and 0.35
        X[:, :4] = np.repeat(
            0.35 * np.sin(np.pi / 2 * X[:, : n_obj - 1]) ** 2, 4 // (n_obj - 1), axis=1
        )
    elif name == "wfg2":
        X[:, :4] = np.repeat(X[:, : n_obj - 1], 4 // (n_obj - 1), axis=1)
    X[:, 4 if name.startswith("wfg") else n_obj - 1 :] = {"dtlz5": 0.5, "dtlz6": 0, "dtlz7": 0}.get(
        name, 0.35
    )
    images, F = problem.evaluate(X * problem.upper), problem.reference_front()
    images -= images.min() if name == "wfg1" else 0
    assert mf.epsilon_indicator(images, F) < 0.02
    assert mf.epsilon_indicator(F, images) < 0.04


def test_a_changed_function_does_not_inherit_its_parents_front():
    class Shifted(type(get_problem("zdt1"))):
        def _evaluate(self, x, out, *args, **kwargs):
            super()._evaluate(x, out)
            out["F"] += 1

    assert len(mf.as_problem(get_problem("zdt1")).reference_front()) == 1000
    assert mf.as_problem(Shifted()).reference_front() is None
    (narrower := get_problem("zdt1", n_var=3)).xl[0] = 0.5
    assert mf.as_problem(narrower).reference_front() is None
    assert mf.as_problem(get_problem("wfg4", n_var=6, n_obj=2)).reference_front() is None


def test_cocos_scores_are_shares_of_its_best_known_hypervolumes():
    case = mf.Case("bbob-biobj", {"functions": [1, 2], "dimensions": 5})
    results = study({"coco": case}, {"default": "auto"}, seeds=1).run("out")
    for row, best in zip(results.runs.itertuples(), [0.833333, 0.953384], strict=True):
        ends = mf.get_problem("coco", function=int(row.problem[1:3])).reference_front().F
        F = (results.scored(row.problem, "default", 0).to_numpy() - ends.min(axis=0)) / np.ptp(
            ends, axis=0
        )
        assert row.hypervolume == pytest.approx(HV(ref_point=np.ones(2))(F) / best, 1e-5)
    assert list(Path().iterdir()) == [Path("out")]


def test_suites_and_grids_expand_under_readable_names():
    problems = {
        "small": mf.Case("pymoo:zdt", {"n_var": 4}, points=5),
        "large": mf.Case("pymoo:zdt"),
        "dtlz": mf.Case("pymoo:dtlz2", grid={"n_obj": [2, 3]}),
    }
    grid = {"tol": [1e-3, 1e-6], "scalarization": ["chebyshev", "weighting"]}
    with pytest.warns(mf.MoframeWarning, match="4 methods need 5 seeds"):
        runs = study(problems, {"sqp": mf.Method("slsqp", grid=grid)}).dry_run("out")
    names = [f"{entry} zdt{i}" for i in (1, 2, 3, 4, 6) for entry in ("small", "large")]
    assert set(runs.problem) == {*names, "dtlz n_obj=2", "dtlz n_obj=3"}
    assert runs.method.unique().tolist()[:2] == [
        "sqp tol=0.001 scalarization=chebyshev",
        "sqp tol=0.001 scalarization=weighting",
    ]
    assert (runs.method != "(reference front)").sum() == len(runs) == 12 * 4 * 2
    assert not Path("out").exists()


def test_another_tools_fronts_are_scored_like_our_own():
    case = {"p": mf.Case(trade(), reference=LINE)}
    results = study(case).run("out")
    for seed in (0, 1):
        results.trace("p", "sampling", seed).to_csv(f"p-{seed}.csv")
    methods = {"sampling": sampling(), "theirs": mf.Method(fronts="{problem}-{seed}.csv")}
    runs = study(case, methods, max_evaluations=[60, 120]).run("out").runs.set_index("method")
    assert runs.hypervolume["theirs"].tolist() == pytest.approx(results.runs.hypervolume.tolist())

    np.savetxt("p-0.csv", np.vstack([LINE, [5, 0]]))
    Path("p-1.csv").write_text("")
    again = study(case, methods).run("out")
    F = again.scored("p", "theirs", 0).to_numpy()
    assert len(F) == 10
    assert again.runs.hypervolume.tolist()[2:] == pytest.approx([share(F), 0])
    Path("p-1.csv").unlink()
    with pytest.raises(mf.InputError, match=r"methods.theirs.fronts: 1 file .* p-1\.csv"):
        study(case, methods).run("out")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,-4e-1\n",
        '\ufeffGain,note,Cost\r\n2,a b,1.5\r\n\r\n-0.4,"c,d",3\r\n,,\r\n',
        "# by jMetal\n1.5  2 \n  3 -.4",
        "f0;f1\n1,5;2\n3;-0,4\n",
        "1.5\t2\t\n3\t-0.4\t\n",
        ",0,1\n0,1.5,2\n1,3,-0.4\n",
        '"","V1","V2"\n"1",1.5,2\n"2",3,-0.4\n',
        "# gain,cost\n2,1.5\n-0.4,3\n",
        "Gain (N/mm),cost [kg]\n2,1.5\n-0.4,3\n",
        "cost,gain,note\n1.5,2,\n3,-0.4,last\n",
    ],
)
def test_a_front_reads_the_same_however_it_was_saved(text):
    Path("f.csv").write_bytes(text.encode())
    assert read_front(Path("f.csv"), ["cost", "gain"]).tolist() == [[1.5, 2], [3, -0.4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n", "has 3 columns; it needs 2"),
        ("1,2\n3,nan\n", "line 2: 'nan' is no finite number"),
        ("1,n/a\n3,4\n", "line 1: 'n/a' is no finite number"),
        ("1,2\n3,4,5\n", "line 2, has 3 cells"),
        ("0,1\n0.5,2.0\n", "may be pandas's header or a point"),
        ("1,2\n#DIV/0!,3\n", "'#DIV/0!' is no finite number"),
        ("gain,price\n1,2\n", "in the order of the objectives"),
        ("1,100\t1,948\n950\t1,500\n", "decimals or thousands"),
        ("Error: no licence, aborting\n", "neither names nor numbers"),
        ("1 2\n2 1\n\n3 4\n4 3\n", "several blocks"),
    ],
)
def test_a_bad_front_names_its_fault(text, message):
    Path("f.csv").write_text(text)
    with pytest.raises(mf.InputError, match=message):
        read_front(Path("f.csv"), ["cost", "gain"])


def test_anytime_scores_equal_those_of_each_prefix():
    case = mf.Case(trade(inequalities=[lambda x: 0.05 - x[1]]), reference=LINE)
    results = study({"p": case}, {"sampling": sampling(), "default": "auto"}).run("out")
    anytime, needed = pd.read_csv("out/anytime.csv"), []
    for seed in (0, 1):
        # The start comes first, to show the constraint's length.
        X = np.vstack([case.problem.start, np.random.default_rng(seed).random((119, 2))])
        F, feasible = np.column_stack([10 * X[:, 0], 2 * X[:, 0] - X[:, 1]]), X[:, 1] >= 0.05
        rows = anytime[(anytime.method == "sampling") & (anytime.seed == seed)]
        expected = np.array([share(F[:n][feasible[:n]]) for n in rows.evaluations])
        assert rows.hypervolume.tolist() == pytest.approx(expected)
        needed.append(rows.evaluations[expected >= 0.8].min() / 3)
        trace = results.trace("p", "sampling", seed)
        assert trace[["cost", "gain"]].to_numpy() == pytest.approx(F[trace.evaluation - 1])
    assert results.costs(0.8)["sampling"].tolist() == sorted(needed)
    assert results.runs.plans_by_budget.tolist() == [False, False, True, True]
    assert "would give: default." in Path("out/report.html").read_text("utf-8")
    last = anytime.groupby(["method", "seed"], sort=False).hypervolume.last().to_numpy()
    assert (last >= results.runs.hypervolume - 1e-12).all()
    assert not results.runs.partial.any()
    assert not results.front("p", "default", 0).partial


@pytest.mark.filterwarnings("ignore:Some tests cannot be significant")
def test_a_dry_run_says_why_and_redo_takes_a_problem_or_a_method(moframe):
    text = 'seeds = 1\npoints = 5\nmax_evaluations = 20\nproblems.a = "pymoo:tnk"\n'
    text += 'problems.b = { problem = "pymoo:kursawe" }\nmethods = { m = "nsga2", n = "sms-emoa" }'

    def why(text, **options):
        Path("s.toml").write_text(text)
        runs = mf.Study.read("s.toml").dry_run("results", **options)
        return {" ".join(row) for row in runs[["problem", "method", "why"]].to_numpy()}

    assert "a m the study is new" in why(text)
    moframe("study", "s.toml")
    assert why(text.replace("m =", "renamed =").replace("problerenamed", "problem")) == set()
    assert why(text.replace("kursawe", "osy")) == {
        f"b {m} the problem's options, data or code have changed" for m in "mn"
    }
    assert "a n the seed is new" in why(text.replace("seeds = 1", "seeds = 2"))
    assert "a n the budget is new" in why(text.replace("= 20", "= [20, 30]"))
    assert why(text, redo="a") == {"a m it is to be redone", "a n it is to be redone"}

    def stored():
        return {path.name: path.stat().st_ino for path in Path("results").rglob("*.*")}

    before = stored()
    assert "2 runs would be done" in moframe("study", "s.toml", "--dry-run", "--redo", "n").out
    assert "no problem or method" in moframe("study", "s.toml", "--redo", "x").err
    assert stored() == before
    assert moframe("study", "s.toml", "--redo", "n").code == 0
    redone = {
        name.removesuffix(".npz") for name, _ in stored().items() - before.items() if ".npz" in name
    }
    assert redone == set(mf.load_study("results").runs.query("method == 'n'").run)


def test_a_dry_run_predicts_refusals(moframe):
    Path("s.toml").write_text('problems.a = "pymoo:tnk"\nmethods = { m = "nsga2", n = "nfda" }')
    runs = mf.Study.read("s.toml").dry_run("out")
    assert set(runs.method[runs.refusal != ""]) == {"n"}
    said = moframe("study", "s.toml", "--dry-run").out
    assert "0 to 9" in said
    assert "n would be refused on a: The solver 'nfda' cannot take this problem" in said


@pytest.mark.parametrize(
    ("median", "spread", "measure", "texts"),
    [
        (0.98761, 0.00123, "hypervolume", ("0.9876", "0.0012")),
        (0.98761, 0.00003, "hypervolume", ("0.98761", "0.00003")),
        (0.5, 0.31415, "hypervolume", ("0.5000", "0.31")),
        (1234.5, 23.4, "igd", ("1,234", "23")),
        (0.0123, 0.00456, "igd_plus", ("0.0123", "0.0046")),
        (1.234e-6, 2e-7, "epsilon", ("1.23e-06", "2.0e-07")),
        (10_000, 0, "evaluations", ("10,000", "0")),
    ],
)
def test_a_spread_has_sensible_digits(median, spread, measure, texts):
    assert with_spread(median, spread, MEASURES[measure]) == texts


def test_an_interrupted_redo_goes_on_where_it_stopped():
    def stop(done, total):
        if done == 1:
            raise KeyboardInterrupt

    planned = study({"p": trade()}, {"s": mf.Method(type(sampling()))}, seeds=3)
    planned.run("out")
    with pytest.raises(KeyboardInterrupt):
        planned.run("out", redo="s", progress=stop)
    assert planned.dry_run("out")[["seed", "why"]].to_numpy().tolist() == [
        [seed, "it is to be redone"] for seed in (1, 2)
    ]
    planned.run("out")
    assert {path.suffix for path in Path("out/runs").iterdir()} == {".npz"}


def test_scores_that_look_wrong_and_tests_without_power_are_pointed_out():
    np.savetxt("p.csv", LINE * [1, -1])
    problems = {
        "negated": mf.Case(trade(), reference=LINE * [1, -1] - [0, 1]),
        "far": mf.Case(trade(), reference_point=[-1, 0]),
    }
    with pytest.warns(mf.MoframeWarning) as said:
        study(problems, {"a": sampling(), "b": "nsga2"}).run("out")
    assert ["may be wrong" in str(said[0].message), "No run on far" in str(said[1].message)] == [
        True
    ] * 2
    assert "2 methods need 4 seeds to differ on a problem and 6 problems" in Path(
        "out/summary.md"
    ).read_text("utf-8")
    theirs = {"p": mf.Case(trade(), reference=LINE)}, {"theirs": mf.Method(fronts="p.csv")}
    with pytest.warns(mf.MoframeWarning, match="objective 2 negated"):
        study(*theirs, seeds=1).run("out")
    with pytest.raises(mf.InputError, match=r"needs \{seed\}"):
        study(*theirs).run("out")


def test_bold_marks_the_best_of_the_numbers_shown():
    """`steady` wins narrowly on three problems of five, and still has the lower median share."""
    lags = {"steady": [0.0, 0.02, 1.0, 1.4, 1.4], "erratic": [0.01, 0.03, 1.01, 0.0, 0.0]}
    for (method, own), seed in product(lags.items(), range(4)):
        for p, lag in enumerate(own):
            for budget in (10, 20):
                np.savetxt(f"{method}-{p}-{seed}-{budget}.csv", LINE - [0, lag + 1e-3 * seed])
    problems = {str(p): mf.Case(trade(), reference=LINE) for p in range(5)}
    theirs = mf.Method(fronts="{method}-{problem}-{seed}-{max_evaluations}.csv")
    planned = study(problems, dict.fromkeys(lags, theirs), seeds=4, max_evaluations=[10, 20])
    tables = {table.label: table for table in planned.run("out").summary}
    _, steady, erratic = tables["budgets"].rows[1]
    assert (steady.value, steady.best, erratic.value, erratic.best) == ("1.40", True, "1.60", False)
    for label in ("hypervolume", "volume"):
        marks = [(row[1].best, row[1].value.endswith("*")) for row in tables[label].rows[1:6]]
        assert marks == [(True, False)] * 3 + [(False, True)] * 2


def test_a_slow_methods_run_stands_for_the_larger_budgets():
    methods = {"slow": mf.Method(sampling(), max_evaluations=50)}
    runs = study({"p": trade()}, methods, seeds=1, max_evaluations=[30, 60, 90]).run("out").runs
    assert runs.evaluations.tolist() == [30, 50, 50]
    assert len(list(Path("out/runs").iterdir())) == 2


@pytest.mark.unrepeatable
def test_a_problem_with_pymoos_parallel_runner_runs_in_a_study():
    class Plane(ElementwiseProblem):
        def _evaluate(self, x, out, *args, **kwargs):
            out["F"] = [x[0], 1 - x[0] + x[1]]

    with ThreadPool(2) as pool:
        runner = StarmapParallelization(pool.starmap)
        problem = Plane(n_var=2, n_obj=2, xl=0, xu=1, elementwise_runner=runner)
        results = study({"p": problem}, {"n": "nsga2"}).run("out")
        expected = mf.solve(problem, "nsga2", points=10, max_evaluations=120).F
    assert results.front("p", "n", 0).F.tolist() == expected.tolist()
    assert problem.elementwise_runner is runner


def test_ten_objectives_are_scored_without_an_exact_hypervolume():
    case = mf.Case("pymoo:dtlz2", {"n_obj": 10, "n_var": 10})
    results = study({"p": case}, seeds=1, points=12).run("out")
    exact = HV(ref_point=np.full(10, 1.1))(results.scored("p", "sampling", 0).to_numpy())
    assert results.runs.volume[0] == pytest.approx(exact, 0.02)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdflatex")
@pytest.mark.parametrize("inside_a_paper", [False, True])
def test_the_latex_compiles_and_fits_with_any_names(inside_a_paper):
    alphabets = "".join(map(chr, [*range(33, 0x250), *range(0x370, 0x400), *range(0x2070, 0x2090)]))
    names = [alphabets[i : i + 15] for i in range(0, len(alphabets), 15)] + ["[x] 手法 μ+λ ϵ ℓ₁ →"]
    heading = [Cell("problem"), *(Cell(f"(μ+λ)-ES σ={j} with a long name") for j in range(10))]
    rows = [[Cell(name), *[Cell("0.9876*", " (0.0012)", True)] * 10] for name in names]
    Path("summary.tex").write_text(
        report.latex([Summary("IGD+", "p ≤ 0.1", [heading, *rows])] * 8, "μ"), "utf-8"
    )
    paper = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{summary}\end{document}"
    )
    Path("paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "paper" if inside_a_paper else "summary"]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-1500:]
    assert "Float too large" not in log
    assert report.escaped("Δσ_é") == r"$\Delta$$\sigma$\_\'{e}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdflatex")
def test_six_methods_go_into_one_table_of_a_paper():
    names = ["default", "NSGA-II", "SMS-EMOA", "epsilon-constraint", "MOEA/D", "mine step=0.1"]
    for k, seed in np.ndindex(6, 7):
        np.savetxt(f"{k}-{seed}.csv", LINE[seed % 3 :: 3] - [0, 0.02 * k + 0.003 * seed])
    methods = {name: mf.Method(fronts=f"{k}-{{seed}}.csv") for k, name in enumerate(names)}
    problems = {"welded_beam/wide": mf.Case(trade(), reference=LINE)}
    results = study(problems, methods, seeds=7, name="My study").run("out")
    text = Path("out/summary.tex").read_text("utf-8")
    assert (
        text.count(r"\begin{table}") == text.count(r"\label{tab:my-study-") == len(results.summary)
    )
    assert text.count("over 7 seeds, at 120 evaluations") == len(results.summary)
    command = ["pdflatex", "-halt-on-error", "out/summary"]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, b"Overfull" in done.stdout) == (0, False)
    assert Path("out/figures/problem-welded_beam-wide.pdf").read_bytes().startswith(b"%PDF")
    Path("out/figures/mine.pdf").touch()
    study({"renamed": problems["welded_beam/wide"]}, methods, seeds=1).run("out")
    assert {path.stem for path in Path("out/figures").iterdir()} == {"mine", "problem-renamed"}


def test_a_solver_is_not_credited_with_the_search(moframe):
    class Idle(mf.Solver):
        def solve(self, subproblem):
            return mf.Solution(subproblem.start)

    methods = {
        "idle": Idle(),
        "chebyshev": mf.Method(Idle(), "chebyshev"),
        "aided": mf.Method(Idle(), strategy="search"),
        "refused": "highs",
    }
    runs = study({"p": "pymoo:zdt1"}, methods, seeds=1, max_evaluations=200).run("out").runs
    assert (runs.hypervolume > 0.3).tolist() == [False, False, True, False]
    shown = moframe("show", f"{Path('out/runs').resolve()}/{runs.run.iloc[-1]}.npz")
    assert "without a front (refused): The solver 'highs' cannot" in shown.err
