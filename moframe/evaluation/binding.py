"""The problem as solvers get it: the user's own object, whose evaluations go to the evaluator.

The binding travels with the problem, so it holds in any thread, and however the class came by its
`evaluate`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np

from moframe.evaluation.budget import Budget
from moframe.evaluation.evaluator import Evaluator
from moframe.problems.base import Problem
from moframe.problems.region import Region
from moframe.support.inputs import Array
from moframe.support.overlay import overlay

_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def bind(evaluator: Evaluator, seed: int) -> Problem:
    problem = evaluator.problem
    probe = evaluator.probe
    members: dict[str, Any] = {
        "_evaluator": evaluator,
        "_learnt": {},
        "_probe": probe,
        "_recall": evaluator.recall,
        "_first_values": evaluator.history.first_values,
        "_random": _once(partial(np.random.default_rng, [seed, 1])),
    }
    # The problem's own methods run on views too, so that what they evaluate is counted.
    if type(problem).box is not Problem.box:  # the points that find a box are not the solver's
        probing = members | {"evaluate": probe}
        members["box"] = _once(lambda: overlay(problem, **probing).box())
    members["evaluate"] = evaluator.evaluate
    if problem.has_subgradients:
        view = _once(partial(overlay, problem, **members))
        members["jacobian"] = lambda x: evaluator.jacobian(view().jacobian, x)
    return overlay(problem, **members, __reduce_ex__=partial(_pickled, evaluator))


def with_sides(bound: Problem, region: Region | None) -> Problem:
    """A bound problem that has a region's sides after its own inequalities."""
    if region is None:
        return bound
    place, (objectives, signs, _) = bound.n_obj + bound.n_ieq_constr, region.sides
    names = bound.value_names
    names[place:place] = (f"the region of {names[j]}" for j in objectives)

    def widening(evaluate: Callable[..., Array]) -> Callable[..., Array]:
        return lambda X, **options: region.with_sides(evaluate(X, **options), place)

    def jacobian(x: Array) -> Array:
        slopes = bound.jacobian(x)
        return np.vstack([slopes[:place], signs[:, None] * slopes[objectives], slopes[place:]])

    members = {name: widening(getattr(bound, name)) for name in ("evaluate", "_probe", "_recall")}
    return overlay(
        bound,
        **members,
        _first_values=lambda: region.with_sides(bound._first_values(), place),
        jacobian=jacobian,
        has_subgradients=bound.has_subgradients,
        n_ieq_constr=bound.n_ieq_constr + len(signs),
        value_names=names,
        _learnt={},
    )


def evaluator_of(problem: Problem) -> Evaluator | None:
    """None outside a run."""
    bound = "_evaluator" in getattr(type(problem), "__slots__", ())
    return problem._evaluator if bound else None  # type: ignore[attr-defined]


def budget_of(problem: Problem | None) -> Budget:
    """That of the problem's run, or else of the run that this thread is in, or else a free one."""
    evaluator = evaluator_of(problem) if problem else None
    return evaluator.budget if evaluator else _current.get() or Budget()


@contextmanager
def current(budget: Budget) -> Iterator[None]:
    token = _current.set(budget)
    try:
        yield
    finally:
        _current.reset(token)


def spend(evaluations: int, problem: Problem | None = None) -> None:
    """Count work that does not go through `evaluate`. It may end the run, even for 0.

    In a thread of its own, a solver names the problem that it was given.
    """
    budget = budget_of(problem)
    budget.spend(evaluations)
    budget.reported += evaluations


def remaining(problem: Problem | None = None) -> float:
    """The evaluations that the run may still spend."""
    return budget_of(problem).remaining


def seconds_left(problem: Problem | None = None) -> float:
    """The seconds until the run's time limit, or infinity."""
    return budget_of(problem).seconds_left


def cores(problem: Problem | None = None) -> int:
    """The threads that a solver of an algebraic model may use: the `jobs` of `solve`."""
    return budget_of(problem).cores


def _once(function: Callable[[], Any]) -> Callable[[], Any]:
    results: list[Any] = []

    def result() -> Any:
        if not results:
            results.append(function())
        return results[0]

    return result


def _pickled(evaluator: Evaluator, protocol: int) -> Any:
    return getattr, (evaluator, "problem")
