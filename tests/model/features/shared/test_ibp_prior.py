"""The Indian buffet process by itself, and with two and three parameters in the packed engine."""

import math

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact
from tests.support.features.helpers import infer, make_model, pictures
from tests.support.montecarlo import assert_law, assert_mean
from thali.core.validate import SettingError
from thali.model import MCMC, Gibbs, Objects, Particle
from thali.model.features.shared.ibp_prior import (
    ONE_PARAMETER,
    IBPPrior,
    harmonic,
    one_parameter_log_rate,
    one_parameter_odds,
)
from thali.model.jit.decorators import entry

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}
PRIORS = [(1.0, 0.0), (0.2, 0.0), (3.0, 0.4), (-0.3, 0.6)]
OBJECTS, ITEM = pictures("110", "011", "111"), pictures("101")


@pytest.mark.parametrize("parameters", PRIORS)
def test_the_closed_form_follows_the_sequential_process(parameters):
    sizes = exact.owner_rates(6, *parameters).astype(float) * [math.comb(6, m) for m in range(7)]
    assert np.exp(IBPPrior(*parameters).log_sizes(6)) == pytest.approx(sizes)
    assert sizes @ np.arange(7) == pytest.approx(6), "each object owns α features on average"
    assert sum(IBPPrior(*parameters).singleton_rate(n) for n in range(1, 7)) == pytest.approx(sizes.sum())


@entry
def closed_forms(alpha, n, m):
    return harmonic(n), one_parameter_log_rate(alpha, n, m), one_parameter_odds(m, n)


@pytest.mark.parametrize(("n", "m"), [(1, 1), (6, 2), (40, 40)])
def test_the_one_parameter_closed_forms_are_the_general_ones(n, m):
    rate, chance = 1.5 * float(exact.owner_rates(n, 1.0, 0.0)[m]), m / (n + 1)
    assert closed_forms(1.5, n, m) == pytest.approx(
        (ONE_PARAMETER.total_rate(n), math.log(rate), chance / (1 - chance))
    )


@pytest.mark.parametrize("parameters", PRIORS[1:])
def test_draws_have_the_right_numbers_of_owners(parameters):
    prior, rng = IBPPrior(*parameters), np.random.default_rng(0)
    counts = np.array([np.bincount(prior.draw(2.0, 3, rng).sum(1), minlength=4) for _ in range(800)])
    for m in (1, 2, 3):
        assert_law(counts[:, m], poisson.pmf(range(30), 2 * math.exp(prior.log_size(3, m))))


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"concentration": 0.0}, "concentration"),
        ({"concentration": -0.5, "discount": 0.5}, "concentration"),
        ({"discount": 1.0}, "discount"),
        ({"discount": -0.1}, "discount"),
    ],
)
def test_impossible_parameters_are_refused(settings, key):
    with pytest.raises(SettingError, match=f"^model.{key}"):
        make_model("none", **settings)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [Gibbs(sweeps=600), MCMC(sweeps=400, init="empty"), Particle(particles=300)])
@pytest.mark.parametrize(("translations", "parameters"), [("none", PRIORS[3]), ("horizontal", PRIORS[1])])
def test_samplers_find_the_exact_posterior(settings, translations, parameters):
    model, rng = (
        make_model(translations, concentration=parameters[0], discount=parameters[1], **SETTINGS),
        np.random.default_rng(0),
    )
    runs = [infer(model, OBJECTS, settings, seed, draws=20, feature_draws=0) for seed in range(40)]
    law = exact.law_of_k(model, OBJECTS)
    assert_mean([run.traces["n_features"].mean() for run in runs], law @ np.arange(len(law)), "K", within=0.2)
    found = [model.predict(Objects(OBJECTS), run.draws, Objects(ITEM), True, rng).log_probability for run in runs]
    assert_mean(np.exp(found).mean((1, 2)), exact.predictive(model, OBJECTS, ITEM[0]), "P(item)", within=0.02)
    if isinstance(settings, Particle):
        assert_mean(np.exp([run.estimates["log_evidence"] for run in runs]), exact.evidence(model, OBJECTS), "P(X)")
