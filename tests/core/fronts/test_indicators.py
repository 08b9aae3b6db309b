"""Indicators of many objectives, against closed forms and moocore's exact volumes."""

import re
from itertools import combinations
from math import comb

import moocore
import numpy as np
import pytest

import moframe as mf


def sphere(n, k):
    F = np.abs(np.random.default_rng(k).normal(size=(n, k)))
    return F / np.linalg.norm(F, axis=1, keepdims=True)


def estimate(F, ref):
    with pytest.warns(mf.MoframeWarning, match="is an estimate") as caught:
        volume = mf.hypervolume(F, ref)
    return volume, float(re.search(r"standard error of (\S+)", str(caught[0].message))[1])


@pytest.mark.parametrize("k", [4, 13, 14, 31, 32, 100])
def test_few_points_have_an_exact_volume(k):
    F = np.hstack([sphere(9, 4), np.full((9, k - 4), 0.5)])
    expected = moocore.hypervolume(F[:, :4], np.ones(4)) * 0.5 ** (k - 4)
    assert mf.hypervolume(F, np.ones(k)) == pytest.approx(expected, rel=1e-10, abs=0)


def test_points_that_add_nothing_do_not_make_it_an_estimate():
    F = np.vstack([np.full((2, 20), 0.5), 0.5 + sphere(100, 20) / 4, 2 * np.eye(20)])
    assert mf.hypervolume(F, np.ones(20)) == pytest.approx(0.5**20, rel=1e-12, abs=0)


@pytest.mark.parametrize(("k", "long", "short"), [(10, 5, 0.8), (20, 2, 0.5), (100, 1, 0.01)])
def test_an_estimate_is_as_close_as_it_says(k, long, short):
    """Every box with so many sides of 1. They hold the x with no more coordinates above `short`."""
    sides = [np.where(np.isin(range(k), axes), 1, short) for axes in combinations(range(k), long)]
    exact = sum(comb(k, i) * (1 - short) ** i * short ** (k - i) for i in range(long + 1))
    volume, error = estimate(-3 * np.array(sides), np.zeros(k))
    assert abs(volume - 3.0**k * exact) <= 4 * error < 0.04 * volume


def test_an_estimate_is_repeatable_and_agrees_with_the_exact_volume():
    F = np.hstack([sphere(200, 4), np.zeros((200, 6))])
    volume, error = estimate(F, np.full(10, 1.1))
    exact = moocore.hypervolume(F[:, :4], np.full(4, 1.1)) * 1.1**6
    assert abs(volume - exact) <= 4 * error < 0.01 * exact
    assert estimate(F, np.full(10, 1.1)) == (volume, error)


@pytest.mark.parametrize("copies", [8, 25])
def test_distances_take_up_to_a_hundred_objectives(copies):
    F, reference = sphere(7, 4) + 0.1, sphere(30, 4)[10:]
    wide = np.tile(F, copies), np.tile(reference, copies)
    assert mf.igd_plus(*wide) == pytest.approx(copies**0.5 * mf.igd_plus(F, reference))
    assert mf.epsilon_indicator(*wide) == pytest.approx(mf.epsilon_indicator(F, reference))
