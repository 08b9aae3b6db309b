"""The record of one subproblem."""

from dataclasses import dataclass

from moframe.inputs import Array
from moframe.solvers.base import FEASIBLE, Status


@dataclass(slots=True, eq=False)
class Point:
    x: Array
    """NaN if the solver gave no usable point."""
    f: Array
    """The objectives at x, as the core evaluated them."""
    status: Status
    weights: Array
    """Each objective's weight in the subproblem; the largest, where it had several rows."""
    caps: Array
    """The bound on each objective in the subproblem, or infinity."""
    gap: float | None
    """A proved bound on how far the subproblem's value at x is above its minimum, or None."""
    iterations: int
    evaluations: int
    message: str

    @property
    def feasible(self) -> bool:
        return self.status in FEASIBLE
