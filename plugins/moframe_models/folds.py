"""Splits for cross-validation. The rows fall into parts, and each fold trains and tests on some."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import moframe as mf

Mask: TypeAlias = NDArray[np.bool_]
Splits: TypeAlias = Iterable[tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, eq=False)
class Folds:
    parts: NDArray[np.integer]
    """Each row's part."""
    train: Mask
    test: Mask
    """A row for each fold and a column for each part."""
    description: str

    @property
    def everything(self) -> Mask:
        """All parts."""
        return np.ones(self.train.shape[1], bool)

    @classmethod
    def random(cls, n_rows: int, count: int, seed: int) -> Self:
        count = min(count, n_rows)
        parts = np.resize(np.arange(count, dtype=np.min_scalar_type(count)), n_rows)
        np.random.default_rng(seed).shuffle(parts)
        return cls._each_left_out(parts, count, f"{count} random folds")

    @classmethod
    def stratified(cls, classes: NDArray[np.number], count: int, seed: int) -> Self:
        """Each class is shuffled and dealt out in turn, so that all folds get their share."""
        count = min(count, len(classes))
        shuffled = np.random.default_rng(seed).permutation(len(classes))
        parts = np.empty(len(classes), np.min_scalar_type(count))
        by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
        parts[by_class] = np.arange(len(parts)) % count
        return cls._each_left_out(parts, count, f"{count} stratified folds")

    @classmethod
    def grouped(cls, groups: ArrayLike, count: int, seed: int, name: str) -> Self:
        """The largest groups first, each to the fold that has the fewest rows."""
        codes = pd.factorize(np.asarray(groups))[0]
        if codes.min() < 0:
            raise mf.InputError(f"groups[{codes.argmin()}] is missing.")
        sizes = np.bincount(codes)
        if len(sizes) < 2:
            raise mf.InputError(f"All rows are in one group of {name}, so none can be held out.")
        count = min(count, len(sizes))
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        homes = np.empty(len(sizes), np.min_scalar_type(count))
        loads = [(0, k) for k in range(count)]
        for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
            load, homes[group] = loads[0]
            heapq.heapreplace(loads, (load + int(sizes[group]), loads[0][1]))
        return cls._each_left_out(homes[codes], count, f"{count} folds of whole groups of {name}")

    @classmethod
    def ordered(cls, times: NDArray[np.number], count: int, name: str) -> Self:
        """Each stretch is predicted from all before it. Rows of one time stay together."""
        ranks = np.linspace(0, len(times), count + 1, endpoint=False).astype(int)
        starts = np.unique(np.partition(times, ranks)[ranks])
        if len(starts) < 2:
            starts = np.unique(times)[:2]
        if len(starts) < 2:
            raise mf.InputError(f"All rows have the same {name}, so none comes later.")
        parts = np.zeros(len(times), np.min_scalar_type(count))
        for start in starts[1:]:
            parts += times >= start
        count = len(starts) - 1
        earlier = np.tri(count, count + 1, dtype=bool)
        following = np.eye(count, count + 1, 1, bool)
        return cls(parts, earlier, following, f"{mf.counted(count, 'fold')} in the order of {name}")

    @classmethod
    def given(cls, splits: Splits, n_rows: int) -> Self:
        """Rows that play the same roles in all splits make a part."""
        try:
            sides = [np.arange(n_rows)[np.asarray(side)] for a, b in splits for side in (a, b)]
        except (TypeError, ValueError, IndexError):
            sides = []
        if not sides or any(len(np.unique(side)) != len(side) for side in sides):
            raise mf.InputError(
                "folds must be a number, or pairs (train, test) of distinct row numbers "
                f"below {n_rows}."
            )
        roles = np.zeros((len(sides), n_rows), bool)
        for role, side in zip(roles, sides, strict=True):
            role[side] = True
        parts = np.zeros(n_rows, np.intp)
        for role in roles:
            parts = pd.factorize(2 * parts + role)[0]
        kinds = roles[:, np.unique(parts, return_index=True)[1]]
        return cls(parts, kinds[::2], kinds[1::2], f"{len(sides) // 2} given folds")

    @classmethod
    def _each_left_out(cls, parts: NDArray[np.integer], count: int, description: str) -> Self:
        return cls(parts, ~np.eye(count, dtype=bool), np.eye(count, dtype=bool), description)

    def of_rows(self, kept: Mask) -> "Folds":
        present, parts = np.unique(self.parts[kept], return_inverse=True)
        return Folds(parts, self.train[:, present], self.test[:, present], self.description)

    def usable(self, can_train: Callable[[Mask], bool] = lambda _: True) -> "Folds":
        """Without the folds that have nothing to test on, or not enough in their training parts."""
        kept = np.logical_and(self.test.any(axis=1), [t.any() and can_train(t) for t in self.train])
        return Folds(self.parts, self.train[kept], self.test[kept], self.description)


@dataclass(frozen=True)
class Splitter:
    """The user's wishes, from which the folds are made once the rows are known."""

    folds: int | Splits
    seed: int
    ordered: bool

    def __post_init__(self) -> None:
        mf.require_count(self.seed, "seed", least=0)
        if isinstance(self.folds, Integral | float | str):
            mf.require_count(self.folds, "folds", least=2)

    @property
    def is_random(self) -> bool:
        """Unless there are groups or times."""
        return isinstance(self.folds, Integral) and not self.ordered

    def __call__(
        self, n_rows: int, groups: Any, times: Any, name: str, classes: Any = None
    ) -> Folds:
        """`name` is what the groups or the times are called."""
        folds, seed = self.folds, self.seed
        ways = self.ordered, not isinstance(folds, Integral), groups is not None, times is not None
        if sum(ways) > 1:
            raise mf.InputError(
                "Split the rows in one way: by groups, by time, in order, or as given."
            )
        if not isinstance(folds, Integral):
            return Folds.given(folds, n_rows)  # type: ignore[arg-type]
        if groups is not None:
            return Folds.grouped(groups, int(folds), seed, name)
        if times is not None:
            return Folds.ordered(times, int(folds), name)
        if self.ordered:
            return Folds.ordered(np.arange(n_rows), int(folds), "the rows")
        if classes is not None:
            return Folds.stratified(classes, int(folds), seed)
        return Folds.random(n_rows, int(folds), seed)
