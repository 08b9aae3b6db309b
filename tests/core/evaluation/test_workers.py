"""Evaluations in processes and on Dask: the same front, and no call that takes others along."""

import functools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import ElementwiseProblem

import moframe as mf
from black_boxes import assert_same, bracket, simulation, solve
from moframe.evaluation import callers


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not [p for p in psutil.Process().children(True) if is_worker(p)]


def is_worker(process):
    return is_alive(process.pid) and "moframe.evaluation.worker" in process.cmdline()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError


def start_a_child():
    child = subprocess.Popen(["sleep", "600"])
    Path(f"{child.pid}.pid").touch()
    Path(f"{os.getpid()}.pid").touch()
    return child


def assert_all_end():
    pids = [int(path.stem) for path in Path().glob("*.pid")]
    assert pids
    wait_until(lambda: not any(map(is_alive, pids)))


def uneven(**design):
    assert "numba" not in sys.modules or os.environ["TEST_PROCESS"] == str(os.getpid())
    time.sleep(0.02 * np.random.default_rng().random())
    return 1 / 0 if design["ribs"] == 2 else bracket(**design)


@pytest.mark.filterwarnings("ignore::UserWarning:distributed")
def test_the_front_is_the_same_here_in_processes_and_on_a_cluster(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setenv("TEST_PROCESS", str(os.getpid()))
    problem = simulation(lambda **design: uneven(**design))
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, processes=False, protocol="tcp://",
            host="127.0.0.1", dashboard_address=None,
        ) as cluster,
    ):  # fmt: skip
        fronts, remarks = [], set()
        for where in ({}, {"jobs": 3}, {"scheduler": cluster.scheduler_address}):
            with pytest.warns(mf.MoframeWarning, match="in uneven\n.*1 / 0") as caught:
                fronts.append(solve(problem, **where))
            remarks |= {str(w.message) for w in caught if w.category is mf.MoframeWarning}
        assert len(remarks) == 1
        for front in fronts[1:]:
            assert_same(front, fronts[0])

        front = mf.solve(
            simulation(), max_evaluations=9, scheduler=cluster.scheduler_address, asynchronous=True
        )
        assert front.evaluations == 9

        def hang(**design):
            start_a_child().wait()

        with pytest.raises(mf.MoframeError, match=r"timeout of 0\.2 s"):
            solve(simulation(hang), 1, scheduler=cluster.scheduler_address, timeout=0.2)
        assert_all_end()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: sum(range(10**13)), r"(?s)timeout of 1 s\.\nTraceback.* in run\n.* in <lambda>$"),
        (lambda: os._exit(7), "exit code 7"),
        (lambda: sys.exit("no licence"), "(?s)in run.*SystemExit: no licence"),
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "(?s)Segmentation fault.* in run"),
    ],
)
def test_a_hang_or_a_death_is_one_failure(fault, cause):
    def run(**design):
        if not list(Path().glob("*.pid")):
            start_a_child()
            fault()
        return bracket(**design)

    with pytest.warns(mf.MoframeWarning, match=cause):
        front = solve(simulation(run), timeout=1)
    assert (front.evaluations, front.failures) == (24, 1)
    assert_all_end()


class SlowToLoad:
    def __reduce__(self):
        return time.sleep, (1.2,)


def test_starting_up_is_not_timed_and_a_bug_is_raised_as_itself():
    data = SlowToLoad()
    with pytest.raises(KeyError, match="lacking"):
        solve(simulation(lambda **design: {"data": data}["lacking"]), 100, jobs=2, timeout=1)


def test_pymoos_algorithms_and_finite_differences_run_side_by_side():
    class Meeting(ElementwiseProblem):
        def _evaluate(self, x, out):
            Path(f"{os.getpid()}.pid").touch()
            out["F"], out["first"] = [x @ x, (x - 1) @ (x - 1)], x[0]

    def callback(algorithm):
        assert algorithm.pop.get("first").tolist() == algorithm.pop.get("X")[:, 0].tolist()

    problem = Meeting(n_var=4, n_obj=2, xl=-1, xu=2)
    for way in ({"solver": NSGA2(8, callback=callback)}, {"scalarization": mf.Weighting([1, 1])}):
        options = {"max_evaluations": 40, "batch": 1, "journal": f"{next(iter(way))}.jsonl", **way}
        front = mf.solve(problem, jobs=2, **options)
        pids = list(Path().glob("*.pid"))
        assert len(pids) == 2
        for path in pids:
            path.unlink()
        assert_same(mf.solve(problem, **options), front)
        assert not list(Path().glob("*.pid"))
        assert_same(mf.solve(problem, **options | {"journal": None}), front)
        Path(f"{os.getpid()}.pid").unlink()


