"""Problems in plain form, and their answers, which owe nothing to moframe.

In plain form every objective is minimized, every limit is 0, and all numbers are about 1. An answer
is a *witness*: the objectives of a feasible design. So an inexact answer can miss a false claim,
but cannot refute a true one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# Convex functions of one number, each with its slope.
SHAPES = {
    "linear": (lambda r: r, np.ones_like),
    "square": (np.square, lambda r: 2 * r),
    "modulus": (np.abs, np.sign),
    "exp": (np.exp, np.exp),
    "-log": (lambda r: -np.log(r), lambda r: -1 / r),
    "-sqrt": (lambda r: -np.sqrt(np.maximum(r, 0)), lambda r: -0.5 / np.sqrt(np.maximum(r, 1e-12))),
    "softplus": (lambda r: np.logaddexp(0, r), expit),
    "norm": (
        lambda r: np.full(len(r), np.linalg.norm(r) / len(r)),
        lambda r: r / max(np.linalg.norm(r), 1e-300),
    ),
}


class Term:
    """The sum of a shape over the entries of Bz − d."""

    def __init__(self, shape, B, d=0.0):
        self.shape, self.B = shape, np.atleast_2d(B).astype(float)
        self.d = np.zeros(len(self.B)) + d

    def value(self, z):
        return SHAPES[self.shape][0](self.B @ z - self.d).sum()

    def slope(self, z):
        return SHAPES[self.shape][1](self.B @ z - self.d) @ self.B

    def __repr__(self):
        return f"{self.shape}({self.B.round(3).tolist()} z - {self.d.round(3).tolist()})"


@dataclass
class Model:
    """Its columns are the objectives, then the inequalities, then the equalities."""

    lower: np.ndarray
    upper: np.ndarray
    whole: np.ndarray
    n_obj: int
    n_equalities: int = 0
    formulas: list[list[Term]] = field(default_factory=list)
    """The terms of each column of a convex or algebraic model."""
    black_box: Callable | None = field(default=None, repr=False)
    """Or a function from z to the columns, which gives None where a call is to fail."""
    traits: dict = field(default_factory=dict)
    """What else its kind has drawn."""

    def values(self, z):
        if self.black_box:
            return self.black_box(z)
        return np.array([sum(term.value(z) for term in terms) for terms in self.formulas])

    def slopes(self, z):
        return np.array([sum(term.slope(z) for term in terms) for terms in self.formulas])

    def violation(self, values):
        limits = values[self.n_obj :].copy()
        limits[len(limits) - self.n_equalities :] = abs(limits[len(limits) - self.n_equalities :])
        return limits.max(initial=0) if np.isfinite(values).all() else np.inf

    def random_design(self, rng):
        low, high = np.maximum(self.lower, -9), np.minimum(self.upper, 9)
        z = rng.uniform(low - 0.49 * self.whole, high + 0.49 * self.whole)
        return np.where(self.whole, z.round() + 0.0, z)

    def assignments(self):
        """Every setting of the whole variables."""
        sides = zip(self.lower[self.whole], self.upper[self.whole], strict=True)
        return np.array(list(product(*(np.arange(low, high + 1) for low, high in sides))))

    @cached_property
    def n_columns(self):
        return len(self.formulas) or self.traits["columns"]

    @cached_property
    def answers(self):
        if self.whole.all():
            return Table(self, self.assignments(), exhaustive=True)
        if self.formulas:
            return Solved(self)
        rng = np.random.default_rng(0)
        return Table(self, [self.random_design(rng) for _ in range(30)], exhaustive=False)


class Answers:
    exhaustive = True
    """Whether `best` is the true minimum, and not only the best of a sample."""

    def __init__(self, model):
        self.model = model

    def best(self, weights, caps=np.inf, near=None):
        """The z and the objectives of least weighted sum under the caps, or else None."""
        raise NotImplementedError

    @cached_property
    def ends(self):
        """For each objective a Pareto point that all but minimizes it; none if none is feasible."""
        found = [self.best(weights + 1e-5) for weights in np.eye(self.model.n_obj)]
        return [] if None in found else found


class Table(Answers):
    """By enumeration, of every design or of those that are given."""

    def __init__(self, model, designs, exhaustive):
        super().__init__(model)
        self.exhaustive = exhaustive
        rows = [(z, values) for z in designs if (values := model.values(z)) is not None]
        rows = [(z, values) for z, values in rows if model.violation(values) == 0]
        self.Z = [z for z, _ in rows]
        self.F = np.array([values[: model.n_obj] for _, values in rows]).reshape(-1, model.n_obj)

    def best(self, weights, caps=np.inf, near=None):
        rows = np.flatnonzero((caps >= self.F).all(axis=1))
        if len(rows) == 0:
            return None
        i = rows[(self.F[rows] @ weights).argmin()]
        return self.Z[i], self.F[i]

    @cached_property
    def pareto(self):
        F = np.unique(self.F, axis=0)
        return F[(F[:, None] >= F).all(axis=2).sum(axis=1) == 1]


class Solved(Answers):
    """By SciPy's SLSQP on the plain form, once for each setting of the whole variables.

    Each modulus |r| becomes a variable t with t >= r and t >= −r, which leaves a smooth problem.
    """

    def __init__(self, model):
        super().__init__(model)
        n, terms = len(model.lower), list(enumerate(model.formulas))
        self._smooth = [(i, t) for i, column in terms for t in column if t.shape != "modulus"]
        kinks = [(i, t) for i, column in terms for t in column if t.shape == "modulus"]
        self._K = np.vstack([np.empty((0, n)), *(t.B for _, t in kinks)])
        self._d = np.concatenate([[], *(t.d for _, t in kinks)])
        owners = [i for i, t in kinks for _ in t.d]
        self._owners = 1.0 * (np.arange(len(terms))[:, None] == np.array(owners))
        self._latest = None, None, None

    def best(self, weights, caps=np.inf, near=None):
        model, found = self.model, []
        caps = np.broadcast_to(caps, model.n_obj)
        for assignment in model.assignments():
            lower, upper = model.lower.copy(), model.upper.copy()
            lower[model.whole] = upper[model.whole] = assignment
            start = np.clip(np.full(len(lower), 0.1) if near is None else near, lower, upper)
            z = np.clip(
                self._minimize(weights / weights.sum(), caps, start, lower, upper), lower, upper
            )
            values = model.values(z)
            if model.violation(values) <= 1e-12 and (values[: model.n_obj] <= caps).all():
                found.append((z, values[: model.n_obj]))
        return min(found, key=lambda answer: answer[1] @ weights, default=None)

    def _minimize(self, weights, caps, start, lower, upper):
        model, n, count = self.model, len(start), len(self._d)
        k, first_equality = model.n_obj, model.n_columns - model.n_equalities
        limits = np.append(caps - 1e-11, np.full(first_equality - k, -1e-13))
        rows = np.flatnonzero(limits < np.inf)
        hull = np.block([[-self._K, np.eye(count)], [self._K, np.eye(count)]])
        shift = np.append(self._d, -self._d)
        at = self._lifted
        inequalities = {
            "type": "ineq",
            "fun": lambda u: np.append(limits[rows] - at(u)[0][rows], hull @ u + shift),
            "jac": lambda u: np.vstack([-at(u)[1][rows], hull]),
        }
        equalities = {
            "type": "eq",
            "fun": lambda u: at(u)[0][first_equality:],
            "jac": lambda u: at(u)[1][first_equality:],
        }
        return minimize(
            lambda u: (weights @ at(u)[0][:k], weights @ at(u)[1][:k]),
            np.append(start, abs(self._K @ start - self._d)),
            jac=True,
            method="SLSQP",
            bounds=[*zip(lower, upper, strict=True), *[(0, np.inf)] * count],
            constraints=[inequalities, equalities],
            options={"ftol": 1e-13, "maxiter": 40},
        ).x[:n]

    def _lifted(self, u):
        """The columns and their slopes at u = (z, t)."""
        if self._latest[0] != u.tobytes():
            z, t = np.split(u, [len(self.model.lower)])
            values, slopes = self._owners @ t, np.zeros((len(self._owners), len(z)))
            for i, term in self._smooth:
                values[i] += term.value(z)
                slopes[i] += term.slope(z)
            self._latest = u.tobytes(), values, np.hstack([slopes, self._owners])
        return self._latest[1:]
