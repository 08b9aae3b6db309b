"""The search of black boxes, as two strategies.

a move proposes → the run evaluates → the ledger reads → the leaderboard judges → the schedule
credits the move, and picks the next
"""

import moframe as mf
from moframe_search.scouted import Scouted
from moframe_search.search import BlackBoxSearch

__all__ = ["BlackBoxSearch", "Scouted"]


@mf.hookimpl
def moframe_strategies() -> dict[str, type[mf.Strategy]]:
    return {"search": BlackBoxSearch, "scouted": Scouted}
