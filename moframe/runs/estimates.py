"""What the true values of a noisy problem probably are, by a Gaussian process for each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.tolerances import below_first_jump, strictly_feasible
from moframe.runs.replicates import Replicates
from moframe.support.covariance import Sample
from moframe.support.gaussian_process import GaussianProcess, Kernel
from moframe.support.inputs import Array
from moframe.support.threads import single_threaded

CONFIDENCE, MARGIN = 0.95, 2.0
"""A limit is kept by so many standard errors. 1.64 would do for a design that was not picked."""
FEWEST_MODELLED = 8  # designs; fewer have their plain means
FENCE = 3.0  # interquartile ranges above the upper quartile, from where a value is compressed
FARTHEST = 50.0  # such ranges beyond that, from where a model only knows that a value is bad
FIRST = 100  # designs, whose extent stands in for a missing bound


class Estimates:
    """The distinct designs `X` of a run, with their estimated `values` and standard `errors`.

    A value that repeats exactly is taken as it is. One that a design has never given is NaN.
    `earlier` ones of the same run lend their kernels, which saves most of the time.
    """

    margin = MARGIN

    def __init__(
        self, problem: Problem, replicates: Replicates, earlier: "Estimates | None" = None
    ) -> None:
        self.problem, self.replicates, self.X = problem, replicates, replicates.X
        self._lent: dict[int, _Value] = dict(earlier._values) if earlier else {}
        self._values: dict[int, _Value] = {}
        self._U = self._inputs(self.X)

    @property
    def values(self) -> Array:
        return self._at_designs[0]

    @property
    def errors(self) -> Array:
        return self._at_designs[1]

    @cached_property
    def cautious(self) -> Array:
        """`values`, with each constraint's worse by `margin` standard errors."""
        is_constraint = np.arange(self.problem.n_values) >= self.problem.n_obj
        return np.where(is_constraint, self.values + MARGIN * self.errors, self.values)

    @cached_property
    def feasible(self) -> NDArray[np.bool_]:
        """Whether each is a design that has given all values, and keeps its limits by `margin`."""
        return strictly_feasible(self.problem, self.X, self.cautious)

    @cached_property
    def leaders(self) -> NDArray[np.intp]:
        """The feasible rows that no other one dominates."""
        from moocore import is_nondominated

        rows = np.flatnonzero(self.feasible)
        return rows[is_nondominated(self.values[rows, : self.problem.n_obj])] if len(rows) else rows

    def predict(self, X: Array) -> tuple[Array, Array]:
        """The values at new designs, and their standard errors."""
        U = self._inputs(X)
        return _columns([self._value(j).predict(U) for j in range(self.problem.n_values)])

    def chance_to_work(self, X: Array) -> Array:
        """That a call at each of these designs gives all values."""
        if self._failures is None:
            return np.ones(len(X))
        return np.asarray(np.clip(1 - self._failures.predict(self._inputs(X))[0], 0, 1))

    def misfits(self, column: int) -> Array:
        """The error with which the other designs predict a value of each."""
        return self._value(column).misfits

    @cached_property
    def _at_designs(self) -> tuple[Array, Array]:
        values = map(self._value, range(self.problem.n_values))
        means, errors = _columns([(value.means, value.errors) for value in values])
        return np.clip(means, *self._signs_kept()), errors

    def _signs_kept(self) -> tuple[Array, Array]:
        """Bounds by which an output has no estimate with a sign that none of its calls has had."""
        problem, told = self.problem, self.replicates
        zeros = np.zeros(problem.n_values)
        # Where the limit itself is 0, such a bound would decide whether it is kept.
        zeros[problem.n_obj :] = [
            -sign * limit or np.nan for _, sign, limit in problem.constraint_columns
        ]
        low = np.where(told.least >= zeros, zeros, -np.inf)
        return low, np.where(told.greatest <= zeros, zeros, np.inf)

    @cached_property
    def _failures(self) -> "_Value | None":
        calls = self.replicates.calls
        rates = 1 - self.replicates.counts.min(axis=1) / calls
        sample = Sample(self._U, rates, calls.astype(float), calls * rates * (1 - rates))
        return self._modelled(-1, sample, exact=False) if rates.any() else None

    def _value(self, j: int) -> "_Value":
        if j not in self._values:
            told = self.replicates
            sample = Sample(self._U, told.means[:, j], told.counts[:, j], told.squares[:, j])
            self._modelled(j, sample, bool(told.exact[j]))
        return self._values[j]

    def _modelled(self, j: int, sample: Sample, exact: bool) -> "_Value":
        with np.errstate(all="ignore"), single_threaded():
            self._values[j] = _Value(sample, exact, self._lent.pop(j, None))
        return self._values[j]

    def _inputs(self, X: Array) -> Array:
        """Each spans about 0 to 1. A choice without an order has one for each option."""
        problem = self.problem
        rows = np.vstack([problem.lower, problem.upper, self.X[:FIRST], X])
        with np.errstate(all="ignore"):
            rows[:, list(problem.log_scaled)] = np.log(rows[:, list(problem.log_scaled)])
        for j, order in problem.choice_orders.items():
            rows[2:, j] = np.argsort(order).take(rows[2:, j].astype(int), mode="clip")
        first, own = np.split(rows[2:], [len(rows) - 2 - len(X)])
        low = np.where(np.isfinite(rows[0]), rows[0], first.min(axis=0, initial=np.inf))
        high = np.where(np.isfinite(rows[1]), rows[1], first.max(axis=0, initial=-np.inf))
        U = np.clip(np.nan_to_num((own - low) / np.where(high > low, high - low, 1)), -1e3, 1e3)
        unordered = sorted(problem.choice_labels.keys() - problem.choice_orders.keys())
        options = (X[:, [j]] == np.arange(len(problem.choice_labels[j])) for j in unordered)
        return np.hstack([np.delete(U, unordered, axis=1), *(0.25 + 0.5 * o for o in options)])


