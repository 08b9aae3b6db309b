"""How a chosen model fits: its residuals, or for classes its AUC, calibration and separation."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

import moframe as mf
from moframe_models.samples import Rows
from moframe_models.selection import Selection
from moframe_regression import Loss, inverse_link

SAMPLED, WORST = 2000, 100
HeldOut = list[tuple[Rows, mf.Array]]
BINS = 10
FALSE_ALARMS = 0.01  # the chance that some column of pure noise is said to separate


class Shown(NamedTuple):
    fitted: mf.Array
    residuals: mf.Array
    sampled: mf.Array


def shown_rows(choice: Selection) -> Shown:
    """The rows for a plot of residuals: an even sample, and always the worst."""
    stride = -(-choice.problem.n_rows // SAMPLED)
    work = partial(_of_rows, choice.recipe.loss, *choice.intercept_and_coefficients, stride)
    return choice.data.gather(work, _joined)


def _of_rows(
    loss: Loss, intercept: float, x: mf.Array, stride: int, first: int, rows: Rows
) -> Shown:
    """Under a link they are deviance residuals, whose spread does not grow with the mean."""
    fits = rows.fits(np.array([intercept]), x[None])[0]
    means = inverse_link(loss.link, fits)
    residuals = rows.b - means
    if loss.link != "identity":
        residuals = np.sign(residuals) * np.sqrt(np.maximum(loss.deviance(fits, rows.b), 0))
    return _thinned(Shown(means, residuals, (first + np.arange(len(fits))) % stride == 0))


def _joined(first: Shown, second: Shown) -> Shown:
    return _thinned(Shown(*map(np.concatenate, zip(first, second, strict=True))))


def _thinned(rows: Shown) -> Shown:
    kept = rows.sampled.astype(bool)
    count = min(WORST, len(rows.sampled))
    kept[np.argpartition(np.abs(rows.residuals), -count)[-count:]] = True
    return Shown(*(field[kept] for field in rows))


class Calibration(NamedTuple):
    """For each tenth of the rows, in the order of their probabilities."""

    predicted: mf.Array
    observed: mf.Array
    rows: mf.Array


def auc(held_out: HeldOut) -> float:
    """The chance that a row of class 1 outranks one of class 0. NaN if no fold has both.

    Rows are compared within their fold, as the folds' models differ in their intercepts.
    """
    won = pairs = 0.0
    for rows, fits in held_out:
        ranks = np.unique(fits, return_inverse=True)[1]
        ones, zeros = (np.bincount(ranks, _weights(rows) * (rows.b == c)) for c in (1, 0))
        won, pairs = won + ones @ (zeros.cumsum() - zeros / 2), pairs + ones.sum() * zeros.sum()
    return float(won / pairs) if pairs else np.nan


def calibration(held_out: HeldOut) -> Calibration:
    parts = [(inverse_link("logit", fits), rows.b, _weights(rows)) for rows, fits in held_out]
    p, b, weights = map(np.concatenate, zip(*parts, strict=True))
    bins = np.array_split(np.argsort(p, kind="stable"), min(BINS, -(-len(p) // 10)))
    means = [[np.average(v[rows], weights=weights[rows]) for rows in bins] for v in (p, b)]
    return Calibration(np.array(means[0]), np.array(means[1]), np.array(list(map(len, bins))))


def separating_terms(_: int, rows: Rows) -> list[int]:
    """The columns in which one class is never above the other, if that is unlikely to be chance.

    k rows are all of a class of the share p with the chance p^k, which is not small in a rare level
    if the other class is rare too.
    """
    (low0, high0), (low1, high1) = (_ends(rows.A[rows.b == c]) for c in (0, 1))
    log_shares = np.log(np.where(rows.b == 1, rows.b.mean(), 1 - rows.b.mean()))
    found = []
    for j in np.flatnonzero((high0 <= low1) | (high1 <= low0)).tolist():
        column = rows.A[:, [j]]
        values = np.ravel(column if isinstance(column, np.ndarray) else column.toarray())
        apart = (values < max(low0[j], low1[j])) | (values > min(high0[j], high1[j]))
        if log_shares[apart].sum() < np.log(FALSE_ALARMS / len(low0)):
            found.append(j)
    return found


def _ends(A: Any) -> tuple[mf.Array, mf.Array]:
    if isinstance(A, np.ndarray):
        return A.min(axis=0), A.max(axis=0)
    return A.min(axis=0).toarray().ravel(), A.max(axis=0).toarray().ravel()


def _weights(rows: Rows) -> mf.Array:
    return np.ones(len(rows.b)) if rows.weights is None else rows.weights
