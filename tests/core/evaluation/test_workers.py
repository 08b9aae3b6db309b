"""Evaluations in processes and on Dask: the same front, and no call that takes others along."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import ElementwiseProblem

import moframe as mf
from black_boxes import assert_same, bracket, simulation, solve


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
import os, subprocess, sys
from pathlib import Path
from black_boxes import bracket, simulation, solve

def run(**design):
    if len(Path("j").read_bytes().splitlines()) >= 8:
        child = subprocess.Popen(["sleep", "600"])
        for pid in (os.getpid(), child.pid):
            Path(f"{pid}.pid").touch()
        child.wait()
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
