"""What all tests share. Every front that a test makes is checked once its body has passed.

So a function that counts its calls sees none of the check's. A test whose function cannot be called
again, or then gives other values, has the marker `unrepeatable`.
"""

import os
import sys
from contextlib import suppress
from functools import wraps
from types import SimpleNamespace

import pytest

import moframe as mf
from moframe import solving
from moframe.commands.main import main
from moframe.testing import check_front

made = []  # each problem with its front, and whether the problem's function has given its values


def pytest_configure(config):
    """The tests run in a process for each core, which their BLAS threads would fight over."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("NUMBA_DISABLE_JIT", "0")  # no rounding may depend on the tests' order
    config.addinivalue_line("markers", "unrepeatable: check its fronts without evaluating them")
    keep_fronts()


def keep_fronts():
    solve, start, front_so_far = solving.solve, mf.Search.__init__, mf.Search.front

    @wraps(solve)
    def solve_and_keep(problem, *arguments, **options):
        if sys._getframe(1).f_globals.get("__name__", "").startswith("moframe_"):
            return solve(problem, *arguments, **options)  # a plugin's inner step, such as a fold
        try:
            front = solve(problem, *arguments, **options)
        except BaseException as error:
            with suppress(AttributeError):
                made.append((problem, error.front, True))
            raise
        made.append((problem, front, True))
        return front

    @wraps(start)
    def start_and_keep(search, problem, *arguments, **options):
        search.problem_to_check = problem
        start(search, problem, *arguments, **options)

    @wraps(front_so_far)
    def front_and_keep(search):
        front = front_so_far(search)
        made.append((search.problem_to_check, front, False))  # it may be told anything
        return front

    mf.Search.__init__, mf.Search.front = start_and_keep, front_and_keep
    mf.solve = solving.solve = solve_and_keep


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        yield
        repeatable = item.get_closest_marker("unrepeatable") is None
        for problem, front, evaluated in made.copy():
            check_front(problem, front, evaluate=evaluated and repeatable)
    finally:
        made.clear()


@pytest.fixture
def moframe(monkeypatch, capsys, tmp_path):
    """Run the command line in a new folder. An exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["moframe", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
