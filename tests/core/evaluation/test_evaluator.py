"""Budgets hold for any solver, a failed evaluation costs only itself, and no ending loses work."""

import gc
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import count, product
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem

import moframe as mf
from moframe.evaluation import history
from moframe.support.clock import clock
from references import STACKLOSS

SLOPES = [lambda x: 2 * x, lambda x: 2 * (x - 1)]
WAYS = {
    "search": ({}, {"max_evaluations": 1500}),
    "chebyshev": ({}, {"scalarization": "chebyshev", "max_evaluations": 3000}),
    "nsga2": ({}, {"solver": "nsga2", "max_evaluations": 1500}),
    "differences": ({"convex": True}, {}),
    "gradients": ({"convex": True, "gradients": SLOPES}, {}),
}


def distances(on_call=lambda number, x: None, **options):
    """On its front √f1 + √f2 = √3. `on_call` may raise, or return a value in place of f1."""
    calls = count(1)

    def first(x):
        instead = on_call(next(calls), x)
        return x @ x if instead is None else instead()

    return mf.FunctionProblem([first, lambda x: (x - 1) @ (x - 1)], 3, lower=-2, upper=3, **options)


def assert_is_the_front(front, least=8):
    assert len(front) >= least
    assert np.median(np.sqrt(front.F).sum(axis=1)) == pytest.approx(3**0.5, abs=0.1)


class Simulator:
    calls = 0

    def evaluate(self, X):
        self.calls += len(X)
        return np.column_stack([(X**2).sum(axis=1), ((X - 1) ** 2).sum(axis=1)])


class ByMixin(Simulator, mf.Problem):
    pass


class BySuper(ByMixin):
    def evaluate(self, X):
        return super().evaluate(X)


class ByInstance(ByMixin):
    def __init__(self, **options):
        super().__init__(**options)
        self.evaluate = lambda X: Simulator.evaluate(self, X)


class OwnDifferences(ByMixin):
    def jacobian(self, x):
        steps = 1e-6 * np.eye(len(x))
        return ((self.evaluate(x + steps) - self.evaluate(x - steps)) / 2e-6).T


@pytest.mark.parametrize("kind", [ByMixin, BySuper, ByInstance, OwnDifferences])
@pytest.mark.parametrize("convex", [False, True])
def test_the_budget_holds_however_evaluate_is_inherited(kind, convex):
    problem = kind(n_var=3, lower=-2, upper=3, convex=convex)
    front = mf.solve(problem, max_evaluations=600)
    assert 550 < problem.calls == front.evaluations <= 600
    assert type(problem) is kind


def in_executor(function, batches):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, batches))


def in_pool(function, batches):
    with ThreadPool(4) as pool:
        return pool.map_async(function, batches).get(timeout=60)


def swallowing(function, batches):
    for batch in batches:
        with suppress(BaseException):
            function(batch)
    return [function(batch) for batch in batches]


@dataclass(frozen=True)
class Greedy(mf.PopulationSolver):
    spread: object
    disguise: object = None

    def evolve(self, problem, task):
        X = np.random.default_rng(task.seed).uniform(*task.box, (2000, 3))
        problem = self.disguise(problem) if self.disguise else problem
        return mf.Population(X, np.vstack(self.spread(problem.evaluate, X[:, None])))


@pytest.mark.parametrize("spread", [in_executor, in_pool, swallowing])
@pytest.mark.parametrize("disguise", [None, deepcopy])
def test_the_budget_holds_from_any_thread(spread, disguise):
    seen = []
    problem = distances(lambda _, x: seen.append(x))
    front = mf.solve(problem, Greedy(spread, disguise), points=10, max_evaluations=100)
    assert len(seen) == front.evaluations == 100
    assert front.ending == "max_evaluations"
    assert front.F[:, 0].min() == min(x @ x for x in seen)


def test_a_solver_with_processes_must_report_what_it_spends():
    class Remote(mf.PopulationSolver):
        def evolve(self, problem, task):
            X = np.random.default_rng(0).uniform(*task.box, (task.evaluations, 3))
            mf.spend(len(X) * self.reports)
            values = pickle.loads(pickle.dumps(problem.evaluate))(X)
            return mf.Population(X[: task.size], values[: task.size])

    problem, solver = ByMixin(n_var=3, lower=-2, upper=3), Remote()
    solver.reports = True
    front = mf.solve(problem, solver, points=10, max_evaluations=100)
    assert (front.evaluations, len(front.points)) == (100, 10)
    solver.reports = False
    with pytest.warns(mf.MoframeWarning, match="another process"):
        mf.solve(problem, solver, points=10, max_evaluations=100)


