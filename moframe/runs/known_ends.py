"""The end points that a problem knows, which answer some subproblems without a solve.

Most solvers would do worse there: a zero weight leaves ties unbroken, and a cap at an objective's
minimum leaves no interior.
"""

import numpy as np

from moframe.checks.checker import Checker
from moframe.errors import InputError
from moframe.evaluation.evaluator import Evaluator
from moframe.problems.subproblem import Subproblems
from moframe.support.inputs import Array


class KnownEnds:
    def __init__(self, checker: Checker, evaluator: Evaluator) -> None:
        self._checker, self._evaluator = checker, evaluator
        self._ends: dict[int, tuple[Array, Array] | None] = {}

    def __contains__(self, x: Array) -> bool:
        return any(end is not None and (end[0] == x).all() for end in self._ends.values())

    def among(self, batch: Subproblems, exact: bool) -> dict[int, Array]:
        """The answer to each subproblem that asks for one. An exact solver breaks its own ties."""
        suspects = capped = batch.caps < np.inf
        if exact and not capped.any():
            return {}
        alone = np.zeros_like(capped)
        if not exact:
            alone = (batch.weights > 0) & (np.count_nonzero(batch.weights, axis=1) == 1)[:, None]
            suspects = capped | alone
        known: dict[int, Array] = {}
        for i in np.flatnonzero(suspects.any(axis=0)).tolist():
            if (end := self._end(i)) is None:
                continue
            x, f = end
            rounding, caps = 1e-13 * np.abs(f), batch.caps
            if caps[:, i].min() < f[i] - rounding[i]:
                raise InputError(
                    f"The bound {caps[:, i].min():g} on {batch.problem.objective_names[i]} is "
                    f"unreachable: its least value is {f[i]:g}."
                )
            forced = alone[:, i] | (caps[:, i] <= f[i] + rounding[i])
            known |= dict.fromkeys(
                np.flatnonzero(forced & (f <= caps + rounding).all(axis=1)).tolist(), x
            )
        return known

    def _end(self, i: int) -> tuple[Array, Array] | None:
        """The end point of objective i, with its objectives."""
        if i not in self._ends:
            problem, end = self._checker.problem, None
            if (x := problem.end_point(i)) is not None:
                end = x, self._evaluator.evaluate(x[None])[0, : problem.n_obj]
                self._checker.add_least_value(i, end[1][i])
            self._ends[i] = end
        return self._ends[i]
