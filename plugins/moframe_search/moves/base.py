"""A move proposes designs, and learns from those whose outcomes have come in."""

from abc import ABC, abstractmethod

import moframe as mf
from moframe_search.ledger import keys
from moframe_search.standing import Standing


class Move(ABC):
    def __init__(self, standing: Standing) -> None:
        self.standing, self.space, self.ledger = standing, standing.space, standing.ledger
        self.rng = standing.rng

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
