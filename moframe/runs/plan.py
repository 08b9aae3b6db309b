"""What the user has asked for, and the plan for it: a scalarization, solvers and a regime."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np

from moframe.checks.proofs import EmptyZones, Hyperplanes, Proofs
from moframe.errors import InputError, unknown_name
from moframe.evaluation.binding import bind, with_sides
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal import Journal
from moframe.problems.base import Problem
from moframe.problems.region import Region
from moframe.problems.subproblem import Subproblem
from moframe.registry.lookup import get_scalarization
from moframe.registry.ranking import Named
from moframe.runs import choice
from moframe.runs.regimes import Convex, Given, Global, Regime, Searched, Unthinned
from moframe.runs.sessions import (
    CheckedSession,
    SolverSession,
    WithFallback,
    WithKnownEnds,
    WithStarts,
)
from moframe.runs.solve_journal import Solve
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.support.inputs import (
    MOST_CELLS,
    MOST_POINTS,
    Array,
    require_at_most,
    require_count,
    require_positive,
)

PLACEMENTS = ("adaptive", "uniform")
USUAL_POINTS, MOST_POINTS_FOR_TOL = 50, 1000
CLUSTER_BATCH = 8
"""Fixed, as a result must not depend on a cluster's size. A search loses little up to this."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `solve` as the user gave them, checked as far as needs no problem."""

    solver: object = "auto"
    scalarization: str | Scalarization = "auto"
    placement: str = "adaptive"
    points: int | str | None = None
    strategy: object = "auto"
    tol: float | None = None
    gap: float | None = None
    max_evaluations: int | None = None
    time_limit: float | None = None
    seed: int = 0
    progress: Callable[[int, int], None] | None = None
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    batch: int | None = None
    asynchronous: bool = False
    journal: str | PathLike[str] | None = None
    known: object = None
    within: object = None
    solver_alone: bool = False
    """Whether a named solver works without the search, as a study judges it by its own merit."""

    def __post_init__(self) -> None:
        require_count(self.seed, "seed", least=0)
        for name in ("max_evaluations", "jobs", "batch"):
            if (count := getattr(self, name)) is not None:
                require_count(count, name)
        for name in ("tol", "gap", "time_limit", "timeout"):
            if (amount := getattr(self, name)) is not None:
                require_positive(amount, name)
        if self.asynchronous not in (True, False):
            raise InputError(f"asynchronous must be True or False, not {self.asynchronous!r}.")
        if self.asynchronous and not (self.jobs or self.scheduler):
            raise InputError("asynchronous needs workers, so give jobs or a scheduler.")
        if self.asynchronous and self.batch:
            raise InputError("Give batch or asynchronous, which proposes one design at a time.")
        if not isinstance(self.scalarization, str | Scalarization):
            raise InputError(
                "scalarization must be a name or a Scalarization, such as Weighting(weights) or "
                f"EpsilonConstraint(bounds), not {self.scalarization!r}."
            )
        if self.placement not in PLACEMENTS:
            raise InputError(unknown_name("placement", str(self.placement), PLACEMENTS))
        if isinstance(self.points, str) and self.points != "all":
            raise InputError(f"points must be a whole number or 'all', not {self.points!r}.")
        if self.points == "all" and self.tol is not None:
            raise InputError("Give points='all' or tol, which stops short of all points.")
        if self.gap is not None and self.gap >= 1:
            raise InputError(f"gap is a share below 1, such as 0.01 for 1%, and not {self.gap!r}.")
        if self.gap is not None and (self.points == "all" or self.tol is not None):
            raise InputError("gap goes with a number of points, and not with 'all' or tol.")

    @property
    def automatic(self) -> bool:
        """Whether scalarization, placement and tol are left to us."""
        return self.scalarization == "auto" and self.placement == "adaptive" and self.tol is None

    @property
    def batch_size(self) -> int:
        if self.batch or self.asynchronous:
            return self.batch or 1
        return (self.jobs or 1) if self.scheduler is None else CLUSTER_BATCH


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """The checked arguments of `solve`, with every default filled in. A strategy follows it."""

    problem: Problem
    evaluator: Evaluator
    scalarization: Scalarization
    example: Subproblem
    """Of the subproblems that the scalarization makes."""
    parameters: Array | None
    """The scalarization's own, a row for each subproblem."""
    automatic: bool
    """Whether the user has left scalarization, placement and tol to us."""
    placement: str
    points: int
    all_points: bool
    """Whether the user has asked for `points="all"`. `points` is then the usual number."""
    tol: float | None
    gap: float
    """The share of its value by which a global solve may miss its bound."""
    max_evaluations: int | None
    seed: int
    batch: int
    """How many designs a search should propose at a time."""
    asynchronous: bool
    """Whether `Run.evaluate_each` keeps every worker busy, at the price of repeatability."""
    region: Region | None
    """Of the objectives, to which `within` confines the front."""
    named: Named[choice.AnySolver] | None
    """The user's solver, or the best suited one of subproblems, if any takes the problem."""
    fallback: Named[Solver] | None
    """For `solver="auto"`: the one that is asked where the first one's answer is not proved."""
    solver_alone: bool

    @cached_property
    def solver(self) -> Solver | None:
        """Of subproblems."""
        return self.named.plugin if self.named and isinstance(self.named.plugin, Solver) else None

    @cached_property
    def population_solver(self) -> PopulationSolver | None:
        """The user's, or the best suited."""
        if self.named and isinstance(self.named.plugin, PopulationSolver):
            return self.named.plugin
        return choice.best_population_solver(self.population_problem)

    @cached_property
    def population_problem(self) -> Problem:
        """A population solver knows no caps, so it gets the region's sides as constraints."""
        return with_sides(self.problem, self.region)

    @cached_property
    def searched(self) -> bool:
        """Whether the solver may end in a local minimum, or there is none for subproblems."""
        solver = self.solver
        return solver is None or not (self.problem.convex or solver.exact or self.solves_globally)

    @property
    def solves_globally(self) -> bool:
        """Whether the solver finds global minima and proves infeasibility."""
        return self.solver is not None and self.solver.globally_optimal

    @property
    def bears_noise(self) -> bool:
        """Whether a front could be made of estimates."""
        problem = self.problem
        solved = problem.convex or problem.algebraic or not self.searched
        return problem.noisy is not False and not (solved or problem.n_eq_constr)

    @property
    def linear(self) -> bool:
        """Whether the subproblems are plain weighted sums."""
        return len(self.example.W) == 1 and not self.example.capped

    @property
    def most_points(self) -> int:
        """That the front may have."""
        if self.all_points:
            return min(MOST_POINTS, MOST_CELLS // self.problem.n_var)
        return self.points

    @property
    def usual_budget(self) -> int:
        """The evaluations of a search that has no end of its own."""
        n = self.problem.n_var
        solving = 30 * self.points * n if self.problem.n_eq_constr else 0  # a solve for each point
        return max(10_000, 200 * self.points, 250 * n, solving)

    def regime(self) -> Regime:
        problem, evaluator = self.problem, self.evaluator
        kind: type[Regime] = Unthinned if self.all_points else Searched
        proofs = Proofs(problem)
        if self.solver and problem.convex:
            kind, proofs = Convex, Hyperplanes(problem, evaluator.history)
        elif self.solves_globally:
            kind, proofs = Global, EmptyZones(problem)
        if self.parameters is not None:
            subproblems = self.scalarization.subproblems(problem, self.parameters)
            return Given(problem, evaluator, proofs, subproblems)
        if self.region and not _is_cut(problem):
            proofs.imposed = self.region.caps
        return kind(problem, evaluator, proofs, self.region, self.most_points)

    def session(self, regime: Regime, journal: Journal[Solve] | None) -> WithKnownEnds | None:
        if self.named is None or self.solver is None:
            return None
        first = SolverSession(Named(self.named.name, self.solver), regime, journal)
        inner: CheckedSession = first
        if self.fallback:
            inner = WithFallback(first, SolverSession(self.fallback, regime), regime)
        elif self.searched:
            inner = WithStarts(first, regime)
        return WithKnownEnds(inner, regime, self.solver.exact)


def make_plan(evaluator: Evaluator, request: Request) -> Plan:
    """A combination of arguments that cannot work is refused here."""
    problem = bind(evaluator, request.seed)
    points = request.points
    if points is None or isinstance(points, str):
        points = max(USUAL_POINTS if request.tol is None else MOST_POINTS_FOR_TOL, problem.n_obj)
    require_count(points, "points", least=problem.n_obj)
    region = None if request.within is None else Region.of(request.within, problem)
    scalarization = _scalarization(request, problem, region)
    given = scalarization.given(problem)
    count = points if given is None else len(given)
    require_at_most(count, MOST_POINTS, "The number of points")
    require_at_most(count * problem.n_var, MOST_CELLS, "Points times variables")
    example = _example(scalarization, problem, given)
    named, fallback = _solvers(request, example, region)
    plan = Plan(
        problem=problem,
        evaluator=evaluator,
        scalarization=scalarization,
        example=example,
        parameters=given,
        automatic=request.automatic,
        placement=request.placement,
        points=int(points),
        all_points=request.points == "all" and given is None,
        tol=request.tol,
        gap=request.gap or 0.0,
        max_evaluations=request.max_evaluations,
        seed=request.seed,
        batch=request.batch_size,
        asynchronous=bool(request.asynchronous),
        region=region,
        named=named,
        fallback=fallback,
        solver_alone=request.solver_alone and request.solver != "auto",
    )
    if problem.noisy:
        _require_estimable(plan, request)
    if region:
        _require_narrowable(plan, region)
    if plan.tol is not None:
        _require_provable(plan)
    if plan.asynchronous:
        _require_streamable(plan, request)
    if plan.gap and not (problem.algebraic or plan.solves_globally):
        raise InputError("gap needs an algebraic model, or a solver that proves bounds.")
    return plan


def _scalarization(request: Request, problem: Problem, region: Region | None) -> Scalarization:
    wish = request.scalarization
    if wish == "auto":  # a weighted sum cannot aim at a place, and so at no even grid in a region
        wish = "epsilon-constraint" if region and request.placement == "uniform" else "weighting"
        if not problem.convex or (region and region.has_floors and problem.n_obj > 2):
            wish = "chebyshev"
    return get_scalarization(wish) if isinstance(wish, str) else wish


def _example(scalarization: Scalarization, problem: Problem, given: Array | None) -> Subproblem:
    if given is not None:
        return scalarization.subproblem(problem, given[0])
    first = 1.0 * (np.arange(problem.n_obj) == 0)
    return scalarization.subproblem(problem, scalarization.aim(np.array([1 - first, first])))


def _is_cut(problem: Problem) -> bool:
    """Whether a region only moves the front's ends, so that no subproblem needs its caps."""
    return problem.convex and problem.n_obj == 2


def _solvers(
    request: Request, example: Subproblem, region: Region | None
) -> tuple[Named[choice.AnySolver] | None, Named[Solver] | None]:
    """The solver, and its fallback."""
    problem = example.problem
    if region and not _is_cut(problem):
        caps = np.minimum(example.caps, region.caps)
        if problem.n_obj == 2:  # a floor on one is a cap on the other, at a level yet to be found
            caps = np.where((region.floors > -np.inf)[::-1], np.minimum(caps, 0), caps)
        example = replace(example, caps=caps)
    if isinstance(request.solver, str) and request.solver == "auto":
        willing = choice.rank_solvers(example).willing
        return (willing[0], choice.fallback_among(willing, problem)) if willing else (None, None)
    named = choice.solver_of(request.solver)
    whole = with_sides(problem, region) if request.automatic else None
    choice.require_willing(named, example, whole, narrowed=region is not None)
    return named, None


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


def _require_streamable(plan: Plan, request: Request) -> None:
    obstacles = {
        "a problem that is solved, and not searched": plan.problem.convex or not plan.searched,
        "an equality on an output, which takes steps in a row": plan.problem.n_eq_constr,
        "a named solver": request.solver != "auto",
        "another scalarization or placement": not plan.automatic and plan.parameters is None,
    }
    _refuse("asynchronous is for a search, and cannot go with", obstacles)


def _require_estimable(plan: Plan, request: Request) -> None:
    obstacles = {
        "an equality on an output; give two limits that differ": plan.problem.n_eq_constr,
        "a convex problem, which is solved; leave out convex=True": plan.problem.convex,
        "a solver of subproblems, which trusts each call; name none, or one like 'nsga2'": (
            not plan.bears_noise or (request.solver != "auto" and plan.solver is not None)
        ),
        "tol, or another scalarization or placement; give its weights or bounds, or none": (
            not plan.automatic and plan.parameters is None
        ),
    }
    _refuse("noisy=True cannot go with", obstacles)


def _refuse(words: str, obstacles: Mapping[str, object]) -> None:
    for obstacle, is_there in obstacles.items():
        if is_there:
            raise InputError(f"{words} {obstacle}.")


def _require_provable(plan: Plan) -> None:
    problem = plan.problem
    provable = problem.n_obj <= 3 if problem.convex else plan.solves_globally
    if not provable or plan.placement != "adaptive":
        raise InputError(
            "tol needs a convex problem of two or three objectives, or an integer or nonlinear "
            "model with a global solver such as scip, placed adaptively."
        )
    if problem.convex and not (problem.has_lower_bounds or problem.proves_by_cuts):
        raise InputError("tol needs a proof, so give gradients and inequality_gradients.")
    if plan.parameters is not None:
        raise InputError("tol places its own points, so it cannot go with given weights or bounds.")
