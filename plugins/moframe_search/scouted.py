"""The user's own scalarization or placement on a nonconvex problem.

A short search first fills the archive, from which each subproblem then takes its start.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import moframe as mf
from moframe_search.exploration import Exploration
from moframe_search.moves.solves import ROOM, through
from moframe_search.noise import FEWEST
from moframe_search.search import BlackBoxSearch, cost_of_solves, needs_search

SCOUTING = 0.25  # of the budget


@dataclass(frozen=True)
class Scouted(mf.Strategy):
    """A short search for starts, and then the scalarization's own subproblems."""

    takes = ("parameters", "placement")

    def suitability(self, plan: mf.Plan) -> float:
        return 4.0 if needs_search(plan) else 0.0

    def plans_by_budget(self, plan: mf.Plan) -> bool:
        return True

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        plan, archive = run.plan, run.archive
        whole = min(run.remaining, plan.usual_budget)
        budget = int(SCOUTING * whole)
        if plan.parameters is not None:
            # A small budget has no room for many solves, and the models make more of it.
            budget = max(budget, int(min(whole - cost_of_solves(plan), 500)))
        (exploration := Exploration(run, budget)).spend(budget)
        if budget < FEWEST <= whole and plan.bears_noise:  # too short a search to test for noise
            run.noise_test.settle()
        placed = plan.parameters is None
        if run.noisy:  # a solve would follow single calls
            if placed:
                run.warn("The function is noisy, so a search has placed the points, and no solves.")
            exploration.spend(int(whole) - run.spent)
            return
        many = placed and plan.problem.n_obj > 2 and plan.placement == "adaptive"
        if many and not plan.linear and len(archive.F):
            yield from _through_archive(run)
            return
        found: list[mf.Array] = []
        for finding in mf.best_strategy(plan, but=(Scouted, BlackBoxSearch)).search(run) or ():
            yield finding
            if isinstance(finding, mf.Points):
                found += list(finding.f[finding.solved])
            elif not isinstance(finding, mf.Population):
                points = finding.points if isinstance(finding, mf.Ends | mf.Corners) else [finding]
                found += [point.f for point in points if point.feasible]
        if placed and plan.linear and len(found) > 1:
            _warn_if_not_covered(run, np.array(found))


def _through_archive(run: mf.Run) -> Iterator[mf.Point]:
    """Between the points of such a front there may be nothing to aim at, so the archive leads."""
    archive, k = run.archive, run.problem.n_obj
    ranges, ((X, values), remarks) = archive.ranges, archive.front(run.plan.points)
    for remark in remarks:
        run.warn(remark)
    aims = np.maximum(values[:, :k], archive.F.min(axis=0) + ROOM * ranges)
    for x, f in zip(X, aims, strict=True):
        yield run.solve(replace(through(run, run.plan.scalarization, x, ranges, f), ranges=ranges))


def _warn_if_not_covered(run: mf.Run, F: mf.Array) -> None:
    """Say so if weighting has missed a part of the front that the archive has seen."""
    archive, points = run.archive, run.plan.points
    F, known = F / archive.ranges, archive.F[:: 1 + len(archive.F) // 500] / archive.ranges
    missed = max((float((F - f).max(axis=1).min()) for f in known), default=0.0)
    distinct = len(np.unique(F.round(6), axis=0))
    if missed > 1.5 * points ** (-1 / (F.shape[1] - 1)) or (
        missed > 0.02 and distinct < 0.8 * points
    ):
        run.warn(
            f"Weighting cannot cover this front: it is not convex, and a part {missed:.0%} of its "
            "range away from every point was missed; use scalarization='auto' or 'chebyshev'."
        )
