"""The probability of a new image under `model.beam_width`: exact while the beam holds every path, and else unbiased."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.features import reference
from tests.support.features.helpers import GROUPS, draw_objects, make_model, packed, random_state
from tests.support.montecarlo import assert_mean
from thali.model import Objects, SettingError
from thali.model.features import TransformedIBP
from thali.model.features.shared.bits import pack
from thali.model.features.shared.draws import single

PRUNED = 1e-5


def predict(state, items, width, new_features=True, seed=0):
    train = Objects(np.zeros((state.placement.shape[1], *state.images.shape[1:]), np.uint8))
    model = replace(make_model(state.translations, train.values.shape[1:]), beam_width=width)
    test = Objects(np.where(items == reference.MISSING, np.nan, items))
    return model.predict(train, [packed(state)._asdict()], test, new_features, np.random.default_rng(seed))


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    n_objects=st.sampled_from([1, 4, 70]),
    n_features=st.integers(0, 6),
    shape=st.sampled_from([(1, 1), (2, 3), (3, 3), (5, 13), (9, 9)]),
    translations=st.sampled_from(GROUPS[1:]),
    parameters=st.sampled_from([(2.0, 0.01, 0.99, 0.1), (0.1, 1e-12, 1 - 1e-6, 0.4), (6.0, 0.2, 0.5, 0.3)]),
    new_features=st.booleans(),
)
def test_a_wide_beam_is_brute_force(seed, n_objects, n_features, shape, translations, parameters, new_features):
    rng, options = np.random.default_rng(seed), len(reference.list_shifts(translations, shape)) + 1
    n_features = min(n_features, int(np.log(8000) / np.log(options)))
    state = random_state(rng, n_objects, n_features, shape, translations, parameters)
    items = np.array([draw_objects(state, rng)[0], rng.random(shape) < 0.4, np.zeros(shape), np.ones(shape)], np.int8)
    items = np.vstack([items, np.where(rng.random(shape) < 0.4, reference.MISSING, items[:1])])
    found = predict(state, items, 10_000, new_features)
    expected = [reference.log_predictive(state, item, new_features, most=70) for item in items]
    assert found.log_probability[0] == pytest.approx(expected, abs=PRUNED)
    assert found.error.max() < PRUNED


@pytest.mark.parametrize(("width", "new_features"), [(2, False), (5, True)])
def test_a_narrow_beam_is_unbiased(width, new_features):
    rng = np.random.default_rng(0)
    state = random_state(rng, 4, 3, (3, 3), "both turned", (1.5, 0.1, 0.7, 0.3))
    item = draw_objects(state, rng)[:1] | np.eye(3, dtype=np.uint8)
    runs = [predict(state, item, width, new_features, seed) for seed in range(1500)]
    values, errors = np.array([run[:2] for run in runs])[:, :, 0, 0].T
    assert np.median(errors) > 100 * PRUNED
    assert_mean(np.exp(values - reference.log_predictive(state, item[0], new_features)), 1, within=0.15)


def test_the_error_covers_a_path_that_every_run_loses():
    rng = np.random.default_rng(0)
    state = random_state(rng, 4, 3, (4, 4), "both", (1.5, 1e-15, 0.9999, 0.3))
    items = draw_objects(state._replace(placement=rng.integers(16, size=(3, 60))), rng)
    found = predict(state, items, 1, new_features=False)
    missed = [reference.log_predictive(state, item, False) for item in items] - found.log_probability[0]
    log_lost_paths = np.log(2 * 17)
    assert missed.max() > 2 * log_lost_paths
    assert (missed < found.error[0] + log_lost_paths).all()


def test_labels_and_the_priors_other_parameters_count_as_they_do_without_a_beam():
    rng = np.random.default_rng(0)
    images = (rng.random((7, 3, 3)) < 0.4).astype(np.uint8)
    train = Objects(images[:4], labels=np.array([0, 1, 0, 1]), categories=("a", "b"))
    test = Objects(images[4:], labels=np.array([0, 1, -1]), categories=("a", "b"))
    model = TransformedIBP(alpha=0.5, epsilon=0.1, label_bits=2, concentration=2, discount=0.3)
    placement, features = np.array([[0, 3, -1, 1], [-1, -1, 5, -1]]), pack(rng.random((2, 9 + 4)) < 0.4)
    draws = [single(placement, features, model.spec().values[None])._asdict()]
    usual, beamed = (replace(model, beam_width=own).predict(train, draws, test, True, rng) for own in (None, 10_000))
    assert beamed.log_probability == pytest.approx(usual.log_probability, abs=1e-4)


@pytest.mark.parametrize("width", [0, -1, 2.5, 10**6])
def test_a_width_must_be_a_modest_whole_number(width):
    with pytest.raises(SettingError, match=r"model\.beam_width"):
        TransformedIBP(beam_width=width)
