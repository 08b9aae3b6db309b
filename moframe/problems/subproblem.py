"""What a scalarization makes of a problem, and what a solver solves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike

from moframe.problems.base import Problem
from moframe.support.inputs import Array


@dataclass(frozen=True, slots=True, eq=False)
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
    """Each objective's range over the front, where that is known. Tolerances are relative to it."""
    gap: float = 0.0
    """For a global solver: an answer will do if its bound is within this share of its value."""
    seconds: float = inf
    """For a global solver: after about this time, its best design and its bound as a `limit`."""

    @classmethod
    def weighted(
        cls,
        problem: Problem,
        weights: ArrayLike,
        caps: ArrayLike | None = None,
        *,
        hint: Array | None = None,
        ranges: Array | None = None,
    ) -> Self:
        """The usual case: one row of weights."""
        limits = np.full(problem.n_obj, np.inf) if caps is None else np.asarray(caps, dtype=float)
        return cls(problem, np.asarray(weights, float)[None], np.zeros(1), limits, hint, ranges)

    @property
    def start(self) -> Array:
        """Where to begin: the hint, or else the problem's start. It may be infeasible."""
        return (self.problem.start if self.hint is None else self.hint).copy()

    @property
    def rng(self) -> "np.random.Generator":
        """The source of all randomness for a solver. It follows the run's seed."""
        return self.problem._random()

    @property
    def capped(self) -> bool:
        """Whether some objective has an upper bound."""
        return bool(min(self.caps.tolist()) < np.inf)

    @property
    def constrained(self) -> bool:
        """Whether anything but bounds restricts x."""
        return self.capped or self.problem.n_values > self.problem.n_obj

    @property
    def bounded(self) -> bool:
        """Whether some variable has a finite bound."""
        return self.problem.bounded

    def scalarize(self, f: Array) -> float:
        """The value of an objective vector."""
        return float(self.W[0] @ f + self.c[0] if len(self.c) == 1 else (self.W @ f + self.c).max())

    def value(self, x: Array) -> float:
        """The value at x, whether or not x is feasible."""
        return self.scalarize(self._objectives(x))

    def value_and_subgradient(self, x: Array) -> tuple[float, Array]:
        """The value at x, and a subgradient of it."""
        rows = self.W @ self._objectives(x) + self.c
        top = rows.argmax()
        jacobian = self.problem.jacobian(np.array(x, dtype=float))
        return float(rows[top]), self.W[top] @ jacobian[: self.problem.n_obj]

    def _objectives(self, x: Array) -> Array:
        return self.problem.evaluate(np.array(x, dtype=float, ndmin=2))[0, : self.problem.n_obj]


@dataclass(frozen=True, slots=True, eq=False)
class Subproblems(Sequence[Subproblem]):
    """A batch that can be read as arrays, a row each. Objects are made only where asked for."""

    problem: Problem
    weights: Array
    """The largest for each objective, where a subproblem has several rows."""
    caps: Array = None  # type: ignore[assignment]
    ranges: Array | None = None
    members: tuple[Subproblem, ...] = field(default=(), repr=False)
    """The objects that it was made of, if any. Otherwise all are weighted sums."""

    def __post_init__(self) -> None:
        if self.caps is None:
            object.__setattr__(self, "caps", np.full(self.weights.shape, np.inf))

    @classmethod
    def of(cls, subproblems: Sequence[Subproblem]) -> "Subproblems":
        """The batch of some subproblems of one problem."""
        if isinstance(subproblems, Subproblems):
            return subproblems
        first = subproblems[0]
        weights = np.array([subproblem.W.max(axis=0) for subproblem in subproblems])
        caps = np.array([subproblem.caps for subproblem in subproblems])
        return cls(first.problem, weights, caps, first.ranges, tuple(subproblems))

    def scaled_by(self, ranges: Array | None) -> Self:
        """The same subproblems with these ranges."""
        members = tuple(replace(member, ranges=ranges) for member in self.members)
        return replace(self, ranges=ranges, members=members)

    def under(self, caps: Array | None) -> Self:
        """With these caps on each, beside its own."""
        if caps is None:
            return self
        members = tuple(replace(m, caps=np.minimum(m.caps, caps)) for m in self.members)
        return replace(self, caps=np.minimum(self.caps, caps), members=members)

    def limited(self, gap: float, seconds: float) -> Self:
        """With at least this gap and at most this time for each."""
        if gap == 0 and seconds == inf:
            return self
        members = (replace(m, gap=max(m.gap, gap), seconds=min(m.seconds, seconds)) for m in self)
        return replace(self, members=tuple(members))

    def __len__(self) -> int:
        return len(self.weights)

    @overload
    def __getitem__(self, index: int) -> Subproblem: ...
    @overload
    def __getitem__(self, index: slice | list[int]) -> "Subproblems": ...
    def __getitem__(self, index: int | slice | list[int]) -> "Subproblem | Subproblems":
        members = self.members
        if isinstance(index, slice | list):
            if isinstance(index, slice):
                members = members[index]
            elif members:
                members = tuple(members[i] for i in index)
            weights, caps = self.weights[index], self.caps[index]
            return Subproblems(self.problem, weights, caps, self.ranges, members)
        if members:
            return members[index]
        weights, caps = self.weights[index].copy(), self.caps[index].copy()
        return Subproblem.weighted(self.problem, weights, caps, ranges=self.ranges)
