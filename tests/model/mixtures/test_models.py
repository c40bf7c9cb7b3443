"""What needs no compiled kernel: refusals, simulation, planning, and the Rescorla-Wagner rule."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t

from tests.support.mixtures import exact
from tests.support.mixtures.exact import COLUMNS, MIXED, NAN, PRIORS, table
from tests.support.mixtures.helpers import infer
from tests.support.montecarlo import assert_counts, assert_mean
from thali.model import MCMC, Anneal, Column, Inference, LocalMAP, Objects, Particle, SettingError
from thali.model.mixtures import CrossCat, CRPMixture, LatentCause, RescorlaWagner

BAD_VALUES = {
    CRPMixture: {"alpha": 0, "beta": -1, "target_beta": 0, "sd": 0, "mean": NAN, "mean_weight": 0, "alpha_prior": [1]},
    CrossCat: {"view_alpha": NAN, "view_alpha_prior": [0, 1], "beta_prior": 3},
    RescorlaWagner: {"learning_rate": 1.1, "extinction_rate": -0.1, "initial": 2, "floor": 0},
    LocalMAP: {"orders": 0, "ties": "first"},
}


@pytest.mark.parametrize(("kind", "key"), [(kind, key) for kind in BAD_VALUES for key in BAD_VALUES[kind]])
def test_a_bad_value_is_refused_by_its_key(kind, key):
    with pytest.raises(SettingError, match=rf"^(model|sampler)\.{key} must"):
        kind(**{key: BAD_VALUES[kind][key]})


@pytest.mark.parametrize(
    ("model", "objects", "settings", "message"),
    [
        (CRPMixture(), table([[2, 0, 0]]), MCMC(), "column lit is binary, and cannot hold 2"),
        (CRPMixture(), table([[1, 0, 0], [1, 3, 0]]), MCMC(), r"column hue is categorical.* 3 \(object 2\)"),
        (CrossCat(), table([[1, 0, np.inf]]), MCMC(), "column size is continuous, and cannot hold inf"),
        (CRPMixture(), Objects(np.full((1, 2, 2), 0.5)), MCMC(), r"column pixel \(0, 0\) is binary"),
        (CRPMixture(), table(np.zeros((0, 3))), MCMC(), "at least one object"),
        (CRPMixture(sd_weight=2), replace(MIXED, targets=(2,)), MCMC(), "sd_weight must be above 2.* size"),
        (CRPMixture(alpha_prior=[1, 1]), MIXED, Particle(), "model.alpha_prior needs sampler=mcmc"),
        (CRPMixture(beta_prior=[1, 1]), MIXED, LocalMAP(), "model.beta_prior needs sampler=mcmc"),
        (CRPMixture(), MIXED, MCMC(init="wholes"), "sampler.init must be one of"),
        (CRPMixture(), MIXED, MCMC(init={"Z": np.eye(4)}), "an array 'objects' of 4"),
        (CrossCat(), MIXED, MCMC(init={"columns": np.arange(3), "view 1": np.arange(4)}), "'view 2'"),
        (CrossCat(), MIXED, Particle(), "mcmc or gibbs for crosscat"),
        (LatentCause(), MIXED, Particle(), "needs a target column"),
        (LatentCause(), replace(MIXED, targets=(2,)), Particle(), "column size is continuous"),
        (RescorlaWagner(), MIXED, MCMC(), "needs one target column"),
        (RescorlaWagner(), replace(MIXED, targets=(1,)), MCMC(), "column hue must have two levels"),
    ],
)
def test_what_a_model_cannot_take_is_refused_by_name(model, objects, settings, message):
    with pytest.raises(SettingError, match=message):
        model.infer(objects, Inference(settings))


@pytest.mark.parametrize(
    ("settings", "deterministic"),
    [(LocalMAP(), True), (LocalMAP(ties="random"), False), (LocalMAP(True, 23), False), (LocalMAP(True, 24), True)],
)
def test_local_map_knows_when_replicates_would_be_the_same(settings, deterministic):
    assert CRPMixture().infer(MIXED, Inference(settings)).deterministic == deterministic


def test_settings_that_local_map_ignores_do_not_make_new_tasks():
    assert Inference(LocalMAP(orders=9), Anneal("linear", 5)).canonical() == Inference(LocalMAP()).canonical()


def test_simulated_tables_have_their_exact_probabilities():
    model, rng = CRPMixture(alpha=1.4, **PRIORS), np.random.default_rng(0)
    tables = np.array([model.simulate_table(2, COLUMNS, rng).values for _ in range(4000)])
    outcomes = list(np.ndindex(2, 3, 2, 3))
    chances = [np.exp(exact.log_evidence(model, table([[a, b, NAN], [c, d, NAN]]))) for a, b, c, d in outcomes]
    drawn = np.ravel_multi_index(tuple(tables[:, :, :2].reshape(-1, 4).T.astype(int)), (2, 3, 2, 3))
    assert_counts(np.bincount(drawn, minlength=36), 4000, chances)
    quantiles = t.cdf(tables[:, 0, 2], 5, 0.5, 0.8 * np.sqrt(1 + 1 / 0.4))
    assert_counts(np.bincount((quantiles * 5).astype(int)), 4000, np.full(5, 0.2))


@pytest.mark.parametrize(
    ("model", "shape"),
    [(CRPMixture(), (5, 2, 3)), (CrossCat(), (5, 4)), (LatentCause(), (5, 3)), (RescorlaWagner(), (5, 3))],
)
def test_a_model_takes_what_it_simulates(model, shape):
    objects = model.simulate(shape, np.random.default_rng(0))
    assert objects.values.shape == shape and objects.kind in model.kinds
    model.infer(objects, Inference())


def trials(*rows):
    return table(rows, (Column("light"), Column("tone"), Column("shock")), targets=(2,))


def expectancies(model, objects):
    return np.exp(infer(model, objects, MCMC()).forecasts[:, 1])


def test_rescorla_wagner_closes_a_share_of_the_gap_on_each_trial():
    model = RescorlaWagner(learning_rate=0.5, extinction_rate=0.1, initial=0.2)
    found = expectancies(model, trials([1, 0, 1], [1, NAN, 1], [1, 0, NAN], [1, 0, 0], [1, 0, 0], [0, 1, 0]))
    assert found == pytest.approx([0.2, 0.6, 0.8, 0.8, 0.72, 0.2])


def test_rescorla_wagner_shows_blocking():
    model, compound, tone = RescorlaWagner(), [[1, 1, 1]] * 30, trials([0, 1, 1], [0, 1, 0])
    for pretraining, expected in [([], 0.5), ([[1, 0, 1]] * 60, model.floor)]:
        train = trials(*pretraining, *compound)
        found = model.predict(train, infer(model, train, MCMC()).draws, tone, True, None)
        assert np.exp(found.log_probability[0]) == pytest.approx([expected, 1 - expected])


def test_rescorla_wagner_has_a_cue_for_each_level_and_never_overshoots():
    objects = table([[1, 0, 3], [1, 0, 3], [1, 1, 0], [0, 2, 0]], targets=(0,))
    assert expectancies(RescorlaWagner(learning_rate=1, floor=1e-9), objects) == pytest.approx([0, 1, 0, 0], abs=1e-8)


def test_rescorla_wagner_simulates_outcomes_from_its_forecasts():
    model = RescorlaWagner(initial=0.3)
    objects = model.simulate((3000, 3), np.random.default_rng(0))
    forecasts = expectancies(model, objects)
    assert_mean((objects.values[:, 2] - forecasts) * forecasts, 0, within=0.05)
