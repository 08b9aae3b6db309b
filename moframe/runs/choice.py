"""Which solver runs. A combination that cannot work is refused here, before any solving."""

from typing import Any, TypeAlias

import numpy as np

from moframe.errors import InputError, Refusal
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.registry.catalogue import installed
from moframe.registry.lookup import adapted, get_solver
from moframe.registry.ranking import Named, Ranking, all_installed, rank
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.solvers.subgradient import SubgradientSolver

AnySolver: TypeAlias = Solver | PopulationSolver


def solver_of(wish: object) -> Named[AnySolver]:
    """From a name, a solver object, or another library's object that has an adapter."""
    catalogue, kind = installed(), type(wish)
    if isinstance(wish, str):
        if wish in catalogue.claims("strategy") and wish not in catalogue.claims("solver"):
            raise InputError(f"{wish!r} is a strategy, and no solver; give it as the strategy.")
        return Named(wish, get_solver(wish))
    if isinstance(wish, type):
        raise InputError(f"solver must be an object, and not its class; give {wish.__name__}().")
    if isinstance(wish, AnySolver):
        return Named(catalogue.name_of(kind), wish)
    if isinstance(made := adapted(wish), AnySolver):
        return Named(kind.__name__, made)
    raise InputError(f"solver must be a name, a solver object or a pymoo algorithm, not {wish!r}.")


def refusal(solver: AnySolver, example: Subproblem, whole: Problem | None = None) -> str | None:
    """A solver would get subproblems like the example, and a population solver the `whole`.

    That is None if the user has prescribed how the front is to be scalarized.
    """
    if example.problem.has_integers and solver.takes_integers is False:
        return "it takes no integer variables"
    if isinstance(solver, Solver):
        return solver.refusal(example)
    if whole is None:
        return "it searches the whole front, and takes no scalarization, placement or tol"
    if reason := solver.refusal(whole):
        return reason
    boxed = not solver.needs_box(whole) or np.isfinite(whole.box()).all()
    return None if boxed else "it needs finite bounds on every variable"


def rank_solvers(example: Subproblem, whole: Problem | None = None) -> Ranking[Any]:
    """Population solvers are asked only if they may run, and no solver of subproblems accepts."""
    ranking = rank(
        "solver",
        all_installed("solver", Solver),
        lambda solver: refusal(solver, example),
        lambda solver: solver.suitability(example),
    )
    if ranking.willing or whole is None:
        return ranking
    others = rank(
        "solver",
        all_installed("solver", PopulationSolver),
        lambda solver: refusal(solver, example, whole),
        lambda solver: solver.suitability(whole),
    )
    return Ranking(others.willing, ranking.refusers | others.refusers)


def best_population_solver(problem: Problem) -> PopulationSolver | None:
    """Whether or not the problem has a box, since a strategy can give it one."""

    def refuses(solver: PopulationSolver) -> str | None:
        if problem.has_integers and not solver.takes_integers:
            return "it does not say that it takes integer variables"
        return solver.refusal(problem)

    candidates = all_installed("solver", PopulationSolver)
    willing = rank("solver", candidates, refuses, lambda s: s.suitability(problem)).willing
    return willing[0].plugin if willing else None


def fallback_among(willing: list[Named[Solver]], problem: Problem) -> Named[Solver] | None:
    """Nothing says whether a convex problem is smooth, so a subgradient method stands by."""
    first = willing[0].plugin
    if not problem.convex or problem.has_lower_bounds:
        return None
    if first.exact or isinstance(first, SubgradientSolver):
        return None
    return next((named for named in willing if isinstance(named.plugin, SubgradientSolver)), None)


def require_willing(
    named: Named[AnySolver], example: Subproblem, whole: Problem | None, narrowed: bool
) -> None:
    """`narrowed` says that a region's limits are among the caps or the constraints."""
    solver, problem = named.plugin, example.problem
    if not (reason := refusal(solver, example, whole)):
        return
    posed = "this problem"  # it may refuse only what it is asked for beyond that
    plain = Subproblem.weighted(problem, np.ones(problem.n_obj))
    if not refusal(solver, plain, whole and problem):
        if narrowed:
            posed += " with the limits of within as constraints"
        elif len(example.W) > 1:
            posed += " in Chebyshev subproblems, but only with scalarization='weighting'"
    advice = rank_solvers(example, whole).advice("solver")
    raise Refusal(f"The solver {named.name!r} cannot take {posed}: {reason}; {advice}.")
