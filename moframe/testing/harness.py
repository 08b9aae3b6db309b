"""What the checks share: a run to work in, the core's judgement, and a watch on a plugin's input.

It is the only part of the checks that reaches inside `solve`.
"""

from collections.abc import Iterator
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
from moframe.runs.choice import rank_solvers, refusal, solver_of
from moframe.solvers.base import Solution, Solutions, Solver
from moframe.strategies.base import strategy_of
from moframe.support.inputs import Array
from moframe.testing.report import Report

__all__ = [
    "Overspent", "arrays_of", "in_a_run", "judged", "refusal", "require_unchanged", "rivals",
    "solver_of", "strategy_of",
]  # fmt: skip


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
