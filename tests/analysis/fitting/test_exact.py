"""Posteriors, maxima and evidence of deterministic models, against dense grids and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, ndtr
from scipy.stats import beta, chi2, gamma, multivariate_normal, norm

from tests.support.fitting.studies import CUES, finished, planned_fits, sessions
from tests.support.fitting.worlds import (
    CHOICE,
    CONTINUOUS,
    answered,
    asked,
    fitted,
    forecasts,
    items,
    plausible,
    replicas,
    surfaces,
    trials,
)
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.errors import Unfittable
from thali.analysis.fitting.estimates import people_table
from thali.analysis.fitting.importance import Explorer
from thali.analysis.fitting.methods import effort_for, fit_person
from thali.analysis.fitting.pooling import pool
from thali.analysis.fitting.priors import Prior

AS_GIVEN = {"intercept": 0.0, "slope": 1.0, "noise": 1.0, "lapse": 0.0}
PLAIN = {"gamma": 1.0, "lapse": 0.0}


def estimates(fit, candidate):
    return people_table(candidate, ["p"], [fit], None).set_index("parameter")


def midpoints(count):
    return (np.arange(count) + 0.5) / count


def assert_matches(fit, candidate, grids, logs, log_prior=0.0):
    """`grids` hold each parameter's value at the grid's points, which have these log likelihoods."""
    joint = logs + log_prior - logsumexp(log_prior + 0 * np.nan_to_num(logs, neginf=0))
    weights, table = np.exp(joint - logsumexp(joint)), estimates(fit, candidate)
    assert fit.log_evidence_error < 0.06
    assert fit.log_evidence == pytest.approx(logsumexp(joint), abs=4 * fit.log_evidence_error + 0.01)
    assert fit.log_likelihood >= logs.max() - 1e-3
    for name, values in grids.items():
        for column, level in {"low": 0.025, "estimate": 0.5, "high": 0.975}.items():
            reach = 4 * np.sqrt(level * (1 - level) / fit.effective_draws) + 0.01
            found = table[column][name]
            assert weights[values < found].sum() - reach <= level <= weights[values <= found].sum() + reach


def exemplar_log_likelihood(rows, specificity, attention, sharpness):
    """The exemplar model with a background of 1, written out trial by trial. `attention` is (cues, settings)."""
    cues, category, response = (
        rows[["a", "b", "c"]].to_numpy(),
        rows["category"].to_numpy(),
        rows["response"].to_numpy(),
    )
    rates, total = specificity * attention, 0
    for trial in range(len(rows)):
        similar = np.exp(-1.0 * (cues[:trial] != cues[trial]) @ rates) / (1 + np.exp(-rates)).prod(0)
        chosen, other = (
            similar[category[:trial] == own].sum(0) + 1 / 16 for own in (response[trial], 1 - response[trial])
        )
        total += np.log(0.96 * expit(sharpness * np.log(chosen / other)) + 0.02)
    return total


def category_learner(count=64, seed=0):
    """A simulated person who comes to follow the first cue, and is swayed by the second."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(2, size=(count, 3)), columns=["a", "b", "c"]).assign(participant="p")
    odds = np.linspace(0, 1, count) * (4 * (2 * rows["a"] - 1) + (2 * rows["b"] - 1))
    return rows.assign(category=rows["a"], response=1 * (rng.random(count) < expit(odds)))


def test_the_exemplar_model_with_a_prior_against_a_grid(tmp_path):
    rows = category_learner()
    free = ["fit.parameters.model.specificity=log(0.1,10) ~ gamma(2,1)", "fit.parameters.response.lapse=0.04"]
    (task,) = planned_fits(sessions(tmp_path, rows), "model=exemplar", *free)
    fit = finished(task)
    specificity, sharpness = (
        one.ravel() for one in np.meshgrid(0.1 * 100 ** midpoints(150), 0.05 * 400 ** midpoints(150))
    )
    logs = exemplar_log_likelihood(rows, specificity, np.ones((3, 1)), sharpness)
    grids = {"model.specificity": specificity, "response.gamma": sharpness}
    assert_matches(fit, task.candidate, grids, logs, gamma.logpdf(specificity, 2) + np.log(specificity))
    best = estimates(fit, task.candidate)["maximum_likelihood"]
    assert fit.log_likelihood == pytest.approx(
        exemplar_log_likelihood(rows, best.iloc[0], np.ones((3, 1)), best.iloc[1])[0]
    )


