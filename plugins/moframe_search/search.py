"""The default for a nonconvex problem: explore until the budget is spent or the front settles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import moframe as mf
from moframe_search.expected_gain import ExpectedGain
from moframe_search.exploration import Exploration
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys
from moframe_search.noise import NoiseWatch
from moframe_search.pace import COSTLY
from moframe_search.schedule import Schedule

SOLVE = 12  # the usual steps of a solve, each about as many evaluations as there are variables
LABORATORY = 100  # the evaluations that ask and tell presumes, where noise needs a budget
ROUNDS = 5  # of the usual budget, at most, while the front keeps moving


@dataclass(frozen=True)
class BlackBoxSearch(mf.Strategy):
    """Local models, and then global moves and local solves, for any black box."""

    takes = ("all", "parameters", "asynchronous", "noise")
    needs_solver = False

    def refusal(self, plan: mf.Plan) -> str | None:
        listable = plan.automatic and not plan.solves_globally
        if plan.all_points and not (
            listable and (plan.problem.integers.all() or needs_search(plan))
        ):
            return "it takes points='all' only where it leads a search"
        if plan.parameters is not None and plan.problem.algebraic:
            return "it takes given weights or bounds only for functions, and not for a model"
        return None

    def suitability(self, plan: mf.Plan) -> float:
        leads = plan.automatic or (plan.parameters is not None and not _affords_solves(plan))
        return 5.0 if leads and needs_search(plan) else 0.0

    def open_ended(self, plan: mf.Plan) -> bool:
        return True

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        plan = run.plan
        exploration = Exploration(run, plan.max_evaluations or plan.usual_budget)
        if plan.max_evaluations:
            exploration.spend(int(run.remaining))
        settled = bool(plan.max_evaluations) or any(
            exploration.spend(rounds * plan.usual_budget - run.spent, open_ended=True)
            for rounds in range(1, ROUNDS + 1)
        )
        if exploration.board.unbounded:
            cause = "the value keeps falling as x grows without end"
            nowhere = mf.Subproblem.weighted(run.problem, np.zeros(run.problem.n_obj))
            yield run.check(nowhere, mf.Solution(None, mf.Status.UNBOUNDED, message=cause))
        elif not settled and len(run.archive.F):
            run.warn(
                f"The front was still improving after {run.spent:,} evaluations; "
                "give a larger max_evaluations."
            )

    def proposer(self, run: mf.Run) -> Callable[[int], mf.Array | mf.Afresh]:
        board = Leaderboard(run, COSTLY, costly=True)
        schedule = Schedule(board, solves=False, enumerates=False)
        watch, under_noise = NoiseWatch(run, LABORATORY, enumerates=False), ExpectedGain(run)

        def propose(count: int) -> mf.Array | mf.Afresh:
            with np.errstate(all="ignore"), mf.single_threaded():
                schedule.ledger.read()
                if len(witness := watch.witness(told := schedule.ledger.count)):
                    schedule.ledger.witnesses.update(keys(witness))
                    return mf.Afresh(witness)
                if not watch.hands_over(told) and (
                    len(X := schedule.propose(count, count)) or not (told and run.noisy)
                ):
                    return X
                return mf.Afresh(under_noise.propose(count))

        return propose


def needs_search(plan: mf.Plan) -> bool:
    """Whether a solve may end in a local minimum, and the solver is not to be left to itself."""
    return plan.searched and not (plan.problem.convex or plan.solver_alone)


def cost_of_solves(plan: mf.Plan) -> int:
    """The usual evaluations of a local solve for each given subproblem."""
    return 0 if plan.parameters is None else SOLVE * (plan.problem.n_var + 4) * len(plan.parameters)


def _affords_solves(plan: mf.Plan) -> bool:
    """If not, the first would take the whole budget. Equalities leave no better way."""
    enough = plan.max_evaluations is None or plan.max_evaluations > 1.5 * cost_of_solves(plan)
    return plan.solver is not None and (enough or plan.problem.n_eq_constr > 0)
