"""The core: it checks every answer, refuses early, and keeps a record."""

from dataclasses import dataclass

import numpy as np
import pytest

import moframe as mf
from references import STACKLOSS


@pytest.fixture
def lasso():
    return mf.get_problem("lasso", A=np.eye(2), b=[3, 1])


@dataclass(frozen=True)
class Scripted(mf.Solver):
    answer: object

    def solve(self, subproblem):
        return self.answer(subproblem)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([3, 1], "breaks the bound on penalty"),
        ([np.nan, 0], "not a vector of 2 finite numbers"),
        ([0, 0, 0], "not a vector of 2 finite numbers"),
        (None, "not a vector of 2 finite numbers"),
    ],
)
def test_a_false_success_is_a_failure(lasso, x, message):
    liar = Scripted(lambda _: mf.Solution(x, mf.Status.OPTIMAL))
    with pytest.warns(mf.MoframeWarning, match=message):
        front = mf.solve(lasso, liar, mf.EpsilonConstraint([1]))
    assert (front.points[0].status, len(front)) == ("failed", 0)


def test_a_solver_cannot_call_its_own_answer_optimal(lasso):
    liar = Scripted(lambda _: mf.Solution(np.array([0.5, 0.5]), mf.Status.OPTIMAL))
    assert mf.solve(lasso, liar, mf.Weighting([[1, 1]])).points[0].status == "converged"


def test_a_numerical_failure_costs_one_point_and_one_warning(lasso):
    def answer(subproblem):
        if subproblem.W[0, 1] == 2:
            raise np.linalg.LinAlgError("singular")
        return mf.get_solver("nfda").solve(subproblem)

    with pytest.warns(mf.MoframeWarning, match=r"1 of 3 .*singular") as warnings:
        front = mf.solve(lasso, Scripted(answer), mf.Weighting([[1, 1], [1, 2], [1, 3]]))
    assert len(warnings) == 1
    assert [point.status.solved for point in front.points] == [True, False, True]
    assert front.X.ravel() == pytest.approx([2.5, 0.5, 1.5, 0], abs=1e-4)


def test_given_bounds_are_solved_in_their_order(lasso):
    front = mf.solve(lasso, scalarization=mf.EpsilonConstraint([3, 0, 100, 1]))
    answers = np.array([point.x for point in front.points])
    assert answers.ravel() == pytest.approx([2.5, 0.5, 0, 0, 3, 1, 1, 0], abs=1e-4)
    assert front.F[:, 1] == pytest.approx([4, 3, 1, 0], abs=1e-6)


def test_uniform_bounds_are_even(lasso):
    front = mf.solve(lasso, scalarization="epsilon-constraint", placement="uniform", points=5)
    assert front.F[:, 1] == pytest.approx([4, 3, 2, 1, 0], abs=1e-6)


def test_flat_stretches_are_filled():
    """This front is a polyline, and weights alone find only its few corners."""
    problem = mf.get_problem("lmp-l1", data=STACKLOSS, target="stack_loss")
    front = mf.solve(problem, scalarization="weighting", points=40)
    assert len(front) == 40
    capped = mf.solve(problem, "emlmp", mf.EpsilonConstraint(front.F[:, 1]))
    assert [point.f[0] for point in capped.points] == pytest.approx(front.F[:, 0], rel=1e-6)


def test_progress_counts_every_point(lasso):
    calls = []
    mf.solve(lasso, points=6, progress=lambda *call: calls.append(call))
    assert calls == [(done, 6) for done in range(2, 7)]


def test_auto_takes_a_problem_without_gradients():
    problem = mf.FunctionProblem([lambda x: x @ x, lambda x: (x - 2) @ (x - 2)], n_var=1)
    front = mf.solve(problem, points=5)
    assert np.sqrt(front.F).sum(axis=1) == pytest.approx([2] * 5, abs=1e-5)


def test_a_problem_too_large_is_refused_with_the_limit_and_an_alternative():
    problem = mf.get_problem("lasso", A=np.ones((3, 500)), b=[1, 2, 3])
    with pytest.raises(mf.InputError, match=r"at most 100 variables, and there are 500; use '"):
        mf.solve(problem, "emlmp")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"solver": "nfdaa"}, "did you mean 'nfda'"),
        (lambda: {"solver": mf.get_solver("nfda", toll=1)}, "did you mean 'tol'"),
        (lambda: {"solver": mf.get_solver("nfda", tol=-1)}, "tol must be a positive number"),
        (lambda: {"scalarization": "weighing"}, "did you mean 'weighting'"),
        (lambda: {"placement": "adaptiv"}, "did you mean 'adaptive'"),
        (lambda: {"points": 1}, "at least 2"),
        (lambda: {"scalarization": mf.Weighting([[1, -1]])}, "cannot be negative"),
        (lambda: {"scalarization": mf.Weighting([[0, 0]])}, "all zero"),
        (lambda: {"scalarization": mf.Weighting([[1, 1, 1]])}, "there are 2 objectives"),
        (lambda: {"scalarization": mf.Weighting([[1, np.nan]])}, "is NaN"),
        (
            lambda: {"scalarization": mf.EpsilonConstraint([-1])},
            "unreachable: its least value is 0",
        ),
        (
            lambda: {"solver": "nelder-mead", "scalarization": "epsilon-constraint"},
            "needs weighting",
        ),
    ],
)
def test_bad_options_are_named(lasso, options, message):
    with pytest.raises(mf.InputError, match=message):
        mf.solve(lasso, **options())
