"""Nonlinear Pyomo models: true bounds, stops, hard proofs, duals, conflicts and refusals."""

import numpy as np
import pyomo.environ as pyo
import pytest

import moframe as mf
from nonconvex_instances import INSTANCES, Instance


def error_of(front, reference):
    return ((front.F - reference[:, None]) / front.ranges).max(axis=2).min(axis=1).max()


def model_of(formulas, *bounds):
    return Instance(formulas, bounds, None).in_pyomo()


def arc(x, m):
    """Its front is the concave quarter of a circle."""
    return list(x), [1 - x[0] ** 2 - x[1] ** 2], []


@pytest.mark.parametrize(
    "name", ["Fonseca", "ZDT3", "OSY", "Pooling", "Pressure vessel", "Viennet"]
)
def test_the_bound_is_true(name):
    reference = INSTANCES[name].reference()
    tol = 0.04 if reference.shape[1] == 2 else 0.25
    front = mf.solve(INSTANCES[name].in_pyomo(), tol=tol)
    assert error_of(front, reference) <= front.error_bound <= tol


def test_ends_that_share_a_value_do_not_shrink_its_range():
    front = mf.solve(INSTANCES["DTLZ2"].in_pyomo(), tol=0.3)
    assert front.ranges == pytest.approx(1, rel=0.01)
    assert error_of(front, INSTANCES["DTLZ2"].reference()) <= front.error_bound <= 0.3


def test_a_number_of_points_has_nearly_the_least_bound():
    front, angles = (
        mf.solve(model_of(arc, (0, 2), (0, 2)), points=9),
        np.linspace(0, np.pi / 2, 999),
    )
    error = error_of(front, np.c_[np.cos(angles), np.sin(angles)])
    assert (len(front), front.solver, front.complete) == (9, "scip", False)
    assert np.hypot(*front.F.T) == pytest.approx(1)
    assert error <= front.error_bound <= 2.5 * error


@pytest.mark.parametrize("solves", [7, 14])
def test_a_stopped_run_has_its_local_optima_and_a_true_bound(solves, monkeypatch):
    batches, solve_each = iter(range(solves)), mf.Run.solve_each

    def until_interrupt(run, subproblems):
        if next(batches, None) is None:
            raise KeyboardInterrupt
        return solve_each(run, subproblems)

    monkeypatch.setattr(mf.Run, "solve_each", until_interrupt)
    with pytest.warns(mf.MoframeWarning, match="interrupted"):
        front = mf.solve(INSTANCES["ZDT3"].in_pyomo(), tol=0.01)
    assert len(front) > 10
    assert error_of(front, INSTANCES["ZDT3"].reference()) <= front.error_bound


def test_where_scip_gets_nowhere_the_search_finds_the_front(monkeypatch):
    monkeypatch.setattr("moframe_algebraic.nonlinear.facets.LONGEST", 10)  # two rounds
    solver = mf.get_solver("scip", options={"limits/nodes": 1})
    with pytest.warns(mf.MoframeWarning, match="above tol"):
        front = mf.solve(INSTANCES["Kursawe"].in_pyomo(), solver, tol=0.08)
    assert error_of(front, INSTANCES["Kursawe"].reference()) <= 0.08 < front.error_bound


def test_given_bounds_are_solved_globally_and_have_duals():
    problem = mf.as_problem(model_of(arc, (0, 2), (0, 2)))
    (point,) = mf.solve(problem, scalarization=mf.EpsilonConstraint({"f[1]": 0.6}))
    assert point.f == pytest.approx([0.8, 0.6])
    duals = problem.duals(point)
    assert (duals["g"][0], duals["f"][1]) == pytest.approx((-1 / 1.6, -0.75))


def test_a_process_can_solve_any_number_of_models():
    """SCIP's derivatives crash in the 65th thread that asks for them."""
    for i in range(70):
        model = model_of(lambda x, m: ([x[0], m.exp(x[1])], [], [x[0] * x[1] - 1]), (0, 9), (0, 9))
        front = mf.solve(model, scalarization=mf.Weighting([1 + i, 1]))
        assert front.X.prod() == pytest.approx(1)


def test_a_nonlinear_conflict_is_named():
    def rings(x, m):
        return list(x), [x[0] - 5, 2 - x[0] * x[1], x[1] ** 3 - 50, x[0] ** 2 + x[1] ** 2 - 3], []

    with pytest.warns(mf.MoframeWarning, match=r"The conflict lies in g\[1\] and g\[3\]\.$"):
        assert len(mf.solve(model_of(rings, (-9, 9), (-9, 9)))) == 0


def test_a_model_may_become_nonlinear_between_solves():
    model = model_of(lambda x, m: ([x[0], 1 - x[0]], [], []), (0, 1))
    problem = mf.as_problem(model)
    model.f[1].expr = pyo.cos(model.x[0])
    front = mf.solve(problem, points=3)
    assert (front.solver, front["f[1]"]) == ("scip", pytest.approx(np.cos(front["f[0]"])))


@pytest.mark.parametrize("top", [20, 100])
def test_loose_bounds_hide_no_front(top):
    def formulas(x, m):
        return [m.exp(x[0]) - 2 * x[0], (x[0] - 2) ** 2], [], []

    front = mf.solve(model_of(formulas, (0, top)), tol=0.05)
    reference = np.transpose(formulas([np.linspace(np.log(2), 2, 999)], np)[0])
    assert front.ranges == pytest.approx(np.ptp(reference, axis=0), rel=1e-2)
    assert error_of(front, reference) <= front.error_bound <= 0.05


def test_loose_bounds_loosen_no_constraint():
    def formulas(x, m):
        return list(x), [1 - x[0] * x[1], x[0] + x[1] ** 2 - 20], []

    front = mf.solve(model_of(formulas, (0, 1e6), (0, 1e6)), tol=0.05)
    assert (len(front) > 5, front.X.prod(axis=1)) == (True, pytest.approx(1))


@pytest.mark.parametrize(
    ("first", "bounds", "message"),
    [
        (lambda v: 1 / v, (-1, 1), r"f\[0\] can be improved without limit"),
        (lambda v: -(v**1.5), (0, None), r"f\[0\] can be improved without limit"),
        (lambda v: -pyo.log(v), (0, 10), r"f\[0\] has a pole at an end"),
    ],
)
def test_a_pole_is_no_minimum(first, bounds, message):
    with pytest.warns(mf.MoframeWarning, match=message):
        mf.solve(model_of(lambda x, m: ([first(x[0]), x[0]], [], []), bounds), points=5)


def test_a_bound_beside_a_pole_holds():
    front = mf.solve(model_of(lambda x, m: ([m.log(x[0]), -x[0]], [], []), (1e-8, 1)), tol=0.1)
    assert front.error_bound <= 0.1
    assert front.F[0, 0] == pytest.approx(np.log(1e-8), abs=0.1 * front.ranges[0])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (pyo.atan, r"f\[1\] has atan, and a model may have only"),
        (lambda v: v**v, r"f\[1\] has a power whose exponent varies"),
    ],
)
def test_what_scip_cannot_take_is_refused_by_name(second, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(model_of(lambda x, m: ([x[0], second(x[0])], [], []), (-1, 1)))
