"""The mixture's moves: each against enumeration, under a flat likelihood, and by Geweke's test.

Every test runs many short chains apart, so that its counts are exactly binomial.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import betaln, logsumexp
from scipy.stats import gamma

from tests.support.features.helpers import assert_same_posterior, finish_in_chunks
from tests.support.mixtures import exact
from tests.support.mixtures.exact import MIXED, PRIORS, count_partitions, partitions, table
from tests.support.mixtures.helpers import assert_gamma, infer, simulate_rows
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import MCMC, Anneal, Column, Gibbs, Inference
from thali.model.jit.random import new_stream
from thali.model.mixtures import CRPMixture
from thali.model.mixtures.sweep import MixtureMoves, seat_in_turn, sweep_partitions
from thali.model.partitions.crp import simulate_partition

slow = pytest.mark.slow

MODEL = CRPMixture(alpha=1.4, **PRIORS)
FLAT = table(np.full((5, 3), np.nan))
MOVES = {
    "gibbs": MixtureMoves(),
    "split_merge": MixtureMoves(gibbs=False, split_merges=3),
    "both": MixtureMoves(split_merges=2),
}
each_move = pytest.mark.parametrize("moves", MOVES.values(), ids=MOVES)


def run_chains(objects, moves, chains=30_000, sweeps=25):
    labels, alphas = np.zeros((chains, len(objects)), np.int64), np.full(chains, MODEL.alpha)
    columns, stream = MODEL.column_priors(objects), new_stream(np.random.default_rng(0))
    for _ in range(sweeps):
        log_joints = sweep_partitions(columns, objects.values, labels, alphas, moves, stream, np.zeros(2, np.int64))
    return labels, alphas, log_joints.sum(1)


@each_move
@pytest.mark.parametrize("inverse_temperature", [1.0, pytest.param(0.4, marks=slow)])
def test_a_move_reaches_the_exact_posterior(moves, inverse_temperature):
    labels, _, log_joints = run_chains(MIXED, moves._replace(inverse_temperature=inverse_temperature), 15_000)
    assert_counts(count_partitions(labels), len(labels), exact.posterior(MODEL, MIXED, inverse_temperature))
    expected = dict(zip(partitions(4), exact.log_joints(MODEL, MIXED), strict=True))
    assert log_joints[:100] == pytest.approx([expected[tuple(z)] for z in labels[:100]])


@slow
@each_move
def test_a_flat_likelihood_gives_the_prior(moves):
    labels = run_chains(FLAT, moves, 15_000)[0]
    assert_counts(count_partitions(labels), len(labels), np.exp(exact.log_priors(5, MODEL.alpha)))


@slow
@pytest.mark.parametrize("objects", [MIXED, FLAT], ids=["data", "flat"])
def test_an_inferred_alpha_has_its_exact_posterior_mean(objects):
    likelihoods = exact.log_likelihoods(MODEL, objects).sum(axis=1)
    grid = np.linspace(0.01, 15, 300)
    evidence = [logsumexp(exact.log_priors(len(objects), alpha) + likelihoods) for alpha in grid]
    expected = np.average(grid, weights=np.exp(evidence) * gamma.pdf(grid, 3, scale=1 / 1.5))
    assert_mean(run_chains(objects, MixtureMoves(alpha_prior=(3.0, 1.5)), 10_000)[1], expected, within=0.1)


@slow
@pytest.mark.parametrize(("ones", "zeros", "inverse_temperature"), [(30, 1, 1.0), (30, 1, 0.3), (0, 0, 1.0)])
def test_inferred_pseudo_counts_have_their_exact_posterior_means(ones, zeros, inverse_temperature):
    def integral(power):
        def density(a, b):
            return (
                a**power
                * a
                * b
                * np.exp(-2 * (a + b) + inverse_temperature * (betaln(a + ones, b + zeros) - betaln(a, b)))
            )

        return quad(lambda a: quad(lambda b: density(a, b), 0, 20)[0], 0, 20)[0]

    objects = table(np.tile([[1.0]] * ones + [[0.0]] * zeros + [[np.nan]], 4000), (Column("lit"),) * 4000)
    columns, labels = MODEL.column_priors(objects), np.zeros((1, len(objects)), np.int64)
    moves, stream = (
        MixtureMoves(inverse_temperature, gibbs=False, beta_prior=(2.0, 2.0)),
        new_stream(np.random.default_rng(0)),
    )
    for _ in range(40):
        sweep_partitions(columns, objects.values, labels, np.ones(1), moves, stream, np.zeros(2, np.int64))
    assert_mean(columns.prior[2::3], integral(1) / integral(0), within=0.1)
    assert columns.prior[::3] == pytest.approx(columns.prior[1::3] + columns.prior[2::3])


@slow
@each_move
def test_geweke(moves):
    """Moves alternate with fresh data, from a draw of the prior, which must then be kept."""
    rng, moves = np.random.default_rng(0), moves._replace(alpha_prior=(2.0, 1.0), beta_prior=(2.0, 3.0))
    stream, ends = new_stream(rng), []
    for _ in range(2000):
        alphas, columns = rng.gamma(2.0, 1.0, 1), MODEL.column_priors(MIXED)
        for first, stop in zip(columns.start[:2], columns.start[1:3], strict=True):
            columns.prior[first + 1 : stop] = rng.gamma(2.0, 1 / 3, stop - first - 1)
            columns.prior[first] = columns.prior[first + 1 : stop].sum()
        labels = simulate_partition(5, alphas[0], rng)[None]
        for _ in range(5):
            values = simulate_rows(columns, [labels[0]] * 3, rng)
            sweep_partitions(columns, values, labels, alphas, moves, stream, np.zeros(2, np.int64))
        ends.append((alphas[0], columns.prior[1], columns.prior[5], labels.max() + 1))
    alphas, binary, categorical, clusters = np.transpose(ends)
    assert_gamma(alphas, 2, 1)
    assert_gamma(np.concatenate([binary, categorical]), 2, 3)
    assert_mean(clusters - (alphas[:, None] / (alphas[:, None] + np.arange(5))).sum(axis=1), 0, within=0.15)


@slow
def test_seating_in_turn_weighs_a_partition_by_target_over_proposal():
    columns, stream, order = MODEL.column_priors(MIXED), new_stream(np.random.default_rng(0)), np.array([2, 0, 3, 1])
    drawn = np.full((20_000, 4), -1)
    for labels in drawn:
        seat_in_turn(columns, MIXED.values, order, labels, MODEL.alpha, 0.7, stream)
    weights = [seat_in_turn(columns, MIXED.values, order, np.array(z), MODEL.alpha, 0.7, stream) for z in partitions(4)]
    proposal = np.exp(exact.log_joints(MODEL, MIXED, 0.7) - weights)
    assert proposal.sum() == pytest.approx(1)
    assert_counts(count_partitions(drawn), len(drawn), proposal)


@slow
@pytest.mark.parametrize("init", ["empty", "prior", "search", {"objects": np.array([7, 7, -1, 3])}], ids=str)
def test_an_annealed_chain_gives_the_exact_posterior_from_any_start(init):
    settings, anneal = MCMC(5100, 100, init=init), Anneal("geometric", 10)
    found = infer(MODEL, MIXED, settings, anneal=anneal, feature_draws=500)
    labels = [draw["objects"] for draw in found.partition_draws]
    assert_counts(count_partitions(labels), 500, exact.posterior(MODEL, MIXED))
    assert found.best_log_joint == pytest.approx(exact.log_joints(MODEL, MIXED).max())
    assert found.moves["split_merge"][0] == 2 * 5000


@slow
def test_a_hot_sweep_ignores_the_data():
    objects = table([[1] * 40, [1] * 40, [0] * 40], (Column("lit"),) * 40)
    kernel, rng = MODEL.infer(objects, Inference(Gibbs())).kernel, np.random.default_rng(0)
    cold, hot = (kernel.run(kernel.start(rng), np.full(200, t), rng).traces["n_clusters"][20:] for t in (1.0, 1e6))
    assert set(cold) == {2} and set(hot) == {1, 2, 3}


@slow
def test_nothing_caps_the_clusters():
    found = infer(CRPMixture(alpha=1e7), table(np.full((150, 3), np.nan)), MCMC(5))
    assert found.traces["n_clusters"].max() == 150


@slow
def test_chunks_and_files_change_nothing():
    def sampler():
        model = replace(MODEL, alpha_prior=[1, 1], beta_prior=[1, 1])
        return model.infer(MIXED, Inference(Gibbs(40, split_merge_every=3), Anneal("linear", 4)))

    assert_same_posterior(finish_in_chunks(sampler, []), finish_in_chunks(sampler, [1, 0, 7, 11]))
