"""Nonconvex problems, pymoo both ways, more objectives, and runs that are cut short."""

from itertools import count

import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.spea2 import SPEA2
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.problems.functional import FunctionalProblem

import equality_models
import moframe as mf
from references import STACKLOSS, normalized_hypervolume

SCALARIZATIONS = ["weighting", "epsilon-constraint", "augmented-epsilon-constraint", "chebyshev"]


def zdt(number):
    return get_problem(f"zdt{number}", n_var=5)


def corners(n_obj, **options):
    """Squared distances to the corners of a simplex, which is the set of Pareto points."""
    functions = [lambda x, c=c: (x - c) @ (x - c) for c in np.eye(n_obj)]
    return mf.FunctionProblem(functions, n_obj, **options)


@pytest.mark.parametrize("scalarization", ["auto", *SCALARIZATIONS[1:]])
def test_a_concave_front_is_covered(scalarization):
    F = mf.solve(zdt(2), scalarization=scalarization, points=12, max_evaluations=4000).F
    assert len(F) == 12
    assert F[:, 1] == pytest.approx(1 - F[:, 0] ** 2, abs=1e-5)
    assert np.linalg.norm(np.diff(np.vstack([[0, 1], F, [1, 0]]), axis=0), axis=1).max() < 0.35


def test_weighting_says_that_it_cannot_cover_a_concave_front():
    with pytest.warns(mf.MoframeWarning, match="Weighting cannot cover this front"):
        mf.solve(zdt(2), scalarization="weighting", points=12)
    assert len(mf.solve(zdt(1), scalarization="weighting", points=12)) == 12


@pytest.mark.parametrize("scalarization", ["auto", "chebyshev", "epsilon-constraint"])
def test_every_piece_of_a_disconnected_front_is_found(scalarization):
    f1, f2 = mf.solve(zdt(3), scalarization=scalarization, points=25).F.T
    assert f2 == pytest.approx(1 - np.sqrt(f1) - f1 * np.sin(10 * np.pi * f1), abs=1e-4)
    pieces = np.array(
        [[0, 0.0831], [0.182, 0.2578], [0.409, 0.4539], [0.618, 0.6526], [0.823, 0.8519]]
    )
    inside = (pieces[:, :1] <= f1) & (f1 <= pieces[:, 1:])
    assert inside.any(axis=1).all()
    assert inside.any(axis=0).mean() > 0.9


@pytest.mark.parametrize("name", ["welded_beam", "tnk", "dtlz2"])
def test_the_default_beats_nsga2(name):
    problem = get_problem(name)
    front = mf.solve(problem, points=40, max_evaluations=10_000)
    theirs = minimize(problem, NSGA2(pop_size=40), ("n_eval", 10_000), seed=0).F
    out = problem.evaluate(front.X, return_as_dictionary=True)
    assert (len(front), front.partial) == (40, False)
    assert out["F"] == pytest.approx(front.F)
    assert out.get("G", np.zeros(1)).max() <= 1e-8
    ref = 1.1 * front.F.max(axis=0) - 0.1 * front.F.min(axis=0)
    assert front.hypervolume(ref) > mf.hypervolume(theirs, ref)


@pytest.mark.parametrize("scalarization", SCALARIZATIONS)
@pytest.mark.parametrize("placement", ["adaptive", "uniform"])
@pytest.mark.parametrize("n_obj", [3, 4])
def test_more_objectives(scalarization, placement, n_obj):
    gradients = [lambda x, c=c: 2 * (x - c) for c in np.eye(n_obj)]
    problem = corners(n_obj, gradients=gradients, convex=True)
    front = mf.solve(problem, "auto", scalarization, placement, points=21)
    assert 12 <= len(front) <= 21
    assert front.X.sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert front.X.min() > -1e-3
    assert front.X.max(axis=0) == pytest.approx(1, abs=1e-3)
    sample = np.random.default_rng(0).dirichlet(np.ones(n_obj), 200)
    assert np.linalg.norm(sample[:, None] - front.X, axis=2).min(axis=1).max() < 0.45