def test_a_view_neither_closes_nor_registers_the_users_problem():
    class Registered(ByMixin):
        kinds: ClassVar = []

        def __init_subclass__(cls, *, name):
            cls.kinds.append(name)

        def __del__(self):
            self.closed = True

    problem = Registered(n_var=3, lower=-2, upper=3)
    mf.solve(problem, max_evaluations=20)
    gc.collect()
    assert (Registered.kinds, hasattr(problem, "closed")) == ([], False)


@pytest.mark.parametrize("convex", [False, True])
def test_a_long_sweep_forgets_none_of_its_best_designs(convex):
    grid = np.linspace(-1, 2, 31)
    X = np.array(list(product(grid, grid, grid)))

    class Sweep(mf.Strategy):
        def search(self, run):
            for part in np.array_split(np.vstack([X, X]), 40):
                run.evaluate(part)

    front = mf.solve(ByMixin(n_var=3, lower=-2, upper=3, convex=convex), strategy=Sweep())
    assert front.evaluations == len(X)
    assert front.F.min(axis=0) == pytest.approx([0, 0])


def test_a_convex_problem_keeps_a_populations_answer_and_a_probe():
    fronts = [
        mf.solve(distances(convex=convex), "nsga2", points=20, max_evaluations=400).F.tolist()
        for convex in (False, True)
    ]
    assert fronts[0] == fronts[1]
    assert len(mf.solve(distances(convex=True), max_evaluations=12)) == 1


def test_maths_domain_errors_are_undefined_values():
    objectives = [lambda x: -sum(map(math.log, x)), lambda x: x @ x]
    front = mf.solve(mf.FunctionProblem(objectives, 4, upper=3), points=5, max_evaluations=600)
    assert (len(front), front.failures) == (5, 0)


