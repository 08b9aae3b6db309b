"""What the user has asked for, checked and with every default filled in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.problems.base import Problem
from moframe.problems.interest import Region
from moframe.problems.subproblem import Subproblem
from moframe.registry.lookup import get_scalarization
from moframe.runs.choice import NamedSolver, best_population_solver, choose_solver
from moframe.runs.fallback import fallback_for
from moframe.runs.request import Request
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.support.inputs import Array, require_count, require_positive
from moframe.support.limits import MOST_CELLS, MOST_POINTS, require_at_most

PLACEMENTS = ("adaptive", "uniform")
USUAL_POINTS, MOST_POINTS_FOR_TOL = 50, 1000


@dataclass(frozen=True, eq=False)
class Plan:
    """The checked arguments of `solve`, with every default filled in. A strategy follows it."""

    problem: Problem
    scalarization: Scalarization
    example: Subproblem
    """Of the subproblems that the scalarization makes."""
    free_hand: bool
    """Whether the user has left scalarization, placement and tol to us."""
    parameters: Array | None
    """The scalarization's own, a row for each subproblem."""
    placement: str
    points: int
    tol: float | None
    max_evaluations: int | None
    seed: int
    solver_name: str
    solver: Solver | None
    """Of subproblems: the user's, or the best suited. None if no such solver takes the problem."""
    named_population_solver: PopulationSolver | None
    batch: int = 1
    """How many designs a search should propose at a time."""
    all_points: bool = False
    """Whether the user has asked for `points="all"`. `points` is then the usual number."""
    fallback: NamedSolver | None = None
    """For `solver="auto"`: the one that is asked where the answer of `solver` is not proved."""
    region: Region | None = None
    """Of the objectives, to which `within` confines the front."""
    unaided: bool = False
    """Whether the solver is to work without the search, as a study judges it by its own merit."""

    @property
    def region_is_constraints(self) -> bool:
        """Whether the region's sides are among the problem's inequalities, as a search needs."""
        exact = self.solver is not None and (self.solver.exact or self.solver.globally_optimal)
        solved = self.solver is not None and (self.problem.convex or exact)
        return self.region is not None and not solved

    @property
    def most_points(self) -> int:
        """That the front may have."""
        return (
            min(MOST_POINTS, MOST_CELLS // self.problem.n_var) if self.all_points else self.points
        )

    @property
    def solves_globally(self) -> bool:
        """Whether the solver finds global minima and proves infeasibility."""
        return self.solver is not None and self.solver.globally_optimal

    @cached_property
    def population_solver(self) -> PopulationSolver | None:
        """The user's, or the best suited."""
        return self.named_population_solver or best_population_solver(self.problem)

    @property
    def linear(self) -> bool:
        """Whether the subproblems are plain weighted sums."""
        return len(self.example.W) == 1 and not self.example.capped

    @property
    def usual_budget(self) -> int:
        """The evaluations of a search that has no end of its own."""
        n = self.problem.n_var
        solving = 30 * self.points * n if self.problem.n_eq_constr else 0  # a solve for each point
        return max(10_000, 200 * self.points, 250 * n, solving)


def make_plan(problem: Problem, request: Request) -> Plan:
    """A combination of arguments that cannot work is refused here."""
    solver, scalarization, placement = request.solver, request.scalarization, request.placement
    points, tol = request.points, request.tol
    free_hand = scalarization == "auto" and placement == "adaptive" and tol is None
    if placement not in PLACEMENTS:
        raise InputError(unknown_name("placement", str(placement), PLACEMENTS))
    if all_points := isinstance(points, str):
        if points != "all":
            raise InputError(f"points must be a whole number or 'all', not {points!r}.")
        if tol is not None:
            raise InputError("Give points='all' or tol, which stops short of all points.")
    if points is None or isinstance(points, str):
        points = max(USUAL_POINTS if tol is None else MOST_POINTS_FOR_TOL, problem.n_obj)
    require_count(points, "points", least=problem.n_obj)
    region = None if request.within is None else Region.of(request.within, problem)
    if isinstance(scalarization, str):
        automatic = _usual_scalarization(problem, placement, region)
        scalarization = get_scalarization(automatic if scalarization == "auto" else scalarization)
    if not isinstance(scalarization, Scalarization):
        raise InputError(f"scalarization must be a name or a Scalarization, not {scalarization!r}.")
    given = scalarization.given(problem)
    count = points if given is None else len(given)
    require_at_most(count, MOST_POINTS, "The number of points")
    require_at_most(count * problem.n_var, MOST_CELLS, "Points times variables")
    example = _example(scalarization, problem, given)
    asked = example
    if region and (problem.n_obj > 2 or not problem.convex):  # see strategies/narrowing.py
        asked = replace(example, caps=np.minimum(example.caps, region.caps))
    name, chosen = choose_solver(solver, asked, free_hand) or ("", None)
    fallback = (
        fallback_for(chosen, example) if solver == "auto" and isinstance(chosen, Solver) else None
    )
    plan = Plan(
        problem, scalarization, example, free_hand, given, placement, int(points), tol,
        request.max_evaluations, request.seed, name, chosen if isinstance(chosen, Solver) else None,
        chosen if isinstance(chosen, PopulationSolver) else None, request.batch_size, all_points,
        fallback, region, request.unaided and solver != "auto",
    )  # fmt: skip
    if region:
        _require_narrowable(plan, region)
    if tol is not None:
        _require_provable(plan)
    return plan


def _usual_scalarization(problem: Problem, placement: str, region: Region | None) -> str:
    """A weighted sum cannot aim at a place, and so neither at an even grid in a region."""
    if not problem.convex or (region and region.has_floors and problem.n_obj > 2):
        return "chebyshev"
    return "epsilon-constraint" if region and placement == "uniform" else "weighting"


def _require_narrowable(plan: Plan, region: Region) -> None:
    if plan.parameters is not None:
        raise InputError(
            "within places its own points, so it cannot go with given weights or bounds."
        )
    if plan.placement == "uniform" and plan.linear and plan.problem.convex:
        raise InputError(
            "Uniform weights would miss the region of within; use 'epsilon-constraint'."
        )
    if plan.tol is not None and region.has_floors and plan.problem.n_obj > 2:
        raise InputError(
            "With three or more objectives and tol, within takes no lower limit on a minimized "
            "objective, and no upper limit on a maximized one; make those None."
        )


def _require_provable(plan: Plan) -> None:
    problem = plan.problem
    require_positive(plan.tol, "tol")
    provable = problem.n_obj <= 3 if problem.convex else plan.solves_globally
    if not provable or plan.placement != "adaptive":
        raise InputError(
            "tol needs a convex problem of two or three objectives, or an integer model, "
            "placed adaptively."
        )
    if problem.convex and not (problem.has_lower_bounds or problem.proves_by_cuts):
        raise InputError("tol needs a proof, so give gradients and inequality_gradients.")
    if plan.parameters is not None:
        raise InputError("tol places its own points, so it cannot go with given weights or bounds.")


def _example(scalarization: Scalarization, problem: Problem, given: Array | None) -> Subproblem:
    if given is not None:
        return scalarization.subproblem(problem, given[0])
    first = 1.0 * (np.arange(problem.n_obj) == 0)
    return scalarization.subproblem(problem, scalarization.aim(np.array([1 - first, first])))
