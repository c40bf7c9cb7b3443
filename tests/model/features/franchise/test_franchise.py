from dataclasses import replace

import numpy as np
import pytest
from scipy.special import gammaln

from tests.support.features import exact
from tests.support.features.exact_categories import MOST, franchise_joint
from tests.support.features.helpers import assert_same_posterior, finish, finish_in_chunks, pictures
from tests.support.features.updates import EDITS, apply, assert_invariant, chain_means
from tests.support.montecarlo import assert_mean
from tests.support.objects import learn
from thali.model import MCMC, Anneal, Gibbs, Inference, Objects
from thali.model.features import IBP
from thali.model.features.franchise import IBF
from thali.model.features.franchise.sweep import PIXELS, ROWS, SINGLETONS, TIES

slow = pytest.mark.slow

MODEL = IBF(alpha=1.1, beta=0.8, epsilon=0.1, lam=0.7, theta=0.35)
UPDATES = {"rows": ROWS, "singletons": SINGLETONS, "ties": TIES, "pixels": PIXELS}


def labelled(images, labels):
    return Objects(images, labels=np.array(labels), categories=("a", "b", "c"))


TRAIN = labelled(pictures("110", "011", "110"), [0, 0, 1])


def joint(model, objects):
    return franchise_joint(model, objects.values.reshape(len(objects), -1), objects.labels)


def exact_means(model, objects):
    law = joint(model, objects) / joint(model, objects).sum()
    return law.sum(1) @ np.arange(MOST), law.sum(0) @ np.arange(MOST)


def exact_item(model, image, label):
    """P(image, label | TRAIN)."""
    both = labelled(np.concatenate([TRAIN.values, image[None]]), [*TRAIN.labels, label])
    return joint(model, both).sum() / joint(model, TRAIN).sum() * ((TRAIN.labels == label).sum() + 1) / 6


@slow
def test_the_exact_answer_is_the_ibps_when_images_are_never_shared():
    alone = labelled(TRAIN.values, [0, 0, 0])
    expected = exact.evidence(IBP(1.1, 0.1, 0.7, 0.35), TRAIN.values)
    assert joint(replace(MODEL, beta=1e8), alone).sum() == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("temperature", [1.0, pytest.param(np.inf, marks=slow)], ids=["geweke", "flat"])
@pytest.mark.parametrize("update", [*UPDATES, *EDITS])
def test_each_update_keeps_the_joint_distribution(update, temperature):
    model = replace(MODEL, alpha=2.0, beta=8.0 if update in EDITS else 2.0)  # edits need images that are seldom shared
    rng, labels, spec = np.random.default_rng(0), np.array([0, 1, 0, 1, 0]), model._spec

    def trial():
        draw = spec.draw_features(labels, 4, rng)
        images = spec.draw_objects(draw if temperature == 1 else spec.draw_features(labels, 4, rng), rng)
        kernel = model.infer(labelled(images[:, None], labels), Inference()).kernel
        before = after = apply(kernel, draw, rng)
        kernel.updates = UPDATES.get(update, 0)
        for _ in range(4 if update in UPDATES else 1):
            after = apply(kernel, after, rng, [update] * 40 if update in EDITS else (), True, temperature)
        return before, after

    def statistics(draw):
        owners, images = draw["owners"], draw["images"]
        singletons = (owners.sum(1) == 1).sum()
        return [len(owners), len(images), singletons, int(owners.sum()), int(images.sum()), draw["log_joint"]]

    assert_invariant(trial, statistics, 600)


@slow
@pytest.mark.parametrize("edit", EDITS)
def test_births_with_each_edit_give_the_exact_posterior(edit):
    """Under a large beta, no image has two features in a category, so edits alone reach every state."""
    model = replace(MODEL, beta=1e6)
    kernel = model.infer(TRAIN, Inference()).kernel
    edits = ["birth_death", edit, edit] * 4
    found = chain_means(kernel, lambda draw: [len(draw["ties"])], lambda draw, rng: apply(kernel, draw, rng, edits))
    assert_mean(found[0], exact_means(model, TRAIN)[0], "features", within=0.45)


