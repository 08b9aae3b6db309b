"""How well predictions match a target that comes in pieces."""

import numpy as np

import moframe as mf


class Score:
    def __init__(self) -> None:
        self._sums, self._origin = np.zeros(5), np.nan

    def add(self, observed: mf.Array, predicted: mf.Array) -> None:
        errors = observed - predicted
        y, errors = observed[~np.isnan(errors)], errors[~np.isnan(errors)]
        if len(y) and np.isnan(self._origin):  # a large offset must not cost the variance's digits
            self._origin = y[0]
        y = y - self._origin
        self._sums += np.r_[len(y), y.sum(), y @ y, errors @ errors, np.abs(errors).sum()]

    def sentence(self, target: str) -> str | None:
        count, total, squares, squared_errors, absolute_errors = self._sums.tolist()
        if count == 0:
            return None
        scatter = squares - total**2 / count
        return (
            f"On the {mf.counted(int(count), 'row')} with {target!r}: root mean squared error "
            f"{mf.readable((squared_errors / count) ** 0.5, 4)}, mean absolute error "
            f"{mf.readable(absolute_errors / count, 4)}"
            + (f", R² {1 - squared_errors / scatter:.3f}." if scatter > 0 else ".")
        )
