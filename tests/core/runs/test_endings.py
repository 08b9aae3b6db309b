"""A front says how its run has ended, and SIGTERM ends the program once the work is stored."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

import moframe as mf
from moframe.support.clock import clock

SLOPES = [lambda x: 2 * x, lambda x: 2 * (x - 1)]


def bowls(at=0, act=None, **options):
    calls = count(1)

    def first(x):
        if next(calls) == at:
            act()
        return x @ x

    return mf.FunctionProblem([first, lambda x: (x - 1) @ (x - 1)], 2, lower=-2, upper=3, **options)


def interrupt():
    raise KeyboardInterrupt


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


@pytest.fixture
def default_sigterm():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    assert signal.signal(signal.SIGTERM, before) is signal.SIG_DFL


@pytest.mark.parametrize(
    ("convex", "options", "ending", "partial"),
    [
        (True, {}, "finished", False),
        (True, {"max_evaluations": 10**6}, "finished", False),
        (True, {"max_evaluations": 150}, "max_evaluations", True),
        (False, {"max_evaluations": 30}, "max_evaluations", False),
        (False, {"max_evaluations": 64, "solver": "nsga2"}, "max_evaluations", False),
    ],
)
def test_a_budget(convex, options, ending, partial, tmp_path):
    front = mf.solve(bowls(convex=convex), points=10, **options)
    front.save(tmp_path / "front.npz")
    for same in (front, front[:2], mf.merge(front, front), mf.load(tmp_path / "front.npz")):
        assert (same.ending, same.partial) == (ending, partial)


def test_a_space_that_is_used_up_has_finished():
    problem = mf.FunctionProblem([sum, lambda x: -sum(x)], 2, lower=0, upper=2, integers=True)
    front = mf.solve(problem, max_evaluations=20)
    assert (front.ending, front.complete, front.evaluations) == ("finished", True, 9)


def test_a_time_limit(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(type(clock), "__call__", lambda _: now[0])
    front = mf.solve(bowls(20, lambda: now.insert(0, 9.0)), time_limit=5, max_evaluations=99)
    assert (front.ending, front.partial, front.evaluations) == ("time_limit", True, 20)
    assert b"the time limit was reached" in front.report()


@pytest.mark.parametrize("convex", [False, True])
def test_ctrl_c_returns_the_front_with_a_warning(convex):
    with pytest.warns(mf.MoframeWarning, match="interrupted") as said:
        front = mf.solve(bowls(150, interrupt, convex=convex))
    assert (front.ending, front.partial, len(said), len(front) > 0) == ("interrupt", True, 1, True)


def test_an_error():
    with pytest.raises(SystemExit, match="licence") as stop:
        mf.solve(bowls(30, lambda: sys.exit("licence")))
    assert (stop.value.front.ending, stop.value.front.partial) == ("error", True)


def swallowed():
    with suppress(KeyboardInterrupt):
        terminate()
        sum(range(1000))


@pytest.mark.usefixtures("default_sigterm")
@pytest.mark.parametrize("act", [terminate, swallowed])
def test_sigterm_ends_the_program_with_the_front(act):
    with pytest.raises(SystemExit) as stop:
        mf.solve(bowls(25, act), max_evaluations=100)
    front = stop.value.front
    assert (stop.value.code, front.ending, front.partial) == (143, "interrupt", True)
    assert (front.evaluations, len(front) > 0) == (25, True)
    assert mf.solve(bowls(), max_evaluations=10).ending == "max_evaluations"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_the_command_writes_its_files_first(number, status, tmp_path):
    Path(tmp_path, "mine.py").write_text(
        "import itertools, os, signal, moframe as mf\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "calls = itertools.count()\n"
        f"f = lambda x: (next(calls) == 12 and os.kill(os.getpid(), {int(number)})) or x[0]\n"
        "problem = mf.FunctionProblem([f, lambda x: 1 - x[0]], 1, lower=0, upper=1)"
    )
    command = [sys.executable, "-m", "moframe", "solve", "mine.py", "--journal", "run.jsonl"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    front = mf.load(tmp_path / "results/front.npz")
    assert (result.returncode, front.ending, len(front)) == (status, "interrupt", 12)
    assert len(Path(tmp_path, "run.jsonl").read_text().splitlines()) == 12
    assert "partial: the run was interrupted" in result.stdout


def test_a_search_makes_a_batch_no_larger_than_its_budget(monkeypatch):
    from moframe_search.schedule import Schedule

    turns, take_turn = count(), Schedule._take_turn
    monkeypatch.setattr(Schedule, "_take_turn", lambda self: (next(turns), take_turn(self)))
    assert mf.solve(bowls(), batch=1000, max_evaluations=20).evaluations == 20
    assert next(turns) < 100


@pytest.mark.parametrize("act", [interrupt, terminate])
def test_a_signal_while_the_front_is_made_loses_nothing(act, monkeypatch, default_sigterm):
    from moframe.runs.record import Record

    front_of, calls = Record.front, count()

    def disturbed(*arguments, **options):
        if next(calls) == 0:
            act()
        return front_of(*arguments, **options)

    monkeypatch.setattr(Record, "front", disturbed)
    try:
        front = mf.solve(bowls(convex=True), points=5)
    except SystemExit as stop:
        front = stop.front
    assert len(front) == 5


def test_a_signal_in_the_call_that_shows_the_lengths_gives_an_empty_front(default_sigterm):
    options = {"inequalities": [lambda x: x - 2], "convex": True}
    with pytest.warns(mf.MoframeWarning, match="before it had a point"):
        front = mf.solve(bowls(1, interrupt, **options))
    with pytest.raises(SystemExit) as stop:
        mf.solve(bowls(1, terminate, **options))
    for empty in (front, stop.value.front):
        assert (len(empty), empty.ending, empty.partial) == (0, "interrupt", True)
