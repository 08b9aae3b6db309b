"""`solve`: the one way from a problem to its front."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.fronts.front import Front
from moframe.fronts.point import Point, Points
from moframe.inputs import require_count
from moframe.problems.base import Problem
from moframe.registry.lookup import get_scalarization
from moframe.scalarizations.base import Scalarization
from moframe.search.choice import choose_solver
from moframe.search.ends import find_ends, without_ties
from moframe.search.placement import PLACEMENTS
from moframe.search.run import Run
from moframe.solvers.base import Solver


def solve(
    problem: Problem,
    solver: str | Solver = "auto",
    scalarization: str | Scalarization = "auto",
    placement: str = "adaptive",
    points: int = 50,
    progress: Callable[[int, int], None] | None = None,
) -> Front:
    """The Pareto front of `problem`, with at most `points` points.

    A scalarization that carries its own weights or bounds is solved as given, and then `placement`
    and `points` play no part. `progress(done, total)` is called as points are found.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"problem must be a moframe Problem, not a {type(problem).__name__}.")
    if placement not in PLACEMENTS:
        raise InputError(unknown_name("placement", str(placement), PLACEMENTS))
    require_count(points, "points", least=2)
    method = _scalarization(scalarization)

    given = method.parameters
    if given is None and problem.n_obj != 2:
        raise InputError(
            f"Points are placed automatically for two objectives, not {problem.n_obj}; "
            "give Weighting(weights=...) or EpsilonConstraint(bounds=...)."
        )
    example = method.subproblem(problem, method.aim(1 - np.eye(2)) if given is None else given[0])
    name, chosen = choose_solver(solver, example)

    done, total = 0, points if given is None else len(given)

    def on_points(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    run = Run(problem, chosen, on_points)
    attempts: Sequence[Point]
    if given is not None:
        attempts = run.solve(method.subproblems(problem, given))
        if not chosen.breaks_ties:
            attempts = [without_ties(run, point) for point in attempts]
    else:
        attempts = ends = find_ends(run)
        if run.ranges is not None:
            attempts = ends + PLACEMENTS[placement](run, method, ends, points - 2)

    front = Front(attempts, problem.objective_names, problem.variable_names, solver=name)
    _warn_of_unsolved(front.points, name)
    return front


def _scalarization(choice: str | Scalarization) -> Scalarization:
    if isinstance(choice, Scalarization):
        return choice
    if not isinstance(choice, str):
        raise InputError(f"scalarization must be a name or a Scalarization, not {choice!r}.")
    return get_scalarization("weighting" if choice == "auto" else choice)


def _warn_of_unsolved(attempts: Points, solver: str) -> None:
    if not attempts.solved.all():
        unsolved = attempts[np.flatnonzero(~attempts.solved)]
        tally = Counter(point.status for point in unsolved)
        statuses = ", ".join(f"{number} {status}" for status, number in tally.items())
        cause = next((f": {point.message}" for point in unsolved if point.message), "")
        warnings.warn(
            f"{solver} did not solve {len(unsolved)} of {len(attempts)} subproblems "
            f"({statuses}){cause}.",
            MoframeWarning,
            stacklevel=3,
        )
