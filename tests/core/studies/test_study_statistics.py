"""A study's p-values, against the enumeration of every permutation and against published tables."""

from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from moframe.studies.statistics import critical_difference, friedman, mann_whitney, undecided


@pytest.mark.parametrize("seed", range(40))
def test_mann_whitney_equals_enumeration_on_tied_samples(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(0, 1 + seed % 8, rng.integers(1, 7)).astype(float) for _ in "ab")

    def wins(x, y):
        return np.sum(x[:, None] < y) + np.sum(x[:, None] == y) / 2

    pool, middle = np.append(a, b), len(a) * len(b) / 2
    splits = [list(chosen) for chosen in combinations(range(len(pool)), len(a))]
    distances = np.array([abs(wins(pool[s], np.delete(pool, s)) - middle) for s in splits])
    expected = wins(a, b) / (2 * middle), np.mean(distances >= abs(wins(a, b) - middle))
    assert mann_whitney(a, b) == pytest.approx(expected)


def test_three_seeds_can_show_nothing():
    assert mann_whitney(np.zeros(3), np.ones(3)) == pytest.approx((1, 0.1))


def test_large_samples_agree_with_fisher_and_with_the_normal_law():
    def failures(count, runs):
        return 1.0 * (np.arange(runs) < count)

    for few, many, runs, tolerance in [(1, 8, 2500, 1e-9), (80, 105, 200, 0.03)]:
        exact = stats.fisher_exact([[few, runs - few], [many, runs - many]]).pvalue
        p = mann_whitney(failures(few, runs), failures(many, runs))[1]
        assert p == pytest.approx(exact, tolerance)
    a, b = np.random.default_rng(0).normal([[0], [0.2]], size=(2, 300))
    assert mann_whitney(a, b)[1] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    exact = stats.mannwhitneyu(a[:51], b[:51], method="exact").pvalue
    assert mann_whitney(a[:51], b[:51])[1] == pytest.approx(exact)


@pytest.mark.parametrize(("problems", "methods"), [(2, 3), (3, 3), (5, 3), (2, 4), (3, 4), (2, 5)])
@pytest.mark.parametrize("levels", [2, 3, 100])
def test_friedman_equals_enumeration(problems, methods, levels):
    scores = np.random.default_rng(levels).integers(0, levels, (problems, methods))
    table = stats.rankdata(scores, axis=1)
    spreads = np.sum(list(product(*map(permutations, table))), axis=1).var(axis=1)
    expected = np.mean(spreads >= table.sum(axis=0).var() - 1e-9)
    assert friedman(table) == (pytest.approx(expected), True)


def test_friedman_on_many_problems_agrees_with_chi_squared():
    scores = np.random.default_rng(1).normal(size=(50, 10)) + np.linspace(0, 0.4, 10)
    p, exact = friedman(stats.rankdata(scores, axis=1))
    assert not exact
    assert p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue, abs=0.01)


def test_the_critical_difference_is_that_of_demsars_example():
    assert critical_difference(problems=14, methods=4) == pytest.approx(1.25, abs=0.005)


def test_a_bar_joins_only_methods_of_which_no_two_differ():
    rows = [
        ("sign", "hypervolume", *pair, pair[0]) for pair in ("ac", "ad", "ae", "be", "ce", "de")
    ]
    tests = pd.DataFrame(rows, columns=["test", "indicator", "first", "second", "better"])
    assert undecided(list("abcde"), tests) == [(0, 1), (1, 3)]
