"""Studies: their scores against pymoo's indicators, and what survives which accident."""

import importlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pymoo.indicators.hv import HV
from pymoo.indicators.igd_plus import IGDPlus
from pymoo.util.nds.non_dominated_sorting import find_non_dominated

import moframe as mf
from moframe.registry.specs import Specs
from moframe.studies import folder, statistics
from moframe.studies.figures import attainment
from moframe.studies.reference import Reference
from moframe.workers.fingerprint import Fingerprint
from references import ROOT

MINE = '''
import time
from dataclasses import dataclass

import numpy as np

import moframe as mf


class Bowls(mf.Problem):
    """The true front is √f₁ + √f₂ = 1."""

    def __init__(self, convex=False):
        super().__init__(n_var=2, lower=-1, upper=2, convex=convex)

    def evaluate(self, X):
        return np.column_stack([(X**2).sum(axis=1), ((X - [1, 0]) ** 2).sum(axis=1)])

    def jacobian(self, x):
        return 2 * np.array([x, x - [1, 0]])


@dataclass(frozen=True)
class Random(mf.PopulationSolver):
    reach: float = 1.0
    fault: str = ""
    pause: float = 0.0

    def evolve(self, problem, task):
        with open("log", "a") as log:
            print(self.reach, self.fault, task.seed, file=log)
        time.sleep(self.pause)
        if task.seed == 1:
            exec(self.fault)
        X = self.reach * np.random.default_rng(task.seed).random((task.size, 2))
        return mf.Population(X, problem.evaluate(X))
'''
STUDY = """
seeds = 4
points = 10
max_evaluations = 200
[problems]
bowls = "mine.py:Bowls"
[methods]
near = "mine.py:Random"
far = { solver = "mine.py:Random", options = { reach = 2.0 } }
"""
SCORES = [
    "problem",
    "method",
    "seed",
    "status",
    "hypervolume",
    "igd_plus",
    "epsilon",
    "evaluations",
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MINE, "utf-8")
    Path("log").touch()


def run(text=STUDY, out="out", **options):
    Path("study.toml").write_text(text, "utf-8")
    return mf.Study.read("study.toml").run(out, **options)


def started():
    """The runs that have begun since the last call."""
    lines = Path("log").read_text().splitlines()
    Path("log").write_text("")
    return lines


def test_scores_are_pooled_and_agree_with_pymoo():
    results = run()
    fronts = [
        results.front(row.problem, row.method, row.seed).F for row in results.runs.itertuples()
    ]
    pool = np.vstack(fronts)
    best = np.unique(pool[find_non_dominated(pool)], axis=0)
    reference, *fronts = ((F - best.min(axis=0)) / np.ptp(best, axis=0) for F in [best, *fronts])
    volume = HV(ref_point=np.array([1.1, 1.1]))
    for F, row in zip(fronts, pd.read_csv("out/results.csv").itertuples(), strict=True):
        assert row.hypervolume == pytest.approx(volume(F) / volume(reference))
        assert row.igd_plus == pytest.approx(IGDPlus(reference)(F))
        assert row.epsilon == pytest.approx((F - reference[:, None]).max(2).min(1).max())
        assert row.evaluations == 10  # the check takes its values from the journal
    assert results.versions["numpy"] == {np.__version__}
    pd.testing.assert_frame_equal(mf.load_study("out").runs, results.runs)


def test_a_convex_problem_is_scored_against_its_true_front():
    text = STUDY.replace('"mine.py:Bowls"', '{ problem = "mine.py:Bowls", options.convex = true }')
    results = run(text + 'slsqp = "slsqp"\n')
    t = np.linspace(0, 1, 2001)
    truth = np.column_stack([t**2, (1 - t) ** 2])
    for row in results.runs.itertuples():
        F = results.scored(row.problem, row.method, row.seed).to_numpy()
        assert row.hypervolume == pytest.approx(
            mf.hypervolume(F, [1.1, 1.1]) / (1.21 - 1 / 6), 1e-3
        )
        assert row.epsilon == pytest.approx(mf.epsilon_indicator(F, truth), abs=2e-3)
    assert results.runs.error_bound.notna().tolist() == [False] * 8 + [True] * 4


