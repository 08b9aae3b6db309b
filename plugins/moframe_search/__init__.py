"""The search of nonconvex fronts, as two strategies."""

import moframe as mf
from moframe_search.scouted import Scouted
from moframe_search.search import Search

__all__ = ["Scouted", "Search"]


@mf.hookimpl
def moframe_strategies() -> dict[str, type[mf.Strategy]]:
    return {"search": Search, "scouted": Scouted}
