"""Subproblems of a continuous linear program, each from the basis of a neighbour."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import moframe as mf
from moframe_algebraic.duality import Certificate
from moframe_algebraic.highs_model import HighsModel
from moframe_algebraic.outcomes import no_answer
from moframe_algebraic.problem import compiled_of


class SimplexSession:
    """A weighted sum starts from another's basis, as one that rests on a cap is a bad start."""

    def __init__(self, problem: mf.Problem, options: Mapping[str, Any]) -> None:
        self._compiled = compiled_of(problem)
        self._model = HighsModel(self._compiled.program, options)
        self._bases: dict[bytes, Any] = {}
        """For each answer, the latest basis of a weighted sum."""
        self._latest: Any = None
        self._is_loaded = False

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        return map(self._solve, batch)

    def _solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        model, hint, none = self._model, subproblem.hint, np.empty(0)
        model.pose(subproblem)
        weighted = len(subproblem.W) == 1 and not subproblem.capped
        start = self._latest if hint is None else self._bases.get(hint.tobytes(), self._latest)
        if weighted and start is not None and not (self._is_loaded and start is self._latest):
            model.highs.setBasis(start)
        status = model.run(mf.seconds_left(subproblem.problem))
        self._is_loaded = weighted and status.solved
        if not status.solved:
            return no_answer(subproblem, status, model.message)
        z, (weights, rows) = model.z, model.multipliers()
        x = self._compiled.design(z)
        self._latest = self._bases[x.tobytes()] = (
            model.highs.getBasis() if weighted else self._latest
        )
        return mf.Solution(
            x,
            iterations=model.highs.getInfo().simplex_iteration_count,
            certificate=Certificate(weights, z, rows, none, none).pack(),
        )
