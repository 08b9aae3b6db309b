"""A point of a front, whose values go by name."""

from collections.abc import Iterator, KeysView
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.point import Point
from moframe.support.inputs import Array
from moframe.support.labels import distinct


class Home(Protocol):
    """What a member needs of its front."""

    objective_names: tuple[str, ...]
    variable_names: tuple[str, ...]

    def _column(self, name: str) -> NDArray[Any]: ...
    def _variable(self, j: int, X: Array) -> NDArray[Any]: ...
    def _trade_offs(self, of: str, per: str, rows: list[int]) -> Array: ...


@dataclass(frozen=True, slots=True, eq=False)
class Member(Point):
    """A point of a front. `member["cost"]` is an objective, a variable or a limited output.

    Two members are equal if they have the same design and objectives.
    """

    _front: Home = field(repr=False, kw_only=True)
    row: int = field(kw_only=True)
    """Its place in the front's `F` and `X`."""

    @property
    def design(self) -> dict[str, Any]:
        """The variables by name. A whole one is an int, and a choice is given by its label."""
        front = self._front
        values = (front._variable(j, self.x[None]).tolist()[0] for j in range(len(self.x)))
        return dict(zip(distinct(front.variable_names), values, strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The objectives and then the `design`, by name."""
        names = distinct(self._front.objective_names + self._front.variable_names)
        return dict(zip(names, [*self.f.tolist(), *self.design.values()], strict=True))

    def trade_off(self, of: str, per: str) -> float:
        """By how much the objective `of` worsens here for each unit by which `per` improves."""
        return float(self._front._trade_offs(of, per, [self.row])[0])

    def keys(self) -> KeysView[str]:
        """Those of `to_dict`."""
        return self.to_dict().keys()

    def __getitem__(self, name: str) -> Any:
        return self._front._column(name)[self.row : self.row + 1].tolist()[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Member):
            return NotImplemented
        return np.array_equal(self.x, other.x) and np.array_equal(self.f, other.f)

    def __hash__(self) -> int:
        return hash(tuple(self.f.tolist()))
