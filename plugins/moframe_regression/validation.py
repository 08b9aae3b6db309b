"""A regression's arguments, checked at the door: its loss, its penalty and its arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

import moframe as mf
from moframe_regression.losses.base import Loss
from moframe_regression.penalties.base import Penalty

LARGEST = 1e70  # fourth powers of the data must not overflow, nor underflow
LARGEST_DENSE_COPY = 10**6  # entries of a sparse matrix, for the losses whose methods are dense


def loss_and_penalty(
    loss: Loss | str, penalty: Penalty | str, options: Mapping[str, Any],
    others: Iterable[str],
) -> tuple[Loss, Penalty]:  # fmt: skip
    """Each option goes to the named part that knows it. A slip may also mean one of `others`."""
    made, known = list[Any](), list[str]()
    for kind, given, base in (("loss", loss, Loss), ("penalty", penalty, Penalty)):
        if isinstance(given, str):
            known += (own := mf.options_of(kind, given))
            given = mf.get_part(kind, given, **{k: v for k, v in options.items() if k in own})
        elif not isinstance(given, base):
            raise mf.InputError(f"{kind} must be a name or a {base.__name__}, not {given!r}.")
        if not type(given).__module__.startswith("moframe_regression."):  # the tests audit ours
            for fault in filter(None, given.audit().values()):
                raise mf.PluginError(f"The {kind} {type(given).__name__} is wrong. {fault}")
        made.append(given)
    for name in options.keys() - known:
        owners = [
            f"the {kind} {n!r}"
            for kind in ("loss", "penalty")
            for n in mf.names_of(kind)
            if name in mf.options_of(kind, n)
        ]
        if owners:
            raise mf.InputError(f"The option {name!r} needs {' or '.join(owners)}.")
        raise mf.InputError(mf.unknown_name("option", name, [*known, *others]))
    return made[0], made[1]


def checked_rows(
    A: Any, b: ArrayLike, row_weights: ArrayLike | None, loss: Loss
) -> tuple[Any, mf.Array, mf.Array | None]:
    """A as an array or in compressed columns, b, and weights. `check_sizes` reads A's values."""
    b = mf.as_array(b, "b", ndim=1)
    dense: bool = not sparse.issparse(A)
    if dense:
        A = mf.as_array(A, "A", ndim=2, allow="nan")
    elif A.ndim != 2 or A.dtype.kind == "c":
        raise mf.InputError("A must be a matrix of real numbers.")
    elif loss.degree in (None, 2):
        A = sparse.csc_array(A, dtype=float, copy=True)
        A.sum_duplicates()
    elif A.shape[0] * A.shape[1] <= LARGEST_DENSE_COPY:
        A = A.astype(float).toarray()
    else:
        raise mf.InputError(
            f"With this loss a sparse A may have at most {LARGEST_DENSE_COPY:,} cells, because the "
            "methods are dense; pass A.toarray() if that fits in memory."
        )
    if 0 in A.shape:
        raise mf.InputError(f"A has no {'rows' if A.shape[0] == 0 else 'columns'}.")
    if A.shape[0] != len(b):
        raise mf.InputError(f"A has {A.shape[0]} rows, but b has {len(b)} values.")
    weights = non_negative(row_weights, "row_weights", len(b), "rows")
    if weights is not None and not weights.any():
        raise mf.InputError("row_weights are all zero.")
    if reason := loss.refusal(b if weights is None else b[weights > 0]):
        raise mf.InputError(f"The {type(loss).__name__} loss does not suit the data: {reason}.")
    return A, b, weights


