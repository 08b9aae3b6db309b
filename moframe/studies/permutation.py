"""The p-values of rank tests, from the ranks' own distribution. It holds for ties and few runs.

Ranks are doubled, so that the mid-rank of a tie is a whole number.
"""

from collections import Counter
from functools import lru_cache
from itertools import permutations
from math import factorial

import numpy as np
from scipy import stats

from moframe.support.inputs import Array

MOST_COUNTED = 110  # runs outside the largest tie; beyond that their rank sum is all but normal
MOST_STEPS = 200_000  # of Friedman's enumeration, about a tenth of a second
DRAWS = 100_000  # of random permutations, where there are too many to count


def mann_whitney(a: Array, b: Array) -> tuple[float, float]:
    """The chance that a value of a is below one of b, with a tie as half, and the two-sided p."""
    _, tie_of, sizes = np.unique(np.append(a, b), return_inverse=True, return_counts=True)
    ranks, n, total = 2 * sizes.cumsum() - sizes + 1, len(a), len(a) + len(b)
    deviation = int(ranks[tie_of[:n]].sum()) - n * (total + 1)
    effect = 0.5 - deviation / (2 * len(a) * len(b))
    if deviation == 0:
        return effect, 1.0
    if total - sizes.max() > MOST_COUNTED:
        variance = len(a) * len(b) / (total - 1) * (sizes @ (ranks - total - 1.0) ** 2) / total
        continuity = np.gcd.reduce(np.diff(ranks)) / 2
        return effect, min(
            2 * float(stats.norm.sf((abs(deviation) - continuity) / variance**0.5)), 1
        )
    sums, chances = _rank_sums(tuple(sizes.tolist()), n)
    return effect, min(float(chances[np.abs(sums - n * (total + 1)) >= abs(deviation)].sum()), 1)


@lru_cache(maxsize=64)
def _rank_sums(ties: tuple[int, ...], n: int) -> tuple[Array, Array]:
    """The rank sums of n runs drawn from groups of tied ones, and their chances.

    The largest group adds only a multiple of its rank, so the others alone are counted out.
    """
    sizes = np.array(ties)
    ranks, largest = 2 * sizes.cumsum() - sizes + 1, sizes.argmax()
    others = np.repeat(np.delete(ranks, largest), np.delete(sizes, largest))
    most = min(n, len(others))
    ways = np.zeros((most + 1, int(others[len(others) - most :].sum()) + 1))  # by runs, and by sum
    ways[0, 0] = 1
    for rank in others.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    drawn, sums = np.nonzero(ways)
    share = stats.hypergeom.pmf(np.arange(most + 1), sizes.sum(), len(others), n) / ways.sum(axis=1)
    return sums + (n - drawn) * ranks[largest], ways[drawn, sums] * share[drawn]


def friedman(ranks: Array) -> tuple[float, bool]:
    """For a row of the methods' ranks on each problem: p, and whether it is exact.

    Friedman's statistic rises with the sum of the squared rank totals, ties or no ties.
    """
    doubled = (2 * ranks).round().astype(int)
    observed = (doubled.sum(axis=0) ** 2).sum()
    if totals := _rank_totals(doubled.tolist()):
        extreme = sum(c for total, c in totals.items() if sum(t * t for t in total) >= observed)
        return extreme / totals.total(), True
    rng, drawn = np.random.default_rng(0), np.zeros((DRAWS, ranks.shape[1]), np.int64)
    shuffles = rng.permuted(np.tile(np.arange(ranks.shape[1]), (DRAWS, 1)), axis=1)
    for row in doubled:  # each problem takes its shuffles from one large stock
        drawn += row[shuffles[rng.integers(DRAWS, size=DRAWS)]]
    return (1 + int(((drawn**2).sum(axis=1) >= observed).sum())) / (1 + DRAWS), False


def _rank_totals(rows: list[list[int]]) -> Counter[tuple[int, ...]] | None:
    """In how many ways each sorted list of totals comes about, unless that takes too long."""
    totals, steps = Counter([tuple(sorted(rows[0]))]), 0
    for row in rows[1:]:
        if (steps := steps + len(totals) * factorial(len(row))) > MOST_STEPS:
            return None
        before, totals, orders = totals, Counter(), set(permutations(row))
        for total, count in before.items():
            for order in orders:
                totals[tuple(sorted(map(sum, zip(total, order, strict=True))))] += count
    return totals
