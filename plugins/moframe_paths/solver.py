"""The solver `path`: it reads λ and the cap from each subproblem, and picks the model's method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_paths.method import Method
from moframe_regression import Regression, Sparse, System


@dataclass(frozen=True)
class Path(mf.Solver):
    """Exact methods for regressions."""

    exact = True

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if not isinstance(subproblem.problem, Regression):
            return "it takes only the regression problems"
        if len(subproblem.W) > 1 or subproblem.caps[0] < np.inf:
            return "it takes only a weighted sum, with at most a bound on the penalty"
        system = subproblem.problem.system
        if system.penalty.mix is None:
            return "it needs a penalty that is a mix of |v| and v²"
        if _is_linear_program(system) or (system.p or 0) > 1:
            return None
        if system.loss.degree == 1:
            return "it takes a piecewise linear loss only with the Lasso's penalty, and no limits"
        has_curvature = system.loss.curvature(system.target[:1] * 0, system.target[:1]) is not None
        return None if has_curvature else "it needs the loss's curvature"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        (answers,) = self.session(subproblem.problem)(mf.Subproblems.of([subproblem]))
        assert isinstance(answers, mf.Solutions)
        return answers[0]

    def session(self, problem: mf.Problem) -> mf.Session:
        assert isinstance(problem, Regression)
        system = problem.system
        method = _method(system)
        least_cap = 1e-280 * system.null_loss + system.least_penalty * (1 + 1e-13)

        def answer(batch: mf.Subproblems) -> Iterator[mf.Solutions]:
            with np.errstate(divide="ignore", over="ignore"):
                lambdas, caps = batch.weights[:, 1] / batch.weights[:, 0], batch.caps[:, 1]
            null = (lambdas == np.inf) | (caps <= least_cap)
            changes = (np.flatnonzero(null[1:] != null[:-1]) + 1).tolist() if null.any() else []
            for first, last in pairwise([0, *changes, len(null)]):
                if null[first]:
                    x = problem.design.to_user(_null_model(system))
                    yield mf.Solutions(np.tile(x, (last - first, 1)))
                    continue
                for answers in method.solve(lambdas[first:last], caps[first:last]):
                    problem.design.shift_to_user(answers.X)
                    yield answers

        return answer


class Knots(NamedTuple):
    """The corners of a path, from the null model to the best fit: a row each, and its least λ."""

    lambdas: mf.Array
    X: mf.Array


def knots(problem: mf.Problem) -> Knots:
    """The models between which the path is straight."""
    if not isinstance(problem, Regression) or not (
        _is_lasso(problem.system) or _is_linear_program(problem.system)
    ):
        raise mf.InputError(
            "Only the Lasso of least squares, least moduli or a quantile, without limits, has a "
            "path with knots."
        )
    from moframe_paths.lasso import LassoPath
    from moframe_paths.moduli import ModuliPath

    lambdas, Y = (LassoPath if problem.p == 2 else ModuliPath)(problem.system).knots()
    # A tie takes several events at one model. Keep the last, which has the least λ.
    sizes = np.abs(Y) @ problem.system.lengths
    moves = np.abs(np.diff(Y, axis=0)) @ problem.system.lengths > 1e-12 * sizes[1:]
    distinct = np.append(moves, True)
    return Knots(lambdas[distinct], problem.design.to_user(Y[distinct]))


def _method(system: System) -> Method:
    """Imported on demand, so that a model pays only for its own libraries and kernels."""
    if system.p == system.q == 2 and system.limits is None:
        from moframe_paths.ridge import RidgePath

        return RidgePath(system)
    if _is_linear_program(system):
        from moframe_paths.moduli import ModuliPath

        return ModuliPath(system)
    if not _is_lasso(system):
        from moframe_paths.newton import NewtonPath

        return NewtonPath(system)
    if isinstance(system.matrix, Sparse) and system.matrix.is_large:
        from moframe_paths.sparse import SparsePath

        return SparsePath(system)
    from moframe_paths.lasso import LassoPath

    return LassoPath(system)


def _is_lasso(system: System) -> bool:
    return system.p == 2 and system.q == 1 and system.limits is None


def _is_linear_program(system: System) -> bool:
    return system.loss.degree == system.q == 1 and system.limits is None


def _null_model(system: System) -> mf.Array:
    """The least penalty, and then the best fit by the columns that pay none."""
    if system.knows_null_model:
        return system.null_model
    lam, paid = 1e200, system.factors > 0
    if not _is_linear_program(system):
        ends = system.limits or (-np.inf, np.inf)
        lower, upper = (np.where(paid, system.null_model, end) for end in ends)
        lam, system = 0.0, replace(system, limits=(lower, upper))
    return np.asarray(next(_method(system).solve(np.array([lam]), np.array([np.inf]))).X[0])
