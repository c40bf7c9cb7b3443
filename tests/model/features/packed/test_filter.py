"""The particle filter: unbiased evidence at any size, the posterior with many particles, and what it may not change."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact, reference
from tests.support.features.helpers import (
    assert_same_posterior,
    dense,
    finish,
    finish_in_chunks,
    infer,
    make_model,
    packed,
    pictures,
)
from tests.support.features.worlds import World, draw_data, draw_states
from tests.support.montecarlo import assert_law, assert_mean
from thali.model import Inference, Objects, Particle
from thali.model.features.shared.draws import join, take
from thali.model.features.shared.pixels import Pixels
from thali.model.inference.resampling import resample
from thali.model.settings import RESAMPLING

slow = pytest.mark.slow
both_models = pytest.mark.parametrize("translations", ["none", "horizontal", "horizontal mirrored"])

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}
OBJECTS = pictures("110", "011", "110", "100")
THREE = pictures("110", "111", "011")


def evidence_ratios(model, settings, replicates, expected):
    sampler, rngs = model.infer(Objects(OBJECTS), Inference(settings)), np.random.default_rng(0).spawn(replicates)
    states = [sampler.advance(sampler.init(rng), sampler.steps) for rng in rngs]
    return np.exp([state["steps/log_evidence"][-1] for state in states]) / expected


@both_models
@pytest.mark.parametrize(
    ("settings", "replicates"),
    [
        (Particle(100, refresh=0, resample_below=0), 40),
        (Particle(20, revise=True, resample_below=1, shuffle=True), 50),
        pytest.param(Particle(1), 800, marks=slow),
        pytest.param(Particle(1, refresh=2, revise=True, shuffle=True), 600, marks=slow),
        *(pytest.param(Particle(3, scheme, resample_below=1, refresh=0), 400, marks=slow) for scheme in RESAMPLING),
    ],
)
def test_the_evidence_is_unbiased(translations, settings, replicates):
    model = make_model(translations, **SETTINGS)
    assert_mean(evidence_ratios(model, settings, replicates, exact.evidence(model, OBJECTS)), 1, within=0.6)


@pytest.mark.parametrize("translations", ["none", "both turned"])
def test_the_evidence_is_unbiased_with_missing_cells(translations):
    values = np.array([[1, 1, 0, -1], [-1, 1, 0, 1], [-1, -1, -1, -1], [1, 0, 1, 0]])
    model = make_model(translations, (2, 2), **SETTINGS)
    objects = Objects(np.where(values < 0, np.nan, values).reshape(4, 2, 2))
    sampler = model.infer(objects, Inference(Particle(30), draws=0, feature_draws=0))
    found = np.exp([finish(sampler, seed).estimates["log_evidence"] for seed in range(40)])
    assert_mean(found / exact.evidence(model, Pixels(values, (2, 2))), 1, within=0.4)


@pytest.mark.parametrize("translations", ["none", "horizontal"])
def test_no_weight_is_far_above_the_objects_probability_where_features_are_rivals(translations):
    """Any of four features would explain the object. Choosing each by its own gain would give rare, huge weights."""
    image, parameters = pictures("11100"), (1.0, 0.01, 0.9, 0.3)
    state = reference.State(np.tile([0, -1], (4, 1)), np.repeat(image, 4, 0), translations, *parameters)
    model = make_model(translations, **dict(zip(SETTINGS, parameters, strict=True)))
    kernel = model.infer(Objects(np.repeat(image, 3, 0)), Inference(Particle())).kernel
    log_weights = kernel.extend(packed(state, 20_000)._asdict(), np.arange(3), np.random.default_rng(0))[1]
    ratios = np.exp(log_weights - reference.log_predictive(state, image[0]))
    assert_mean(ratios, 1, within=0.01)
    assert ratios.max() < 2


@cache
def draws_given_two(translations):
    """Prior draws whose simulated data are the first two objects are exact draws from their posterior."""
    world, rng, kept = World((2, 1, 3), translations, tuple(SETTINGS.values())), np.random.default_rng(1), []
    for _ in range(10):
        states = draw_states(world, 400_000, rng)
        kept.append(take(states, np.flatnonzero((draw_data(world, states, rng)[0] == THREE[:2, 0]).all((1, 2)))))
    return join(kept)


@both_models
@pytest.mark.parametrize("revise", [False, True])
def test_one_step_takes_the_exact_posterior_to_the_next(translations, revise):
    model, objects, rng = make_model(translations, **SETTINGS), THREE, np.random.default_rng(0)
    kernel = model.infer(Objects(objects), Inference(Particle(revise=revise))).kernel
    extended, log_weights = kernel.extend(draws_given_two(translations)._asdict(), np.arange(3), rng)
    counts = np.diff(kernel.refresh(extended, np.arange(3), rng)["starts"])
    weights, law = (
        np.exp(log_weights) / exact.predictive(model, objects[:2], objects[2]),
        exact.law_of_k(model, objects),
    )
    assert_mean(weights, 1, "the weight", within=0.1)
    assert_mean(weights * (counts - law @ np.arange(len(law))), 0, "K", within=0.15)
    for k in range(1, 6):
        assert_mean(weights * (counts == k), law[k], f"P(K = {k})")


@slow
@both_models
@pytest.mark.parametrize("name", SETTINGS)
def test_the_evidence_and_posterior_mean_of_an_inferred_parameter(translations, name):
    model = make_model(translations, **SETTINGS, **{f"{name}_prior": [3, 3]})
    objects = OBJECTS[:3]
    evidence, mean = exact.integrate_out(model, objects, name)
    runs = [infer(model, objects, Particle(300), seed, draws=0, feature_draws=0) for seed in range(25)]
    ratios = np.exp([run.estimates["log_evidence"] for run in runs]) / evidence
    assert_mean(ratios, 1, "the evidence", within=0.3)
    assert_mean(ratios * [run.traces[name].mean() - mean for run in runs], 0, name, within=0.15)


@both_models
@pytest.mark.parametrize(
    "settings", [Particle(200), pytest.param(Particle(200, resample_below=0, revise=True), marks=slow)]
)
def test_many_particles_give_the_exact_posterior_and_predictive(translations, settings):
    """Times its evidence, a filter's estimate of a posterior mean has no bias."""
    model, objects, items = make_model(translations, **SETTINGS), OBJECTS[:3], OBJECTS[3:]
    runs = [infer(model, objects, settings, seed, feature_draws=0) for seed in range(25)]
    ratios = np.exp([run.estimates["log_evidence"] for run in runs]) / exact.evidence(model, objects)
    mean_k = exact.law_of_k(model, objects) @ np.arange(30)
    assert_mean(ratios * [run.traces["n_features"].mean() - mean_k for run in runs], 0, "K", within=0.4)
    rng = np.random.default_rng(0)
    found = [np.exp(model.predict(Objects(objects), run.draws, Objects(items), True, rng)[0]).mean() for run in runs]
    assert_mean(ratios * (np.array(found) / exact.predictive(model, objects, items[0]) - 1), 0, within=0.35)


