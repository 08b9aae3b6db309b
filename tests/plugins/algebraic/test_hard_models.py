"""Fronts at any moment, `gap` and `journal`, against enumeration.

A small model is made hard by leaving its first solves no time.
"""

import itertools
import json
import signal
import threading
from dataclasses import replace

import cvxpy as cp
import moocore
import numpy as np
import pytest

import moframe as mf
from integer_instances import knapsack
from moframe_algebraic.integer import search_region
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.integer.heuristic import Heuristic
from moframe_algebraic.integer.highs import HighsEngine
from moframe_algebraic.integer.session import IntegerSession
from moframe_algebraic.simplex import Simplex
from planning_instances import lot_sizing, network_flow, single_sourcing, thermal_commitment
from references import ROOT


@pytest.fixture(params=["from the start", "after the ends"])
def hard(request, monkeypatch):
    monkeypatch.setattr(search_region, "PATIENCE", 1e-9)
    if request.param == "after the ends":
        find_ends = mf.find_ends

        def patiently(run):
            with run.time_share(np.inf):
                return find_ends(run)

        monkeypatch.setattr(mf, "find_ends", patiently)


def conflicting(objectives=2, seed=0, items=8):
    """A knapsack with many points, and the objectives of all its designs."""
    options = knapsack(items, 1, objectives, seed)
    options["C"][1] = -options["C"][0] - options["C"][1] // 3
    X = np.array(list(itertools.product([0, 1], repeat=items)))
    F = X[X @ options["A_ub"][0] <= options["b_ub"]] @ options["C"].T
    return mf.get_problem("linear", **options), F


def pareto(F):
    return np.unique(F[moocore.is_nondominated(F)], axis=0)


def assert_true_claims(front, F):
    """Each point's gap, and the error bound."""
    for point in front.members:
        if point.gap is not None:
            least = (F[(point.caps >= F).all(axis=1)] @ point.weights).min()
            assert point.weights @ point.f - point.gap <= least + 1e-6
    error = ((front.F - pareto(F)[:, None]) / front.ranges).max(axis=2).min(axis=1).max()
    assert error <= front.error_bound + 1e-9


@pytest.mark.parametrize(("objectives", "jobs"), [(2, 1), (3, 2)])
def test_a_hard_model_still_ends_complete(hard, objectives, jobs):
    problem, F = conflicting(objectives, items=12 - 2 * objectives)
    front = mf.solve(problem, points="all", jobs=jobs)
    assert np.array_equal(np.unique(front.F, axis=0), pareto(F))
    assert (front.complete, set(front.points.status)) == (True, {"optimal"})


@pytest.mark.parametrize("wish", [{"points": 6}, {"tol": 0.2}])
def test_a_hard_model_gives_the_points_that_were_asked_for(hard, wish):
    problem, F = conflicting()
    front = mf.solve(problem, **wish)
    assert_true_claims(front, F)
    assert front.error_bound <= wish.get("tol", 1)
    if "points" in wish:
        assert len(front) == 6
        assert {*map(tuple, front.F)} <= {*map(tuple, pareto(F))}


@pytest.mark.parametrize("points", [4, 6, 8])
def test_the_points_of_a_straight_front_are_evenly_spaced(points):
    problem = mf.get_problem("linear", C=[[1], [-1]], lower=1, upper=2101, integers=True)
    front = mf.solve(problem, points=points, gap=1e-6)
    assert front.F[:, 0] == pytest.approx(np.linspace(1, 2101, points), abs=2)


@pytest.mark.parametrize("evaluations", [7, 11])
def test_a_front_is_true_at_any_moment(hard, evaluations):
    problem, F = conflicting(seed=1)
    front = mf.solve(problem, points=20, max_evaluations=evaluations)
    assert front.partial
    assert_true_claims(front, F)


@pytest.mark.parametrize("solver", ["highs", "scip"])
@pytest.mark.parametrize(("objectives", "gap"), [(2, 0.02), (2, 0.3), (3, 0.05)])
def test_each_point_is_within_the_gap(solver, objectives, gap):
    problem, F = conflicting(objectives, seed=2)
    front = mf.solve(problem, solver, points=6, gap=gap)
    assert (len(front), front.partial) == (6, False)
    assert_true_claims(front, F)
    for point in front.members:
        assert point.gap <= gap * abs(point.weights @ point.f) + 1e-3


