"""The rows for a plot of residuals: an even sample, and always the worst."""

from functools import partial
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_models.selection import Selection
from moframe_tables import Block

SAMPLED, WORST = 2000, 100


class Shown(NamedTuple):
    fitted: mf.Array
    residuals: mf.Array
    sampled: mf.Array


def shown_rows(choice: Selection) -> Shown:
    stride = -(-choice.problem.n_rows // SAMPLED)
    x = choice.candidates.coefficients[choice.index]
    return choice.data.gather(partial(_of_block, choice.model.intercept, x, stride), _joined)


def _of_block(intercept: float, x: mf.Array, stride: int, block: Block) -> Shown:
    fitted = block.A @ x + intercept
    sampled = (block.first + np.arange(len(fitted))) % stride == 0
    return _thinned(Shown(fitted, block.b - fitted, sampled))


def _joined(first: Shown, second: Shown) -> Shown:
    return _thinned(Shown(*map(np.concatenate, zip(first, second, strict=True))))


def _thinned(rows: Shown) -> Shown:
    kept, count = rows.sampled.astype(bool), min(WORST, len(rows.sampled))
    kept[np.argpartition(np.abs(rows.residuals), -count)[-count:]] = True
    return Shown(*(field[kept] for field in rows))
