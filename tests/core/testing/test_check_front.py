"""`check_front` passes true fronts, and names each fault that is planted in one."""

from types import SimpleNamespace

import numpy as np
import pytest

import moframe as mf
from moframe.testing import check_front


def beam(n, m):
    return {"mass": n + m, "life": n * m, "risk": 0.012 / n}


def beams(run=beam, risk=0.004, most=6):
    variables = {"n": mf.Integer(1, most), "m": mf.Integer(1, 3)}
    limits = {"risk": (None, risk)}
    return mf.Simulation(run, variables, minimize=["mass"], maximize=["life"], limits=limits)


class Forgery:
    """Some rows of a front, with the documented members as plain attributes to falsify."""

    def __init__(self, front, rows=slice(None), **claims):
        def table(points, rows):
            fields = "x", "f", "status", "gap", "weights", "caps"
            return SimpleNamespace(**{f: np.array(getattr(points, f)[rows]) for f in fields})

        self.members, self.points = table(front.members, rows), table(front.members, slice(None))
        self.X, self.F = self.members.x, self.members.f
        self._front, self._rows = front, rows
        vars(self).update(claims)

    def __getattr__(self, name):
        return getattr(self._front, name)

    def __getitem__(self, name):
        return self._front[name][self._rows]

    def __len__(self):
        return len(self.F)


@pytest.fixture(scope="module")
def front():
    return mf.solve(beams())


def test_a_true_front_passes_and_so_do_its_parts(front):
    assert front.complete
    for part in front, Forgery(front), front[1:3], front[:0], mf.merge(front, front):
        check_front(beams(), part)


@pytest.mark.parametrize(
    ("problem", "fault"),
    [
        (beams(lambda n, m: beam(n, m) | {"life": n * m + 1e-6}), "values: point 0 has life"),
        (beams(lambda n, m: beam(n, m) | {"risk": 0.011 / n}), "values: point 0 has risk"),
        (beams(lambda n, m: beam(n, m) | {"risk": np.nan}), "values: .* risk = nan"),
        (beams(lambda n, m: 1 / 0), "values: .*ZeroDivisionError"),
        (beams(risk=0.003999999), "limits: point 0 has risk = 0.004"),
        (beams(most=5), "bounds: .* n = 6"),
        (mf.FunctionProblem([sum, sum], 3), "shape"),
    ],
)
def test_the_front_of_a_slightly_different_problem_fails(front, problem, fault):
    with pytest.raises(AssertionError, match=fault):
        check_front(problem, front)


def test_a_penalty_next_to_a_design_does_not_widen_its_tolerance():
    def penalized(n, m):
        return beam(n, m) | ({"risk": 1e15} if n == 1 else {})

    with pytest.raises(AssertionError, match="limits: point 0 has risk"):
        check_front(beams(penalized, risk=0.0059), mf.solve(beams(risk=0.006)))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"rows": [1, 0]}, "order"),
        ({"rows": [0, 1, 1]}, "duplicates: points 1 and 2"),
        ({"rows": [0, 2]}, "complete, but lacks"),
        ({"partial": True}, "both complete and partial"),
        ({"failures": 1000}, "1000 of"),
        ({"error_bound": 0.1, "ranges": None}, "error bound is 0.1 of"),
        ({"error_bound": 0.1, "ranges": np.ones(2)}, "complete, but its error bound"),
        ({"rows": [0], "complete": False, "error_bound": 0.1, "ranges": np.ones(2)}, "beyond the"),
        (
            {"rows": [0, -1], "complete": False, "error_bound": 0, "ranges": np.ones(2)},
            "beyond the",
        ),
        ({"rows": []}, "lacks every attempt"),
        ({"ending": "error", "complete": False}, "not partial"),
        ({"within": {"life": (4, None)}}, "region: point 0 has life = 3"),
        ({"within": {"life": (None, 17)}}, "region: .* life = 18"),
    ],
)
def test_a_false_claim_is_named(front, changes, fault):
    with pytest.raises(AssertionError, match=fault):
        check_front(beams(), Forgery(front, **changes))


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ({"x": [3.5, 1]}, "whole numbers: point 1 has n = 3.5"),
        ({"f": [5, 3]}, "dominance: point 1, .* by point 0"),
        ({"f": [5, 5]}, "dominance: point 1, .* by the attempt"),
        ({"f": [5, np.inf]}, "not finite"),
        ({"status": "failed"}, "status failed"),
        ({"status": "optimal", "gap": np.inf}, "optimal with a gap of inf"),
        ({"caps": [4.9, -np.inf]}, "caps: point 1 has mass = 5"),
        ({"weights": [1, 0], "gap": 0.5}, "beats point 1 by more than its gap"),
    ],
)
def test_a_false_point_is_named_without_evaluating(front, cells, fault):
    forged = Forgery(front)
    for field, value in cells.items():
        getattr(forged.members, field)[1] = value
    with pytest.raises(AssertionError, match=fault):
        check_front(beams(run=None), forged, evaluate=False)


def test_dominance_among_three_objectives():
    problem = mf.get_problem("linear", C=np.eye(3), lower=0, upper=2, integers=True)
    forged = Forgery(mf.solve(problem), rows=[0, 0])
    forged.X[1, 2] = forged.F[1, 2] = 1
    with pytest.raises(AssertionError, match="dominance: point 1"):
        check_front(problem, forged)


def test_a_limit_may_be_broken_by_the_precision_of_x_and_no_more():
    def problem(least):
        def run(x):
            return {"cost": x, "waste": -x, "area": x * x}

        limits = {"area": (least, None)}
        return mf.Simulation(run, {"x": mf.Real(1, 3)}, minimize=["cost", "waste"], limits=limits)

    front = mf.solve(problem(1), max_evaluations=30)
    area = front["area"].min()
    check_front(problem(area * (1 + 1e-9)), front)
    with pytest.raises(AssertionError, match="limits: point 0 has area"):
        check_front(problem(area * (1 + 1e-7)), front)


def test_vector_equalities_are_told_from_inequalities():
    def problem(level):
        return mf.FunctionProblem(
            [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)],
            n_var=3,
            inequalities=[lambda x: x - 5],
            equalities=[lambda x: x[:2] - [level, 0.5]],
            convex=True,
        )

    front = mf.solve(problem(0.5), points=3)
    check_front(problem(0.5), front)
    with pytest.raises(AssertionError, match="has equality 1"):
        check_front(problem(0.6), front)


def test_a_large_front_costs_a_sample_of_evaluations():
    calls = []

    def run(n):
        calls.append(n)
        return {"a": n, "b": -n}

    problem = mf.Simulation(run, {"n": mf.Integer(1, 2000)}, minimize=["a", "b"])
    front = mf.solve(problem, points=2000)
    calls.clear()
    check_front(problem, front)
    assert (len(front), len(calls)) == (2000, 300)