@pytest.mark.parametrize("solver", ["highs", "scip"])
def test_the_gap_counts_an_objectives_constant(solver):
    options, x = knapsack(30, 3, seed=1), cp.Variable(30, boolean=True)
    limits = [options["A_ub"] @ x <= options["b_ub"]]
    least = cp.Problem(cp.Minimize(options["C"][0] @ x), limits).solve(cp.HIGHS, mip_rel_gap=0)
    objectives = [options["C"][0] @ x - least + 10, options["C"][1] @ x]
    problem = mf.get_problem("cvxpy", objectives=objectives, constraints=limits)
    assert mf.solve(problem, solver, mf.Weighting([[1, 1e-9]]), gap=0.05).F[0, 0] == pytest.approx(
        10
    )


def test_rounds_that_are_too_short_for_a_hard_proof_still_make_a_quick_one(hard, monkeypatch):
    monkeypatch.setattr("moframe_algebraic.integer.session.SHORTEST_PROOF", np.inf)
    front = mf.solve(conflicting()[0], points=4, gap=1e-6)
    assert all(point.status.solved for point in front.points)


def test_a_gap_between_two_steps_proves_no_more_than_is_true():
    problem = mf.get_problem(
        "linear", C=[[108, 109, 110], [3, 2, 1]], A_eq=[[1, 1, 1]], b_eq=[1], lower=0, integers=True
    )
    subproblem = replace(mf.Subproblem.weighted(problem, [1, 0]), gap=0.015)
    engine = HighsEngine(problem.compiled.program, {"threads": 0})
    assert engine.minimize(subproblem, [np.eye(3)[2]]).bound <= 108


def test_a_mixed_incumbent_outlives_the_time_for_its_continuous_part(monkeypatch):
    problem = mf.get_problem("linear", **lot_sizing(3, 4))
    engine = HighsEngine(problem.compiled.program, {"threads": 0})
    monkeypatch.setattr(engine, "relaxation", lambda *_: Outcome(mf.Status.LIMIT))
    outcome = engine.minimize(mf.Subproblem.weighted(problem, [1, 1]), [])
    assert problem.compiled.program.admits(outcome.z)


