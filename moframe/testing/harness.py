"""What the checks of both kinds of solver share: a run to work in, and a watch on their input."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from moframe.evaluation.binding import bind, current
from moframe.evaluation.budget import Budget
from moframe.evaluation.evaluator import Evaluator
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import Array
from moframe.testing.report import Report


@contextmanager
def in_a_run(problem: Problem, evaluations: int) -> Iterator[Problem]:
    evaluator = Evaluator(problem, Budget(evaluations))
    try:
        with current(evaluator.budget):
            yield bind(evaluator, seed=0)
    finally:
        if error := evaluator.bug():
            raise error


def arrays_of(holder: Subproblem | Problem) -> dict[str, Array]:
    names = (
        ("lower", "upper", "start")
        if isinstance(holder, Problem)
        else ("W", "c", "caps", "hint", "ranges")
    )
    return {name: getattr(holder, name) for name in names}


def require_unchanged(
    report: Report, where: str, before: dict[str, Array], after: dict[str, Array]
) -> None:
    for name, array in before.items():
        report.require("input", np.array_equal(array, after[name]), f"{where} it changed {name}")
        if np.shape(after[name]) == array.shape:
            after[name][:] = array  # so that the other checks see the problem as it was
