"""The rows to learn from, in parts: as they are, or for least squares each part compressed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_models.folds import Folds, Mask
from moframe_regression import Compressed
from moframe_tables import Block, Table

BATCH = 2**22  # residuals that are held at a time


class Parts(Protocol):
    @property
    def part_weights(self) -> mf.Array: ...

    def means(self, parts: Mask) -> mf.Array:
        """Of the columns, on some of the parts."""

    def mixed(self, mix: Callable[[mf.Array], mf.Array]) -> "Parts":
        """With other columns, which a linear map makes of these."""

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

    def means(self, parts: Mask) -> mf.Array:
        shares = parts[self.parts] * (1.0 if self.weights is None else self.weights)
        return np.asarray(shares @ self.A / shares.sum())

    def mixed(self, mix: Callable[[mf.Array], mf.Array]) -> "Rows":
        return replace(self, A=mix(self.A))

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

    def means(self, parts: Mask) -> mf.Array:
        means = [part.means[:-1] for part in self.parts]
        return np.asarray(np.average(means, axis=0, weights=self.part_weights * parts))

    def mixed(self, mix: Callable[[mf.Array], mf.Array]) -> "CompressedParts":
        def with_target(rows: mf.Array) -> mf.Array:
            return np.concatenate([mix(rows[..., :-1]), rows[..., -1:]], axis=-1)

        return CompressedParts(
            [replace(p, means=with_target(p.means), R=with_target(p.R)) for p in self.parts]
        )

    def arguments(self, parts: Mask) -> dict[str, Any]:
        return {"A": Compressed.join(list(compress(self.parts, parts)))}

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, power: int) -> mf.Array:
        errors = [part.mean_squared_errors(intercepts, X) for part in compress(self.parts, parts)]
        return np.asarray(np.average(errors, axis=0, weights=self.part_weights[parts]))


def of_arrays(rows: Rows, squares: bool, each: Any) -> Parts:
    """`each` is a parallel `map`."""
    count = int(rows.parts.max()) + 1
    if squares and isinstance(rows.A, np.ndarray) and _shrinks(len(rows.b), rows.A.shape[1], count):
        return CompressedParts(list(each(partial(_compress, rows), range(count))))
    return rows


def of_table(table: Table, folds: Folds, squares: bool) -> Parts:
    """After the predictors comes a column for each that has gaps, which marks them."""
    count, width = folds.train.shape[1], len(table.terms)
    if not (squares and _shrinks(table.n_rows, width, count)):
        return replace(_rows_of(table.whole()), parts=folds.parts)
    table.require_room(count * width)
    parts = table.gather(_compressed_parts, _join, folds.parts)
    return CompressedParts([parts[k] for k in range(count)])


def _rows_of(block: Block) -> Rows:
    A = np.hstack([block.A, block.gaps]) if block.gaps.size else block.A
    return Rows(A, block.b, block.weights, block.parts)


def _compressed_parts(block: Block) -> dict[int, Compressed]:
    rows = _rows_of(block)
    return {k: _compress(rows, k) for k in np.flatnonzero(np.bincount(block.parts)).tolist()}


def _join(a: dict[int, Compressed], b: dict[int, Compressed]) -> dict[int, Compressed]:
    return a | b | {k: Compressed.join([a[k], b[k]]) for k in a.keys() & b.keys()}


def _compress(rows: Rows, part: int) -> Compressed:
    chosen = np.flatnonzero(rows.parts == part)
    weights = None if rows.weights is None else rows.weights[chosen]
    return Compressed.of(rows.A[chosen], rows.b[chosen], weights)


def _shrinks(n_rows: int, width: int, parts: int) -> bool:
    return n_rows > parts * (width + 1)
