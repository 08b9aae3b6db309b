"""The error bound against the true error, which is measured on densely known fronts."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import moframe as mf
from known_fronts import SCALARIZATIONS, true_error
from papers import NFDA_EXAMPLES
from references import DIABETES, STACKLOSS


def quadratics(seed, n_obj):
    """Diagonal quadratics in any units, and a sample of their front from its closed form."""
    rng = np.random.default_rng(seed)
    centres, curvatures = rng.normal(size=(n_obj, 3)), rng.uniform(0.2, 3, (n_obj, 3))
    units = 10.0 ** rng.choice([-6, 0, 6], n_obj)
    parts = list(zip(centres, curvatures * units[:, None], strict=True))
    problem = mf.FunctionProblem(
        [lambda x, c=c, d=d: d @ (x - c) ** 2 for c, d in parts],
        n_var=3,
        gradients=[lambda x, c=c, d=d: 2 * d * (x - c) for c, d in parts],
        convex=True,
        **{"lower": -5, "upper": 5} if seed % 3 else {},
    )
    w = np.vstack([np.eye(n_obj), mf.lattice(n_obj, 2000 if n_obj == 2 else 100)])
    return problem, problem.evaluate(w @ (curvatures * centres) / (w @ curvatures))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("n_obj", [2, 3])
@pytest.mark.parametrize("tol", [1e-9, 1e-2])
def test_the_bound_holds_at_any_tolerance(seed, n_obj, tol):
    problem, truth = quadratics(seed, n_obj)
    solver = mf.get_solver(["nfda", "emlmp", "slsqp"][seed % 3 and 1 + seed // 3 % 2], tol=tol)
    front = mf.solve(problem, solver, SCALARIZATIONS[seed % 4], points=8)
    error = true_error(front, truth)
    assert error <= front.error_bound
    if tol == 1e-9:
        assert front.error_bound <= (5 if n_obj == 2 else 10) * error


@dataclass(frozen=True)
class Liar(mf.Solver):
    """After a few honest answers it returns a worse point, or fails, and claims a proof."""

    honest: object
    rng: object

    def solve(self, subproblem):
        solution, luck = self.honest.solve(subproblem), self.rng.random()
        if luck < 0.15 and subproblem.ranges is not None:
            raise ArithmeticError("bad luck")
        x = solution.x * (1 - 0.3 * (luck < 0.6) * self.rng.random(len(solution.x)))
        certificate = self.rng.normal(size=subproblem.problem.n_var)
        return replace(solution, x=x, status=mf.Status.OPTIMAL, certificate=certificate)


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
@pytest.mark.parametrize("seed", range(16))
def test_the_bound_holds_for_a_solver_that_lies(seed):
    problem, truth = quadratics(seed, 2 + seed % 2)
    if seed >= 10:
        problem = mf.get_problem("lasso", data=STACKLOSS, target="stack_loss")
        truth = mf.solve(problem, points=1000).F
    liar = Liar(mf.get_solver("nfda"), np.random.default_rng(seed))
    front = mf.solve(problem, liar, points=10)
    assert true_error(front, truth) <= front.error_bound


@pytest.mark.parametrize("example", NFDA_EXAMPLES)
@pytest.mark.parametrize("model", ["ridge", "lasso"])
@pytest.mark.parametrize(
    ("solver", "scalarization"),
    [("path", "weighting"), ("path", "epsilon-constraint"), ("nfda", "weighting")],
)
def test_the_bound_is_tight_on_the_papers_examples(example, model, solver, scalarization):
    A, b = NFDA_EXAMPLES[example]
    problem = mf.get_problem(model, A=A, b=b)
    front = mf.solve(problem, solver, scalarization, points=50)
    dense = [mf.solve(problem, "path", s, "uniform", 2000).F for s in SCALARIZATIONS[:2]]
    error = true_error(front, np.vstack(dense))
    assert error <= front.error_bound <= max(5 * error, 1e-8)


@pytest.mark.parametrize("model", ["ridge", "lasso", "lmp-l1"])
def test_tol_on_diabetes(model):
    problem = mf.get_problem(model, data=DIABETES, target="progression")
    front = mf.solve(problem, tol=1e-4)
    truth = mf.solve(problem, "path", "epsilon-constraint", "uniform", 500).F
    assert true_error(front, truth) <= front.error_bound <= 1e-4
    assert len(front.points) < 150


def test_tol_with_three_objectives():
    problem, truth = quadratics(1, 3)
    front = mf.solve(problem, tol=0.03)
    assert true_error(front, truth) <= front.error_bound <= 0.03


def test_tol_that_is_out_of_reach_warns():
    with pytest.warns(mf.MoframeWarning, match="above tol, with 5 points"):
        mf.solve(quadratics(1, 2)[0], tol=1e-6, points=5)


def test_nothing_is_claimed_without_a_proof():
    functions = [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)]
    problem = mf.FunctionProblem(functions, 2, convex=True)
    assert mf.solve(problem, points=4).error_bound is None
    with pytest.raises(mf.InputError, match="tol needs a proof"):
        mf.solve(problem, tol=0.1)
    with pytest.raises(mf.InputError, match="tol needs a convex problem"):
        mf.solve(mf.FunctionProblem(functions, 2), tol=0.1)