SCRIPT = """
import ctypes, os, subprocess, sys
from pathlib import Path
from black_boxes import bracket, simulation, solve

def run(**design):
    if len(Path("j").read_bytes().splitlines()) >= 8:
        child = subprocess.Popen(["sleep", "600"])
        for pid in (os.getpid(), child.pid):
            Path(f"{pid}.pid").touch()
        ctypes.PyDLL(None).sleep(600)  # it holds the interpreter, as compiled simulators do
    return bracket(**design)

try:
    front = solve(simulation(run), jobs=2, journal="j")
except SystemExit as stop:
    front = stop.front
    raise
finally:
    print(front.partial, front.evaluations, len(front) > 0)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind(number):
    process = subprocess.Popen(
        [sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    wait_until(lambda: len(list(Path().glob("*.pid"))) == 4)
    process.send_signal(number)
    out, err = process.communicate()
    assert out == ("" if number == signal.SIGKILL else "True 8 True\n")
    assert "was interrupted" in err if number == signal.SIGINT else not err
    assert process.returncode == {signal.SIGINT: 0, signal.SIGTERM: 143}.get(number, -number)
    assert_all_end()


def test_the_time_limit_ends_calls_in_flight():
    with pytest.warns(mf.MoframeWarning, match="stopped before it had a point"):
        front = solve(simulation(lambda **_: time.sleep(600)), jobs=2, time_limit=1)
    assert (front.partial, front.evaluations, front.failures) == (True, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "jobs must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"batch": 0}, "batch must be"),
        ({"asynchronous": True}, "needs workers"),
        ({"asynchronous": True, "jobs": 2}, "batch or asynchronous"),
        ({"asynchronous": True, "jobs": 2, "batch": None}, "waits for whole batches"),
        ({"asynchronous": True, "jobs": 2, "batch": None, "solver": "nsga2"}, "a named solver"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "jobs or a scheduler"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(mf.InputError, match=message):
        solve(simulation(), **options)


def test_a_problem_that_cannot_travel_is_refused():
    numbers = (i for i in range(3))
    with pytest.raises(mf.InputError, match="The problem cannot be sent"):
        solve(simulation(lambda **_: next(numbers)), jobs=2)


def is_first():
    try:
        Path("first").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def lines():
    return Path("j").read_bytes().count(b"\n")


def test_an_asynchronous_search_goes_on_past_a_slow_call_and_a_crash():
    def run(**design):
        if is_first():
            wait_until(lambda: lines() == 29)
            os._exit(7)
        return bracket(**design)

    options, reports = {"jobs": 2, "asynchronous": True, "journal": "j"}, []
    with pytest.warns(mf.MoframeWarning, match="(?s)1 of 30 .*exit code 7"):
        mf.solve(
            simulation(run), max_evaluations=30, progress=lambda *r: reports.append(r), **options
        )
    with pytest.warns(mf.MoframeWarning, match="1 of 40 "):
        front = mf.solve(simulation(run), max_evaluations=40, points="all", **options)
    rows = pd.read_json("j", lines=True, precise_float=True)
    paid = rows[rows.status.isin(["ok", "failed"])]
    distinct = paid.drop_duplicates(["width", "ribs", "material"])
    assert len(distinct) + 1 >= len(paid) == 40  # one repeat rules out noise
    assert (front.ending, front.partial, reports[-1]) == ("max_evaluations", False, (50, 50))
    assert front.F[:, 1].max() == paid.query("stress <= 250").life.max()


def test_an_asynchronous_search_exhausts_a_small_space_and_keeps_to_its_time():
    problem = simulation(lambda ribs: bracket(4, ribs, "alu"), {"ribs": mf.Integer(0, 6)})
    front = mf.solve(problem, jobs=2, asynchronous=True)
    assert (front.complete, front.evaluations, len(front)) == (True, 7 + 1, 7)  # with a repeat
    with pytest.warns(mf.MoframeWarning, match="stopped before it had a point"):
        front = mf.solve(
            simulation(lambda **_: time.sleep(600)), jobs=2, asynchronous=True, time_limit=0.5
        )
    assert (front.ending, front.evaluations, front.failures) == ("time_limit", 0, 0)


def test_idle_workers_are_mentioned_once(monkeypatch):
    monkeypatch.setattr(callers, "NOTICEABLE", 0)
    with pytest.warns(mf.MoframeWarning, match="idle 67% of the time.*asynchronous=True") as caught:
        solve(simulation(), 3, jobs=3, batch=1)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "request_to_end",
    [
        lambda: os.kill(os.getpid(), signal.SIGTERM),
        lambda: os.kill(os.getpid(), signal.SIGINT),
        lambda: subprocess.run("kill $$", shell=True, check=True),
    ],
)
def test_a_worker_that_is_told_to_end_does_not_condemn_its_design(request_to_end):
    def run(**design):
        if is_first():
            request_to_end()
            time.sleep(600)
        return bracket(**design)

    assert_same(solve(simulation(run), jobs=1), solve(simulation()))


@pytest.mark.unrepeatable
def test_what_runs_here_runs_in_a_worker(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('ready', end='')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setattr(sys, "argv", ["script.py", "3"])
    lock, calls = threading.Lock(), []

    @functools.cache
    def factorial(n):
        return n * factorial(n - 1) if n else 1

    def run(**design):
        calls.append(design)
        if len(calls) > 12:
            raise KeyboardInterrupt
        with lock:
            return bracket(**design) | {"life": design["width"] * factorial(int(sys.argv[1]))}

    with pytest.warns(mf.MoframeWarning, match="interrupted"):
        there, here = solve(simulation(run), jobs=1, batch=1), solve(simulation(run), batch=1)
    assert (there.ending, there.F.tolist()) == (here.ending, here.F.tolist())
