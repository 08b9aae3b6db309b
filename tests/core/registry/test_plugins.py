"""Plugins from outside, installed as pip would leave them: a module and its entry point."""

import os
import subprocess
import sys

import pytest

import moframe as mf
from moframe.registry.catalogue import installed
from references import ROOT

COMPASS = (ROOT / "tests/outside/compass.py").read_text()


@pytest.fixture
def install(tmp_path, monkeypatch):
    names = []

    def install(name, source):
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[moframe]\nplugin = {name}\n")
        (tmp_path / f"{name}.py").write_text(source)
        names.append(name)
        monkeypatch.syspath_prepend(tmp_path)
        installed.cache_clear()

    yield install
    installed.cache_clear()
    for name in names:
        sys.modules.pop(name, None)


def test_an_outside_solver_runs_and_is_listed(install, moframe):
    install("compass", COMPASS)
    problem = mf.get_problem("lasso", A=[[1, 0], [0, 1]], b=[3, 1])
    front = mf.solve(problem, "compass", mf.Weighting([[1, 1], [1, 4]]))
    assert front.X.ravel() == pytest.approx([2.5, 0.5, 1, 0], abs=1e-6)
    listing = " ".join(moframe("plugins").out.split())
    assert "solver compass compass (compass 1.0) Step along each axis" in listing
    assert "solver nfda moframe_nfda (moframe " in listing


def test_outside_problems_scalarizations_and_commands(install, moframe):
    install(
        "extras",
        """
import moframe as mf

def hello(name: str):
    print("hello", name)

@mf.hookimpl
def moframe_commands(): return {"hello": hello}
@mf.hookimpl
def moframe_scalarizations(): return {"unit-cap": lambda: mf.EpsilonConstraint([1])}
@mf.hookimpl
def moframe_problems(): return {"toy": lambda b: mf.get_problem("lasso", A=[[1]], b=[b])}
""",
    )
    front = mf.solve(mf.get_problem("toy", b=3), scalarization="unit-cap")
    assert front.F.ravel() == pytest.approx([4, 1])
    assert moframe("hello", "you").out == "hello you\n"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import not_there", "No module named 'not_there'"),
        ("raise SystemExit('stop')", "SystemExit: stop"),
        (COMPASS.replace("moframe_solvers", "moframe_solver"), "did you mean 'moframe_solvers'"),
        (COMPASS.replace("@mf.hookimpl", ""), "lacks the decorator"),
        (COMPASS.replace('{"compass": Compass}', "[Compass]"), "must return a dict"),
        (COMPASS.replace('return {"compass"', '{"compass"'), "module whose hooks return dicts"),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_work(install, moframe, source, reason):
    install("broken", source)
    with pytest.warns(mf.MoframeWarning, match=reason):
        problem = mf.get_problem("lasso", A=[[1]], b=[1])
    assert len(mf.solve(problem, points=3)) == 3
    assert reason in moframe("plugins").out


def test_a_name_claimed_twice_names_both_owners(install, moframe):
    install("rival", COMPASS.replace('"compass"', '"nfda"'))
    with pytest.raises(mf.PluginError) as error:
        mf.get_solver("nfda")
    for text in (str(error.value), moframe("plugins").err):
        assert "rival (rival 1.0)" in text
        assert "moframe_nfda (moframe " in text
    assert mf.get_solver("emlmp").tol > 0


def test_a_plugin_is_described_only_by_its_own_docstring(install, moframe):
    install(
        "terse",
        """
from dataclasses import dataclass
import moframe as mf

class Plain(mf.Solver):
    def solve(self, subproblem): ...

@dataclass(frozen=True)
class WithOptions(Plain):
    step: float = 1.0

@mf.hookimpl
def moframe_solvers(): return {"plain": Plain, "with-options": WithOptions}
""",
    )
    lines = [line.strip() for line in moframe("plugins").out.splitlines() if "terse" in line]
    assert [line.endswith("(terse 1.0)") for line in lines] == [True, True]


def test_a_name_with_a_colon_is_a_problem_of_its_own(install, moframe):
    source = """
import moframe as mf

@mf.hookimpl
def moframe_problems(): return {"re:21": lambda: mf.get_problem("pymoo", name="bnh")}
"""
    install("engineering", source)
    assert len(mf.Study({"p": "re:21"}, {"n": "nsga2"}, seeds=1).dry_run("out")) == 1
    assert "The problem 'Catalogued' passes" in moframe("plugins", "--check", "re:21").out


@pytest.mark.parametrize(
    ("base", "member"),
    [
        (mf.Solver, "exact"),
        (mf.Solver, "globally_optimal"),
        (mf.Solver, "takes_integers"),
        (mf.PopulationSolver, "answers_evaluated"),
        (mf.PopulationSolver, "plans_by_budget"),
    ],
)
def test_a_method_in_the_place_of_a_flag_is_no_promise(base, member):
    with pytest.raises(mf.PluginError, match=f"Own.{member} must be a value"):
        type("Own", (base,), {member: lambda self: False})
    assert issubclass(type("Own", (base,), {member: property(lambda self: False)}), base)


@pytest.mark.parametrize(
    ("base", "member"), [(mf.Solver, "suitability"), (mf.PopulationSolver, "needs_box")]
)
def test_a_value_in_the_place_of_a_method_is_named(base, member):
    with pytest.raises(mf.PluginError, match=f"Own.{member} must be a method"):
        type("Own", (base,), {member: False})


def test_a_solution_takes_a_status_and_no_value():
    assert mf.Solution([0], "limit").status is mf.Status.LIMIT
    with pytest.raises(mf.MoframeError, match="takes x, and then a status"):
        mf.Solution([0], 0.3)


@pytest.mark.parametrize(
    ("problem", "method", "message"),
    [
        ("pymoo:bnh", "search", "'search' is a strategy, and no solver"),
        ("pymoo:bnh", "chebyshev", "give it as the scalarization"),
        ("pymoo:bnh", mf.Method(strategy="nsga2"), "give it as the solver"),
        ("pymoo:bnh", "pymoo:spea2", "no solver 'pymoo:spea2'"),
        ("bnh", "nsga2", "written 'pymoo:NAME'"),
    ],
)
def test_a_name_in_the_wrong_place_is_shown_the_right_one(problem, method, message, tmp_path):
    with pytest.raises(mf.InputError, match=message):
        mf.Study({"p": problem}, {"m": method}).dry_run(tmp_path)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_importing_loads_no_heavy_library():
    heavy = "{'numba', 'scipy', 'pandas', 'matplotlib', 'pymoo', 'moframe_nfda'}"
    assert python(f"import sys, moframe; print({heavy} & set(sys.modules))") == "set()"


def test_loading_the_algebraic_plugin_loads_no_engine():
    heavy = "{'scipy.sparse', 'highspy', 'clarabel', 'pyscipopt', 'gurobipy'}"
    assert python(f"import sys, moframe_algebraic; print({heavy} & set(sys.modules))") == "set()"


def test_kernels_run_where_no_cache_is_writable():
    # This locator serves notebooks only, so numba finds no place for a file's cache.
    code = "import moframe_nfda as m; print(m.minimize(lambda x: (x @ x + 4, 2 * x), [0]).value)"
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "4.0"
