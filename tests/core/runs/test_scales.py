"""Shift, scale, round or penalize a problem with a known front, and the front stays."""

import warnings
from itertools import product

import numpy as np
import pytest

import moframe as mf
from known_fronts import Bowls, front_of

CHANGES = {
    "a timestamp": {"x_offset": 1.7e9},
    "x at 3e11": {"x_offset": -3e11},
    "x in millionths": {"x_unit": 1e-6, "x_offset": 5.0},
    "F at 1e11": {"change": lambda value, _: value + 1e11},
    "one F at 1e8": {"change": lambda value, i: value + 1e8 * i},
    "three decimals": {"change": lambda value, _: round(value, 3)},
    "seven decimals": {"change": lambda value, _: round(value, 7)},
    "five digits": {"change": lambda value, _: float(f"{value:.5g}")},
    "single precision": {"change": lambda value, _: float(np.float32(value))},
}
CONVEX = {
    "differences": {},
    "gradients": {"gradients": True},
    "no bounds": {"bounded": False},
    "gradients and no bounds": {"gradients": True, "bounded": False},
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("way", CONVEX)
@pytest.mark.parametrize("n_obj", [2, 3])
def test_a_convex_front_stays(change, way, n_obj):
    case = Bowls(len(change) + len(way), n_obj, **CHANGES[change])
    front = mf.solve(case.problem(convex=True, **CONVEX[way]), points=10)
    off, missed = case.errors(front)
    assert len(front) == 10
    assert off < 2e-3
    assert missed < (0.1 if n_obj == 2 else 0.4)  # as ten exact points leave


@pytest.mark.parametrize("gradients", [False, True])
@pytest.mark.parametrize("digits", [3, 6])
def test_a_rounded_constraint_is_met_and_reached(gradients, digits):
    slopes = {"gradients": [lambda _: [1, 0], lambda _: [0, 1]]} if gradients else {}
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: x[1]], 2, lower=-2, upper=3, convex=True, **slopes,
        inequalities=[lambda x: round(x @ x - 1, digits)],
    )  # fmt: skip
    X = mf.solve(problem, points=8).X
    assert np.linalg.norm(X, axis=1) == pytest.approx([1] * 8, abs=0.01)
    assert X.min(axis=0) == pytest.approx([-1, -1], abs=0.01)


@pytest.mark.parametrize("change", CHANGES)
def test_a_searched_front_stays(change):
    case = Bowls(len(change), **CHANGES[change])
    front = mf.solve(case.problem(), points=10, max_evaluations=1500)
    off, missed = case.errors(front)
    assert (len(front), off < 0.02, missed < 0.1) == (10, True, True)


@pytest.mark.filterwarnings("ignore:f. jumps to")
@pytest.mark.parametrize(
    ("size", "kind"),
    [
        *product([1e5, 1e8, 1e16, 1e300], ["added", "instead", "on both", "at both ends"]),
        *product([1e8, 1e16, 1e300], ["growing"]),  # a gentler one is a steep part of the front
    ],
)
def test_a_penalty_leaves_the_rest_of_the_front(size, kind):
    seed = int(np.log10(size)) + len(kind)
    edge = np.random.default_rng(seed).uniform(0.05, 0.4)

    def first(x):
        penalized = x[0] < edge if kind == "on both" else kind == "at both ends" and x[0] > 0.9
        return x[0] + size * penalized

    def second(x):
        value, depth = 1 - x[0] + x[1] ** 2, max(edge - x[0], 0)
        if kind == "instead":
            return size if depth else value
        return value + size * (depth if kind == "growing" else depth > 0)

    problem = mf.FunctionProblem([first, second], 2, lower=0, upper=1)
    F = mf.solve(problem, points=20, max_evaluations=600, seed=seed).F
    line = np.linspace(edge, 0.9, 200)
    ordinary = F[(F < 2).all(axis=1)]
    assert mf.epsilon_indicator(ordinary, np.column_stack([line, 1 - line])) < 0.12
    assert size < 1e16 or kind == "growing" or len(ordinary) == len(F) == 20


