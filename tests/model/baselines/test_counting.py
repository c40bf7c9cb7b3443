from itertools import product

import numpy as np
import pytest

from thali.core.objects import Objects
from thali.model import Inference
from thali.model.baselines import PairwiseAssociations, ShapeFrequencies

SHAPES = np.array([[[0, 0], [0, 0]], [[1, 0], [0, 1]], [[0, 1], [1, 1]], [[1, 1], [0, 0]]], np.uint8)
SCENES = np.random.default_rng(0).choice(3, (7, 2, 3), p=[0.6, 0.3, 0.1])


def log_probabilities(model, scenes, items):
    train, test = (
        Objects(np.array([np.block([list(row) for row in SHAPES[one]]) for one in own])) for own in (scenes, items)
    )
    draws = model.infer(train, Inference()).collect({}).draws
    return model.predict(train, draws, test, True, np.random.default_rng(0)).log_probability[0]


@pytest.mark.parametrize("kind", [ShapeFrequencies, PairwiseAssociations])
def test_all_scenes_sum_to_one(kind):
    every = np.reshape(list(product(range(3), repeat=6)), (-1, 2, 3))
    assert np.exp(log_probabilities(kind(2, 0.3), SCENES, every)).sum() == pytest.approx(1)


def test_frequencies_follow_laplaces_rule():
    found = log_probabilities(ShapeFrequencies(2), np.array([[[1, 1, 0]], [[2, 1, 0]]]), np.array([[[0, 2, 1]]]))
    assert np.exp(found) == pytest.approx(3 / 9 * 2 / 9 * 4 / 9)


def test_associations_agree_with_counting_one_pair_at_a_time():
    item, places = np.array([[1, 0, 2], [0, 1, 0]]), list(product(range(2), range(3)))
    shares = [((value == SCENES).sum() + 0.5) / (SCENES.size + 1.5) for value in range(3)]

    def given(value, other, down, across):
        seen = [s[(r + down) % 2, (c + across) % 3] for s in SCENES for r, c in places if s[r, c] == value]
        return (seen.count(other) + 1.5 * shares[other]) / (len(seen) + 1.5)

    def read(order):
        chance = 1
        for i, (row, column) in enumerate(order):
            weights = [
                shares[value] * np.prod([given(value, item[r, c], r - row, c - column) for r, c in order[:i]])
                for value in range(3)
            ]
            chance *= weights[item[row, column]] / sum(weights)
        return chance

    found = log_probabilities(PairwiseAssociations(2, 0.5), SCENES, item[None])
    assert np.exp(found) == pytest.approx((read(places) + read(places[::-1])) / 2)


def test_associations_know_nothing_beyond_pairs():
    """The scenes with an even number of shapes have the same pairs as those with an odd number."""
    every = np.array(list(product((0, 1), (0, 2), (0, 3))))[:, None]
    odd = (every > 0).sum((1, 2)) % 2 == 1
    after_even, after_odd = (log_probabilities(PairwiseAssociations(2), every[own], every) for own in (~odd, odd))
    assert after_even == pytest.approx(after_odd)
