"""From a table or arrays to what a choice needs: a sample in parts, its folds, and its names."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import moframe as mf
from moframe_models import samples
from moframe_models.folds import Folds, Mask, Splits
from moframe_models.samples import Parts, Rows
from moframe_tables import Block, Predictor, Table

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Data:
    sample: Parts
    folds: Folds
    source: Table | Rows
    target: str
    predictors: list[Predictor]
    notes: list[str]

    def learnt(self, train: Mask) -> Parts:
        """The sample, with each gap filled by its column's mean over the training parts.

        Gaps hold the mean c of all rows. If a share s of the training rows are gaps, and those rows
        have the mean a, then their known values have the mean c + (a − c)/(1 − s).
        """
        starts = np.cumsum([0, *(len(predictor.terms) for predictor in self.predictors)])
        gappy = {j: p.mean for j, p in zip(starts, self.predictors, strict=False) if p.has_gaps}
        if not gappy:
            return self.sample
        columns, width, means = list(gappy), starts[-1], self.sample.means(train)
        known = 1 - means[width:]
        shifts = (means[columns] - list(gappy.values())) / np.where(known > 1e-12, known, np.inf)

        def refill(rows: mf.Array) -> mf.Array:
            filled = rows[..., :width].copy()
            filled[..., columns] += rows[..., width:] * shifts
            return filled

        return self.sample.mixed(refill)

    def gather(self, work: Callable[[Block], T], merge: Callable[[T, T], T]) -> T:
        """Merge `work(block)` over all rows. A table is read once more."""
        if isinstance(rows := self.source, Table):
            return rows.gather(work, merge)
        return work(Block(rows.A, rows.b, rows.weights, 0, rows.parts, np.empty((0, 0), bool)))


Splitter = Callable[[int, Any, Any, str], Folds]


def splitter(folds: int | Splits, seed: int, ordered: bool, keys: list[Any]) -> Splitter:
    """A function of the number of rows, their groups, their times, and what those are called."""
    mf.require_count(seed, "seed", least=0)
    counted = isinstance(folds, Integral | float | str)
    if counted:
        mf.require_count(folds, "folds", least=2)
    if sum([ordered, not counted, *(key is not None for key in keys)]) > 1:
        raise mf.InputError("Split the rows in one way: by groups, by time, in order, or as given.")

    def split(n_rows: int, groups: Any, times: Any, name: str) -> Folds:
        if not isinstance(folds, Integral):
            return Folds.given(folds, n_rows)  # type: ignore[arg-type]
        if groups is not None:
            return Folds.grouped(groups, int(folds), seed, name)
        if times is not None:
            return Folds.ordered(times, int(folds), name)
        if ordered:
            return Folds.ordered(np.arange(n_rows), int(folds), "the rows")
        return Folds.random(n_rows, int(folds), seed)

    return split


def data_of_table(table: Table, split: Splitter, robust: bool) -> Data:
    groups, times = (table.keys if role in table.roles else None for role in ("groups", "time"))
    name = table.roles.get("groups", table.roles.get("time"))
    folds = split(table.n_rows, groups, times, repr(name)).usable()
    sample = samples.of_table(table, folds, squares=not robust)
    return Data(sample, folds, table, table.target, table.predictors, table.notes)


def data_of_arrays(
    A: Any, b: mf.Array, weights: mf.Array | None, groups: Any, time: Any,
    names: list[str], split: Splitter, robust: bool, each: Any,
) -> Data:  # fmt: skip
    for name, keys in {"groups": groups, "time": time}.items():
        if keys is not None and np.shape(keys) != b.shape:
            raise mf.InputError(f"{name} must hold a value for each of the {len(b)} rows.")
    if time is not None and (time := pd.factorize(np.asarray(time), sort=True)[0]).min() < 0:
        raise mf.InputError(f"time[{time.argmin()}] is missing.")
    folds = split(len(b), groups, time, "time" if groups is None else "the rows")
    if weights is not None and not weights.all():
        kept = weights > 0
        A, b, weights, folds = A[kept], b[kept], weights[kept], folds.of_rows(kept)
    if isinstance(A, np.ndarray) and not np.isfinite(A.sum()):
        mf.as_array(A, "A")  # which names the cell
    rows = Rows(A if isinstance(A, np.ndarray) else A.tocsr(), b, weights, folds.parts)
    predictors = list(map(Predictor, names or (f"x{j + 1}" for j in range(A.shape[1]))))
    return Data(
        samples.of_arrays(rows, not robust, each), folds.usable(), rows, "y", predictors, []
    )
