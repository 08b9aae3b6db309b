"""No heuristic removes a part of a front or admits a design, and a point owns its data."""

from fractions import Fraction
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import moframe as mf

PENALTIES = [1e3, 1e12, 1e14, 1e300]


@pytest.mark.parametrize("offset", [-5, 0, 5])
@pytest.mark.parametrize("hair", [1e-3, 1e-7, 1e-11])
def test_a_start_beside_an_end_is_no_sign_of_a_pole(offset, hair):
    functions = [lambda x: x @ x + offset, lambda x: (x - 1) @ (x - 1)]
    front = mf.solve(mf.FunctionProblem(functions, 2, convex=True, start=[hair] * 2), points=5)
    assert pytest.approx(np.array([[offset, 2], [offset + 2, 0]]), abs=1e-3) == front.F[[0, -1]]


def test_nor_is_the_edge_of_a_domain_where_the_values_are_finite():
    x = cp.Variable(2)
    goals = [cp.Maximize(50 - cp.sum(x)), cp.Maximize(cp.sum(cp.sqrt(x)))]
    front = mf.solve(mf.get_problem("cvxpy", objectives=goals, constraints=[x <= 4]), points=6)
    assert front.F[:, 1] == pytest.approx(np.sqrt(2 * (50 - front.F[:, 0]).clip(0)), abs=1e-3)
    assert front.F[[0, -1], 0] == pytest.approx([42, 50], abs=1e-5)


@pytest.mark.parametrize("offset", [-1e3, 0, 1e3])
def test_a_pole_is_cut_off_whatever_the_offset(offset):
    functions = [lambda x: x[0], lambda x: offset + 1 / x[0] if x[0] > 0 else np.inf]
    with pytest.warns(mf.MoframeWarning, match="f2 grows without limit"):
        front = mf.solve(mf.FunctionProblem(functions, 1, lower=0, upper=2, convex=True), points=8)
    assert (len(front), front.error_bound) == (8, None)
    assert front.F[0, 0] < 0.05 < 1.999 < front.F[-1, 0]


def test_ends_that_differ_by_a_solvers_error_are_one_point():
    rng = np.random.default_rng(0)
    for _ in range(10):  # three equalities and two opposite inequalities leave one design
        rows, x = rng.integers(-3, 4, (4, 4)) + 9 * np.eye(4), rng.integers(-2, 3, 4)
        C, roots = rng.integers(-3, 4, (2, 4)), rng.integers(-3, 4, (2, 4, 4))
        sides = np.array([rows[3], -rows[3]])
        problem = mf.get_problem(
            "linear", C=C, Q=[root @ root.T + np.eye(4) for root in roots], A_eq=rows[:3],
            b_eq=rows[:3] @ x, A_ub=sides, b_ub=sides @ x, lower=-5, upper=1000,
        )  # fmt: skip
        assert pytest.approx(x[None], abs=1e-6) == mf.solve(problem, points=5).X


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("ceiling", [0.0, 0.004])
def test_a_penalty_widens_no_limit(penalty, ceiling):
    def run(n):
        return {"mass": n, "life": n, "risk": penalty if n == 0 else 0.02 / n - 0.004 + ceiling}

    problem = mf.Simulation(
        run, {"n": mf.Integer(0, 7)}, minimize=["mass"], maximize=["life"],
        limits={"risk": (None, ceiling)},
    )  # fmt: skip
    front = mf.solve(problem)
    assert (front["n"].tolist(), front.complete) == ([5, 6, 7], True)


@pytest.mark.parametrize("penalty", PENALTIES[:3])
def test_nor_does_it_widen_or_hide_an_equality(penalty):
    def run(x, y, n):
        balance = penalty if y > 0.8 else x + y * y + 0.05 * n
        return {"a": x * x + y + 0.1 * n, "b": (x - 1) ** 2 + 1 / (1 + n), "balance": balance}

    variables = {"x": mf.Real(0, 1), "y": mf.Real(0, 1), "n": mf.Integer(0, 3)}
    problem = mf.Simulation(run, variables, minimize=["a", "b"], limits={"balance": (0.6, 0.6)})
    front = mf.solve(problem, max_evaluations=200, points=5)
    assert len(front) >= 3
    assert front["balance"] == pytest.approx(0.6, abs=1e-8)


