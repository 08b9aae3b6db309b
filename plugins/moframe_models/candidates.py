"""The models to choose among: the front at a geometric ladder of λ, from the simplest down."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_regression import Regression, Sparse

RUNGS = 100
DECADES = 24


def solve_at(problem: Regression, lambdas: mf.Array) -> mf.Front:
    weights = mf.Weighting(np.column_stack([np.ones(len(lambdas)), lambdas]))
    front = mf.solve(problem, scalarization=weights)
    if front.partial:
        raise KeyboardInterrupt
    return front


@dataclass(frozen=True, eq=False)
class Candidates:
    problem: Regression
    lambdas: mf.Array
    widths: Sequence[int]
    """How many coefficients belong to each variable. A category has several."""

    @cached_property
    def front(self) -> mf.Front:
        """Its `points` are the candidates, in order."""
        return solve_at(self.problem, self.lambdas)

    @cached_property
    def models(self) -> mf.Array:
        """Their x. What a subgradient method leaves of a zero is set to 0."""
        X, problem = self.front.points.x, self.problem
        if self.front.solver == "path":
            return X
        Y = problem.design.to_system(X).copy()
        parts = np.abs(Y) * problem.system.lengths * (problem.system.factors > 0)
        Y[(parts > 0) & (parts < 1e-6 * np.nanmax(parts)) & (problem.start == 0)] = 0
        return problem.design.to_user(Y)

    @property
    def coefficients(self) -> mf.Array:
        return self.models[:, self.problem.intercept :]

    @cached_property
    def variables(self) -> NDArray[np.intp]:
        starts = np.cumsum([0, *filter(None, self.widths)])[:-1]
        return np.asarray(np.logical_or.reduceat(self.coefficients != 0, starts, 1).sum(axis=1))

    @cached_property
    def freedom(self) -> mf.Array:
        """The number of nonzero coefficients, or for Ridge the trace of the hat matrix."""
        system, intercept = self.problem.system, self.problem.intercept
        if system.q != 2:
            return np.asarray(intercept + np.count_nonzero(self.coefficients, axis=1), float)
        if isinstance(system.matrix, Sparse) or system.p != 2 or system.limits:
            return np.full(len(self.lambdas), np.nan)
        paid, span = system.scales > 0, system.free_span
        scaled = system.matrix.array[:, paid] / system.scales[paid]
        squares = np.linalg.svdvals(scaled - span.T @ (span @ scaled)) ** 2
        squares = squares[squares > 1e-26 * squares.max(initial=0)]
        return np.asarray(len(span) + (squares / (squares + self.lambdas[:, None])).sum(axis=1))

    def criterion(self, price: float) -> mf.Array:
        """−2·log-likelihood + price·freedom.

        The likelihood may grow without bound as a model nears interpolation. So one that spends
        over half of the rows is ruled out.
        """
        n, loss = self.problem.n_rows, self.front.points.f[:, 0]
        loss = np.maximum(loss, max(1e-24 * loss[0], 1e-300))  # the rest is rounding
        value = self.problem.loss.misfit(loss, n) + price * self.freedom
        return np.where(self.freedom > max(n / 2, self.freedom[0]), np.inf, value)

    def with_limit(self, most: int) -> "Candidates":
        """With one more λ, just before the model outgrows `most` variables for the last time."""
        bracket = self
        for _ in range(3):
            within = np.flatnonzero(bracket.variables <= most)
            if len(within) == 0 or within[-1] + 1 == len(bracket.lambdas):
                return self
            above, below = bracket.lambdas[within[-1] :][:2]
            bracket = Candidates(self.problem, np.linspace(above, below, 20), self.widths)
        return Candidates(self.problem, np.union1d(self.lambdas, above)[::-1], self.widths)


def ladder(problem: Regression, notes: list[str]) -> mf.Array:
    """From the null model to where the best fit is all but reached, with the knee's λ and 0.

    A fixed ratio of λ would stop far short of the best model on nearly dependent columns, so a
    pilot solve at each power of ten finds the two ends. Where the fit saturates, `notes` say so.
    """
    system, null = problem.system, problem.start
    if not system.knows_null_model:
        null = mf.solve(problem, scalarization=mf.Weighting([[0, 1]])).points.x[0]
    if (top := system.largest_lambda(problem.design.to_system(null))) == 0:
        return np.zeros(1)
    has_kink = (system.penalty.mix or (0,))[0] > 0
    if isinstance(system.matrix, Sparse):  # its best fit may be out of reach
        m, n = system.matrix.shape
        return np.geomspace(top, top * (1e-10 if not has_kink else 1e-2 if n > m else 1e-4), RUNGS)

    least = _saturating_lambda(problem, notes) if problem.may_saturate else 0.0
    decades = top * 0.1 ** np.arange(DECADES // 2 if has_kink else DECADES)
    decades = decades[decades > least]
    loss, penalty = solve_at(problem, np.append(decades, least)).points.f.T
    null_loss = problem.evaluate(null[None])[0, 0]
    gain, excess = null_loss - loss[-1], loss - loss[-1]
    if not (gain > 0 and penalty[-1] > 0 and len(decades)):
        return np.array([top, least])
    interpolates = loss[-1] < 1e-12 * null_loss
    reached = (penalty >= 0.999 * penalty[-1]) & (interpolates | (excess <= 1e-5 * loss[-1]))
    last = max(min(int(reached.argmax()), len(decades) - (least == 0)), 1)
    first = 0 if has_kink else int(np.sum(excess[1:last] >= 0.999 * gain))
    rungs = np.geomspace(decades[first], np.append(decades, least)[last], RUNGS - 2)
    # Without a penalty, the classes of some fold might be separable.
    return np.union1d(rungs, [gain / penalty[-1], *[0] * (not problem.may_saturate)])[::-1]


def _saturating_lambda(problem: Regression, notes: list[str]) -> float:
    """That at the front's end, which is 0 if there is a best fit."""
    with warnings.catch_warnings(record=True, action="always", category=mf.MoframeWarning) as said:
        front = mf.solve(problem, points=2)
    if front.partial:
        raise KeyboardInterrupt
    notes += [str(warning.message) for warning in said or ()]
    weights = front.points.weights[0]
    return float(weights[1] / weights[0]) if weights[0] else 0.0