def test_none_from_pymoo_is_a_failure_and_a_hidden_comparison_is_named():
    class Sloppy(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"], out["G"] = [None if x[0] > 0.9 else x[0], -x[0]], [x[0] <= 0.5, x[0] - 2]

    with pytest.warns(mf.MoframeWarning) as caught:
        mf.solve(Sloppy(n_var=1, n_obj=2, n_ieq_constr=2, xl=0, xu=1), max_evaluations=60)
    assert "returned None" in str(caught[0].message)
    assert "Inequality 1 is only ever 0 or 1" in str(caught[1].message)


def test_a_compiled_kernel_is_counted_in_a_solvers_thread():
    class Threaded(mf.Solver):
        def solve(self, subproblem):
            return in_executor(mf.get_solver("emlmp").solve, [subproblem])[0]

    problem = mf.get_problem("lasso", data=STACKLOSS, target="stack_loss")
    front = mf.solve(problem, Threaded(), max_evaluations=900)
    assert front.partial
    assert 800 < front.evaluations <= 900


@pytest.fixture
def seconds(monkeypatch):
    """A clock that moves only when the test says."""
    now = [0.0]
    monkeypatch.setattr(type(clock), "__call__", lambda _: now[0])
    return now


@pytest.mark.parametrize("solver", ["auto", "nsga2", Greedy(in_executor)])
def test_the_time_limit_holds_within_a_batch(seconds, solver):
    class Slow(ByMixin):
        def evaluate(self, X):
            seconds[0] += len(X)
            return super().evaluate(X)

    front = mf.solve(Slow(n_var=3, lower=-2, upper=3), solver, time_limit=25)
    assert 25 <= front.evaluations <= 29
    assert front.partial
    assert len(front) > 0


def test_the_time_limit_holds_for_a_solver_that_never_evaluates(seconds):
    class Thinker(mf.Solver):
        exact = True

        def solve(self, subproblem):
            seconds[0] += 1
            return mf.Solution(np.full(3, subproblem.W[0, 1] / subproblem.W.sum()))

    front = mf.solve(distances(convex=True), Thinker(), time_limit=9.5)
    assert (len(front), front.partial) == (10, True)


def crash():
    raise RuntimeError("the mesh is broken")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fault", [crash, lambda: None, lambda: [1.0, 2.0], lambda: "error"])
@pytest.mark.parametrize("at", [1, 7, 90])
def test_one_failure_costs_one_evaluation_and_one_warning(way, fault, at):
    declared, options = WAYS[way]
    problem = distances(lambda number, _: fault if number == at else None, **declared)
    with pytest.warns(mf.MoframeWarning, match=r"^1 of [\d,]+ evaluations failed") as caught:
        front = mf.solve(problem, points=30 if way == "nsga2" else 10, **options)
    assert (len(caught), front.failures) == (1, 1)
    assert fault is not crash or "in crash\n" in str(caught[0].message)
    assert_is_the_front(front)


class Fragile(ByMixin):
    def evaluate(self, X):
        values = super().evaluate(X)
        return crash() if (X[:, 0] < -0.5).any() else values


class FragilePymoo(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"] = crash() if x[0] < -0.5 else [x @ x, (x - 1) @ (x - 1)]


@pytest.mark.parametrize("solver", ["auto", "nsga2"])
@pytest.mark.parametrize(
    "problem",
    [Fragile(n_var=3, lower=-3, upper=2), FragilePymoo(n_var=3, n_obj=2, xl=-3, xu=2)],
    ids=["batches", "pymoo"],
)
def test_a_region_of_failures_spares_the_rest_of_each_batch(problem, solver):
    with pytest.warns(mf.MoframeWarning, match=r"The first was at x = \[-") as caught:
        front = mf.solve(problem, solver, points=20, max_evaluations=2000)
    assert str(caught[0].message).startswith(f"{front.failures} of {front.evaluations:,} eval")
    assert front.evaluations <= 2000
    assert_is_the_front(front, least=18)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("fault", "error"),
    [(crash, RuntimeError), (lambda: 1 / 0, ZeroDivisionError), (lambda: None, mf.InputError)],
)
def test_a_function_that_never_works_raises_its_own_error(way, fault, error):
    declared, options = WAYS[way]
    seen = []
    with pytest.raises(error):
        mf.solve(distances(lambda _, x: seen.append(x) or fault, **declared), **options)
    assert len(seen) <= 20


def test_so_does_one_under_a_tiny_budget_and_a_gradient():
    with pytest.raises(RuntimeError, match="mesh"):
        mf.solve(distances(lambda *_: crash), max_evaluations=3)
    with pytest.raises(mf.InputError, match=r"gradients\[1\] must return 3"):
        mf.solve(distances(convex=True, gradients=[SLOPES[0], lambda x: x[:2]]))


def leave():
    raise SystemExit("licence expired")


@pytest.mark.parametrize("way", WAYS)
def test_an_error_that_ends_the_run_carries_the_front(way):
    declared, options = WAYS[way]
    problem = distances(lambda number, _: leave if number == 1300 else None, **declared)
    with pytest.raises(SystemExit, match="licence") as caught:
        mf.solve(problem, points=1000 if "gradients" in declared else 40, **options)
    assert caught.value.front.partial
    assert_is_the_front(caught.value.front, least=3)


@pytest.mark.parametrize("convex", [False, True])
def test_so_does_an_error_in_the_progress_function(convex):
    def progress(done, total):
        if done > total / 2:
            raise RuntimeError("the display is gone")

    with pytest.raises(RuntimeError, match="display") as caught:
        mf.solve(distances(convex=convex), points=12, max_evaluations=2000, progress=progress)
    assert_is_the_front(caught.value.front, least=6)


def test_the_command_writes_the_front_of_a_run_that_fails(moframe):
    Path("mine.py").write_text(
        "import itertools, sys, moframe as mf\ncalls = itertools.count()\n"
        "f = lambda x: sys.exit(3) if next(calls) == 300 else x[0]\n"
        "problem = mf.FunctionProblem([f, lambda x: 1 - x[0]], 1, lower=0, upper=1)"
    )
    assert moframe("solve", "mine.py:problem").code == 3
    assert mf.load("results/front.npz").F.sum(axis=1) == pytest.approx([1] * 50)


def test_a_function_may_itself_call_solve():
    def first(x):
        return x[0] + mf.solve(distances(), points=2, max_evaluations=4).evaluations

    problem = mf.FunctionProblem([first, lambda x: -x[0]], 1, lower=0, upper=1)
    front = mf.solve(problem, points=5, max_evaluations=30)
    assert front.evaluations == 30
    assert front.F.sum(axis=1) == pytest.approx([4] * 5)


def test_a_full_history_keeps_the_best_designs(monkeypatch):
    monkeypatch.setattr(history, "MOST_NUMBERS", 20_000)
    seen = []
    problem = distances(lambda _, x: seen.append(x))
    front = mf.solve(problem, Greedy(in_executor), points=10, max_evaluations=1900)
    assert front.F[:, 0].min() == min(x @ x for x in seen)


class Compared(ByMixin):
    def evaluate(self, X):
        return [[x[0], -x[0], x[0] <= 0.5] for x in X]


class ComparedPymoo(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"], out["G"] = [x[0], -x[0]], [x[0] <= 0.5]


@pytest.mark.parametrize(
    "problem",
    [
        distances(inequalities=[lambda x: x[0] <= 0.5]),
        distances(inequalities=[lambda x: -1.0 if x[0] < 2 else bool(x[1] < 0)]),
        distances(equalities=[lambda x: x[0] == 0.5], convex=True),
        Compared(n_var=1, n_ieq_constr=1, lower=0, upper=1),
        ComparedPymoo(n_var=1, n_obj=2, n_ieq_constr=1, xl=0, xu=1),
    ],
)
def test_a_constraint_of_true_or_false_is_refused(problem):
    with pytest.raises(mf.InputError, match="gives True or False"):
        mf.solve(problem, max_evaluations=500)
