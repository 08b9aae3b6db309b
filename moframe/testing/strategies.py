"""Checks of a strategy. The core judges its points anyway, so these are about how it behaves."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from moframe.errors import InputError, MoframeWarning, Refusal
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.registry.lookup import as_problem
from moframe.scalarizations.weighting import Weighting
from moframe.solving import solve
from moframe.strategies.base import Strategy, strategy_of
from moframe.testing.cases import strategy_cases
from moframe.testing.report import Report

CHECKS = ("runs", "points", "spread", "budget", "input", "seed", "takes")
POINTS, EVALUATIONS, SECONDS = 8, 3000, 60.0
TOL = 0.05


def check_strategy(
    strategy: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> None:
    """Raise an AssertionError with the evidence, unless a strategy or its name passes."""
    examine_strategy(strategy, problems, skip=skip).verify()


def examine_strategy(
    strategy: object, problems: Mapping[str, object] | None = None, *, skip: Collection[str] = ()
) -> Report:
    """Run the conformance checks of a strategy, also on `problems`, and return their outcome."""
    name, made = strategy_of(strategy)
    report, tried = Report(f"The strategy {name!r}", CHECKS, skip), False
    own = {label: as_problem(problem) for label, problem in (problems or {}).items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", MoframeWarning)
        for label, problem in (strategy_cases() | own).items():
            for settings in _settings(problem):
                try:
                    with report.guard(f"on {label} it", but=Refusal):
                        _try(report, f"on {label}", problem, settings | {"strategy": made})
                except Refusal:
                    continue
                with suppress(InputError):  # the problem or the solver has no such proofs
                    _promises(report, f"on {label}", problem, made)
                tried = True
                break
    report.require("runs", tried, "it took no problem; pass some that it takes")
    return report


def _settings(problem: Problem) -> Iterator[dict[str, Any]]:
    """The usual ones, and then those that some strategies need."""
    usual: dict[str, Any] = {
        "points": max(POINTS, problem.n_obj),
        "max_evaluations": EVALUATIONS,
        "seed": 1,
    }
    usual |= {"time_limit": SECONDS}
    yield usual
    yield usual | {"solver": "nsga2"}
    yield usual | {"scalarization": Weighting(np.eye(problem.n_obj) + 0.1)}


def _try(report: Report, where: str, problem: Problem, settings: dict[str, Any]) -> None:
    before = np.array([problem.lower, problem.upper, problem.start])
    front, again = solve(problem, **settings), solve(problem, **settings)
    after = problem.lower, problem.upper, problem.start
    report.require("input", np.array_equal(before, after), f"{where} it changed the problem")
    problem.lower[:], problem.upper[:], problem.start[:] = before
    same = np.array_equal(front.X, again.X)
    report.require("seed", same, f"{where} one seed gave two fronts; draw from run.plan.seed")
    report.require("points", len(front) > 0, f"{where} it found no feasible point: {_why(front)}")
    if len(front) and not front.partial:
        report.require("spread", len(front) > 1, f"{where} it found one point of a whole front")

    # Stopped halfway, it must let the core end the run, and leave what it had.
    half = max(front.evaluations // 2, 2 * settings["points"] + problem.n_var)
    halved: dict[str, Any] = settings | {"max_evaluations": half}
    short = solve(problem, **halved)
    if half < front.evaluations:
        evidence = f"{where} it hid that its budget ran out; let that exception pass"
        report.require("budget", short.partial or short.evaluations < half, evidence)


def _promises(report: Report, where: str, problem: Problem, strategy: Strategy) -> None:
    if "tol" in strategy.takes and problem.n_obj == 2:
        front = solve(problem, strategy=strategy, tol=TOL, time_limit=SECONDS)
        # It must stop once the bound is reached, long before it has used up the points allowed.
        follows = front.complete or ((front.error_bound or 0) <= TOL and len(front) < 10 / TOL)
        evidence = f"{where} tol={TOL} gave {len(front)} points and the bound {front.error_bound}"
        report.require("takes", follows, evidence)


def _why(front: Front) -> str:
    return next((point.message for point in front.points if point.message), "it yielded none")
