"""The rows for a plot of residuals: an even sample, and always the worst."""

from functools import partial
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_models.samples import Rows
from moframe_models.selection import Selection
from moframe_regression import Loss, inverse_link

SAMPLED, WORST = 2000, 100


class Shown(NamedTuple):
    fitted: mf.Array
    residuals: mf.Array
    sampled: mf.Array


def shown_rows(choice: Selection) -> Shown:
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
    kept, count = rows.sampled.astype(bool), min(WORST, len(rows.sampled))
    kept[np.argpartition(np.abs(rows.residuals), -count)[-count:]] = True
    return Shown(*(field[kept] for field in rows))