@both_models
def test_a_flat_likelihood_gives_the_prior(translations):
    model = make_model(translations, alpha=2.0, epsilon=0.5, lam=1e-12)
    posterior = infer(model, OBJECTS, Particle(1000))
    assert posterior.estimates["log_evidence"] == pytest.approx(OBJECTS.size * np.log(0.5), abs=0.01)
    assert posterior.steps["ess"] == pytest.approx(1000, rel=0.02)
    assert_law(posterior.traces["n_features"].astype(int), poisson.pmf(range(40), 2.0 * 25 / 12))


def test_the_first_objects_weight_is_exact_whatever_its_size():
    model, objects = make_model("none", **SETTINGS), np.random.default_rng(0).integers(2, size=(1, 9, 15))
    nothing = reference.State(np.zeros((0, 0), int), np.zeros((0, 9, 15)), "none", *SETTINGS.values())
    found = infer(model, objects, Particle(1)).estimates["log_evidence"]
    assert found == pytest.approx(reference.log_predictive(nothing, objects[0]))


def rows_of_z(model, objects, settings):
    """After each object, the owners in the best particle."""
    sampler = model.infer(Objects(objects), Inference(settings))
    state = sampler.init(np.random.default_rng(0))
    for _ in objects:
        state = sampler.advance(state, 1)
        yield sampler.collect(state).best_features.owners