@pytest.mark.slow
def test_only_what_changed_is_redone():
    Path("data.csv").write_text("a,y\n1,2\n2,5\n4,6\n")
    text = (
        STUDY + '[problems.fit]\nproblem = "ridge"\noptions = { data = "data.csv", target = "y" }'
    )
    text = text.replace("seeds = 4", "seeds = 1")
    run(text)
    assert len(started()) == 4
    Path("mine.py").write_text("# A remark.\n" + MINE, "utf-8")
    run(text.replace("near =", "renamed =").replace("seeds = 1", "seeds = 2"))
    assert {line.split()[-1] for line in started()} == {"1"}
    run(text.replace("2.0", "1.5"))
    assert started() == ["1.5  0"] * 2
    Path("data.csv").write_text("a,y\n1,2\n2,5\n4,7\n")
    results = run(text)
    assert len(started()) == 2
    Path(f"out/runs/{results.runs.run[0]}.npz").write_text("damaged")
    pd.testing.assert_frame_equal(run(text).runs[SCORES], results.runs[SCORES])
    assert len(started()) == 1
    Path("mine.py").write_text(MINE.replace("self.reach * np", "0.5 * np"), "utf-8")
    run(text)
    assert len(started()) == 4


def fingerprint(thing):
    return Fingerprint(thing).digest


def test_fingerprints_follow_data_and_code_but_not_caches():
    def make(centre, power=2):
        functions = [lambda x: x @ x, lambda x: np.sum((x - centre) ** power)]
        return mf.FunctionProblem(functions, 2, convex=True)

    used, digest = make(np.ones(2)), fingerprint(make(np.ones(2)))
    mf.solve(used, points=3)
    assert fingerprint(used) == digest
    assert digest not in (fingerprint(make(np.array([1, 2.0]))), fingerprint(make(np.ones(2), 4)))


@pytest.mark.parametrize(
    "code",
    [
        "def add(c):\n return lambda g: functools.wraps(g)(lambda x: g(x) + c)\nf = add(ONE)(abs)",
        "def f(x):\n from helper import C\n return C",
        "import space.deep\nf = lambda x: space.deep.C",
        "class T(typing.NamedTuple):\n a: int\n def m(self): return ONE\nf = T(1)",
        "f = dict([('a', 1), ('b', 2)][:: 3 - 2 * ONE])",
        "def f(x): return f.s\nf.s = ONE",
    ],
)
def test_an_edit_anywhere_in_loose_code_is_seen(code):
    def digest(value):
        Path("space").mkdir(exist_ok=True)
        for name in ("helper.py", "space/deep.py"):
            Path(name).write_text(f"C = {value}" + " " * value)
        text = f"import functools, typing\n{code}\nh = lambda: f"
        Path("own.py").write_text(text.replace("ONE", str(value)))
        importlib.invalidate_caches()
        return fingerprint(Specs().make("problem", "own.py:h", {}))

    assert digest(1) == digest(1) != digest(2)


def test_each_folder_has_its_own_helpers_and_each_run_its_own_state():
    for name, shift in {"a": 1, "b": 3}.items():
        Path(name).mkdir()
        Path(name, "common.py").write_text(
            f"calls = []\ndef shift():\n calls.append(1)\n return {shift} + (len(calls) > 20)"
        )
        Path(name, "p.py").write_text(
            "import common, moframe as mf\n"
            "fs = [lambda x: x[0], lambda x: common.shift() - x[0]]\n"
            "problem = mf.FunctionProblem(fs, 2, lower=0, upper=2)"
        )
    results = run(STUDY.replace('bowls = "mine.py:Bowls"', 'a = "a/p.py"\nb = "b/p.py"'))
    for name, shift in {"a": 1, "b": 3}.items():
        assert results.front(name, "far", 3).F.sum(axis=1) == pytest.approx(shift)


def test_code_that_changes_during_a_study_stops_it():
    Path("late.py").write_text("A = 1")
    Path("mine.py").write_text(MINE.replace("time.sleep(self.pause)", "import late"), "utf-8")
    with pytest.raises(mf.MoframeError, match="late is missing there, or is not the study's"):
        run(progress=lambda done, total: Path("late.py").write_text("A = 2"))
    assert not list(Path("out/runs").iterdir())


def test_one_best_point_is_scaled_by_all_points():
    reference = Reference.pooled([np.array([[1e-12, 1e-12]]), np.array([[2, 4.0]])])
    scores = reference.scores(np.array([[1, 2.0]]))
    assert scores[:3] == pytest.approx([0.36 / 1.21, 0.5**0.5, 0.5])


