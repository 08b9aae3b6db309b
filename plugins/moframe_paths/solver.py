"""The solver `path`: it reads λ and the cap from each subproblem, and picks the model's method."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

import moframe as mf
from moframe_paths.method import Method
from moframe_regression import Loss, Penalty, Regression, Sparse, System


@dataclass(frozen=True)
class Path(mf.Solver):
    """Exact methods for regressions."""

    exact = True
    _known: "_Known | None" = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def recalling(cls, lambdas: mf.Array, answers: mf.Solutions) -> Self:
        """One that has answers to falling λ already, in the system's variables, or NaN for some."""
        solver = cls()
        object.__setattr__(solver, "_known", _Known(lambdas, answers))
        return solver

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if not isinstance(subproblem.problem, Regression):
            return "it takes only the regression problems"
        if len(subproblem.W) > 1 or subproblem.caps[0] < np.inf:
            return "it takes only a weighted sum, with at most a bound on the penalty"
        return _refusal(subproblem.problem.system)

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        (answers,) = self.session(subproblem.problem)(mf.Subproblems.of([subproblem]))
        assert isinstance(answers, mf.Solutions)
        return answers[0]

    def session(self, problem: mf.Problem) -> mf.Session:
        assert isinstance(problem, Regression)
        system = problem.system
        method = _method(system) if self._known is None else _Recall(self._known, system)
        small = is_small(system.loss, system.penalty, *problem.design.shape)
        least_cap = 1e-280 * system.null_loss + system.least_penalty * (1 + 1e-13)

        def answer(batch: mf.Subproblems) -> Iterator[mf.Solutions]:
            tables = answer_plainly(batch)
            while True:
                with sparing_the_compiler(small):
                    table = next(tables, None)
                if table is None:
                    return
                yield table

        def answer_plainly(batch: mf.Subproblems) -> Iterator[mf.Solutions]:
            with np.errstate(divide="ignore", over="ignore"):
                lambdas = batch.weights[:, 1] / batch.weights[:, 0]
                caps = batch.caps[:, 1]
            null = (lambdas == np.inf) | (caps <= least_cap)
            changes = (np.flatnonzero(null[1:] != null[:-1]) + 1).tolist() if null.any() else []
            for first, last in pairwise([0, *changes, len(null)]):
                if null[first]:
                    yield _simplest(problem, caps[first:last], batch.ranges)
                    continue
                for answers in method.solve(lambdas[first:last], caps[first:last]):
                    problem.design.shift_to_user(answers.X)
                    yield answers

        return answer


class _Known(NamedTuple):
    lambdas: mf.Array
    answers: mf.Solutions


class _Recall:
    def __init__(self, known: _Known, system: System) -> None:
        self._known, self._system = known, system

    def solve(self, lambdas: mf.Array, caps: mf.Array) -> Iterator[mf.Solutions]:
        known, answers = self._known
        places = np.searchsorted(-known, -lambdas * (1 + 1e-14)).clip(max=len(known) - 1)
        fit = np.isclose(known[places], lambdas, 1e-14, 0) & np.isfinite(answers.X[places, 0])
        fit &= caps == np.inf
        method = None if fit.all() else _method(self._system)
        for run in np.split(np.arange(len(fit)), np.flatnonzero(np.diff(fit)) + 1):
            if method and not fit[run[0]]:
                yield from method.solve(lambdas[run], caps[run])
            else:
                thetas, rows = answers.certificates, places[run]
                yield mf.Solutions(answers.X[rows], None if thetas is None else thetas[rows])


class Tracer:
    """A regression's models at any λ, without the cost of their proofs. Each call helps the next.

    The fits may be off by about `error` of the residuals.
    """

    def __init__(self, problem: Regression, error: float = 0.0) -> None:
        self._design = problem.design
        self._method = None if _refusal(problem.system) else _method(problem.system, error)

    def __call__(self, lambdas: mf.Array) -> mf.Array | None:
        """A row x for each, or None if `path` cannot solve them all."""
        if self._method is None:
            return None
        try:
            tables = list(self._method.solve(lambdas, np.full(len(lambdas), np.inf)))
        except ArithmeticError:
            return None
        if any(table.unsolved for table in tables):
            return None
        X = np.concatenate([table.X for table in tables])
        self._design.shift_to_user(X)
        return X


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

    with sparing_the_compiler(is_small(problem.loss, problem.penalty, *problem.design.shape)):
        lambdas, Y = (LassoPath if problem.p == 2 else ModuliPath)(problem.system).knots()
    # A tie takes several events at one model. Keep the last, which has the least λ.
    sizes = np.abs(Y) @ problem.system.lengths
    moves = np.abs(np.diff(Y, axis=0)) @ problem.system.lengths > 1e-12 * sizes[1:]
    distinct = np.append(moves, True)
    return Knots(lambdas[distinct], problem.design.to_user(Y[distinct]))


def is_small(loss: Loss, penalty: Penalty, rows: int, columns: int) -> bool:
    """Whether `path` solves it, and ten folds of it, in a few seconds without compiling."""
    if penalty.mix is None or (loss.degree == 1 and penalty.mix[1] > 0):
        return False
    if loss.degree == 1:  # the simplex method takes a pivot or more for each row
        return rows * columns <= 10_000 and columns <= 20
    is_smooth = loss.degree is not None or loss.curvature(*np.zeros((2, 1))) is not None
    return is_smooth and columns <= (60 if loss.degree == 2 else 30)


def sparing_the_compiler(small: bool) -> AbstractContextManager[None]:
    return mf.interpreted(small, until_worth=__file__)


def _refusal(system: System) -> str | None:
    if system.penalty.mix is None:
        return "it needs a penalty that is a mix of |v| and v²"
    if _is_linear_program(system) or (system.p or 0) > 1:
        return None
    if system.loss.degree == 1:
        return "it takes a piecewise linear loss only with the Lasso's penalty, and no limits"
    return None if system.has_curvature else "it needs the loss's curvature"


def _method(system: System, error: float = 0.0) -> Method:
    """Imported on demand, so that a model pays only for its own libraries and kernels."""
    if system.p == system.q == 2 and system.limits is None:
        from moframe_paths.ridge import RidgePath

        return RidgePath(system, error)
    if _is_linear_program(system):
        from moframe_paths.moduli import ModuliPath

        return ModuliPath(system)
    if not _is_lasso(system):
        from moframe_paths.newton import NewtonPath

        return NewtonPath(system, error)
    if isinstance(system.matrix, Sparse) and system.matrix.is_large:
        from moframe_paths.sparse import SparsePath

        return SparsePath(system, error)
    from moframe_paths.lasso import LassoPath

    return LassoPath(system)


def _is_lasso(system: System) -> bool:
    return system.p == 2 and system.q == 1 and system.limits is None


def _is_linear_program(system: System) -> bool:
    return system.loss.degree == system.q == 1 and system.limits is None


def _simplest(problem: Regression, caps: mf.Array, ranges: mf.Array | None) -> mf.Solutions:
    """The null model for each cap, but for one below its penalty by more than rounding."""
    least = problem.system.least_penalty
    unmet = caps < least - 1e-9 * (least if ranges is None else least + ranges[1])
    X = np.tile(problem.design.to_user(_null_model(problem.system)), (len(caps), 1))
    X[unmet] = np.nan
    verdict = mf.Status.INFEASIBLE, f"no model has a penalty below {mf.readable(least)}"
    return mf.Solutions(X, unsolved=dict.fromkeys(np.flatnonzero(unmet).tolist(), verdict))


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
