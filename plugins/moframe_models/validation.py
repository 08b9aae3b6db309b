"""Held-out errors of the candidates. Means, scales and coefficients are learnt inside each fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import moframe as mf
from moframe_models.candidates import solve_at
from moframe_models.data import Data
from moframe_models.folds import Mask
from moframe_models.recipes import Recipe
from moframe_models.samples import Parts
from moframe_regression import Loss, Regression, Squared


@dataclass(frozen=True, eq=False)
class Validation:
    errors: mf.Array
    """A row for each fold and a column for each candidate."""
    null_errors: mf.Array
    """Of the model without predictors, in each fold."""
    weights: mf.Array
    """Of each fold's held-out rows."""
    loss: Loss

    @property
    def score(self) -> str:
        return self.loss.score

    @property
    def mean(self) -> mf.Array:
        return self._average(self.errors)

    @property
    def explained(self) -> mf.Array:
        """The share of the null model's error that each candidate avoids: for squares, R²."""
        null = self._average(self.null_errors[:, None])[0]
        return 1 - self.mean / (null if null > 0 else np.nan)

    @property
    def standard_error(self) -> mf.Array:
        return self._standard_error(self.errors)

    def margin(self, best: int) -> mf.Array:
        """By how much each candidate may trail the best under the one-standard-error rule."""
        if self.loss.degree and not isinstance(self.loss, Squared):  # it expects outliers
            return self.paired_error(best)
        return np.full(self.errors.shape[1], self.standard_error[best])

    def paired_error(self, best: int) -> mf.Array:
        """The standard error of each candidate's differences from the best.

        An outlier adds about the same large error to every model in its fold. That widens the plain
        standard error until it takes in the null model, but cancels in the differences.
        """
        return self._standard_error(self.errors - self.errors[:, [best]])

    def _standard_error(self, errors: mf.Array) -> mf.Array:
        variance = self._average((errors - self._average(errors)) ** 2)
        return np.sqrt(variance / (len(errors) - 1 if len(errors) > 1 else np.nan))

    def _average(self, values: mf.Array) -> mf.Array:
        if len(values) == 0:
            return np.full(values.shape[1], np.nan)
        return np.asarray(self.weights @ values / self.weights.sum())


def validate(
    recipe: Recipe, data: Data, lambdas: mf.Array, each: Callable[..., Iterator[mf.Array]],
    advance: Callable[[], None] = lambda: None,
) -> Validation:  # fmt: skip
    """`each` is a parallel `map`, and `advance` is called after each fold."""
    folds = data.folds
    errors = np.empty((len(folds.test), len(lambdas) + 1))
    on_fold = partial(held_out_errors, recipe.pose, data, lambdas)
    for k, row in enumerate(each(on_fold, folds.train, folds.test)):
        errors[k] = row
        advance()
    sizes = folds.test @ data.sample.part_weights
    return Validation(errors[:, :-1], errors[:, -1], sizes, recipe.loss)


def held_out_errors(
    pose: Callable[..., Regression], data: Data, lambdas: mf.Array, train: Mask, test: Mask
) -> mf.Array:
    """One fold's, and last that of the model without predictors."""
    sample, problem, X = fold_models(pose, data, lambdas, train)
    X = np.vstack([X, problem.start * (np.arange(problem.n_var) < problem.intercept)])
    if len(problem.system.free) > problem.intercept:
        X[-1, 0] = _constant(pose, sample, train) if problem.intercept else 0.0
    return sample.errors(test, *split_intercepts(problem, X), problem.loss)


def fold_models(
    pose: Callable[..., Regression], data: Data, lambdas: mf.Array, train: Mask
) -> tuple[Parts, Regression, mf.Array]:
    """λ stands beside a sum over rows, so it shrinks with the fold's share of them."""
    sample = data.learnt(train)
    weights, problem = sample.part_weights, pose(**sample.arguments(train))
    return (
        sample,
        problem,
        solve_at(problem, lambdas * (weights[train].sum() / weights.sum())).points.x,
    )


def split_intercepts(problem: Regression, X: mf.Array) -> tuple[mf.Array, mf.Array]:
    return X[:, 0] if problem.intercept else np.zeros(len(X)), X[:, problem.intercept :]


def _constant(pose: Callable[..., Regression], sample: Parts, train: Mask) -> float:
    return float(pose(**sample.arguments(train), penalty_factors=None).start[0])
