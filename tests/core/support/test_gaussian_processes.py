"""The models of noisy and of exact values, against the textbook's formulas and known functions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal, norm

import moframe as mf
from moframe.support.covariance import Covariance, Inputs, Prior, Sample
from moframe.support.gaussian_process import GaussianProcess, Kernel

MEDIAN = np.zeros(1)


def noisy_sample(rng):
    U, counts = rng.random((25, 3)), 1.0 * rng.integers(1, 4, 25)
    means = np.sin(4 * U).sum(axis=1) + rng.normal(0, 0.1, 25)
    return Sample(U, means, counts, 0.01 * (counts - 1))


def test_the_posterior_against_the_textbooks_formulas():
    sample = noisy_sample(np.random.default_rng(0))
    centre, scale, covariance = kernel = Kernel.fitted(sample)
    inputs = Inputs.of(sample.U)
    K = covariance.between(inputs, inputs) + covariance.own * np.eye(25)
    gain = K @ np.linalg.inv(K + np.diag(covariance.noise / sample.counts))
    process = GaussianProcess(sample, kernel)
    assert process.means == pytest.approx(centre + gain @ (sample.means - centre), abs=1e-4)
    assert process.errors == pytest.approx(scale * np.sqrt(np.diag(K - gain @ K)), rel=1e-3)
    assert covariance.variances(inputs) == pytest.approx(np.diag(K))


@pytest.mark.parametrize("ripples", [False, True])
def test_the_surprise_is_a_normal_density_with_its_own_gradient(ripples):
    rng = np.random.default_rng(1)
    sample, prior = noisy_sample(rng), Prior.around(3, 0.1, 0.3, 0.01, 0.02)
    inputs, logs = Inputs.of(sample.U, ripples), prior.usual + rng.normal(size=len(prior.usual))

    def surprise(logs):
        return Covariance(logs).surprise(inputs, sample, prior)

    slopes = approx_fprime(logs, lambda logs: surprise(logs)[0], 1e-6)
    assert surprise(logs)[1] == pytest.approx(slopes, abs=1e-3)

    once = sample._replace(counts=np.ones(25), squares=np.zeros(25))
    usual = Covariance(prior.usual)
    K = usual.between(inputs, inputs) + (usual.own + usual.noise) * np.eye(25)
    density = multivariate_normal(cov=K).logpdf(once.means) + 12.5 * np.log(2 * np.pi)
    assert usual.surprise(inputs, once, prior)[0] == pytest.approx(-density, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_kriging_finds_a_power_law_in_the_view_that_suits_it(seed):
    rng = np.random.default_rng(seed)
    X, powers = 1 + 9 * rng.random((230, 4)), rng.choice([-2, -1, 1, 2], 4)
    y, views = np.prod(X**powers, axis=1), np.array([(X - 1) / 9, np.log10(X)])
    (forecast,) = mf.Kriging(views[:, :30], y[:30, None]).predict(views[:, 30:])
    assert np.median(np.abs(forecast.at(MEDIAN)[0] / y[30:] - 1)) < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_kriging_meets_its_data_and_knows_its_errors(seed):
    rng = np.random.default_rng(seed)
    U, A = rng.random((340, 3)), rng.normal(0, 2, (3, 2))
    y = np.sin(U @ A).sum(axis=1)
    (forecast,) = mf.Kriging([U[:40]], y[:40, None]).predict([U])
    low, median, high = forecast.at(np.array([-3.0, 0, 3]))
    assert median[:40] == pytest.approx(y[:40], abs=0.02 * y.std())
    assert np.mean((low < y) & (y < high)) > 0.85
    assert np.median(high - low) < y.std()
    chance = np.exp(forecast.log_chance_below(high[50])[50])
    assert chance == pytest.approx(norm.cdf(3))


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1e12, 0), (-1, 0), (1, 1e7)])
def test_kriging_takes_unknown_and_constant_values_in_any_unit(unit, offset):
    U = np.random.default_rng(0).random((30, 2))
    y = np.square(U - 0.3).sum(axis=1) - 0.2
    values = np.column_stack([unit * y + offset, np.full(30, 7.0), np.full(30, np.nan)])
    values[:5, 0] = np.nan
    first = mf.Kriging([U[:20]], values[:20])
    bowl, constant, unknown = mf.Kriging([U], values, first, refit=False).predict([U[:5]])
    assert (bowl.at(MEDIAN)[0] - offset) / unit == pytest.approx(y[:5], abs=0.02)
    assert constant.at(np.array([2.0])) == pytest.approx(7)
    assert np.exp([constant.log_chance_below(c)[0] for c in (6.9, 7.1)]) == pytest.approx([0, 1])
    assert constant.log_chance_below(1e300) == pytest.approx(0)
    assert np.exp(unknown.log_chance_below(5)) == pytest.approx(0.5)
    with pytest.raises(mf.InputError, match="list of views"):
        mf.Kriging(U, y)
