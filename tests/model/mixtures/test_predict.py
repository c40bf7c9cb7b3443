"""Predictions against ratios of exact evidences. The draws are every partition, weighted by its exact posterior."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from tests.support.mixtures import exact
from tests.support.mixtures.exact import MIXED, NAN, PRIORS, partitions, table, with_rows
from tests.support.mixtures.helpers import infer
from thali.model import MCMC, Column, Inference, LocalMAP, Objects, Particle, SettingError
from thali.model.mixtures import CrossCat, CRPMixture

pytestmark = pytest.mark.slow

MIXTURE = CRPMixture(alpha=1.4, **PRIORS)
CROSSCAT = CrossCat(alpha=1.4, view_alpha=0.7, alpha_prior=None, beta_prior=None, **PRIORS)
TRAIN = table([[1, NAN, 0.1], [1, 0, NAN], [0, 2, 2.5]])
both_models = pytest.mark.parametrize("model", [MIXTURE, CROSSCAT], ids=["mixture", "crosscat"])


def enumerated(model, objects):
    """Every draw, and its log joint."""
    if model is MIXTURE:
        return [{"labels": np.array([z])} for z in partitions(len(objects))], exact.log_joints(model, objects)
    joints = exact.crosscat_joints(model, objects)
    return [{"views": np.array(views), "labels": np.array(rows)} for views, rows in joints], list(joints.values())


def log_evidence(model, objects):
    return logsumexp(enumerated(model, objects)[1])


def predict(model, train, rows, **fields):
    """From 3,000 draws in the posterior's proportions, which are right to about a thousandth."""
    draws, joints = enumerated(model, train)
    picks = np.searchsorted(softmax(joints).cumsum(), (np.arange(3000) + 0.5) / 3000)
    found = model.predict(train, [draws[i] for i in picks], table(rows, targets=train.targets, **fields), True, None)
    return logsumexp(found.log_probability, axis=0) - np.log(3000), found


@both_models
def test_a_new_object_with_missing_cells(model):
    rows = [[1, 1, 0.3], [0, NAN, NAN], [NAN, NAN, NAN]]
    expected = [log_evidence(model, with_rows(TRAIN, row)) - log_evidence(model, TRAIN) for row in rows]
    assert predict(model, TRAIN, rows)[0] == pytest.approx(expected, abs=0.003)


@both_models
def test_a_target_given_the_rest_weighs_the_draws_by_the_rest(model):
    train = replace(TRAIN, targets=(1,))
    whole, rest = (log_evidence(model, with_rows(train, [0, level, 2.4])) for level in (2, NAN))
    found = predict(model, train, [[0, 2, 2.4], [0, NAN, 2.4]])[0]
    assert found == pytest.approx([whole - rest, rest - log_evidence(model, train)], abs=0.003)


@both_models
def test_held_out_cells(model):
    expected = []
    for row, column, value in [(0, 1, 0), (1, 2, 0.3)]:
        values = TRAIN.values.copy()
        values[row, column] = value
        expected.append(log_evidence(model, table(values)) - log_evidence(model, TRAIN))
    found = predict(model, TRAIN, [[NAN, 0, NAN], [NAN, NAN, 0.3]], extends=np.array([0, 1]))[0]
    assert found == pytest.approx(expected, abs=0.003)
    with pytest.raises(SettingError, match="column lit of test item 1 is not held out"):
        predict(model, TRAIN, [[1, NAN, NAN]], extends=np.array([0]))


@both_models
def test_a_continuous_target_has_the_mean_and_sd_of_its_density(model):
    train, grid = replace(TRAIN, targets=(2,)), np.linspace(-60, 60, 1201)
    test = table([[0, 2, y] for y in [*grid, NAN]], targets=(2,))
    found = model.predict(train, infer(model, train, MCMC(100), draws=10).draws, test, True, None)
    mass = np.exp(found.log_probability[:, :-1]).mean(axis=0) * 0.1
    assert mass.sum() == pytest.approx(1, abs=1e-4) and (found.log_probability[:, -1] == 0).all()
    assert found.mean == pytest.approx(mass @ grid, abs=1e-3)
    assert found.sd == pytest.approx(np.sqrt(mass @ (grid - mass @ grid) ** 2), abs=1e-3)


def test_without_new_clusters_an_item_joins_an_old_one():
    train, draws = table([[1], [1], [0]], (Column("lit"),)), [{"labels": np.array([[0, 0, 1]])}]
    found = CRPMixture().predict(train, draws, table([[1]], train.columns), False, None)
    assert np.exp(found.log_probability) == pytest.approx(2 / 3 * 3 / 4 + 1 / 3 * 1 / 3)


@pytest.mark.parametrize("settings", [LocalMAP(), Particle(1)], ids=str)
def test_predictions_on_the_way_are_the_forecasts(settings):
    trials = replace(MIXED, targets=(0,))
    sampler = MIXTURE.infer(trials, Inference(settings))
    state, found = sampler.init(np.random.default_rng(0)), []
    for trial in range(1, 4):
        state = sampler.advance(state, 1)
        found.append(MIXTURE.predict(trials, sampler.collect(state).draws, trials, True, None)[0][0, trial])
    forecasts = sampler.collect(sampler.advance(state, 1)).forecasts
    assert found == pytest.approx(forecasts[[1, 2, 3], trials.values[1:, 0].astype(int)])


def test_local_map_averages_its_learners_with_equal_weights():
    trials = replace(MIXED, targets=(0,))
    draws = infer(MIXTURE, trials, LocalMAP(shuffle=True, orders=24)).draws
    each = [MIXTURE.predict(trials, [draw], trials, True, None)[0][0] for draw in draws]
    assert MIXTURE.predict(trials, draws, trials, True, None)[0] == pytest.approx(np.array(each))


def test_labelled_images_are_a_table_with_one_more_column():
    images = np.random.default_rng(0).integers(2, size=(6, 2, 2)).astype(np.uint8)
    labels, categories = np.array([0, 1, 2, -1, 0, 1]), ("a", "b", "c")
    pictured = Objects(images, labels=labels, categories=categories)
    columns = (*[Column("pixel")] * 4, Column("kind", "categorical", categories))
    tabled = table(np.column_stack([images.reshape(6, 4), np.where(labels < 0, NAN, labels)]), columns, targets=(4,))
    one, other = (MIXTURE.predict(o, infer(MIXTURE, o, Particle(9)).draws, o, True, None) for o in (pictured, tabled))
    assert np.array_equal(one.log_probability, other.log_probability)
