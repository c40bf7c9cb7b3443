"""The general engine through the model protocol: predictions, densities, starts, and images of real size."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import poisson

from benchmarks.workloads import parts_or_wholes
from tests.support.features import exact
from tests.support.features.general import CASES, draw_states, only, pixels
from tests.support.features.helpers import (
    OBJECTS,
    assert_same_posterior,
    assert_sound,
    finish,
    finish_in_chunks,
    infer,
)
from tests.support.montecarlo import assert_mean
from tests.support.squares import SQUARES, square
from thali.model import MCMC, Gibbs, Inference, Objects, Particle
from thali.model.features import IBP, TransformedIBP
from thali.model.features.engines import make_sampler
from thali.model.features.general.engine import GeneralEngine
from thali.model.features.general.likelihood import reset_noise, score_placements
from thali.model.features.general.loading import load
from thali.model.features.general.owners import score_collapsed
from thali.model.features.general.predict import predict, predict_items
from thali.model.features.general.state import encode, growing_state, place
from thali.model.features.shared.bits import pack, unpack
from thali.model.features.shared.draws import featureless, single, take
from thali.model.features.shared.pixels import MISSING, Pixels, log_entries
from thali.model.features.shared.simulate import DenseDraw, chances_on
from thali.model.features.shared.starts import NAMED_STARTS
from thali.model.jit.decorators import entry
from thali.model.jit.random import new_stream
from thali.model.jit.struct_ref import by_reference

pytestmark = pytest.mark.slow
parts = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def exact_predictive(case):
    both = case.objects._replace(values=np.vstack([case.objects.values, case.item.values]))
    return exact.evidence(case.model, both) / exact.evidence(case.model, case.objects)


@parts
@pytest.mark.parametrize("width", [2, 64])
def test_predictions_with_new_features_are_exact_on_average(case, width):
    """With a beam of two, nearly every step is thinned."""
    spec, rng = case.model.spec(), np.random.default_rng(0)
    empty = featureless(np.tile(spec.values, (3000 if width == 2 else 800, 1)), 3, 1)
    schedule = only(owners=True, singletons=True, placements=True, images=True)
    draws = GeneralEngine(spec, case.objects).sweep(new_stream(rng), schedule, empty, np.ones(40)).last
    engine = GeneralEngine(spec, case.objects._replace(values=np.zeros((4, case.item.values.size), np.int8)))
    found = engine.growing.call(
        lambda state, stream: predict_items(state, stream, draws, encode(case.item.values), True, width),
        new_stream(rng),
    )
    assert_mean(np.exp(found[:, 0, 0]), exact_predictive(case), "P(item)", within=0.2 * exact_predictive(case))


@parts
def test_predictions_of_all_items_sum_to_one(case):
    spec, rng = case.model.spec(), np.random.default_rng(0)
    states = draw_states(case, 60, rng)
    draws = [take(states, np.array([p]))._asdict() for p in range(60)]
    items = case.item._replace(values=np.array(list(itertools.product((0, 1), repeat=case.item.values.size))))
    old = predict(spec, draws, items, False, rng)
    exactly = (old.error == 0).all(1)
    assert exactly.sum() > 30
    assert np.exp(old.log_probability[exactly]).sum(1) == pytest.approx(1)
    assert_mean(np.exp(predict(spec, draws, items, True, rng).log_probability).sum(1), 1, within=0.02)


@parts
@pytest.mark.parametrize("settings", [Particle(2, refresh=0), Particle(30, revise=True, shuffle=True)])
def test_a_filters_evidence_and_posterior_are_exact_on_average(case, settings):
    sampler = make_sampler(case.model.spec(), case.objects, Inference(settings, draws=0, feature_draws=0))
    runs = [finish(sampler, seed) for seed in range(1500 // settings.particles)]
    ratios = np.exp([run.estimates["log_evidence"] for run in runs]) / exact.evidence(case.model, case.objects)
    mean = exact.law_of_k(case.model, case.objects) @ np.arange(30)
    assert_mean(ratios, 1, "the evidence", within=0.4)
    assert_mean(ratios * [run.traces["n_features"].mean() - mean for run in runs], 0, "K", within=0.5)


def test_a_filters_weight_makes_up_for_the_numbers_of_new_features_that_it_skips():
    """Under a flat likelihood the weight is a sum of Poisson terms, whose tail is long where α is large."""
    model = TransformedIBP(alpha=10.0, epsilon=0.5, lam=1e-12, translations="none", scales=[1, 2])
    kernel = model.infer(Objects(np.ones((1, 1, 1))), Inference(Particle())).kernel
    rng = np.random.default_rng(0)
    log_weights = kernel.extend(kernel.start(400, rng), np.arange(1), rng)[1]
    assert_mean(np.exp(log_weights) / 0.5, 1, "the weight", within=0.005)


@entry
def score_all(state, draw, collapsed, exactly):
    state = by_reference(state)
    load(state, draw, 0)
    reset_noise(state)
    place(state, 0, 0, -1)
    if collapsed:
        score_collapsed(state, state.likelihood, 0, 0, len(state.sources), exactly)
    else:
        score_placements(state, state.likelihood, 0, 0, 0, len(state.sources))
    return state.scores[:-1].copy()


@pytest.mark.parametrize("edges", ["wrap", "clip"])
@pytest.mark.parametrize("translations", ["both", "horizontal", "vertical"])
@pytest.mark.parametrize("shape", [(1, 1), (4, 5), (7, 2)])
def test_all_shifts_at_once_score_as_each_does_by_itself(edges, translations, shape):
    warps = {"rotations": [0, 30, 180], "scales": ["1/2", 2], "mirror": "up_down"}
    spec, rng = (
        TransformedIBP(lam=0.6, translations=translations, edges=edges, **warps).spec(),
        np.random.default_rng(0),
    )
    values, images = rng.integers(-1, 2, (1, shape[0] * shape[1] + 3)), rng.random((3, shape[0] * shape[1] + 3)) < 0.5
    draw, state = (
        single(np.zeros((3, 1)), pack(images), spec.values[None]),
        growing_state(spec, Pixels(values, shape)).state,
    )
    log_off = np.log(0.99 * 0.4 ** np.add.outer([0, 1], images[1:].sum(0)))
    gains = np.diff(np.select([values == 1, values == 0], [np.log(-np.expm1(log_off)), log_off]), axis=0)[0]
    fields = np.array([np.bincount(sources, gains, len(gains) + 1)[:-1] for sources in state.sources])
    assert score_all(state, draw, False, True) == pytest.approx(fields @ images[0], abs=1e-9)
    state.pixel_means[:] = means = rng.choice(rng.random(80), len(gains))
    expected = np.log1p(means * np.expm1(fields)).sum(1)
    assert score_all(state, draw, True, True) == pytest.approx(expected, abs=1e-9)
    assert np.isfinite(score_all(state, draw, True, False)).all()


def test_the_error_of_a_prediction_is_its_spread():
    rng, model = np.random.default_rng(0), TransformedIBP(translations="none", rotations=[0, 90], coupling=0.3)
    images, item = rng.random((8, 16)) < 0.25, pixels((4, 4), "0110111101100010")
    draw = single(rng.integers(2, size=(8, 2)) * [1, 0] - [0, 1], pack(images), model.spec().values[None])
    found = predict(model.spec(), [draw._asdict()] * 100, item, True, rng)
    assert 0.5 < np.sqrt((found.error**2).mean()) / found.log_probability.std() < 2


def test_both_engines_predict_alike():
    model, rng = TransformedIBP(theta=0.2, concentration=0.5), np.random.default_rng(0)
    objects, items = model.simulate((3, 3, 4), rng), Objects(rng.integers(2, size=(2, 3, 4), dtype=np.uint8))
    draws = infer(model, objects.values, Gibbs(sweeps=200), draws=150).draws
    packed = model.predict(objects, draws, items, True, rng).log_probability
    general = predict(model.spec(), draws, Pixels(items.values.reshape(2, 12), (3, 4)), True, rng).log_probability
    assert_mean(np.exp(general - packed).ravel(), 1, "the ratio", within=0.25)


@parts
def test_the_log_joint(case):
    spec, states = case.model.spec(), draw_states(case, 20, np.random.default_rng(0))
    (n, n_pixels), shape = case.objects.values.shape, case.objects.shape
    found = GeneralEngine(spec, case.objects).sweep(np.ones(4, np.uint64), only(), states, np.ones(1)).traces
    rates = case.model.alpha * exact.owner_rates(n, *spec.ibp_prior).astype(float)
    weights, bounds = (
        exact.image_prior(shape, n_pixels, case.model.theta, spec.coupling)[1],
        spec.transformations.bounds(shape),
    )
    for p in range(20):
        state = take(states, np.array([p]))
        dense, owned = (
            DenseDraw(state.parameters[0], state.placement, unpack(state.images, n_pixels)),
            state.placement >= 0,
        )
        types = np.searchsorted(bounds, state.placement.max(1), "right") - 1
        each = rates[owned.sum(1)] * weights[dense.images @ 2 ** np.arange(n_pixels)[::-1]] / weights.sum()
        each *= spec.transformations.type_chances[types] / np.diff(bounds)[types] ** owned.sum(1)
        copies = sum(math.lgamma(count + 1) for count in np.bincount(owned @ 2 ** np.arange(n)))
        log_likelihood = log_entries(case.objects.values, chances_on(spec, shape, dense)).sum()
        assert found[p, 0, 1] == pytest.approx(np.log(each).sum() - rates @ [0, 3, 3, 1] - copies + log_likelihood)


def test_a_held_out_entry_has_its_exact_probability():
    model, table = replace(CASES["contiguity"].model, coupling=0.0), pixels((1, 3), "110", "1?1", "011")
    train = Objects(np.where(table.values == MISSING, np.nan, table.values), kind="table")
    test = Objects(np.array([[np.nan, 1, np.nan]]), kind="table", extends=np.array([1]))
    runs = [finish(model.infer(train, Inference(Gibbs(sweeps=300), draws=30, feature_draws=0)), s) for s in range(40)]
    found = [model.predict(train, run.draws, test, True, np.random.default_rng(0)).log_probability for run in runs]
    expected = exact.evidence(model, pixels((1, 3), "110", "111", "011")) / exact.evidence(model, table)
    assert_mean(np.exp(found).mean((1, 2)), expected, within=0.08)


@pytest.mark.parametrize("init", [*NAMED_STARTS, {"Z": np.ones((3, 1)), "Y": np.ones((1, 3))}])
def test_chunks_do_not_change_a_chain(init):
    case = CASES["types"]

    def sampler():
        return make_sampler(case.model.spec(), case.objects, Inference(MCMC(sweeps=30, init=init), draws=3))

    whole = finish(sampler())
    assert_same_posterior(whole, finish_in_chunks(sampler, [1, 7, 11]))
    assert (whole.traces["n_rotating"] + whole.traces["n_scaling"] == whole.traces["n_features"]).all()


@pytest.mark.parametrize("coupling", [0.0, 5.0])
@pytest.mark.parametrize(
    "extreme", [{name: value} for name in ("alpha", "epsilon", "lam", "theta") for value in (1e-12, 1 - 1e-12)], ids=str
)
def test_extreme_parameters_and_degenerate_data(extreme, coupling):
    model = TransformedIBP(edges="clip", rotations=[45], scales=[0.1, 10], coupling=coupling, **extreme)
    for objects in (OBJECTS, np.ones((1, 1, 1), np.uint8), np.zeros((2, 2, 2), np.uint8)):
        assert_sound(model, objects, MCMC(4))


def test_more_features_than_the_first_capacity():
    model = replace(CASES["contiguity"].model, alpha=40.0, lam=1e-9)
    runs = [infer(model, np.ones((1, 2, 2), np.uint8), Gibbs(sweeps=2), seed, draws=1) for seed in range(60)]
    assert_mean([run.traces["n_features"][-1] for run in runs], 40, "K", within=8)


def test_births_keep_the_prior_on_images_too_large_to_enumerate():
    """An error of δ in the log normaliser would multiply the mean number of features by exp(−δ)."""
    spec = IBP(alpha=1.5, theta=0.45, coupling=0.6).spec()
    engine = GeneralEngine(spec, Pixels(np.full((1, 400), MISSING, np.int8), (20, 20)))
    schedule, empty = only({"birth_death": 4}, images=True), featureless(np.tile(spec.values, (30, 1)), 1, 7)
    counts = engine.sweep(new_stream(np.random.default_rng(0)), schedule, empty, np.ones(400)).traces[:, 100:, 0]
    assert_mean(counts.mean(1), 1.5, "K", within=0.4)
    assert_mean((counts == 0).mean(1), poisson.pmf(0, 1.5), "P(K = 0)")


@pytest.mark.parametrize(("theta", "features"), [(0.05, 6), (0.25, 4)])
def test_the_search_finds_the_better_mode_despite_missing_entries(theta, features):
    rng = np.random.default_rng(0)
    values = parts_or_wholes(rng).reshape(16, -1).astype(np.int8)
    values[rng.random(values.shape) < 0.1] = MISSING
    sampler = make_sampler(IBP(theta=theta).spec(), Pixels(values, (38, 38)), Inference(MCMC(sweeps=10)))
    assert np.median(finish(sampler).traces["n_features"]) == features


@pytest.mark.parametrize(("condition", "learned"), [("rotation", "n_rotating"), ("size", "n_scaling")])
def test_one_square_and_its_type_are_learned(condition, learned):
    scales = ["2/3", 1, "4/3", "16/9"]
    model = TransformedIBP(theta=0.5, coupling=1.0, translations="none", rotations="published", scales=scales)
    objects = np.array([square(*shape) for shape in SQUARES[condition]])
    for seed in range(3):
        found = infer(model, objects, MCMC(sweeps=30), seed, draws=2)
        assert np.median(found.traces["n_features"]) == np.median(found.traces[learned]) == 1
        assert (found.best_features.images[0] != objects[0]).sum() < 8
    items = Objects(np.array([square(18, 45), square(32, 0)]))
    log_probability = model.predict(Objects(objects), found.draws, items, True, np.random.default_rng(0))[0]
    turned, enlarged = logsumexp(log_probability, 0)
    assert turned > enlarged + 50 if condition == "rotation" else enlarged > turned + 50


def test_mostly_hidden_features_come_and_go_under_the_contiguity_prior():
    """A few visible pixels must decide all the others in a proposal, or chains will agree on too few features."""
    model = TransformedIBP(
        alpha=2, epsilon=0.01, lam=0.99, theta=0.5, translations="none", rotations="published", scales="published"
    )
    objects = np.array([square(*shape) for shape in SQUARES["rotation"]])
    found = infer(replace(model, coupling=1.0), objects, MCMC(1500, passes=1))
    assert found.moves["birth"][1] >= 2 and found.moves["death"][1] >= 2
