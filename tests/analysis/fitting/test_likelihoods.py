"""Each likelihood against a closed form written another way, and against its own simulator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import chisquare, kstest, norm

from tests.support.fitting.worlds import (
    CHOICE,
    CONTINUOUS,
    Formula,
    answered,
    arranged,
    asked,
    forecasts,
    items,
    replicas,
    surfaces,
    trials,
)
from thali.analysis.fitting.scale import Scale
from thali.analysis.fitting.surface import Surface, evaluated

NOTHING = np.empty((1, 0))
LOGS = np.array([-18.0, -30.0, -24.0])
LINE = {"gamma": 0.1, "intercept": 0.5, "slope": 8.0, "noise": 1.1}
CENTRES = 0.5 + 8 * softmax(0.1 * LOGS)
RATING, ORDINAL = Scale("rating", 0, 6, 1), Scale("ordinal", 0, 6, 1)


def chances(responses, outputs, **parameters):
    (surface,) = surfaces(responses, outputs, **parameters)
    responder, _, rule = surface.predictions(NOTHING)
    return np.exp(responder.log_probabilities(responder.signals(np.reshape(outputs, (-1, 1)) * 1.0), rule)[:, 0])


def test_choices_among_unequally_many_options():
    options = [["0", "1", "2"], ["2", "0"]]
    table = pd.DataFrame({"participant": "p", "condition": "a", "options": options, "response": [2, 1]})
    found = chances(arranged(items(3), table, CHOICE), LOGS, gamma=0.2, lapse=0.1)
    assert found == pytest.approx([0.9 * softmax(0.2 * LOGS)[2] + 0.1 / 3, 0.9 * expit(0.2 * 6) + 0.05])


def test_choices_on_trials():
    odds, given = np.array([0.0, 1.0, -2.0, 3.0]), np.array([1, 0, 0, 1])
    ones = 0.8 * expit(2 * odds) + 0.1
    found = chances(asked(trials(4), 1, CHOICE, given), forecasts(odds), gamma=2.0, lapse=0.2)
    assert found == pytest.approx(np.where(given, ones, 1 - ones))


def test_yes_and_no_are_judged_in_standard_units():
    yes = 0.9 * expit(1.5 * ((LOGS - LOGS.mean()) / LOGS.std() - 0.3)) + 0.05
    responses = asked(items(3), 1, Scale("yes_no"), [1, 0, 1])
    for logs in (LOGS, 7 * LOGS - 100):
        assert chances(responses, logs, slope=1.5, criterion=0.3, lapse=0.1) == pytest.approx(
            [yes[0], 1 - yes[1], yes[2]]
        )


def test_a_labelled_item_is_judged_by_its_odds():
    study = items(2)
    condition = study.conditions["a"]
    study = replace(study, conditions={"a": replace(condition, test=replace(condition.test, labels=np.zeros(2, int)))})
    found = chances(asked(study, 1, Scale("yes_no"), [1, 0]), np.log([0.8, 0.3]), slope=1.0, criterion=0.0, lapse=0.0)
    assert found == pytest.approx([0.8, 0.7])


def test_the_ends_of_a_rating_scale_take_the_tails():
    normal = norm(CENTRES, 1.1)
    mass = [normal.sf(5.5)[0], normal.cdf(0.5)[1], (normal.cdf(3.5) - normal.cdf(2.5))[2]]
    found = chances(asked(items(3), 1, RATING, [6, 0, 3]), LOGS, lapse=0.07, **LINE)
    assert found == pytest.approx(0.93 * np.array(mass) + 0.01)


def test_a_far_rating_keeps_its_tiny_probability():
    found = chances(asked(items(3), 1, RATING, 6), LOGS, lapse=0.0, **(LINE | {"noise": 0.2}))
    assert np.log(found) == pytest.approx(norm.logsf(5.5, CENTRES, 0.2))


def test_ordinal_thresholds_move_with_the_spacing():
    lower, upper = 3 + 3 * (np.array([0.5, 1.5]) / 3) ** 2
    found = chances(asked(items(3), 1, ORDINAL, 4), LOGS, lapse=0.0, spacing=2.0, **LINE)
    assert found == pytest.approx(norm.cdf(upper, CENTRES, 1.1) - norm.cdf(lower, CENTRES, 1.1))


def test_means_add_their_standard_errors_to_the_misfit():
    table = pd.DataFrame({"condition": "a", "item": ["0", "1", "2"], "mean": [5, 1, 3], "se": [0.4, 0.2, np.nan]})
    found = chances(arranged(items(3), table, Scale("means", 1, 5)), LOGS, **LINE)
    assert found == pytest.approx(norm.pdf([5, 1, 3], CENTRES, np.hypot([0.4, 0.2, 0], 1.1)))


@pytest.mark.parametrize(
    ("denominator", "strength"), [("best", np.exp(0.1 * (LOGS + 18))), ("none", np.exp(0.1 * LOGS))]
)
def test_other_denominators(denominator, strength):
    responses = asked(items(3), 1, CONTINUOUS, 2.0)
    (plain,) = surfaces(responses, LOGS, lapse=0.0, **LINE)
    model = replace(plain.candidate, denominator=denominator)
    assert Surface(model, CONTINUOUS, plain.person, evaluated(Formula(LOGS))).predictions(NOTHING)[1][
        :, 0
    ] == pytest.approx(0.5 + 8 * strength)


def test_the_luce_rule_sums_over_items_that_nobody_rated():
    table = pd.DataFrame({"participant": "p", "condition": "a", "item": ["1"], "response": 2.0})
    found = chances(arranged(items(3), table, CONTINUOUS), LOGS, lapse=0.0, **LINE)
    assert found == pytest.approx(norm.pdf(2, CENTRES[1], 1.1))


def test_a_point_between_test_items_is_interpolated():
    table = pd.DataFrame({"participant": "p", "condition": "a", "x": [-0.75, 1.0], "response": [0.0, 9.0]})
    responses = arranged(items(3, "function"), table, CONTINUOUS)
    found = chances(responses, [4, 0, 1], intercept=0.0, slope=1.0, noise=2.0, lapse=0.1)
    assert found == pytest.approx(0.9 * norm.pdf([0, 9], [3, 1], 2) + 0.1 / 20)


@pytest.mark.parametrize(
    ("scale", "levels", "parameters"),
    [
        (RATING, 7, LINE),
        (ORDINAL, 7, LINE | {"spacing": 1.8}),
        (Scale("yes_no"), 2, {"slope": 1.5, "criterion": 0.3}),
    ],
)
def test_simulated_responses_follow_the_likelihood(scale, levels, parameters):
    blank, draws = asked(items(3), 1, scale), 20_000
    expected = np.array([chances(answered(blank, [one] * 3), LOGS, lapse=0.2, **parameters) for one in range(levels)])
    (surface,) = surfaces(blank, LOGS, lapse=0.2, **parameters)
    for item, given in enumerate(replicas(surface, np.empty((draws, 0)), np.random.default_rng(0))):
        assert chisquare(np.bincount(given.astype(int), minlength=levels), draws * expected[:, item]).pvalue > 1e-3


def test_simulated_continuous_responses_follow_the_likelihood():
    blank = asked(items(3), 1, CONTINUOUS)
    (surface,) = surfaces(blank, LOGS, lapse=0.2, **LINE)
    given = replicas(surface, np.empty((20_000, 0)), np.random.default_rng(0))[0]
    assert kstest(given, lambda y: 0.8 * norm.cdf(y, CENTRES[0], 1.1) + 0.2 * (y + 10) / 20).pvalue > 1e-3
