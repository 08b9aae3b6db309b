"""The interface of a scalarization. It knows neither the solver nor where to look next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from moframe.errors import InputError, index_of
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.support.inputs import Array, as_array, has_names, weight_rows

Numbers: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | Sequence[Mapping[str, float]]
"""In the objectives' order, or by their names. A name may have a number for each subproblem."""


class Scalarization(ABC):
    """The base class of scalarizations, which turn a parameter vector into a subproblem.

    Parameters and objective vectors are in the user's units, with every objective minimized.
    """

    def given(self, problem: Problem) -> Array | None:
        """The user's own parameters, one a row. They are solved as given, in their order."""
        return None

    @abstractmethod
    def subproblem(self, problem: Problem, parameter: Array) -> Subproblem:
        """The subproblem for one parameter vector."""

    def subproblems(self, problem: Problem, parameters: Array) -> Subproblems:
        """The subproblem for each row of parameters."""
        return Subproblems.of([self.subproblem(problem, parameter) for parameter in parameters])

    @abstractmethod
    def grid(self, ends: Array, count: int) -> Array:
        """At most `count` even parameters between the end points, which are the rows of `ends`."""

    @abstractmethod
    def aim(self, gap: Array) -> Array:
        """A parameter whose answer lies between the two rows of `gap`, which differ everywhere."""


class ByName:
    """Numbers by the objectives' names, a row for each subproblem."""

    def __init__(self, given: Any, what: str) -> None:
        if isinstance(given, list | tuple):
            if any(set(row.keys()) != set(given[0].keys()) for row in given):
                raise InputError(f"Each dictionary of {what} must have the same names.")
            given = {name: [row[name] for row in given] for name in given[0].keys()}  # noqa: SIM118
        self.names = list(given.keys())
        if open_ended := [name for name in self.names if isinstance(given[name], tuple | None)]:
            raise InputError(
                f"{what}[{open_ended[0]!r}] must be a number or a list of them; leave a name out "
                "to give it none, and use within for (low, high)."
            )
        columns = [as_array(given[name], f"{what}[{name!r}]") for name in self.names]
        shapes = {column.shape for column in columns} - {()}
        if not columns or len(shapes) > 1 or any(len(shape) > 1 or 0 in shape for shape in shapes):
            raise InputError(f"{what} needs a number for each name, or lists of one length.")
        self.rows = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))

    @staticmethod
    def fits(given: object) -> bool:
        rows = given if isinstance(given, list | tuple) and given else [given]
        return all(map(has_names, rows))

    def in_order(self, problem: Problem, default: float) -> Array:
        """With a column for each of the problem's objectives."""
        rows = np.full((len(self.rows), problem.n_obj), default)
        places = [index_of(name, problem.objective_names, "objective") for name in self.names]
        rows[:, places] = self.rows
        return rows


def read_weights(given: Any) -> Array | ByName | None:
    if given is None:
        return None
    if ByName.fits(given):
        weight_rows((named := ByName(given, "weights")).rows)
        return named
    return weight_rows(given)


def weights_for(problem: Problem, weights: Array | ByName) -> Array:
    """An objective that is not named has no weight."""
    if isinstance(weights, ByName):
        return weights.in_order(problem, 0.0)
    require_width(weights, "weights", problem.n_obj, problem)
    return weights


def require_width(rows: Array, name: str, width: int, problem: Problem) -> None:
    if rows.shape[1] != width:
        raise InputError(
            f"Each row of {name} has {rows.shape[1]} value(s), "
            f"but there are {problem.n_obj} objectives, which need {width}."
        )
