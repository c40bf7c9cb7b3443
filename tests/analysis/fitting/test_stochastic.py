"""A person as one run of a stochastic learner, against enumeration and exact recursions. All people are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, logsumexp
from scipy.stats import norm

import thali
from tests.support.fitting.studies import DELTA, SWITCHER, finished, learners, planned_fits, raters, sessions
from tests.support.fitting.toys import EMISSIONS, transitions
from tests.support.fitting.worlds import CONTINUOUS, asked, candidate, items, plausible
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.estimates import people_table
from thali.analysis.fitting.person import people_of
from thali.analysis.fitting.priors import Prior
from thali.analysis.fitting.stochastic import LearnerLikelihood
from thali.analysis.fitting.stochastic_fit import fit_learner

RULE = ["response.gamma=2", "fit.parameters.response.lapse=0.04"]
ONE_PARTICLE = ["sampler=particle", "sampler.particles=1"]
HAZARD = [f"model._target_={SWITCHER}", *ONE_PARTICLE, "fit.parameters.model.hazard=log(0.01,0.5)"]
HAZARDS = 0.01 * 50 ** ((np.arange(300) + 0.5) / 300)


def chance_of(response, one, sharpness=2.0, lapse=0.04):
    return (1 - lapse) * expit((2 * response - 1) * sharpness * logit(one)) + lapse / 2


def learner_of(task):
    return LearnerLikelihood(task.candidate, task.search.scale, task.person, task.model)


def assert_unbiased(logs, exact, precision=0.03):
    """The estimates' mean, and not that of their logs, must be the likelihood."""
    ratios = np.exp(np.array(logs) - exact)
    error = ratios.std(0) / np.sqrt(len(ratios))
    assert (error < precision).all() and (abs(ratios.mean(0) - 1) < 4 * error + 1e-9).all()


def over_all_runs(table, responses, greedy, alpha=0.2, beta=0.3, clusters=()):
    """Σ over every way of seating the trials of P(that run) × Π P(response | run), for the rational model."""
    if not len(table):
        return 1.0
    options = [*clusters, []]
    ones = np.array([(beta + np.sum(members, 0) + 0 * table[0]) / (len(members) + 2 * beta) for members in options])
    cells = np.where(table[0], ones, 1 - ones)
    given_cues = np.array([len(members) or alpha for members in options]) * cells[:, :-1].prod(1)
    seats = given_cues * cells[:, -1]
    seats = 1.0 * np.isclose(seats, seats.max()) if greedy else seats
    later = 0.0
    for place in np.flatnonzero(seats):
        seated = [[*members, table[0]] if own == place else members for own, members in enumerate(options)]
        later += seats[place] * over_all_runs(
            table[1:], responses[1:], greedy, alpha, beta, [one for one in seated if one]
        )
    return chance_of(responses[0], given_cues @ ones[:, -1] / given_cues.sum()) * later / seats.sum()


