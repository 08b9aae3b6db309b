"""What a scalarization makes of a problem, and what a solver solves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike

from moframe.problems.base import Problem
from moframe.problems.meter import generator
from moframe.support.inputs import Array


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
    """A point near the answer. On a nonconvex problem it is the best that is known."""
    ranges: Array | None = None
    """Each objective's range over the front, once the end points are known."""
    evaluations: int = field(default=0, init=False)
    """How many points have been evaluated through this object."""

    @classmethod
    def weighted(cls, problem: Problem, weights: ArrayLike, caps: Array | None = None) -> Self:
        """The usual case: one row of weights."""
        caps = np.full(problem.n_obj, np.inf) if caps is None else caps
        return cls(problem, np.asarray(weights, dtype=float)[None], np.zeros(1), caps)

    @property
    def start(self) -> Array:
        """Where to begin: the hint, or else the problem's start. It may be infeasible."""
        return (self.problem.start if self.hint is None else self.hint).copy()

    @property
    def rng(self) -> "np.random.Generator":
        """The source of all randomness for a solver. It follows the run's seed."""
        return generator()

    @property
    def capped(self) -> bool:
        return bool(min(self.caps.tolist()) < np.inf)

    @property
    def constrained(self) -> bool:
        """Whether anything but bounds restricts x."""
        return self.capped or self.problem.n_values > self.problem.n_obj

    @property
    def bounded(self) -> bool:
        return self.problem.bounded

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


class Subproblems(Sequence[Subproblem]):
    """A batch that can be read as arrays, a row each. Objects are made only where asked for."""

    def __init__(self, problem: Problem, weights: Array, caps: Array | None = None) -> None:
        self.problem = problem
        self.weights = weights
        """The largest for each objective, where a subproblem has several rows."""
        self.caps = np.full(weights.shape, np.inf) if caps is None else caps
        self.ranges: Array | None = None
        self._made: dict[int, Subproblem] = {}
        self._keys = np.arange(len(weights))

    @classmethod
    def of(cls, subproblems: Sequence[Subproblem]) -> "Subproblems":
        if isinstance(subproblems, Subproblems):
            return subproblems
        weights = np.array([subproblem.W.max(axis=0) for subproblem in subproblems])
        batch = cls(subproblems[0].problem, weights, np.array([s.caps for s in subproblems]))
        batch._made = dict(enumerate(subproblems))
        return batch

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, index: int) -> Subproblem: ...
    @overload
    def __getitem__(self, index: slice | list[int]) -> "Subproblems": ...
    def __getitem__(self, index: int | slice | list[int]) -> "Subproblem | Subproblems":
        if isinstance(index, slice | list):
            part = Subproblems(self.problem, self.weights[index], self.caps[index])
            part.ranges, part._made, part._keys = self.ranges, self._made, self._keys[index]
            return part
        key = int(self._keys[index])
        if key not in self._made:
            self._made[key] = Subproblem.weighted(
                self.problem, self.weights[index], self.caps[index]
            )
        if self.ranges is not None:
            self._made[key].ranges = self.ranges
        return self._made[key]

    def existing(self) -> list[tuple[int, Subproblem]]:
        """Those that have been made, with their places. The others are plain weighted sums."""
        keys = self._keys.tolist() if self._made else []
        return [(i, self._made[key]) for i, key in enumerate(keys) if key in self._made]