@pytest.mark.parametrize("edge", [0.5, 0.5 + 1e-10, 0.5 + 7e-10])
@pytest.mark.parametrize("inside", [False, True])
def test_nor_does_the_edge_of_one_right_beside_a_design(edge, inside):
    class Fixed(mf.Solver):
        def solve(self, subproblem):
            return mf.Solution(np.array([0.5, 0.5]))

    def limit(x):
        return 1e14 if (x[0] > edge) != inside else x[1] - 0.4

    problem = mf.FunctionProblem(
        [sum, lambda x: -sum(x)], 2, lower=0, upper=1, convex=True, inequalities=[limit]
    )
    with pytest.warns(mf.MoframeWarning, match="breaks inequality 1"):
        assert len(mf.solve(problem, Fixed(), mf.Weighting([[1, 2]]))) == 0


@pytest.mark.parametrize("seed", range(8))
def test_sums_of_decimals_meet_their_limit_as_they_do_on_paper(seed):
    rng = np.random.default_rng(seed)
    tenths, values = rng.integers(1, 10, 5), rng.integers(1, 30, (2, 5))
    room = int(tenths[:3].sum())
    designs = [x for x in product((0, 1), repeat=5) if Fraction(int(tenths @ x), 10) * 10 <= room]
    F = {tuple(-values @ x) for x in designs}
    truth = {f for f in F if not any(g != f and np.less_equal(g, f).all() for g in F)}
    problem = mf.FunctionProblem(
        lambda x: -values @ x, 5, n_obj=2, lower=0, upper=1, integers=True,
        inequalities=lambda x: sum(tenths / 10 * x) - room / 10,
    )  # fmt: skip
    front = mf.solve(problem)
    assert (set(map(tuple, front.F)), front.complete) == (truth, True)


@pytest.mark.parametrize("top", [0.3 / 0.1, 3 - 1e-9, 3.0, 3.5])
def test_an_integers_bound_is_rounded_as_solvers_do(top):
    problem = mf.get_problem("linear", C=[[1], [-1]], lower=-top, upper=top, integers=True)
    assert mf.solve(problem, points="all").X.ravel().tolist() == list(range(-3, 4))


def test_a_complete_front_keeps_its_points_over_many_decades():
    problem = mf.Simulation(
        lambda n: {"cost": n, "risk": 100.0**-n},
        {"n": mf.Integer(0, 12)},
        minimize=["cost", "risk"],
    )
    front = mf.solve(problem)
    assert (len(front), front.complete) == (13, True)
    assert mf.merge(front, front[:4], front).F.tolist() == front.F.tolist()


def test_a_design_told_twice_has_its_mean_and_proves_nothing():
    problem = mf.Simulation(
        None, {"n": mf.Integer(0, 1)}, minimize=["a", "b"], limits={"heat": (None, 99)}
    )
    search = mf.Search(problem)
    outputs = [{"a": a, "b": -a, "heat": 10 * a} for a in (1, 2, 3)]
    search.tell([{"n": 0}, {"n": 0}, {"n": 1}], outputs)
    assert (search.front()["heat"].tolist(), search.front().complete) == ([15, 30], False)


@pytest.mark.parametrize("writable", [False, True])
def test_a_solver_may_keep_or_lock_its_array(writable):
    class Thrifty(mf.Solver):
        exact = True

        def solve(self, subproblem):
            raise NotImplementedError

        def session(self, problem):
            X = np.empty((1, 1))

            def answers(batch):
                for weights in batch.weights:
                    X.setflags(write=True)
                    X[:] = weights[1] / weights.sum()
                    X.setflags(write=writable)
                    yield mf.Solutions(X)

            return answers

    problem = mf.FunctionProblem([lambda x: x @ x, lambda x: (x - 1) @ (x - 1)], 1, convex=True)
    front = mf.solve(problem, Thrifty(), mf.Weighting([[3, 1], [1, 1], [1, 3]]))
    assert front.X.ravel().tolist() == [0.25, 0.5, 0.75]


