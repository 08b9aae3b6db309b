"""The error band: where the true front is proved to lie."""

from typing import NamedTuple

import numpy as np

from moframe.fronts.sandwich import lower_chain
from moframe.support.inputs import Array


class Band(NamedTuple):
    bound: float
    """As a share of the ranges."""
    shift: Array
    """That share of each objective's range, towards the better side."""
    signs: Array
    convex: bool

    @property
    def label(self) -> str:
        return f"true front, within {self.bound:.1e} of the ranges"

    def outline(self, F: Array) -> Array:
        """For two objectives: the polygon from the points' hull or staircase to that shifted."""
        edge = (lower_chain if self.convex else _staircase)(F * self.signs) * self.signs
        return np.vstack([edge, edge[::-1] + self.shift])


def _staircase(F: Array) -> Array:
    across, down = F[np.argsort(F[:, 0])].repeat(2, axis=0).T
    return np.column_stack([across[1:], down[:-1]])
