"""A move proposes designs, and learns from those whose outcomes have come in."""

from abc import ABC, abstractmethod

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys


class Move(ABC):
    def __init__(self, board: Leaderboard) -> None:
        self.board, self.space, self.ledger = board, board.space, board.ledger
        self.rng = board.rng

    @property
    def applies(self) -> bool:
        """Whether it suits the problem, and this stage of the search."""
        return True

    @property
    def overdue(self) -> bool:
        """Whether it has work that the front cannot do without, and so goes before its turn."""
        return False

    @abstractmethod
    def propose(self, count: int) -> mf.Array:
        """About so many designs, in the search's coordinates. Known ones are passed over."""

    def _keys(self, U: mf.Array) -> list[bytes]:
        """By which the ledger will know these designs."""
        return keys(self.space.decode(U))