@pytest.mark.slow
def test_failures_are_rows_and_the_study_goes_on():
    faults = {"crash": "1 / 0", "hang": "sum(range(10**12))", "die": "__import__('os')._exit(7)"}
    text = "timeout = 1\n" + STUDY.replace("seeds = 4", "seeds = 3") + 'nfda = "nfda"\n'
    for name, fault in faults.items():
        text += f'{name} = {{ solver = "mine.py:Random", options.fault = "{fault}" }}\n'
    runs = run(text, jobs=2).runs
    failed = runs[runs.status != "finished"].set_index("method")
    assert failed.status.tolist() == ["refused"] * 3 + ["crashed", "timed out", "died"]
    assert "declared convex" in failed.reason["nfda"].iloc[0]
    assert "ZeroDivisionError" in failed.reason["crash"]
    assert "killed after 1 s, at <string>, line 1" in failed.reason["hang"]
    assert "exit code 7" in failed.reason["die"]
    assert (failed.hypervolume == 0).all()
    assert (failed.igd_plus == np.inf).all()
    started()
    run(text)
    assert {line.split()[1] for line in started()} == {faults["die"]}


def test_importing_and_compiling_are_not_timed():
    Path("slow.py").write_text("import time\ntime.sleep(1.5)\n")
    text = (
        "timeout = 1\n"
        + STUDY
        + 'slow = { solver = "mine.py:Random", options.fault = "import slow" }'
    )
    assert (run(text).runs.status == "finished").all()


def test_an_import_by_name_is_not_timed_and_keeps_its_loader():
    check = (
        "assert type(__loader__).__name__ == 'SourceFileLoader' and __spec__.loader is __loader__"
    )
    Path("slow.py").write_text(f"import time\ntime.sleep(1.5)\n{check}\n")
    fault = "import importlib; importlib.import_module('slow')"
    text = f'timeout = 1{STUDY}slow = {{ solver = "mine.py:Random", options.fault = "{fault}" }}'
    assert (run(text).runs.status == "finished").all()


def test_a_full_disk_loses_only_the_run_in_flight(monkeypatch):
    real_sync, calls = os.fsync, iter(range(100))

    def sync(file):
        if next(calls) > 3:
            raise OSError(28, "No space left on device")
        real_sync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(mf.InputError, match="no space left"):
            run()
    assert len(list(Path("out/runs").iterdir())) == 3
    started()
    assert (run().runs.status == "finished").all()
    assert len(started()) == 5


def test_two_studies_cannot_share_a_folder():
    def intrude(done, total):
        with pytest.raises(mf.InputError, match="Another study is running"):
            mf.Study({"other": "pymoo:bnh"}, {"nsga2": "nsga2"}).run("out")

    assert len(run(progress=intrude).runs) == 8
    assert list(json.loads(Path("out/study.json").read_text())["problems"]) == ["bowls"]


@pytest.mark.slow
def test_killed_twenty_times_it_ends_with_the_same_scores():
    text = STUDY.replace("seeds = 4", "seeds = 60")
    expected, rng, stored = run(text, "whole").runs[SCORES], random.Random(0), {}
    Path("study.toml").write_text(text.replace("reach = 2.0", "reach = 2.0, pause = 0.05"))
    command = [
        sys.executable,
        "-m",
        "moframe",
        "study",
        "study.toml",
        "--out",
        "out",
        "--jobs",
        "2",
    ]

    def finished():
        return {path.name: path.stat().st_ino for path in Path("out/runs").glob("*.npz")}

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def hear_ctrl_c():  # which a background job would ignore
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for turn in range(20):
        process = subprocess.Popen(command, **quiet, preexec_fn=hear_ctrl_c)
        while turn % 3 and finished() == stored and process.poll() is None:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.03 if turn % 3 else 1.5))
        process.send_signal(signal.SIGINT if turn % 5 == 4 else signal.SIGKILL)
        process.wait()
        assert stored.items() <= finished().items()
        stored = finished()
    assert 12 < len(stored) < 120
    results = mf.Study.read("study.toml").run("out")
    assert stored.items() <= finished().items()
    pd.testing.assert_frame_equal(results.runs[SCORES], expected, check_exact=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_one_job_two_jobs_and_a_cluster_agree():
    from distributed import LocalCluster

    text = STUDY.replace("seeds = 4", "seeds = 2").replace(
        "[methods]", 'tnk = "pymoo:tnk"\n[methods]'
    )
    text += 'auto = "auto"\nnsga2 = "nsga2"\n'
    one, two = run(text, "one").runs[SCORES], run(text, "two", jobs=2).runs[SCORES]
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def lose_a_worker(done, total):
            if done == 3:
                os.kill(cluster.workers[0].pid, signal.SIGKILL)

        spread = run(text, "dask", scheduler=cluster.scheduler_address, progress=lose_a_worker)
    assert (one.status == "finished").all()
    for other in (two, spread.runs[SCORES]):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "no key 'seed'; did you mean 'seeds'"),
        ("seeds = 4", "seeds = [1, 1]", "seeds: A seed is repeated"),
        ("seeds = 4", "seeds = 1e12", "seeds: seeds must be a whole number"),
        ("points = 10", 'points = "ten"', "points: points must be a whole number"),
        ("= 200", "= [200, -1]", "max_evaluations: max_evaluations must be"),
        ("mine.py:Bowls", "mine.py:Bowl", "problems.bowls: .* did you mean 'Bowls'"),
        ("mine.py:Bowls", "pymoo:nothing", "problems.bowls: pymoo cannot make"),
        ('"mine.py:Bowls"', "{ options = {} }", "problems.bowls: The key 'problem' is needed"),
        (
            'near = "mine.py:Random"',
            'near = "nfdaa"',
            "methods.near.solver: .* did you mean 'nfda'",
        ),
        ('"mine.py:Bowls"', '{ problem = "pymoo:zdt1", options.nvar = 3 }', "no option 'nvar'"),
        ("reach =", "range =", "methods.far.solver: .*'range'"),
        ("options =", 'scalarization = "w", options =', "methods.far.scalarization: "),
        ("options =", "option =", "methods.far: There is no key 'option'"),
        ("[methods]", "[methods", "not valid TOML.*line 7"),
    ],
)
def test_the_file_is_checked_whole_before_anything_runs(moframe, old, new, message):
    Path("study.toml").write_text(STUDY.replace(old, new))
    result = moframe("study", "study.toml", "--out", "out")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert re.search(message, result.err)
    assert not Path("out").exists()


