"""A convex subproblem as a subgradient method wants it: scaled, and free of equalities.

The method works in coordinates u, with x = origin + basis @ u, and starts at u = 0. Each *piece*
is an affine mix of the problem's values. The task is to minimize the highest of the first `n_rows`
pieces while the other pieces stay <= 0 and u stays behind the walls.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError
from moframe.evaluation.binding import budget_of
from moframe.evaluation.budget import Budget
from moframe.problems.base import Kernel
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import EPSILON, Array, as_array
from moframe.support.jit import pointer_to

ConvexFunction: TypeAlias = Callable[[Array], tuple[float, ArrayLike]] | Subproblem
"""`function(x) -> (value, subgradient)`, or a subproblem, whose kernel may be compiled."""


class Sample(NamedTuple):
    """Every piece at one point: its value, and a subgradient with respect to u."""

    values: Array
    slopes: Array


@dataclass(frozen=True, eq=False)
class Oracle:
    """A convex subproblem as a subgradient method sees it: scaled, and free of equalities.

    `oracle(u)` is a `Sample`. The largest of its first `n_rows` values is to be minimized, while
    the others stay at most 0 and u satisfies the linear inequalities `walls`.
    """

    kernel: Kernel
    mix: Array
    offset: Array
    n_rows: int
    origin: Array
    basis: Array
    lower: Array
    upper: Array
    margin: float = 0.0
    """How far the walls stand outside the bounds, in u. x is clipped back before it is used."""
    enclosed: bool = False
    """Whether the unit ball is proved to hold a minimizer. If not, it is a first guess."""
    curvatures: dict[int, Array] = field(default_factory=dict)
    """`Problem.curvature`, by the index of the kernel's value."""
    noise: Array | float = 0.0
    """In each of the kernel's values, beyond that of floating point."""
    budget: Budget = field(default_factory=lambda: budget_of(None))
    """Which pays for calls of a kernel that are not `counted` already."""

    @classmethod
    def of_function(
        cls, function: ConvexFunction, x0: ArrayLike, radius: float | None = None
    ) -> Self:
        """One unconstrained function, seen from x0."""
        origin = as_array(x0, "x0", ndim=1).copy()
        n = len(origin)
        if n == 0:
            raise InputError("x0 must hold at least one number.")
        if not isinstance(function, Subproblem):
            kernel, mix, offset = Kernel(_call_plainly, function), np.ones((1, 1)), np.zeros(1)
        elif function.constrained or function.bounded or function.problem.n_var != n:
            raise InputError(f"The subproblem must have {n} variables, and no constraint or bound.")
        else:
            kernel, mix, offset = function.problem.kernel(), function.W, function.c
        basis = np.eye(n) * (radius or max(1.0, float(np.linalg.norm(origin))))
        free = np.full(n, np.inf)
        budget = budget_of(function.problem if isinstance(function, Subproblem) else None)
        oracle = cls(kernel, mix, offset, len(mix), origin, basis, -free, free, budget=budget)
        if not oracle.defined:
            raise InputError("The value or the subgradient at x0 is NaN or infinite.")
        return oracle

    @property
    def n(self) -> int:
        """The number of variables u."""
        return int(self.basis.shape[1])

    def point(self, u: Array) -> Array:
        """The design x that u stands for."""
        return self._clipped(self.origin + self.basis.dot(u))

    def _clipped(self, x: Array) -> Array:
        return np.minimum(np.maximum(x, self.lower), self.upper) if self._bounded else x

    def __call__(self, u: Array) -> Sample:
        return self._sample(*self._linearize(self.point(u)))

    def at(self, x: Array, growth: float = 1.0) -> Self:
        """The same task seen from x, with a ball `growth` times as large as a first guess."""
        basis, margin = self.basis * growth, self.margin / growth
        return self._moved(origin=x, basis=basis, margin=margin, enclosed=False)

    def within(self, region: Array) -> Self:
        """The same task in a unit ball that is proved to hold a minimizer."""
        basis = np.ascontiguousarray(region)
        return self._moved(basis=basis, enclosed=True, _at_origin=self._at_origin)

    def _moved(self, **changes: object) -> Self:
        """`replace`, which would take as long as several iterations, and forget `_bounded`."""
        oracle, own = object.__new__(type(self)), vars(self)
        kept = {name: own[name] for name in self.__dataclass_fields__}
        vars(oracle).update(kept, _bounded=self._bounded, **changes)
        return oracle

    @cached_property
    def first(self) -> Sample:
        """The sample at u = 0."""
        return self._sample(*self._at_origin)

    @property
    def defined(self) -> bool:
        values, jacobian = self._at_origin
        return all(map(isfinite, values.tolist())) and bool(np.isfinite(jacobian).all())

    @cached_property
    def rounding(self) -> Array:
        """About how much rounding changes each piece near the origin. No less can be proved."""
        values, jacobian = self._at_origin
        magnitudes = np.abs(values) + np.abs(jacobian).dot(np.abs(self.origin))
        errors = EPSILON * magnitudes + self.noise
        return np.asarray(np.abs(self.mix).dot(errors) + EPSILON * np.abs(self.offset))

    @property
    def clearance(self) -> Array:
        """How far from 0 a piece is surely not 0. Measured noise needs less margin than a guess."""
        measured = np.abs(self.mix) @ np.broadcast_to(self.noise, self.mix.shape[1]) > 0
        return np.asarray(np.where(measured, 2, 1e4) * self.rounding)

    @cached_property
    def walls(self) -> tuple[Array, Array]:
        """The bounds as `normals @ u <= room`, with unit normals."""
        if not self._bounded:
            return np.empty((0, self.n)), np.empty(0)
        normals = np.vstack([-self.basis, self.basis])
        room = np.concatenate([self.origin - self.lower, self.upper - self.origin])
        lengths = np.linalg.norm(normals, axis=1)
        real = np.isfinite(room) & (lengths > 0)
        return normals[real] / lengths[real, None], room[real] / lengths[real] + self.margin

    @cached_property
    def hessians(self) -> tuple[Array, Array]:
        """(shares, H): piece k minus ½ Σⱼ shares[k, j]·uᵀH[j]u is convex."""
        used = [j for j in self.curvatures if any(self.mix[:, j].tolist())]
        H = np.empty((len(used), self.n, self.n))
        for h, j in enumerate(used):
            factor = self.curvatures[j].dot(self.basis)
            H[h] = factor.T.dot(factor)
        return self.mix.take(used, axis=1), 2 * H

    @property
    def pointer(self) -> Callable[..., None] | None:
        """The kernel's function for a compiled loop to call, or None unless it is compiled."""
        return pointer_to(self.kernel.function, self.kernel.data)

    @cached_property
    def _bounded(self) -> bool:
        return bool(self.lower.max() > -np.inf or self.upper.min() < np.inf)

    @cached_property
    def _at_origin(self) -> tuple[Array, Array]:
        return self._linearize(self._clipped(self.origin.copy()))

    def _linearize(self, x: Array) -> tuple[Array, Array]:
        if not self.kernel.counted:
            self.budget.spend(1)
        values = np.empty(self.mix.shape[1])
        jacobian = np.zeros((len(values), len(x)))
        self.kernel.function(self.kernel.data, x, values, jacobian)
        return values, jacobian

    def _sample(self, values: Array, jacobian: Array) -> Sample:
        return Sample(self.mix.dot(values) + self.offset, self.mix.dot(jacobian).dot(self.basis))


def _call_plainly(
    function: Callable[[Array], tuple[float, ArrayLike]], x: Array, values: Array, jacobian: Array
) -> None:
    answer = function(x.copy())
    if not (isinstance(answer, tuple | list) and len(answer) == 2):
        raise InputError("The oracle must return a pair: the value and a subgradient.")
    if np.size(answer[1]) != len(x):
        raise InputError(f"The subgradient has {np.size(answer[1])} entries, but x has {len(x)}.")
    values[:], jacobian[0] = answer[0], np.ravel(answer[1])
