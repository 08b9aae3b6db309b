"""Held-out errors of the candidates. Means, scales and coefficients are learnt inside each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

import moframe as mf
from moframe_models.candidates import unproved
from moframe_models.data import Data
from moframe_models.folds import Mask
from moframe_models.recipes import Recipe
from moframe_models.samples import Parts
from moframe_paths import JointPath, Lanes
from moframe_regression import Loss, Regression, Sparse, Squared

MOST_LANES = 32  # folds
MOST_KEPT = 3 * 10**7  # entries of all folds, if they are to stay in memory between stretches
LAST = 6  # candidates, among which the least error is too near the end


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

    @property
    def still_falls(self) -> bool:
        """Whether models beyond the last would be better, by more than a trifle."""
        if len(self.errors) == 0 or not np.isfinite(mean := self.mean).all():
            return False
        null = self._average(self.null_errors[:, None])[0]
        perfect = 1e-12 * null if self.loss.is_attained else 1e-3 * min(null, 1)
        return bool(perfect < mean[-LAST:].min() < 0.9999 * mean[:-LAST].min(initial=np.inf))

    @property
    def has_risen(self) -> bool:
        """Whether the last model is clearly worse than an earlier one, or long past the best."""
        if len(self.errors) < 2 or not np.isfinite(mean := self.mean).all():
            return True
        best = int(mean.argmin())
        is_worse = mean[-1] > mean[best] + 2 * self.paired_error(best)[-1]
        return best < len(mean) - (LAST if is_worse else 3 * LAST)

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
        with np.errstate(over="ignore"):  # one typo can make a count's predicted mean astronomical
            variance = self._average((errors - self._average(errors)) ** 2)
        return np.sqrt(variance / (len(errors) - 1 if len(errors) > 1 else np.nan))

    def _average(self, values: mf.Array) -> mf.Array:
        if len(values) == 0:
            return np.full(values.shape[1], np.nan)
        return np.asarray(self.weights @ values / self.weights.sum())


class Validator:
    """It follows the folds down a ladder of λ, which may come in several stretches.

    Where Newton's method solves the problem, all folds and the whole data go together.
    """

    def __init__(
        self, recipe: Recipe, data: Data, problem: Regression,
        each: Callable[..., Iterator[Any]] = map, progress: Callable[[float], None] | None = None,
    ) -> None:  # fmt: skip
        """`each` is a parallel `map`. `progress` gets the share of a stretch that is done."""
        self._recipe, self.data, self.problem = recipe, data, problem
        self._each = each
        self._progress = progress or (lambda _: None)
        self._kept: dict[int, Callable[[mf.Array], mf.Array]] = {}
        self._joint: JointPath | None = None
        self._wholes: list[tuple[mf.Array, mf.Array]] = []
        self._errors = np.empty((len(data.folds.test), 0))
        self.lambdas = np.empty(0)
        self.size = 0
        """The number of nonzero coefficients in the last model of the largest fold."""
        sizes = data.folds.train @ data.sample.part_weights
        self._largest = int(sizes.argmax()) if len(sizes) else 0
        matrix = problem.system.matrix
        entries = matrix.entries.nnz if isinstance(matrix, Sparse) else matrix.array.size
        self._keeps = entries * len(data.folds.test) <= MOST_KEPT

    @property
    def resumes(self) -> bool:
        """Whether a further stretch starts where the last ended, and not from the null model."""
        return self._keeps or self._lanes is not None

    def extend(self, lambdas: mf.Array, closely: bool = False) -> Validation:
        """The errors of all models so far. `closely` says that λ falls in small steps."""
        data, folds = self.data, self.data.folds
        if len(self.lambdas) == 0 and closely and self._lanes:
            self._joint = JointPath(self.problem.system, self._lanes, self.problem.standardize)
        X = self._follow(lambdas)
        errors = np.empty((len(folds.test), len(lambdas)))
        for k, row in enumerate(self._each(partial(self._held_out, lambdas), count(), X)):
            errors[k] = row
            if not self._joint:
                self._progress((k + 1) / len(errors))
        self.lambdas = np.append(self.lambdas, lambdas)
        self._errors = np.hstack([self._errors, errors])
        sizes = folds.test @ data.sample.part_weights
        return Validation(self._errors, self._null_errors, sizes, self._recipe.loss)

    @property
    def whole(self) -> mf.Solutions | None:
        """The models of all rows, if they came with the folds'. That of λ = 0 may have ties."""
        if not self._wholes:
            return None
        Y, thetas = map(np.array, zip(*self._wholes, strict=True))
        Y[self.lambdas == 0] = np.nan
        return mf.Solutions(Y, thetas if self.problem.loss.degree is None else None)

    def _follow(self, lambdas: mf.Array) -> Sequence[mf.Array | None]:
        if self._joint is None:
            return [None] * len(self._errors)
        Y = np.empty((1 + len(self._errors), len(lambdas), self.problem.n_var))
        for i, lam in enumerate(lambdas.tolist()):
            Y[:, i], dual = self._joint.at(lam)
            self._wholes.append((Y[0, i].copy(), dual))
            self._progress((i + 1) / len(lambdas))
        return list(map(self.problem.design.to_user, Y[1:]))

    def _held_out(self, lambdas: mf.Array, k: int, X: mf.Array | None) -> mf.Array:
        """The errors of fold k. It solves whatever X lacks."""
        problem, folds = self.problem, self.data.folds
        sample = self.data.learnt(folds.train[k])
        X = np.full((len(lambdas), problem.n_var), np.nan) if X is None else X
        if (lacking := np.isnan(X[:, 0])).any():
            trace = self._kept.get(k) or fold_path(self._recipe, sample, folds.train[k])
            if self._keeps:
                self._kept[k] = trace
            X[lacking] = trace(lambdas[lacking])
        if k == self._largest:
            self.size = int(np.count_nonzero(X[-1]))
        X = self.data.with_unseen_levels(folds.train[k], X)
        return sample.errors(folds.test[k], *split_intercepts(problem, X), problem.loss)

    @cached_property
    def _lanes(self) -> Lanes | None:
        problem, data, system = self.problem, self.data, self.problem.system
        if system.p == 2:  # without both penalties or limits, the exact paths are faster
            suits = system.q is None or system.limits is not None
        else:
            suits = system.loss.degree is None and system.has_curvature
        is_large = isinstance(system.matrix, Sparse) and system.matrix.is_large
        if not (suits and system.penalty.mix and problem.intercept) or is_large or data.has_gaps:
            return None
        if not 0 < len(data.folds.train) <= MOST_LANES:
            return None
        trains = np.vstack([data.folds.everything, data.folds.train])
        return data.sample.lanes(trains, problem.design)

    @cached_property
    def _null_errors(self) -> mf.Array:
        """Of each fold's best constant."""
        problem, folds = self.problem, self.data.folds
        sample = self.data.learnt(folds.everything)
        errors, nothing = [], np.zeros((1, problem.n_predictors))
        for train, test in zip(folds.train, folds.test, strict=True):
            constant = sample.constant(train, problem.loss) if problem.intercept else 0.0
            errors.append(sample.errors(test, np.array([constant]), nothing, problem.loss)[0])
        return np.array(errors)


def fold_path(recipe: Recipe, sample: Parts, train: Mask) -> Callable[[mf.Array], mf.Array]:
    """From λ to a fold's x. λ stands beside a sum over rows, so it shrinks with their weight."""
    weights = sample.part_weights
    trace = unproved(recipe.pose(**sample.arguments(train)))
    return lambda lambdas: trace(lambdas * (weights[train].sum() / weights.sum()))


def split_intercepts(problem: Regression, X: mf.Array) -> tuple[mf.Array, mf.Array]:
    return X[:, 0] if problem.intercept else np.zeros(len(X)), X[:, problem.intercept :]
