"""A regression as a problem of two objectives, a loss and a penalty, and those with a name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

import moframe as mf
from moframe_regression.compression import Compressed
from moframe_regression.design import Design, Form
from moframe_regression.duality import Duality
from moframe_regression.kernel import Terms, linearize
from moframe_regression.losses.base import Loss
from moframe_regression.losses.power import Power
from moframe_regression.penalties.base import Penalty
from moframe_regression.penalties.elastic import Elastic
from moframe_regression.penalties.l1 import L1
from moframe_regression.penalties.l2 import L2
from moframe_regression.saturation import may_saturate, saturation
from moframe_regression.validation import loss_and_penalty

BATCH = 2**20  # residuals that are held at a time


class Regression(mf.Problem):
    """Any loss against any penalty.

    x is the intercept, if there is one, and then the coefficients, all in the data's units.
    """

    def __init__(
        self,
        *,
        loss: Loss | str = "squared",
        penalty: Penalty | str = "l1",
        A: Any = None,
        b: ArrayLike | None = None,
        data: object = None,
        target: str | None = None,
        names: Sequence[str] | None = None,
        intercept: bool | None = None,
        standardize: bool | None = None,
        row_weights: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        penalty_factors: ArrayLike | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        """Give a dense or sparse A and b, or a table and the name of its target column.

        A table has an intercept and a standardized penalty by default, and arrays have neither.
        `lower` and `upper` limit the coefficients. Other options go to a loss or a penalty that is
        given by name.
        """
        for name, flag in {"intercept": intercept, "standardize": standardize}.items():
            if flag not in (None, True, False):
                raise mf.InputError(f"{name} must be True or False, not {flag!r}.")
        if hasattr(self, "q"):
            raise mf.InputError("A regression has no power q; give it a Penalty as `penalty`.")
        self.loss, self.penalty = loss_and_penalty(loss, penalty, options, _OPTIONS)
        self.intercept = data is not None if intercept is None else bool(intercept)
        self.standardize = data is not None if standardize is None else bool(standardize)
        columns = list(getattr(A, "column_names", getattr(A, "columns", [])))
        if names is None and columns != list(range(len(columns))):
            names = list(map(str, columns))
        form = Form(
            self.loss, self.penalty, self.intercept, self.standardize, penalty_factors, lower,
            upper, names,
        )  # fmt: skip
        if data is not None and A is None and b is None:
            A, b, row_weights, offset, names = _from_table(data, target, row_weights, offset, form)
            form = form._replace(names=names)
        elif A is None or (b is None) != isinstance(A, Compressed) or data is not None or target:
            raise mf.InputError("A regression needs either A and b, or data and target.")

        if b is not None:
            self.design = Design.of_rows(A, b, row_weights, offset, form)
        elif form.least_squares and row_weights is None and offset is None:
            self.design = Design.of_compressed(A, form)
        else:
            raise mf.InputError(
                "Compressed rows serve only least squares, and carry their weights."
            )
        self.system = self.design.system
        self.n_rows, self.n_predictors = self.design.shape
        if self.intercept:
            names = ["intercept", *(names or (f"x{j + 1}" for j in range(self.n_predictors)))]

        lower, upper = self.system.limits or (None, None)
        super().__init__(
            n_var=self.intercept + self.n_predictors, lower=lower, upper=upper,
            start=self.design.to_user(self.system.null_model), convex=True,
            objective_names=("loss", "penalty"), variable_names=names,
        )  # fmt: skip

    @property
    def p(self) -> float | None:
        """The power of the residuals' moduli, if the loss is their sum."""
        return self.system.p

    def evaluate(self, X: mf.Array) -> mf.Array:
        system, F = self.system, np.empty((len(X), 2))
        for rows, Y in self._batches(X):
            F[rows, 0] = system.losses(system.fits(Y)) + system.floor
            F[rows, 1] = system.penalties(Y)
        return F

    def jacobian(self, x: mf.Array) -> mf.Array:
        system = self.system
        y = self.design.to_system(np.asarray(x, dtype=float))
        slopes = -system.matrix.correlate(system.thetas(system.fits(y[None])[0]))
        return np.array([slopes + slopes[0] * self.design.shift, system.penalty_slopes(y)])

    def kernel(self) -> mf.Kernel:
        return mf.Kernel(linearize, tuple(self._terms)) if self._of_powers else super().kernel()

    def end_point(self, objective: int) -> mf.Array | None:
        if objective:
            return self.start.copy() if self.system.knows_null_model else None
        return self._best_fit.copy() if self._knows_best_fit else None

    def practical_end(
        self, objective: int, solve: Callable[[mf.Array], mf.Point]
    ) -> tuple[mf.Point, str] | None:
        points = {}

        def at(lam: float) -> mf.Array | None:
            points[lam] = point = solve(np.array([1, lam]))
            return point.x if point.status.solved else None

        end = self.saturation(at) if objective == 0 else None
        return end and (points[end[0]], end[1])

    def saturation(self, solve: Callable[[float], mf.Array | None]) -> tuple[float, str] | None:
        """The λ at which the front ends short of a best fit, and why. `solve(λ)` is x, or None."""
        return saturation(self.design, solve) if self.may_saturate else None

    @property
    def may_saturate(self) -> bool:
        """Whether the best fit may not exist, or may be far costlier than the rest of the front."""
        return may_saturate(self.system)

    def lower_bounds(
        self,
        weights: mf.Array,
        caps: mf.Array,
        X: mf.Array,
        F: mf.Array,
        certificates: mf.Array | None,
    ) -> mf.Array:
        """A certificate is the slope of the loss at each row of the system."""
        planes, fits = np.ones((len(X), 3)), weights[:, 0] > 0
        with np.errstate(over="ignore"):
            lambdas = np.minimum(weights[:, 1] / np.where(fits, weights[:, 0], np.inf), 1e308)
        for rows, Y in self._batches(X):
            thetas = None if certificates is None else certificates[rows]
            sizes = np.abs(X[rows]) @ self.design.norms
            planes[rows, 1], planes[rows, 2] = self._duality.planes(
                lambdas[rows], caps[rows, 1], Y, sizes, thetas
            )
        planes *= weights[:, :1]
        if not fits.all():
            planes[~fits, 1:] = np.outer(weights[~fits, 1], [1, self.system.least_penalty])
        return planes

    def box(self) -> tuple[mf.Array, mf.Array]:
        """No Pareto point has more penalty than the best fit, nor more loss than the null model."""
        if not self._knows_best_fit:
            return super().box()
        system, most_penalty = self.system, self._nadir[1]
        p, q = self._terms[-2:]
        paid, reach = system.scales > 0, np.zeros(self.n_var)
        reach[paid] = most_penalty ** (1 / q) / system.scales[paid]
        if len(system.free):  # they undo at most what the others and two residuals add to the fit
            _, singular, Vt = system.free_spectrum
            added = np.linalg.norm(reach * system.lengths, np.inf if q == 1 else 2)
            gains = np.linalg.norm(Vt.T / singular, axis=1) / system.noise[system.free]
            reach[system.free] = gains * (added + 2 * system.null_loss ** (1 / p))
        reach[0] += np.abs(self.design.shift) @ reach
        return self.start - reach, self.start + reach

    @cached_property
    def value_sizes(self) -> mf.Array:
        """The null model's loss, unless the free columns fit so well that it is only rounding."""
        system = self.system
        if system.loss.degree is None:
            return np.array([system.null_loss or mf.EPSILON * self.n_rows, 0.0])

        def loss_of(residuals: mf.Array) -> mf.Array:
            return system.loss.total(0 * residuals, residuals, None)

        floor = loss_of(1e-6 * system.target) if len(system.free) > self.intercept else 0
        size = system.null_loss + floor or loss_of(1e-6 * self.start[0] * system.lengths[:1])
        return np.array([size, 0.0])

    def curvature(self, objective: int) -> mf.Array | None:
        if (self.system.p, self.system.q)[objective] != 2:
            return None
        return self._penalty_factor if objective else self._factor

    def region(self, subproblem: mf.Subproblem, x: mf.Array) -> mf.Array | None:
        """No minimizer is worse than x, which limits its loss, and its penalty too.

        So its fitted values and its scaled coefficients are each within a known distance of x's,
        because ‖·‖₂ <= ‖·‖ₚ for p <= 2. One ellipsoid holds both of these cylinders' intersection.
        """
        if not self._knows_best_fit:
            return None
        f, kernel = np.empty(2), self.kernel()
        kernel.function(kernel.data, np.array(x, float), f, np.empty((2, len(x))))
        rooms = (subproblem.scalarize(f) - subproblem.c).tolist()
        distances = []
        for i, power in enumerate(self._terms[-2:]):
            weights = subproblem.W[:, i].tolist()
            limits = (room / w for room, w in zip(rooms, weights, strict=True) if w > 0)
            limit = min(subproblem.caps[i], self._nadir[i], *limits)
            distances.append(max(limit, 0) ** (1 / power) + f[i] ** (1 / power))
        if not all(distances) or len(self.system.free_span) < len(self.system.free):
            return None
        cylinders = self._penalty_factor / distances[1], self._factor / distances[0]
        with mf.single_threaded(self.n_var >= 24):
            R = lapack.dtpqrt(0, min(self.n_var, 16), *cylinders, overwrite_a=1, overwrite_b=1)[0]
            inverse, singular = lapack.dtrtri(R, overwrite_c=1)
        return None if singular else np.asarray(2**0.5 * inverse)

    @cached_property
    def start_values(self) -> mf.Array:
        return np.array([self.system.null_loss, self.system.least_penalty])

    @cached_property
    def variable_scales(self) -> mf.Array:
        """The change in each variable that alone moves the fit by as much as the target varies."""
        system = self.system
        spread = np.sqrt(system.target @ system.target + system.floor) or 1.0
        if system.loss.degree is None:  # the fit may be a logarithm of the target
            linked = self.loss.link != "identity"
            spread = len(system.target) ** 0.5 * (1.0 if linked else system.target.std() or 1.0)
        return np.asarray(np.minimum(spread / self.design.norms, self.upper - self.lower))

    def _batches(self, X: mf.Array) -> Iterator[tuple[slice, mf.Array]]:
        """Rows of X in the system's variables, few enough that their residuals stay small."""
        step = 1 + BATCH // len(self.system.target)
        for first in range(0, len(X), step):
            rows = slice(first, first + step)
            yield rows, self.design.to_system(np.asarray(X[rows], dtype=float))

    @cached_property
    def _of_powers(self) -> bool:
        """Whether the objectives are Σ|r|^p and Σ|scales·y|^q."""
        return self.system.p is not None and self.system.q is not None

    @property
    def _knows_best_fit(self) -> bool:
        return self._of_powers and self.system.limits is None

    @cached_property
    def _duality(self) -> Duality:
        return Duality(self.system)

    @cached_property
    def _best_fit(self) -> mf.Array:
        from moframe_regression.ends import best_fit

        return self.design.to_user(best_fit(self.system))

    @cached_property
    def _nadir(self) -> mf.Array:
        penalty = self.system.penalties(self.design.to_system(self._best_fit))
        return np.array([self.system.null_loss, penalty])

    @cached_property
    def _terms(self) -> Terms:
        design, system = self.design, self.system
        return Terms(
            system.matrix.columns(), system.target, system.floor, design.shift, system.scales,
            design.target_shift, float(system.p or 0), float(system.q or 0),
        )  # fmt: skip

    @cached_property
    def _factor(self) -> mf.Array:
        """C such that a step s in x moves the fitted values by ‖Cs‖."""
        R = np.asarray(np.linalg.qr(self._terms.columns.T, mode="r"))
        return np.asarray(R + np.outer(R[:, 0], self.design.shift))

    @cached_property
    def _penalty_factor(self) -> mf.Array:
        return np.diag(self.system.scales)


