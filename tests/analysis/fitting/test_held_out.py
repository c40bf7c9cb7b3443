"""Held-out scores, pooling, and what they are set beside. All people are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, expit, logsumexp
from scipy.stats import multivariate_normal, norm

from tests.support.fitting.worlds import (
    CHOICE,
    CONTINUOUS,
    Formula,
    answered,
    arranged,
    asked,
    candidate,
    fitted,
    items,
    plausible,
    surfaces,
    trials,
)
from thali.analysis.fitting.bounds import Bounds
from thali.analysis.fitting.estimates import group_table
from thali.analysis.fitting.methods import posterior
from thali.analysis.fitting.person import everybody, people_of
from thali.analysis.fitting.pooling import pool, pooled_scores
from thali.analysis.fitting.priors import Prior
from thali.analysis.fitting.references import LEANINGS, score_references
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.search import Search
from thali.pipeline.fitting.tasks import make_fit

ODDS = np.random.default_rng(5).normal(0, 2, 40)
LEVEL = {"intercept": Bounds(-8, 8, prior=Prior("normal", (0, 1))), "slope": 0.0, "noise": 1.0, "lapse": 0.0}


def choosers(people, **search):
    given = np.random.default_rng(0).random(40 * people) < np.tile(expit(ODDS), people)
    return asked(trials(40), people, CHOICE, 1.0 * given, **search)


def references(responses):
    return score_references(Search((), responses.scale), responses, people_of(responses))


def evidence(given, centre=0.0, spread=1.0):
    """Of responses with unit noise about a level that is normal."""
    return multivariate_normal.logpdf(given - centre, cov=np.eye(len(given)) + spread**2)


def test_a_fold_is_scored_by_the_posterior_of_the_others():
    given = np.random.default_rng(0).normal(1, 1, 10)
    responses = asked(items(10, "function"), 1, CONTINUOUS, given)
    fit, _ = fitted(responses, np.zeros(10), **LEVEL)
    exact = sum(evidence(given) - evidence(given[responses.rows.fold != fold]) for fold in range(5))
    assert fit.held_out_error < 0.1 and fit.held_out == pytest.approx(exact, abs=4 * fit.held_out_error)


def test_trials_are_predicted_from_the_past_or_by_whole_sessions():
    given = np.random.default_rng(0).normal(1, 1, 12)
    table = pd.DataFrame({"participant": "p", "condition": "a", "trial": np.tile(range(4), 3), "response": given})
    table["session"] = np.repeat(list("xyz"), 4)
    from_the_past = sum(
        norm.logpdf(y, given[:t].sum() / (t + 1), np.sqrt(1 + 1 / (t + 1))) for t, y in enumerate(given)
    )
    by_session = sum(evidence(given) - evidence(given[table["session"] != own]) for own in "xyz")
    for hold_out, exact in {"past": from_the_past, "session": by_session}.items():
        fit, _ = fitted(
            arranged(trials(4), table, CONTINUOUS, hold_out=hold_out), np.log([0.5] * 8), gamma=1.0, **LEVEL
        )
        assert fit.held_out == pytest.approx(exact, abs=4 * fit.held_out_error)


def test_pooling_matches_the_normal_hierarchy():
    rng, people = np.random.default_rng(0), 60
    given = rng.normal(rng.normal(0.6, 0.4, (people, 1)), 1, (people, 10))
    responses = asked(items(10, "function"), people, CONTINUOUS, given.ravel(), folds=2)
    fits = [
        posterior(own, 500, rng)[0] for own in surfaces(responses, np.zeros(10), **(LEVEL | {"slope": Bounds(0, 1)}))
    ]
    population, means = pool(fits), given.mean(1)
    spread = np.sqrt(means.var() - 0.1)
    assert population.centre[0] == pytest.approx(means.mean(), abs=0.03)
    assert population.spread[0] == pytest.approx(spread, rel=0.12)
    assert np.sqrt(population.covariance[0, 0]) == pytest.approx(means.std() / np.sqrt(people), rel=0.2)
    shrunk = means.mean() + (means - means.mean()) * spread**2 / means.var()
    assert [population.weights(fit.z) @ fit.z[:, 0] for fit in fits] == pytest.approx(shrunk, abs=0.08)
    # The data say nothing of the second parameter, and neither may the population.
    assert population.spread[1] > 0.9 and population.covariance[1, 1] > 0.25

    folds, known = responses.rows.fold.reshape(people, 10), (means.mean(), spread)
    exact = sum(
        evidence(own, *known) - evidence(own[dealt != fold], *known)
        for own, dealt in zip(given, folds, strict=True)
        for fold in (0, 1)
    )
    alone = sum(fit.held_out for fit in fits)
    assert exact - alone > 3 and pooled_scores(fits).sum() == pytest.approx(exact, abs=2)


def test_a_persons_pooled_score_owes_nothing_to_a_population_that_saw_them():
    responses = asked(
        items(10, "function"), 5, CONTINUOUS, np.random.default_rng(0).normal(np.repeat([0, 0, 0, 0, 2], 10)), folds=2
    )
    fits = [posterior(own, 300, np.random.default_rng(0))[0] for own in surfaces(responses, np.zeros(10), **LEVEL)]
    last, population = fits[-1], pool(fits[:-1])
    gain = 2 * population.log_gain(last.z) - sum(map(population.log_gain, last.fold_z))
    assert gain < -1 and pooled_scores(fits)[-1] == pytest.approx(last.held_out + gain)


def group_fit(responses, rng, draws):
    search, model = Search((), CONTINUOUS, draws=draws), candidate(**LEVEL)
    return model, make_fit(
        "group", search, model, everybody(responses), Formula(np.zeros(responses.questions.size)), rng
    )


def test_as_one_group_each_person_is_predicted_from_the_others():
    given = np.random.default_rng(0).normal(1, 1, (6, 5))
    _, fit = group_fit(asked(items(5, "function"), 6, CONTINUOUS, given.ravel()), np.random.default_rng(0), 5000)
    exact = [evidence(given.ravel()) - evidence(np.delete(given, person, 0).ravel()) for person in range(6)]
    assert fit.by_fold == pytest.approx(exact, abs=0.08)


@pytest.mark.slow
def test_the_groups_interval_allows_for_people_who_differ():
    rng, blank, covered = np.random.default_rng(0), asked(items(20, "function"), 20, CONTINUOUS), []
    for _ in range(200):
        model, fit = group_fit(answered(blank, rng.normal(np.repeat(rng.normal(1, 0.8, 20), 20))), rng, 500)
        row = group_table(model, fit, None, 20).iloc[0]
        covered.append(row.low <= 1 <= row.high)
    assert plausible(covered)


def test_chance_the_usual_response_and_the_ceiling():
    responses = choosers(30, folds=2)
    found, rows = references(responses), responses.rows
    assert found["chance"].tolist() == pytest.approx([40 * np.log(0.5)] * 30)
    own = rows.by_person()[0]

    def laplace(given):
        return betaln(1 + given.sum(), 1 + len(given) - given.sum())

    assert found["baseline_usual"][0] == pytest.approx(
        sum(laplace(own.response) - laplace(own.response[own.fold != fold]) for fold in (0, 1))
    )
    truth = np.log(expit((2 * rows.response - 1) * np.tile(ODDS, 30))).mean()
    assert truth - 0.04 < found["noise_ceiling"].sum() / 1200 < truth


def test_the_baseline_of_the_previous_choice():
    given = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0])
    found, logs = references(asked(trials(18), 1, CHOICE, given, hold_out="past")).iloc[0], np.log(0.5)
    for trial in range(1, 18):
        usual = ((given[:trial] == given[trial]).sum() + 1) / (trial + 2)
        logs = logs + np.log(LEANINGS * (given[trial] == given[trial - 1]) + (1 - LEANINGS) * usual)
    assert found.baseline_last == pytest.approx(logsumexp(logs) - np.log(len(logs)))
    assert found.baseline == found.baseline_last > found.baseline_recent > found.baseline_usual


def test_the_baseline_of_the_previous_rating_nears_the_law_of_a_random_walk():
    given = np.random.default_rng(0).normal(0, 0.3, 200).cumsum()
    found = references(asked(trials(200), 1, CONTINUOUS, given, hold_out="past")).iloc[0]
    law = norm.logpdf(np.diff(given), 0, 0.3).sum()
    assert law - 20 < found.baseline_last < law and found.baseline_usual < law - 100


def test_the_ceiling_needs_other_people_or_standard_errors():
    assert references(choosers(1))["noise_ceiling"].isna().all()
    table = pd.DataFrame({"condition": "a", "item": list("012345"), "mean": np.arange(6.0), "se": 0.4})
    found = references(arranged(items(6), table, Scale("means", 0, 5)))
    assert found["noise_ceiling"][0] == pytest.approx(-6 * norm(0, 0.4).entropy())


def test_a_curve_is_held_out_whole_and_counts_once():
    study = items(5, "function")
    study = replace(study, conditions=dict.fromkeys("abcd", study.conditions["a"]))
    sizes = [40, 25, 10, 3]
    curves = [(p, c, x) for p in "pq" for c, size in zip("abcd", sizes, strict=True) for x in np.linspace(-1, 1, size)]
    table = pd.DataFrame(curves, columns=["participant", "condition", "x"]).assign(response=0.0)
    rows = arranged(study, table, CONTINUOUS, hold_out="condition", folds=2).counted
    by_curve = pd.DataFrame(rows._asdict()).groupby("curve")
    assert by_curve.size().tolist() == 2 * sizes and (by_curve["fold"].nunique() == 1).all()
    assert by_curve["weight"].sum().tolist() == pytest.approx([1] * 8)
    assert by_curve[["person", "fold"]].first().value_counts().tolist() == [2] * 4


def test_padding_is_never_scored():
    table = pd.DataFrame({"participant": list("ppppq"), "condition": "a", "trial": [0, 1, 2, 3, 0], "response": 1.0})
    responses = arranged(trials(4), table.assign(counted=[True, True, True, False, False]), CHOICE)
    assert responses.people == ["p"] and responses.counted.row.tolist() == [0, 1, 2]
    assert references(responses)["n_held_out"].tolist() == [3]
