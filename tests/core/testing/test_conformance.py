"""`moframe.testing`: every bundled plugin passes, and each deliberate fault is caught."""

import re
import sys
import time
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import moframe as mf
from moframe.registry.catalogue import installed
from moframe.testing import (
    Pace,
    check_loss,
    check_penalty,
    check_problem,
    check_solver,
    examine_problem,
    examine_scalarization,
    examine_solver,
    examine_strategy,
)

BUNDLED = {
    name
    for kind in ("solver", "strategy", "scalarization", "problem", "loss", "penalty")
    for name, (entry, *_) in installed().claims(kind).items()
    if "(moframe " in entry.owner
}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(BUNDLED))
def test_the_bundled_plugins_pass(moframe, name):
    result = moframe("plugins", "--check", name, "--seconds", 1000)
    assert (result.code, "FAILED" in result.out) == (0, False), result.out
    assert result.out.count(" ok\n") >= 3


def test_the_command_checks_a_whole_package_and_shows_its_progress(moframe):
    result = moframe("plugins", "--check", "moframe-regression")
    assert result.code == 0
    for subject in ("loss 'poisson'", "penalty 'elastic-net'", "problem 'lasso'"):
        assert f"The {subject} passes" in result.out
    assert re.search(r"Checking poisson .* 3/3", result.err)
    assert "did you mean 'moframe-scipy'" in moframe("plugins", "--check", "moframe-scipi").err


def test_a_solver_that_hangs_is_left_unjudged():
    class Asleep(mf.Solver):
        def solve(self, subproblem):
            time.sleep(1000)

    report = examine_solver(Asleep(), pace=Pace(seconds=1))
    assert (report.faults, report.unfinished[0]) == ({}, "on two quadratics")
    assert "is checked only in part" in str(report)


def test_the_time_limit_lets_an_import_finish(monkeypatch, tmp_path):
    (tmp_path / "slow_to_load.py").write_text("import time\ntime.sleep(0.5)")
    monkeypatch.syspath_prepend(tmp_path)

    class Importing(mf.Solver):
        def refusal(self, subproblem):
            import slow_to_load

            slow_to_load.time.sleep(1000)

        solve = refusal

    assert examine_solver(Importing(), pace=Pace(seconds=0.6)).unfinished
    assert sys.modules.pop("slow_to_load")


class Honest(mf.Solver):
    def solve(self, subproblem):
        return mf.get_solver("slsqp").solve(subproblem)


class FalseOptimal(Honest):
    def solve(self, subproblem):
        solution = mf.get_solver("slsqp", tol=1e-3).solve(subproblem)
        return replace(solution, status=mf.Status.OPTIMAL) if solution.status.solved else solution


class Idle(Honest):
    def refusal(self, subproblem):
        return "it takes no constraints" if subproblem.constrained else None

    def solve(self, subproblem):
        return mf.Solution(subproblem.start)


class IgnoresInequalities(Honest):
    def solve(self, subproblem):
        problem = copy(whole := subproblem.problem)
        ignored = np.isin(np.arange(whole.n_values), whole.n_obj + np.arange(whole.n_ieq_constr))
        problem.evaluate = lambda X: np.where(ignored, -1.0, whole.evaluate(X))
        return super().solve(replace(subproblem, problem=problem))


class IgnoresCaps(Honest):
    def solve(self, subproblem):
        return super().solve(replace(subproblem, caps=np.full_like(subproblem.caps, np.inf)))


class GivesUp(Honest):
    def solve(self, subproblem):
        return mf.Solution(None, mf.Status.INFEASIBLE)


class AlwaysFails(Honest):
    def solve(self, subproblem):
        return mf.Solution(None, mf.Status.FAILED)


class IdleSession(Idle):
    solve = Honest.solve

    def session(self, problem):
        return lambda batch: [mf.Solution(subproblem.start) for subproblem in batch]


class Fractional(Honest):
    takes_integers = True


class ChangesInput(Honest):
    def solve(self, subproblem):
        subproblem.W[:] *= 2
        subproblem.c[:] *= 2
        return super().solve(subproblem)


@dataclass(frozen=True)
class RandomStart(Honest):
    seeded: bool
    own_rng = np.random.default_rng(0)

    def solve(self, subproblem):
        rng = subproblem.rng if self.seeded else self.own_rng
        start = subproblem.start + 0.01 * rng.random(len(subproblem.start))
        return super().solve(replace(subproblem, hint=np.minimum(start, subproblem.problem.upper)))