_OPTIONS = list(inspect.signature(Regression).parameters)[:-1]


def _from_table(
    data: object, target: str | None, row_weights: ArrayLike | None, offset: ArrayLike | None,
    form: Form,
) -> tuple[Any, mf.Array | None, ArrayLike | None, ArrayLike | None, list[str]]:  # fmt: skip
    """A, b, weights, offsets and the predictors' names. Tall rows are compressed as they come."""
    from moframe_tables import as_table

    table = as_table(data, target)
    if "exposure" in table.roles and form.loss.link != "log":
        raise mf.InputError("An exposure multiplies a mean; give loss='poisson'.")
    if form.loss.link == "logit" and not table.holds_shares:
        table = table.as_classes()
    elif table.target_is_text:
        raise mf.InputError(f"The target {table.target!r} holds two classes; give loss='logistic'.")
    plain = (
        row_weights is None and offset is None and not table.roles.keys() & {"offset", "exposure"}
    )
    if form.least_squares and plain and table.n_rows > len(table.terms):
        table.require_room(len(table.terms))
        rows = table.gather(
            lambda block: Compressed.of(*block[:3]), lambda *two: Compressed.join(two)
        )
        return rows, None, None, None, table.terms
    whole = table.whole()
    for name, own, given in (
        ("weights", whole.weights, row_weights),
        ("offsets", whole.offset, offset),
    ):
        if own is not None and given is not None:
            raise mf.InputError(f"The table has a column of {name}, so it takes no others.")
    weights = row_weights if whole.weights is None else whole.weights
    return whole.A, whole.b, weights, offset if whole.offset is None else whole.offset, table.terms


class Ridge(Regression):
    """A loss, by default least squares, against the sum of squared coefficients."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**_with(options, penalty=L2()))


class Lasso(Regression):
    """A loss, by default least squares, against the sum of absolute coefficients."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**_with(options, penalty=L1()))


class ElasticNet(Regression):
    """A loss, by default least squares, against a mix of absolute and squared coefficients."""

    def __init__(self, *, l1_ratio: float = 0.5, **options: Any) -> None:
        super().__init__(**_with(options, penalty=Elastic(l1_ratio)))


class LMPL1(Regression):
    """Least moduli to the power p, 1 <= p <= 2, against the sum of absolute coefficients."""

    def __init__(self, *, p: float = 1.0, **options: Any) -> None:
        super().__init__(**_with(options, loss=Power(p), penalty=L1()))


def _with(options: dict[str, Any], **fixed: Any) -> dict[str, Any]:
    for name in options.keys() & fixed.keys():
        raise mf.InputError(f"This model has its own {name}; the problem 'regression' takes any.")
    return options | fixed
