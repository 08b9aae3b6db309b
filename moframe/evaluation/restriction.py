"""A region of interest as further inequalities of the problem, for a search.

The user's function, the workers and the journal on disk know nothing of it, so one journal serves
every region.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal import Entry, Journal
from moframe.problems.base import Problem
from moframe.problems.interest import REGION_SIDE, Region
from moframe.support.inputs import Array
from moframe.support.overlay import overlay


def restricted(evaluator: Evaluator, bound: Problem, region: Region) -> tuple[Evaluator, Problem]:
    """The evaluator and its bound problem, with the region's sides after the inequalities."""
    wider = _Restricted(evaluator, bound, region)
    return cast(Evaluator, wider), wider.bound


class _Restricted:
    def __init__(self, evaluator: Evaluator, bound: Problem, region: Region) -> None:
        self._inner, self._place = evaluator, bound.n_obj + bound.n_ieq_constr
        self._objectives, self._signs, self._levels = region.sides
        self.evaluate, self.recall = (
            self._widening(evaluator.evaluate),
            self._widening(evaluator.recall),
        )
        self.probe, self.verify = self._widening(evaluator.probe), self._widening(evaluator.verify)
        names = bound.value_names
        names[self._place : self._place] = (f"{REGION_SIDE} {names[j]}" for j in self._objectives)
        members: dict[str, Any] = {
            "_evaluator": self, "_learnt": {}, "_probe": self.probe, "_random": bound._random,
            "evaluate": self.evaluate, "box": bound.box, "value_names": names,
            "n_ieq_constr": bound.n_ieq_constr + len(self._signs),
            "tolerances": lambda x: self._with_sides(bound.tolerances(x), signed=False),
        }  # fmt: skip
        if bound.has_subgradients:
            members["jacobian"] = lambda x: self._with_sides(bound.jacobian(x), signed=True)
        self.bound = overlay(evaluator.problem, **members)
        self.journal = Journal(self.bound)
        self.journal.searched = evaluator.journal.searched = True
        evaluator.journal.follower = self._follow

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def _follow(self, entry: Entry) -> None:
        self.journal.append(entry.X, self._widened(entry.values), entry.probe)

    def _widening(self, evaluate: Callable[..., Array]) -> Callable[..., Array]:
        return lambda *arguments, **options: self._widened(evaluate(*arguments, **options))

    def _widened(self, values: Array) -> Array:
        sides = self._signs * (values[:, self._objectives] - self._levels)
        return np.hstack([values[:, : self._place], sides, values[:, self._place :]])

    def _with_sides(self, rows: Array | None, signed: bool) -> Array | None:
        """A side has its objective's gradient or tolerance."""
        if rows is None:
            return None
        sides = self._signs[:, None] * rows[self._objectives] if signed else rows[self._objectives]
        return np.concatenate([rows[: self._place], sides, rows[self._place :]])
