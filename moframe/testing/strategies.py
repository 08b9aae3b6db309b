"""Checks of a strategy. The core judges its points anyway, so these are about how it behaves.

What it should have found is taken from the front that the installed strategies give.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from moframe.errors import InputError, Refusal, unknown_name
from moframe.fronts.front import Front
from moframe.fronts.indicators import epsilon_indicator
from moframe.problems.base import Problem
from moframe.registry.lookup import as_problem
from moframe.scalarizations.weighting import Weighting
from moframe.solving import solve
from moframe.strategies.base import REQUESTS, Strategy, strategy_of
from moframe.support.output import counted
from moframe.testing.cases import strategy_cases
from moframe.testing.harness import arrays_of, unchanged
from moframe.testing.report import UNHURRIED, Pace, Report, names_in

CHECKS = ("runs", "points", "spread", "budget", "input", "seed", "takes")
POINTS = 8
EVALUATIONS = 3000
SECONDS = 60.0  # for one front
TOL = 0.05
WIDEST_GAP = 0.35  # of the ranges, by which a front of two objectives may miss a true point
MANY = 24  # points
WIDEST_HOLE = 0.4  # of the front's length, between two of so many points


def check_strategy(
    strategy: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> None:
    """Raise an AssertionError with the evidence, unless a strategy or its name passes."""
    examine_strategy(strategy, problems, skip=skip).verify()


def examine_strategy(
    strategy: object,
    problems: Mapping[str, object] | None = None,
    *,
    skip: Collection[str] = (),
    pace: Pace = UNHURRIED,
) -> Report:
    """Run the conformance checks of a strategy, also on `problems`, and return their outcome."""
    name, made = strategy_of(strategy)
    report = Report(f"The strategy {name!r}", CHECKS, skip)
    for request in sorted(names_in(made.takes)):
        report.require("takes", request in REQUESTS, unknown_name("request", request, REQUESTS))

    def trial(where: str, problem: Problem) -> None:
        for settings in _settings(problem):
            with suppress(Refusal):
                _try(report, where, problem, made, settings)
                break
        for request, follows in PROMISES.items():
            if request in made.takes and problem.n_obj == 2:
                with suppress(InputError):  # the problem, the solver or the strategy refuses it
                    fault = follows(problem, made)
                    report.require("takes", not fault, f"{where} it takes {request!r}, but {fault}")

    own = {label: as_problem(problem) for label, problem in (problems or {}).items()}
    cases = {f"on {label}": problem for label, problem in (strategy_cases() | own).items()}
    report.run({where: partial(trial, where, problem) for where, problem in cases.items()}, pace)
    report.require_tried("points", "it took no problem; pass some that it takes")
    return report


def _settings(problem: Problem) -> Iterator[dict[str, Any]]:
    """The usual ones, and then those that some strategies need."""
    usual = {"points": max(POINTS, problem.n_obj)}
    yield usual
    yield usual | {"solver": "nsga2"}
    yield usual | {"placement": "uniform"}
    yield usual | {"scalarization": Weighting(np.eye(problem.n_obj) + 0.1)}


def _solve(problem: Problem, strategy: Strategy | str = "auto", **settings: Any) -> Front:
    settings = {"max_evaluations": EVALUATIONS, "time_limit": SECONDS, "seed": 1} | settings
    return solve(problem, strategy=strategy, **settings)


def _try(
    report: Report, where: str, problem: Problem, strategy: Strategy, settings: dict[str, Any]
) -> None:
    with unchanged(report, where, arrays_of(problem)):
        front = _solve(problem, strategy, **settings)
        again = _solve(problem, strategy, **settings)
    same = np.array_equal(front.X, again.X)
    report.require("seed", same, f"{where} one seed gave two fronts; draw from run.plan.seed")
    report.require("points", len(front) > 0, f"{where} it found no feasible point: {_why(front)}")
    if len(front) and "scalarization" not in settings and not _cut_short(front):
        fault = _shortfall(problem, front, _solve(problem, points=settings["points"]))
        fault = fault or _hole(problem, strategy, settings)
        report.require("spread", not fault, f"{where} {fault}")

    def ends_openly(budget: int) -> bool:
        short = _solve(problem, strategy, **settings, max_evaluations=budget)
        return short.ending == "max_evaluations" or short.evaluations < budget

    # Stopped halfway, it must let the core end the run. By chance one budget may just suffice.
    half = max(front.evaluations // 2, 2 * settings["points"] + problem.n_var)
    if half < front.evaluations:
        evidence = f"{where} it hid that its budget ran out; let that exception pass"
        report.require("budget", ends_openly(half) or ends_openly(half - 1), evidence)


def _cut_short(front: Front) -> bool:
    return front.ending == "time_limit"


def _shortfall(problem: Problem, front: Front, usual: Front) -> str:
    """How a front falls far short of the usual one, if it does. A few corners may be all."""
    is_exact = front.complete or (front.error_bound is not None and front.error_bound < 1e-6)
    if is_exact or len(usual) < 2:
        return ""
    # Only on a curved convex front does every subproblem give a point of its own.
    curved = problem.convex and not problem.algebraic
    if (2 if curved else 3) * len(front) < len(usual):
        return f"it gave {counted(len(front), 'point')}, where {len(usual)} can be had"
    miss = _miss(front, usual)
    if curved and problem.n_obj == 2 and miss > WIDEST_GAP:
        return f"it misses a part of the front by {miss:.0%} of the ranges"
    return ""


def _hole(problem: Problem, strategy: Strategy, settings: dict[str, Any]) -> str:
    """With many points even a crude placement fills a curved convex front, which has no gaps."""
    if not problem.convex or problem.algebraic or problem.n_obj != 2:
        return ""
    front = _solve(problem, strategy, **settings | {"points": MANY})
    if front.partial or 2 * len(front) < MANY:
        return ""
    F = front.F[np.argsort(front.F[:, 0])]
    steps = np.linalg.norm(np.diff(F, axis=0) / np.ptp(F, axis=0), axis=1)
    if (share := steps.max() / steps.sum()) <= WIDEST_HOLE:
        return ""
    return f"its {len(F)} points leave a hole of {share:.0%} of the front after {F[steps.argmax()]}"


def _follows_parameters(problem: Problem, strategy: Strategy) -> str:
    weights = np.array([[1.0, 1.0], [1.0, 3.0], [4.0, 1.0]])
    front = _solve(problem, strategy, scalarization=Weighting(weights))
    solved = front.points.weights
    if _cut_short(front) or (solved.shape == weights.shape and np.allclose(solved, weights)):
        return ""
    return f"for the weights {weights.tolist()} it solved {solved.round(3).tolist()}"


def _follows_placement(problem: Problem, strategy: Strategy) -> str:
    front = _solve(problem, strategy, placement="uniform", points=5)
    usual = _solve(problem, "uniform", placement="uniform", points=5)
    if not problem.convex:
        return _shortfall(problem, front, usual)
    return _lacks(front, usual, 1e-3, "of the even grid")


def _follows_tol(problem: Problem, strategy: Strategy) -> str:
    """It must stop once the bound is reached, long before it has used up the points allowed."""
    front = _solve(problem, strategy, tol=TOL, max_evaluations=None)
    if front.complete or ((front.error_bound or 0) <= TOL and len(front) < 10 / TOL):
        return ""
    return f"tol={TOL} gave {len(front)} points and the bound {front.error_bound}"


def _follows_all(problem: Problem, strategy: Strategy) -> str:
    whole = _solve(problem, points="all")
    if not (whole.complete or problem.convex):
        return ""
    return _lacks(_solve(problem, strategy, points="all"), whole, 1e-6, "of the complete front")


def _follows_within(problem: Problem, strategy: Strategy) -> str:
    if len(values := _solve(problem, points=POINTS).F[:, 0]) < 2:
        return ""
    low, high = (values.min() + np.ptp(values) * np.array([0.1, 0.3])).tolist()
    within = {problem.objective_names[0]: (low, high)}
    front = _solve(problem, strategy, points=POINTS, within=within)
    usual = _solve(problem, points=POINTS, within=within)
    return _shortfall(problem, front, usual)


PROMISES = {
    "parameters": _follows_parameters,
    "placement": _follows_placement,
    "tol": _follows_tol,
    "all": _follows_all,
    "within": _follows_within,
}


def _lacks(front: Front, wanted: Front, tolerance: float, whose: str) -> str:
    if len(wanted) < 2:
        return ""
    if _miss(front, wanted) <= tolerance:
        return ""
    return f"its {len(front)} points lack some of the {len(wanted)} {whose}"


def _miss(front: Front, wanted: Front) -> float:
    return epsilon_indicator(front.F * front.signs, wanted.F * wanted.signs)


def _why(front: Front) -> str:
    return next((point.message for point in front.points if point.message), "it yielded none")
