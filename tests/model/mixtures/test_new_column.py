"""The strengths of arguments under the mixture and CrossCat, against enumeration and simulation of a new column."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import gamma

from tests.support.arguments import arguments, counted, pooled
from tests.support.mixtures.exact import crosscat_joints, log_evidence, log_joints, partitions, table
from tests.support.mixtures.helpers import infer
from tests.support.montecarlo import assert_mean
from thali.model import Column, Gibbs, Particle, SettingError
from thali.model.mixtures import CrossCat, CRPMixture

DATA = table([[1, 1], [1, 0], [0, 0], [1, 1]], (Column("a"), Column("b")))
LISTED = [([0], [], [3]), ([0, 1], [], [2]), ([1], [2], [0]), ([2], [], range(4)), ([], [0, 1, 2], [3])]
TEST = arguments(4, LISTED)
MIXTURE = CRPMixture(alpha=1.5, beta=0.3)
CROSSCAT = CrossCat(alpha=1.5, beta=0.3, view_alpha=2.0, alpha_prior=None, beta_prior=None)


def enumerated(model):
    """A ratio of the evidences of two tables, each with one more column that is mostly missing."""

    def evidence(having, lacking):
        column = np.full(4, np.nan)
        column[list(having)], column[list(lacking)] = 1, 0
        wider = table(np.column_stack([DATA.values, column]), (*DATA.columns, Column("new")))
        if model is CROSSCAT:
            return logsumexp(list(crosscat_joints(model, wider).values()))
        return log_evidence(model, wider)

    return np.exp([evidence([*having, *rest], lacking) - evidence(having, lacking) for having, lacking, rest in LISTED])


def strengths(model, draws, test=TEST, new_views=True):
    return pooled(model.predict(DATA, draws, test, new_views, np.random.default_rng(0)).log_probability)


def test_premises_reweigh_the_mixtures_partitions():
    """Each partition is a draw as often as its posterior probability says, to one part in 4,000."""
    copies = np.round(4000 * np.exp(log_joints(MIXTURE, DATA) - log_evidence(MIXTURE, DATA))).astype(int)
    draws = [{"labels": labels[None]} for labels in np.repeat(partitions(4), copies, axis=0)[::4]]
    assert strengths(MIXTURE, draws) == pytest.approx(enumerated(MIXTURE), abs=0.002)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "sampler"),
    [(MIXTURE, Gibbs(sweeps=200)), (MIXTURE, Particle(particles=150, shuffle=True)), (CROSSCAT, Gibbs(sweeps=200))],
)
def test_a_samplers_draws_give_the_enumerated_strengths(model, sampler):
    runs = [strengths(model, infer(model, DATA, sampler, seed, draws=150).draws) for seed in range(24)]
    for found, expected in zip(np.transpose(runs), enumerated(model), strict=True):
        assert_mean(found, expected, within=0.05)


@pytest.mark.parametrize("new_views", [True, False])
def test_priors_and_a_new_view_are_integrated_out(new_views):
    model, rng, count = CrossCat(alpha_prior=(2, 1), beta_prior=(0.5, 2)), np.random.default_rng(1), 200_000
    draw = {"views": np.array([0, 1, 1]), "labels": np.array([[0, 0, 1, 0], [0, 1, 2, 2]]), "view_alpha": np.array(3.0)}
    alphas, seated = rng.gamma(2, 1, count), np.zeros((count, 4), int)
    for n in range(1, 4):
        earlier = seated[np.arange(count), rng.integers(n, size=count)]
        seated[:, n] = np.where(rng.random(count) < alphas / (alphas + n), n, earlier)
    views = rng.choice(3, count, p=np.array([1, 2, 3 * new_views]) / (3 + 3 * new_views))
    labels = np.where(views[:, None] == 2, seated, draw["labels"][views % 2])
    chances = rng.beta(*rng.gamma(0.5, 1 / 2, (2, count, 1)), (count, 4))
    expected, error = counted(rng.random((count, 4)) < np.take_along_axis(chances, labels, 1), LISTED)
    assert (np.abs(strengths(model, [draw], new_views=new_views) - expected) < 4.5 * error).all()


@pytest.mark.parametrize("prior", [(0.01, 0.01), (0.5, 2), (300, 1)])
def test_the_quadrature_holds_under_vague_and_sharp_priors(prior):
    """Two entities of a cluster differ with probability 2 E[p (1 − p)] E[S / (S + 1)], for S = Σ β and p = β₁ / S."""
    shape, rate = prior
    spread = quad(lambda s: gamma.sf(np.exp(s), 2 * shape, scale=1 / rate) / (2 + 2 * np.cosh(s)), -40, 40, limit=200)
    found = strengths(CRPMixture(beta_prior=prior), [{"labels": np.zeros((1, 4), int)}])[0]
    assert 1 - found == pytest.approx(shape / (2 * shape + 1) * spread[0], rel=1e-4)


def test_separate_learners_keep_equal_weights():
    draws = [{"labels": np.array([own]), "own_learner": np.array(True)} for own in ([0, 0, 0, 0], [0, 1, 2, 3])]
    together = (2 + MIXTURE.beta) / (2 + 2 * MIXTURE.beta)
    assert strengths(MIXTURE, draws)[1] == pytest.approx((together + 1 / 2) / 2)


def test_forgetting_is_refused():
    with pytest.raises(SettingError, match=r"model\.decay must be 0"):
        CRPMixture(decay=0.1).check_test(DATA, TEST)
