"""Rank tests between methods, with Holm's correction."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from moframe.support.inputs import Array

INDICATORS = {"hypervolume": -1, "igd_plus": 1, "epsilon": 1}  # the sign that makes each a cost
LEVEL = 0.05
DIGITS = 6  # scores that agree this far are tied, or rounding would rank deterministic methods
COLUMNS = ["indicator", "problem", "test", "first", "second", "effect", "p", "p_holm", "better"]


def rank_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """Each pair of methods on each problem, over the seeds; and over the problems, by medians."""
    rows = []
    for indicator in INDICATORS:
        costs = _costs(runs, indicator)
        for problem, group in costs.groupby("problem", sort=False):
            samples = {m: g.cost.to_numpy() for m, g in group.groupby("method", sort=False)}
            rows += _family(indicator, str(problem), samples, "Mann-Whitney")
        if len(medians := _medians(runs, indicator)) > 1:
            rows += _family(indicator, "", {m: c.to_numpy() for m, c in medians.items()}, "sign")
    return pd.DataFrame(rows, columns=COLUMNS)


def mean_ranks(runs: pd.DataFrame, indicator: str) -> tuple["pd.Series[float]", float | None]:
    """Over the problems, and Friedman's p for all methods being alike where that test applies."""
    ranks = _medians(runs, indicator).rank(axis=1)
    applies = len(ranks) > 1 and ranks.shape[1] > 2 and np.ptp(ranks.to_numpy()) > 0
    return ranks.mean(), float(
        stats.friedmanchisquare(*ranks.to_numpy().T).pvalue
    ) if applies else None


def holm(p: list[float]) -> Array:
    adjusted = np.empty(len(p))
    adjusted[np.argsort(p)] = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _costs(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    return runs.assign(cost=(INDICATORS[indicator] * runs[indicator]).clip(upper=1e9).round(DIGITS))


def _medians(runs: pd.DataFrame, indicator: str) -> pd.DataFrame:
    return _costs(runs, indicator).pivot_table("cost", "problem", "method", "median", sort=False)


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


def _independent(a: Array, b: Array) -> tuple[float, float]:
    """The chance that a is the lower cost, with a tie as half, and p."""
    if np.ptp(np.append(a, b)) == 0:
        return 0.5, 1.0
    result = stats.mannwhitneyu(b, a)
    return float(result.statistic) / (len(a) * len(b)), float(result.pvalue)


def _paired(a: Array, b: Array) -> tuple[float, float]:
    """Only who wins counts, since margins on different problems do not compare."""
    wins, losses = int(np.sum(a < b)), int(np.sum(a > b))
    p = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1.0
    return 0.5 + (wins - losses) / (2 * len(a)), float(p)


TESTS = {"Mann-Whitney": _independent, "sign": _paired}
