"""What a scalarization makes of a problem, and what a solver solves."""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from moframe.inputs import Array
from moframe.problems.base import Problem


@dataclass(slots=True, eq=False)
class Subproblem:
    """Minimize max(W @ F(x) + c) subject to F(x) <= caps and the problem's own constraints.

    It is data, so a solver that knows the problem can read the structure: W = [[1, λ]] is a
    Lagrangian, and W = [[1, 0]] with caps = [inf, t] an ε-constraint. W >= 0 keeps convexity.
    """

    problem: Problem
    W: Array
    c: Array
    caps: Array
    hint: Array | None = None
    """A point near the answer. The core gives one only on convex problems."""
    ranges: Array | None = None
    """Each objective's range over the front, once the end points are known."""
    evaluations: int = field(default=0, init=False)
    """How many points have been evaluated through this object."""

    @classmethod
    def weighted(cls, problem: Problem, weights: ArrayLike, caps: Array | None = None) -> Self:
        """The usual case: one row of weights."""
        caps = _constant(np.inf, problem.n_obj) if caps is None else caps
        return cls(problem, np.asarray(weights, dtype=float)[None], _constant(0.0, 1), caps)

    @property
    def start(self) -> Array:
        """Where to begin: the hint, or else the problem's start. It may be infeasible."""
        return (self.problem.start if self.hint is None else self.hint).copy()

    @property
    def capped(self) -> bool:
        return bool(min(self.caps.tolist()) < np.inf)

    @property
    def constrained(self) -> bool:
        """Whether anything but bounds restricts x."""
        return self.capped or self.problem.n_values > self.problem.n_obj

    @property
    def bounded(self) -> bool:
        return bool(self.problem.lower.max() > -np.inf or self.problem.upper.min() < np.inf)

    def scalarize(self, f: Array) -> float:
        """The value of an objective vector."""
        return float((self.W @ f + self.c).max())

    def value(self, x: Array) -> float:
        """The value at x, whether or not x is feasible."""
        return self.scalarize(self._objectives(x))

    def value_and_subgradient(self, x: Array) -> tuple[float, Array]:
        rows = self.W @ self._objectives(x) + self.c
        top = rows.argmax()
        jacobian = self.problem.jacobian(np.array(x, dtype=float))
        return float(rows[top]), self.W[top] @ jacobian[: self.problem.n_obj]

    def _objectives(self, x: Array) -> Array:
        self.evaluations += 1
        return self.problem.evaluate(np.array(x, dtype=float, ndmin=2))[0, : self.problem.n_obj]


@cache
def _constant(value: float, size: int) -> Array:
    """Read-only, so that all subproblems can share it."""
    array = np.full(size, value)
    array.flags.writeable = False
    return array