@pytest.mark.parametrize("convex", [False, True])
def test_an_objective_with_no_range(convex):
    functions = [lambda x: x[0] ** 2, lambda x: (x[0] - 1) ** 2, lambda _: 7.0]
    front = mf.solve(mf.FunctionProblem(functions, 1, convex=convex), points=9)
    assert len(front) == 9
    assert front.X[[0, -1], 0] == pytest.approx([0, 1], abs=2e-3)
    assert front.hypervolume() > 0


def test_an_equality_in_a_pymoo_problem():
    problem = FunctionalProblem(
        2, [lambda x: x[0], lambda x: x[1]], constr_eq=[lambda x: x @ x - 1], xl=0, xu=2
    )
    X = mf.solve(problem, points=15).X
    assert np.linalg.norm(X, axis=1) == pytest.approx([1] * 15, abs=1e-8)
    assert np.diff(np.r_[0, np.arctan2(X[:, 0], X[:, 1]), np.pi / 2]).max() < 0.35


@pytest.mark.parametrize("convex", [False, True])
def test_units_change_nothing(convex):
    def scaled(f_unit, x_unit):
        functions = [
            lambda x: f_unit * ((x[0] / x_unit - 1) ** 2 + x[1] ** 2),
            lambda x: (x[0] / x_unit + 1) ** 2 + 3 * (x[1] - 2) ** 2,
        ]
        limit = [lambda x: x[1] - 1.5 + x[0] / x_unit]
        problem = mf.FunctionProblem(functions, 2, inequalities=limit, convex=convex)
        return normalized_hypervolume(mf.solve(problem, points=12, max_evaluations=4000))

    expected = scaled(1, 1)
    for units in [(1e6, 1), (1e-6, 1), (1, 1e6), (1, 1e-6)]:
        assert scaled(*units) == pytest.approx(expected, abs=1e-4 if convex else 1e-2)


def test_an_objective_to_maximize():
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: x[0] ** 2],
        n_var=1,
        gradients=[lambda _: 1, lambda x: 2 * x],
        lower=-1,
        upper=2,
        maximize=[True, False],
        convex=True,
    )
    front = mf.solve(problem, points=9)
    assert front.F[[0, -1]].ravel() == pytest.approx([0, 0, 2, 4], abs=1e-3)
    assert front.select("knee").f == pytest.approx([1, 1], abs=1e-3)
    assert front.hypervolume([0, 4]) == pytest.approx(
        np.diff(front.F[:, 0]) @ (4 - front.F[1:, 1]), abs=1e-2
    )
    assert 0 < front.error_bound < 0.05
    capped = mf.solve(problem, scalarization=mf.EpsilonConstraint([2.25]))
    assert capped.F[0] == pytest.approx([1.5, 2.25])
    aimed = mf.solve(problem, scalarization=mf.Chebyshev([[1, 1]], reference=[2, 0]))
    assert aimed.F[0] == pytest.approx([1, 1], abs=1e-6)


@pytest.mark.parametrize("solver", ["nsga2", "nsga3", "sms-emoa", "moead", SPEA2(pop_size=20)])
def test_evolutionary_solvers(solver):
    problem = corners(2, lower=-2, upper=2)
    front, again = (
        mf.solve(problem, solver, points=20, max_evaluations=1510, seed=3) for _ in "12"
    )
    assert 1400 < front.evaluations <= 1510
    assert 10 < len(front) <= 20
    assert np.median(np.sqrt(front.F).sum(axis=1)) == pytest.approx(2**0.5, abs=0.02)
    assert front.F.tolist() == again.F.tolist()


@pytest.mark.parametrize("model", ["ridge", "lasso", "lmp-l1"])
def test_the_box_of_a_regression_holds_its_front(model):
    problem = mf.get_problem(model, data=STACKLOSS, target="stack_loss", penalty_factors=[1, 0, 2])
    posed, front = mf.to_pymoo(problem), mf.solve(problem)
    assert ((posed.xl <= front.X) & (posed.xu >= front.X)).all()
    assert posed.evaluate(front.X) == pytest.approx(front.F)
    assert len(minimize(posed, NSGA2(pop_size=10), ("n_gen", 3), seed=0).F) > 0


