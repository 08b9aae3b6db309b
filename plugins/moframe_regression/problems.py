"""Minimize the loss Σ|Ax − b|^p and the penalty Σ|x|^q together."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_regression.compression import Compressed
from moframe_regression.design import Design, Form
from moframe_regression.duality import lower_bounds
from moframe_regression.kernel import Terms, linearize

BATCH = 2**20  # residuals that are held at a time


class Regression(mf.Problem):
    """x is the intercept, if there is one, and then the coefficients, all in the data's units."""

    p: float = 2.0
    q: ClassVar[float]

    def __init__(
        self,
        *,
        A: Any = None,
        b: ArrayLike | None = None,
        data: object = None,
        target: str | None = None,
        names: Sequence[str] | None = None,
        intercept: bool | None = None,
        standardize: bool | None = None,
        row_weights: ArrayLike | None = None,
        penalty_factors: ArrayLike | None = None,
    ) -> None:
        """Give a dense or sparse A and b, or a table and the name of its target column.

        A table has an intercept and a standardized penalty by default, and arrays have neither.
        """
        for name, flag in {"intercept": intercept, "standardize": standardize}.items():
            if flag not in (None, True, False):
                raise mf.InputError(f"{name} must be True or False, not {flag!r}.")
        self.intercept = data is not None if intercept is None else bool(intercept)
        self.standardize = data is not None if standardize is None else bool(standardize)
        if data is not None and A is None and b is None:
            A, b, row_weights, names = _from_table(data, target, row_weights, self.p)
        elif A is None or (b is None) != isinstance(A, Compressed) or data is not None or target:
            raise mf.InputError("A regression needs either A and b, or data and target.")

        form = Form(self.p, self.q, self.intercept, self.standardize, penalty_factors)
        if b is not None:
            self.design = Design.of_rows(A, b, row_weights, form)
        elif self.p == 2 and row_weights is None:
            self.design = Design.of_compressed(A, form)
        else:
            raise mf.InputError("Compressed rows serve only p = 2, and carry their own weights.")
        self.system = self.design.system
        self.n_rows, self.n_predictors = self.design.shape
        if self.intercept:
            names = ["intercept", *(names or (f"x{j + 1}" for j in range(self.n_predictors)))]

        super().__init__(
            n_var=self.intercept + self.n_predictors,
            start=self.design.to_user(self.system.null_model),
            convex=True,
            objective_names=("loss", "penalty"),
            variable_names=names,
        )

    def evaluate(self, X: mf.Array) -> mf.Array:
        system, F = self.system, np.empty((len(X), 2))
        for rows, Y in self._batches(X):
            F[rows, 0] = system.loss(system.residuals(Y)) + system.floor
            F[rows, 1] = system.penalty(Y)
        return F

    def jacobian(self, x: mf.Array) -> mf.Array:
        system, p, q = self.system, self.p, self.q
        y = self.design.to_system(np.asarray(x, dtype=float))
        r = system.residuals(y[None])[0]
        slopes = system.matrix.correlate(-p * np.sign(r) * np.abs(r) ** (p - 1))
        penalty_slopes = q * system.scales**q * np.sign(y) * np.abs(y) ** (q - 1)
        return np.array([slopes + slopes[0] * self.design.shift, penalty_slopes])

    def kernel(self) -> mf.Kernel:
        return mf.Kernel(linearize, tuple(self._terms))

    def end_point(self, objective: int) -> mf.Array:
        return (self.start if objective else self._best_fit).copy()

    def lower_bounds(
        self,
        weights: mf.Array,
        caps: mf.Array,
        X: mf.Array,
        F: mf.Array,
        certificates: mf.Array | None,
    ) -> mf.Array:
        """A certificate is the slope of the loss at each row of the system."""
        planes, fits = np.empty((len(X), 3)), weights[:, 0] > 0
        with np.errstate(over="ignore"):
            lambdas = np.minimum(weights[:, 1] / np.where(fits, weights[:, 0], np.inf), 1e308)
        for rows, Y in self._batches(X):
            theta = None if certificates is None else certificates[rows]
            sizes = np.abs(X[rows]) @ self.design.norms
            planes[rows] = lower_bounds(self.system, lambdas[rows], caps[rows, 1], Y, sizes, theta)
        planes *= weights[:, :1]
        np.copyto(planes[:, 1], weights[:, 1], where=~fits)  # the penalty is never negative
        return planes

    def box(self) -> tuple[mf.Array, mf.Array]:
        """No Pareto point has more penalty than the best fit, nor more loss than the null model."""
        system, most_penalty = self.system, self.evaluate(self._best_fit[None])[0, 1]
        paid, reach = system.scales > 0, np.zeros(self.n_var)
        reach[paid] = most_penalty ** (1 / self.q) / system.scales[paid]
        if len(system.free):  # they undo at most what the others and two residuals add to the fit
            _, singular, Vt = system.free_spectrum
            added = np.linalg.norm(reach * system.lengths, np.inf if self.q == 1 else 2)
            gains = np.linalg.norm(Vt.T / singular, axis=1) / system.noise[system.free]
            reach[system.free] = gains * (added + 2 * system.null_loss ** (1 / self.p))
        reach[0] += np.abs(self.design.shift) @ reach
        return self.start - reach, self.start + reach

    @property
    def value_sizes(self) -> mf.Array:
        """The null model's loss, unless the free columns fit so well that it is only rounding."""
        system = self.system
        floor = system.loss(1e-6 * system.target) if len(system.free) > self.intercept else 0
        constant = system.loss(1e-6 * self.start[0] * system.lengths[:1])
        return np.array([system.null_loss + floor or constant, 0.0])

    def curvature(self, objective: int) -> mf.Array | None:
        if (self.p, self.q)[objective] != 2:
            return None
        return np.diag(self.system.scales) if objective else self._factor

    def region(self, subproblem: mf.Subproblem, x: mf.Array) -> mf.Array | None:
        """No minimizer is worse than x, which limits its loss, and its penalty too.

        So its fitted values and its scaled coefficients are each within a known distance of x's,
        because ‖·‖₂ <= ‖·‖ₚ for p <= 2. One ellipsoid holds both of these cylinders' intersection.
        """
        f, null, fit = self.evaluate(np.array([x, self.start, self._best_fit]))
        W, room = subproblem.W, subproblem.scalarize(f) - subproblem.c[:, None]
        limits = np.divide(room, W, out=np.full(W.shape, np.inf), where=W > 0).min(axis=0)
        limits = np.minimum.reduce([limits, subproblem.caps, [null[0], fit[1]]])
        roots = 1 / np.array([self.p, self.q])
        distances = np.maximum(limits, 0) ** roots + f**roots
        if not distances.all() or len(self.system.free_span) < len(self.system.free):
            return None
        cylinders = [self._factor / distances[0], np.diag(self.system.scales) / distances[1]]
        R = np.linalg.qr(np.vstack(cylinders), mode="r")
        return np.asarray(np.sqrt(2) * np.linalg.inv(R))

    @cached_property
    def start_values(self) -> mf.Array:
        return np.array([self.system.null_loss, 0.0])

    @cached_property
    def variable_scales(self) -> mf.Array:
        """The change in each variable that alone moves the fit by as much as the target varies."""
        system = self.system
        spread = np.sqrt(system.target @ system.target + system.floor) or 1.0
        return np.asarray(spread / self.design.norms)

    def _batches(self, X: mf.Array) -> Iterator[tuple[slice, mf.Array]]:
        """Rows of X in the system's variables, few enough that their residuals stay small."""
        step = 1 + BATCH // len(self.system.target)
        for first in range(0, len(X), step):
            rows = slice(first, first + step)
            yield rows, self.design.to_system(np.asarray(X[rows], dtype=float))

    @cached_property
    def _best_fit(self) -> mf.Array:
        from moframe_regression.ends import best_fit

        return self.design.to_user(best_fit(self.system))

    @cached_property
    def _terms(self) -> Terms:
        design, system = self.design, self.system
        return Terms(
            system.matrix.columns(), system.target, system.floor, design.shift, system.scales,
            design.target_shift, self.p, self.q,
        )  # fmt: skip

    @cached_property
    def _factor(self) -> mf.Array:
        """C such that a step s in x moves the fitted values by ‖Cs‖."""
        R = np.asarray(np.linalg.qr(self._terms.columns.T, mode="r"))
        return np.asarray(R + np.outer(R[:, 0], self.design.shift))


