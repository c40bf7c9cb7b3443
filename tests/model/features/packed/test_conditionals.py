"""One Gibbs update of many copies of a state, against the reference's conditionals, on images of several words."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from tests.support.features import reference
from tests.support.features.helpers import (
    GROUPS,
    draw_objects,
    only,
    packed,
    packed_engine,
    pictures,
    random_state,
    run_schedule,
)
from tests.support.montecarlo import assert_counts, assert_law, assert_mean, assert_total
from thali.model.features.packed.gibbs.images import EXTREME_LOG_ODDS
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.engine import measure

SHAPE, PIXELS = (5, 14), 70
PRIORS = np.array([[2.0, 0.5], [1.0, 9.0], [4.0, 1.5], [0.7, 2.0]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("translations", GROUPS)
def test_a_placement(translations, rng):
    """The first object's update of the only shared feature, over a feature of its own."""
    state = random_state(rng, 4, 2, SHAPE, translations, (1.0, 0.2, 0.25, 0.2))
    state.placement[0, 1:3], state.placement[1] = 0, [0, -1, -1, -1]
    objects = draw_objects(state, rng)
    found = run_schedule(only(owners=True), objects, translations, packed(state, 10_000), rng).last.placement[::2, 0]
    expected = reference.placement_conditional(state, objects, 0, 0)
    assert expected.max() < 0.98
    assert_counts(np.bincount(found % len(expected), minlength=len(expected)), len(found), expected)


def test_the_number_of_singletons_and_their_ink(rng):
    state = random_state(rng, 1, 0, SHAPE, "none", (3.0, 0.05, 0.7, 0.1))
    objects = (rng.random((1, *SHAPE)) < 0.4).astype(np.uint8)
    last = run_schedule(only(singletons=True), objects, "none", packed(state, 5000), rng).last
    law = reference.singletons_conditional(state, objects, 0)
    assert_law(np.diff(last.starts), law)
    j = np.arange(1, len(law))[:, None]
    inked = reference.log_pixels(state, objects.ravel(), 1, j - 1) - reference.log_pixels(state, objects.ravel(), 0, j)
    ink = np.diff(np.append(0, np.bitwise_count(last.images).sum(1, dtype=int).cumsum())[last.starts])
    assert_mean(ink, law[1:] @ (j * state.theta * np.exp(inked)).sum(1), "the ink")


def chances_of_ink(state, objects, inverse_temperature):
    """For each pixel of the first of two unshifted images, after both are redrawn in random order."""

    def chance(k, other_image):
        images = state.images.copy()
        images[1 - k] = other_image
        return expit(reference.image_log_odds(state._replace(images=images), objects, k, inverse_temperature))

    other = chance(1, state.images[0])
    return (chance(0, state.images[1]) + other * chance(0, 1) + (1 - other) * chance(0, 0)) / 2


@pytest.mark.parametrize(
    ("n_objects", "parameters", "inverse_temperature"),
    [(4, (1.0, 0.05, 0.8, 0.2), 1.0), (8, (1.0, 0.05, 0.8, 0.2), 0.5), (300, (1.0, 0.1, 0.08, 0.2), 0.3)],
)
def test_image_pixels_including_the_rare_changes(n_objects, parameters, inverse_temperature, rng):
    copies = 20_000 if n_objects < 100 else 6000
    state = random_state(rng, n_objects, 2, (10, 14), "none", parameters, share=0.9)
    objects = draw_objects(state, rng)
    last = run_schedule(
        only(images=True), objects, "none", packed(state, copies), rng, temperature=1 / inverse_temperature
    ).last
    inked, expected = (
        unpack(last.images[::2], 140).sum(0, dtype=int),
        chances_of_ink(state, objects, inverse_temperature).ravel(),
    )
    assert_counts(inked, copies, expected)
    rare = (expected < expit(-EXTREME_LOG_ODDS)) & (state.images[0].ravel() == 0)
    if n_objects < 100:
        assert_total(inked[rare], copies, expected[rare])


@pytest.mark.parametrize("translations", GROUPS[1:])
def test_the_pixels_of_a_shifted_image(translations, rng):
    state = random_state(rng, 5, 1, SHAPE, translations, (1.0, 0.1, 0.7, 0.3), share=0.8)
    objects = draw_objects(state, rng)
    last = run_schedule(only(images=True), objects, translations, packed(state, 10_000), rng).last
    expected = expit(reference.image_log_odds(state, objects, 0))
    assert_counts(unpack(last.images, PIXELS).sum(0, dtype=int), 10_000, expected)


@pytest.mark.parametrize(
    "placement", [[[0, 2, -1], [1, -1, 4]], [[1, 3, -1], [2, 0, 5]]], ids=["one_common_owner", "two_that_disagree"]
)
def test_exchanges_keep_the_joint_conditional_of_two_images(placement, rng):
    """The offset between the two features is not its own inverse."""
    objects, copies = pictures("110", "011", "010"), 20_000
    pairs = np.array(list(itertools.product((0, 1), repeat=6))).reshape(64, 2, 1, 3)
    states = [reference.State(np.array(placement), pair, "horizontal mirrored", 1.0, 0.2, 0.5, 0.4) for pair in pairs]
    law = softmax([reference.log_joint(state, objects) for state in states])
    before = rng.choice(64, copies, p=law)
    draws = packed(states[0], copies)._replace(images=pack(pairs[before].reshape(-1, 3)))
    last = run_schedule(only({"exchange": 3}), objects, "horizontal mirrored", draws, rng).last
    after = unpack(last.images, 3).reshape(copies, 6) @ 2 ** np.arange(5, -1, -1)
    assert (after != before).sum() > copies / 10
    assert_counts(np.bincount(after, minlength=64), copies, law)


@pytest.mark.parametrize("name", ["alpha", "epsilon", "lam", "theta"])
def test_a_parameter(name, rng):
    state = random_state(rng, 3, 3, SHAPE, "horizontal")
    objects, which = draw_objects(state, rng), state._fields.index(name) - 3
    a, b = PRIORS[which]
    prior = stats.gamma(a, scale=1 / b) if name == "alpha" else stats.beta(a, b)
    grid = (np.arange(500) + 0.5) / 500 * (20 if name == "alpha" else 1)
    weights = softmax(prior.logpdf(grid) + [reference.log_joint(state._replace(**{name: v}), objects) for v in grid])
    schedule = only(priors=PRIORS * (np.arange(4) == which)[:, None], parameters=True)
    found = run_schedule(schedule, objects, "horizontal", packed(state, 2000), rng, sweeps=15).last.parameters
    assert_mean(found[:, which], weights @ grid)
    assert_mean((found[:, which] - weights @ grid) ** 2, weights @ (grid - weights @ grid) ** 2, "the variance")
    assert (np.delete(found, which, 1) == np.delete(state[3:], which)).all()


def test_the_log_joint_counts_the_parameters_priors(rng):
    state = random_state(rng, 3, 2, SHAPE, "none")
    objects = draw_objects(state, rng)
    log_priors = stats.gamma.logpdf(state.alpha, 2, scale=2) + stats.beta.logpdf(state[4:], *PRIORS[1:].T).sum()
    found = measure(packed_engine(objects, "none", PRIORS), packed(state))[0, 1]
    assert found == pytest.approx(reference.log_joint(state, objects) + log_priors)
