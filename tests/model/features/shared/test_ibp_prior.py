"""The two- and three-parameter Indian buffet process, in the packed engine."""

import math

import numpy as np
import pytest
from scipy.stats import poisson

from tests.support.features import exact
from tests.support.features.helpers import infer, make_model, pictures
from tests.support.montecarlo import assert_law, assert_mean
from thali.core.validate import SettingError
from thali.model import MCMC, Gibbs, Objects, Particle
from thali.model.features.shared.ibp_prior import Ownership

SETTINGS = {"alpha": 1.2, "epsilon": 0.1, "lam": 0.8, "theta": 0.35}
BUFFETS = [(1.0, 0.0), (0.2, 0.0), (3.0, 0.4), (-0.3, 0.6)]
OBJECTS, ITEM = pictures("110", "011", "111"), pictures("101")


@pytest.mark.parametrize("buffet", BUFFETS)
def test_the_closed_form_follows_the_buffet(buffet):
    sizes = exact.owner_rates(6, *buffet).astype(float) * [math.comb(6, m) for m in range(7)]
    assert np.exp(Ownership(*buffet).log_sizes(6)) == pytest.approx(sizes)
    assert sizes @ np.arange(7) == pytest.approx(6), "each object owns α features on average"
    assert sum(Ownership(*buffet).fresh(n) for n in range(1, 7)) == pytest.approx(sizes.sum())


@pytest.mark.parametrize("buffet", BUFFETS[1:])
def test_draws_have_the_right_numbers_of_owners(buffet):
    ownership, rng = Ownership(*buffet), np.random.default_rng(0)
    counts = np.array([np.bincount(ownership.draw(2.0, 3, rng).sum(1), minlength=4) for _ in range(800)])
    for m in (1, 2, 3):
        assert_law(counts[:, m], poisson.pmf(range(30), 2 * math.exp(ownership.log_size(3, m))))


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"concentration": 0.0}, "concentration"),
        ({"concentration": -0.5, "discount": 0.5}, "concentration"),
        ({"discount": 1.0}, "discount"),
        ({"discount": -0.1}, "discount"),
    ],
)
def test_impossible_buffets_are_refused(settings, key):
    with pytest.raises(SettingError, match=f"^model.{key}"):
        make_model("none", **settings)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [Gibbs(sweeps=600), MCMC(sweeps=400, init="empty"), Particle(particles=300)])
@pytest.mark.parametrize(("translations", "buffet"), [("none", BUFFETS[3]), ("horizontal", BUFFETS[1])])
def test_samplers_find_the_exact_posterior(settings, translations, buffet):
    model, rng = (
        make_model(translations, concentration=buffet[0], discount=buffet[1], **SETTINGS),
        np.random.default_rng(0),
    )
    runs = [infer(model, OBJECTS, settings, seed, draws=20, feature_draws=0) for seed in range(40)]
    law = exact.law_of_k(model, OBJECTS)
    assert_mean([run.traces["n_features"].mean() for run in runs], law @ np.arange(len(law)), "K", within=0.2)
    found = [model.predict(Objects(OBJECTS), run.draws, Objects(ITEM), True, rng).log_probability for run in runs]
    assert_mean(np.exp(found).mean((1, 2)), exact.predictive(model, OBJECTS, ITEM[0]), "P(item)", within=0.02)
    if isinstance(settings, Particle):
        assert_mean(np.exp([run.estimates["log_evidence"] for run in runs]), exact.evidence(model, OBJECTS), "P(X)")
