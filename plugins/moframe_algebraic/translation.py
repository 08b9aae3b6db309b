"""What the translations of all modelling tools share. Each only reads and writes its own model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

import moframe as mf
from moframe_algebraic.formulation import Formulation, named_objectives, numbered
from moframe_algebraic.matrix_problem import MatrixProblem, StatedProblem
from moframe_algebraic.nonlinear.problem import NonlinearProblem
from moframe_algebraic.problem import NotConvex


class Translation(ABC):
    """Subclass it with `read` and `write`. Its `problem` follows the model from solve to solve."""

    def __init__(self, model: Any, objectives: object = None, maximize: object = None) -> None:
        self.model, self._maximize = model, maximize
        self.wanted = None if objectives is None else named_objectives(objectives)
        self._state: object = None

    @abstractmethod
    def read(self, expressions: Mapping[str, Any]) -> Formulation:
        """With the given expressions as its first objectives, and then the model's own."""

    @abstractmethod
    def write(self, x: mf.Array) -> None:
        """Put a design into the variables that `read` has found."""

    def state(self) -> object:
        """What changes whenever the model does, if that is far quicker to tell than `read`."""
        return object()

    def problem(self) -> StatedProblem:
        wanted = self.wanted or {}
        own = {given for given in wanted.values() if isinstance(given, str)}
        names, expressions = dict(wanted), dict[str, Any]()
        for name, given in wanted.items():
            if not isinstance(given, str):  # it must not hide a part of the model that is wanted
                names[name] = f"the expression {name}" if name in own else name
                expressions[names[name]] = given
        stated = self.read(expressions)
        stated = replace(
            stated,
            maximize=_with_senses_of_copies(stated, len(expressions)),
            variable_names=numbered(stated.variable_names or ()),
        )
        problem = problem_of(stated.chosen(self.wanted and names, self._maximize))
        problem.origin = self
        self._state = self.state()
        return problem

    def retranslated(self) -> StatedProblem | None:
        return None if self.state() == self._state else self.problem()


def _with_senses_of_copies(stated: Formulation, count: int) -> list[bool]:
    """Of the first objectives, which are expressions: a copy of a maximized one is maximized."""
    C, H, senses = stated.program.C, stated.program.H, list(stated.maximize)

    def is_copy(i: int, j: int) -> bool:
        same_squares = (H[i] != H[j]).nnz == 0 if {i, j} <= H.keys() else not {i, j} & H.keys()
        return same_squares and np.array_equal(C[i], C[j])

    maximized = [j for j, sense in enumerate(senses) if sense]
    return [
        senses[i] or (i < count and any(is_copy(i, j) for j in maximized)) for i in range(len(C))
    ]


def problem_of(stated: Formulation) -> StatedProblem:
    if not stated.terms:
        with suppress(NotConvex):
            return MatrixProblem(**vars(stated))
    return NonlinearProblem(stated)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """A block that imports a modelling tool."""
    try:
        yield
    except ImportError as error:
        raise mf.InputError(
            f"This needs the package {error.name}; install the extra moframe[{extra}]."
        ) from None
