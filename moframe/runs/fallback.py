"""Nothing says whether a convex problem is smooth, so a subgradient method stands by.

A smooth method goes first, as it is many times faster where it works. The proof then says whether
it has worked.
"""

import numpy as np

from moframe.checks.proofs import optimal_gaps
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.runs.choice import NamedSolver, willing_solvers
from moframe.solvers.base import Solver, Status
from moframe.solvers.subgradient import SubgradientSolver

CHEAP_UP_TO = 30
"""Variables. In more, it is too slow to be asked merely for a proof of an answer without a kink."""
TAKES_OVER_AT = 2  # more subproblems that have needed it than have not


def fallback_for(first: Solver, example: Subproblem) -> NamedSolver | None:
    problem = example.problem
    if (
        not problem.convex
        or problem.has_lower_bounds
        or first.exact
        or isinstance(first, SubgradientSolver)
    ):
        return None
    willing = willing_solvers(example, whole=False, kinds=(Solver,))[0]
    return next((named for named in willing if isinstance(named.solver, SubgradientSolver)), None)


class Tally:
    """Of how often the fallback has been needed."""

    def __init__(self) -> None:
        self._lead = 0

    @property
    def fallback_leads(self) -> bool:
        return self._lead >= TAKES_OVER_AT

    def needs_fallback(self, subproblem: Subproblem, point: Point, breaks_tie: bool) -> bool:
        problem, cheap = subproblem.problem, subproblem.problem.n_var <= CHEAP_UP_TO
        needed = not (point.status.solved or point.status == Status.UNBOUNDED)
        if breaks_tie:  # a cap at a minimum has no multiplier, and defeats any method slowly
            return needed and (cheap or self._lead >= 0 or not subproblem.capped)
        if point.status.solved and problem.proves_by_cuts and cheap:
            needed = point.gap is None or point.gap > _allowed_gap(subproblem, point)
        self._lead += 1 if needed else -1
        return needed


def _allowed_gap(subproblem: Subproblem, point: Point) -> float:
    problem = subproblem.problem
    allowed = float(optimal_gaps(problem, point.weights, point.f, subproblem.ranges))
    if subproblem.ranges is not None:
        return allowed
    # An end may be 0, and is solved again if the front turns out to be small.
    descent = point.weights @ (problem.start_values[: problem.n_obj] - point.f)
    return max(allowed, 1e-12 * float(np.nan_to_num(descent, posinf=0)))


def is_better(subproblem: Subproblem, second: Point, first: Point) -> bool:
    """Of two answers, one that is solved, or else feasible, or else has the lower value."""
    if not (first.feasible and second.feasible):
        return not first.feasible and (
            second.status != Status.FAILED or first.status == Status.FAILED
        )
    return second.status.solved or subproblem.scalarize(second.f) < subproblem.scalarize(first.f)