def test_attention_on_a_simplex_against_a_grid(tmp_path):
    rows = category_learner(96)
    fixed = ["model.specificity=6", "response.gamma=1.5", "fit.parameters.response.lapse=0.04"]
    (task,) = planned_fits(
        sessions(tmp_path, rows), "model=exemplar", *fixed, "fit.parameters.model.attention=simplex(3)"
    )
    first, second = (one.ravel() for one in np.meshgrid(midpoints(300), (np.arange(300) + 0.25) / 300))
    shares = np.array([first, second, 1 - first - second])[:, first + second < 1]
    grids = {f"model.attention[{place}]": own for place, own in enumerate(shares)}
    assert_matches(finished(task), task.candidate, grids, exemplar_log_likelihood(rows, 6, shares, 1.5))
    assert task.candidate.space.dimensions == 2


def test_a_users_vector_with_a_fixed_element_and_a_key_that_refers_to_another(tmp_path):
    rows = category_learner(200)
    model = [f"model._target_={CUES}", "response.gamma=1", "fit.parameters.response.lapse=0", "fit.draws=200"]
    (task,) = planned_fits(
        sessions(tmp_path, rows), *model, "fit.parameters.model.weights=[linear(0,4),0.5,linear(-1,1)]"
    )
    first, third = (one.ravel() for one in np.meshgrid(4 * midpoints(200), 2 * midpoints(200) - 1))
    signed = (2 * rows[["a", "b", "c"]].to_numpy() - 1) * (2 * rows[["response"]].to_numpy() - 1)
    logs = log_expit(signed @ np.array([first, 0.5 + 0 * first, third])).sum(0)
    assert_matches(finished(task), task.candidate, {"model.weights[0]": first, "model.weights[2]": third}, logs)

    tied = [
        "model=crp_mixture",
        "sampler=local_map",
        "model.beta=${model.alpha}",
        "fit.parameters.model.alpha=log(0.1,3)",
    ]
    (task,) = planned_fits(sessions(tmp_path, rows), *tied)
    (plain,) = planned_fits(sessions(tmp_path, rows), *tied[:2], "model.alpha=0.3", "model.beta=0.3")
    conditions = list(task.model.tasks)
    assert task.model.outputs(conditions, {"model.alpha": np.array([0.3])}) == pytest.approx(
        plain.model.outputs(conditions, {})
    )


def test_a_dozen_correlated_parameters():
    """Linear regression under normal priors, whose bounds lie too far out to matter."""
    rng = np.random.default_rng(0)
    design = rng.normal(size=(80, 12)) + rng.normal(size=(80, 1))
    given = design @ rng.normal(0, 0.5, 12) + rng.normal(size=80)
    parameters = {f"model.w[{place}]": Bounds(-6, 6, prior=Prior("normal", (0, 1))) for place in range(12)}
    responses = asked(items(80, "function"), 1, CONTINUOUS, given, folds=2)
    fit, surface = fitted(responses, lambda *weights: np.hstack(weights) @ design.T, parameters, **AS_GIVEN)

    def evidence(chosen):
        return multivariate_normal.logpdf(given[chosen], cov=design[chosen] @ design[chosen].T + np.eye(chosen.sum()))

    covariance, table = np.linalg.inv(design.T @ design + np.eye(12)), estimates(fit, surface.candidate)
    sd, folds = np.sqrt(covariance.diagonal()), responses.rows.fold
    assert fit.effective_draws > 400 and fit.held_out_error < 0.3
    assert fit.log_evidence == pytest.approx(evidence(folds >= 0), abs=4 * fit.log_evidence_error)
    held_out = sum(evidence(folds >= 0) - evidence(folds != fold) for fold in range(2))
    assert fit.held_out == pytest.approx(held_out, abs=4 * fit.held_out_error)
    assert (abs(table["estimate"] - covariance @ design.T @ given) < 4.5 * table["estimate_mcse"] + 0.02 * sd).all()
    assert (table["high"] - table["low"]).to_numpy() == pytest.approx(3.92 * sd, rel=0.15)
    assert fit.log_likelihood == pytest.approx(
        norm.logpdf(given - design @ np.linalg.lstsq(design, given)[0]).sum(), abs=0.01
    )


