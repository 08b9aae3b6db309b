"""`moframe.testing`: every bundled plugin passes, and each deliberate fault is caught."""

from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import moframe as mf
from moframe.registry.catalogue import installed
from moframe.testing import check_problem, check_solver, examine_problem, examine_solver

BUNDLED = {
    name
    for kind in ("solver", "strategy", "problem")
    for name, (entry, *_) in installed().claims(kind).items()
    if "(moframe " in entry.owner
}


@pytest.mark.parametrize("name", sorted(BUNDLED))
def test_the_bundled_plugins_pass(moframe, name):
    result = moframe("plugins", "--check", name)
    assert (result.code, "FAILED" in result.out) == (0, False), result.out
    assert result.out.count(" ok\n") >= 3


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

    def solve(self, subproblem):
        rng = subproblem.rng if self.seeded else np.random.default_rng()
        start = subproblem.start + 0.01 * rng.random(len(subproblem.start))
        return super().solve(replace(subproblem, hint=np.minimum(start, subproblem.problem.upper)))


class FixedSeed(mf.PopulationSolver):
    def refusal(self, problem):
        return mf.get_solver("nsga2").refusal(problem)

    def evolve(self, problem, task):
        return mf.get_solver("nsga2").evolve(problem, replace(task, seed=0))


@pytest.mark.parametrize(
    ("solver", "check"),
    [
        (FalseOptimal(), "optimal"),
        (Idle(), "converged"),
        (IgnoresInequalities(), "constraints"),
        (IgnoresCaps(), "constraints"),
        (GivesUp(), "status"),
        (AlwaysFails(), "runs"),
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
