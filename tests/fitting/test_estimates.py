"""Posteriors against exact answers, and intervals against simulated truths."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp, ndtr, ndtri
from scipy.stats import beta, binom, norm

from tests.fitting.worlds import CHOICE, CONTINUOUS, answered, asked, forecasts, items, responder, simulated, trials
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.emulator import Emulator
from thali.analysis.fitting.estimates import estimate_group, estimate_people
from thali.analysis.fitting.importance import Sample, effective, normalised
from thali.analysis.fitting.pooling import pool
from thali.analysis.fitting.results import people_table
from thali.analysis.fitting.surface import spread_points

LEVEL = {"intercept": Bounds(-5, 5), "slope": 0.0, "noise": 1.0, "lapse": 0.0}


def z_of(unit):
    return ndtri(np.clip(unit, 1e-15, 1 - 1e-15))


def plausible(covered, chance=0.95):
    low, high = binom.interval(0.999, len(covered), chance)
    return low <= np.sum(covered) <= high


def test_a_narrow_tilted_posterior_and_its_evidence():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    errors, observed = np.array([0.01, 0.03, 0.1, 1, 10]), np.array([1, -1, 0.5, 0, 2])
    sample = Sample(lambda unit: norm.logpdf(observed, z_of(unit) @ rotation, errors).sum(1), 5, rng).adapt(1500, 40)
    weights, turned = normalised(sample.log_weights()), sample.z @ rotation
    mean, sd = observed / (1 + errors**2), errors / np.sqrt(1 + errors**2)
    error = 4 / np.sqrt(effective(weights))
    assert error < 0.11 and (abs(weights @ turned - mean) < error * sd).all()
    assert np.sqrt(weights @ (turned - mean) ** 2) == pytest.approx(sd, rel=error)
    evidence = norm.logpdf(observed, 0, np.sqrt(1 + errors**2)).sum()
    assert logsumexp(sample.log_weights()) == pytest.approx(evidence, abs=error)


def test_two_modes_keep_their_shares():
    def log_likelihood(unit):
        return np.logaddexp(
            *(np.log(share) + norm.logpdf(unit, at, 0.03).sum(1) for share, at in [(0.3, 0.2), (0.7, 0.7)])
        )

    sample = Sample(log_likelihood, 2, np.random.default_rng(0)).adapt(1000, 30)
    assert normalised(sample.log_weights()) @ (ndtr(sample.z[:, 0]) < 0.45) == pytest.approx(0.3, abs=0.05)


def test_an_interval_is_that_of_the_beta_posterior():
    """Where the model is sure of level 1, the lapse rate is twice the chance of a 0."""
    responses = asked(trials(100), 1, CHOICE, 1.0 * (np.arange(100) >= 12))
    model = responder(responses, forecasts(np.full(100, 15.0)), gamma=1.0, lapse=Bounds(0, 1))
    (found,), _ = estimate_people(model, responses, np.random.default_rng(0))
    row = found.table.iloc[0]
    assert [row.estimate, row.low, row.high] == pytest.approx(2 * beta.ppf([0.5, 0.025, 0.975], 13, 89), abs=0.025)
    assert row.maximum_likelihood == pytest.approx(0.24, abs=1e-3) and row.verdict == "determined"
    assert found.log_likelihood == pytest.approx(12 * np.log(0.12) + 88 * np.log(0.88), abs=1e-3)


def test_verdicts():
    responses = asked(items(30, "function"), 1, CONTINUOUS, np.random.default_rng(0).normal(7, 1, 30))
    model = responder(responses, np.zeros(30), **(LEVEL | {"slope": Bounds(0, 1)}))
    (found,), _ = estimate_people(model, responses, np.random.default_rng(0))
    assert found.table["verdict"].tolist() == ["on bound", "undetermined"]


def test_pooling_matches_the_normal_hierarchy():
    rng, error = np.random.default_rng(0), 0.3
    observed = rng.normal(0.6, np.hypot(0.4, error), 60)
    samples = [Sample(lambda u, y=y: norm.logpdf(y, z_of(u[:, 0]), error), 2, rng).adapt(400, 20) for y in observed]
    population = pool(samples, 250)
    spread = np.sqrt(observed.var() - error**2)
    assert population.centre[0] == pytest.approx(observed.mean(), abs=0.03)
    assert population.spread[0] == pytest.approx(spread, rel=0.1)
    assert np.sqrt(population.covariance[0, 0]) == pytest.approx(observed.std() / np.sqrt(60), rel=0.2)
    shrunk = observed.mean() + (observed - observed.mean()) * spread**2 / observed.var()
    assert [population.weights(sample) @ sample.z[:, 0] for sample in samples] == pytest.approx(shrunk, abs=0.07)
    # The data say nothing of the second parameter, and neither may the population.
    assert population.spread[1] > 0.9 and population.covariance[1, 1] > 0.25


def test_the_emulator_interpolates_exact_signals_and_smooths_noisy_ones():
    rng = np.random.default_rng(0)
    points, between, phases = spread_points(32, 2, rng), 0.1 + 0.8 * rng.random((50, 2)), rng.random((40, 1, 1)) * 6

    def signals(unit):
        return np.sin(phases + 3 * unit[:, 0]) + 0.3 * unit[:, 1]

    exact = Emulator.fit(points, signals(points), exact=True)
    assert exact.signals @ exact.weights(between) == pytest.approx(signals(between), abs=0.005)
    noisy = Emulator.fit(points, signals(points) + rng.normal(0, 0.2, (40, 1, 32)))
    assert (noisy.signals @ noisy.weights(between) - signals(between)).std() < 0.1
    assert noisy.error() * noisy.signals.std() == pytest.approx(0.2, rel=0.25)


@pytest.mark.slow
def test_intervals_cover_truths_drawn_from_the_prior():
    rng, people = np.random.default_rng(0), 150
    first, second = rng.normal(0, 2, (2, 120))
    blank = asked(trials(120), people, CHOICE)
    rule = {"gamma": Bounds(0.3, 3, log=True), "lapse": Bounds(0, 0.3)}
    model = responder(blank, lambda x: forecasts(np.cos(x) * first + np.sin(x) * second), Bounds(0, 2), **rule)
    truths = rng.random((people, 3))
    responses = simulated(model, blank, truths, rng)
    table = people_table(responses, estimate_people(model, responses, rng)[0])
    for (key, bounds), unit in zip(model.candidate.parameters.items(), truths.T, strict=True):
        own, true = table[table["parameter"] == key], bounds.values(unit)
        assert plausible((own["low"] <= true) & (true <= own["high"]))
        assert plausible(own["estimate"] < true, 0.5)
        assert ((own["pooled_low"] <= true) & (true <= own["pooled_high"])).mean() > 0.88


@pytest.mark.slow
def test_the_groups_interval_allows_for_people_who_differ():
    rng, blank = np.random.default_rng(0), asked(items(20, "function"), 20, CONTINUOUS)
    model, covered = responder(blank, np.zeros(20), **LEVEL), []
    for _ in range(200):
        responses = answered(blank, rng.normal(np.repeat(rng.normal(1, 0.8, 20), 20)))
        row = estimate_group(model, responses, None, rng).table.iloc[0]
        covered.append(row.low <= 1 <= row.high)
    assert plausible(covered)


@pytest.mark.slow
def test_intervals_allow_for_noisy_simulations():
    """The data alone would fix the parameter far more finely than the simulations can."""
    rng, slopes = np.random.default_rng(0), np.linspace(-2, 2, 8)
    blank, covered, shares = asked(items(8, "function"), 1, CONTINUOUS), [], []
    for true in rng.uniform(0.2, 0.8, 60):
        responses = answered(blank, rng.normal(true * slopes, 0.005))
        rule = {"intercept": 0.0, "slope": 1.0, "noise": 0.005, "lapse": 0.0}
        model = responder(responses, lambda x: rng.normal(x * slopes, 0.1), Bounds(0, 1), 16, exact=False, **rule)
        row = estimate_people(model, responses, rng)[0][0].table.iloc[0]
        covered.append(row.low <= true <= row.high)
        shares.append(row.simulation_share)
    assert np.mean(covered) > 0.8 and np.median(shares) > 0.9


def test_a_whole_number_is_never_taken_between_its_values():
    rng, odds = np.random.default_rng(0), np.random.default_rng(1).normal(0, 2, (4, 200))
    responses = asked(trials(200), 1, CHOICE, 1.0 * (rng.random(200) < expit(odds[2])))
    model = responder(responses, lambda x: forecasts(odds[int(x)]), Bounds(0, 3, whole=True), 4, gamma=1.0, lapse=0.0)
    (found,), _ = estimate_people(model, responses, rng)
    assert found.table[["estimate", "low", "high", "simulation_share"]].iloc[0].tolist() == [2, 2, 2, 0]
    signs = 2 * responses.rows.response - 1
    assert found.log_likelihood == pytest.approx(np.log(expit(signs * odds[2])).sum(), abs=1e-4)
