"""Fronts of integer models, against enumeration in whole numbers."""

import itertools
import signal
import threading
from dataclasses import replace

import cvxpy as cp
import moocore
import numpy as np
import pytest
from scipy.optimize import linprog

import moframe as mf
from integer_instances import assignment, knapsack
from moframe_algebraic.integer.presolve import tightened


def designs(options):
    """Every feasible design of a small model with whole coefficients in its constraints."""
    n = len(options["C"][0])
    lower, upper = (np.broadcast_to(options[name], n) for name in ("lower", "upper"))
    X = np.array(list(itertools.product(*map(range, lower, upper + 1))))
    if "A_ub" in options:
        X = X[(options["b_ub"] >= X @ options["A_ub"].T).all(axis=1)]
    if "A_eq" in options:
        X = X[(options["b_eq"] == X @ options["A_eq"].T).all(axis=1)]
    return X


def non_dominated(F):
    return np.unique(F[moocore.is_nondominated(F)], axis=0)


def random_model(seed, objectives, largest):
    rng = np.random.default_rng(seed)
    n, top = (13 - objectives, 1) if seed % 2 else (8 - objectives, 3)
    lower, A = -(seed % 4 == 2), rng.integers(-largest // 4, largest, (2, n))
    inside = rng.integers(lower, top + 1, n)
    options = {
        "C": rng.integers(-largest, largest + 1, (objectives, n)),
        "A_ub": A, "b_ub": A @ inside + largest // 2,
        "lower": lower, "upper": top, "integers": True,
    }  # fmt: skip
    if seed % 3 == 0:
        options["A_eq"] = rng.integers(0, 3, (1, n))
        options["b_eq"] = options["A_eq"] @ inside
    return options


def true_front(options):
    return non_dominated(designs(options) @ options["C"].T)


def solve(options, **wishes):
    return mf.solve(mf.get_problem("linear", **options), **wishes)


@pytest.mark.parametrize("largest", [5, 1000, 10**6])
@pytest.mark.parametrize("objectives", [2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_a_complete_front_equals_enumeration(seed, objectives, largest):
    options = random_model(seed + 4 * objectives, objectives, largest)
    front = solve(options, points="all", jobs=1 + seed % 2)
    assert np.array_equal(np.unique(front.F, axis=0), true_front(options))
    assert np.array_equal(front.X @ options["C"].T, front.F)
    assert (front.complete, front.partial, front.solver) == (True, False, "highs")
    assert set(front.points.status) == {"optimal"}


@pytest.mark.parametrize("seed", range(6))
def test_large_coefficients_that_differ_by_little_lose_no_point(seed):
    rng = np.random.default_rng(seed)
    big, small = 10**6 * rng.integers(0, 2, (3, 10)), rng.integers(0, 9, (3, 10))
    C, weights = (big + small)[:2] * [[1], [-1]], (big + small)[2:]
    options = {"C": C, "A_ub": weights, "b_ub": [3 * 10**6 + 12], "lower": 0, "upper": 1}
    front = solve(options | {"integers": True}, points="all")
    assert np.array_equal(front.F, true_front(options))
    assert front.complete


@pytest.mark.parametrize("units", [[0.01, 0.25], [1 / 3, 1e-7], [np.pi, 1e9]])
@pytest.mark.parametrize("noise", [0, 0.4])
def test_fractional_coefficients_lose_no_point(units, noise):
    options = knapsack(12, 1, seed=3)
    C = options["C"] + noise * np.random.default_rng(0).random((2, 12))
    options["C"] = C * np.array(units)[:, None]
    front = solve(options, points="all")
    assert front.F / units == pytest.approx(true_front(options | {"C": C}), rel=1e-12)
    assert front.complete


def test_maximized_objectives_keep_their_sign_and_variables_their_names():
    options, names = knapsack(10, 1), list("abcdefghij")
    problem = mf.get_problem(
        "linear", **options | {"C": -options["C"]}, maximize=True, variable_names=names
    )
    front = mf.solve(problem)
    assert np.array_equal(np.unique(-front.F, axis=0), true_front(options))
    assert front.complete
    assert problem.unpack(front.X[0]) == dict(zip(names, front.X[0], strict=True))


@pytest.mark.parametrize("wish", [{"points": 6}, {"tol": 0.2}, {"points": 6, "jobs": 2}])
@pytest.mark.parametrize("objectives", [2, 3])
def test_a_few_points_are_efficient_and_bound_what_is_missing(objectives, wish):
    options = knapsack(14, 1, objectives)
    options["C"][1] = -101 - options["C"][0] + options["C"][1] // 10
    front, truth = solve(options, **wish), true_front(options)
    assert {*map(tuple, front.F)} < {*map(tuple, truth)}
    assert len(front) == wish.get("points", len(front))
    worst = ((front.F - truth[:, None]) / front.ranges).max(axis=2).min(axis=1).max()
    assert 0 < worst <= front.error_bound <= wish.get("tol", 1)
    assert not front.complete


def test_asking_for_just_as_many_points_as_there_are_proves_them_complete():
    options = knapsack(12, 1, seed=3)
    assert solve(options, points=len(true_front(options))).complete


def test_an_assignment_equals_the_best_permutations():
    options = assignment(6, objectives=3)
    X = np.array([np.eye(6)[list(order)].ravel() for order in itertools.permutations(range(6))])
    front = solve(options, points="all")
    assert np.array_equal(np.unique(front.F, axis=0), non_dominated(X @ options["C"].T))


@pytest.mark.parametrize("cost", [1e6, 1e10, 1e12])
def test_a_prohibitive_cost_hides_no_cent(cost):
    rng, options = np.random.default_rng(5), assignment(5)
    forbidden = (rng.random((5, 5)) < 0.2) & ~np.eye(5, dtype=bool)
    options["C"] = np.where(forbidden.ravel(), cost, rng.uniform(1, 60, (2, 25)).round(2))
    X = np.array([np.eye(5)[list(order)].ravel() for order in itertools.permutations(range(5))])
    front = solve(options, points="all")
    assert pytest.approx(non_dominated((X @ options["C"].T).round(2)), abs=1e-9) == front.F
    assert front.complete


def test_a_huge_reward_in_both_objectives_hides_no_point():
    C = np.array([[4, -9, 4, -1, 8, -9, -8, -1], [4, -8, 8, 4, 0, -8, -3, 3]])
    C[:, 0] -= 10**6
    C[1, 1:3] += 10**6
    A = np.array([[0, -1, -1, 0, 0, 0, 0, 0], [4, 4, 4, 1, 5, 1, 2, 4]])
    options = {"C": C, "A_ub": A, "b_ub": [-1, 16], "lower": 0, "upper": 1, "integers": True}
    front = solve(options, points="all")
    assert np.array_equal(front.F, non_dominated(designs(options) @ C.T))
    assert front.complete


@pytest.mark.parametrize(("seed", "big"), [(148, 1e6), (304, 1e7), (877, 1e5), (23, 1e3)])
def test_a_schedule_with_a_big_m_equals_the_best_orders(seed, big):
    rng, n = np.random.default_rng(seed), 4 + seed % 2
    times, weights, due = rng.integers(1, 20, n), rng.integers(1, 9, n), rng.integers(5, 40, n)
    start, delay, late = cp.Variable(n), cp.Variable(n), cp.Variable(n, boolean=True)
    limits = [start >= 0, delay >= 0, delay >= start + times - due]
    for i, j in itertools.combinations(range(n), 2):
        after = cp.Variable(boolean=True)
        limits += [start[i] + times[i] <= start[j] + big * after]
        limits += [start[j] + times[j] <= start[i] + big * (1 - after)]
    options = {"objectives": [weights @ (start + times), cp.sum(late)]}
    problem = mf.get_problem("cvxpy", constraints=[*limits, delay <= big * late], **options)
    orders = np.array(list(itertools.permutations(range(n))))
    ends = times[orders].cumsum(axis=1)
    F = np.column_stack([np.vecdot(weights[orders], ends), (ends > due[orders]).sum(axis=1)])
    front = mf.solve(problem, points="all")
    assert pytest.approx(non_dominated(F)) == front.F
    assert front.complete


@pytest.mark.parametrize("solver", ["highs", "scip"])
@pytest.mark.parametrize("big", [1e9, 1e15, 1e19])
@pytest.mark.parametrize("whole", [False, True])
def test_the_rows_imply_a_smaller_big_m(solver, big, whole):
    options = {"C": [[1, 0, 5], [-1, -1, 0]], "A_ub": [[1, 0, -big], [1, 1, 0]], "b_ub": [0, 3]}
    options |= {"lower": 0, "upper": [None, 2, 1], "integers": [whole, True, True]}
    front = solve(options, solver=solver, points=2)
    assert pytest.approx(np.array([[0, -2], [6, -3]]), abs=1e-7) == front.F


@pytest.mark.parametrize("seed", range(40))
def test_tightening_keeps_just_the_same_designs(seed):
    rng = np.random.default_rng(seed)
    big = rng.choice([0, 0, 1000, -1000], (3, 5))
    A, inside = rng.integers(-3, 4, (3, 5)) + big, rng.integers(0, 2, 5)
    options = {"C": np.ones((2, 5)), "A_ub": A, "b_ub": A @ inside + rng.integers(0, 5, 3)}
    options |= {"lower": [0, 0, 0, -1, 0], "upper": [1, 1, 1, 2, 3], "integers": True}
    program = mf.get_problem("linear", **options).compiled.program
    if seed % 2:  # the same rows, with lower limits
        limits = {"row_lower": -program.row_upper, "row_upper": -program.row_lower}
        program = replace(program, A=-program.A, **limits)
    X = designs({name: options[name] for name in ("C", "lower", "upper")})
    assert np.array_equal(X[tightened(program).excesses(X) <= 0], designs(options))


@pytest.mark.parametrize("seed", range(4))
def test_tol_is_reached_beyond_the_ranges_of_the_ends(seed):
    assert solve(knapsack(12, 1, 3, seed), tol=0.1).error_bound <= 0.1


@pytest.mark.parametrize("scalarization", ["weighting", "chebyshev", "epsilon-constraint"])
def test_any_scalarization_gives_efficient_points(scalarization):
    options = knapsack(14, 1)
    front = solve(options, scalarization=scalarization, points=5)
    assert len(front) >= 3
    assert {*map(tuple, front.F)} <= {*map(tuple, true_front(options))}


def test_a_time_limit_leaves_efficient_points_and_a_bound():
    options = knapsack(14, 1)
    options["C"][1] = -101 - options["C"][0] + options["C"][1] // 10
    front = solve(options, points="all", max_evaluations=12)
    assert {*map(tuple, front.F)} < {*map(tuple, true_front(options))}
    assert (front.partial, front.complete) == (True, False)
    assert front.error_bound < 0.3
    front = solve(knapsack(150, 2), points="all", time_limit=2)
    assert (front.partial, front.complete) == (True, False)


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
def test_ctrl_c_stops_a_solve_that_would_take_hours(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    rng = np.random.default_rng(0)  # a market split, which branch and bound cannot finish
    A = rng.integers(0, 100, (6, 50))
    options = {"C": rng.integers(1, 9, (2, 50)), "A_eq": A, "b_eq": A.sum(axis=1) // 2}
    problem = mf.get_problem("linear", **options, lower=0, upper=1, integers=True)
    solve(knapsack(4, 1))  # so that the signal finds nothing left to import
    main = threading.main_thread().ident
    threading.Timer(1, signal.pthread_kill, [main, signal.SIGINT]).start()
    assert mf.solve(problem).partial


def fixed_charges(seed):
    """Four plants, each shut or making up to 6, meet a demand of 10."""
    rng = np.random.default_rng(seed)
    return {
        "C": np.hstack([rng.uniform(1, 9, (2, 4)), rng.uniform(0.5, 3, (2, 4))]),
        "A_ub": np.hstack([-6 * np.eye(4), np.eye(4)]), "b_ub": np.zeros(4),
        "A_eq": np.array([[0.0] * 4 + [1] * 4]), "b_eq": [10],
        "lower": 0, "upper": [1] * 4 + [6] * 4, "integers": [True] * 4 + [False] * 4,
    }  # fmt: skip


def least(options, objective, cap):
    """Of one objective with the other capped, by a linear program for each choice of plants."""
    C = options["C"]
    answers = [
        linprog(
            C[objective], np.vstack([options["A_ub"], C[1 - objective]]), [0, 0, 0, 0, cap],
            options["A_eq"], options["b_eq"], [(y, y) for y in plants] + [(0, 6)] * 4,
        )
        for plants in itertools.product([0, 1], repeat=4)
    ]  # fmt: skip
    return min(answer.fun for answer in answers if answer.success)


@pytest.mark.parametrize(("seed", "points"), [(0, 8), (3, 8), (3, "all")])
def test_segments_give_proved_points_and_no_claim_of_completeness(seed, points):
    options = fixed_charges(seed)
    front = solve(options, points=points)
    assert len(front) >= 8
    assert not front.complete
    assert front.error_bound < 0.25
    for f in front.F[:: len(front) // 4]:
        assert [least(options, 0, f[1] + 1e-9), least(options, 1, f[0] + 1e-9)] == pytest.approx(f)


@pytest.mark.parametrize("seed", range(4))
def test_segments_of_three_objectives_end_with_distinct_points(seed):
    options = fixed_charges(seed)
    options["C"] = np.vstack([options["C"], fixed_charges(seed + 10)["C"][:1]]).round(1)
    front = solve(options, points=8)
    apart = (np.abs(front.F[:, None] - front.F) / front.ranges).max(axis=2)
    assert apart[np.triu_indices(len(front), 1)].min() > 1e-4
    assert front.error_bound is not None


def test_a_count_against_a_continuous_cost_is_complete():
    options = fixed_charges(0)
    options["C"] = np.array([[0] * 4 + [1, 2, 3, 5], [1] * 4 + [0] * 4])
    options["A_ub"][:, :4] = -np.diag([2, 3, 6, 6])
    front = solve(options, points="all")
    assert pytest.approx(np.array([[23, 3], [38, 2]])) == front.F
    assert front.complete


@pytest.mark.parametrize("integers", [False, True])
def test_infeasible_and_unbounded_models_are_reported(integers):
    options = {"C": [[1, -1], [-1, 2]], "lower": 0, "integers": integers}
    with pytest.warns(mf.MoframeWarning, match="infeasible.*no point meets the constraints"):
        assert len(solve(options | {"A_ub": [[1, 1]], "b_ub": [-1]})) == 0
    with pytest.warns(mf.MoframeWarning, match="unbounded.*f1 can be improved without limit"):
        assert len(solve(options)) == 0


def test_an_unbounded_quadratic_model_is_reported():
    with pytest.warns(mf.MoframeWarning, match="f2 can be improved without limit"):
        solve({"C": [[0, 0], [1, 1]], "Q": [np.eye(2), None], "integers": True})


def test_objectives_that_agree_have_one_point():
    front = solve({"C": [[1, 2], [3, 1]], "lower": 1, "upper": 4, "integers": True}, points="all")
    assert (front.F.tolist(), front.complete) == ([[3, 4]], True)


def test_whole_quadratic_objectives_equal_enumeration():
    rng = np.random.default_rng(1)
    root, options = rng.integers(-3, 4, (4, 4)), {"lower": -2, "upper": 2, "integers": True}
    options |= {"C": rng.integers(-9, 10, (2, 4)), "Q": [root @ root.T, None]}
    X = designs(options)
    F = X @ options["C"].T + np.outer(np.vecdot(X, X @ options["Q"][0]), [1, 0])
    front = solve(options, points="all")
    assert np.array_equal(front.F, non_dominated(F))
    assert (front.solver, front.complete) == ("scip", True)
