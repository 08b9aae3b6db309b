"""From a table or arrays to what a choice needs: a sample in parts, its folds, and its names."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

import moframe as mf
from moframe_models import samples
from moframe_models.folds import Folds, Mask, Splitter
from moframe_models.formula import offset_of
from moframe_models.samples import Parts, Rows
from moframe_regression import Loss, Squared, checked_rows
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
    classes: tuple[Any, Any] | None
    """The target's values that count as 0 and as 1."""
    logarithm: bool
    """Whether the models fit the target's logarithm."""

    @cached_property
    def terms(self) -> list[str]:
        return [term for predictor in self.predictors for term in predictor.terms]

    @cached_property
    def has_gaps(self) -> bool:
        return any(predictor.has_gaps for predictor in self.predictors)

    def learnt(self, train: Mask) -> Parts:
        """The sample, with each gap filled by its column's mean over the training parts.

        Gaps hold the mean c of all rows. If a share s of the training rows are gaps, and those rows
        have the mean a, then their known values have the mean c + (a − c)/(1 − s).
        """
        if not self.has_gaps:
            return self.sample
        places = zip(self._starts, self.predictors, strict=False)
        gappy = {j: p.mean for j, p in places if p.has_gaps}
        columns = np.array(list(gappy))
        means = self.sample.means(train)
        known = 1 - means[columns + 1]  # the indicator of the gaps
        shifts = (means[columns] - list(gappy.values())) / np.where(known > 1e-12, known, np.inf)

        def refill(rows: mf.Array) -> mf.Array:
            filled = rows.copy()
            filled[..., columns] += rows[..., columns + 1] * shifts
            return filled

        return self.sample.mixed(refill)

    def with_unseen_levels(self, train: Mask, X: mf.Array) -> mf.Array:
        """A fold's models, in which a level that it lacks has the mean effect, as in `predict`."""
        if not self._categories:
            return X
        X, shares = X.copy(), self.sample.means(train)
        coefficients = X[:, -len(shares) :]
        for span in self._categories:
            effects = coefficients[:, span]
            effects[:, shares[span] == 0] = (effects @ shares[span])[:, None]
        return X

    @cached_property
    def _starts(self) -> list[int]:
        """Each predictor's first column, and the end of the last."""
        return list(accumulate((len(predictor.terms) for predictor in self.predictors), initial=0))

    @cached_property
    def _categories(self) -> list[slice]:
        """The columns of those that have an indicator for every level."""
        spans = zip(self.predictors, pairwise(self._starts), strict=True)
        return [slice(*span) for predictor, span in spans if len(predictor.levels or ()) > 2]

    def gather(self, work: Callable[[int, Rows], T], merge: Callable[[T, T], T]) -> T:
        """Merge `work(first, rows)` over all rows. A compressed table is read again."""
        if isinstance(self.source, Rows):
            return work(0, self.source)
        if isinstance(rows := self.learnt(self.folds.everything), Rows):
            return work(0, rows)
        return self.source.gather(partial(_on_rows, work, self.logarithm), merge)


def _on_rows(work: Callable[[int, Rows], T], logarithm: bool, block: Block) -> T:
    return work(block.first, samples.rows_of(block, logarithm))


class Response(NamedTuple):
    """How the target is to be fitted."""

    loss: Loss
    positive: object
    """The class that counts as 1, or None for the later one."""
    logarithm: bool


def data_of_table(
    table: Table, split: Splitter, response: Response, identifier: str | None = None
) -> Data:
    """The folds keep the groups of an `identifier` whole, if one is given."""
    loss, positive, logarithm = response
    classifies = loss.link == "logit" and not table.holds_shares
    notes = list(table.notes)
    if classifies or table.target_is_text:
        table = table.as_classes(positive)
        notes += _notes_on_classes(table.target, table.classes)
    elif loss.link == "logit":
        notes.append(_note_on_shares(table.target))
    _require_positive(logarithm, table.target_range[0])
    columns = table.roles.get("groups", identifier), table.roles.get("time")
    groups, times = (table.keys[column] if column else None for column in columns)
    name = repr(columns[0] or columns[1])
    rows = None if isinstance(loss, Squared) else samples.rows_of(table.whole(), logarithm)
    folds = split(table.n_rows, groups, times, name, rows.b if rows and classifies else None)
    if rows is None and samples.shrinks(table.n_rows, len(table.terms), folds.train.shape[1]):
        sample = samples.compressed_table(table, folds, logarithm)
        folds = folds.usable()
    else:
        sample = replace(rows or samples.rows_of(table.whole(), logarithm), parts=folds.parts)
        folds = _usable(folds, sample, loss, notes)
    classes = table.classes if classifies else None
    return Data(sample, folds, table, table.target, table.predictors, notes, classes, logarithm)