def test_with_a_gap_an_end_wastes_nothing_in_its_free_objective(hard):
    problem = mf.get_problem("linear", **lot_sizing(3, 5))
    exact, rough = (mf.solve(problem, points=2, gap=gap).F for gap in (None, 1e-6))
    assert rough == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    ("wishes", "message"),
    [({"gap": 1}, "such as 0.01 for 1%"), ({"gap": 0.1, "points": "all"}, "a number of points")],
)
def test_a_gap_that_cannot_be_meant_is_refused(wishes, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(conflicting()[0], **wishes)


@pytest.mark.parametrize(
    "options", [single_sourcing(12, 5), thermal_commitment(5, 8), lot_sizing(4, 6)]
)
def test_the_heuristic_alone_comes_near_the_optimum_under_a_cap(options):
    problem = mf.get_problem("linear", **options)
    program, ends = problem.compiled.program, mf.solve(problem, points=2, gap=0.01).F
    subproblem = mf.Subproblem.weighted(problem, [1, 0], [np.inf, ends[:, 1].mean()])
    outcome = Heuristic(HighsEngine(program, {"threads": 0})).improve(subproblem, [], -np.inf)
    best = HighsEngine(program, {"threads": 0}).minimize(subproblem, [])
    f, least = program.objectives(np.array([outcome.z, best.z]))
    assert program.admits(outcome.z)
    assert f[1] <= subproblem.caps[1] * (1 + 1e-9)
    assert outcome.bound <= least[0] * (1 + 1e-9) <= f[0] * (1 + 1e-6) <= 1.2 * least[0]


@pytest.mark.parametrize("stop", ["time", "signal"])
@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
def test_a_solve_that_is_stopped_leaves_its_incumbent_and_its_gap(stop, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    A = np.random.default_rng(0).integers(0, 100, (6, 50))  # a market split, which takes hours
    options = {"A_eq": np.hstack([A, np.eye(6)]), "b_eq": A.sum(axis=1) // 2, "lower": 0}
    C = [np.r_[np.zeros(50), np.ones(6)], np.r_[np.ones(50), np.zeros(6)]]
    problem = mf.get_problem("linear", C=C, upper=[1] * 50 + [9999] * 6, integers=True, **options)
    mf.solve(conflicting()[0], points=2)  # so that nothing is left to import
    if stop == "signal":
        threading.Timer(1.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    limit = 1.5 if stop == "time" else None
    front = mf.solve(problem, scalarization=mf.Weighting([[1, 1e-3]]), time_limit=limit)
    assert (front.partial, front.members.status.tolist()) == (True, ["limit"])
    assert front.members[0].gap > 0


def counting(monkeypatch, kind, name):
    calls, method = [], getattr(kind, name)
    monkeypatch.setattr(kind, name, lambda *given: calls.append(1) or method(*given))
    return calls


@pytest.mark.parametrize("model", ["integer", "linear"])
def test_a_killed_run_repeats_only_the_solve_in_flight(model, tmp_path, monkeypatch):
    monkeypatch.setattr(search_region, "PATIENCE", np.inf)
    problem = (
        conflicting()[0] if model == "integer" else mf.get_problem("linear", **network_flow(20))
    )
    calls = counting(
        monkeypatch, *((Engine, "minimize") if model == "integer" else (Simplex, "solve"))
    )
    whole = mf.solve(problem, points=8, journal=(file := tmp_path / "plan.jsonl"))
    lines = file.read_bytes().splitlines(keepends=True)
    assert len(lines) == len(calls)
    assert whole.X[0].tolist() in [json.loads(line)["x"] for line in lines]
    for kept in (6, len(lines)):
        file.write_bytes(b"".join(lines[:kept]) + lines[0][:40])  # the last is torn
        calls.clear()
        front = mf.solve(problem, points=8, journal=file)
        assert len(calls) == len(lines) - kept
        assert pytest.approx(whole.F) == front.F
        assert front.error_bound == pytest.approx(whole.error_bound)
        assert set(front.points.status) == {"optimal"}


def test_a_hard_run_goes_on_from_its_journal(hard, tmp_path):
    (problem, F), file = conflicting(), tmp_path / "plan.jsonl"
    assert mf.solve(problem, points="all", journal=file, max_evaluations=6).partial
    front = mf.solve(problem, points="all", journal=file)
    assert (front.F.tolist(), front.complete) == (pareto(F).tolist(), True)


@pytest.mark.parametrize("other", ["scip", mf.get_solver("highs", options={"presolve": "off"})])
def test_another_solver_takes_no_proof_from_a_journal(other, tmp_path):
    (problem, F), file = conflicting(), tmp_path / "plan.jsonl"
    mf.solve(problem, points="all", journal=file)
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    false = [row | {"status": "infeasible", "x": None, "bound": 1e9} for row in rows]
    file.write_text("".join(json.dumps(row) + "\n" for row in false))
    front = mf.solve(problem, other, points="all", journal=file)
    assert (front.F.tolist(), front.complete) == (pareto(F).tolist(), True)


def test_progress_hears_of_points_before_they_are_final(hard, monkeypatch):
    monkeypatch.setattr("moframe.runs.progress.FIRST_STANDING", 0)
    monkeypatch.setattr("moframe.runs.progress.STANDING_PAUSE", 0)
    solves, heard = counting(monkeypatch, IntegerSession, "_task"), {}
    front = mf.solve(
        conflicting()[0], points=6, gap=0.01, progress=lambda n, _: heard.update({n: len(solves)})
    )
    assert list(heard) == sorted(heard)
    assert heard[min(heard)] < heard[len(front)] == len(solves)


def test_another_models_journal_is_refused_and_kept(tmp_path):
    mf.solve(conflicting()[0], points=2, journal=(file := tmp_path / "plan.jsonl"))
    content = file.read_bytes()
    with pytest.raises(mf.InputError, match="journal of another model"):
        mf.solve(conflicting(seed=1)[0], journal=file)
    assert file.read_bytes() == content


def test_the_command_takes_a_gap_and_shows_the_bound(moframe):
    result = moframe(
        "solve", ROOT / "examples/data/plants.mps", "--gap", 0.01, "--journal", "j.jsonl"
    )
    assert (result.code, "3 points" in result.out, "bound" in result.err) == (0, True, True)
