"""Large linear models by either method, against SciPy's linprog."""

import signal
import threading

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

import moframe as mf
from moframe_algebraic import large_linear, running
from planning_instances import capacity_expansion, mean_cvar, network_flow

MODELS = {
    "storage": capacity_expansion(48, seed=1),
    "network": network_flow(30, seed=1),
    "cvar": mean_cvar(8, 60, seed=1),
}


def least(options, objective, cap):
    """Of one objective with the other capped."""
    C, n = options["C"], options["C"].shape[1]
    A = sparse.vstack([options.get("A_ub", sparse.coo_array((0, n))), C[[1 - objective]]])
    bounds = np.c_[np.full(n, options["lower"]), np.full(n, options.get("upper", np.inf))]
    limits = np.r_[options.get("b_ub", []), cap]
    return linprog(C[objective], A, limits, options["A_eq"], options["b_eq"], bounds).fun


@pytest.fixture(params=["simplex", "interior point"])
def solver(request, monkeypatch):
    if request.param == "simplex":
        return "highs"
    begin = large_linear.LargeLinearSession.__init__

    def after_a_lost_race(session, problem):
        begin(session, problem)
        session._interior = running.ContinuousSession(problem, session._interior_point)

    monkeypatch.setattr(large_linear.LargeLinearSession, "__init__", after_a_lost_race)
    return "large-lp"


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", MODELS)
def test_either_method_proves_a_front_without_ties(name, solver, jobs):
    options = MODELS[name]
    front = mf.solve(mf.get_problem("linear", **options), solver, points=6, jobs=jobs)
    assert len(front) == 6
    assert front.error_bound < 0.06
    for f in front.F[[0, 2, -1]]:
        caps = f + 1e-9 * front.ranges
        best = [least(options, 0, caps[1]), least(options, 1, caps[0])]
        assert (f - best) / front.ranges == pytest.approx(0, abs=1e-4)


def test_the_simplex_method_loses_its_place_when_it_is_overdue(monkeypatch):
    monkeypatch.setattr(large_linear, "PATIENCE", 1e-9)
    front = mf.solve(mf.get_problem("linear", **capacity_expansion(400)), points=3)
    assert (front.solver, len(front)) == ("large-lp", 3)
    assert front.points.iterations.max() < 400  # the simplex method takes thousands


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
@pytest.mark.parametrize("solver", ["highs", "clarabel"])
def test_ctrl_c_stops_a_long_solve(solver, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    mf.solve(mf.get_problem("linear", **MODELS["cvar"]), solver, points=2)  # for its imports
    problem = mf.get_problem("linear", **capacity_expansion(3000))
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    assert mf.solve(problem, solver).partial
