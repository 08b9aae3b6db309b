"""`solve`: the one way from a problem to its front."""

from collections.abc import Callable

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.meter import Meter
from moframe.problems.pymoo_bridge import as_problem
from moframe.registry.lookup import get_scalarization
from moframe.scalarizations.base import Scalarization
from moframe.search.choice import choose_scout, choose_solver
from moframe.search.job import Job
from moframe.search.placement import PLACEMENTS, unit_gap
from moframe.search.strategies import Plan
from moframe.solvers.population import PopulationSolver
from moframe.support.inputs import require_count, require_positive

USUAL_POINTS, MOST_POINTS_FOR_TOL = 50, 1000


def solve(
    problem: object,
    solver: object = "auto",
    scalarization: str | Scalarization = "auto",
    placement: str = "adaptive",
    points: int | None = None,
    *,
    tol: float | None = None,
    max_evaluations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Front:
    """The Pareto front of a moframe or pymoo problem: at most `points` points, by default 50.

    `tol` adds points until `front.error_bound` is that small. A scalarization that carries its own
    parameters is solved as given. `max_evaluations`, `time_limit` (in seconds) and Ctrl-C return
    the front so far. `progress(done, total)` is called along the way.
    """
    posed = as_problem(problem)
    free_hand = scalarization == "auto" and placement == "adaptive" and tol is None
    plan = _plan(posed, scalarization, placement, points, tol, seed)
    if max_evaluations is not None:
        require_count(max_evaluations, "max_evaluations")
    if time_limit is not None:
        require_positive(time_limit, "time_limit")
    method, given = plan.scalarization, plan.scalarization.given(posed)
    if given is not None and tol is not None:
        raise InputError("tol places its own points, so it cannot go with given weights or bounds.")
    first = method.aim(unit_gap(posed.n_obj)) if given is None else given[0]
    example = method.subproblem(posed, first)
    name, chosen = choose_solver(solver, example, whole=free_hand)

    meter = Meter(posed, max_evaluations or np.inf, time_limit or np.inf, seed)
    job = Job(posed, plan, meter, progress, total=plan.points if given is None else len(given))
    with meter.running():
        if isinstance(chosen, PopulationSolver):
            job.evolve(chosen)
        elif posed.convex:
            job.scalarize(chosen, given, None)
        elif free_hand:
            job.explore(chosen, choose_scout(example))
        else:
            job.scalarize(chosen, given, choose_scout(example))
    return job.front(name, thinned=given is None)


def _plan(
    problem: Problem,
    scalarization: object,
    placement: str,
    points: int | None,
    tol: float | None,
    seed: int,
) -> Plan:
    if placement not in PLACEMENTS:
        raise InputError(unknown_name("placement", str(placement), PLACEMENTS))
    if points is None:
        points = USUAL_POINTS if tol is None else MOST_POINTS_FOR_TOL
    require_count(points, "points", least=problem.n_obj)
    require_count(seed, "seed", least=0)
    if tol is not None:
        require_positive(tol, "tol")
        if not problem.convex or problem.n_obj > 3 or placement != "adaptive":
            raise InputError(
                "tol needs a convex problem of two or three objectives, placed adaptively."
            )
        if not (problem.has_lower_bounds or problem.proves_by_cuts):
            raise InputError("tol needs a proof, so give gradients and inequality_gradients.")
    if isinstance(scalarization, str):
        automatic = "weighting" if problem.convex else "chebyshev"
        scalarization = get_scalarization(automatic if scalarization == "auto" else scalarization)
    if not isinstance(scalarization, Scalarization):
        raise InputError(f"scalarization must be a name or a Scalarization, not {scalarization!r}.")
    return Plan(scalarization, placement, points, tol, seed)
