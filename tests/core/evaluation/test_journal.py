"""No evaluation is paid for twice: the journal on disk."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moframe as mf
from black_boxes import VARIABLES, assert_same, bracket, logged, simulation, solve
from references import ROOT

JOURNAL = Path("run.jsonl")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table():
    return pd.read_json(JOURNAL, lines=True, precise_float=True)


def resume(budget=24, run=bracket, **options):
    """The front, and the number of real calls."""
    calls = []
    return solve(simulation(logged(calls, run)), budget, journal=JOURNAL, **options), len(calls)


def test_pandas_reads_it_and_every_float_comes_back():
    def run(**design):
        odd = {1: np.nan, 2: np.inf, 3: -np.inf}
        if design["ribs"] == 4:
            raise RuntimeError("the mesh is broken")
        outputs = bracket(**design) | {"status": "fine", "modes": np.arange(2)}
        return outputs | {"stress": odd.get(design["ribs"], outputs["stress"])}

    with pytest.warns(mf.MoframeWarning, match="the mesh is broken") as caught:
        (first, _), (second, calls) = resume(40, run), resume(40, run)
    assert (calls, str(caught[0].message)) == (0, str(caught[1].message))
    assert_same(first, second)
    for line in JOURNAL.read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)
    rows = table()
    assert (len(rows), set(rows.format), set(rows.version)) == (40, {"moframe-journal"}, {2})
    assert (
        rows.failure[rows.status == "failed"].str.contains("mesh is broken").sum() == first.failures
    )
    for row in rows[rows.status == "ok"].itertuples():
        outputs = run(width=row.width, ribs=row.ribs, material=row.material)
        np.testing.assert_equal([row.mass, row.life, row.stress], [*outputs.values()][:3])
        assert (row.mesh, row.status_, row.modes) == (outputs["mesh"], "fine", [0, 1])


KILLED = """
import os, signal, time
from pathlib import Path
from black_boxes import bracket, simulation, solve

def run(**design):
    with open("calls", "a") as log:
        print(design, file=log)
    if not os.read(fuse, 1):
        os.kill(os.getpid(), signal.SIGKILL)
    return bracket(**design)

fuse = 99
solve(simulation(), 1)  # so that the children have nothing left to import
for turn in range(20):
    reader, writer = os.pipe()
    os.write(writer, bytes(turn % 5))
    os.close(writer)
    os.dup2(reader, fuse)
    if not os.fork():
        solve(simulation(run), 60, journal="run.jsonl")
        os._exit(1)
    assert os.wait()[1] == signal.SIGKILL
