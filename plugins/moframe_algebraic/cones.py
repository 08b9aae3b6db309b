"""Conic constraints: h − Gz lies in a product of cones, in the conventions of Clarabel."""

from collections.abc import Sequence
from functools import cached_property
from math import isqrt
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf

TINY = 1e-300


class Cone(NamedTuple):
    """One conic constraint: its kind, and how many rows it takes."""

    kind: Literal["second-order", "semidefinite", "exponential", "power"]
    size: int
    """Its rows. Those of a matrix are its upper triangle by columns, times √2 off the diagonal."""
    exponents: tuple[float, ...] = ()
    """Of a power cone, ∏ vᵢ^αᵢ >= ‖the remaining rows‖."""

    @property
    def order(self) -> int:
        """Of a semidefinite matrix."""
        return isqrt(2 * self.size)

    def excess(self, V: mf.Array, slack: mf.Array) -> mf.Array:
        """For each row of V, moved inward by its slack: positive if it is outside the cone."""
        if self.kind == "second-order":
            return np.asarray(np.linalg.norm(V[:, 1:], axis=1) - V[:, 0] - slack)
        if self.kind == "semidefinite":
            i, j = np.tril_indices(self.order)
            matrices = np.zeros((len(V), self.order, self.order))
            matrices[:, i, j] = V / np.where(i == j, 1, np.sqrt(2))
            return np.asarray(-np.linalg.eigvalsh(matrices)[:, 0] - slack)
        if self.kind == "exponential":  # y·exp(x/y) <= z
            positive = V[:, 1:] + slack[:, None]
            y, z = np.maximum(positive, TINY).T
            beyond = V[:, 0] - slack - y * (np.log(z) - np.log(y))
        else:
            positive = V[:, : len(self.exponents)] + slack[:, None]
            mean = np.prod(np.maximum(positive, 0) ** self.exponents, axis=1)
            beyond = np.linalg.norm(V[:, len(self.exponents) :], axis=1) - mean
        return np.asarray(np.maximum(beyond, -positive.min(axis=1)))

    def from_dual(self, V: mf.Array) -> mf.Array:
        """A linear map of the dual cone onto this one."""
        if self.kind == "exponential":
            return np.column_stack([V[:, 0] - V[:, 1], -V[:, 0], V[:, 2]])
        return np.asarray(V / np.append(self.exponents, np.ones(self.size - len(self.exponents))))


class Cones:
    """The conic constraints of a program: each cone takes some consecutive rows of G and h."""

    def __init__(self, G: Any, h: mf.Array, cones: Sequence[Cone]) -> None:
        self.G, self.h, self.cones = G, h, tuple(cones)
        self.owners = np.repeat(np.arange(len(cones)), [cone.size for cone in cones]).astype(int)
        """The cone of each row."""

    @classmethod
    def none(cls, n: int) -> "Cones":
        from scipy import sparse

        return cls(sparse.csr_array((0, n)), np.empty(0), ())

    def __len__(self) -> int:
        return len(self.cones)

    def only(self, kept: NDArray[np.bool_]) -> "Cones":
        rows = np.flatnonzero(kept[self.owners])
        return Cones(self.G[rows], self.h[rows], [self.cones[i] for i in np.flatnonzero(kept)])

    def excess(self, z: mf.Array, tolerance: float) -> float:
        """Positive if z breaks a cone by more than this share of the cone's terms."""
        if not self.cones:
            return -np.inf
        v, sizes = self.h - self.G @ z, np.abs(self.h) + self._magnitudes @ (np.abs(z) + 0.1)
        return max(
            float(cone.excess(v[rows], tolerance * sizes[rows].max(axis=1)).max())
            for cone, rows in self._alike.items()
        )

    def admits(self, multipliers: mf.Array) -> bool:
        """Whether they lie in the dual cone, but for rounding errors."""
        for cone, rows in self._alike.items():
            V = cone.from_dual(multipliers[rows])
            if not (cone.excess(V, 1e-12 * np.abs(V).max(axis=1)) <= 0).all():
                return False
        return True

    @cached_property
    def transposed(self) -> Any:
        return self.G.T.tocsr()

    @cached_property
    def _magnitudes(self) -> Any:
        return abs(self.G)

    @cached_property
    def _alike(self) -> dict[Cone, NDArray[np.intp]]:
        """The rows of all equal cones, a cone to a row."""
        firsts: dict[Cone, list[int]] = {}
        _, starts = np.unique(self.owners, return_index=True)
        for cone, first in zip(self.cones, starts, strict=True):
            firsts.setdefault(cone, []).append(first)
        return {cone: np.add.outer(rows, np.arange(cone.size)) for cone, rows in firsts.items()}