def test_a_design_has_the_options_themselves(tmp_path):
    def run(layers, kind):
        return {"a": len(layers) + (kind is None), "b": -sum(layers)}

    variables = {"layers": mf.Choice([(8,), (8, 8)]), "kind": mf.Choice([None, 1, 1.5])}
    front = mf.solve(mf.Simulation(run, variables, minimize=["a", "b"]))
    assert [run(**point.design) for point in front] == [{"a": 1, "b": -8}, {"a": 2, "b": -16}]
    front.save(tmp_path / "front.npz")
    assert mf.load(tmp_path / "front.npz")[0].design["layers"] == "(8,)"


def test_gradients_of_the_inequalities_count_without_those_of_the_objectives():
    options = {"convex": True, "inequalities": [lambda x: x[0] - 1]}
    problem = mf.FunctionProblem([sum, sum], 2, inequality_gradients=[lambda _: [7, 0]], **options)
    assert pytest.approx(np.array([[1, 1], [1, 1], [7, 0]])) == problem.jacobian(np.full(2, 0.3))
    with pytest.raises(mf.InputError, match="inequality_gradients must be a function"):
        mf.FunctionProblem([sum, sum], 2, inequality_gradients="slopes", **options)


def test_a_region_adds_no_constraint_to_the_problem():
    class Look(mf.Strategy):
        needs_solver = False

        def search(self, run):
            assert (run.problem.n_ieq_constr, run.problem.convex) == (0, False)
            run.evaluate([[0.2, 0], [0.6, 0], [0.9, 1]])

    functions = [lambda x: x[1], lambda x: 1 - x[0]]
    problem = mf.FunctionProblem(functions, 2, lower=0, upper=1, integers=[False, True])
    front = mf.solve(problem, strategy=Look(), within={"f1": (None, 0)})
    assert front.X.tolist() == [[0.6, 0]]


@pytest.mark.parametrize("k", [3, 4, 6])
@pytest.mark.parametrize("scalarization", ["auto", "chebyshev", "epsilon-constraint"])
def test_points_spread_over_the_inside_of_a_flat_face(k, scalarization):
    problem = mf.get_problem("linear", C=np.eye(k), A_ub=[[-1] * k], b_ub=[-1], lower=0, upper=1)
    front = mf.solve(problem, scalarization=scalarization, points=60)
    assert len(front) >= 57
    assert front.F.sum(axis=1) == pytest.approx(1)
    truth = np.random.default_rng(0).dirichlet(np.ones(k), 300)
    distances = np.abs(truth[:, None] - front.F).max(axis=2).min(axis=1)
    assert distances.max() < {3: 0.13, 4: 0.25, 6: 0.3}[k]


def test_further_columns_travel_with_a_front(tmp_path):
    functions = [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)]
    problem = mf.FunctionProblem(functions, 1, convex=True, inequalities=[lambda x: x[0] - 2])
    front = mf.solve(problem, points=4).with_columns({"size": [4, 3, 2, 1]})
    front.save(tmp_path / "front.npz")
    part = mf.load(tmp_path / "front.npz").where(size=(2, 3))
    assert part.to_frame()["size"].tolist() == [3, 2]
    assert part["inequality 1"] == pytest.approx(part.X[:, 0] - 2)
    assert b'"size"' in part.report()
    with pytest.raises(mf.InputError, match="2 values for 4 points"):
        front.with_columns({"size": [1, 2]})


@pytest.mark.parametrize("charge", [1e7, 2e7, 1e9, 200_000.01 / 0.01])
def test_steps_below_the_resolution_give_every_point_or_no_claim(charge):
    """All twelve designs are non-dominated."""
    problem = mf.get_problem(
        "linear", C=[[1, charge], [1, 100]], lower=0, upper=[5, 1], integers=True,
        maximize=[False, True],
    )  # fmt: skip
    if charge <= 1e7:
        assert len(front := mf.solve(problem, points="all")) == 12
        assert front.complete
        return
    with pytest.warns(mf.MoframeWarning, match="f1 can move by less than 1e-07"):
        front = mf.solve(problem, points="all")
    assert (front.complete, front.error_bound) == (False, 1e-7)


