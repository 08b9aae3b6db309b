"""Which moves take part in a search, from when, and with what exploration bonus.

The bonuses were set on some of COCO's and pymoo's problems.
"""

from dataclasses import dataclass

from moframe_search.leaderboard import FEW_OBJECTIVES, Leaderboard
from moframe_search.moves.base import Move
from moframe_search.moves.basins import Basins
from moframe_search.moves.blends import Blends
from moframe_search.moves.cma_es import CmaEs
from moframe_search.moves.evolution import Evolution
from moframe_search.moves.expected_improvement import ExpectedImprovement
from moframe_search.moves.jumps import Jumps
from moframe_search.moves.model_steps import EndSteps, FrontSteps
from moframe_search.moves.scatter import Scatter
from moframe_search.moves.solves import EndSolves, FrontSolves
from moframe_search.pace import COSTLY

LATE_DESCENTS = 300  # evaluations, until which the global model alone looks for other basins
MATURE = 5000  # the budget from which populations have their whole bonus
MODELLED = 15  # variables, up to which a model can learn a whole quadratic, and beats differences
LEAD_OF_SOLVES = 15  # with equalities, which every other move pays several evaluations to meet


@dataclass(eq=False)
class Account:
    move: Move
    exploration_bonus: float
    """The hypervolume that it may gain in a doubling of the evaluations, without showing it yet."""
    due: int = 0
    """The evaluations from which it takes part."""
    closes: bool = False
    """Whether it goes on while the search closes in on the chosen points."""
    toll: float = 1.0
    """The least that a proposal is charged, in turns. A generation is quicker than a model."""
    clock: float = 0.0
    gained: float = 0.0
    spent: float = 0.0
    """Both fade with time."""


def accounts(board: Leaderboard, scatter: Scatter, solves: bool) -> list[Account]:
    """The first evaluations, about ten for each variable, are the models' alone."""
    n, horizon = max(len(board.space.free), 2), board.horizon  # one alone still has two ends
    improvement = ExpectedImprovement(board, scatter)
    # The global model needs fewer designs than the local ones, and finds other basins by itself.
    local, descents = (5 * n, LATE_DESCENTS) if improvement.applies else (0, 8 * n)
    taking_part = [
        Account(improvement, exploration_bonus=0.1, closes=True),
        Account(FrontSteps(board), exploration_bonus=0.04, due=local, closes=True),
        Account(EndSteps(board), exploration_bonus=0.015, due=local),
        Account(Basins(board), exploration_bonus=0.08, due=descents),
        Account(Blends(board), exploration_bonus=0.02, due=15 * n, closes=True),
        Account(
            Jumps(board),
            exploration_bonus=0.12,
            due=12 * n,
            closes=board.problem.n_obj > FEW_OBJECTIVES,
        ),
        Account(scatter, exploration_bonus=0.004),
    ]
    if horizon > COSTLY:
        maturity = min(horizon / MATURE, 1)
        taking_part.append(
            Account(Evolution(board), exploration_bonus=0.1 * maturity, due=10 * n, toll=0.4)
        )
        taking_part.append(
            Account(CmaEs(board), exploration_bonus=0.06 * maturity, due=10 * n, toll=0.5)
        )

    equalities = board.problem.n_eq_constr > 0
    lead, due = (LEAD_OF_SOLVES, 0) if equalities else (1, 20 * n)
    if horizon <= (COSTLY if equalities else 2 * COSTLY):  # a solve takes steps of n evaluations
        solves, due = solves and n > MODELLED and horizon > 25 * (n + 4), min(due, 5 * n)
    if solves:
        taking_part.append(Account(EndSolves(board), exploration_bonus=lead * 0.025, due=due))
        taking_part.append(
            Account(FrontSolves(board), exploration_bonus=lead * 0.03, due=due, closes=True)
        )
    return taking_part
