"""The mcmc and gibbs samplers as users reach them, through Model.infer."""

import numpy as np
import pytest

from tests.support.features import exact, reference
from tests.support.features.helpers import (
    OBJECTS,
    TRANSLATIONS,
    assert_same_posterior,
    assert_sound,
    dense,
    finish,
    finish_in_chunks,
    infer,
    make_model,
    pictures,
)
from tests.support.montecarlo import assert_mean
from thali.model import MCMC, Anneal, Gibbs, Inference, Objects, Particle
from thali.model.features.shared.starts import NAMED_STARTS

both_models = pytest.mark.parametrize("translations", ["none", "both"])

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}
PRIORS = {"alpha_prior": [1, 1], "epsilon_prior": [1, 5], "lam_prior": [5, 1], "theta_prior": [1, 1]}
ITEM = pictures("10/10")


@both_models
@pytest.mark.parametrize(
    ("settings", "anneal"),
    [(MCMC(250), Anneal()), (Gibbs(600, split_merge_every=6), Anneal("geometric", 20))],
    ids=["mcmc", "annealed_gibbs"],
)
def test_chains_give_the_exact_posterior_and_predictive(translations, settings, anneal):
    model, rng = make_model(translations, **SETTINGS), np.random.default_rng(0)
    runs = [infer(model, OBJECTS, settings, seed, anneal=anneal, draws=15, feature_draws=0) for seed in range(25)]
    mean_k = exact.law_of_k(model, OBJECTS) @ np.arange(30)
    assert_mean([run.traces["n_features"].mean() for run in runs], mean_k, "K", within=0.45)
    found = [np.exp(model.predict(Objects(OBJECTS), run.draws, Objects(ITEM), True, rng)[0]).mean() for run in runs]
    assert_mean(np.array(found) / exact.predictive(model, OBJECTS, ITEM[0]), 1, "the predictive", within=0.6)


@pytest.mark.slow
@both_models
@pytest.mark.parametrize("name", SETTINGS)
def test_an_inferred_parameter_has_its_exact_posterior_mean(translations, name):
    model = make_model(translations, **SETTINGS, **{f"{name}_prior": [3, 3]})
    runs = [infer(model, OBJECTS, MCMC(600), seed, draws=0, feature_draws=0) for seed in range(30)]
    _, mean = exact.integrate_out(model, OBJECTS, name)
    assert set(runs[0].traces) == {"n_features", "log_joint", name}
    assert_mean([run.traces[name].mean() for run in runs], mean, name, within=0.12)


@both_models
@pytest.mark.parametrize("settings", [MCMC(60, 20, 3), Gibbs(60, 20, split_merge_every=7)], ids=["mcmc", "gibbs"])
def test_chunks_files_and_what_is_kept_change_no_draw(translations, settings):
    def sampler(draws=5):
        model = make_model(translations, **SETTINGS | {"alpha": 10.0}, lam_prior=[2, 2])
        return model.infer(Objects(OBJECTS), Inference(settings, Anneal("linear", 5), draws, 3))

    whole = finish(sampler())
    assert_same_posterior(whole, finish_in_chunks(sampler, [1, 18, 0, 2, 11]))
    np.testing.assert_equal(whole.traces, finish(sampler(draws=0)).traces)
    assert not np.array_equal(whole.traces["log_joint"], finish(sampler(), seed=1).traces["log_joint"])


@pytest.mark.parametrize("translations", TRANSLATIONS)
def test_traces_draws_and_features_tell_one_story(translations):
    posterior = infer(make_model(translations, **SETTINGS), OBJECTS, MCMC(25, 5), draws=20, feature_draws=20)
    states = [dense(draw, (2, 2), translations) for draw in posterior.draws]
    assert posterior.traces["log_joint"] == pytest.approx([reference.log_joint(state, OBJECTS) for state in states])
    assert posterior.best_log_joint == posterior.traces["log_joint"].max()
    for state, shown in zip(states, posterior.feature_draws, strict=True):
        as_first_owned = [
            ((row >= 0).tolist(), reference.placed(state, k, row[row >= 0][0]).tolist())
            for k, row in enumerate(state.placement)
        ]
        assert sorted(zip(shown.owners.tolist(), shown.images.tolist(), strict=True)) == sorted(as_first_owned)


def test_split_merge_is_tried_only_when_due_and_counted_after_burn_in():
    model = make_model("none", **SETTINGS)
    assert infer(model, OBJECTS, Gibbs(30)).moves == {}
    every, sixth = (infer(model, OBJECTS, Gibbs(120, 60, split_merge_every=n)).moves for n in (1, 6))
    assert set(every) == {"split", "merge"}
    assert every["split"][0] + every["merge"][0] == 6 * (sixth["split"][0] + sixth["merge"][0])


def first_draw(init, objects=OBJECTS):
    sampler = make_model("none", **SETTINGS).infer(Objects(objects), Inference(MCMC(init=init)))
    return dense(sampler.kernel.start(np.random.default_rng(0)), objects.shape[1:], "none")


def test_the_empty_and_wholes_starts():
    objects = OBJECTS[[0, 1, 0, 2]]
    assert len(first_draw("empty").images) == 0
    assert len(first_draw("wholes", objects).images) == 3
    assert np.array_equal(reference.cover(first_draw("wholes", objects)), objects)


@pytest.mark.parametrize("image_shape", [(4,), (2, 2)])
@pytest.mark.parametrize("dtype", [bool, np.uint8, float])
def test_a_start_from_arrays_drops_features_that_none_owns(image_shape, dtype):
    owners = np.array([[1, 0, 0], [1, 0, 1], [0, 0, 1]], dtype)
    state = first_draw({"Z": owners, "Y": OBJECTS.reshape(3, *image_shape).astype(dtype)})
    assert np.array_equal(state.images, OBJECTS[[0, 2]])
    assert np.array_equal(state.placement >= 0, owners.T[[0, 2]])


@both_models
@pytest.mark.parametrize("settings", [*(MCMC(10, init=init) for init in NAMED_STARTS), Gibbs(10), Particle(3)])
@pytest.mark.parametrize(
    "objects", [np.ones((1, 1, 1), int), np.zeros((3, 5, 13), bool), np.ones((66, 2, 2))], ids=["one", "blank", "full"]
)
def test_degenerate_data(translations, settings, objects):
    assert_sound(make_model(translations, **PRIORS), objects, settings)


@both_models
@pytest.mark.parametrize("settings", [MCMC(10), Particle(3, revise=True)], ids=["mcmc", "particle"])
@pytest.mark.parametrize(
    "extreme",
    [
        *({name: value} for name in ("epsilon", "lam", "theta") for value in (1e-300, 1 - 1e-16)),
        {"alpha": 1e-300},
        {"alpha": 40.0},
        {"epsilon": 1e-300, "lam": 1e-300, "theta": 1e-300},
        dict.fromkeys(PRIORS, (0.01, 0.5)),
    ],
    ids=str,
)
def test_extreme_parameters(translations, settings, extreme):
    assert_sound(make_model(translations, **extreme), OBJECTS, settings, anneal=Anneal("geometric", 1e6))
