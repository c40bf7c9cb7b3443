"""The exemplar model with transformations, against copies that NumPy shifts, turns and mirrors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from tests.support.features.reference import list_shifts, transform
from tests.support.montecarlo import assert_counts
from tests.support.objects import learn, predict, table
from thali.model import Column, Inference, Objects, SettingError
from thali.model.baselines import TransformedExemplar, exemplar_placements

TURNS = [0, 90, 180, 270]
KEYS = {
    "both": {"translations": "both"},
    "horizontal mirrored": {"translations": "horizontal", "mirror": "left_right"},
    "none turned": {"rotations": TURNS},
    "both turned mirrored": {"translations": "both", "rotations": TURNS, "mirror": "up_down"},
}


def exemplar(*values, **keys):
    return TransformedExemplar(*values, **{"translations": "none", **keys})


def images(seed, count, shape=(3, 3)):
    return (np.random.default_rng(seed).random((count, *shape)) < 0.4).astype(np.uint8)


def every_image(shape):
    size = np.prod(shape)
    return (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(np.uint8).reshape(-1, *shape)


def by_hand(stored, items, group, rates):
    """(items, exemplars): P(item | exemplar)."""
    copies = np.array([transform(stored, shift) for shift in list_shifts(group, stored.shape[1:])])
    unlike = items[:, None, None] != copies
    return np.where(unlike, expit(-rates), expit(rates)).prod((3, 4)).mean(1)


@pytest.mark.parametrize("group", KEYS)
@pytest.mark.parametrize("attention", [None, np.linspace(0.5, 2, 9)], ids=["even", "uneven"])
def test_an_item_is_a_noisy_copy_of_any_placement_of_any_exemplar(group, attention):
    stored, items = images(0, 4), images(1, 6)
    model = exemplar(1.3, 0.4, 0.2, attention if attention is None else list(attention), **KEYS[group])
    weights = np.exp(-0.2 * np.arange(4)[::-1])
    copies = by_hand(stored, items, group, 1.3 * (1 if attention is None else attention.reshape(3, 3)))
    expected = (copies @ weights + 0.4 / 2**9) / (weights.sum() + 0.4)
    assert np.exp(predict(model, Objects(stored), Objects(items))) == pytest.approx(expected)


@pytest.mark.parametrize(
    "keys",
    [{"translations": "both", "edges": "clip"}, {"rotations": [0, 45], "scales": [1, 2, 3], "pi": 0.2}],
    ids=["clipped", "typed"],
)
def test_probabilities_sum_to_one_and_simulated_images_follow_them(keys):
    model, everything, rng = exemplar(2.0, 0.3, **keys), every_image((2, 2)), np.random.default_rng(0)
    law = np.exp([predict(model, Objects(first[None]), Objects(everything)) for first in everything])
    assert law.sum(1) == pytest.approx(1)
    codes = np.array([model.simulate((2, 2, 2), rng).values.reshape(2, 4) @ [1, 2, 4, 8] for _ in range(3000)])
    assert_counts(np.bincount(codes @ [16, 1], minlength=256), 3000, law / 16)


def test_a_type_has_its_chance_however_many_transformations_it_has():
    train, test = Objects(images(0, 2, (5, 5))), Objects(images(1, 4, (5, 5)))
    turned, scaled = {"rotations": [0, 90]}, {"scales": [1, 2, 3]}
    both, first, second = (
        np.exp(predict(exemplar(pi=0.2, **keys), train, test)) for keys in (turned | scaled, turned, scaled)
    )
    assert both == pytest.approx(0.2 * first + 0.8 * second, rel=1e-9, abs=0)


def test_labels_and_forecasts_go_by_the_summed_similarity():
    stored, items, labels = images(0, 5), images(1, 3), np.array([0, 1, 1, 0, 1])
    model, train = exemplar(0.9, 1e-200, **KEYS["both"]), Objects(stored, labels=labels, categories=("a", "b"))
    similarity = by_hand(stored, items, "both", 0.9)
    found = predict(model, train, Objects(items, labels=np.ones(3, int), categories=("a", "b")))
    assert np.exp(found) == pytest.approx(similarity @ labels / similarity.sum(1))
    [last] = by_hand(stored[:4], stored[4:], "both", 0.9)
    assert np.exp(learn(model, train).forecasts[4, 1]) == pytest.approx(last @ labels[:4] / last.sum())


def test_grey_images_are_shifted_too():
    stored, items = np.random.default_rng(0).random((2, 2, 2, 3))
    copies = np.array([transform(stored, shift) for shift in list_shifts("both", (2, 3))])
    rate = 1.5 / stored.std()
    logs = (np.log(rate / 2) - rate * np.abs(items[:, None, None] - copies)).sum((3, 4))
    found = predict(exemplar(1.5, 1e-200, translations="both"), Objects(stored), Objects(items))
    assert found == pytest.approx(logsumexp(logs, (1, 2)) - np.log(12))


@pytest.mark.parametrize("at_once", [100, 400])
def test_results_do_not_depend_on_how_much_is_compared_at_once(at_once, monkeypatch):
    stored, items = images(at_once, 3), images(1, 6)
    monkeypatch.setattr(exemplar_placements, "PIXELS_AT_ONCE", at_once)
    found = predict(exemplar(2, 1e-200, **KEYS["both turned mirrored"]), Objects(stored), Objects(items))
    assert np.exp(found) == pytest.approx(by_hand(stored, items, "both turned mirrored", 2).mean(1))


def test_a_batch_gives_what_each_setting_gives_even_far_below_the_smallest_double():
    train, test = Objects(images(0, 3, (40, 40))), Objects(images(1, 2, (40, 40)))
    model = exemplar(translations="horizontal")
    batch = {"specificity": [0.01, 2, 600], "decay": [0, 3, 900], "background": [1, 1e-9, 5]}
    found = model.batch_predictions(train, test, Inference(), True, list(batch))({k: np.array(batch[k]) for k in batch})
    # Attention that is all but even takes the way that counts no mismatches.
    slow = replace(model, attention=[1 + 1e-13] + [1] * 1599)
    settings = (dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True))
    assert found == pytest.approx(np.array([predict(replace(slow, **own), train, test) for own in settings]))
    assert found.max() < -1000
    assert model.batch_predictions(train, test, Inference(), True, ["pi"]) is None


def test_only_images_are_transformed_and_bad_keys_are_named():
    with pytest.raises(SettingError, match="only images"):
        learn(exemplar(translations="both"), table([[0, 1]], (Column("a"), Column("b"))))
    for key, value in {"translations": "diagonal", "rotations": [0, 360], "scales": [0], "mirror": "x"}.items():
        with pytest.raises(SettingError, match=f"model.{key}"):
            exemplar(**{key: value})