@pytest.mark.parametrize("sampler", [ONE_PARTICLE, ["sampler=local_map", "sampler.ties=random"]])
def test_the_rational_models_likelihood_against_enumeration(sampler, tmp_path):
    table = np.array([[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
    given = np.array([[0, 1, 1, 1, 0, 1, 0], [1, 0, 0, 1, 1, 0, 1]])
    rows = pd.DataFrame(np.vstack([table, table[::-1]]), columns=["a", "b", "c", "category"])
    rows = rows.assign(participant="p", session=np.repeat([1, 2], 7), response=given.ravel())
    model = ["model=crp_mixture", *sampler, "model.alpha=0.2", "model.beta=0.3", "fit.learners=8"]
    (task,) = planned_fits(sessions(tmp_path, rows), *model, *RULE)
    exact = sum(
        np.log(over_all_runs(*own, "local_map" in sampler[0])) for own in zip([table, table[::-1]], given, strict=True)
    )
    learner = learner_of(task)
    logs = [learner.log_likelihoods(np.empty((1, 0)), 1, seed)[0, 0] for seed in range(1000)]
    assert np.std(logs) > 0.01, "the learner must be random here"
    assert_unbiased(logs, exact)


def switcher_log_likelihood(rows, hazard, scored=None, **rule):
    """One particle is a Markov chain over two states, so the sum over its runs is a forward recursion."""
    states, total, moves = np.full(2, 0.5), 0.0, transitions(hazard)
    for trial, (outcome, response) in enumerate(zip(rows["outcome"], rows["response"], strict=True)):
        if scored is None or scored[trial]:
            states = states * chance_of(response, (moves @ EMISSIONS)[:, 1], **rule)
        total += np.log(states.sum())
        joint = moves * EMISSIONS[:, outcome]
        states = states / states.sum() @ (joint / joint.sum(1, keepdims=True))
    return total


def switcher(rng, hazard, count, name="p"):
    outcomes, state, moves = (
        1 * (rng.random(count) < np.repeat(rng.choice([0.2, 0.8], count // 5), 5)),
        rng.integers(2),
        transitions(hazard),
    )
    responses = []
    for outcome in outcomes:
        responses.append(int(rng.random() < chance_of(1, (moves @ EMISSIONS)[state, 1])))
        joint = moves[state] * EMISSIONS[:, outcome]
        state = int(rng.random() * joint.sum() < joint[1])
    return pd.DataFrame({"participant": name, "outcome": outcomes, "response": responses})


def test_a_users_filter_has_no_bias_under_other_response_settings_and_without_each_fold(tmp_path):
    rows = switcher(np.random.default_rng(0), 0.15, 30)
    settings = ["model.hazard=0.15", "fit.learners=64", "fit.hold_out=response", "fit.folds=2"]
    (task,) = planned_fits(sessions(tmp_path, rows), *HAZARD[:-1], *settings)
    learner, unit = learner_of(task), np.array([[0.55, 0.1], [0.62, 0.2], [0.5, 0.3]])
    values, folds = task.candidate.space.values(unit).values(), task.person.rows.fold
    exact = [
        [
            switcher_log_likelihood(rows, 0.15, scored, sharpness=sharpness, lapse=lapse)
            for scored in (None, folds != 0, folds != 1)
        ]
        for sharpness, lapse in zip(*values, strict=True)
    ]
    assert_unbiased([learner.log_likelihoods(unit, 1, seed) for seed in range(300)], np.array(exact), 0.08)


def test_the_posterior_maximum_and_evidence_against_a_grid(tmp_path):
    rows = switcher(np.random.default_rng(1), 0.08, 80)
    (task,) = planned_fits(sessions(tmp_path, rows), *HAZARD, *RULE, "fit.learners=512")
    fit, logs = finished(task), np.array([switcher_log_likelihood(rows, hazard) for hazard in HAZARDS])
    row = people_table(task.candidate, ["p"], [fit], None).iloc[0]
    assert fit.log_evidence_error < 0.1
    assert fit.log_evidence == pytest.approx(logsumexp(logs) - np.log(len(logs)), abs=4 * fit.log_evidence_error)
    assert np.exp(logs - logsumexp(logs))[row.estimate > HAZARDS].sum() == pytest.approx(0.5, abs=0.18)
    true = switcher_log_likelihood(rows, row.maximum_likelihood)
    assert (
        fit.log_likelihood == pytest.approx(true, abs=4 * fit.log_likelihood_error + 0.05) and true > logs.max() - 0.5
    )


def rated_after_learning(folder):
    """The outcomes leave one particle in either state, and the test item asks whether the next is 1."""
    folder.mkdir(exist_ok=True)
    pd.DataFrame({"participant": "p", "condition": "a", "item": "one", "response": [0.8, 0.7, 0.85, 0.75]}).to_csv(
        folder / "people.csv", index=False
    )
    (folder / "train.csv").write_text("outcome\n0\n1\n1\n")
    (folder / "test.csv").write_text("name,outcome\none,1\n")
    spec = "kind: table\ntable: {columns: {outcome: binary}, target: outcome}\n"
    spec += "conditions: {a: {train: train.csv}}\ntest: test.csv\nhuman: people.csv\n"
    (folder / "study.yaml").write_text(spec)
    states, moves = np.full(2, 0.5), transitions(0.1)
    for outcome in (0, 1, 1):
        joint = moves * EMISSIONS[:, outcome]
        states = states @ (joint / joint.sum(1, keepdims=True))
    return str(folder / "study.yaml"), states, (moves @ EMISSIONS)[:, 1]


RATED = {
    "response.gamma": 3,
    "fit.likelihood": "continuous",
    "fit.scale": "[0,1]",
    "sampler": "particle",
    "sampler.particles": 1,
}
RATED |= {
    f"fit.parameters.response.{key}": value
    for key, value in {"intercept": 0, "slope": 1, "noise": 0.2, "lapse": 0}.items()
}


def test_all_of_a_persons_test_responses_come_from_one_run(tmp_path):
    study, states, ones = rated_after_learning(tmp_path / "study")
    (task,) = planned_fits(study, HAZARD[0], *(f"{key}={value}" for key, value in RATED.items()))
    by_state = norm.logpdf([[0.8], [0.7], [0.85], [0.75]], expit(3 * logit(ones)), 0.2).sum(0)
    fit = finished(task)
    assert fit.log_likelihood == pytest.approx(logsumexp(by_state, b=states), abs=4 * fit.log_likelihood_error + 0.02)
    assert fit.log_evidence == pytest.approx(logsumexp(by_state, b=states), abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("runs", ["each", "average"])
def test_run_and_fit_predict_alike(runs, tmp_path):
    study, states, ones = rated_after_learning(tmp_path / "study")
    exact = states @ expit(3 * logit(ones)) if runs == "each" else expit(3 * logit(states @ ones))
    settings = RATED | {
        "fit.scale": [0, 1],
        "model._target_": SWITCHER,
        "response.runs": runs,
        "chains": 1000,
        "executor": "local",
    }
    ran = thali.run(
        {key: value for key, value in settings.items() if not key.startswith("fit.")}, study=study, out="run"
    )
    found = thali.fit(settings | {"fit.rounds": 0, "fit.batch": 1, "fit.repeats": 2}, study=study, out="fit")
    assert abs(states @ expit(3 * logit(ones)) - expit(3 * logit(states @ ones))) > 0.06
    assert ran.table("predictions")["predicted"][0] == pytest.approx(exact, abs=0.05)
    assert found.table("item_means")["predicted"][0] == pytest.approx(exact, abs=0.05 if runs == "average" else 0.15)
    assert found.table("models")["method"][0] == {"each": "one run", "average": "emulated"}[runs]


@pytest.mark.slow
def test_a_filter_that_cannot_be_resampled_on_responses_is_still_one_run(tmp_path):
    study = raters(tmp_path / "study")
    settings = {
        "model._target_": "tests.support.toys.Coins",
        "sampler": "particle",
        "sampler.particles": 2,
        "executor": "local",
    }
    settings |= {"fit.parameters.model.alpha": "log(0.2, 5)", "fit.learners": 8, "fit.draws": 100, "fit.folds": 2}
    results = thali.fit(settings, study=study, out="run")
    scores = results.table("comparison")
    assert (
        results.complete and (scores["method"] == "one run").all() and scores["held_out_error"].between(0.01, 3).all()
    )


@pytest.mark.slow
def test_intervals_are_calibrated_and_the_group_finds_the_shared_value(tmp_path):
    rng = np.random.default_rng(0)
    hazards = rng.choice(HAZARDS, 80)
    rows = pd.concat([switcher(rng, hazard, 40, f"p{number}") for number, hazard in enumerate(hazards)])
    study = sessions(tmp_path / "study", rows)
    tasks = planned_fits(study, *HAZARD, *RULE, "fit.learners=128", "fit.draws=300")
    fits = [finished(task) for task in tasks]
    table = people_table(tasks[0].candidate, [task.participant for task in tasks], fits, None)
    assert plausible((table["low"] <= hazards) & (hazards <= table["high"])) and plausible(
        table["estimate"] < hazards, 0.5
    )
    logs = np.array(
        [
            [switcher_log_likelihood(own, hazard) for hazard in HAZARDS[2::5]]
            for _, own in rows.groupby("participant", sort=False)
        ]
    )
    misses = (np.array([fit.log_evidence for fit in fits]) - logsumexp(logs, 1) + np.log(60)) / [
        fit.log_evidence_error for fit in fits
    ]
    assert 0.5 < misses.std() < 1.5 and abs(misses.mean()) < 0.6

    group = finished(planned_fits(study, *HAZARD, *RULE, "fit.learners=256", kind="group")[0])
    best = tasks[0].candidate.space.values(group.best[None])["model.hazard"][0]
    true = sum(switcher_log_likelihood(own, best) for _, own in rows.groupby("participant"))
    assert (
        group.log_likelihood == pytest.approx(true, abs=4 * group.log_likelihood_error) and true > logs.sum(0).max() - 1
    )


@pytest.mark.slow
def test_the_groups_fit_of_a_learner_agrees_with_the_exact_one_where_it_is_not_random(tmp_path):
    study, model = learners(tmp_path, 40), [f"model._target_={DELTA}", "fit.parameters.model.rate=linear(0.05,0.9)"]
    (task,) = planned_fits(study, *model, "fit.scale=[0,100]", "fit.learners=1", "fit.draws=2000", kind="group")
    exact, approximate = finished(task), finished(replace(task, candidate=replace(task.candidate, method="one run")))
    assert approximate.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.5)
    assert (abs(approximate.z.mean(0) - exact.z.mean(0)) < 0.5 * exact.z.std(0)).all()
    assert approximate.z.std(0) == pytest.approx(exact.z.std(0), rel=0.3)


@pytest.mark.slow
def test_recovery_simulates_single_runs_and_finds_the_number_of_particles(tmp_path):
    study = sessions(tmp_path / "study", switcher(np.random.default_rng(0), 0.1, 150))
    settings = {"model._target_": SWITCHER, "sampler": "particle", "response.gamma": 3, "executor": "local"}
    settings |= {"fit.parameters": {"sampler.particles": "log(1, 12)", "response.lapse": 0.02}, "fit.learners": 128}
    found = thali.recover(settings | {"recover.participants": 20, "fit.draws": 100}, study=study, out="run").table(
        "recovery"
    )
    assert (found["estimate"] % 1 == 0).all() and found["true"].between(found["low"], found["high"]).mean() >= 0.8
    assert (found["estimate"][found["true"] == 1] <= 2).all() and found["estimate"][found["true"] > 5].median() > 3


class Level:
    """A learner that is not random at all, whose expected value is its first parameter."""

    def runs(self, condition, setting, seeds):
        return np.full((20, len(seeds)), setting["a"])

    def most_runs(self, setting):
        return 4


@pytest.mark.parametrize(("noise", "prior"), [(0.4, None), (30.0, Prior("gamma", (2, 8)))])
def test_shared_settings_neither_blur_a_narrow_posterior_nor_ignore_a_prior(noise, prior):
    given = np.random.default_rng(0).normal(4.3, 0.4, 20)
    free = {"a": Bounds(0, 10, prior=prior), "b": Bounds(0, 1), "c": Bounds(0, 1)}
    model = candidate(free, method="one run", intercept=0.0, slope=1.0, noise=noise, lapse=0.0)
    (person,) = people_of(asked(items(20, "function"), 1, CONTINUOUS, given))
    fit = fit_learner(LearnerLikelihood(model, CONTINUOUS, person, Level()), 1000, 0, np.random.default_rng(0))
    values = model.space.values(model.space.unit_at((np.arange(4000)[:, None] + 0.5) / 4000))["a"]
    logs = norm.logpdf(given, values[:, None], noise).sum(1)
    exact = np.quantile(values, [0.025, 0.975], weights=np.exp(logs - logs.max()), method="inverted_cdf")
    assert fit.log_evidence == pytest.approx(logsumexp(logs) - np.log(4000), abs=4 * fit.log_evidence_error + 0.01)
    assert people_table(model, ["p"], [fit], None).loc[0, ["low", "high"]].tolist() == pytest.approx(
        exact, abs=0.2 * np.ptp(exact)
    )
