from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tests.support.features.exact_categories import gaussian_joint
from tests.support.features.helpers import assert_same_posterior, finish, finish_in_chunks, pictures
from tests.support.features.updates import EDITS, apply, assert_invariant, chain_means
from tests.support.montecarlo import assert_mean
from tests.support.objects import learn
from thali.model import MCMC, Anneal, Gibbs, Inference, Objects
from thali.model.features.gaussian import LinearGaussian, chain
from thali.model.features.shared.ibp_prior import ONE_PARAMETER

slow = pytest.mark.slow

MODEL = LinearGaussian(alpha=0.9, sigma_x=0.4, sigma_y=0.8)
ROWS = np.array([[1.2, -0.4, 0.1, 0.9], [1.0, 0.9, -0.8, 1.1], [0.1, 1.3, -0.7, -0.2]])
SHAPES = pictures(
    "010000/111000/010000/000000/000000/000000",
    "000111/000101/000111/000000/000000/000000",
    "000000/000000/000000/100000/110000/111000",
    "000000/000000/000000/000111/000010/000010",
)


def objects(rows):
    return Objects(rows[:, None])


def exact_k(rows):
    law = gaussian_joint(MODEL, rows)
    return law @ np.arange(len(law)) / law.sum()


@pytest.mark.parametrize("flat", [False, pytest.param(True, marks=slow)], ids=["geweke", "flat"])
@pytest.mark.parametrize("update", ["gibbs", *EDITS])
def test_each_update_keeps_the_joint_distribution(update, flat):
    rng, model = np.random.default_rng(0), replace(MODEL, alpha=1.5)

    def trial():
        owners = ONE_PARAMETER.draw(model.alpha, 5, rng)
        signal = 0 if flat else owners.T @ rng.normal(0, model.sigma_y, (len(owners), 2))
        kernel = model.infer(objects(signal + rng.normal(0, model.sigma_x, (5, 2))), Inference()).kernel
        before = after = apply(kernel, {"owners": owners}, rng)
        for _ in range(1 if update in EDITS else 3):
            edits = [update] * 30 if update in EDITS else ()
            after = apply(kernel, after, rng, edits, update == "gibbs", 1e20 if flat else 1.0)
        return before, after

    def statistics(draw):
        counts = draw["owners"].sum(1, dtype=int)
        return [len(counts), counts.sum(), (counts == 1).sum(), draw["log_joint"]]

    assert_invariant(trial, statistics, 600)


@slow
@pytest.mark.parametrize("edit", EDITS)
def test_births_with_each_edit_give_the_exact_posterior(edit):
    kernel, edits = MODEL.infer(objects(ROWS), Inference()).kernel, ["birth_death", edit, edit] * 8
    found = chain_means(kernel, lambda draw: [len(draw["owners"])], lambda draw, rng: apply(kernel, draw, rng, edits))
    assert_mean(found[0], exact_k(ROWS), "K", within=0.2)


@slow
@pytest.mark.parametrize(
    ("settings", "anneal"),
    [(MCMC(300), Anneal()), (Gibbs(400, split_merge_every=6), Anneal("geometric", 20))],
    ids=["mcmc", "annealed_gibbs"],
)
def test_chains_give_the_exact_posterior_and_predictive(settings, anneal):
    rng, train = np.random.default_rng(0), objects(ROWS[:2])
    runs = [learn(MODEL, train, Inference(settings, anneal, 60, 0), seed) for seed in range(25)]
    assert_mean([run.traces["n_features"].mean() for run in runs], exact_k(ROWS[:2]), "K", within=0.2)
    found = [np.exp(MODEL.predict(train, run.draws, objects(ROWS[2:]), True, rng)[0]).mean() for run in runs]
    expected = gaussian_joint(MODEL, ROWS).sum() / gaussian_joint(MODEL, ROWS[:2]).sum()
    assert_mean(np.array(found) / expected, 1, "the predictive", within=0.3)


