"""The group's posterior from noisy measures, against a dense grid. The people's likelihoods are made up."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from thali.analysis.fitting.ridge import trace_ridge

PEOPLE = 40
BEST = np.random.default_rng(0).normal(0, 0.5, (PEOPLE, 2))
GRID = np.stack(np.meshgrid(*[np.linspace(-4, 4, 161)] * 2), -1).reshape(-1, 2)


def plateau_and_cliff(z):
    """(places, people). As with the log of a concentration, small values are all alike and large ones are ruled out."""
    return -0.08 * ((np.exp(1.5 * z[:, None] + [0, 2]) - np.exp(BEST)) ** 2).sum(2)


def traced(seed, noise, start=0.0):
    rng = np.random.default_rng(seed)

    def measure(z, share):
        logs = plateau_and_cliff(z[None, :2])[0] + rng.normal(0, noise / np.sqrt(8 * share * PEOPLE), PEOPLE)
        return np.concatenate([[0.3 * z[0] - 1, 0], logs])

    ridge = trace_ridge(measure, np.append(rng.normal(start, 0.5, 2), 0), 2, rng)
    return ridge, ridge.posterior(2000, rng), rng


@pytest.fixture(scope="module")
def exact():
    logs = plateau_and_cliff(GRID)
    joint = logs.sum(1) - 0.5 * (GRID**2).sum(1)
    others = joint[:, None] - logs
    mean = softmax(joint) @ GRID
    return {
        "mean": mean,
        "sd": np.sqrt(softmax(joint) @ (GRID - mean) ** 2),
        "held_out": logsumexp(joint) - logsumexp(others, 0),
        "spread_over_folds": (softmax(others, 0).T @ GRID).std(0),
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_skewed_posterior_is_found_where_there_is_little_noise(exact, seed):
    ridge, fit, _ = traced(seed, 0.1)
    assert (abs(fit.z.mean(0) - exact["mean"]) < 0.3 * exact["sd"]).all()
    assert fit.z.std(0) == pytest.approx(exact["sd"], rel=0.25)
    assert fit.fold_means.std(0) == pytest.approx(exact["spread_over_folds"], rel=0.4)
    assert fit.held_out == pytest.approx(exact["held_out"].sum(), abs=0.5)
    assert ridge.whole(fit.z)[:, 2] == pytest.approx(0.3 * fit.z[:, 0] - 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_starts_far_down_the_cliff_climbs_all_the_way(exact, seed):
    _, fit, _ = traced(seed, 0.1, start=1.0)
    assert (abs(fit.z.mean(0) - exact["mean"]) < 0.5 * exact["sd"]).all()


@pytest.mark.slow
def test_the_stated_error_is_about_the_size_of_the_miss_where_there_is_much(exact):
    misses = []
    for seed in range(20):
        ridge, fit, rng = traced(seed, 5)
        covariance, nats = ridge.errors(fit.z, rng)
        misses.append([*(fit.z.mean(0) - exact["mean"]) / np.sqrt(covariance.diagonal()), nats])
    assert 0.4 < np.sqrt(np.mean(np.array(misses)[:, :2] ** 2)) < 1.5
    assert np.median(misses, 0)[2] > 1
