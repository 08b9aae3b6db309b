"""What the numerical probes of a problem need of it, and where they keep what they learn."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from moframe.support.inputs import EPSILON, Array

Value = TypeVar("Value")


class Probed(Protocol):
    n_var: int
    n_obj: int
    n_ieq_constr: int
    lower: Array
    upper: Array
    start: Array
    integers: NDArray[np.bool_]

    @property
    def n_values(self) -> int: ...
    @property
    def variable_scales(self) -> Array: ...
    @property
    def _learnt(self) -> dict[object, Any]: ...
    def evaluate(self, X: Array) -> Array: ...
    def _probe(self, X: Array) -> Array: ...


class learnt(Generic[Value]):
    """A cached property that costs evaluations. Each run learns it afresh, and so pays the same."""

    def __init__(self, method: Callable[[Any], Value]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, problem: Any, owner: type | None = None) -> Value:
        if problem is None:
            return self  # type: ignore[return-value]
        memory: dict[object, Value] = problem._learnt
        if self not in memory:
            memory[self] = self._method(problem)
        return memory[self]


def magnitudes(problem: Probed, X: Array) -> Array:
    """|x| without its offset, for relative tolerances. A timestamp in a box of 60 s has size 60."""
    reach = np.maximum(problem.variable_scales, np.abs(X - problem.start))
    return np.asarray(np.minimum(np.abs(X), reach))


def least_steps(x: Array) -> Array:
    """The shortest steps from x that floating point takes with three good digits."""
    return np.asarray(1e3 * EPSILON * np.abs(x))
