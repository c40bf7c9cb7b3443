"""The default sampler finds known answers from its default start. The benchmarks count how often, over more chains."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.timing import run
from benchmarks.workloads import CHUNK_MODEL, DESIGNS, MODEL, SIZES, chunked, parts_or_wholes, planted, translated
from thali.model import MCMC, Gibbs
from thali.model.features import TransformedIBP
from thali.pipeline.study import load_study


def count_found(model, problem, settings, chains):
    runs = (run(model, problem.objects, settings, seed) for seed in range(chains))
    return sum(problem.is_found(timed.posterior.best_features.owners) for timed in runs)


@pytest.mark.parametrize("size", ["S", pytest.param("M", marks=pytest.mark.slow)])
def test_planted_owners_are_found(size):
    assert count_found(MODEL, planted(*SIZES[size], np.random.default_rng(1)), MCMC(200, 100), 20) >= 19


def test_the_published_sweep_misses_them():
    assert count_found(MODEL, planted(*SIZES["S"], np.random.default_rng(1)), Gibbs(200, 100), 20) <= 10


@pytest.mark.slow
def test_translated_features_are_found():
    assert count_found(TransformedIBP(), translated(np.random.default_rng(1)), MCMC(200, 100), 20) >= 19


@pytest.mark.parametrize("init", ["search", "wholes"])
@pytest.mark.parametrize(("theta", "better"), [(0.05, 6), (0.25, 4)])
def test_chains_end_in_the_better_of_parts_and_wholes(theta, better, init):
    objects, model = parts_or_wholes(np.random.default_rng(1)), replace(MODEL, theta=theta)
    ends = [run(model, objects, MCMC(400, init=init), seed).posterior.traces["n_features"][-1] for seed in range(5)]
    assert ends.count(better) >= 4


def test_wholes_around_a_shared_base_are_found():
    objects, model = load_study("parts").conditions["correlated"].train.values, replace(MODEL, theta=0.22)
    for seed in range(10):
        owners = run(model, objects, MCMC(20), seed).posterior.best_features.owners
        assert sorted(owners.sum(1)) == [4, 4, 4, 4, 16]


@pytest.mark.parametrize(("condition", "bar_pixels"), [("unitized", [16]), ("separate", [8, 8])])
def test_bars_are_one_feature_or_two(condition, bar_pixels):
    objects = load_study("bars").conditions[condition].train.values
    found = run(TransformedIBP(0.8, 0.05, 0.99, 0.3), objects, MCMC(200)).posterior.best_features
    assert found.owners.all()
    assert found.images[:, 1:9].sum((1, 2)).tolist() == bar_pixels


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_overlapping_chunks_are_found(design):
    assert count_found(CHUNK_MODEL, chunked(design, np.random.default_rng(1)), MCMC(200), 6) >= 5


@pytest.mark.slow
def test_chains_move_between_a_base_of_its_own_and_one_that_the_strokes_share():
    objects, model = load_study("parts").conditions["correlated"].train.values, replace(MODEL, alpha=8.0, theta=0.15)
    counts = run(model, objects, MCMC(4000, passes=1)).posterior.traces["n_features"]
    assert min((counts == 6).mean(), (counts == 7).mean()) > 0.05 and np.count_nonzero(np.diff(counts == 6)) > 10
