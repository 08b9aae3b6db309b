"""Rank tests between methods, with Holm's correction.

The p-values come from the ranks' own distribution, so they hold for ties and for few runs. Ranks
are doubled there, so that the mid-rank of a tie is a whole number.
"""

from collections import Counter
from functools import lru_cache
from itertools import combinations, count, permutations
from math import comb, factorial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from moframe.support.inputs import Array
from moframe.support.output import listed

INDICATORS = {"hypervolume": -1, "igd_plus": 1, "epsilon": 1}  # the sign that makes each a cost
LEVEL = 0.05
DIGITS = 6  # scores that agree this far are tied, or rounding would rank deterministic methods
MOST_COUNTED = 110  # runs outside the largest tie; beyond that their rank sum is all but normal
MOST_STEPS = 200_000  # of Friedman's enumeration, about a tenth of a second
DRAWS = 100_000  # of random permutations, where there are too many to count


class Verdict(NamedTuple):
    """A row of tests.csv."""

    indicator: str
    problem: str
    """Empty for a test over all problems."""
    test: str
    first: str
    second: str
    effect: float
    p: float
    p_holm: float = 1.0
    better: str = ""


class Friedman(NamedTuple):
    p: float
    exact: bool

    def __str__(self) -> str:
        how = "exact" if self.exact else f"{DRAWS:,} random permutations"
        sign = "≤" if not self.exact and self.p < 1.5 / DRAWS else "="
        return f"Friedman's test over the problems ({how}): p {sign} {self.p:.2g}."


def rank_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """Each pair of methods on each problem, over the seeds; and over the problems, by medians."""
    verdicts = []
    for indicator in INDICATORS:
        for problem, group in _costs(runs, indicator).groupby("problem", sort=False):
            samples = {str(m): _sample(own) for m, own in group.groupby("method", sort=False)}
            verdicts += _family(indicator, str(problem), samples)
        if len(medians := _medians(runs, indicator)) > 1:
            verdicts += _family(indicator, "", {str(m): c.to_numpy() for m, c in medians.items()})
    return pd.DataFrame(verdicts, columns=Verdict._fields)


