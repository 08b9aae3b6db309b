"""The models to choose among: the front at a geometric ladder of λ, from the simplest down."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_paths import Path, Tracer
from moframe_regression import Regression, Sparse

RUNGS = 100
DECADES = 24
RUNGS_PER_DECADE = 24
COSTLY = 10**5  # cells of a matrix
ERROR = 3e-5  # of the residuals: how far off a fit may be that only guides the choice


def solve_at(problem: Regression, lambdas: mf.Array, solver: mf.Solver | str = "auto") -> mf.Front:
    weights = mf.Weighting(np.column_stack([np.ones(len(lambdas)), lambdas]))
    front = mf.solve(problem, solver, weights)
    if front.partial:
        raise KeyboardInterrupt
    return front


def unproved(problem: Regression, error: float = ERROR) -> Callable[[mf.Array], mf.Array]:
    """From λ to the rows x, for models that are not returned."""
    tracer = Tracer(problem, error)
    return lambda lambdas: (
        solve_at(problem, lambdas).points.x if (X := tracer(lambdas)) is None else X
    )


@dataclass(frozen=True, eq=False)
class Candidates:
    problem: Regression
    lambdas: mf.Array
    widths: Sequence[int]
    """How many coefficients belong to each variable. A category has several."""
    known: mf.Solutions | None = None
    """Answers that were found along with the folds, and have yet to be proved."""

    @cached_property
    def front(self) -> mf.Front:
        """Its `points` are the candidates, in order."""
        if self.known is None:
            return solve_at(self.problem, self.lambdas)
        solver = Path.recalling(self.lambdas, self.known)
        front = solve_at(self.problem, self.lambdas, solver)
        if (doubtful := (front.points.status != "optimal") & np.isfinite(self.known.X[:, 0])).any():
            self.known.X[doubtful] = np.nan  # `path` then solves them itself
            return solve_at(self.problem, self.lambdas, solver)
        return front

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

    def front_through(self, index: int) -> mf.Front:
        """The front of the `models`. Among equal ones, the given candidate is its member."""
        front, points = self.front, self.front.points
        if (cleared := np.any(self.models != points.x, axis=1) & points.feasible).any():
            f = np.where(cleared[:, None], self.problem.evaluate(self.models), points.f)
            gap = points.gap + np.maximum(np.vecdot(points.weights, f - points.f), 0)
            status = np.where(cleared & points.solved, mf.Status.CONVERGED.value, points.status)
            points = replace(points, x=self.models, f=f, gap=gap, status=status)
        front = replace(front, points=points)
        order = front.order.copy()
        order[place_on(front, index)] = index
        return replace(front, order=order)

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


def place_on(front: mf.Front, index: int) -> int:
    """That of the member which is the candidate `front.points[index]`, or has the same values."""
    values, F = front.points.f[index], front.points.f[front.order]
    if np.isnan(values).any():
        raise mf.InputError(f"Candidate {index} was not solved, so it is not on the front.")
    return int((np.abs(F - values) @ (1 / (np.ptp(F, axis=0) + 1e-300))).argmin())


def largest_lambda(problem: Regression) -> tuple[float, mf.Array]:
    """And the null model, which it gives."""
    system, null = problem.system, problem.start
    if not system.knows_null_model:
        null = mf.solve(problem, scalarization=mf.Weighting([[0, 1]])).points.x[0]
    return system.largest_lambda(problem.design.to_system(null)), null


def is_costly(problem: Regression) -> bool:
    """Whether models far beyond the best on held-out rows would take most of the time."""
    m, n = problem.design.shape
    is_sparse = isinstance(problem.system.matrix, Sparse)
    return problem.system.has_kink and m * n >= COSTLY and (is_sparse or 10 * n >= m)


def ladder(problem: Regression, notes: list[str]) -> mf.Array:
    """From the null model to where the best fit is all but reached, with the knee's λ and 0.

    A fixed ratio of λ would stop far short of the best model on nearly dependent columns, so a
    pilot solve at each half decade finds the two ends. Where the fit saturates, `notes` say so.
    """
    system = problem.system
    top, null = largest_lambda(problem)
    if top == 0:
        return np.zeros(1)
    has_kink = system.has_kink
    if isinstance(system.matrix, Sparse):  # its best fit may be out of reach
        m, n = system.matrix.shape
        return np.geomspace(top, top * (1e-10 if not has_kink else 1e-2 if n > m else 1e-4), RUNGS)

    # Only an exact fit shows that an unpenalized column separates some rows.
    trace = unproved(problem, ERROR if len(system.free) <= problem.intercept else 0.0)
    at = cache(lambda lam: trace(np.array([lam]))[0])
    least, remark = problem.saturation(at) or (0.0, "")
    if remark:
        notes.append(remark)
    decades = np.array([top * 0.1 ** (k / 2) for k in range(DECADES if has_kink else 2 * DECADES)])
    decades = decades[decades > least]
    if problem.may_saturate:  # the search has solved the first ones, and few of the rest are needed
        X = [at(least)]
        for lam in decades:
            X.insert(-1, at(lam))
            if _is_reached(problem.evaluate(np.array(X[-2:])), problem.system.null_loss)[0]:
                break
        decades = decades[: len(X) - 1]
    pilot = np.append(decades, least)
    F = problem.evaluate(np.array(X) if problem.may_saturate else trace(pilot))
    loss, penalty = F.T
    null_loss = problem.evaluate(null[None])[0, 0]
    gain, excess = null_loss - loss[-1], loss - loss[-1]
    if not (gain > 0 and penalty[-1] > 0 and len(decades)):
        return np.array([top, least])
    reached = _is_reached(F, null_loss)
    last = max(min(int(reached.argmax()), len(decades) - (least == 0)), 1)
    first = 0 if has_kink else int(np.sum(excess[1:last] >= 0.999 * gain))
    span = np.log10(decades[first] / pilot[last])
    count = np.clip(round(1 + RUNGS_PER_DECADE * span), RUNGS // 2, RUNGS - 2)
    rungs = np.geomspace(decades[first], pilot[last], count)
    knee = gain / penalty[-1]
    # Without a penalty, the classes of some fold might be separable.
    return np.union1d(rungs, [knee] if problem.may_saturate else [knee, 0])[::-1]


def _is_reached(F: mf.Array, null_loss: float) -> NDArray[np.bool_]:
    """Which models are all but the last one."""
    (loss, penalty), (least_loss, most_penalty) = F.T, F[-1]
    is_near = (loss <= (1 + 1e-4) * least_loss) | (least_loss < 1e-12 * null_loss)
    return np.asarray(is_near & (penalty >= 0.99 * most_penalty))


def stretch(last: float, decades: float) -> mf.Array:
    """The rungs that follow one."""
    return np.asarray(
        last * 0.1 ** (np.arange(1, 1 + RUNGS_PER_DECADE * decades) / RUNGS_PER_DECADE)
    )