def test_the_log_joint_is_that_of_the_definition():
    owners = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]])
    found = apply(MODEL.infer(objects(ROWS), Inference()).kernel, {"owners": owners}, np.random.default_rng(0))
    prior = 3 * np.log(0.9) - 0.9 * 11 / 6 + 2 * np.log(1 / 6) + np.log(1 / 3) - np.log(2)
    likelihood = multivariate_normal(cov=0.64 * owners.T @ owners + 0.16 * np.eye(3)).logpdf(ROWS.T).sum()
    assert found["log_joint"] == pytest.approx(prior + likelihood)


@slow
def test_the_estimate_for_many_features_is_unbiased(monkeypatch):
    rng, draw = np.random.default_rng(0), {"owners": np.array([[1, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1]], np.uint8)}
    expected = MODEL.predict(objects(ROWS), [draw], objects(2 * ROWS[:1]), True, rng).log_probability
    monkeypatch.setattr(chain, "MOST_ENUMERATED", 0)
    found = MODEL.predict(objects(ROWS), [draw] * 200, objects(2 * ROWS[:1]), True, rng)
    assert_mean(np.exp(found.log_probability - expected).ravel(), 1, "the estimate", within=0.1)
    assert found.error.mean() == pytest.approx(found.log_probability.std(), rel=0.35)


@slow
def test_the_estimate_holds_where_features_overlap(monkeypatch):
    rng = np.random.default_rng(0)
    owners, images = rng.integers(2, size=(12, 60)), rng.normal(size=(12, 400)) / 3 + rng.normal(size=400)
    rows = owners.T @ images + rng.normal(0, 0.4, (60, 400))
    train, draw = objects(rows[:50]), {"owners": owners[:, :50].astype(np.uint8)}
    expected = MODEL.predict(train, [draw], objects(rows[50:]), False, rng).log_probability
    monkeypatch.setattr(chain, "MOST_ENUMERATED", 0)
    found = MODEL.predict(train, [draw], objects(rows[50:]), False, rng)
    assert np.abs(found.log_probability - expected).max() < 4


@slow
def test_a_missing_test_entry_is_left_out():
    rng, draw = np.random.default_rng(0), {"owners": np.array([[1, 1, 0], [0, 1, 1]], np.uint8)}
    partial = MODEL.predict(objects(ROWS), [draw], objects(np.array([[0.5, 1, -1, np.nan]])), True, rng)
    cropped = MODEL.predict(objects(ROWS[:, :3]), [draw], objects(np.array([[0.5, 1, -1]])), True, rng)
    assert partial.log_probability == pytest.approx(cropped.log_probability)


@slow
def test_chains_find_four_planted_shapes():
    rng = np.random.default_rng(0)
    owners = rng.integers(2, size=(100, 4))
    train = Objects(rng.normal(np.tensordot(owners, SHAPES, 1), 0.5))
    for seed in range(3):
        found = learn(LinearGaussian(1, 0.5, 1), train, Inference(MCMC(100)), seed).best_features.images
        assert np.abs(found[:, None] - SHAPES).max((2, 3)).min(0).max() < 0.4


@slow
def test_chunks_and_files_change_no_draw():
    def sampler():
        return MODEL.infer(objects(ROWS), Inference(MCMC(40, 10, 3, split_merge_every=7), Anneal("linear", 5), 5, 3))

    assert_same_posterior(finish(sampler()), finish_in_chunks(sampler, [1, 8, 0, 2, 11]))


@slow
@pytest.mark.parametrize("images", [np.ones((1, 1, 1), int), np.zeros((3, 5, 13), bool), np.full((20, 2, 2), -3.0)])
@pytest.mark.parametrize("extreme", [{"alpha": 1e-300}, {"alpha": 20.0}, {"sigma_x": 1e-3}, {"sigma_x": 1e6}], ids=str)
def test_degenerate_data_and_extreme_parameters(images, extreme):
    model = replace(MODEL, **extreme)
    posterior = learn(model, Objects(images), Inference(MCMC(10, init="prior"), draws=1))
    found = model.predict(Objects(images), posterior.draws, Objects(1 - images[:1]), True, np.random.default_rng(0))
    assert all(np.isfinite(values).all() for values in (*posterior.traces.values(), *found[:2]))
