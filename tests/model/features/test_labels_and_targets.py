"""Label bits, targets and held-out entries of the noisy-OR IBP, against exact answers."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.features.exact_categories import franchise_joint
from tests.support.features.helpers import pictures
from tests.support.montecarlo import assert_mean
from tests.support.objects import learn, table
from thali.model import MCMC, Inference, Objects, Particle
from thali.model.features import IBP
from thali.model.features.franchise import IBF

pytestmark = pytest.mark.slow

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}
MODEL, NAN = IBP(**SETTINGS, label_bits=1), np.nan


def chance(*rows):
    """The IBP is a franchise of one category that never shares an image."""
    entries = np.nan_to_num(np.array(rows, float), nan=-1).astype(int)
    return franchise_joint(IBF(**SETTINGS, beta=1e8), entries, np.zeros(len(rows))).sum()


def assert_predictions(train, test, expected, settings):
    rng, found = np.random.default_rng(0), []
    for seed in range(20):
        posterior = learn(MODEL, train, Inference(settings, draws=150, feature_draws=0), seed)
        found.append(np.exp(MODEL.predict(train, posterior.draws, test, True, rng).log_probability).mean(0))
    for i, ratios in enumerate(np.transpose(found) / np.array(expected)[:, None]):
        assert_mean(ratios, 1, f"item {i}", within=0.15)
    return posterior


@pytest.mark.parametrize("settings", [MCMC(400), Particle(400)], ids=["mcmc", "particle"])
def test_a_label_given_the_image_and_an_image_with_no_label(settings):
    train = Objects(pictures("10", "01"), labels=np.array([0, 1]), categories=("a", "b"))
    seen = [[1, 0, 1, 0], [0, 1, 0, 1]]
    a, b, unlabelled = (chance(*seen, [1, 0, *bits]) for bits in ([1, 0], [0, 1], [NAN, NAN]))
    test = replace(train, values=pictures("10", "10", "10"), labels=np.array([0, 1, -1]))
    posterior = assert_predictions(train, test, [a / (a + b), b / (a + b), unlabelled / chance(*seen)], settings)
    assert posterior.best_features.images.shape[1:] == (1, 2)


def test_targets_held_out_entries_and_new_rows_of_a_table_with_missing_entries():
    seen = [[1, 1, 1], [1, NAN, NAN]]
    items = [[NAN, 1, NAN], [NAN, 1, 1], [1, NAN, 0], [0, 1, NAN]]
    expected = [
        chance(seen[0], [1, 1, NAN]) / chance(*seen),
        chance(seen[0], [1, 1, 1]) / chance(seen[0], [1, 1, NAN]),
        chance(*seen, items[2]) / chance(*seen, [1, NAN, NAN]),
        chance(*seen, items[3]) / chance(*seen),
    ]
    test = replace(table(items, targets=(2,)), extends=np.array([1, 1, -1, -1]))
    assert_predictions(table(seen, targets=(2,)), test, expected, MCMC(400, init="prior"))