def by_term(given: Any, name: str, terms: Sequence[str] | None, default: float) -> Any:
    """Values in the terms' order, from a dictionary or a Series that has them by name.

    A category's name stands for those of its indicators that are not named themselves. A Series
    goes by position only if it has no labels of its own, or the columns have no names.
    """
    if not hasattr(given, "keys"):
        return given
    terms = list(terms or ())
    labelled = {str(label): value for label, value in given.items()}
    places = {term: j for j, term in enumerate(terms)}
    unlabelled = list(labelled) == [str(j) for j in range(len(given))]
    unnamed = terms == [f"x{j + 1}" for j in range(len(terms))]
    by_position = (unlabelled or unnamed) and places.keys().isdisjoint(labelled)
    if by_position and not isinstance(given, Mapping):
        return given
    values = np.full(len(terms), default)
    for label in sorted(labelled, key=places.__contains__):
        own = [places[label]] if label in places else []
        if not (own := own or [j for j, term in enumerate(terms) if term.startswith(f"{label}=")]):
            raise mf.InputError(mf.unknown_name("predictor", label, terms))
        values[own] = mf.as_array(labelled[label], f"{name}[{label!r}]", ndim=0, allow="infinite")
    return values


def checked_limits(
    lower: ArrayLike | None, upper: ArrayLike | None, names: Sequence[str] | None, count: int
) -> tuple[mf.Array, mf.Array] | None:
    """Those of the coefficients, or None if there are none."""
    if lower is None and upper is None:
        return None
    limits = np.empty((2, count))
    for row, name, given, none in zip(
        limits, ("lower", "upper"), (lower, upper), (-np.inf, np.inf), strict=True
    ):
        given = none if given is None else by_term(given, name, names, none)
        values = mf.as_array(given, name, allow="infinite")
        if values.shape not in ((), (count,)):
            raise mf.InputError(f"{name} has {values.size} values, but there are {count} columns.")
        row[:] = values
    contradictory = (limits[0] > limits[1]) | (limits[0] == np.inf) | (limits[1] == -np.inf)
    for j in np.flatnonzero(contradictory):
        name = names[int(j)] if names else f"x{j + 1}"
        raise mf.InputError(
            f"The limits on {name} contradict each other: no number "
            f"is at least {limits[0, j]:g} and at most {limits[1, j]:g}."
        )
    return None if np.isinf(limits).all() else (limits[0], limits[1])


def non_negative(given: ArrayLike | None, name: str, count: int, of: str) -> mf.Array | None:
    if given is None:
        return None
    values = mf.as_array(given, name, ndim=1)
    if len(values) != count:
        raise mf.InputError(f"{name} has {len(values)} values, but there are {count} {of}.")
    if values.min() < 0:
        raise mf.InputError(f"{name} cannot be negative, but one is {values.min():g}.")
    _refuse_extreme(values, f"{name} has a value")
    return values


def check_sizes(A: Any, b: mf.Array, sizes: mf.Array) -> None:
    """Name what is wrong with the columns whose root mean square is suspect."""
    if not 1 / LARGEST < (largest := np.abs(b).max(keepdims=True))[0] < LARGEST:
        _refuse_extreme(largest, "b has values")
    if sizes.min() > 1 / LARGEST and sizes.max() < LARGEST:
        return
    suspects = np.flatnonzero(~((sizes > 1 / LARGEST) & (sizes < LARGEST)))
    if isinstance(A, np.ndarray):
        largest = np.abs(mf.as_array(A, "A")[:, suspects]).max(axis=0)
    elif np.isfinite(A.data).all():
        largest = abs(A[:, suspects]).max(axis=0).toarray()
    else:
        cells = A.tocoo()
        k = np.isfinite(cells.data).argmin()
        what = "NaN" if np.isnan(cells.data[k]) else "infinite"
        raise mf.InputError(f"A[{cells.row[k]}, {cells.col[k]}] is {what}.")
    _refuse_extreme(largest, "A has a column")


def _refuse_extreme(sizes: mf.Array, subject: str) -> None:
    if len(extreme := sizes[(sizes > LARGEST) | ((sizes > 0) & (sizes < 1 / LARGEST))]):
        raise mf.InputError(
            f"{subject} of size {extreme[0]:.0e}; "
            f"rescale to between {1 / LARGEST:g} and {LARGEST:g}."
        )
