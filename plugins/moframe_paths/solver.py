"""The solver `path`: it reads λ and the cap from each subproblem, and picks the model's method."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_paths.method import Method
from moframe_regression import Regression, Sparse, System

LARGEST_SPARSE_BASIS = 2 * 10**6  # entries; the homotopy keeps a dense basis of its active columns


@dataclass(frozen=True)
class Path(mf.Solver):
    """Exact methods for the Ridge, Lasso and LMP-L1 problems."""

    exact = True

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if not isinstance(subproblem.problem, Regression):
            return "it takes only the regression problems"
        if len(subproblem.W) > 1 or subproblem.caps[0] < np.inf or subproblem.bounded:
            return "it takes only a weighted sum, with at most a bound on the penalty"
        return None

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        (answers,) = self.session(subproblem.problem)(mf.Subproblems.of([subproblem]))
        assert isinstance(answers, mf.Solutions)
        return answers[0]

    def session(self, problem: mf.Problem) -> mf.Session:
        assert isinstance(problem, Regression)
        method, least_cap = _method(problem.system), 1e-280 * problem.system.null_loss

        def answer(batch: mf.Subproblems) -> Iterator[mf.Solutions]:
            with np.errstate(divide="ignore", over="ignore"):
                lambdas, caps = batch.weights[:, 1] / batch.weights[:, 0], batch.caps[:, 1]
            null = (lambdas == np.inf) | (caps <= least_cap)
            changes = (np.flatnonzero(null[1:] != null[:-1]) + 1).tolist() if null.any() else []
            for first, last in pairwise([0, *changes, len(null)]):
                if null[first]:
                    yield mf.Solutions(np.tile(problem.start, (last - first, 1)))
                    continue
                for answers in method.solve(lambdas[first:last], caps[first:last]):
                    answers.X = problem.design.to_user(answers.X)
                    yield answers

        return answer


class Knots(NamedTuple):
    """The corners of a path, from the null model to the best fit: a row each, and its least λ."""

    lambdas: mf.Array
    X: mf.Array


def knots(problem: mf.Problem) -> Knots:
    """The models of a Lasso, or of LMP-L1 at p = 1, between which the path is straight."""
    if not (isinstance(problem, Regression) and problem.q == 1 and problem.p in (1, 2)):
        raise mf.InputError("Only the Lasso, and LMP-L1 with p = 1 or 2, have a path with knots.")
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
    if system.q == 2:
        from moframe_paths.ridge import RidgePath

        return RidgePath(system)
    if system.p == 1:
        from moframe_paths.moduli import ModuliPath

        return ModuliPath(system)
    if system.p < 2:
        from moframe_paths.powers import PowersPath

        return PowersPath(system)
    m, n = system.matrix.shape
    if isinstance(system.matrix, Sparse) and m * min(m, n) > LARGEST_SPARSE_BASIS:
        from moframe_paths.sparse import SparsePath

        return SparsePath(system)
    from moframe_paths.lasso import LassoPath

    return LassoPath(system)
