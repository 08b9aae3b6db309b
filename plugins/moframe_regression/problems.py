"""Minimize the loss Σ|Ax − b|^p and the penalty Σ|x|^q together."""

from __future__ import annotations

from functools import cached_property
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_regression.design import Design
from moframe_regression.kernel import Terms, linearize

if TYPE_CHECKING:
    import pandas as pd


class Regression(mf.Problem):
    """x is the intercept, if there is one, and then the coefficients, all in the data's units."""

    p: float = 2.0
    q: ClassVar[float]

    def __init__(
        self,
        *,
        A: ArrayLike | None = None,
        b: ArrayLike | None = None,
        data: str | PathLike[str] | pd.DataFrame | None = None,
        target: str | None = None,
        intercept: bool | None = None,
        standardize: bool | None = None,
    ) -> None:
        """Give arrays A and b, or a table and the name of its target column.

        A table has an intercept and a standardized penalty by default, and arrays have neither.
        """
        from_table = data is not None
        if A is not None and b is not None and data is None and target is None:
            names = None
        elif A is None and b is None and data is not None and target is not None:
            from moframe_regression.tables import read_table

            A, b, names = read_table(data, target)
        else:
            raise mf.InputError("A regression needs either A and b, or data and target.")
        self.intercept = from_table if intercept is None else bool(intercept)
        self.standardize = from_table if standardize is None else bool(standardize)
        self.design = Design(A, b, self.intercept, self.standardize)
        self.n_rows, self.n_predictors = self.design.A.shape
        names = names or [f"x{j}" for j in range(1, self.n_predictors + 1)]

        from moframe_regression.ends import null_model

        super().__init__(
            n_var=self.intercept + self.n_predictors,
            start=null_model(self.design, self.p),
            convex=True,
            objective_names=("loss", "penalty"),
            variable_names=["intercept"] * self.intercept + names,
        )

    def evaluate(self, X: mf.Array) -> mf.Array:
        levels, coefficients = self.design.split(np.asarray(X, dtype=float))
        terms = self._terms
        Y = np.column_stack([levels, coefficients]) if self.intercept else coefficients
        loss = (np.abs(Y @ terms.columns - terms.target) ** self.p).sum(axis=1)
        penalty = (np.abs(coefficients * self.design.scales) ** self.q).sum(axis=1)
        return np.column_stack([loss, penalty])

    def jacobian(self, x: mf.Array) -> mf.Array:
        x = np.array(x, dtype=float).reshape(self.n_var)  # the kernel checks no bounds
        jacobian = np.empty((2, self.n_var))
        function, data = self.kernel()
        function(data, x, np.empty(2), jacobian)
        return jacobian

    def kernel(self) -> mf.Kernel:
        return mf.Kernel(linearize, tuple(self._terms))

    def end_point(self, objective: int) -> mf.Array:
        return (self.start if objective else self._best_fit).copy()

    def curvature(self, objective: int) -> mf.Array | None:
        if (self.p, self.q)[objective] != 2:
            return None
        return np.diag(self._terms.scales) if objective else self._factor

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
        if not distances.all():
            return None
        cylinders = [self._factor / distances[0], np.diag(self._terms.scales) / distances[1]]
        R = np.linalg.qr(np.vstack(cylinders), mode="r")
        return np.asarray(np.sqrt(2) * np.linalg.inv(R))

    @cached_property
    def variable_scales(self) -> mf.Array:
        """The change in each variable that alone moves the fit by as much as the target varies."""
        design = self.design
        spread = np.linalg.norm(design.b) or 1.0
        return np.concatenate([[spread / self.n_rows**0.5] * self.intercept, spread / design.norms])

    @cached_property
    def value_scales(self) -> mf.Array:
        steps = self.variable_scales[self.intercept :] * self.design.scales
        loss = self.evaluate(self.start[None])[0, 0]
        return np.array([loss or 1.0, steps.min() ** self.q])

    @cached_property
    def _best_fit(self) -> mf.Array:
        from moframe_regression.ends import best_fit

        return best_fit(self.design, self.p, self.q)

    @cached_property
    def _terms(self) -> Terms:
        design = self.design
        rows = self._squares if self.p == 2 else self._rows
        shift, scales = np.pad([design.means, design.scales], ((0, 0), (int(self.intercept), 0)))
        columns, target = np.ascontiguousarray(rows[:, :-1].T), rows[:, -1].copy()
        return Terms(columns, target, shift, scales, float(design.target_mean), self.p, self.q)

    @property
    def _rows(self) -> mf.Array:
        """[1 A b], without the ones if there is no intercept."""
        ones = np.ones((self.n_rows, int(self.intercept)))
        return np.column_stack([ones, self.design.A, self.design.b])

    @cached_property
    def _squares(self) -> mf.Array:
        """A few rows with the same sums of squares as `_rows`."""
        return np.asarray(np.linalg.qr(self._rows, mode="r"))

    @cached_property
    def _factor(self) -> mf.Array:
        """C such that a step s in x moves the fitted values by ‖Cs‖."""
        R = self._squares[:, :-1]
        return R + np.outer(R[:, 0], self._terms.shift)


class Ridge(Regression):
    """Least squares against the sum of squared coefficients."""

    q = 2.0


class Lasso(Regression):
    """Least squares against the sum of absolute coefficients."""

    q = 1.0


class LMPL1(Regression):
    """Least moduli to the power p, 1 <= p <= 2, against the sum of absolute coefficients."""

    q = 1.0

    def __init__(
        self,
        *,
        A: ArrayLike | None = None,
        b: ArrayLike | None = None,
        data: str | PathLike[str] | pd.DataFrame | None = None,
        target: str | None = None,
        p: float = 1.0,
        intercept: bool | None = None,
        standardize: bool | None = None,
    ) -> None:
        if not (isinstance(p, Real) and 1 <= p <= 2):
            raise mf.InputError(f"p must be between 1 and 2, not {p!r}.")
        self.p = float(p)
        super().__init__(
            A=A, b=b, data=data, target=target, intercept=intercept, standardize=standardize
        )