class Mixed(ElementwiseProblem):
    def __init__(self, **more):
        variables = {"k": Integer(bounds=(0, 4)), "r": Real(bounds=(0, 1)), "on": Binary()}
        super().__init__(vars=variables | more, n_obj=2)

    def _evaluate(self, x, out):
        assert (type(x["k"]), type(x["on"])) == (int, bool)
        out["F"] = [x["k"] + x["r"] + (not x["on"]), 4 - x["k"] + x["r"]]


def test_integers_are_never_relaxed():
    front = mf.solve(Mixed(), points=20, max_evaluations=1500)
    assert front.solver == "search"
    assert set(front.X[:, 0]) == {0, 1, 2, 3, 4}
    assert front.F.sum(axis=1) == pytest.approx(4, abs=0.05)
    with pytest.raises(mf.InputError, match="no integer variables; use 'nsga2'"):
        mf.solve(Mixed(), "slsqp")
    coloured = mf.solve(Mixed(colour=Choice(options=["red", "blue"])), max_evaluations=200)
    assert set(coloured.to_frame().colour) <= {"red", "blue"}
    hinted = FunctionalProblem(1, [lambda x: x[0], lambda x: -x[0]], xl=0.5, xu=3.5, vtype=int)
    assert mf.solve(hinted, points=5, max_evaluations=100).X.tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (get_problem("tnk"), {"solver": "moead"}, "no constraints but bounds"),
        (corners(2), {"solver": "nsga2"}, "finite bounds"),
        (get_problem("tnk"), {"solver": "nsga2", "scalarization": "weighting"}, "no scalarization"),
        (get_problem("sphere"), {}, "number of objectives"),
        ("zdt1", {}, "must be a moframe or pymoo Problem"),
    ],
)
def test_refusals(problem, options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(problem, **options)


def counting(calls, stop_at=None, **options):
    def first(x):
        calls.append(x)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return x @ x

    return mf.FunctionProblem([first, lambda x: (x - 1) @ (x - 1)], 3, lower=-2, upper=2, **options)


WAYS = [
    ({}, {}),
    ({}, {"scalarization": "chebyshev"}),
    ({}, {"solver": "nsga2", "points": 10}),
    ({"convex": True}, {"points": 100}),
    ({"convex": True, "gradients": [lambda x: 2 * x, lambda x: 2 * (x - 1)]}, {"points": 1000}),
]


@pytest.mark.parametrize(("declared", "options"), WAYS)
@pytest.mark.parametrize("by", ["budget", "keyboard"])
def test_a_run_cut_short_returns_its_front_so_far(declared, options, by):
    calls = []
    problem = counting(calls, stop_at=1300 if by == "keyboard" else None, **declared)
    if by == "budget":
        front = mf.solve(problem, max_evaluations=1300, **options)
    else:
        with pytest.warns(mf.MoframeWarning, match="interrupted"):
            front = mf.solve(problem, **options)
    searched = not (declared or "scalarization" in options)
    assert front.partial == (by == "keyboard" or not searched)
    assert 1200 < len(calls) <= front.evaluations <= (1300 if by == "budget" else 1340)
    assert by == "keyboard" or len(calls) == front.evaluations
    assert len(front) > 2
    assert np.median(np.sqrt(front.F).sum(axis=1)) == pytest.approx(3**0.5, abs=0.15)


def test_a_budget_binds_compiled_solvers_too():
    problem = mf.get_problem("lasso", data=STACKLOSS, target="stack_loss")
    for solver in ("nfda", "emlmp"):
        front = mf.solve(problem, solver, max_evaluations=900)
        assert front.partial
        assert 800 < front.evaluations <= 900


def test_a_time_limit_that_has_passed():
    with pytest.warns(mf.MoframeWarning, match="stopped before it had a point"):
        front = mf.solve(zdt(1), time_limit=1e-9)
    assert (front.partial, len(front), front.hypervolume()) == (True, 0, 0)


@pytest.mark.parametrize("solver", ["auto", "nsga2"])
def test_nan_does_not_poison_the_front(solver):
    functions = [lambda x: np.sqrt(x[0]) + x[1] ** 2, lambda x: np.nan if x[0] > 1 else 1 - x[0]]
    problem = mf.FunctionProblem(functions, 2, lower=-2, upper=2)
    front = mf.solve(problem, solver, points=20, max_evaluations=3000)
    assert len(front) >= 15
    assert front.F[:, 1] == pytest.approx(1 - front.F[:, 0] ** 2, abs=0.03)


@pytest.mark.parametrize("solver", ["auto", "nsga2"])
def test_an_infeasible_problem(solver):
    problem = corners(2, lower=-1, upper=1, inequalities=[lambda x: 3 - x @ x])
    with pytest.warns(mf.MoframeWarning, match="infeasible"):
        assert len(mf.solve(problem, solver, max_evaluations=1000)) == 0


@pytest.mark.parametrize("convex", [False, True])
def test_an_unbounded_problem(convex):
    problem = mf.FunctionProblem([lambda x: x[0], lambda x: x @ x], 2, convex=convex)
    with pytest.warns(mf.MoframeWarning, match="unbounded"):
        mf.solve(problem)


def test_an_end_that_is_never_reached():
    problem = mf.FunctionProblem([lambda x: x[0], lambda x: 1 / x[0]], 1, lower=1)
    with pytest.warns(mf.MoframeWarning, match="keeps falling as x grows"):
        mf.solve(problem)


@pytest.mark.parametrize("convex", [False, True])
@pytest.mark.parametrize("upper", [1e6, 1e9, 1e20])
def test_a_generous_box(convex, upper):
    functions = [lambda x: (x - 1) @ (x - 1), lambda x: (x - 2) @ (x - 2)]
    front = mf.solve(
        mf.FunctionProblem(functions, 3, lower=0, upper=upper, convex=convex), points=9
    )
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx([3**0.5] * 9, abs=2e-3)
    assert front.F.min(axis=0) == pytest.approx([0, 0], abs=1e-4)


@pytest.mark.parametrize("convex", [False, True])
def test_the_redundant_equalities_of_a_transport_problem(convex):
    totals = [([0, 1], 3), ([2, 3], 2), ([0, 2], 4), ([1, 3], 1)]
    equalities = [
        lambda x, cells=cells, total=total: x[cells].sum() - total for cells, total in totals
    ]
    functions = [lambda x: x[1] ** 2, lambda x: x[3] ** 2]
    problem = mf.FunctionProblem(functions, 4, lower=0, equalities=equalities, convex=convex)
    front = mf.solve(problem, points=7, max_evaluations=3000)
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx([1] * 7, abs=1e-6)
    assert front.F.max(axis=0) == pytest.approx([1, 1], abs=2e-3)


@pytest.mark.parametrize("scalarization", SCALARIZATIONS[1:])
def test_three_objectives_on_a_sphere(scalarization):
    front = mf.solve(get_problem("dtlz2", n_var=4), scalarization=scalarization, points=20)
    assert len(front) >= 18
    assert np.linalg.norm(front.F, axis=1) == pytest.approx(1, abs=1e-3)
    assert front.F.max(axis=0) == pytest.approx(1, abs=1e-2)


def test_weighting_cannot_cover_a_sphere():
    with pytest.warns(mf.MoframeWarning, match="Weighting cannot cover"):
        mf.solve(get_problem("dtlz2", n_obj=4, n_var=5), scalarization="weighting")


def test_long_tails_keep_their_ends():
    problem = mf.FunctionProblem([lambda x: x[0], lambda x: 1 / x[0]], 1, lower=1e-3, upper=1e3)
    assert mf.solve(problem, points=9).F.max(axis=0) == pytest.approx([1e3, 1e3], rel=0.5)


def test_a_convex_problem_with_kinks_and_no_gradients():
    functions = [lambda x: np.abs(x - 1).sum(), lambda x: np.abs(x + 1).max()]
    front = mf.solve(mf.FunctionProblem(functions, 4, convex=True), points=5)
    assert pytest.approx([1] * 5, abs=1e-5) == front.F @ [1 / 8, 1 / 2]
    assert front.F.min(axis=0) == pytest.approx([0, 0], abs=1e-5)


def test_evolution_gets_no_credit_for_the_points_that_found_its_box():
    problem = mf.get_problem("lasso", data=STACKLOSS, target="stack_loss")
    front = mf.solve(problem, "nsga2", points=10, max_evaluations=200)
    assert front.F[0, 0] > 1.01 * problem.evaluate(problem.end_point(0)[None])[0, 0]


@pytest.mark.parametrize("model", ["dispatch", "reactors", "pendulum", "sphere"])
def test_models_with_equalities_get_their_whole_front(model):
    problem, truth = getattr(equality_models, model)()
    front = mf.solve(problem, points=20)
    assert len(front) == 20
    assert front.epsilon_indicator(truth) < 0.04  # twenty points leave about 0.025
    assert np.abs(problem.evaluate(front.X)[:, 2:]).max() < 1e-8


@pytest.mark.parametrize(("convex", "seed"), [(True, 0), (False, 0), (False, 1)])
def test_a_pole_on_a_bound_is_cut_off_and_the_rest_is_kept(convex, seed):
    objectives = [lambda x: x[0] + x[1] ** 2, lambda x: 1 / x[0] + x[1] ** 2]
    problem = mf.FunctionProblem(objectives, 2, lower=[0, -1], upper=[5, 1], convex=convex)
    with pytest.warns(mf.MoframeWarning, match="f2 grows without limit"):
        front = mf.solve(problem, points=20, seed=seed)
    assert front.F[-1] == pytest.approx([5, 0.2], rel=1e-4)
    assert front.F.prod(axis=1) == pytest.approx(1, rel=1e-2)
    assert np.count_nonzero(front.F.max(axis=1) < 10) >= 8


@pytest.mark.unrepeatable
def test_without_a_budget_the_search_goes_on_until_the_front_settles():
    calls = count()
    limits = [lambda _: 11_000 - next(calls)]
    problem = corners(2, lower=-1, upper=2, inequalities=limits, noisy=False)
    front = mf.solve(problem, points=10)  # nothing is feasible within the usual budget
    assert 11_000 < front.evaluations < 50_000
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx([2**0.5] * 10, abs=0.01)


def test_a_front_in_a_thin_feasible_shell():
    front = mf.solve(get_problem("c1dtlz1"))
    assert np.median(front.F.sum(axis=1)) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("solver", ["emlmp", "nelder-mead"])
def test_a_first_solve_that_is_cut_short_keeps_its_best_point(solver):
    objectives = [lambda x: np.sum((x - 1) ** 2), lambda x: np.sum((x + 1) ** 2)]
    slopes = [lambda x: 2 * (x - 1), lambda x: 2 * (x + 1)]
    problem = mf.FunctionProblem(objectives, 10, gradients=slopes, lower=-4, upper=5, convex=True)
    (point,) = mf.solve(problem, solver, max_evaluations=1000).members
    assert point.status == "limit"
    assert point.f[0] == objectives[0](point.x) < objectives[0](problem.start) / 2


def test_an_equality_without_bounds_gives_an_even_front_and_the_same_one_again():
    circle = mf.FunctionProblem(
        [lambda x: x[0], lambda x: x[1]], 2, equalities=[lambda x: x @ x - 1]
    )
    front, again = (mf.solve(circle, points=20, max_evaluations=3000) for _ in range(2))
    angles = np.degrees(np.arctan2(-front.F[:, 1], -front.F[:, 0]))
    assert np.diff([0, *angles, 90]).max() < 12
    assert (front.F.tolist(), front.evaluations) == (again.F.tolist(), again.evaluations)
