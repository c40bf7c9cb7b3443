"""The hierarchical regression against the linear mixed model in closed form, and its calibration with no effect."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, brentq
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm

from tests.support.fitting.populations import design_of, excludes_zero, groups, posterior_draws
from tests.support.fitting.worlds import plausible
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.marginal import Marginal
from thali.analysis.fitting.regression import regress

PHASES = pd.DataFrame({"phase": groups([0, 1], ["before", "after"])})


def exact_quantiles(y, x, prior, covariance, least):
    """(coefficients, 3). Given the spreads all is normal, so only they are summed over, on a grid from their limits."""
    grids = [np.arange(low + 0.04, 1.5, 0.08) for low in least]
    logs, means, sds = [], [], []
    for log_spreads in itertools.product(*grids):
        noise = covariance(*np.exp(log_spreads))
        log_prior = norm.logpdf(log_spreads, np.log(0.7), 0.7).sum()
        logs.append(multivariate_normal.logpdf(y, cov=x @ prior @ x.T + noise) + log_prior)
        posterior = np.linalg.inv(np.linalg.inv(prior) + x.T @ np.linalg.solve(noise, x))
        means.append(posterior @ x.T @ np.linalg.solve(noise, y))
        sds.append(np.sqrt(posterior.diagonal()))
    weights = softmax(logs)

    def quantile(mean, sd, level):
        return brentq(lambda at: weights @ norm.cdf(at, mean, sd) - level, -9, 9)

    each = zip(np.transpose(means), np.transpose(sds), strict=True)
    return np.array([[quantile(mean, sd, level) for level in (0.025, 0.5, 0.975)] for mean, sd in each])


def assert_agrees(regression, exact):
    found = np.quantile(regression.coefficients(regression.design.blocks[0]), [0.025, 0.5, 0.975], axis=0).T
    # A tail quantile of 8,000 draws has an error of up to 0.013 of the interval's width.
    assert (np.abs(found - exact) < 0.05 * np.ptp(exact, axis=1, keepdims=True)).all()


@pytest.mark.parametrize(("count", "spread"), [(8, 0.5), (30, 0.5), (30, 0.05)])
def test_a_group_a_number_and_their_interaction_match_the_mixed_model(count, spread):
    rng = np.random.default_rng(count)
    arm, age = np.arange(count) % 2, rng.uniform(20, 70, count)
    errors, standard = rng.uniform(0.2, 0.6, count), (age - age.mean()) / age.std()
    y = 0.3 + 0.5 * arm + rng.normal(0, np.hypot(spread, errors))
    design = design_of(pd.DataFrame({"arm": groups(arm), "age": age}), "arm:age")
    regression = regress(design, posterior_draws(y[:, None], errors[:, None], rng, 1000), rng, 8000)
    x = np.column_stack([np.ones(count), arm - 0.5, standard, (arm - 0.5) * standard])
    least = regression.marginal.least[4:]
    assert design.blocks[0].formula.names == ["(intercept)", "arm[b]", "age", "arm[b]:age"]
    assert design.blocks[0].formula.units == pytest.approx([1, 1, age.std(), age.std()])
    assert_agrees(regression, exact_quantiles(y, x, np.eye(4), lambda tau: np.diag(tau**2 + errors**2), least))


def test_a_condition_within_people_matches_the_mixed_model():
    rng, count = np.random.default_rng(1), 12
    arm, phase = np.repeat(np.arange(count) % 2 - 0.5, 2), np.tile([-0.5, 0.5], count)
    y = np.repeat(rng.normal(0, 0.7, count), 2) + 0.4 * phase + rng.normal(0, 0.35, 2 * count)
    design = design_of(pd.DataFrame({"arm": groups(np.arange(count) % 2)}), "arm:phase", occasions=PHASES)
    regression = regress(design, posterior_draws(y.reshape(count, 2), 0.25, rng, 4000), rng, 8000)

    def covariance(of_mean, of_difference):
        own = of_mean**2 / 2 * np.ones((2, 2)) + of_difference**2 / 2 * np.array([[1, -1], [-1, 1]])
        return np.kron(np.eye(count), own + 0.25**2 * np.eye(2))

    x = np.column_stack([np.ones(len(y)), arm, phase, arm * phase])
    assert_agrees(regression, exact_quantiles(y, x, np.eye(4), covariance, regression.marginal.least[4:]))


def test_the_first_level_is_only_a_reference():
    rng, site = np.random.default_rng(2), np.arange(9) % 3
    draws = posterior_draws(rng.normal(0.5 * site, 0.5)[:, None], 1.0, rng)

    def c_minus_b(levels):
        people = pd.DataFrame({"site": groups(site, "abc").reorder_categories(list(levels))})
        regression = regress(design := design_of(people, "site"), draws, rng, 20_000)
        own = dict(zip(levels, regression.coefficients(design.blocks[0]).T * [[0], [1], [1]], strict=True))
        return np.quantile(own["c"] - own["b"], [0.1, 0.5, 0.9])

    assert c_minus_b("abc") == pytest.approx(c_minus_b("bca"), abs=0.04)


def test_the_gradient_and_both_forms_of_the_posterior_agree():
    rng = np.random.default_rng(3)
    marginal = Marginal(rng.normal(size=(5, 50, 3)), rng.normal(size=(5, 3, 4)), np.array([0, 1, 1]))
    points = rng.normal(0, 0.4, (3, 6))
    values = np.array([marginal.downhill(point)[0] for point in points])
    assert np.ptp(values + marginal.log_posterior(points)) < 1e-4
    assert marginal.downhill(points[0])[1] == pytest.approx(
        approx_fprime(points[0], lambda point: marginal.downhill(point)[0]), abs=1e-4
    )


def false_alarms(count, experiments, seed, occasions=None):
    """(experiments, terms). One group is measured far worse than the other, and both lie off the prior's centre."""
    rng, arm = np.random.default_rng(seed), np.arange(count) % 3 == 0
    people = pd.DataFrame({"arm": groups(1 * arm), "age": rng.uniform(20, 70, count)})
    design = (
        design_of(people, "arm:age", others=1)
        if occasions is None
        else design_of(people, "arm:phase", occasions=occasions)
    )
    errors, found = np.where(arm, 0.6, 0.15)[:, None], []
    for _ in range(experiments):
        truth = 0.9 + rng.normal(0, 0.4, (count, 1)) + rng.normal(0, 0.25, (count, 2))
        regression = regress(design, posterior_draws(rng.normal(truth, errors), errors, rng, 300), rng, 400)
        found.append(excludes_zero(regression.coefficients(design.blocks[0])[:, 1:]))
    return np.array(found)


def test_no_effect_is_seldom_found():
    assert plausible(false_alarms(30, 60, 0).ravel(), 0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "occasions"), [(40, None), (30, PHASES)])
def test_with_no_effect_one_interval_in_twenty_excludes_zero(count, occasions):
    for term in false_alarms(count, 400, count, occasions).T:
        assert plausible(term, 0.05)


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ({"arm": groups([0] * 6), "age": range(6)}, "arm is the same for all"),
        ({"arm": groups([0, 1] * 3), "age": [20, 30] * 3}, "the term age can't be told from"),
        ({"arm": groups([0, 1] * 2), "age": range(4)}, "need 5 participants or more, and there are 4"),
    ],
)
def test_what_can_not_be_estimated_is_refused(people, message):
    with pytest.raises(Unfittable, match=message):
        design_of(pd.DataFrame(people), "arm", "age")
