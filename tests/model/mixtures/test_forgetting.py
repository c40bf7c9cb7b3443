"""Forgetting, against its definition: enumeration for the filter, and a plain loop for local MAP."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import t

from tests.support.features.helpers import assert_same_posterior, finish_in_chunks
from tests.support.mixtures import fading
from tests.support.mixtures.exact import COLUMNS, NAN, PRIORS, canonical, count_partitions, table
from tests.support.mixtures.helpers import infer
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import MCMC, Column, Gibbs, Inference, LocalMAP, Particle, SettingError
from thali.model.mixtures import CrossCat, CRPMixture, LatentCause

MODEL = LatentCause(alpha=1.4, decay=0.7, target_beta=0.2, **PRIORS)
DISCRETE = (*COLUMNS[:2], Column("loud"))
EITHER = pytest.mark.parametrize("columns", [COLUMNS, DISCRETE], ids=["mixed", "discrete"])


def few_trials(columns):
    return table([[1, 0, 0], [1, 0, NAN], [0, 2, 1], [NAN, NAN, 1], [1, 1, 0]], columns, targets=(1,))


def session(columns, count):
    """Runs of like trials, so that clusters grow, are left to fade, and are sometimes taken up again."""
    rng = np.random.default_rng(0)
    values = np.repeat(rng.integers([2, 3, 2], size=(count, 3)), rng.integers(1, 5, count), axis=0)[:count] * 1.0
    values[:, 2] += (columns == COLUMNS) * rng.normal(0, 0.3, count)
    values[rng.random(values.shape) < 0.05] = NAN
    return table(values, columns, targets=(1,))


def in_order(objects, order):
    return replace(objects, values=objects.values[order])


@EITHER
def test_the_filter_gives_the_exact_forecasts_evidence_and_posterior(columns):
    trials = few_trials(columns)
    runs = [infer(MODEL, trials, Particle(1000, resample_below=1), seed, draws=0) for seed in range(40)]
    learners = MODEL.infer(trials, Inference(Particle(1000, resample_below=1))).learners(40, np.random.default_rng(0))
    expected = np.array([fading.forecast(MODEL, trials, trial, row) for trial, row in enumerate(trials.values)])
    for found in (np.exp([run.forecasts for run in runs]), np.exp(learners.present(range(5)))):
        for trial, level in np.ndindex(5, 3):
            assert_mean(found[:, trial, level], expected[trial, level], within=0.01)
    joints = fading.log_joints(MODEL, trials, 5)
    assert_mean(np.exp([run.estimates["log_evidence"] - logsumexp(joints) for run in runs]), 1, within=0.03)
    labels = [draw["objects"] for run in runs for draw in run.partition_draws]
    assert_counts(count_partitions(labels), len(labels), softmax(joints))


@EITHER
@pytest.mark.parametrize("decay", [0.05, 1.5, 1000.0])
def test_local_map_is_the_plain_loop_on_every_path(columns, decay):
    """At the larger decays most clusters are dropped, which the plain loop never does."""
    model, trials = replace(MODEL, alpha=0.9, decay=decay), session(columns, 45)
    labels, forecasts = fading.local_map(model, trials)
    found = infer(model, trials, LocalMAP())
    assert tuple(found.best_partitions["objects"]) == labels and max(labels) > 1
    assert found.best_log_joint == pytest.approx(fading.log_joint(model, trials, labels), abs=1e-6)
    learners = model.infer(trials, Inference(LocalMAP())).learners(1, np.random.default_rng(0))
    paths = [found.forecasts, np.hstack([learners.present(range(at, at + 5)) for at in range(0, 45, 5)])[0]]
    if columns == DISCRETE:
        batch = {"decay": np.array([0.0, decay])}
        lasting, faded = replace(model, decay=0.3).batch_forecasts(trials, Inference(LocalMAP()), batch)(batch)
        assert lasting == pytest.approx(infer(replace(model, decay=0.0), trials, LocalMAP()).forecasts)
        paths.append(faded)
    for path in paths:
        assert np.exp(path) == pytest.approx(forecasts, abs=1e-8)


@pytest.mark.parametrize("priors", [{"beta": 1e-11}, {"sd": 1e-7}], ids=str)
def test_a_faint_cluster_is_kept_while_it_outweighs_a_prior(priors):
    model = replace(MODEL, alpha=1.0, decay=1.0, **priors)
    columns = (Column("shock"), *[Column("cue", "continuous" if "sd" in priors else "binary")] * 60)
    trials = table([[1] * 61, *[[0] + [NAN] * 60] * 23, [1] * 61], columns, targets=(0,))
    labels, _ = fading.local_map(model, trials)
    assert labels[-1] == 0 not in labels[1:-1]
    assert tuple(infer(model, trials, LocalMAP()).best_partitions["objects"]) == labels


@pytest.mark.parametrize("settings", [Particle(6, resample_below=1, shuffle=True), LocalMAP(True, 3)], ids=str)
def test_test_items_come_next_after_the_order_that_was_presented(settings):
    model, trials = replace(MODEL, decay=1.5), session(COLUMNS, 30)
    trials.values[:, 0] = NAN
    sampler = model.infer(trials, Inference(settings, draws=3))
    for seen in (12, 30):
        state = sampler.advance(sampler.init(np.random.default_rng(0)), seen)
        orders = state["orders"] if "orders" in state else [state["steps/object"]] * 3
        for order, draw in zip(orders, sampler.collect(state).draws, strict=True):
            shown, labels = in_order(trials, order), tuple(draw["labels"][0, order[:seen]])
            assert labels == canonical(labels)
            held_out, extended = [1, NAN, NAN], [0, seen - 1]
            test = table([[1, 2, 0.3], held_out, held_out], targets=(1,), extends=np.array([-1, *order[extended]]))
            expected = [
                np.log(softmax(fading.log_levels(model, shown, labels, test.values[0]))[2]),
                *(fading.log_row(model, shown, labels, labels[step], held_out) for step in extended),
            ]
            assert model.predict(trials, [draw], test, True, None).log_probability[0] == pytest.approx(expected)


def test_a_held_out_entry_follows_its_own_cluster_after_older_ones_are_dropped():
    model, trials = replace(MODEL, decay=0.8), session(DISCRETE, 60)
    trials.values[:, 0] = np.where(np.arange(60) % 2, NAN, trials.values[:, 0])
    [draw], extended = infer(model, trials, LocalMAP()).draws, np.arange(1, 60, 2)
    labels, test = tuple(draw["labels"][0]), table([[1, NAN, NAN]] * 30, DISCRETE, targets=(1,), extends=extended)
    expected = [fading.log_row(model, trials, labels, labels[i], test.values[0]) for i in extended]
    assert model.predict(trials, [draw], test, True, None).log_probability[0] == pytest.approx(expected)
    assert np.ptp(expected) > 0.01


@pytest.mark.parametrize("settings", [Particle(20, resample_below=1, shuffle=True), LocalMAP(True, 3)], ids=str)
def test_chunks_and_files_change_nothing(settings):
    def sampler():
        return replace(MODEL, decay=1.0).infer(session(COLUMNS, 80), Inference(settings))

    assert_same_posterior(finish_in_chunks(sampler, []), finish_in_chunks(sampler, [1, 0, 50, 2]))


@EITHER
@pytest.mark.parametrize(("alpha", "decay"), [(30.0, 3.0), (1e-90, 3.0), (1.0, 1e6)])
def test_a_long_session_stays_finite_and_holds_few_clusters(columns, alpha, decay):
    model, trials = replace(MODEL, alpha=alpha, decay=decay), session(columns, 400)
    found = infer(model, trials, Particle(5), draws=2)
    assert np.isfinite(found.estimates["log_evidence"])
    assert np.isfinite(model.predict(trials, found.draws, trials, False, None).log_probability).all()
    learners = model.infer(trials, Inference(Particle(5))).learners(2, np.random.default_rng(0))
    forecasts = np.hstack([learners.present(range(at, at + 4)) for at in range(0, 400, 4)])
    assert np.exp([found.forecasts, *forecasts]).sum(axis=2) == pytest.approx(1)
    held = learners._particles.counts if columns == DISCRETE else learners._particles["count"]
    assert held.max() <= 8


@pytest.mark.slow
def test_simulated_trials_have_their_exact_probabilities():
    model, rng, columns = replace(MODEL, beta=0.15, decay=1.2), np.random.default_rng(0), COLUMNS[:1]
    drawn = np.array([model.simulate_table(3, columns, rng).values[:, 0] for _ in range(4000)])
    sequences = [table(np.transpose([row]), columns) for row in itertools.product((0, 1), repeat=3)]
    chances = [np.exp(fading.log_joints(model, one, 3)).sum() for one in sequences]
    assert_counts(np.bincount((drawn @ [4, 2, 1]).astype(int)), 4000, chances)


def test_simulated_values_follow_their_faded_predictive_distribution():
    """With one cluster and total forgetting, each value depends on the one before it alone."""
    model = CRPMixture(alpha=1e-50, decay=1000.0, mean=0.0, sd=1.0, mean_weight=1.0, sd_weight=5.0)
    values = model.simulate_table(1501, COLUMNS[2:], np.random.default_rng(0)).values[:, 0]
    quantiles = t.cdf(values[1:], 6, values[:-1] / 2, np.sqrt((5 + values[:-1] ** 2 / 2) / 6 * 1.5))
    assert_counts(np.bincount((quantiles * 5).astype(int)), 1500, np.full(5, 0.2))
    assert_mean((quantiles - 0.5) * np.sign(values[:-1]), 0, within=0.05)


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [(MCMC(), "sampler=particle"), (Gibbs(), "sampler=local_map"), (Particle(revise=True), "sampler.revise=false")],
)
def test_samplers_that_go_back_refuse_it(settings, remedy):
    with pytest.raises(SettingError, match=f"^model.decay needs .*{remedy}"):
        MODEL.infer(few_trials(COLUMNS), Inference(settings))


@pytest.mark.parametrize(("kind", "decay"), [(CRPMixture, -0.1), (CRPMixture, np.inf), (CrossCat, 0.1)])
def test_a_decay_that_cannot_be_used_is_refused(kind, decay):
    with pytest.raises(SettingError, match=r"^model\.decay must"):
        kind(decay=decay)