def ranks_by_problem(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """A row for each problem, with each method's rank by its median. The best has 1."""
    return _medians(runs, indicator).rank(axis=1)


def all_alike(ranks: pd.DataFrame) -> Friedman | None:
    """The test that no method ranks better than another, where there are enough of both."""
    applies = len(ranks) > 1 and ranks.shape[1] > 2
    return Friedman(*friedman(ranks.to_numpy())) if applies else None


def too_few(methods: int, seeds: int, problems: int, deterministic: bool = False) -> list[str]:
    """A sentence on the tests that cannot be significant, even if one method always wins."""
    if (pairs := comb(methods, 2)) == 0:
        return []
    least_seeds = next(n for n in count(1) if 2 * pairs / comb(2 * n, n) < LEVEL)
    least_signs = next(n for n in count(1) if 2 * pairs / 2**n < LEVEL)
    needs = []
    if seeds < least_seeds:
        needs.append(f"{least_seeds} seeds to differ on a problem")
    if deterministic and seeds < least_signs:
        needs.append(f"{least_signs} seeds to differ from a deterministic method")
    if 1 < problems < least_signs:
        needs.append(f"{least_signs} problems for a pair to differ overall")
    if not needs:
        return []
    return [f"Some tests cannot be significant: {methods} methods need {listed(needs)}."]


def overall_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Those of each pair's hypervolumes over all problems."""
    return tests[(tests.test == "sign") & (tests.indicator == "hypervolume")]


def undecided(order: list[str], tests: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and last place of each longest stretch in which no pair differs significantly."""
    overall = overall_tests(tests)
    decided = overall[overall.better != ""]
    differing = set(map(frozenset, decided[["first", "second"]].to_numpy().tolist()))

    def are_alike(methods: list[str]) -> bool:
        return differing.isdisjoint(map(frozenset, combinations(methods, 2)))

    stretches: list[tuple[int, int]] = []
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and are_alike(order[first : last + 2]):
            last += 1
        if last > first and not (stretches and last <= stretches[-1][1]):
            stretches.append((first, last))
    return stretches


def critical_difference(problems: int, methods: int) -> float:
    """Nemenyi's least significant difference between two mean ranks (Demšar, 2006)."""
    q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(q * (methods * (methods + 1) / (12 * problems)) ** 0.5)


def holm(p: list[float]) -> Array:
    adjusted = np.empty(len(p))
    adjusted[np.argsort(p)] = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def mann_whitney(a: Array, b: Array) -> tuple[float, float]:
    """The chance that a value of a is below one of b, with a tie as half, and the two-sided p."""
    _, tie_of, sizes = np.unique(np.append(a, b), return_inverse=True, return_counts=True)
    ranks = _doubled_ranks(sizes)
    n, total = len(a), len(a) + len(b)
    deviation = int(ranks[tie_of[:n]].sum()) - n * (total + 1)
    effect = 0.5 - deviation / (2 * len(a) * len(b))
    if deviation == 0:
        return effect, 1.0
    if total - sizes.max() > MOST_COUNTED:
        variance = len(a) * len(b) / (total - 1) * (sizes @ (ranks - total - 1.0) ** 2) / total
        continuity = np.gcd.reduce(np.diff(ranks)) / 2
        z = (abs(deviation) - continuity) / variance**0.5
        return effect, min(2 * float(stats.norm.sf(z)), 1)
    sums, chances = _rank_sums(tuple(sizes.tolist()), n)
    return effect, min(float(chances[np.abs(sums - n * (total + 1)) >= abs(deviation)].sum()), 1)


def sign_test(a: Array, b: Array) -> tuple[float, float]:
    """Like `mann_whitney`, for pairs, or for a sample and one value. Only who wins counts."""
    wins, losses = int(np.sum(a < b)), int(np.sum(a > b))
    p = min(2 * float(stats.binom.cdf(min(wins, losses), wins + losses, 0.5)), 1)
    return 0.5 + (wins - losses) / (2 * max(len(a), len(b))), p


def friedman(ranks: Array) -> tuple[float, bool]:
    """For a row of the methods' ranks on each problem: p, and whether it is exact.

    Friedman's statistic rises with the sum of the squared rank totals, ties or no ties.
    """
    doubled = (2 * ranks).round().astype(int)
    observed = (doubled.sum(axis=0) ** 2).sum()
    if totals := _rank_totals(doubled.tolist()):
        extreme = sum(c for total, c in totals.items() if sum(t * t for t in total) >= observed)
        return extreme / totals.total(), True
    rng = np.random.default_rng(0)
    drawn = np.zeros((DRAWS, ranks.shape[1]), np.int64)
    shuffles = rng.permuted(np.tile(np.arange(ranks.shape[1]), (DRAWS, 1)), axis=1)
    for row in doubled:  # each problem takes its shuffles from one large stock
        drawn += row[shuffles[rng.integers(DRAWS, size=DRAWS)]]
    return (1 + int(((drawn**2).sum(axis=1) >= observed).sum())) / (1 + DRAWS), False


def _costs(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    return runs.assign(cost=(INDICATORS[indicator] * runs[indicator]).clip(upper=1e9).round(DIGITS))


def _medians(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    medians = _costs(runs, indicator).pivot_table("cost", "problem", "method", "median", sort=False)
    return medians.round(DIGITS + 1)  # the mean of two middle scores has rounding of its own


def _sample(runs: pd.DataFrame) -> Array:
    """A deterministic method's runs are one and the same."""
    return np.asarray(runs.cost.iloc[:1] if runs.deterministic.all() else runs.cost)


def _family(indicator: str, problem: str, samples: dict[str, Array]) -> list[Verdict]:
    verdicts = []
    for (first, a), (second, b) in combinations(samples.items(), 2):
        if not problem:  # margins on different problems do not compare
            test, outcome = "sign", sign_test(a, b)
        elif min(len(a), len(b)) == 1:
            test, outcome = "one-sample sign", sign_test(a, b)
        else:
            test, outcome = "Mann-Whitney", mann_whitney(a, b)
        verdicts.append(Verdict(indicator, problem, test, first, second, *outcome))
    for i, adjusted in enumerate(holm([verdict.p for verdict in verdicts]).tolist()):
        ahead = verdicts[i].second if verdicts[i].effect < 0.5 else verdicts[i].first
        better = ahead if adjusted < LEVEL else ""
        verdicts[i] = verdicts[i]._replace(p_holm=adjusted, better=better)
    return verdicts


def _doubled_ranks(sizes: NDArray[np.int_]) -> NDArray[np.int_]:
    """Twice the mid-rank of each group of ties."""
    return np.asarray(2 * sizes.cumsum() - sizes + 1)


@lru_cache(maxsize=64)
def _rank_sums(ties: tuple[int, ...], n: int) -> tuple[Array, Array]:
    """The rank sums of n runs drawn from groups of tied ones, and their chances.

    The largest group adds only a multiple of its rank, so the others alone are counted out.
    """
    sizes = np.array(ties)
    ranks = _doubled_ranks(sizes)
    largest = sizes.argmax()
    others = np.repeat(np.delete(ranks, largest), np.delete(sizes, largest))
    most = min(n, len(others))
    ways = np.zeros((most + 1, int(others[len(others) - most :].sum()) + 1))  # by runs, and by sum
    ways[0, 0] = 1
    for rank in others.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    drawn, sums = np.nonzero(ways)
    share = stats.hypergeom.pmf(np.arange(most + 1), sizes.sum(), len(others), n) / ways.sum(axis=1)
    return sums + (n - drawn) * ranks[largest], ways[drawn, sums] * share[drawn]


def _rank_totals(rows: list[list[int]]) -> Counter[tuple[int, ...]] | None:
    """In how many ways each sorted list of totals comes about, unless that takes too long."""
    totals = Counter([tuple(sorted(rows[0]))])
    steps = 0
    for row in rows[1:]:
        if (steps := steps + len(totals) * factorial(len(row))) > MOST_STEPS:
            return None
        before, totals = totals, Counter()
        orders = set(permutations(row))
        for total, ways in before.items():
            for order in orders:
                totals[tuple(sorted(map(sum, zip(total, order, strict=True))))] += ways
    return totals
