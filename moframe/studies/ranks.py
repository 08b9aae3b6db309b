"""Rank tests between methods, with Holm's correction."""

from collections.abc import Callable
from itertools import combinations, count
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from moframe.studies.permutation import DRAWS, friedman, mann_whitney
from moframe.support.inputs import Array

INDICATORS = {"hypervolume": -1, "igd_plus": 1, "epsilon": 1}  # the sign that makes each a cost
LEVEL = 0.05
DIGITS = 6  # scores that agree this far are tied, or rounding would rank deterministic methods
COLUMNS = ["indicator", "problem", "test", "first", "second", "effect", "p", "p_holm", "better"]


class Friedman(NamedTuple):
    p: float
    exact: bool

    def __str__(self) -> str:
        how = "exact" if self.exact else f"{DRAWS:,} random permutations"
        sign = "≤" if not self.exact and self.p < 1.5 / DRAWS else "="
        return f"Friedman's test over the problems ({how}): p {sign} {self.p:.2g}."


def rank_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """Each pair of methods on each problem, over the seeds; and over the problems, by medians."""
    rows = []
    for indicator in INDICATORS:
        costs = _costs(runs, indicator)
        for problem, group in costs.groupby("problem", sort=False):
            samples = {m: g.to_numpy() for m, g in group.groupby("method", sort=False).cost}
            rows += _family(indicator, str(problem), samples, "Mann-Whitney")
        if len(medians := _medians(runs, indicator)) > 1:
            rows += _family(indicator, "", {m: c.to_numpy() for m, c in medians.items()}, "sign")
    return pd.DataFrame(rows, columns=COLUMNS)


def ranks_by_problem(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    """A row for each problem, with each method's rank by its median. The best has 1."""
    return _medians(runs, indicator).rank(axis=1)


def all_alike(ranks: pd.DataFrame) -> Friedman | None:
    """The test that no method ranks better than another, where there are enough of both."""
    applies = len(ranks) > 1 and ranks.shape[1] > 2
    return Friedman(*friedman(ranks.to_numpy())) if applies else None


def too_few(runs: pd.DataFrame) -> list[str]:
    """Sentences on the tests that cannot be significant, even if one method always wins."""
    methods, seeds, problems = runs[["method", "seed", "problem"]].nunique()
    if (pairs := comb(methods, 2)) == 0:
        return []
    least_seeds = next(n for n in count(1) if 2 * pairs / comb(2 * n, n) < LEVEL)
    least_problems = next(n for n in count(1) if 2 * pairs / 2**n < LEVEL)
    needs = [f"{least_seeds} seeds to differ on a problem"] * (seeds < least_seeds)
    needs += [f"{least_problems} problems to differ overall"] * (1 < problems < least_problems)
    return [
        f"Some tests cannot be significant: {methods} methods need {' and '.join(needs)}."
    ] * bool(needs)


def critical_difference(problems: int, methods: int) -> float:
    """Nemenyi's least significant difference between two mean ranks (Demšar, 2006)."""
    q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(q * (methods * (methods + 1) / (12 * problems)) ** 0.5)


def holm(p: list[float]) -> Array:
    adjusted = np.empty(len(p))
    adjusted[np.argsort(p)] = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _costs(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    return runs.assign(cost=(INDICATORS[indicator] * runs[indicator]).clip(upper=1e9).round(DIGITS))


def _medians(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    medians = _costs(runs, indicator).pivot_table("cost", "problem", "method", "median", sort=False)
    return medians.round(DIGITS + 1)  # the mean of two middle scores has rounding of its own


def _family(indicator: str, problem: str, samples: dict[Any, Array], test: str) -> list[list[Any]]:
    pairs = list(combinations(samples, 2))
    outcomes = [TESTS[test](samples[first], samples[second]) for first, second in pairs]
    rows = []
    for pair, (effect, p), adjusted in zip(
        pairs, outcomes, holm([p for _, p in outcomes]), strict=True
    ):
        better = pair[effect < 0.5] if adjusted < LEVEL else ""
        rows.append([indicator, problem, test, *pair, effect, p, adjusted, better])
    return rows


def _sign_test(a: Array, b: Array) -> tuple[float, float]:
    """Only who wins counts, since margins on different problems do not compare."""
    wins, losses = int(np.sum(a < b)), int(np.sum(a > b))
    p = min(2 * float(stats.binom.cdf(min(wins, losses), wins + losses, 0.5)), 1)
    return 0.5 + (wins - losses) / (2 * len(a)), p


TESTS: dict[str, Callable[[Array, Array], tuple[float, float]]] = {
    "Mann-Whitney": mann_whitney,
    "sign": _sign_test,
}