"""


def test_killed_twenty_times_it_repeats_only_the_calls_in_flight():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", KILLED], env=environment, check=True)
    front, calls = resume(60)
    checks = (table().status == "checked").sum()  # of the function, which is now another
    assert (len(Path("calls").read_text().splitlines()) + calls, checks) == (60 + 20 + 3, 1)
    assert_same(front, solve(simulation(), 60))


def test_an_evaluation_is_stored_while_an_earlier_one_of_its_batch_runs():
    first = []
    solve(simulation(logged(first)), 1)

    def run(**design):
        while design == first[0]:
            time.sleep(0.01)
            if JOURNAL.read_bytes().count(b"\n") == 3:
                os.kill(os.getppid(), signal.SIGTERM)
                time.sleep(600)
        return bracket(**design)

    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit, match="143") as stop:
            solve(simulation(run), jobs=2, journal=JOURNAL)
        assert stop.value.front.evaluations == 3
    finally:
        signal.signal(signal.SIGTERM, before)
    front, calls = resume()
    assert (
        calls == 21 + table().material[:3].nunique()
    )  # to check the journal, as the function is another
    assert_same(front, solve(simulation()))


def best_life():
    return table().query("stress <= 250").life.max()


def test_another_budget_or_seed_uses_all_that_is_stored():
    resume(22)
    assert resume(30)[1] == 8
    front, calls = resume(33, seed=1)
    assert (calls, front.evaluations, len(table())) == (3, 33, 33)
    assert front.F[:, 1].max() == best_life()
    again, calls = resume(33, seed=1)
    assert_same(again, front)
    smaller, more = resume(4)
    assert (calls + more, smaller.evaluations, smaller.F[:, 1].max()) == (0, 33, best_life())


def test_a_run_that_went_on_from_another_resumes_as_itself():
    resume()
    whole, _ = resume(60, seed=1)
    JOURNAL.write_bytes(b"".join(JOURNAL.read_bytes().splitlines(keepends=True)[:41]))
    front, calls = resume(60, seed=1)
    assert calls == 19
    assert_same(front, whole)


def test_a_populations_front_has_the_stored_designs_too():
    resume(200, seed=1)
    front = mf.solve(simulation(), "nsga2", points=8, max_evaluations=216, journal=JOURNAL)
    assert (front.evaluations, front.F[:, 1].max()) == (216, best_life())


def test_a_convex_solve_resumes():
    calls = []
    functions = [lambda x: calls.append(x) or x @ x, lambda x: (x - 1) @ (x - 1)]
    problem = mf.FunctionProblem(functions, 2, convex=True)
    whole = mf.solve(problem, points=4)
    assert_same(mf.solve(problem, points=4, journal=JOURNAL), whole)
    JOURNAL.write_bytes(b"".join(JOURNAL.read_bytes().splitlines(keepends=True)[:-50]))
    assert_same(mf.solve(problem, points=4, journal=JOURNAL), whole)
    assert len(calls) == 2 * whole.evaluations + 50 + 1  # `calls` has grown, which takes a check


def test_a_mended_bug_leaves_no_trace():
    with pytest.raises(NameError):
        resume(run=lambda **design: lacking)  # noqa: F821
    assert len(table()) == 20
    for expected in (24, 0):
        front, calls = resume()
        assert (calls, len(table())) == (expected, 24)
        assert_same(front, solve(simulation()))


@pytest.mark.unrepeatable
def test_nor_does_an_outage_that_came_in_between_two_runs():
    def run(**design):
        assert not Path("outage").exists()
        return bracket(**design)

    resume(run=run)
    Path("outage").touch()
    with pytest.warns(mf.MoframeWarning, match="36 of 60"):
        resume(60, run)
    Path("outage").unlink()
    front, calls = resume(60, run)
    assert (calls, len(table())) == (36, 60)
    assert_same(front, solve(simulation(), 60))


@pytest.mark.parametrize(("end", "lost"), [(-1, 0), (-2, 1), (-60, 1), (5, 24), (90, 24)])
def test_a_torn_last_line_is_dropped(end, lost):
    resume()
    JOURNAL.write_bytes(JOURNAL.read_bytes()[:end])
    assert resume(28)[1] == 4 + lost
    assert len(table()) == 28


@pytest.mark.parametrize(
    ("edit", "changes", "message"),
    [
        (lambda text: text.replace('"ribs"', "ribs", 1), {}, "damaged at line 1"),
        (lambda text: text.replace('"mass"', '"mas"'), {}, "damaged at line 1"),
        (lambda text: text + "{\n", {}, "damaged at line 25"),
        (lambda text: text.replace('"version": 2', '"version": 3'), {}, "upgrade moframe"),
        (lambda text: "my notes", {}, "not a journal"),
        (str, {"run": lambda **d: bracket(**d) | {"stress": 0}}, "stress was .* and is now 0"),
        (str, {"run": lambda **d: 1 / 0}, "(?s)cannot be checked.*now fails.*ZeroDivision"),
        (str, {"limits": {"stress": (None, 251)}}, "whose limits differ"),
        (str, {"minimize": ["mass", "life"], "maximize": []}, "whose objectives differ"),
        (str, {"variables": VARIABLES | {"ribs": mf.Integer(0, 7)}}, "whose bounds differ"),
        (str, {"variables": VARIABLES | {"ribs": mf.Real(0, 6)}}, "whose variables differ"),
        (str, {"variables": VARIABLES | {"material": mf.Choice([1, 2, 3])}}, "variables differ"),
    ],
)
def test_what_is_refused_is_left_untouched(edit, changes, message):
    resume()
    JOURNAL.write_text(text := edit(JOURNAL.read_text()))
    for _ in range(2):  # nor is it left locked
        with pytest.raises(mf.InputError, match=message):
            solve(simulation(**changes), journal=JOURNAL)
    assert JOURNAL.read_text() == text


def test_two_runs_cannot_share_one():
    def intrude(done, total):
        with pytest.raises(mf.InputError, match="Another run is using"):
            resume()

    assert resume(progress=intrude)[1] == len(table()) == 24


def test_a_full_disk_ends_the_run_with_the_front_so_far():
    resource = pytest.importorskip("resource")
    resume(1)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, before[1]))
    try:
        with pytest.raises(mf.InputError, match=r"Cannot write run\.jsonl") as caught:
            resume()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    stored = len(table())
    assert (caught.value.front.evaluations, len(caught.value.front) > 0) == (stored + 1, True)
    assert resume()[1] == 24 - stored


def test_a_journal_of_version_1_resumes_after_a_check():
    JOURNAL.write_bytes((ROOT / "tests/data/journal-v1.jsonl").read_bytes())
    with mf.Search(simulation(None), known=JOURNAL) as search:
        assert search.front().F[:, 1].max() == best_life()
    for expected in (table().material.nunique() + 16, 0):
        front, calls = resume()
        assert (calls, front.evaluations) == (expected, 24)
    assert front.F[:, 1].max() == best_life()


def test_other_code_with_the_same_outputs_costs_a_call_for_each_option_once():
    first, _ = resume()
    for expected in (3, 0):
        front, calls = resume(run=lambda **design: bracket(**design))
        assert calls == expected
        assert_same(front, first)


@pytest.mark.unrepeatable
def test_noise_is_no_change_but_a_shift_beyond_it_is():
    def noisy(seed, shift=0):
        rng = np.random.default_rng(seed)
        return lambda **d: bracket(**d) | {"mass": bracket(**d)["mass"] + rng.normal(shift, 0.01)}

    resume(run=noisy(0))
    assert 6 <= resume(run=noisy(1))[1] <= 15
    with pytest.raises(mf.InputError, match="mass was"):
        resume(run=noisy(2, shift=1))


@pytest.mark.parametrize("name", ["load.txt", Path("load.txt")])
@pytest.mark.unrepeatable
def test_a_file_that_it_reads_is_data_and_one_that_it_writes_is_not(name):
    def run(**design):
        with Path("log").open("a") as log:
            print(design, file=log)
        return bracket(**design) | {"stress": float(Path(name).read_text())}

    Path(name).write_text("100")
    assert [resume(budget, run)[1] for budget in (8, 16, 24)] == [8, 8, 8]
    Path(name).write_text("200")
    with pytest.raises(mf.InputError, match="stress was 100 and is now 200"):
        resume(28, run)


def test_the_data_of_any_option_counts_and_a_check_proves_no_front_complete():
    def posed(strengths, note=""):
        def run(ribs, material):
            return {"mass": ribs, "life": strengths[material] * ribs, "note": note}

        return simulation(
            run, {"ribs": mf.Integer(1, 3), "material": mf.Choice(["a", "b", "c"])}, limits={}
        )

    strengths = {"a": 1, "b": 2, "c": 3}
    assert mf.solve(posed(strengths), journal=JOURNAL).complete
    for material in strengths:
        with pytest.raises(mf.InputError, match="life was"):
            mf.solve(posed(strengths | {material: 9}), journal=JOURNAL)
    for source in ("journal", "known", "journal"):
        assert not mf.solve(posed(strengths, "edited"), **{source: JOURNAL}).complete


def test_dropped_failures_take_no_other_line_along():
    with mf.Search(simulation(None), journal=JOURNAL) as search:
        search.tell(search.ask(1), [None])
        search.ask(5)
    resume(4)
    assert table().status.value_counts().to_dict() == {"pending": 6, "ok": 4}


class Material:
    def __init__(self, density):
        self.density = density


def of_materials(*densities):
    variables = {"w": mf.Real(1, 2), "m": mf.Choice(list(map(Material, densities)))}
    return mf.Simulation(
        lambda w, m: {"a": w * m.density, "b": 1 / w}, variables, minimize=["a", "b"]
    )


def bowls(centre, *limits):
    functions = [lambda x: x @ x, lambda x: (x - centre) @ (x - centre)]
    return mf.FunctionProblem(
        functions, 2, convex=True, inequalities=lambda x: x[0] - np.array([9, *limits])
    )


def ridge(shift):
    A = np.random.default_rng(0).normal(size=(20, 3))
    return mf.get_problem("ridge", A=A, b=A @ [1, 2, 3] + shift)


@pytest.mark.parametrize(
    "pair",
    [
        lambda: [mf.get_problem("pymoo", name=name, n_var=3) for name in ("zdt1", "zdt2")],
        lambda: (ridge(1), ridge(4)),
        lambda: (bowls(1), bowls(2)),
        lambda: (bowls(1), bowls(1, 0.5)),
        lambda: (of_materials(1, 2, 3), of_materials(1, 3, 2)),
    ],
)
@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
def test_it_never_answers_for_another_problem(pair):
    first, second = pair()
    mf.solve(first, points=3, max_evaluations=40, journal=JOURNAL)
    with pytest.raises(mf.InputError, match="whose code or data differ"):
        mf.solve(second, points=3, max_evaluations=40, journal=JOURNAL)