def test_a_penalty_that_is_left_out_is_named():
    objectives = [lambda x: x[0], lambda x: 1 - x[0] + 1e16 * (x[0] < 0.05)]
    with pytest.warns(mf.MoframeWarning, match=r"f2 jumps to 1e\+16"):
        mf.solve(mf.FunctionProblem(objectives, 1, lower=0, upper=1), max_evaluations=300)


@pytest.mark.parametrize("way", [{"placement": "uniform"}, {"scalarization": "epsilon-constraint"}])
def test_ends_stop_short_of_a_penalty(way):
    objectives = [lambda x: 1e12 if x[0] > 0.7 else x[0] + x[1] ** 2, lambda x: 1 - x[0]]
    with pytest.warns(mf.MoframeWarning, match="f1 jumps to"):
        F = mf.solve(mf.FunctionProblem(objectives, 2, lower=0, upper=1), points=8, **way).F
    assert F.sum(axis=1) == pytest.approx([1] * 8, abs=1e-3)
    assert np.diff([0, *F[:, 0], 0.7]).max() < 0.2


def test_rounded_kinks_are_found_to_about_the_root_of_the_rounding():
    objectives = [lambda x, c=c: round(np.abs(x - c).sum(), 3) for c in (0.2, 0.8)]
    problem = mf.FunctionProblem(objectives, 3, lower=-1, upper=1, convex=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*kink", mf.MoframeWarning)
        assert mf.solve(problem, points=3).F.min(axis=0).max() < 2 * 1e-3**0.5


def test_a_fixed_charge_is_no_penalty():
    objectives = [lambda x: x[0] + 1e5 * (x[1] > 0.5), lambda x: 1 - x[0] - 3 * (x[1] > 0.5)]
    problem = mf.FunctionProblem(objectives, 2, lower=0, upper=1)
    F = mf.solve(problem, points=20, max_evaluations=800).F
    assert min(np.count_nonzero(F[:, 0] < 2), np.count_nonzero(F[:, 0] > 2)) >= 8


@pytest.mark.parametrize("huge", [1e9, 1e16, 1e300])
def test_huge_ends_merge_no_points_and_move_no_knee(huge):
    arc = [[t, (1 - t**0.5) ** 2] for t in np.linspace(0, 1, 9) ** 2]
    front = front_of([[-0.1, huge], *arc, [huge, -0.1], [0.25, 0.25 + 1e-12]])
    assert front.F[1:-1].tolist() == arc
    assert front.select("knee").f.tolist() == [0.25, 0.25]


def test_copies_of_one_end_are_still_one_point():
    copies = [[1e-20 * (5 - i), 1 + 1e-11 * i] for i in range(5)]
    assert len(front_of([*copies, [1, 0]])) == 2


@pytest.mark.parametrize("change", ["plain", "a timestamp", "F at 1e11", "three decimals"])
@pytest.mark.parametrize("way", CONVEX)
@pytest.mark.parametrize("n_obj", [2, 3])
def test_objectives_that_really_agree_give_one_point(change, way, n_obj):
    case = Bowls(len(way), n_obj, **CHANGES.get(change, {}))
    case.centres[:] = case.centres[0]
    front = mf.solve(case.problem(convex=True, **CONVEX[way]))
    assert len(front) == 1
    assert case.plain(front.X).max() < 5e-3


def test_a_dominant_asset_is_one_point_and_soon():
    covariance, returns = np.array([[6e-4, 0.0023], [0.0023, 0.028]]), np.array([0.045, 0.035])
    problem = mf.FunctionProblem(
        [lambda w: w @ covariance @ w, lambda w: returns @ w], 2, lower=0, upper=1,
        equalities=[lambda w: w.sum() - 1], maximize=[False, True],
    )  # fmt: skip
    front = mf.solve(problem)
    assert front.X.ravel() == pytest.approx([1, 0], abs=1e-8)
    assert front.evaluations < 3000


def test_an_offset_in_x_forgives_no_real_violation():
    class Sloppy(mf.Solver):
        def solve(self, subproblem):
            return mf.Solution(np.array([1.7e9 + 5.5]))

    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: -x[0]], 1, lower=1.7e9, upper=1.7e9 + 10, convex=True,
        inequalities=[lambda x: x[0] - 1.7e9 - 5],
    )  # fmt: skip
    with pytest.warns(mf.MoframeWarning, match="breaks inequality 1 by 0.5"):
        assert len(mf.solve(problem, Sloppy(), mf.Weighting([[1, 2]]))) == 0


