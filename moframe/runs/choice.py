"""Which solver runs. A combination that cannot work is refused here, before any solving."""

import warnings
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from moframe.errors import InputError, MoframeWarning, Refusal
from moframe.problems.base import Problem
from moframe.problems.interest import REGION_SIDE
from moframe.problems.subproblem import Subproblem
from moframe.registry.catalogue import Catalogue, installed
from moframe.registry.lookup import adapted, get_solver
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver


class NamedSolver(NamedTuple):
    name: str
    solver: Solver | PopulationSolver


def choose_solver(wish: object, example: Subproblem, whole: bool) -> NamedSolver | None:
    """`example` is what it will be asked. `whole` allows a population solver instead.

    For "auto" it is a solver of subproblems, or None if there is none.
    """
    if isinstance(wish, str) and wish == "auto":
        willing, _ = willing_solvers(example, whole=False, kinds=(Solver,))
        return willing[0] if willing else None

    choice = solver_of(wish)
    if reason := refusal(choice.solver, example, whole):
        willing, _ = willing_solvers(example, whole)
        advice = f"use {willing[0].name!r}" if willing else "no installed solver fits"
        posed = "this problem" + _as_posed(choice.solver, example)
        raise Refusal(f"The solver {choice.name!r} cannot take {posed}: {reason}; {advice}.")
    return choice


def _as_posed(solver: Solver | PopulationSolver, example: Subproblem) -> str:
    """What the solver is asked for beyond the problem itself, which may be all that it refuses."""
    if any(name.startswith(REGION_SIDE) for name in example.problem.value_names):
        return " with the limits of within as constraints"
    plain = Subproblem.weighted(example.problem, np.ones(example.problem.n_obj))
    if isinstance(solver, Solver) and len(example.W) > 1 and not refusal(solver, plain, False):
        return " in Chebyshev subproblems, but only with scalarization='weighting'"
    return ""


def best_population_solver(problem: Problem) -> PopulationSolver | None:
    """Whether or not the problem has a box, since a search can give it one."""
    scores = {}
    for i, (name, solver) in enumerate(choices := _of_kind(installed(), PopulationSolver)):
        assert isinstance(solver, PopulationSolver)
        try:
            if (solver.takes_integers or not problem.has_integers) and not solver.refusal(problem):
                scores[i] = float(solver.suitability(problem))
        except Exception as error:
            leave_out("solver", name, error)
    best = max(scores, key=scores.__getitem__, default=None)
    return None if best is None else cast(PopulationSolver, choices[best].solver)


def refusal(solver: Solver | PopulationSolver, example: Subproblem, whole: bool) -> str | None:
    problem = example.problem
    if problem.has_integers and solver.takes_integers is not None and not solver.takes_integers:
        return "it takes no integer variables"
    if isinstance(solver, Solver):
        return solver.refusal(example)
    if not whole:
        return "it searches the whole front, and takes no scalarization, placement or tol"
    if reason := solver.refusal(problem):
        return reason
    boxed = not solver.needs_box(problem) or np.isfinite(problem.box()).all()
    return None if boxed else "it needs finite bounds on every variable"


def willing_solvers(
    example: Subproblem, whole: bool, kinds: tuple[type, ...] = (Solver, PopulationSolver)
) -> tuple[list[NamedSolver], list[str]]:
    """The installed solvers that accept, best suited first, and the others' reasons.

    Population solvers are asked only if no other accepts.
    """
    willing, refusers = [], dict[str, list[str]]()
    for kind in kinds:
        task = example if kind is Solver else example.problem
        for name, solver in _of_kind(installed(), kind):
            try:
                if reason := refusal(solver, example, whole):
                    refusers.setdefault(reason, []).append(name)
                else:
                    suitability = float(solver.suitability(task))  # type: ignore[arg-type]
                    willing.append((suitability, NamedSolver(name, solver)))
            except Exception as error:
                leave_out("solver", name, error)
        if willing:
            break
    return [choice for _, choice in sorted(willing, key=lambda entry: -entry[0])], excuses(refusers)


def excuses(refusers: dict[str, list[str]]) -> list[str]:
    """A sentence for each reason, with the names of those who gave it."""
    return [f"Not {' or '.join(map(repr, names))}, since {why}" for why, names in refusers.items()]


@lru_cache(maxsize=2)
def _of_kind(catalogue: Catalogue, kind: type) -> list[NamedSolver]:
    """Solvers are immutable, so one of each serves as long as the catalogue does."""
    choices = []
    for name in catalogue.claims("solver"):
        try:
            choices.append(NamedSolver(name, get_solver(name)))
        except Exception as error:
            if kind is Solver:
                leave_out("solver", name, error)
    return [choice for choice in choices if isinstance(choice.solver, kind)]


def leave_out(kind: str, name: str, error: Exception) -> None:
    """One faulty plugin must not disable "auto"."""
    warnings.warn(f"The {kind} {name!r} is left out: {error}", MoframeWarning, stacklevel=2)


def solver_of(wish: object) -> NamedSolver:
    """From a name, a solver object, or another library's object that has an adapter."""
    catalogue, kind = installed(), type(wish)
    if isinstance(wish, str):
        if wish in catalogue.claims("strategy") and wish not in catalogue.claims("solver"):
            raise InputError(f"{wish!r} is a strategy, and no solver; give it as the strategy.")
        return NamedSolver(wish, get_solver(wish))
    if isinstance(wish, type):
        raise InputError(f"solver must be an object, and not its class; give {wish.__name__}().")
    if isinstance(wish, Solver | PopulationSolver):
        return NamedSolver(catalogue.name_of(kind), wish)
    if isinstance(made := adapted(wish), Solver | PopulationSolver):
        return NamedSolver(kind.__name__, made)
    raise InputError(f"solver must be a name, a solver object or a pymoo algorithm, not {wish!r}.")
