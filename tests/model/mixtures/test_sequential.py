"""The particle filter and local MAP: evidence, posterior and forecasts against enumeration."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from tests.support.features.helpers import assert_same_posterior, finish, finish_in_chunks
from tests.support.mixtures import exact
from tests.support.mixtures.exact import MIXED, NAN, PRIORS, canonical, count_partitions, partitions, table, with_rows
from tests.support.mixtures.helpers import infer, simulate_rows
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import Column, Inference, LocalMAP, Particle, ParticleFilter, ParticleKernel
from thali.model.mixtures import LatentCause
from thali.model.partitions.crp import simulate_partition
from thali.model.settings import RESAMPLING

slow = pytest.mark.slow

MODEL = LatentCause(alpha=1.4, target_beta=0.2, **PRIORS)
TRIALS = replace(with_rows(MIXED, [1, 1, 0.0]), targets=(1,))
FILTERS = [
    Particle(1),
    *(Particle(3, scheme, resample_below=1) for scheme in RESAMPLING),
    Particle(4, resample_below=0, shuffle=True),
    Particle(3, resample_below=1, refresh=2, revise=True, shuffle=True),
]


def first(objects, count):
    return replace(objects, values=objects.values[:count])


def exact_forecast(trial):
    options = [[TRIALS.values[trial, 0], level, TRIALS.values[trial, 2]] for level in range(3)]
    return softmax([exact.log_evidence(MODEL, with_rows(first(TRIALS, trial), row)) for row in options])


@slow
@pytest.mark.parametrize("settings", FILTERS, ids=str)
def test_a_few_particles_estimate_the_evidence_and_joint_without_bias(settings):
    sampler, joints = MODEL.infer(TRIALS, Inference(settings)), exact.log_joints(MODEL, TRIALS)
    states = [sampler.advance(sampler.init(rng), 5) for rng in np.random.default_rng(0).spawn(2000)]
    ratios = np.exp([state["steps/log_evidence"][-1] - logsumexp(joints) for state in states])
    assert_mean(ratios, 1, "the evidence", within=0.15)
    clusters = [np.exp(state["log_weights"]) @ state["particles/labels"].max(axis=1) for state in states]
    assert_mean(ratios * (clusters - softmax(joints) @ np.max(partitions(5), axis=1)), 0, within=0.15)
    expected = dict(zip(partitions(5), joints, strict=True))
    for state in states[:50]:
        assert state["particles/log_joint"] == pytest.approx(
            [expected[canonical(z)] for z in state["particles/labels"]]
        )


@pytest.mark.parametrize("threshold", [pytest.param(0, marks=slow), 1])
def test_many_particles_give_the_exact_forecasts_and_posterior(threshold):
    runs = [infer(MODEL, TRIALS, Particle(2000, resample_below=threshold), seed, draws=0) for seed in range(40)]
    for trial, level in itertools.product(range(5), range(3)):
        assert_mean([np.exp(run.forecasts[trial, level]) for run in runs], exact_forecast(trial)[level], within=0.01)
    labels = [draw["objects"] for run in runs for draw in run.partition_draws]
    assert_counts(count_partitions(labels), len(labels), exact.posterior(MODEL, TRIALS))


@slow
def test_a_flat_likelihood_gives_the_prior():
    sampler = MODEL.infer(replace(TRIALS, values=TRIALS.values * NAN), Inference(Particle(20_000)))
    state = sampler.advance(sampler.init(np.random.default_rng(0)), 5)
    assert state["steps/log_evidence"] == pytest.approx(0, abs=1e-9)
    assert_counts(count_partitions(state["particles/labels"]), 20_000, np.exp(exact.log_priors(5, MODEL.alpha)))


@slow
def test_geweke():
    """A draw of the posterior, given data from the prior, is a draw of the prior."""
    rng, columns, labels = np.random.default_rng(0), MODEL.column_priors(TRIALS), []
    for seed in range(1200):
        objects = replace(TRIALS, values=simulate_rows(columns, [simulate_partition(10, MODEL.alpha, rng)] * 3, rng))
        labels += [infer(MODEL, objects, Particle(300), seed, draws=1, feature_draws=0).draws[0]["labels"][0]]
    assert_counts(count_partitions(np.array(labels)[:, :4]), len(labels), np.exp(exact.log_priors(4, MODEL.alpha)))
    assert_mean(np.max(labels, axis=1) + 1, sum(MODEL.alpha / (MODEL.alpha + np.arange(10))), within=0.25)


@slow
@pytest.mark.parametrize("settings", [Particle(30, resample_below=1), Particle(5, revise=True), LocalMAP()], ids=str)
def test_a_forecast_sees_neither_its_own_feedback_nor_later_trials(settings):
    trials = MODEL.simulate_table(30, exact.COLUMNS, np.random.default_rng(0), (1, 0))
    changed = trials.values.copy()
    changed[20:, :2], changed[21:, 2] = (changed[20:, :2] + 1) % [2, 3], 9.0
    one, other = (infer(MODEL, objects, settings).forecasts for objects in (trials, replace(trials, values=changed)))
    assert np.array_equal(one[:21], other[:21]) and not np.allclose(one[21], other[21])


@slow
@pytest.mark.parametrize("settings", [Particle(3), LocalMAP()], ids=str)
def test_nothing_caps_the_clusters_and_wide_rows_do_not_underflow(settings):
    values = np.random.default_rng(0).integers(2, size=(90, 2500))
    model, trials = LatentCause(beta=0.05), table(values, (Column("lit"),) * 2500, targets=(0,))
    found = infer(model, trials, settings)
    assert found.best_partitions["objects"].tolist() == list(range(90))
    assert found.best_log_joint == pytest.approx(exact.log_crp(tuple(range(90)), 1.0) + values.size * np.log(0.5))
    assert np.exp(found.forecasts) == pytest.approx(0.5)


@slow
@pytest.mark.parametrize(
    "settings", [Particle(20, shuffle=True), Particle(4, revise=True), LocalMAP(True, 7, "random")], ids=str
)
def test_chunks_and_files_change_nothing(settings):
    model = replace(MODEL, alpha=30.0)
    trials = model.simulate_table(40, exact.COLUMNS, np.random.default_rng(0), (0,))

    def sampler():
        return model.infer(trials, Inference(settings))

    assert_same_posterior(finish_in_chunks(sampler, []), finish_in_chunks(sampler, [1, 0, 16, 2]))


def greedy(objects):
    labels = ()
    for count in range(1, len(objects) + 1):
        joints = dict(zip(partitions(count), exact.log_joints(MODEL, first(objects, count)), strict=True))
        labels = max((z for z in joints if z[:-1] == labels), key=joints.get)
    return labels, joints[labels]


@slow
def test_local_map_takes_the_most_probable_cluster_in_every_order():
    trials = table([[1, 0, 0.1], [1, NAN, 1.0], [0, 0, 1.3], [0, NAN, 2.2]], targets=(1,))
    found = infer(MODEL, trials, LocalMAP(shuffle=True, orders=24), draws=1)
    assert found.method == "exact" and len({canonical(draw["labels"][0]) for draw in found.draws}) > 1
    for order, draw, joint in zip(
        itertools.permutations(range(4)), found.draws, found.traces["log_joint"], strict=True
    ):
        labels, expected = greedy(replace(trials, values=trials.values[list(order)]))
        assert tuple(draw["labels"][0, list(order)]) == labels and joint == pytest.approx(expected)


@slow
def test_the_tie_rule_decides_between_equal_clusters():
    """The last trial is as like the first as the second."""
    model, trials = LatentCause(alpha=0.6), table([[0] * 6, [1] * 6, [NAN] * 6], (Column("lit"),) * 6, targets=(0,))

    def last_label(ties, seed=0):
        return infer(model, trials, LocalMAP(ties=ties), seed).best_partitions["objects"][2]

    assert (last_label("oldest"), last_label("newest")) == (0, 1)
    assert_counts(np.bincount([last_label("random", seed) for seed in range(400)]), 400, [0.5, 0.5])


class TwoCoins(ParticleKernel):
    """A particle is one of two coins, which makes both the cue and the outcome of every trial."""

    levels, tosses = 2, np.array([[1, 1], [0, 1], [1, 0]])

    def start(self, count, rng):
        return {"bias": np.array([0.2, 0.9])}

    def forecast(self, particles, seen):
        chances = np.column_stack([1 - particles["bias"], particles["bias"]])
        return np.log(chances[:, self.tosses[seen[-1], 0]]), chances

    def extend(self, particles, seen, rng):
        log_cue, chances = self.forecast(particles, seen)
        return particles, log_cue + np.log(chances[:, self.tosses[seen[-1], 1]])

    def measure(self, particles, seen):
        return {"log_joint": particles["bias"]}


@slow
def test_a_kernel_written_in_python_forecasts_through_the_same_engine():
    found = finish(ParticleFilter(TwoCoins(), 3, Inference(Particle(2, resample_below=0, shuffle=True))), seed=3)
    tosses, biases = TwoCoins.tosses[found.steps["object"]].ravel(), np.array([0.2, 0.9])
    for step, trial in enumerate(found.steps["object"]):
        weights = np.prod([biases if toss else 1 - biases for toss in tosses[: 2 * step + 1]], axis=0)
        assert np.exp(found.forecasts[trial, 1]) == pytest.approx(np.average(biases, weights=weights))