def test_several_modes_keep_their_shares_and_the_highest_is_found():
    x = np.linspace(-1, 1, 12)
    given = 2 * np.sin(5 * x) + np.random.default_rng(0).normal(size=12)
    parameters = {"model.frequency": Bounds(0, 60), "model.amplitude": Bounds(-4, 4)}

    def outputs(frequency, amplitude):
        return amplitude * np.sin(frequency * x)

    fit, surface = fitted(asked(items(12, "function"), 1, CONTINUOUS, given), outputs, parameters, **AS_GIVEN)
    frequency, amplitude = (one.ravel() for one in np.meshgrid(60 * midpoints(1200), 8 * midpoints(200) - 4))
    logs = norm.logpdf(given - outputs(frequency[:, None], amplitude[:, None])).sum(1)
    assert_matches(fit, surface.candidate, {"model.frequency": frequency, "model.amplitude": amplitude}, logs)
    exact = np.histogram(frequency, [0, 17, 34.5, 60], weights=np.exp(logs - logsumexp(logs)))[0]
    found = np.histogram(60 * ndtr(fit.z[:, 0]), [0, 17, 34.5, 60])[0] / len(fit.z)
    assert exact.min() > 0.25 and found == pytest.approx(exact, abs=0.08)


def test_a_likelihood_of_steps_and_a_whole_number():
    rng = np.random.default_rng(0)
    sizes = rng.random((5, 150))
    given = 1.0 * (rng.random(150) < np.where(sizes[3] > 0.4, 0.8, 0.2))
    parameters = {"model.cue": Bounds(0, 4, whole=True), "model.threshold": Bounds(0, 1)}

    def odds(cue, threshold):
        return np.where(sizes[cue[:, 0].astype(int)] > threshold, 1.4, -1.4)

    fit, surface = fitted(asked(trials(150), 1, CHOICE, given), lambda *own: forecasts(odds(*own)), parameters, **PLAIN)
    cue, threshold = (one.ravel() for one in np.meshgrid(np.arange(5.0), midpoints(4000)))
    logs = log_expit((2 * given - 1) * odds(cue[:, None], threshold[:, None])).sum(1)
    assert_matches(fit, surface.candidate, {"model.cue": cue, "model.threshold": threshold}, logs)
    assert estimates(fit, surface.candidate).loc["model.cue", ["estimate", "low", "high"]].tolist() == [3, 3, 3]


def test_a_narrow_tilted_posterior_and_its_evidence():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(5, 5)))[0]
    errors, observed = np.array([0.01, 0.03, 0.1, 1, 10]), np.array([1, -1, 0.5, 0, 2])

    def evaluate(z):
        return norm.logpdf(observed, z @ rotation, errors).sum(1, keepdims=True)

    sample = Explorer(evaluate, 5, effort_for(5, 1500), rng).measure(evaluate)
    weights, turned, error = sample.weights[0], sample.z @ rotation, 4 / np.sqrt(sample.achieved)
    mean, sd = observed / (1 + errors**2), errors / np.sqrt(1 + errors**2)
    assert error < 0.11 and (abs(weights @ turned - mean) < error * sd).all()
    assert np.sqrt(weights @ (turned - mean) ** 2) == pytest.approx(sd, rel=error)
    assert sample.log_evidence[0] == pytest.approx(norm.logpdf(observed, 0, np.sqrt(1 + errors**2)).sum(), abs=error)


def test_an_interval_is_that_of_the_beta_posterior():
    """Where the model is sure of level 1, the lapse rate is twice the chance of a 0."""
    responses = asked(trials(100), 1, CHOICE, 1.0 * (np.arange(100) >= 12))
    fit, surface = fitted(responses, forecasts(np.full(100, 25.0)), gamma=1.0, lapse=Bounds(0, 1))
    row = estimates(fit, surface.candidate).iloc[0]
    assert [row.estimate, row.low, row.high] == pytest.approx(2 * beta.ppf([0.5, 0.025, 0.975], 13, 89), abs=0.025)
    assert row.maximum_likelihood == pytest.approx(0.24, abs=1e-3) and row.verdict == "determined"
    assert fit.log_likelihood == pytest.approx(12 * np.log(0.12) + 88 * np.log(0.88), abs=1e-3)


def test_a_prior_does_not_move_the_maximum():
    given = np.random.default_rng(0).normal(4, 1, 5)
    rule = AS_GIVEN | {"intercept": Bounds(-5, 5, prior=Prior("normal", (-3, 0.1)))}
    fit, surface = fitted(asked(items(5, "function"), 1, CONTINUOUS, given), np.zeros(5), **rule)
    row = estimates(fit, surface.candidate).iloc[0]
    assert row.maximum_likelihood == pytest.approx(given.mean(), abs=1e-3)
    assert row.estimate == pytest.approx((given.sum() - 300) / 105, abs=0.02)


