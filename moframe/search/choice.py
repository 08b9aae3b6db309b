"""Which solver runs. A combination that cannot work is refused here, before any solving."""

import warnings
from functools import lru_cache

from moframe.errors import InputError, MoframeWarning
from moframe.problems.subproblem import Subproblem
from moframe.registry.catalogue import Catalogue, installed
from moframe.registry.lookup import get_solver
from moframe.solvers.base import Solver


def choose_solver(choice: str | Solver, example: Subproblem) -> tuple[str, Solver]:
    """The solver and its name, given an example of what it will be asked."""
    if choice == "auto":
        willing, reasons = _poll(example)
        if not willing:
            raise InputError(f"No solver can take this problem. {'. '.join(reasons)}.")
        return willing[0]

    if isinstance(choice, str):
        name, solver = choice, get_solver(choice)
    elif isinstance(choice, Solver):
        name, solver = _name_of(choice), choice
    else:
        raise InputError(f"solver must be a name or an instance of a Solver, not {choice!r}.")
    if reason := solver.refusal(example):
        willing, _ = _poll(example)
        advice = f"use {willing[0][0]!r}" if willing else "no installed solver fits"
        raise InputError(f"The solver {name!r} cannot take this problem: {reason}; {advice}.")
    return name, solver


def _poll(example: Subproblem) -> tuple[list[tuple[str, Solver]], list[str]]:
    """The installed solvers that accept, best suited first, and the others' reasons."""
    willing, reasons = [], []
    for name in installed().claims("solver"):
        try:
            solver = _with_defaults(installed(), name)
            if reason := solver.refusal(example):
                reasons.append(f"Not {name!r}, since {reason}")
            else:
                willing.append((float(solver.suitability(example)), name, solver))
        except Exception as error:  # one faulty plugin must not disable "auto"
            warnings.warn(f"The solver {name!r} is left out: {error}", MoframeWarning, stacklevel=4)
    willing.sort(key=lambda entry: -entry[0])
    return [(name, solver) for _, name, solver in willing], reasons


@lru_cache(maxsize=256)
def _with_defaults(_: Catalogue, name: str) -> Solver:
    """Solvers are immutable, so one of each serves as long as the catalogue does."""
    return get_solver(name)


def _name_of(solver: Solver) -> str:
    names = (entry.name for entry in installed().entries if entry.factory is type(solver))
    return next(names, type(solver).__name__)
