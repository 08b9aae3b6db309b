"""The models to choose among: the front at a geometric ladder of λ, from the simplest down."""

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

    @property
    def coefficients(self) -> mf.Array:
        return self.front.points.x[:, self.problem.intercept :]

    @cached_property
    def variables(self) -> NDArray[np.intp]:
        starts = np.cumsum([0, *filter(None, self.widths)])[:-1]
        return np.asarray(np.logical_or.reduceat(self.coefficients != 0, starts, 1).sum(axis=1))

    @cached_property
    def freedom(self) -> mf.Array:
        """The number of nonzero coefficients, or for Ridge the trace of the hat matrix."""
        system, intercept = self.problem.system, self.problem.intercept
        if system.q == 1:
            return np.asarray(intercept + np.count_nonzero(self.coefficients, axis=1), float)
        if isinstance(system.matrix, Sparse):
            return np.full(len(self.lambdas), np.nan)
        scaled = system.matrix.array[:, intercept:] / system.scales[intercept:]
        squares = np.linalg.svdvals(scaled) ** 2
        squares = squares[squares > 1e-26 * squares[0]]
        return np.asarray(intercept + (squares / (squares + self.lambdas[:, None])).sum(axis=1))

    def criterion(self, price: float) -> mf.Array:
        """−2·log-likelihood + price·freedom, for errors of density ∝ exp(−|r/σ|^p), σ fitted.

        The likelihood grows without bound as a model nears interpolation. So one that spends over
        half of the rows is ruled out.
        """
        n, loss = self.problem.n_rows, self.front.points.f[:, 0]
        loss = np.maximum(loss, max(1e-24 * loss[0], 1e-300))  # the rest is rounding
        value = 2 * n / self.problem.p * np.log(loss / n) + price * self.freedom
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


def ladder(problem: Regression) -> mf.Array:
    """From the null model to where the best fit is all but reached, with the knee's λ and 0.

    A fixed ratio of λ would stop far short of the best model on nearly dependent columns, so a
    pilot solve at each power of ten finds the two ends.
    """
    system, top = problem.system, problem.system.largest_lambda(problem.system.null_model)
    if top == 0:
        return np.zeros(1)
    if isinstance(system.matrix, Sparse):  # its best fit is out of reach
        m, n = system.matrix.shape
        return np.geomspace(top, top * (1e-10 if system.q == 2 else 1e-2 if n > m else 1e-4), RUNGS)

    decades = top * 0.1 ** np.arange(DECADES if system.q == 2 else DECADES // 2)
    loss, penalty = solve_at(problem, np.append(decades, 0)).points.f.T
    gain, excess = system.null_loss - loss[-1], loss - loss[-1]
    if not (gain > 0 and penalty[-1] > 0):
        return np.array([top, 0])
    interpolates = loss[-1] < 1e-12 * system.null_loss
    reached = (penalty >= 0.999 * penalty[-1]) & (interpolates | (excess <= 1e-5 * loss[-1]))
    last = max(min(int(reached.argmax()), len(decades) - 1), 1)
    first = int(np.sum(excess[1:last] >= 0.999 * gain)) if system.q == 2 else 0
    rungs = np.geomspace(decades[first], decades[last], RUNGS - 2)
    return np.union1d(rungs, [gain / penalty[-1], 0])[::-1]