@pytest.mark.parametrize("seed", range(24))
def test_no_gap_is_below_the_true_excess(seed):
    rng = np.random.default_rng(seed)
    units, offsets = 10.0 ** rng.uniform(-6, 6, 3), rng.choice([0, 1e4, 1e8], 3)

    def change(value, i):
        return (round(value / units[i], 4 if seed % 5 == 0 else 300) + offsets[i]) * units[i]

    case = Bowls(seed, 2 + seed % 2, x_unit=10.0 ** rng.uniform(-4, 4), change=change)
    problem = case.problem(convex=True, gradients=True, bounded=seed % 4 < 2, f_unit=units)
    points = mf.solve(problem, "nfda", points=8).points
    weights = points.weights * units[: case.n_obj]
    excess = np.vecdot(weights, case.plain(points.x) - case.plain(case.minimizers(weights)))
    assert (excess <= points.gap).all()
    assert np.isfinite(points.gap).mean() > 0.7


@pytest.mark.parametrize("distance", [0, 1e-15, 1e-12, 1e-7])
def test_a_start_beside_a_bound_leaves_the_front_whole(distance):
    bowls = [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)]
    start = np.array([3 - distance, -2 + distance])
    problem = mf.FunctionProblem(bowls, 2, lower=-2, upper=3, start=start, convex=True)
    front = mf.solve(problem, points=5)
    assert len(front) == 5
    assert np.sqrt(front.F / 2).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert front.F.min(axis=0) == pytest.approx([0, 0], abs=1e-8)


@pytest.mark.parametrize("distance", [1e-13, 1e-10, 1e-7])
def test_nor_does_one_that_is_on_a_bound_and_beside_a_constraint(distance):
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: -x[0] - x[1]],
        2,
        lower=0,
        upper=1,
        inequalities=[lambda x: x[1] - x[0] - distance + 0.5],
        start=[0.5, 0],
        convex=True,
    )
    assert mf.solve(problem, points=3).F.min(axis=0) == pytest.approx([0.5, -1.5], abs=1e-6)


@pytest.mark.parametrize("miss", [1e-16, 1e-11, 1e-7, -1e-11])
@pytest.mark.parametrize("first", [0, 1e-9])
@pytest.mark.parametrize("kind", ["equalities", "inequalities"])
def test_nor_one_that_just_breaks_a_constraint_where_no_objective_falls(miss, first, kind):
    problem = mf.FunctionProblem(
        [lambda x: (x[0] + 1) ** 2 + (x[1] - 0.4) ** 2, lambda x: 2 * x[0] + 3 * x[1]],
        2,
        lower=0,
        upper=1,
        start=[first, 0.5 - first - miss],
        convex=True,
        **{kind: [lambda x: 0.5 - x.sum()]},
    )
    assert mf.solve(problem, points=3).F.min(axis=0) == pytest.approx([1.01, 1], abs=1e-6)


@pytest.mark.parametrize("upper", [1e3, 1e9, 1e20])
def test_a_far_bound_that_stands_for_none_costs_no_accuracy(upper):
    limits = [lambda x: 676 / x[0] - x[1], lambda x: x[0] - 100, lambda x: x[1] - 100]
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: x[1]], 2, inequalities=limits, lower=0, upper=upper,
        start=[100, 100], convex=True,
    )  # fmt: skip
    front = mf.solve(problem, points=5)
    assert front.X.prod(axis=1) == pytest.approx(676)
    assert front.X.min(axis=0) == pytest.approx(6.76)
