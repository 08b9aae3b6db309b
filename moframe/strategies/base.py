"""The interface of a strategy, and which one runs.

A strategy decides what to ask. The core evaluates, checks and records.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar, cast

from moframe.errors import InputError, Refusal
from moframe.registry.catalogue import installed
from moframe.registry.lookup import make
from moframe.registry.ranking import Named, Ranking, all_installed, rank
from moframe.runs.choice import rank_solvers
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.replicates import Afresh
from moframe.runs.run import Run
from moframe.support.inputs import Array

REQUESTS = ("parameters", "placement", "tol", "all", "within", "asynchronous", "noise")


class Strategy(ABC):
    """The base class of strategies, which decide what to solve or evaluate to get a front.

    Define `search`. As a frozen dataclass, a subclass has its fields as options.
    """

    takes: ClassVar[Collection[str]] = ()
    """Which of the `REQUESTS` it follows."""
    needs_solver: ClassVar[bool] = True
    """Whether it asks for solves. It then gets no plan without a solver of subproblems."""

    @abstractmethod
    def search(self, run: Run) -> Iterable[Finding] | None:
        """Yield the points of the front as they are found.

        If it yields none, the front is the best of all designs that it has evaluated.
        """

    def proposer(self, run: Run) -> Callable[[int], Array | Afresh] | None:
        """For ask and tell: a function that gives up to so many designs that it has not given yet.

        It must not evaluate. Their outcomes reach `run.history` in any order, or never.
        Designs that are `Afresh` may be repeats.
        """
        return None

    def refusal(self, plan: Plan) -> str | None:
        """Why it cannot follow the plan, as a clause such as "it needs two objectives"."""
        return None

    def suitability(self, plan: Plan) -> float:
        """`strategy="auto"` picks the highest among the strategies that do not refuse."""
        return 0.0

    def open_ended(self, plan: Plan) -> bool:
        """Whether it has no end of its own, and so spends whatever budget it has."""
        return False

    def plans_by_budget(self, plan: Plan) -> bool:
        """Whether its choices may depend on its budget, so that a long run's start is no short run.

        Studies say so beside its anytime curves.
        """
        return self.open_ended(plan)


def get_strategy(name: str, /, **options: Any) -> Strategy:
    """An installed strategy by its name, with its options."""
    return cast(Strategy, make("strategy", name, options))


def best_strategy(plan: Plan, but: Collection[type] = ()) -> Strategy:
    """The strategy that "auto" would pick if some classes were left out, to hand a run over to."""
    return _best(plan, tuple(but)).plugin


def strategy_of(wish: object) -> Named[Strategy]:
    if isinstance(wish, str):
        return Named(wish, get_strategy(wish))
    if not isinstance(wish, Strategy):
        raise InputError(f"strategy must be a name or a Strategy object, not {wish!r}.")
    return Named(installed().name_of(type(wish)), wish)


def choose_strategy(wish: object, plan: Plan) -> Named[Strategy]:
    if isinstance(wish, str) and wish == "auto":
        return _best(plan, ())
    named = strategy_of(wish)
    if reason := refusal(named.plugin, plan):
        advice = _ranking(plan, ()).advice("strategy")
        raise Refusal(f"The strategy {named.name!r} cannot take this: {reason}; {advice}.")
    return named


def refusal(strategy: Strategy, plan: Plan) -> str | None:
    takes = strategy.takes
    if plan.parameters is not None:
        if "parameters" not in takes:
            return "it places its own points, and takes no given weights or bounds"
    elif plan.placement != "adaptive" and "placement" not in takes:
        return f"it takes no {plan.placement} placement"
    if plan.tol is not None and "tol" not in takes:
        return "it takes no tol"
    if plan.all_points and "all" not in takes:
        return "it takes no points='all'"
    if plan.asynchronous and "asynchronous" not in takes:
        return "it waits for whole batches, and so is not asynchronous"
    if plan.problem.noisy and "noise" not in takes:
        return "it takes no noisy problem"
    if plan.region and not plan.searched and "within" not in takes:  # else the archive sees to it
        return "it takes no within"
    if strategy.needs_solver and plan.solver is None:
        return "it needs a solver of subproblems"
    return strategy.refusal(plan)


def _best(plan: Plan, but: tuple[type, ...]) -> Named[Strategy]:
    ranking = _ranking(plan, but)
    # A search would fall far short of what such a problem allows, so it must be asked for.
    solvable = plan.problem.convex or plan.problem.algebraic
    if ranking.willing and (plan.named or not solvable):
        return ranking.willing[0]
    if plan.solver is None:
        whole = plan.population_problem if plan.automatic and not solvable else None
        reasons = rank_solvers(plan.example, whole).reasons
        raise Refusal(f"No solver can take this problem. {'. '.join(reasons)}.")
    if plan.all_points:
        raise Refusal(
            "points='all' needs an integer problem, or a model of two objectives whose front has "
            "corners, with no other scalarization or placement; give a number of points."
        )
    raise Refusal(f"No strategy can take this problem. {'. '.join(ranking.reasons)}.")


def _ranking(plan: Plan, but: tuple[type, ...]) -> Ranking[Strategy]:
    strategies = all_installed("strategy", Strategy)
    return rank(
        "strategy",
        [named for named in strategies if not isinstance(named.plugin, but)],
        lambda strategy: refusal(strategy, plan),
        lambda strategy: strategy.suitability(plan),
    )
