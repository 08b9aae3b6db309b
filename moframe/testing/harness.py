"""What the checks share: a run to work in, the core's judgement, and a watch on the input."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from moframe.checks.checker import Checker
from moframe.evaluation.binding import bind, current
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.point import Point
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.runs.choice import rank_solvers
from moframe.solvers.base import Solution, Solutions, Solver
from moframe.support.inputs import Array
from moframe.testing.report import Report


class Overspent(Exception):
    """A solver has asked for more evaluations than it had."""


class Bound(NamedTuple):
    problem: Problem
    """As a solver gets it."""
    evaluator: Evaluator

    def designs(self) -> Array:
        """All that have been evaluated."""
        return self.evaluator.history.since(0)[0]


@contextmanager
def in_a_run(problem: Problem, evaluations: int) -> Iterator[Bound]:
    evaluator = Evaluator(problem, Budget(evaluations))
    try:
        with current(evaluator.budget):
            yield Bound(bind(evaluator, seed=0), evaluator)
    except Exhausted:
        raise Overspent(f"it had not stopped after {evaluations:,} evaluations") from None
    finally:
        if error := evaluator.bug():
            raise error


def judged(subproblem: Subproblem, solution: Solution) -> Point:
    """As the core takes an answer: its values are the problem's, and it may be infeasible."""
    problem = subproblem.problem
    checker = Checker(problem, Evaluator(problem, Budget()))
    answers = Solutions.of([solution], problem.n_var)
    return checker.check(Subproblems.of([subproblem]), answers)[0]


def rivals(subproblem: Subproblem) -> list[Solver]:
    """The installed solvers that take it, best suited first."""
    willing = rank_solvers(subproblem).willing
    return [solver for _, solver in willing if isinstance(solver, Solver)]


def arrays_of(holder: Subproblem | Problem) -> dict[str, Array]:
    """Those that a plugin could change in place."""
    if isinstance(holder, Problem):
        return {"lower": holder.lower, "upper": holder.upper, "start": holder.start}
    arrays = {name: getattr(holder, name) for name in ("W", "c", "caps", "hint", "ranges")}
    return {name: array for name, array in arrays.items() if array is not None}


@contextmanager
def unchanged(report: Report, where: str, arrays: Mapping[str, Array]) -> Iterator[None]:
    """The check `input`. The arrays are then restored, for the other checks."""
    before = {name: array.copy() for name, array in arrays.items()}
    yield
    for name, array in arrays.items():
        report.require("input", np.array_equal(array, before[name]), f"{where} it changed {name}")
        if array.shape == before[name].shape:
            array[:] = before[name]