def _from_table(
    data: object, target: str | None, row_weights: ArrayLike | None, p: float
) -> tuple[Any, mf.Array | None, ArrayLike | None, list[str]]:
    """A, b, the rows' weights and the predictors' names. Tall rows are compressed as they come."""
    from moframe_tables import as_table

    table = as_table(data, target)
    if p == 2 and row_weights is None and table.n_rows > len(table.terms):
        table.require_room(len(table.terms))
        rows = table.gather(
            lambda block: Compressed.of(*block[:3]), lambda *two: Compressed.join(two)
        )
        return rows, None, None, table.terms
    A, b, weights, *_ = table.whole()
    if weights is not None and row_weights is not None:
        raise mf.InputError("The table has a column of weights, so it takes no row_weights.")
    return A, b, row_weights if weights is None else weights, table.terms


_OPTIONS = list(inspect.signature(Regression).parameters)


class Ridge(Regression):
    """Least squares against the sum of squared coefficients."""

    q = 2.0


class Lasso(Regression):
    """Least squares against the sum of absolute coefficients."""

    q = 1.0


class LMPL1(Regression):
    """Least moduli to the power p, 1 <= p <= 2, against the sum of absolute coefficients."""

    q = 1.0

    def __init__(self, *, p: float = 1.0, **options: Any) -> None:
        if not (isinstance(p, Real) and 1 <= p <= 2):
            raise mf.InputError(f"p must be between 1 and 2, not {p!r}.")
        known = ["p", *_OPTIONS]
        if unknown := [name for name in options if name not in known]:
            raise mf.InputError(mf.unknown_name("lmp-l1 option", unknown[0], known))
        self.p = float(p)
        super().__init__(**options)
