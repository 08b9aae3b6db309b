"""The rows to learn from, in parts: as they are, or for least squares each part compressed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_models.folds import Folds, Mask
from moframe_regression import Compressed
from moframe_tables import Block, Table

SHOWN_ROWS = 2000  # in a plot of residuals
BATCH = 2**22  # residuals that are held at a time


class Parts(Protocol):
    @property
    def part_weights(self) -> mf.Array: ...

    def arguments(self, parts: Mask) -> dict[str, Any]:
        """Those of a regression problem on some of the parts."""

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, power: int) -> mf.Array:
        """Each model's mean |residual|^power on some of the parts."""


@dataclass(frozen=True, eq=False)
class Rows:
    A: Any
    b: mf.Array
    weights: mf.Array | None
    parts: NDArray[np.integer]

    @property
    def part_weights(self) -> mf.Array:
        return np.bincount(self.parts, self.weights).astype(float)

    def arguments(self, parts: Mask) -> dict[str, Any]:
        if parts.all():
            return {"A": self.A, "b": self.b, "row_weights": self.weights}
        rows = np.flatnonzero(parts[self.parts])
        weights = None if self.weights is None else self.weights[rows]
        return {"A": self.A[rows], "b": self.b[rows], "row_weights": weights}

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, power: int) -> mf.Array:
        held_out, total = np.flatnonzero(parts[self.parts]), np.zeros(len(X))
        for rows in np.array_split(held_out, 1 + len(held_out) * len(X) // BATCH):
            errors = np.abs(self.A[rows] @ X.T + intercepts - self.b[rows, None]) ** power
            total += errors.sum(axis=0) if self.weights is None else self.weights[rows] @ errors
        return np.asarray(total / self.part_weights[parts].sum())


@dataclass(frozen=True, eq=False)
class CompressedParts:
    """One pass over the data serves every fold, since a training set is a join of parts."""

    parts: Sequence[Compressed]

    @property
    def part_weights(self) -> mf.Array:
        return np.array([part.weight for part in self.parts])

    def arguments(self, parts: Mask) -> dict[str, Any]:
        return {"A": Compressed.join(list(compress(self.parts, parts)))}

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, power: int) -> mf.Array:
        errors = [part.mean_squared_errors(intercepts, X) for part in compress(self.parts, parts)]
        return np.asarray(np.average(errors, axis=0, weights=self.part_weights[parts]))


class Glimpse(NamedTuple):
    """Evenly spaced rows, for plots."""

    A: Any
    b: mf.Array


def of_arrays(rows: Rows, squares: bool, each: Any) -> tuple[Parts, Glimpse]:
    """`each` is a parallel `map`."""
    stride, count = _stride(len(rows.b)), int(rows.parts.max()) + 1
    glimpse = Glimpse(rows.A[::stride], rows.b[::stride])
    if not (
        squares and isinstance(rows.A, np.ndarray) and _shrinks(len(rows.b), rows.A.shape[1], count)
    ):
        return rows, glimpse
    block = Block(rows.A, rows.b, rows.weights, 0, rows.parts)
    return CompressedParts(list(each(partial(_compress, block), range(count)))), glimpse


def of_table(table: Table, folds: Folds, squares: bool) -> tuple[Parts, Glimpse]:
    count, width = folds.train.shape[1], len(table.terms)
    if not (squares and _shrinks(table.n_rows, width, count)):
        A, b, weights, *_ = table.whole()
        return of_arrays(Rows(A, b, weights, folds.parts), False, map)
    table.require_room(count * width)
    parts, glimpses = table.gather(partial(_digest, _stride(table.n_rows)), _join, folds.parts)
    glimpse = Glimpse(*map(np.concatenate, zip(*glimpses, strict=True)))
    return CompressedParts([parts[k] for k in range(count)]), glimpse


Digest = tuple[dict[int, Compressed], list[Glimpse]]


def _digest(stride: int, block: Block) -> Digest:
    shown = slice(-block.first % stride, None, stride)
    parts = {k: _compress(block, k) for k in np.unique(block.parts).tolist()}
    return parts, [Glimpse(block.A[shown].copy(), block.b[shown].copy())]


def _join(first: Digest, second: Digest) -> Digest:
    a, b = first[0], second[0]
    both = {k: Compressed.join([a[k], b[k]]) for k in a.keys() & b.keys()}
    return a | b | both, first[1] + second[1]


def _compress(block: Block, part: int) -> Compressed:
    rows = np.flatnonzero(block.parts == part)
    weights = None if block.weights is None else block.weights[rows]
    return Compressed.of(block.A[rows], block.b[rows], weights)


def _shrinks(n_rows: int, width: int, parts: int) -> bool:
    return n_rows > parts * (width + 1)


def _stride(n_rows: int) -> int:
    return -(-n_rows // SHOWN_ROWS)
