"""A chain's log evidence against the exact one, for every model that has a Markov chain."""

import numpy as np
import pytest
from scipy.special import logsumexp

from tests.support.features import exact as features
from tests.support.features.exact_categories import franchise_joint, gaussian_joint
from tests.support.features.helpers import finish, pictures
from tests.support.mixtures import exact as mixtures
from tests.support.montecarlo import assert_mean
from tests.support.structures import Functions, Relations, Trees
from thali.model import MCMC, Gibbs, Inference, Kernel, Objects
from thali.model.features import IBP, TransformedIBP
from thali.model.features.franchise import IBF
from thali.model.features.gaussian import LinearGaussian
from thali.model.inference.evidence import estimate_evidence
from thali.model.mixtures import CrossCat, CRPMixture

SETTINGS, IMAGES = {"alpha": 1.2, "epsilon": 0.03, "lam": 0.9, "theta": 0.35}, pictures("110", "011", "110")


def of_features(model):
    return model, Objects(IMAGES), np.log(features.evidence(model, IMAGES))


def of_inferred_theta():
    model = IBP(**SETTINGS, theta_prior=[2, 5])
    return model, Objects(IMAGES), np.log(features.integrate_out(model, IMAGES, "theta")[0])


def of_franchise():
    model, labels = IBF(beta=0.8, **SETTINGS), np.array([0, 0, 1])
    objects = Objects(IMAGES, labels=labels, categories=("a", "b"))
    return model, objects, np.log(float(franchise_joint(model, IMAGES[:, 0], labels).sum()))


def of_gaussian():
    model = LinearGaussian(alpha=0.9, sigma_x=0.4, sigma_y=0.8)
    rows = np.array([[1.2, -0.4, 0.1, 0.9], [1.0, 0.9, -0.8, 1.1], [0.1, 1.3, -0.7, -0.2]])
    return model, Objects(rows[:, None]), np.log(gaussian_joint(model, rows).sum())


def of_mixture():
    model = CRPMixture(alpha=1.3, **mixtures.PRIORS)
    return model, mixtures.MIXED, mixtures.log_evidence(model, mixtures.MIXED)


def of_crosscat():
    model = CrossCat(alpha=1.3, view_alpha=1.6, alpha_prior=None, beta_prior=None, **mixtures.PRIORS)
    return model, mixtures.MIXED, logsumexp(list(mixtures.crosscat_joints(model, mixtures.MIXED).values()))


def of_world(world):
    return world.model, world.data, world.log_evidence(world.data)


CASES = {
    "ibp": lambda: of_features(IBP(**SETTINGS)),
    "ibp with a prior": of_inferred_theta,
    "ibp with a coupling": lambda: of_features(IBP(coupling=0.7, **SETTINGS)),
    "tibp": lambda: of_features(TransformedIBP(**SETTINGS)),
    "tibp clipped": lambda: of_features(TransformedIBP(edges="clip", **SETTINGS)),
    "ibf": of_franchise,
    "linear_gaussian": of_gaussian,
    "crp_mixture": of_mixture,
    "crosscat": of_crosscat,
    "irm": lambda: of_world(Relations()),
    "ncrp": lambda: of_world(Trees()),
    "gp_mixture": lambda: of_world(Functions()),
}


def estimates(model, objects, settings, chains):
    chain = model.infer(objects, Inference(settings, draws=0, feature_draws=0))
    return np.transpose([list(finish(chain, seed).estimates.values()) for seed in range(chains)])


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_way_up_is_unbiased_and_the_midpoint_is_within_half_the_gap(name):
    model, objects, exact = CASES[name]()
    middle, gap = estimates(model, objects, MCMC(20, evidence=700), 16)
    assert_mean(np.exp(middle - gap / 2 - exact), 1, "the way up, over the evidence", within=2)
    assert abs(middle.mean() - exact) < max(gap.mean(), 0) / 2 + 6 * middle.std() / np.sqrt(16) < 1


@pytest.mark.slow
def test_the_gap_shows_when_a_sampler_cannot_follow():
    """A block that twelve objects share. It melts and forms again abruptly, which the published sweep can't follow."""
    objects, model = np.zeros((12, 8, 8), np.uint8), IBP(alpha=0.5, theta=0.3)
    objects[:8, :5, :5] = 1
    owned, bare = 1 - (1 - model.epsilon) * (1 - model.lam), model.epsilon
    pixels = [
        np.log(model.theta * covered**8 + (1 - model.theta) * uncovered**8)
        for covered, uncovered in ((owned, bare), (1 - owned, 1 - bare))
    ]
    # One feature with these eight owners holds nearly all of the posterior.
    rate = model.alpha * features.owner_rates(12, 1.0, 0.0)[8]
    exact = np.log(float(rate)) - model.alpha * (1 / np.arange(1, 13)).sum() + 25 * pixels[0] + 39 * pixels[1]
    exact += 4 * 64 * np.log1p(-bare)
    found = {
        kind: estimates(model, Objects(objects), kind(20, init="search", evidence=passes), 6)
        for kind, passes in ((MCMC, 10_000), (Gibbs, 400))
    }
    for middle, gap in found.values():
        assert abs(middle.mean() - exact) < max(gap.mean(), 0) / 2 + 6 * middle.std() / np.sqrt(6)
    assert abs(found[MCMC][0].mean() - exact) < 1.5 and found[Gibbs][1].mean() > 4 + found[MCMC][1].mean()


class Scripted(Kernel):
    """A draw is its log likelihood, which a sweep sets from the last one and β."""

    def __init__(self, rule):
        self.rule = rule

    def start(self, rng):
        return {"log_joint": np.array(0.0)}

    def sweep(self, draw, temperature, rng):
        return {"log_joint": np.array(self.rule(self.log_likelihood(draw), 1 / temperature))}

    def measure(self, draw):
        return draw

    def log_likelihood(self, draw):
        return float(draw["log_joint"])


def scripted_estimates(rule):
    kernel, rng = Scripted(rule), np.random.default_rng(0)
    return estimate_evidence(kernel, kernel.start(rng), 800, rng)


def test_the_two_ways_lie_either_side_of_the_integral_of_the_mean_log_likelihood():
    """A log likelihood that is N(−30, 20) under the prior has the mean −30 + 20 β, and the log evidence −20."""
    found = scripted_estimates(lambda _, beta: -30 + 20 * beta)
    assert found["log_evidence"] == pytest.approx(-20)
    assert 0 < found["log_evidence_gap"] < 1


def test_the_gap_is_all_that_lies_between_the_two_ways():
    """This state melts where the likelihood no longer counts, and never forms again."""
    found = scripted_estimates(lambda last, beta: -10.0 if beta < 1e-9 else last)
    assert found == pytest.approx({"log_evidence": -5, "log_evidence_gap": 10})


def test_asking_for_the_evidence_changes_no_draw():
    model, objects, _ = of_mixture()
    plain, weighed = (finish(model.infer(objects, Inference(MCMC(30, evidence=n)))) for n in (0, 10))
    np.testing.assert_equal(vars(plain) | {"estimates": weighed.estimates}, vars(weighed))
    assert not plain.estimates
