"""The yardsticks agree with one another, and the models' simulations agree with them."""

import itertools

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact, reference
from tests.support.features.helpers import make_model, pictures, random_state
from tests.support.features.worlds import World, draw_data, draw_states
from tests.support.montecarlo import assert_counts, assert_mean

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}


def all_images(shape):
    return np.array(list(itertools.product((0, 1), repeat=np.prod(shape))), np.uint8).reshape(-1, *shape)


@pytest.mark.parametrize("translations", ["none", "horizontal"])
def test_simulated_data_have_the_exact_evidence(translations):
    model, world, rng = make_model(translations, **SETTINGS), World((2, 1, 3), translations), np.random.default_rng(0)
    chances = np.array([exact.evidence(model, objects) for objects in all_images(world.shape)])
    assert chances.sum() == pytest.approx(1)
    by_the_tests = draw_data(world, draw_states(world, 30_000, rng), rng)[0]
    by_the_model = np.array([model.simulate(world.shape, rng).values for _ in range(1500)])
    for data in (by_the_tests, by_the_model):
        assert_counts(np.bincount(data.reshape(-1, 6) @ 2 ** np.arange(6)[::-1], minlength=64), len(data), chances)


def test_simulation_draws_parameters_from_their_priors():
    model, rng = (
        make_model("none", alpha_prior=[2, 4], epsilon_prior=[1, 3], lam=0.5, theta=0.5),
        np.random.default_rng(0),
    )
    dark = [1 - model.simulate((1, 1, 1), rng).values.item() for _ in range(1500)]
    assert_mean(dark, 0.75 * (4 / (4 + 0.5 * 0.5)) ** 2, within=0.08)


def test_without_a_signal_the_exact_law_of_k_is_the_prior():
    law = exact.law_of_k(make_model("both", alpha=2.0, epsilon=0.5, lam=1e-12), pictures("10/01", "11/00"))
    assert law == pytest.approx(poisson.pmf(range(len(law)), 3.0), abs=1e-8)


@pytest.mark.parametrize("translations", ["none", "both"])
def test_the_brute_force_predictive_is_a_distribution(translations):
    state = random_state(np.random.default_rng(0), 3, 2, (2, 2), translations)
    assert sum(np.exp(reference.log_predictive(state, item)) for item in all_images((2, 2))) == pytest.approx(1)