@pytest.mark.parametrize(
    ("excess", "feasible"),
    [
        (lambda n: 2.0**-n - 2.0**-40, range(40, 51)),
        (lambda n: (n - 33) * 2.0**-60, range(30, 34)),
        (lambda n: 0.1 * (n - 30) - 0.3, range(30, 34)),
    ],
)
def test_a_limit_of_0_forgives_rounding_and_no_small_value(excess, feasible):
    def run(n):
        return {"a": n, "b": -n, "g": excess(n)}

    variables = {"n": mf.Integer(30, 50)}
    limited = mf.Simulation(run, variables, minimize=["a", "b"], limits={"g": (None, 0)})
    assert mf.solve(limited)["n"].tolist() == list(feasible)


@pytest.mark.parametrize("slope", [0, 1])
def test_a_conic_solvers_error_is_no_range(slope):
    x = cp.Variable(2)
    goals = [cp.Minimize(x[0]), cp.Maximize(x[1] - slope * x[0])]
    box = mf.get_problem("cvxpy", objectives=goals, constraints=[x >= 0, x <= 1, cp.norm(x) <= 5])
    for options in ({"points": 8}, {"scalarization": mf.Weighting({"f1": 1})}):
        assert pytest.approx(np.array([[0, 1]]), abs=1e-6) == mf.solve(box, **options).F


@pytest.mark.parametrize("bound", [0.2, 0.7, 1.0])
def test_an_answer_on_a_bound_that_costs_nothing_is_improved(bound):
    problem = mf.FunctionProblem(
        [lambda x: x[0] + 1, lambda x: x[0] + x[1]], 2, lower=0, upper=1, convex=True,
        gradients=[lambda x: np.array([1.0, 0]), lambda x: np.ones(2)], maximize=[False, True],
    )  # fmt: skip
    front = mf.solve(problem, scalarization=mf.EpsilonConstraint({"f2": bound}))
    assert pytest.approx(np.array([[1, 1]]), abs=1e-6) == front.F


@pytest.mark.parametrize("units", [[1, 10, 100], [1e-9, 1e-6, 1e-3], [1e6, 1, 1e-6, 1e3]])
def test_units_leave_a_simplex_its_corners_and_its_points(units):
    ones = np.ones((1, len(units)))
    simplex = mf.get_problem("linear", C=np.diag(units), A_eq=ones, b_eq=[1], lower=0)
    front = mf.solve(simplex, points=15)
    assert len(front) == 15
    assert front.ranges == pytest.approx(units)


def test_one_given_answer_that_refutes_another_withdraws_the_proofs():
    problem = mf.FunctionProblem(
        [lambda x: np.sin(3 * x[0]) + x[0], lambda x: (x[0] + 2.7) ** 2], 1, lower=-3, upper=3,
        gradients=[lambda x: 3 * np.cos(3 * x) + 1, lambda x: 2 * (x + 2.7)], start=[1.2],
        convex=True,
    )  # fmt: skip
    front = mf.solve(problem, scalarization=mf.Weighting([[1, 1e-3], [1, 100]]))
    assert front.points.f[0, 0] > front.points.f[1, 0]
    assert "optimal" not in front.points.status


def test_pandas_weights_go_by_their_labels():
    problem = mf.FunctionProblem([lambda x: x @ x, lambda x: (x - 1) @ (x - 1)], 1, convex=True)
    weights = pd.Series({"f2": 9, "f1": 1})
    for given in (weights, weights.to_frame().T):
        assert pytest.approx(0.9, 1e-4) == mf.solve(problem, scalarization=mf.Weighting(given)).X
    assert mf.solve(problem, points=9).select(weights=weights).x > 0.7


def test_a_small_budget_serves_each_of_several_bounds():
    def run(a, b, c):
        return {"cost": a * a + b * b + c * c, "gain": a + b + c}

    problem = mf.Simulation(
        run, dict.fromkeys("abc", mf.Real(0, 2)), minimize=["cost"], maximize=["gain"]
    )
    gains = np.array([1, 2.5, 4])
    bounds = mf.EpsilonConstraint({"gain": gains})
    front = mf.solve(problem, scalarization=bounds, max_evaluations=100)
    assert front["cost"] == pytest.approx(gains**2 / 3, rel=0.02)
    assert not front.partial
