"""The probability of a new image: exact within its reported error, and else estimated without bias."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import binom, poisson

from tests.support.features import reference
from tests.support.features.helpers import GROUPS, draw_objects, make_model, packed, random_state
from tests.support.montecarlo import assert_mean
from thali.model import Objects, SettingError

EXACT = 1e-3  # an error this small is a bound on pruning, not a standard error


def predict(states, items, new_features=True, seed=0):
    train = Objects(np.zeros((states[0].placement.shape[1], *states[0].images.shape[1:]), np.uint8))
    draws, rng = [packed(state)._asdict() for state in states], np.random.default_rng(seed)
    model = make_model(states[0].translations, train.values.shape[1:])
    return model.predict(train, draws, Objects(np.where(items == reference.MISSING, np.nan, items)), new_features, rng)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    n_objects=st.sampled_from([1, 4, 70]),
    n_features=st.integers(0, 7),
    shape=st.sampled_from([(1, 1), (2, 3), (8, 8), (5, 13)]),
    translations=st.sampled_from(GROUPS),
    parameters=st.sampled_from([(2.0, 0.01, 0.99, 0.1), (0.1, 1e-6, 1 - 1e-6, 0.4), (6.0, 0.2, 0.5, 0.3)]),
    new_features=st.booleans(),
)
def test_it_is_within_its_bound_of_brute_force(
    seed, n_objects, n_features, shape, translations, parameters, new_features
):
    rng, options = np.random.default_rng(seed), len(reference.list_shifts(translations, shape)) + 1
    n_features = min(n_features, int(np.log(1000) / np.log(options)))
    state = random_state(rng, n_objects, n_features, shape, translations, parameters)
    items = np.array([draw_objects(state, rng)[0], rng.random(shape) < 0.4, np.zeros(shape), np.ones(shape)], np.int8)
    items = np.vstack([items, np.where(rng.random(shape) < 0.4, reference.MISSING, items[:1])])
    found = predict([state], items, new_features)
    for item, value, error in zip(items, found.log_probability[0], found.error[0], strict=True):
        missed = reference.log_predictive(state, item, new_features, most=70) - value
        assert error < EXACT
        assert -1e-7 < missed < error + 1e-7


@pytest.mark.parametrize("translations", GROUPS[1:])
def test_shifted_copies_are_equal_to_the_last_bit(translations):
    rng = np.random.default_rng(0)
    state = random_state(rng, 4, 6, (5, 5), translations)
    item = draw_objects(state, rng)[0]
    found = predict([state], np.array([reference.transform(item, shift) for shift in state.shifts])).log_probability
    assert np.ptp(found) == 0


def test_draws_are_told_apart_by_all_that_matters():
    rng = np.random.default_rng(0)
    state = random_state(rng, 4, 2, (3, 3), "none")._replace(placement=np.array([[0, -1, -1, -1], [0, 0, 0, -1]]))
    swapped, items = state._replace(images=state.images[::-1]), draw_objects(state, rng)
    states = [state, swapped, state._replace(lam=0.5), state, state._replace(images=1 - state.images), swapped]
    expected = [[reference.log_predictive(one, item) for item in items] for one in states]
    assert predict(states, items).log_probability == pytest.approx(np.array(expected), abs=1e-5)


def copies_of_two_images(n_features, translations):
    """A state far too large to enumerate, whose predictive is still a small sum: only two counts matter."""
    images = np.zeros((n_features, 2, 6), np.uint8)
    images[::2, 0] = images[1::2, 1] = 1  # whole rows, which horizontal shifts leave as they are
    placement = np.tile([0, -1, -1, -1], (n_features, 1))
    return reference.State(placement, images, translations, 3.0, 0.05, 0.15, 0.3)


def log_predictive_of_copies(state, item, new_features):
    counts = np.arange(len(state.images) // 2 + 1)

    def given_new(j):
        by_row = reference.log_pixels(state, item, counts[:, None, None], j).sum(2)
        return logsumexp(binom.logpmf(counts, counts[-1], 1 / 5)[:, None] + by_row, 0).sum()

    new = range(40)
    return logsumexp(poisson.logpmf(new, state.alpha / 5) + list(map(given_new, new))) if new_features else given_new(0)


@pytest.mark.parametrize(
    ("n_features", "translations"), [(80, "none"), pytest.param(24, "horizontal", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("new_features", [False, True])
def test_the_estimate_for_many_features_is_unbiased_and_its_error_honest(n_features, translations, new_features):
    state, item = copies_of_two_images(n_features, translations), np.array([[1, 1, 1, 1, 1, 0], [0, 1, 0, 0, 1, 0]])
    runs = [predict([state], item[None], new_features, seed) for seed in range(150)]
    values, errors = np.array([run[:2] for run in runs])[:, :, 0, 0].T
    ratios = np.exp(values - log_predictive_of_copies(state, item, new_features))
    assert np.median(errors) > EXACT
    assert_mean(ratios, 1, within=0.4)
    assert_mean((ratios - 1) ** 2 - (errors * ratios) ** 2, 0, "the squared miss less the reported variance")


def test_values_far_below_the_smallest_double_stay_finite():
    rng = np.random.default_rng(0)
    state = random_state(rng, 3, 2, (30, 30), "none", (1.0, 1e-4, 0.999, 0.1))
    item = rng.integers(2, size=(30, 30), dtype=np.uint8)
    expected = reference.log_predictive(state, item, new_features=False)
    assert expected < -1000
    assert predict([state], item[None], new_features=False).log_probability.item() == pytest.approx(expected)


@pytest.mark.parametrize("items", [np.ones((1, 2, 2), np.uint8), np.full((1, 3, 3), 0.5)], ids=["size", "grey"])
def test_items_unlike_the_training_images_are_refused(items):
    with pytest.raises(SettingError):
        predict([random_state(np.random.default_rng(0), 2, 2, (3, 3), "none")], items)
