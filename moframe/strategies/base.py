"""The interface of a strategy. It decides what to ask; the core evaluates, checks and records."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import ClassVar, NamedTuple, TypeAlias

from moframe.fronts.point import Point, Points
from moframe.runs.plan import Plan
from moframe.runs.run import Run
from moframe.solvers.population import Population
from moframe.strategies.ends import Ends
from moframe.support.inputs import Array


class Corners(NamedTuple):
    """Points at which a front of two objectives passes from one piece to the next.

    One that has been yielded before is only marked.
    """

    points: Sequence[Point]


Finding: TypeAlias = Point | Points | Ends | Corners | Population


class Strategy(ABC):
    """The base class of strategies, which decide what to solve or evaluate to get a front.

    Define `search`. As a frozen dataclass, a subclass has its fields as options.
    """

    takes: ClassVar[Collection[str]] = ()
    """Which of "parameters", "placement", "tol", "all" and "within" it follows."""
    needs_solver: ClassVar[bool] = True
    """Whether it asks for solves. It then gets no plan without a solver of subproblems."""

    @abstractmethod
    def search(self, run: Run) -> Iterable[Finding] | None:
        """Yield the points of the front as they are found.

        If it yields none, the front is the best of all designs that it has evaluated.
        """

    def proposer(self, run: Run) -> Callable[[int], Array] | None:
        """For ask and tell: a function that gives up to so many designs that it has not given yet.

        It must not evaluate. Their outcomes reach `run.history` in any order, or never.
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
