"""Which solver runs. A combination that cannot work is refused here, before any solving."""

import warnings
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from moframe.errors import InputError, MoframeWarning
from moframe.problems.subproblem import Subproblem
from moframe.registry.catalogue import Catalogue, installed
from moframe.registry.lookup import get_solver
from moframe.solvers.base import Solution, Solver, Status
from moframe.solvers.population import PopulationSolver


class NamedSolver(NamedTuple):
    name: str
    solver: Solver | PopulationSolver


@dataclass(frozen=True)
class _WithReserve(Solver):
    """Nothing says whether a problem without gradients is smooth, so a second solver stands by."""

    first: Solver
    reserve: Solver

    def refusal(self, subproblem: Subproblem) -> str | None:
        return self.first.refusal(subproblem)

    def solve(self, subproblem: Subproblem) -> Solution:
        solution = self.first.solve(subproblem)
        if (
            Status(solution.status).solved
            or solution.status == Status.UNBOUNDED
            or self.reserve.refusal(subproblem)
        ):
            return solution
        second = self.reserve.solve(subproblem)
        if second.status == Status.FAILED:
            second = solution
        return replace(second, iterations=solution.iterations + second.iterations)


def choose_solver(wish: object, example: Subproblem, whole: bool) -> NamedSolver:
    """`example` is what it will be asked. `whole` allows a population solver instead."""
    if isinstance(wish, str) and wish == "auto":
        willing, reasons = willing_solvers(example, whole)
        if not willing:
            raise InputError(f"No solver can take this problem. {'. '.join(reasons)}.")
        problem, (name, best) = example.problem, willing[0]
        guessed = problem.convex and not (problem.has_subgradients or problem.has_lower_bounds)
        if guessed and len(willing) > 1 and isinstance(second := willing[1].solver, Solver):
            assert isinstance(best, Solver)
            return NamedSolver(name, _WithReserve(best, second))
        return willing[0]

    choice = solver_of(wish)
    if reason := refusal(choice.solver, example, whole):
        willing, _ = willing_solvers(example, whole)
        advice = f"use {willing[0].name!r}" if willing else "no installed solver fits"
        raise InputError(
            f"The solver {choice.name!r} cannot take this problem: {reason}; {advice}."
        )
    return choice


def choose_scout(example: Subproblem) -> PopulationSolver | None:
    """The population solver that suits best. It gets a box to search in even if there is none."""
    solvers = [choice.solver for choice in _of_kind(installed(), PopulationSolver)]
    scouts = [
        s for s in solvers if isinstance(s, PopulationSolver) and not s.refusal(example.problem)
    ]
    return max(scouts, key=lambda scout: scout.suitability(example.problem), default=None)


def refusal(solver: Solver | PopulationSolver, example: Subproblem, whole: bool) -> str | None:
    problem = example.problem
    if isinstance(solver, Solver):
        if problem.has_integers and not solver.takes_integers:
            return "it takes no integer variables"
        return solver.refusal(example)
    if not whole:
        return "it searches the whole front, and takes no scalarization, placement or tol"
    if reason := solver.refusal(problem):
        return reason
    return None if np.isfinite(problem.box()).all() else "it needs finite bounds on every variable"


def willing_solvers(example: Subproblem, whole: bool) -> tuple[list[NamedSolver], list[str]]:
    """The installed solvers that accept, best suited first, and the others' reasons.

    Population solvers are asked only if no other accepts.
    """
    willing, refusers = [], dict[str, list[str]]()
    for kind, task in ((Solver, example), (PopulationSolver, example.problem)):
        for name, solver in _of_kind(installed(), kind):
            try:
                if reason := refusal(solver, example, whole):
                    refusers.setdefault(reason, []).append(repr(name))
                else:
                    suitability = float(solver.suitability(task))  # type: ignore[arg-type]
                    willing.append((suitability, NamedSolver(name, solver)))
            except Exception as error:
                _leave_out(name, error)
        if willing:
            break
    reasons = [f"Not {' or '.join(names)}, since {reason}" for reason, names in refusers.items()]
    return [choice for _, choice in sorted(willing, key=lambda entry: -entry[0])], reasons


@lru_cache(maxsize=2)
def _of_kind(catalogue: Catalogue, kind: type) -> list[NamedSolver]:
    """Solvers are immutable, so one of each serves as long as the catalogue does."""
    choices = []
    for name in catalogue.claims("solver"):
        try:
            choices.append(NamedSolver(name, get_solver(name)))
        except Exception as error:
            if kind is Solver:
                _leave_out(name, error)
    return [choice for choice in choices if isinstance(choice.solver, kind)]


def _leave_out(name: str, error: Exception) -> None:
    """One faulty plugin must not disable "auto"."""
    warnings.warn(f"The solver {name!r} is left out: {error}", MoframeWarning, stacklevel=2)


def solver_of(wish: object) -> NamedSolver:
    """From a name, a solver object, or another library's object that has an adapter."""
    if isinstance(wish, str):
        return NamedSolver(wish, get_solver(wish))
    catalogue, kind = installed(), type(wish)
    if isinstance(wish, Solver | PopulationSolver):
        names = (entry.name for entry in catalogue.entries if entry.factory is kind)
        return NamedSolver(next(names, kind.__name__), wish)
    for base in kind.__mro__:
        if (name := f"{base.__module__}.{base.__qualname__}") in catalogue.claims("adapter"):
            return NamedSolver(kind.__name__, catalogue.find("adapter", name).factory(wish))
    raise InputError(f"solver must be a name, a solver object or a pymoo algorithm, not {wish!r}.")