def test_verdicts():
    responses = asked(items(30, "function"), 1, CONTINUOUS, np.random.default_rng(0).normal(7, 1, 30))
    fit, surface = fitted(responses, np.zeros(30), **(AS_GIVEN | {"intercept": Bounds(-5, 5), "slope": Bounds(0, 1)}))
    assert estimates(fit, surface.candidate)["verdict"].tolist() == ["on bound", "undetermined"]


@pytest.mark.parametrize("undefined", [np.nan, -np.inf])
def test_a_likelihood_that_is_undefined_in_part_of_the_bounds(undefined):
    given = np.random.default_rng(0).normal(0.9, 1, 20)
    responses = asked(items(20, "function"), 1, CONTINUOUS, given)

    def within(limit):
        return lambda x: np.where(x < limit, x, undefined) * np.ones(20)

    fit, surface = fitted(responses, within(0.5), {"model.x": Bounds(-1, 4)}, **AS_GIVEN)
    x = 5 * midpoints(5000) - 1
    assert_matches(
        fit, surface.candidate, {"model.x": x}, np.where(x < 0.5, norm.logpdf(given - x[:, None]).sum(1), -np.inf)
    )
    assert fit.impossible == pytest.approx(0.7, abs=0.02)
    with pytest.raises(Unfittable, match="0 or undefined at all"):
        fitted(responses, within(-2), {"model.x": Bounds(-1, 4)}, **AS_GIVEN)


@pytest.mark.parametrize("hold_out", ["past", "response", "session"])
def test_a_person_with_one_response(hold_out):
    responses = asked(trials(1), 1, CHOICE, 1.0, hold_out=hold_out)
    fit, _ = fitted(responses, lambda x: forecasts(x), {"model.x": Bounds(0, 3)}, **PLAIN)
    assert fit.held_out == pytest.approx(np.log(expit(3 * midpoints(1000)).mean()), abs=0.03)
    assert fit.log_likelihood == pytest.approx(log_expit(3))


@pytest.mark.slow
def test_the_stated_errors_are_the_real_ones():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 2, (2, 120))
    responses = asked(trials(120), 1, CHOICE, 1.0 * (rng.random(120) < expit(first)))
    rule = {"gamma": Bounds(0.1, 10, log=True), "lapse": Bounds(0, 0.5)}
    (surface,) = surfaces(
        responses, lambda x: forecasts(np.cos(x) * first + np.sin(x) * second), {"x": Bounds(-1, 2)}, **rule
    )
    fits = [fit_person(surface, 200, own) for own in rng.spawn(100)]
    tables = pd.concat([estimates(fit, surface.candidate).loc[["x"]] for fit in fits])
    low, high = np.sqrt(np.array(chi2.interval(0.999, 99)) / 99)
    for values, errors in [
        ([fit.log_evidence for fit in fits], [fit.log_evidence_error for fit in fits]),
        ([fit.held_out for fit in fits], [fit.held_out_error for fit in fits]),
        (tables["estimate"], tables["estimate_mcse"]),
    ]:
        # Each component of a proposal gives a fixed share of the points, which makes the errors a little cautious.
        assert 0.7 * low < np.std(values, ddof=1) / np.sqrt(np.mean(np.square(errors))) < high
    best = minimize(
        lambda unit: -surface.log_likelihood(unit[None])[0], fits[0].best, method="Powell", bounds=[(0, 1)] * 3
    )
    assert min(fit.log_likelihood for fit in fits) > -best.fun - 0.01


@pytest.mark.slow
def test_intervals_cover_truths_drawn_from_the_prior():
    rng, people = np.random.default_rng(0), 300
    first, second = rng.normal(0, 2, (2, 120))
    blank = asked(trials(120), people, CHOICE, hold_out="past")
    model = (
        lambda x: forecasts(np.cos(x) * first + np.sin(x) * second),
        {"model.x": Bounds(0, 2, prior=Prior("gamma", (2, 2)))},
    )
    rule = {"gamma": Bounds(0.3, 3, log=True), "lapse": Bounds(0, 0.3)}
    one = surfaces(blank, *model, **rule)[0]
    truths = one.space.unit(rng.standard_normal((people, 3)))
    responses = answered(blank, np.concatenate([replicas(one, unit[None], rng)[:, 0] for unit in truths]))
    fits = [fit_person(surface, 300, rng) for surface in surfaces(responses, *model, **rule)]
    table = people_table(one.candidate, responses.people, fits, pool(fits))
    for key, true in one.space.values(truths).items():
        own = table[table["parameter"] == key]
        assert plausible((own["low"] <= true) & (true <= own["high"])) and plausible(own["estimate"] < true, 0.5)
        assert plausible((own["pooled_low"] <= true) & (true <= own["pooled_high"]))
