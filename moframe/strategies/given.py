"""Given parameters: the user's own weights or bounds, solved as they are and in their order."""

from collections.abc import Iterator
from dataclasses import dataclass

from moframe.runs import regimes
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.strategies.base import Strategy
from moframe.strategies.ties import without_ties


@dataclass(frozen=True)
class Given(Strategy):
    """One point for each of the scalarization's own weights or bounds."""

    takes = ("parameters",)

    def refusal(self, plan: Plan) -> str | None:
        if plan.parameters is None:
            return "it needs a scalarization with weights or bounds"
        return None

    def suitability(self, plan: Plan) -> float:
        return 1.0

    def search(self, run: Run) -> Iterator[Finding]:
        plan = run.plan
        assert isinstance(run.regime, regimes.Given)
        for points in run.solve_each(run.regime.subproblems):
            if plan.solver and plan.solver.exact:
                yield points
            else:
                yield from (without_ties(run, point) for point in points)
