"""Which strategy runs."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple, cast

from moframe.errors import InputError, Refusal
from moframe.registry.catalogue import Catalogue, installed
from moframe.registry.lookup import make
from moframe.runs.choice import excuses, leave_out, willing_solvers
from moframe.runs.plan import Plan
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.strategies.base import Strategy


class NamedStrategy(NamedTuple):
    name: str
    strategy: Strategy


def get_strategy(name: str, /, **options: Any) -> Strategy:
    """An installed strategy by its name, with its options."""
    return cast(Strategy, make("strategy", name, options))


def best_strategy(plan: Plan, but: Collection[type] = ()) -> Strategy:
    """The strategy that "auto" would pick if some classes were left out, to hand a run over to."""
    return _best(plan, tuple(but)).strategy


def choose_strategy(wish: object, plan: Plan) -> NamedStrategy:
    if isinstance(wish, str) and wish == "auto":
        return _best(plan, ())
    choice = strategy_of(wish)
    if reason := refusal(choice.strategy, plan):
        willing, _ = _willing(plan, ())
        advice = f"use {willing[0].name!r}" if willing else "no installed strategy fits"
        raise Refusal(f"The strategy {choice.name!r} cannot take this: {reason}; {advice}.")
    return choice


def strategy_of(wish: object) -> NamedStrategy:
    if isinstance(wish, str):
        return NamedStrategy(wish, get_strategy(wish))
    if not isinstance(wish, Strategy):
        raise InputError(f"strategy must be a name or a Strategy object, not {wish!r}.")
    return NamedStrategy(installed().name_of(type(wish)), wish)


def refusal(strategy: Strategy, plan: Plan) -> str | None:
    if plan.parameters is not None and "parameters" not in strategy.takes:
        return "it places its own points, and takes no given weights or bounds"
    if (
        plan.parameters is None
        and plan.placement != "adaptive"
        and "placement" not in strategy.takes
    ):
        return f"it takes no {plan.placement} placement"
    if plan.tol is not None and "tol" not in strategy.takes:
        return "it takes no tol"
    if plan.all_points and "all" not in strategy.takes:
        return "it takes no points='all'"
    if plan.region and not plan.region_is_constraints and "within" not in strategy.takes:
        return "it takes no within"
    if strategy.needs_solver and plan.solver is None:
        return "it needs a solver of subproblems"
    return strategy.refusal(plan)


def _best(plan: Plan, but: tuple[type, ...]) -> NamedStrategy:
    willing, reasons = _willing(plan, but)
    # A search would fall far short of what such a problem allows, so it must be asked for.
    solvable = plan.problem.convex or plan.problem.algebraic
    if willing and (plan.solver or plan.named_population_solver or not solvable):
        return willing[0]
    if plan.solver is None:
        reasons = willing_solvers(
            plan.example, plan.free_hand, (Solver,) if solvable else (Solver, PopulationSolver)
        )[1]
        raise Refusal(f"No solver can take this problem. {'. '.join(reasons)}.")
    if plan.all_points:
        raise Refusal(
            "points='all' needs an integer problem, or a model of two objectives whose front has "
            "corners, with no other scalarization or placement; give a number of points."
        )
    raise Refusal(f"No strategy can take this problem. {'. '.join(reasons)}.")


def _willing(plan: Plan, but: tuple[type, ...]) -> tuple[list[NamedStrategy], list[str]]:
    """The installed strategies that accept, best suited first, and the others' reasons."""
    willing, refusers = [], dict[str, list[str]]()
    for choice in _installed(installed()):
        try:
            if isinstance(choice.strategy, but):
                continue
            if reason := refusal(choice.strategy, plan):
                refusers.setdefault(reason, []).append(choice.name)
            else:
                willing.append((float(choice.strategy.suitability(plan)), choice))
        except Exception as error:
            leave_out("strategy", choice.name, error)
    ranked = [choice for _, choice in sorted(willing, key=lambda entry: -entry[0])]
    return ranked, [] if ranked else excuses(refusers)


@lru_cache(maxsize=1)
def _installed(catalogue: Catalogue) -> list[NamedStrategy]:
    """Strategies are immutable, so one of each serves as long as the catalogue does."""
    choices = []
    for name in catalogue.claims("strategy"):
        try:
            choices.append(NamedStrategy(name, get_strategy(name)))
        except Exception as error:
            leave_out("strategy", name, error)
    return choices
