"""A stored run is done again when its problem or its method has changed, or may have."""

import collections
import functools
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest

import moframe as mf
from moframe.studies.folder import Folder
from moframe.workers import sources
from moframe.workers.fingerprint import Fingerprint
from references import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


class Scaled:
    def __init__(self, function, k):
        functools.update_wrapper(self, function)
        self.k = k

    @functools.wraps(abs)
    def method(self):
        return self.k


def tagged(base, k, *content):
    made = type("Tagged", (base,), {})(*content)
    made.k = k
    return made


HOLDERS = {
    "decorator": lambda k: Scaled(abs, k),
    "wrapped method": lambda k: Scaled(abs, k).method,
    "named partial": lambda k: functools.update_wrapper(functools.partial(max, k), max),
    "defaultdict": lambda k: collections.defaultdict(lambda: k),
    "dict": lambda k: tagged(dict, k),
    "list": lambda k: tagged(list, k, [1]),
    "set": lambda k: tagged(set, k, [1]),
    "float": lambda k: tagged(float, k, 0.5),
    "str": lambda k: tagged(str, k, "a"),
    "ChainMap": lambda k: collections.ChainMap({}, collections.defaultdict(lambda: k)),
    "masked array": lambda k: np.ma.array([1e20, 1.0], mask=[k == 1, False]),
    "object array": lambda k: np.array([{"k": k}]),
    "set of objects": lambda k: {Scaled(abs, k), Scaled(abs, 5), Scaled(abs, 6)},
    "bound builtin": lambda k: {"k": k}.get,
    "library's function": lambda k: [np.sum, np.ma.sum][k - 1],
    "same name": lambda k: [np.linalg.cross, np.cross][k - 1],
    "cache": lambda k: functools.cache(lambda: k),
    "numba's options": lambda k: numba.njit(fastmath=k == 1)(lambda x: x),
    "vectorize": lambda k: np.vectorize(lambda x: k),
    "DataFrame": lambda k: pd.DataFrame({"k": [k], "name": ["a"]}),
    "lock and logger": lambda k: (threading.Lock(), logging.getLogger("model"), sys.stderr, k),
}


@pytest.mark.parametrize("make", HOLDERS.values(), ids=HOLDERS)
def test_a_fingerprint_has_the_state_of_wrappers_and_containers(make):
    first, again, other = (Fingerprint(make(k)) for k in (1, 1, 2))
    assert first.digest == again.digest != other.digest
    assert not first.doubt


def test_what_cannot_be_read_leaves_a_doubt():
    connection = sqlite3.connect(":memory:")
    assert "Connection" in Fingerprint(lambda: connection).doubt
    connection.close()


def test_what_a_late_import_imports_counts_too():
    def function():
        import first_helper

        return first_helper

    Path("first_helper.py").write_text("from second_helper import C")
    digests = set()
    for value in (1, 2):
        Path("second_helper.py").write_text(f"C = {value}")
        digests.add(Fingerprint(function).digest)
    assert len(digests) == 2


def test_files_programs_and_upgrades():
    def reads(x):
        import prices  # it reads its file once in a process

        Path("scratch").write_text(str(x[0]))
        return prices.STEEL * float(Path("scratch").read_text())

    def starts(x):
        return x[0] + subprocess.call("exit 0", shell=True)

    Path("prices.py").write_text("import pathlib\nSTEEL = float(pathlib.Path('steel').read_text())")
    Path("steel").write_text("1")
    functions = {"plain": lambda x: x[0], "reads": reads, "starts": starts}
    problems = {
        name: mf.FunctionProblem([function, lambda x: -x[0]], 1, lower=0.5, upper=1)
        for name, function in functions.items()
    }
    study = mf.Study(problems, {"m": "nsga2"}, seeds=2, points=3, max_evaluations=6)

    def why(**options):
        return study.dry_run("out", **options)[["problem", "why"]].to_numpy().tolist()

    key = study.run("out").runs.run[0]
    assert why() == [["starts", "it may have changed, as it starts a program"]] * 2
    assert why(keep=True) == []
    Path("steel").write_text("100")
    assert why(keep=True) == [["reads", "steel, which it reads, has changed"]] * 2
    assert study.run("out").front("reads", "m", 1).F[:, 0].min() >= 50

    folder = Folder(Path("out"))
    record = folder.record(key)
    for library in ("moframe", "pymoo"):
        folder.store(key, replace(record, libraries=record.libraries | {library: "0"}).encode())
        assert why()[0] == ["plain", f"{library} has changed"]
        assert record.libraries[library] == sources.library_stamp(library)
        assert why(keep=True) == []


def test_a_variable_of_the_environment_leaves_a_doubt_and_a_late_keep_saves_the_runs(monkeypatch):
    def stop(done, total):
        raise KeyboardInterrupt

    functions = [lambda x: float(os.getenv("PRICE")) * x[0], lambda x: -x[0]]
    problem = mf.FunctionProblem(functions, 1, lower=0.5, upper=1)
    study = mf.Study({"p": problem}, {"m": "nsga2"}, seeds=2, points=3, max_evaluations=6)
    monkeypatch.setenv("PRICE", "1")
    first = study.run("out").runs
    monkeypatch.setenv("PRICE", "100")
    with pytest.raises(KeyboardInterrupt):
        study.run("out", progress=stop)
    assert set(mf.load_study("out").runs.status) == {"missing"}
    assert set(study.dry_run("out").why) == {
        "it may have changed, as it reads PRICE from the environment"
    }
    pd.testing.assert_frame_equal(study.run("out", keep=True).runs, first)
    assert study.run("out").front("p", "m", 1).F[:, 0].min() >= 50
    assert {path.suffix for path in Path("out/runs").iterdir()} == {".npz"}


def test_an_edit_of_a_bundled_method_changes_moframes_stamp(monkeypatch):
    before = sources.library_stamp("moframe")
    shutil.copytree(ROOT / "plugins/moframe_search", "search")
    places = sources._places
    monkeypatch.setattr(
        sources,
        "_places",
        lambda name: [Path("search")] if name == "moframe_search" else places(name),
    )
    assert sources.library_stamp("moframe") == before
    with Path("search/__init__.py").open("a") as file:
        file.write("STEP = 2\n")
    assert sources.library_stamp("moframe") != before


def test_a_study_of_format_version_2_opens_with_its_scores_and_is_run_anew():
    shutil.copytree(ROOT / "tests/data/study-v2", "old")
    results = mf.load_study("old")
    for name, frame in {
        "results": results.runs,
        "tests": results.tests,
        "anytime": results.anytime,
    }.items():
        stored = pd.read_csv(f"old/{name}.csv").select_dtypes("number").dropna(axis=1, how="all")
        assert frame[stored.columns].to_numpy(float, na_value=np.nan) == pytest.approx(
            stored.to_numpy(), nan_ok=True
        )
    assert results.runs.reference.tolist() == pd.read_csv("old/results.csv").reference.tolist()
    assert "the points that it returned" in results.summary[0].caption
    assert len(results.front("given", "theirs", 1)) == 3
    again = mf.Study(
        {"pooled": "pymoo:tnk"}, {"nsga2": "nsga2"}, seeds=2, points=4, max_evaluations=40
    )
    assert set(again.dry_run("old", keep=True).why) == {"an earlier moframe has run the study"}
