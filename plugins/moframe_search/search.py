"""The default for a nonconvex problem: explore until the budget is spent or the front settles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_search.exploration import Exploration
from moframe_search.schedule import explore

ROUNDS = 5  # of the usual budget, at most, while the front keeps moving


@dataclass(frozen=True)
class Search(mf.Strategy):
    """Evolution, jumps and local solves that feed one archive, for nonconvex problems."""

    needs_solver = False

    def refusal(self, plan: mf.Plan) -> str | None:
        return None if plan.solver else "it needs a solver of subproblems"

    def suitability(self, plan: mf.Plan) -> float:
        return 5.0 if plan.free_hand and needs_search(plan) else 0.0

    def open_ended(self, plan: mf.Plan) -> bool:
        return True

    def proposer(self, run: mf.Run) -> Callable[[int], mf.Array]:
        problem, rng = run.problem, np.random.default_rng([run.plan.seed, run.history()[1]])

        def propose(count: int) -> mf.Array:
            X = rng.uniform(problem.lower, problem.upper, (count, problem.n_var))
            return np.where(problem.integers, X.round(), X)

        return propose

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        plan, exploration = run.plan, Exploration(run, run.plan.scalarization)
        budgets = [int(run.remaining)] if plan.max_evaluations else [plan.usual_budget] * ROUNDS
        settled = any(explore(exploration, budget) for budget in budgets)
        if exploration.unbounded:
            cause = "the value keeps falling as x grows without end"
            nowhere = mf.Subproblem.weighted(run.problem, np.zeros(run.problem.n_obj))
            yield run.check(nowhere, mf.Solution(None, mf.Status.UNBOUNDED, message=cause))
        elif not settled and not plan.max_evaluations and len(run.archive.F):
            run.warn(
                f"The front was still improving after {run.spent:,} evaluations; "
                "give a larger max_evaluations."
            )


def needs_search(plan: mf.Plan) -> bool:
    """Whether a solve may end in a local minimum."""
    return not (plan.problem.convex or (plan.solver is not None and plan.solver.exact))