@slow
@pytest.mark.parametrize("beta", [0.1, 3.0])
@pytest.mark.parametrize(
    ("settings", "anneal"),
    [(MCMC(300, init="prior"), Anneal()), (Gibbs(400, split_merge_every=6), Anneal("geometric", 20))],
    ids=["mcmc", "annealed_gibbs"],
)
def test_chains_give_the_exact_posterior_and_predictions(beta, settings, anneal):
    model, rng, item = replace(MODEL, beta=beta), np.random.default_rng(0), pictures("011")
    runs = [learn(model, TRAIN, Inference(settings, anneal, 40, 0), seed) for seed in range(25)]
    for name, mean in zip(("n_uses", "n_features"), exact_means(model, TRAIN), strict=True):
        assert_mean([run.traces[name].mean() for run in runs], mean, name, within=0.45)
    test = labelled(item.repeat(2, 0), [-1, 0])
    found = np.array([np.exp(model.predict(TRAIN, run.draws, test, True, rng)[0]).mean(0) for run in runs])
    expected = [exact_item(model, item[0], label) for label in range(3)]
    assert_mean(found[:, 0] / sum(expected), 1, "the item's probability", within=0.5)
    assert_mean(found[:, 0] * found[:, 1] / expected[0], 1, "that of the item with its label", within=0.7)


@slow
@pytest.mark.parametrize("new_features", [False, True])
@pytest.mark.parametrize("beta", [1e-4, 2.0])
def test_a_draws_predictions_sum_to_one(new_features, beta):
    model, rng = replace(MODEL, beta=beta), np.random.default_rng(3)
    every = labelled(np.unpackbits(np.arange(8, dtype=np.uint8)[:, None, None], 2)[..., 5:], [-1] * 8)
    draws = [model._spec.draw_features(TRAIN.labels, 3, rng) for _ in range(100)]
    found = model.predict(TRAIN, draws, every, new_features, rng)
    assert found.error.max() < 1e-3
    totals = np.exp(found.log_probability).sum(1)
    sampling_error = totals.std() / np.sqrt(len(totals)) if new_features else 0
    assert abs(totals.mean() - 1) < 6 * sampling_error + found.error.max() + 1e-12 < 0.02


def test_the_log_joint_is_that_of_the_definition():
    owners, images = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]], np.uint8), pictures("110", "001")[:, 0]
    draw = {"owners": owners, "ties": np.array([0, 1, 0]), "images": images}
    found = apply(MODEL.infer(TRAIN, Inference()).kernel, draw, np.random.default_rng(0))["log_joint"]
    ownership = 3 * np.log(1.1) - 1.1 * 2.5 + 2 * np.log(1 / 2) - np.log(2)
    seating = 2 * np.log(0.8) + gammaln(0.8) - gammaln(3.8)
    off = 0.9 * 0.3 ** np.array([[1, 1, 1], [1, 1, 1], [1, 1, 0]])
    likelihood = np.log(np.where(TRAIN.values[:, 0], 1 - off, off)).sum()
    assert found == pytest.approx(ownership + seating + 3 * np.log(0.35 * 0.65) + likelihood)


@slow
def test_chunks_and_files_change_no_draw():
    def sampler():
        return MODEL.infer(TRAIN, Inference(MCMC(40, 10, 3, split_merge_every=7), Anneal("linear", 5), 5, 3))

    assert_same_posterior(finish(sampler()), finish_in_chunks(sampler, [1, 8, 0, 2, 11]))


@slow
@pytest.mark.parametrize("images", [np.ones((1, 1, 1), int), np.zeros((3, 5, 13), bool), np.ones((20, 2, 2))])
@pytest.mark.parametrize(
    "extreme",
    [{"alpha": 1e-300}, {"alpha": 8.0}, {"beta": 1e-300}, {"beta": 1e8}, {"epsilon": 1e-300, "theta": 1e-300}],
    ids=str,
)
def test_degenerate_data_and_extreme_parameters(images, extreme):
    model, train = replace(MODEL, **extreme), labelled(images, np.arange(len(images)) % 2)
    posterior = learn(model, train, Inference(MCMC(10, init="prior"), draws=1))
    found = model.predict(train, posterior.draws, labelled(1 - images[:1], [-1]), True, np.random.default_rng(0))
    assert all(np.isfinite(values).all() for values in (*posterior.traces.values(), *found[:2]))
