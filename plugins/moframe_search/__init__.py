"""The search of black boxes, as two strategies, and the reader of its known designs.

a move proposes → the run evaluates → the ledger reads → the leaderboard judges → the schedule
credits the move, and picks the next
"""

from collections.abc import Callable

import moframe as mf
from moframe_search.scouted import Scouted
from moframe_search.search import BlackBoxSearch
from moframe_search.sheets import read_rows

__all__ = ["BlackBoxSearch", "Scouted"]


@mf.hookimpl
def moframe_strategies() -> dict[str, type[mf.Strategy]]:
    return {"search": BlackBoxSearch, "scouted": Scouted}


@mf.hookimpl
def moframe_table_readers() -> dict[str, Callable[..., object]]:
    return {"*": read_rows}