def test_the_command_writes_tables_in_which_names_stay_text(moframe):
    text = STUDY.replace("near =", '"=1+1 <b>|$x_1$" =').replace("seeds = 4", "seeds = 8")
    Path("study.toml").write_text("\ufeff" + text.replace("\n", "\r\n"), "utf-8")
    result = moframe("study", "study.toml", "--out", "out")
    assert "16/16" in result.err
    assert "16 finished" in result.out
    assert pd.read_csv("out/results.csv").method[0] == "'=1+1 <b>|$x_1$"
    assert r"=1+1 \<b\>\|\$x\_1\$ | far |" in Path("out/summary.md").read_text("utf-8")
    assert r"\$x\_1\$ & far \\" in Path("out/summary.tex").read_text("utf-8")
    page = Path("out/report.html").read_text("utf-8")
    assert "<b>" not in page
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^#"][^"]*)', page)} == {"data:"}


def test_rank_tests_against_values_by_hand():
    scores = {"a": [9, 8, 7, 6, 5], "b": [4, 3, 2, 1, 0], "c": [4.5, 3.5, 2.5, 1.5, 0.5]}
    rows = [(f"p{k}", m, s, -s, -s) for k in range(7) for m in scores for s in scores[m]]
    runs = pd.DataFrame(rows, columns=["problem", "method", *statistics.INDICATORS])
    tests = (
        statistics.rank_tests(runs.assign(deterministic=False))
        .set_index(["indicator", "problem"])
        .sort_index()
    )
    for indicator in statistics.INDICATORS:
        own, overall = tests.loc[indicator, "p0"], tests.loc[indicator, ""]
        assert own.p_holm.tolist()[:2] == pytest.approx([3 * 2 / 252] * 2)  # 252 = 10 choose 5
        assert (own.better.tolist(), own.effect.tolist()) == (["a", "a", ""], [1, 1, 0.4])
        assert overall.p_holm.tolist() == pytest.approx([3 * 2 / 2**7] * 3)
        assert overall.better.tolist() == ["a", "a", "c"]
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    # Of the 6 orders on each of 7 problems, only the 6 unanimous ones are as extreme.
    alike = statistics.all_alike(statistics.ranks_by_problem(runs, "hypervolume"))
    assert alike == (pytest.approx(6 / 6**7), True)


def test_attainment_levels():
    fronts = [np.array([[0, 3.0], [2, 0]]), np.array([[1, 2.0]]), np.empty((0, 2))]
    levels = attainment(fronts, np.array([0, 1, 2.0]))
    assert levels.tolist() == [[3, 2, 0], [np.inf, 3, 2], [np.inf] * 3]


def test_a_study_of_format_version_1_opens():
    shutil.copytree(ROOT / "tests/data/study-v1", "old")
    results = mf.load_study("old")
    stored = pd.read_csv("old/results.csv")
    assert results.runs.status.tolist() == ["finished", "refused"]
    assert results.runs.hypervolume.tolist() == pytest.approx(stored.hypervolume.tolist())
    assert len(results.front("bnh", "nsga2", 0)) == stored.points[0]
    Path("old/study.json").write_text(json.dumps({"format": folder.STUDY, "version": 4}))
    with pytest.raises(mf.InputError, match="upgrade moframe"):
        run(out="old")