class FixedSeed(mf.PopulationSolver):
    def refusal(self, problem):
        return mf.get_solver("nsga2").refusal(problem)

    def evolve(self, problem, task):
        return mf.get_solver("nsga2").evolve(problem, replace(task, seed=0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solver", "check"),
    [
        (FalseOptimal(), "optimal"),
        (Idle(), "converged"),
        (IgnoresInequalities(), "constraints"),
        (IgnoresCaps(), "constraints"),
        (GivesUp(), "status"),
        (AlwaysFails(), "status"),
        (IdleSession(), "converged"),
        (Fractional(), "constraints"),
        (ChangesInput(), "input"),
        (RandomStart(seeded=False), "seed"),
        (FixedSeed(), "seed"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_faulty_solver_fails_its_own_check_alone(solver, check):
    assert list(examine_solver(solver).faults) == [check]


def test_a_solvers_randomness_follows_the_seed():
    check_solver(RandomStart(seeded=True))
    first, again, other = (
        mf.solve(Bowls(), RandomStart(True), points=4, seed=s).X for s in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


class Bowls(mf.Problem):
    def __init__(self):
        super().__init__(n_var=3, convex=True)

    def evaluate(self, X):
        return np.column_stack([(X**2).sum(axis=1), ((X - 1) ** 2).sum(axis=1)])

    def jacobian(self, x):
        return 2 * np.array([x, x - 1])

    def lower_bounds(self, weights, caps, X, F, certificates):
        return np.column_stack([weights, 3 * weights.prod(axis=1) / weights.sum(axis=1)])

    def end_point(self, objective):
        return np.full(3, float(objective))


class WrongSubgradient(Bowls):
    def jacobian(self, x):
        return super().jacobian(x) * [1, 1, 1.01]


class NotConvex(Bowls):
    def evaluate(self, X):
        return np.sqrt(super().evaluate(X) + 1) ** 0.8

    jacobian, lower_bounds = mf.Problem.jacobian, mf.Problem.lower_bounds


class FalseBound(Bowls):
    def lower_bounds(self, *arguments):
        return super().lower_bounds(*arguments) * [1, 1, 1.001]


class TrustsTheAnswer(Bowls):
    def lower_bounds(self, weights, caps, X, F, certificates):
        return np.column_stack([weights, np.vecdot(weights, F)])


class FalseEnd(Bowls):
    def end_point(self, objective):
        return np.full(3, 0.3 + 0.4 * objective)


class FalseBox(Bowls):
    def box(self):
        return np.zeros(3), np.full(3, 0.6)


class FalseCurvature(Bowls):
    def curvature(self, objective):
        return 1.1 * np.eye(3)


class Scribbles(Bowls):
    def evaluate(self, X):
        F = super().evaluate(X)
        X -= 1
        return F


class Noisy(Bowls):
    def evaluate(self, X):
        return super().evaluate(X) + 1e-3 * np.random.default_rng().random((len(X), 2))


@pytest.mark.parametrize(
    ("problem", "check"),
    [
        (WrongSubgradient, "subgradient"),
        (NotConvex, "convexity"),
        (FalseBound, "lower bound"),
        (TrustsTheAnswer, "lower bound"),
        (FalseEnd, "end points"),
        (FalseBox, "box"),
        (FalseCurvature, "curvature"),
        (Scribbles, "input"),
        (Noisy, "repeatable"),
    ],
)
def test_a_faulty_problem_is_caught(problem, check):
    assert check in examine_problem(problem()).faults
    with pytest.raises(AssertionError, match=f"{check} +FAILED"):
        check_problem(problem())


def test_a_sound_problem_passes():
    check_problem(Bowls())
    cancelling = [lambda x: x @ x - 200 * x.sum() + 2e4, lambda x: x @ x]
    slopes = [lambda x: 2 * x - 200, lambda x: 2 * x]
    check_problem(mf.FunctionProblem(cancelling, 2, gradients=slopes, start=100, convex=True))


def test_the_command_checks_a_file_and_exits_with_1(moframe):
    Path("mine.py").write_text(
        "import moframe as mf\n"
        "problem = mf.FunctionProblem([sum, lambda x: -x @ x], 2, lower=0, upper=1, convex=True)"
    )
    result = moframe("plugins", "--check", "mine.py:problem")
    assert (result.code, "f2 is not convex between" in result.out) == (1, True)


class Sampling(mf.PopulationSolver):
    def refusal(self, problem):
        return "it takes no constraints" if problem.n_values > problem.n_obj else None

    def evolve(self, problem, task):
        X = np.random.default_rng(task.seed).uniform(*task.box, (task.size, problem.n_var))
        return mf.Population(X, problem.evaluate(X))


@pytest.mark.parametrize("takes", [None, False, True])
def test_a_population_solver_is_asked_for_whole_numbers_only_if_it_takes_them(takes):
    solver = type("Own", (Sampling,), {"takes_integers": takes})()
    faults = examine_solver(solver).faults
    assert list(faults) == ["constraints"] * bool(takes)
    if takes:
        assert re.search(r"x\d is not whole, by 0\.\d", faults["constraints"])
    else:
        problem = mf.FunctionProblem([sum, min], 2, lower=0, upper=9, integers=True)
        with pytest.raises(mf.InputError, match="integer variables"):
            mf.solve(problem, solver)


def test_a_broken_constraint_is_told_with_its_size():
    class Outside(Sampling):
        def evolve(self, problem, task):
            X = super().evolve(problem, task).X
            X[0, 1] = task.box[1][1] + 0.25
            return mf.Population(X, problem.evaluate(X))

    assert "x2 is outside task.box by 0.25" in examine_solver(Outside()).faults["constraints"]
    evidence = examine_solver(IgnoresInequalities()).faults["constraints"]
    assert re.search(r"breaks inequality 1 by \d", evidence)


def test_a_solver_that_plans_by_its_budget_may_not_deny_it():
    class Planner(Sampling):
        plans_by_budget = False

        def evolve(self, problem, task):
            return super().evolve(problem, replace(task, seed=task.seed + task.evaluations))

    assert list(examine_solver(Planner()).faults) == ["prefix"]


@pytest.mark.parametrize(
    ("check", "members"),
    [
        ("aim", {"aim": lambda self, gap: np.concatenate([np.ones(len(gap.T)), gap.min(axis=0)])}),
        ("grid", {"grid": lambda self, ends, count: mf.Chebyshev().grid(ends, count + 5)}),
        ("grid", {"grid": lambda self, ends, count: mf.Chebyshev().grid(ends, count)[[0] * count]}),
        (
            "form",
            {
                "subproblem": lambda self, problem, p: mf.Subproblem.weighted(
                    problem, -p[: problem.n_obj]
                )
            },
        ),
        ("aim", {"aim": lambda self, gap: np.concatenate([1 / np.ptp(gap, axis=0), gap[0]])}),
        ("runs", {"aim": lambda self, gap: 1 / 0}),
    ],
)
def test_a_faulty_scalarization_fails_its_own_check_alone(check, members):
    assert list(examine_scalarization(type("Own", (mf.Chebyshev,), members)()).faults) == [check]


class Bowls(mf.Problem):
    def __init__(self):
        super().__init__(n_var=2, lower=-1, upper=2, convex=True, maximize=[False, True])

    def evaluate(self, X):
        return np.column_stack([(X**2).sum(axis=1), ((X - 1) ** 2).sum(axis=1) - 5])


def test_a_reference_front_in_the_users_signs_is_caught():
    t, problem = np.linspace(0, 1, 20), Bowls()
    true = np.column_stack([2 * t**2, 2 * (1 - t) ** 2 - 5])
    for front, faults in ((true, []), (true * [1, -1], ["reference front"])):
        problem.reference_front = front.copy
        assert list(examine_problem(problem).faults) == faults


def test_a_wrong_reference_front_is_caught_where_random_designs_are_far_from_it():
    problem = mf.get_problem("pymoo", name="zdt3")
    problem.reference_front = problem.reference_front()[:, ::-1].copy
    assert list(examine_problem(problem).faults) == ["reference front"]


def test_a_wrong_gradient_proves_nothing():
    class Mirrored(Bowls):
        def jacobian(self, x):
            return 2 * np.array([x, 1 - x])

    with pytest.warns(mf.MoframeWarning) as said:
        front = mf.solve(Mirrored(), points=8)
    assert any("gradient" in str(warning.message) for warning in said)
    assert front.error_bound is None
    assert "optimal" not in front.members.status


def test_a_strategy_that_ignores_tol_is_caught():
    class Blind(mf.Strategy):
        takes = ("tol",)

        def search(self, run):
            yield mf.find_ends(run)

    assert "takes" in examine_strategy(Blind()).faults


def test_a_problem_without_its_base_is_told_so():
    class Bare(Bowls):
        def __init__(self):
            self.scale = 1

    with pytest.raises(mf.InputError, match=r"must call super\(\).__init__"):
        mf.solve(Bare())


def test_a_wrong_shape_is_named_and_the_other_checks_count_as_untried():
    class Transposed(Bowls):
        def evaluate(self, X):
            return super().evaluate(X).T

    report = examine_problem(Transposed())
    assert "must return shape (1, 2), a row for each x, not (2, 1)" in report.faults["runs"]
    assert re.search("convexity +not tried", str(report))


def test_one_check_is_skipped_by_its_name():
    assert list(examine_problem(Noisy(), skip="repeatable").checks).count("repeatable") == 0
    assert examine_solver(FixedSeed(), skip="seed").faults == {}


@pytest.mark.parametrize("check", [check_loss, check_penalty])
@pytest.mark.parametrize("given", [Honest(), type(mf.get_part("loss", "squared"))])
def test_a_check_refuses_what_is_of_another_kind(check, given):
    with pytest.raises(mf.InputError, match="must be a name or a"):
        check(given)