def data_of_arrays(
    A: Any, b: Any, roles: dict[str, Any], split: Splitter, response: Response, each: Any
) -> Data:
    """`roles` has the weights, groups, time, offset and exposure. `each` is a parallel `map`."""
    loss, positive, logarithm = response
    names = list(map(str, getattr(A, "column_names", getattr(A, "columns", []))))
    target = name if isinstance(name := getattr(b, "name", None), str) and name else "y"
    classes = two_classes(b, positive) if loss.link == "logit" else None
    if classes and roles["weights"] is not None and _are_shares(classes):
        classes = None
    b = np.asarray(b) == classes[1] if classes else b
    _refuse_text(A, b)
    A, b, weights = checked_rows(A, b, roles["weights"], loss)
    for name, values in roles.items():
        if values is not None and np.shape(values) != b.shape:
            raise mf.InputError(f"{name} must hold a value for each of the {len(b)} rows.")
    groups, time = roles["groups"], roles["time"]
    if time is not None and (time := pd.factorize(np.asarray(time), sort=True)[0]).min() < 0:
        raise mf.InputError(f"time[{time.argmin()}] is missing.")
    _require_positive(logarithm, b.min())
    folds = split(len(b), groups, time, "time" if groups is None else "the rows", classes and b)
    A = A if isinstance(A, np.ndarray) else A.tocsr()
    b = np.log(b) if logarithm else b
    rows = Rows(A, b, weights, folds.parts, offset_of(roles["offset"], roles["exposure"]))
    if weights is not None and not weights.all():
        folds = folds.of_rows(weights > 0)
        rows = replace(rows.take(weights > 0), parts=folds.parts)
    if isinstance(A, np.ndarray) and not np.isfinite(rows.A.sum()):
        mf.as_array(rows.A, "A")  # which names the cell
    sample = samples.compressed(rows, each) if isinstance(loss, Squared) else rows
    predictors = list(map(Predictor, names or (f"x{j + 1}" for j in range(A.shape[1]))))
    notes = _notes_on_classes(target, classes) if classes else []
    if loss.link == "logit" and not classes:
        notes.append(_note_on_shares(target))
    folds = _usable(folds, rows, loss, notes)
    return Data(sample, folds, rows, target, predictors, notes, classes, logarithm)


def two_classes(b: Any, positive: object = None) -> tuple[Any, Any] | None:
    """The values of an array that has just two. The second is to count as 1."""
    b = np.ravel(b)
    if len(pd.unique(b[:50])) > 2 or len(values := pd.unique(b)) != 2 or pd.isna(values).any():
        return None
    first, second = sorted(values.tolist(), key=lambda value: (isinstance(value, str), value))
    if positive not in (None, first, second):
        raise mf.InputError(mf.unknown_name("class", str(positive), [str(first), str(second)]))
    return (second, first) if positive == first else (first, second)


def _usable(folds: Folds, rows: Rows, loss: Loss, notes: list[str]) -> Folds:
    """A fold's training rows may lack a rare class."""
    if reason := loss.refusal(rows.b):
        raise mf.InputError(f"The {type(loss).__name__} loss does not suit the data: {reason}.")
    folds = folds.usable()
    if loss.is_attained:
        return folds
    kept = folds.usable(lambda train: not loss.refusal(rows.b[train[rows.parts]]))
    if lost := len(folds.test) - len(kept.test):
        notes.append(
            f"Left out {lost} of {folds.description}, whose training rows all have the same "
            "target. The rarest rows are then never held out, so the error is too low."
        )
        warnings.warn(notes[-1], mf.MoframeWarning, stacklevel=4)
    return kept


def _are_shares(values: tuple[Any, Any]) -> bool:
    if not all(isinstance(value, float) for value in values):
        return False
    return bool(min(values) >= 0 and max(values) <= 1 and {*values} != {0, 1})


def _refuse_text(A: Any, b: Any) -> None:
    if np.asarray(b).dtype.kind in "OU" and all(isinstance(v, str) for v in np.ravel(b)[:50]):
        raise mf.InputError(
            f"b holds the texts {mf.listed(map(repr, pd.unique(np.ravel(b))[:99].tolist()))}, but "
            "a target is numbers, or two classes under the logistic loss."
        )
    if not isinstance(A, pd.DataFrame):
        return
    for name, column in A.select_dtypes(exclude=["number", "bool"]).items():
        if pd.to_numeric(column.astype(object), errors="coerce").count() < column.count():
            raise mf.InputError(
                f"A must hold numbers, and its column {name!r} does not; give the frame as data, "
                "with the name of its target, and text becomes categories."
            )


def _notes_on_classes(target: str, classes: Any) -> list[str]:
    zero, one = classes
    if (zero, one) == (0, 1):
        return []
    return [f"In {target!r}, {one!r} counts as 1 and {zero!r} as 0; see --positive."]


def _note_on_shares(target: str) -> str:
    return f"{target!r} is read as each row's share of successes, and any weights as its trials."


def _require_positive(logarithm: bool, least: float) -> None:
    if logarithm and least <= 0:
        raise mf.InputError(
            f"The target has {least:g}, which has no logarithm; for amounts that can be 0, "
            "use --loss poisson."
        )
