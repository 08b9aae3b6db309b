"""Which limits a design is on, and how a bound reads."""

import numpy as np
import pytest

import moframe as mf
from moframe.support.output import percentage


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e7])
def test_a_searched_design_is_on_the_limit_that_shapes_the_front(unit, tmp_path):
    """The front is the arc of the circle, and the other limit is far from it."""

    def run(a, b):
        return {"a": a, "b": b, "radius": unit * np.hypot(a, b), "total": unit * (a + b)}

    variables = {"a": mf.Real(0, 1), "b": mf.Real(0, 1)}
    limits = {"radius": (None, 0.9 * unit), "total": (None, 1.5 * unit)}
    problem = mf.Simulation(run, variables, maximize=["a", "b"], limits=limits)
    front = mf.solve(problem, points=10, max_evaluations=200)
    slack = 0.9 - np.hypot(*front.X.T)
    on_arc = np.array([point.active == {"radius"} for point in front])
    assert (slack < 3e-5).any()
    assert on_arc[slack < 3e-5].all()
    assert not on_arc[slack > 1e-3].any()
    assert list(front.to_frame())[-2:] == ["radius", "total"]
    front.save(tmp_path / "front.npz")
    assert mf.load(tmp_path / "front.npz").members.active.tolist() == front.members.active.tolist()


@pytest.mark.parametrize(
    ("bound", "words"), [(0.010376, "1.1%"), (0.01, "1%"), (0.991, "100%"), (3.21e-6, "0.00033%")]
)
def test_a_bound_is_a_percentage_rounded_up(bound, words):
    assert percentage(bound) == words


def test_a_front_with_all_its_corners_is_called_exact():
    model = mf.get_problem(
        "linear", C=-np.eye(2), A_ub=[[1, 2], [2, 1]], b_ub=[4, 4], lower=0, upper=3
    )
    assert b"The front is exact" in mf.solve(model, points="all").report()
    assert b"The front is exact" not in mf.solve(model, points=2).report()