@both_models
@pytest.mark.parametrize("revise", [False, True])
def test_earlier_rows_change_only_on_request(translations, revise):
    model = make_model(translations, **SETTINGS | {"alpha": 4.0})
    history = list(rows_of_z(model, np.tile(OBJECTS, (3, 1, 1)), Particle(1, refresh=3, revise=revise)))

    def first_rows(owners, n):
        return sorted(tuple(row) for row in owners[:, :n] if row.any())

    kept = [first_rows(owners, n) == first_rows(history[-1], n) for n, owners in enumerate(history, 1)]
    assert all(kept) != revise


def test_a_shuffled_filter_reports_owners_in_input_order():
    objects = np.zeros((6, 6, 10), np.uint8)
    objects[:2, :3] = objects[2:, 3:] = 1
    model = make_model("none", alpha=0.5, theta=0.5, lam=0.999, epsilon=0.001)
    runs = [infer(model, objects, Particle(20, shuffle=True), seed) for seed in range(8)]
    assert len({tuple(run.steps["object"]) for run in runs}) > 1
    for run in runs:
        assert sorted(run.steps["object"]) == list(range(6))
        assert np.mean((np.tensordot(run.best_features.owners.T, run.best_features.images, 1) > 0) == objects) > 0.95
    assert infer(model, objects, Particle(2)).steps["object"].tolist() == list(range(6))


@pytest.mark.parametrize("threshold", [0, 0.6, 1])
def test_it_resamples_when_the_ess_is_low(threshold):
    steps = infer(make_model("none"), np.tile(OBJECTS, (2, 1, 1)), Particle(50, resample_below=threshold)).steps
    assert np.array_equal(steps["resampled"], steps["ess"] < 50 * threshold)
    assert ((steps["ess"] > 1 - 1e-9) & (steps["ess"] < 50 + 1e-9)).all()


@both_models
def test_the_best_particle_has_the_log_joint_reported(translations):
    posterior = infer(make_model(translations, **SETTINGS), OBJECTS, Particle(20, resample_below=1))
    joints = [reference.log_joint(dense(draw, (1, 3), translations), OBJECTS) for draw in posterior.draws]
    assert max(joints) == pytest.approx(posterior.best_log_joint)


@both_models
def test_chunks_and_files_change_nothing(translations):
    def sampler():
        model = make_model(translations, **SETTINGS, theta_prior=[2, 2])
        return model.infer(Objects(OBJECTS), Inference(Particle(260, shuffle=True)))

    assert_same_posterior(finish_in_chunks(sampler, []), finish_in_chunks(sampler, [1, 0, 2]))


def test_filters_started_from_one_generator_differ():
    sampler, rng = make_model("none").infer(Objects(OBJECTS), Inference(Particle(20))), np.random.default_rng(0)
    first, second = (sampler.collect(sampler.advance(sampler.init(rng), sampler.steps)) for _ in range(2))
    assert first.estimates != second.estimates


def test_collecting_on_the_way_changes_nothing():
    model, settings = make_model("none", **SETTINGS), Particle(10)
    *_, last = rows_of_z(model, OBJECTS, settings)
    assert np.array_equal(last, infer(model, OBJECTS, settings).best_features.owners)


@pytest.mark.parametrize("scheme", RESAMPLING)
@pytest.mark.parametrize("count", [1, 7])
def test_resampling_copies_each_particle_in_proportion_to_its_weight(scheme, count):
    weights, rng = np.array([0, 0.45, 0.05, 0, 0.3, 0.2, 0]), np.random.default_rng(0)
    copies = np.array([np.bincount(resample(scheme, weights, count, rng), minlength=7) for _ in range(1500)])
    assert (copies.sum(1) == count).all()
    for found, weight in zip(copies.T, weights, strict=True):
        assert_mean(found, count * weight)
    if scheme in ("systematic", "residual"):
        assert (copies >= np.floor(count * weights)).all()
