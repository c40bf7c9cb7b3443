"""The strengths of arguments under the IBP, against enumeration and simulation of a new column."""

import itertools
import math

import numpy as np
import pytest

from tests.support.arguments import arguments, counted, pooled
from tests.support.mixtures.helpers import infer
from tests.support.montecarlo import assert_mean
from thali.model import MCMC, Objects, Particle, SettingError
from thali.model.data_table import binary_columns
from thali.model.features import IBP


def table(values):
    return Objects(np.array(values, float), kind="table", columns=binary_columns(len(values[0])))


def enumerated(owners, parameters, having, lacking):
    """Over which features bring the property."""
    _, epsilon, lam, theta = parameters
    brought = np.array(list(itertools.product((0, 1), repeat=len(owners))))
    off = (1 - epsilon) * (1 - lam) ** (brought @ owners)
    chances = (1 - off[:, list(having)]).prod(1) * off[:, list(lacking)].prod(1)
    return np.where(brought, theta, 1 - theta).prod(1) @ chances


@pytest.mark.parametrize("parameters", [(1, 0.05, 0.8, 0.3), (1, 1e-9, 0.99, 0.02)])
def test_strengths_are_those_of_enumeration_and_their_errors_cover_it(parameters):
    """The last three arguments are too large to sum, or name entities that own nothing, so that the sum cancels."""
    rng = np.random.default_rng(0)
    owners = [np.hstack([rng.random((count, 16)) < 0.35, np.zeros((count, 2))]).astype(int) for count in (7, 3, 0)]
    draws = [{"placement": own - 1, "parameters": np.array([parameters])} for own in owners]
    listed = [
        ([0], [], [1]),
        ([2, 3], [4], [5, 6]),
        ([0], [], range(16)),
        ([1], [0, 2], range(3, 16)),
        ([16, 17], [], [0]),
    ]
    found = IBP().predict(table(np.eye(18)), draws, arguments(18, listed), True, rng)
    for place, (having, lacking, conclusion) in enumerate(listed):
        events = ({*having, *conclusion}, having)
        joint, given = (sum(enumerated(own, parameters, event, lacking) for own in owners) for event in events)
        error = found.error[0, place]
        assert np.log(pooled(found.log_probability)[place]) == pytest.approx(
            np.log(joint / given), abs=6 * error + 1e-6
        )
        assert error < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [MCMC(sweeps=200, passes=1), Particle(particles=300, shuffle=True)])
def test_a_samplers_draws_give_the_strengths_of_simulated_tables(sampler):
    """Of the tables from the prior that begin with the training columns, one more column is the new property."""
    model, values = IBP(alpha=1.5, epsilon=0.05, lam=0.9, theta=0.4), [[1, 1], [1, 1], [0, 0]]
    listed, rng = [([0], [], [1]), ([0], [], [2]), ([2], [0], [1]), ([2], [], range(3))], np.random.default_rng(0)
    sets = np.array(list(itertools.product((0, 1), repeat=3))[1:])
    rates = [model.alpha * math.factorial(m - 1) * math.factorial(3 - m) / 6 for m in sets.sum(1)]
    features = rng.poisson(rates, (1_000_000, 7))

    def column():
        cover = rng.binomial(features, model.theta) @ sets
        return rng.random(cover.shape) > (1 - model.epsilon) * (1 - model.lam) ** cover

    for seen in np.transpose(values):
        features = features[(column() == seen).all(1)]
    expected, _ = counted(np.vstack([column() for _ in range(100)]), listed)
    draws = (infer(model, table(values), sampler, seed, draws=100).draws for seed in range(30))
    runs = [pooled(model.predict(table(values), own, arguments(3, listed), True, rng).log_probability) for own in draws]
    for found, share in zip(np.transpose(runs), expected, strict=True):
        assert_mean(found, share, within=0.08)


def test_the_contiguity_prior_is_refused():
    with pytest.raises(SettingError, match=r"model\.coupling must be 0"):
        IBP(coupling=1.0).check_test(table(np.eye(2)), arguments(2, [([0], [], [1])]))
