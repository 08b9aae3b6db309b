"""How much of its own time the search spends on a design.

That goes by the budget and by what the problem declares. It never goes by a clock, or a seeded run
could be neither repeated nor resumed.
"""

from math import log
from typing import NamedTuple

COSTLY = 1000
"""A budget up to which a costly problem has a model for each design, and no population matures."""
SMALL = 300  # a budget up to which any problem is taken to be costly


class Pace(NamedTuple):
    one_by_one: int
    """The budget up to which each design is proposed by itself."""
    turns_per_doubling: float
    """Of the evaluations, in a large budget. So our own time grows with their logarithm."""
    head_start: float
    """The share of the budget that counts as spent at first, which skips the smallest turns."""
    staleness: float
    """The evaluations between looks at the archive, for each value that it holds."""
    rounds: int
    samples: int
    """Of the search on a model, and the candidates in each."""
    weightings: int
    """Of the objectives, for which Newton steps are among the candidates."""
    iterations: int
    """Of SLSQP on a model."""

    def turn(self, count: int, horizon: int) -> int:
        """How many designs are proposed at a time, after so many evaluations of a budget."""
        haste = max(1 - self.one_by_one / horizon, 0) ** 2
        doubling = count + self.head_start * horizon
        return max(int(haste * doubling * log(2) / self.turns_per_doubling), 1)


THOROUGH = Pace(
    one_by_one=COSTLY,
    turns_per_doubling=30,
    head_start=0.0,
    staleness=1 / 16,
    rounds=4,
    samples=48,
    weightings=5,
    iterations=10,
)
BRISK = Pace(
    one_by_one=SMALL,
    turns_per_doubling=18,
    head_start=0.05,
    staleness=1 / 2,
    rounds=2,
    samples=64,
    weightings=3,
    iterations=6,
)
