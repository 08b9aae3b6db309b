"""Checks of a scalarization, on convex fronts, of which a sound one can reach every point."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from moframe.errors import InputError
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.registry.catalogue import installed
from moframe.registry.lookup import get_scalarization
from moframe.scalarizations.base import Scalarization
from moframe.solving import solve
from moframe.support.inputs import Array
from moframe.testing.cases import scalarization_cases
from moframe.testing.report import UNHURRIED, Pace, Report
from moframe.testing.solvers import best_answer

CHECKS = ("runs", "form", "grid", "aim", "batch", "input")
COUNT = 7


def check_scalarization(scalarization: str | Scalarization, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError with the evidence, unless a scalarization or its name passes."""
    examine_scalarization(scalarization, skip=skip).verify()


def examine_scalarization(
    scalarization: str | Scalarization, *, skip: Collection[str] = (), pace: Pace = UNHURRIED
) -> Report:
    """The outcome of each check. One that takes only two objectives may raise an InputError."""
    made = get_scalarization(scalarization) if isinstance(scalarization, str) else scalarization
    if not isinstance(made, Scalarization):
        raise InputError(f"scalarization must be a name or a Scalarization, not {made!r}.")
    report = Report(f"The scalarization {installed().name_of(type(made))!r}", CHECKS, skip)

    def trial(where: str, problem: Problem) -> None:
        try:
            _try(report, made, where, problem)
        except InputError:
            if problem.n_obj == 2:
                raise

    cases = {f"on {label}": problem for label, problem in scalarization_cases().items()}
    report.run({where: partial(trial, where, problem) for where, problem in cases.items()}, pace)
    return report


def _try(report: Report, way: Scalarization, where: str, problem: Problem) -> None:
    known = solve(problem, points=4).F
    ends = known[known.argmin(axis=0)]
    ranges = np.ptp(ends, axis=0)
    given = way.given(problem)

    def answer(parameter: Array) -> Array | None:
        subproblem = way.subproblem(problem, copy := parameter.copy())
        report.require("input", np.array_equal(copy, parameter), f"{where} it changed a parameter")
        fault = _fault_of(subproblem, problem)
        report.require("form", not fault, f"{where}, {fault}")
        point = None if fault else best_answer(replace(subproblem, ranges=ranges))
        report.require("form", fault or point, f"{where} no solver solved that of {parameter}")
        return point.f if point else None

    grid = np.asarray(way.grid(copy := ends.copy(), COUNT) if given is None else given)
    answers = [f for f in map(answer, grid) if f is not None]
    for one, parameter in zip(way.subproblems(problem, grid.copy()), grid, strict=True):
        other = way.subproblem(problem, parameter.copy())
        same = all(np.array_equal(getattr(one, k), getattr(other, k)) for k in ("W", "c", "caps"))
        report.require("batch", same, f"{where} subproblems and subproblem differ at {parameter}")
    if given is not None or "form" in report.faults:
        return
    report.require("input", np.array_equal(copy, ends), f"{where} it changed the ends")
    evidence = f"{where} it gave {len(grid)} for a count of {COUNT}"
    report.require("grid", 0 < len(grid) <= COUNT, evidence)
    distinct = len(np.unique((np.array([*answers, *ends]) / ranges).round(3), axis=0)) - len(ends)
    evidence = f"{where} its {len(grid)} parameters gave {distinct} points between the ends"
    report.require("grid", 2 * distinct >= len(grid), evidence)

    for gap in map(np.array, pairwise(known) if problem.n_obj == 2 else ()):
        f = answer(np.asarray(way.aim(copy := gap.copy())))
        report.require("input", np.array_equal(copy, gap), f"{where} it changed the gap")
        if f is not None:
            shares = (f - gap.min(axis=0)) / np.ptp(gap, axis=0)
            evidence = f"{where} it aimed between {gap[0]} and {gap[1]}, and reached {f}"
            report.require("aim", ((shares > 1e-3) & (shares < 1 - 1e-3)).all(), evidence)
    solve(problem, scalarization=way, points=COUNT)


def _fault_of(subproblem: object, problem: Problem) -> str:
    if not isinstance(subproblem, Subproblem) or subproblem.problem is not problem:
        return "subproblem must return a Subproblem of the problem that it is given"
    W, c, caps, k = subproblem.W, subproblem.c, subproblem.caps, problem.n_obj
    shapes = tuple(getattr(array, "shape", None) for array in (W, c, caps))
    if shapes != ((np.size(c), k), (np.size(c),), (k,)):
        return f"W, c and caps must be arrays of shapes (m, {k}), (m,) and ({k},), not {shapes}"
    if not (np.isfinite(W).all() and np.isfinite(c).all()) or np.isnan(caps).any():
        return "W and c must be finite, and caps must not be NaN"
    if W.min() < 0:
        return f"a weight is {W.min():.2g}, which rewards a worse objective"
    return "" if W.any() else "all weights are 0"
