"""Global solves of a nonlinear model, by SCIP's spatial branch and bound.

Nearly all of its time goes into the last digits of a bound. So a solve with a good incumbent asks
only whether anything is better by more than the gap, and needs no heuristics for that.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

import moframe as mf
from moframe_algebraic.integer.engine import Outcome
from moframe_algebraic.nonlinear.local import LocalSolver
from moframe_algebraic.nonlinear.problem import NonlinearProblem
from moframe_algebraic.nonlinear.scip_model import SpatialModel
from moframe_algebraic.running import Threads, end_if_overdue, is_past_overtime, reason_for

LEAST_GAP = 1e-6  # of the objectives' ranges. Half of it is kept back for SCIP's own errors
ENDLESS = 1e15  # for a variable without bounds
RESCALED = 30  # an objective's unit may be off by this factor before the model is made anew


class SpatialSession:
    """Subproblems on as many threads as the run has cores. A hint is the incumbent."""

    def __init__(self, problem: NonlinearProblem, options: Mapping[str, Any]) -> None:
        if mf.cores(problem) > 1:  # solves that may call Ipopt would have to take turns
            options = {"nlp/disable": True, **options}
        self._problem = problem
        self._threads = Threads(mf.cores(problem), partial(_Worker, problem, options))

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        tasks = [methodcaller("solve", subproblem) for subproblem in batch]
        yield from self._threads.map(tasks, partial(is_past_overtime, self._problem), salvage=True)
        end_if_overdue(self._problem)


class _Worker:
    def __init__(self, problem: NonlinearProblem, options: Mapping[str, Any]) -> None:
        self._problem, self._options = problem, options
        self._local = LocalSolver(problem) if LocalSolver.takes(problem) else None
        self._model: SpatialModel | None = None

    def cancel(self) -> None:
        if self._model:
            self._model.model.interruptSolve()

    def resume(self) -> None:
        """A solve forgets that the last one was ended."""

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        problem, hint = self._problem, subproblem.hint
        sizes = problem.sizes(problem.least_design if hint is None else hint)
        if subproblem.ranges is not None:
            sizes[: problem.n_obj] = subproblem.ranges
        ranges = sizes[: problem.n_obj]
        subproblem = replace(subproblem, ranges=ranges)
        if not self._model or np.abs(np.log(self._model.units / ranges)).max() > np.log(RESCALED):
            self._model = SpatialModel(problem, problem.terms, sizes, self._options)

        def value(x: mf.Array) -> float:
            return subproblem.scalarize(problem.values(x[None])[0, : problem.n_obj])

        margin = LEAST_GAP / 2 * float((subproblem.W @ ranges).max())
        found = [hint] if hint is not None and problem.admits(hint, subproblem.caps) else []
        cutoff = np.inf
        if found:
            best = value(found[0])
            cutoff = best - max(subproblem.gap * abs(best) - margin, margin)
        outcome = self._model.minimize(subproblem, cutoff, margin)
        if outcome.z is not None and (exact := self._polished(subproblem, outcome.z)) is not None:
            found.append(exact)
        status, x = outcome.status, min(found, key=value, default=None)
        if any(self._has_run_off(subproblem, z) for z in (x, outcome.z) if z is not None):
            status, outcome = mf.Status.UNBOUNDED, Outcome(mf.Status.UNBOUNDED)
        bound = outcome.bound - margin
        message = reason_for(subproblem, status) or outcome.message
        if status == mf.Status.UNBOUNDED:
            x = None
        elif x is None and status.solved:
            status, message = mf.Status.LIMIT, "SCIP's design breaks a constraint; scale the model"
        elif x is not None and value(x) < bound:  # the design refutes it
            status, bound, message = mf.Status.LIMIT, -np.inf, "SCIP's bound was wrong"
        elif x is not None and bound == -np.inf:
            status = mf.Status.LIMIT
        return mf.Solution(
            x,
            status,
            message="" if status.solved else message,
            bound=bound if bound > -np.inf else None,
        )

    def _has_run_off(self, subproblem: mf.Subproblem, x: mf.Array) -> bool:
        """SCIP stops just short of a pole or of infinity, and calls that a minimum."""
        problem, weighed = self._problem, subproblem.W.any(axis=0)
        is_far = (np.abs(x) > ENDLESS) & (problem.upper - problem.lower == np.inf)
        return bool(is_far.any() or (weighed.sum() == 1 and problem.poles(x)[weighed].any()))

    def _polished(self, subproblem: mf.Subproblem, near: mf.Array) -> mf.Array | None:
        problem = self._problem
        x = np.clip(np.where(problem.integers, near.round(), near), problem.lower, problem.upper)
        own = x if problem.admits(x, subproblem.caps) else None
        if self._local is None or (exact := self._local.minimize(subproblem, x)) is None:
            return own
        # SLSQP may jump out of the basin in which it has started.
        before, after = problem.values(np.array([x, exact]))[:, : problem.n_obj]
        loss = subproblem.scalarize(after) - subproblem.scalarize(before)
        strayed = loss > 10 * (subproblem.W @ problem.tolerances(x)[: problem.n_obj]).max()
        return own if strayed and own is not None else exact
