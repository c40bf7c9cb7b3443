"""The compiled random numbers that are more than a uniform."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from tests.support.montecarlo import assert_counts
from thali.model.jit.decorators import entry
from thali.model.jit.random import chance, gamma, new_stream, uniform


@entry
def gammas(stream, shape, out):
    for i in range(len(out)):
        out[i] = gamma(stream, shape)


@entry
def tosses(stream, twin, log_odds, out):
    for i in range(len(log_odds)):
        out[0, i], out[1, i] = chance(stream, log_odds[i]), uniform(twin)


@pytest.mark.parametrize("shape", [0.05, 0.9, 1.0, 7.5])
def test_gamma(shape):
    gammas(new_stream(np.random.default_rng(0)), shape, drawn := np.empty(100_000))
    assert_counts(np.histogram(stats.gamma.cdf(drawn, shape), 50, (0, 1))[0], len(drawn), np.full(50, 0.02))


def test_a_chance_is_its_uniform_against_the_logistic_function():
    rng = np.random.default_rng(0)
    stream, log_odds, out = new_stream(rng), rng.normal(0, 5, 200_000), np.empty((2, 200_000))
    tosses(stream, stream.copy(), log_odds, out)
    assert np.array_equal(out[0], out[1] < expit(log_odds))
