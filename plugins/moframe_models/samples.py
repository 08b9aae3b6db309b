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
from moframe_paths import Lanes
from moframe_regression import Compressed, Design, Loss, one_coefficient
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

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, loss: Loss) -> mf.Array:
        """Each model's mean deviance on some of the parts."""

    def constant(self, parts: Mask, loss: Loss) -> float:
        """The best intercept without predictors, on some of the parts."""

    def lanes(self, trains: Mask, design: Design) -> Lanes:
        """The rows in the variables of the whole problem, with a lane for each set of parts."""


@dataclass(frozen=True, eq=False)
class Rows:
    A: Any
    b: mf.Array
    weights: mf.Array | None
    parts: NDArray[np.integer]
    offset: mf.Array | None = None

    @property
    def part_weights(self) -> mf.Array:
        return np.bincount(self.parts, self.weights).astype(float)

    def means(self, parts: Mask) -> mf.Array:
        shares = parts[self.parts] * (1.0 if self.weights is None else self.weights)
        return np.asarray(shares @ self.A / shares.sum())

    def mixed(self, mix: Callable[[mf.Array], mf.Array]) -> "Rows":
        return replace(self, A=mix(self.A))

    def take(self, rows: Any) -> "Rows":
        weights, offset = (None if v is None else v[rows] for v in (self.weights, self.offset))
        return Rows(self.A[rows], self.b[rows], weights, self.parts[rows], offset)

    def fits(self, intercepts: mf.Array, X: mf.Array) -> mf.Array:
        """A row for each model."""
        fits = np.asarray(self.A @ X.T + intercepts).T
        return fits if self.offset is None else fits + self.offset

    def arguments(self, parts: Mask) -> dict[str, Any]:
        rows = self if parts.all() else self.take(np.flatnonzero(parts[self.parts]))
        return {"A": rows.A, "b": rows.b, "row_weights": rows.weights, "offset": rows.offset}

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, loss: Loss) -> mf.Array:
        held_out = np.flatnonzero(parts[self.parts])
        total = np.zeros(len(X))
        for rows in map(self.take, np.array_split(held_out, 1 + len(held_out) * len(X) // BATCH)):
            errors = loss.deviance(rows.fits(intercepts, X), rows.b)
            total += errors.sum(axis=1) if rows.weights is None else errors @ rows.weights
        return np.asarray(total / self.part_weights[parts].sum())

    def constant(self, parts: Mask, loss: Loss) -> float:
        rows = replace(self, A=self.b).take(parts[self.parts])
        ones, weights = np.ones(len(rows.b)), rows.weights
        offset = 0 * ones if rows.offset is None else rows.offset
        if loss.degree is None:
            return one_coefficient(loss, ones, rows.b, offset, weights)
        roots = ones if weights is None else weights ** (1 / loss.degree)
        return one_coefficient(loss, roots, roots * (rows.b - offset), 0.0, None)

    def lanes(self, trains: Mask, design: Design) -> Lanes:
        columns = np.ones((len(design.shift), len(self.b)))
        A = self.A if isinstance(self.A, np.ndarray) else self.A.toarray()
        np.subtract(A.T, design.shift[1:, None], out=columns[1:])
        weights = trains[:, self.parts] * (1.0 if self.weights is None else self.weights)
        return Lanes(
            columns, self.b - design.target_shift, self.offset, np.ascontiguousarray(weights)
        )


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

    def errors(self, parts: Mask, intercepts: mf.Array, X: mf.Array, loss: Loss) -> mf.Array:
        errors = [part.mean_squared_errors(intercepts, X) for part in compress(self.parts, parts)]
        return np.asarray(np.average(errors, axis=0, weights=self.part_weights[parts]))

    def constant(self, parts: Mask, loss: Loss) -> float:
        means = [part.means[-1] for part in self.parts]
        return float(np.average(means, weights=self.part_weights * parts))

    def lanes(self, trains: Mask, design: Design) -> Lanes:
        """Each part has its factor's rows, and one for its means."""
        centre = np.append(design.shift[1:], design.target_shift)
        blocks = []
        for part in self.parts:
            level = part.weight**0.5 * np.append(1.0, part.means - centre)
            blocks.append(np.vstack([level, np.pad(part.R, [(0, 0), (1, 0)])]))
        rows = np.vstack(blocks).T.copy()
        return Lanes(rows[:-1], rows[-1], None, np.repeat(1.0 * trains, list(map(len, blocks)), 1))


def compressed(rows: Rows, each: Any) -> Parts:
    """For least squares. `each` is a parallel `map`."""
    count = int(rows.parts.max()) + 1
    if isinstance(rows.A, np.ndarray) and shrinks(len(rows.b), rows.A.shape[1], count):
        return CompressedParts(list(each(partial(_compress, rows), range(count))))
    return rows


def compressed_table(table: Table, folds: Folds, logarithm: bool) -> Parts:
    count = folds.train.shape[1]
    table.require_room(count * len(table.terms))
    parts = table.gather(partial(_compressed_parts, logarithm), _join, folds.parts)
    return CompressedParts([parts[k] for k in range(count)])


def rows_of(block: Block, logarithm: bool) -> Rows:
    b = np.log(block.b) if logarithm else block.b
    return Rows(block.A, b, block.weights, block.parts, block.offset)


def _compressed_parts(logarithm: bool, block: Block) -> dict[int, Compressed]:
    rows = rows_of(block, logarithm)
    return {k: _compress(rows, k) for k in np.flatnonzero(np.bincount(block.parts)).tolist()}


def _join(a: dict[int, Compressed], b: dict[int, Compressed]) -> dict[int, Compressed]:
    return a | b | {k: Compressed.join([a[k], b[k]]) for k in a.keys() & b.keys()}


def _compress(rows: Rows, part: int) -> Compressed:
    rows = rows.take(np.flatnonzero(rows.parts == part))
    return Compressed.of(
        rows.A, rows.b if rows.offset is None else rows.b - rows.offset, rows.weights
    )


def shrinks(n_rows: int, width: int, parts: int) -> bool:
    return n_rows > parts * (width + 1)
