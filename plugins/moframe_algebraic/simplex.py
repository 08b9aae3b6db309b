"""Subproblems of a continuous linear program, each from the basis of the last."""

from collections.abc import Iterator

import numpy as np

import moframe as mf
from moframe_algebraic.duality import Certificate
from moframe_algebraic.highs_model import HighsModel
from moframe_algebraic.outcomes import no_answer
from moframe_algebraic.problem import compiled_of


class SimplexSession:
    def __init__(self, problem: mf.Problem) -> None:
        self._compiled = compiled_of(problem)
        self._model = HighsModel(self._compiled.program)

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        model, none = self._model, np.empty(0)
        for subproblem in batch:
            model.pose(subproblem)
            if not (status := model.run(mf.seconds_left(batch.problem))).solved:
                yield no_answer(subproblem, status, model.message)
                continue
            z, (weights, rows) = model.z, model.multipliers()
            yield mf.Solution(
                self._compiled.design(z),
                iterations=model.highs.getInfo().simplex_iteration_count,
                certificate=Certificate(weights, z, rows, none, none).pack(),
            )