class _Value:
    """One column. A penalty or a pole would flatten the rest, so the model has its logarithm."""

    _fence: float
    _unit: float

    def __init__(self, sample: Sample, exact: bool, earlier: "_Value | None") -> None:
        measured = np.isfinite(sample.means)
        self.means, self.misfits = sample.means.copy(), np.full(len(measured), np.inf)
        self.errors = np.where(measured, 0.0, np.nan)
        self._process: GaussianProcess | None = None
        sample, self._exact = sample.rows(measured), exact
        self._level = float(np.mean(sample.means)) if measured.any() else 0.0
        self._deviation = float(np.std(sample.means)) if measured.any() else 1.0
        if len(sample.U) < FEWEST_MODELLED or not self._deviation:
            # Without repeats, all that sets the designs apart may be noise.
            repeats = (sample.counts - 1).sum()
            noise = np.sqrt(sample.squares.sum() / repeats) if repeats else self._deviation
            self.errors[measured] = noise / np.sqrt(sample.counts)
            self._deviation = max(noise, self._deviation)
            self.misfits[measured] = sample.means - self._level
            return
        lent = earlier if earlier and earlier._process and earlier._exact == exact else None
        self._fence, self._unit = (lent._fence, lent._unit) if lent else _fence(sample.means)
        excess = np.clip((sample.means - self._fence) / self._unit, 0, FARTHEST)
        compressed = np.minimum(sample.means, self._fence) + self._unit * np.log1p(excess)
        plain, squares = sample, sample.squares / (1 + excess) ** 2
        sample = sample._replace(means=compressed, squares=squares * (excess < FARTHEST))
        self._kernel: Kernel = lent._kernel if lent else Kernel.fitted(sample, exact)
        self._process = process = GaussianProcess(sample, self._kernel)
        self.misfits[measured] = process.left_out
        if not exact:
            means, errors = self._expanded(process.means, process.errors)
            means = np.where(excess < FARTHEST, means, plain.means)
            self.means[measured], self.errors[measured] = _unless_refuted(means, errors, plain)

    def predict(self, U: Array) -> tuple[Array, Array]:
        if self._process is None:
            return np.full(len(U), self._level), np.full(len(U), self._deviation)
        return self._expanded(*self._process.predict(U))

    def _expanded(self, means: Array, errors: Array) -> tuple[Array, Array]:
        slopes = np.exp(np.clip((means - self._fence) / self._unit, 0, 200))
        return np.minimum(means, self._fence) + self._unit * (slopes - 1), errors * slopes


def _unless_refuted(means: Array, errors: Array, plain: Sample) -> tuple[Array, Array]:
    """A model's estimates, but a design's own mean where the model is clearly no help."""
    repeats = (plain.counts - 1).sum()
    if repeats == 0:  # then what the model has taken for noise may as well be the function
        return means, np.hypot(errors, (means - plain.means) / MARGIN)
    if repeats < 3:
        return means, errors
    own = np.sqrt(plain.squares.sum() / repeats / plain.counts)
    most = own * (1 + 4 / np.sqrt(repeats))  # a scatter from a few repeats may be far too low
    refuted = (own > 0) & ((errors > most) | (np.abs(means - plain.means) > 3 * most))
    return np.where(refuted, plain.means, means), np.where(refuted, most, errors)


def _fence(values: Array) -> tuple[float, float]:
    """From where values are compressed, and the unit of their logarithm."""
    values = below_first_jump(values)
    low, high = np.quantile(values, [0.25, 0.75])
    unit = float(high - low) or float(np.ptp(values))
    return float(high + FENCE * unit), unit


def _columns(pairs: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    means, errors = zip(*pairs, strict=True)
    return np.column_stack(means), np.column_stack(errors)
