"""All participants here are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from tests.support.analysis.runs import Task, make_study, simulated_means, simulated_trials, summary
from thali.analysis.inputs import Response
from thali.analysis.stats import correlation
from thali.analysis.summary.human import summarise_people

PREDICTED = np.array([0.05, 0.1, 0.12, 0.2, 0.23, 0.3])


def fit_of(predicted, human):
    task = Task(method="exact", logs=np.log(predicted)[:, None])
    study = make_study(items=len(predicted), human=human)
    return summary([task], study, responses=[Response(denominator=False)])["fit"].iloc[0]


def test_statistics_agree_with_scipy():
    means = np.array([1.0, 3, 2, 2, 5, 4.5])
    fit = fit_of(PREDICTED, simulated_means(means).iloc[::-1])
    pearson, line = stats.pearsonr(PREDICTED, means), stats.linregress(PREDICTED, means)
    np.testing.assert_allclose(
        [fit.pearson_r, fit.pearson_r_low, fit.pearson_r_high, fit.spearman_rho, fit.slope, fit.intercept],
        [pearson[0], *pearson.confidence_interval(), stats.spearmanr(PREDICTED, means)[0], *line[:2]],
    )
    assert fit.rmse == pytest.approx(np.std(means - line.slope * PREDICTED))
    assert fit[["noise_ceiling", "log_likelihood", "n_trials"]].isna().all()


def test_rounding_noise_breaks_no_ties():
    tied, human = np.array([0.1, 0.1, 0.1, 0.3, 0.3, 0.5]), simulated_means(np.arange(6))
    expected = stats.spearmanr(tied, np.arange(6))[0]
    assert fit_of(tied + 1e-13 * np.arange(6), human).spearman_rho == pytest.approx(expected)


def test_predictions_that_all_tie_have_no_correlation():
    fit = fit_of(0.2 + 1e-13 * np.arange(6), simulated_means(np.arange(6)))
    assert fit[["pearson_r", "spearman_rho"]].isna().all()
    assert fit.rmse == pytest.approx(np.std(np.arange(6)))


def test_a_backwards_model_fits_no_better_than_a_constant():
    fit = fit_of(PREDICTED, simulated_means(-PREDICTED))
    assert (fit.pearson_r, fit.slope, fit.rmse) == pytest.approx((-1, 0, PREDICTED.std()))


@pytest.mark.parametrize("items", [1, 2])
def test_too_few_items_give_no_fit(items):
    fit = fit_of(PREDICTED, simulated_means([1, 2][:items], 0.1))
    assert fit.n_items == items
    assert fit[["pearson_r", "spearman_rho", "rmse"]].isna().all()


def test_intervals_cover_the_truth():
    rng, rho, items = np.random.default_rng(0), 0.8, 18
    truths = {"pearson": rho, "spearman": 6 / np.pi * np.arcsin(rho / 2), "rmse": np.sqrt(1 - rho**2)}
    covered = []
    for x, y in rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], (1500, items)).transpose(0, 2, 1):
        intervals = [
            correlation.correlation_interval(correlation.pearson(x, y), items, ranks=False),
            correlation.correlation_interval(correlation.spearman(x, y), items, ranks=True),
            correlation.rmse_interval(correlation.rising_line(x, y, np.ones(items))[2], items),
        ]
        covered.append([low < truth < high for (low, high), truth in zip(intervals, truths.values(), strict=True)])
    np.testing.assert_allclose(np.mean(covered, 0), 0.95, atol=0.025)


def test_a_few_items_in_the_same_order_get_no_interval():
    low, high = correlation.correlation_interval(np.array([1.0, -1.0, 0.9]), 5, ranks=True)
    assert np.isnan([low, high]).tolist() == [[True, True, False]] * 2


@pytest.mark.parametrize("published", [False, True])
def test_the_noise_ceiling_is_what_the_true_means_score(published):
    rng, truth = np.random.default_rng(1), np.linspace(0, 2, 40)
    ceilings, scores = [], []
    for _ in range(40):
        responses = truth + rng.normal(0, 1.2, (10, 40))
        if published:
            human = simulated_means(responses.mean(0), stats.sem(responses))
        else:  # people who use the scale differently add no noise to a correlation
            human = simulated_trials(responses + rng.normal(0, 3, (10, 1)))
        ceilings.append(summarise_people(human).noise_ceiling)
        scores.append(stats.pearsonr(truth, responses.mean(0))[0])
    assert np.mean(ceilings) == pytest.approx(np.mean(scores), abs=0.015)


def test_each_participant_counts_once_in_a_mean():
    human = pd.concat([simulated_trials(np.array([[0.0, 1], [4, 1]])), simulated_trials(np.array([[2.0, 1]]))])
    assert summarise_people(human).means[["mean", "se"]].to_numpy().tolist() == [[2.5, 1.5], [1, 0]]


def test_the_log_likelihood_of_ratings():
    human = simulated_trials(np.random.default_rng(2).normal(10 * PREDICTED, 1, (8, 6))).iloc[:-4]
    x = np.tile(PREDICTED, 8)[:-4]
    residuals = human.response - np.polyval(np.polyfit(x, human.response, 1), x)
    fit = fit_of(PREDICTED, human)
    assert fit.n_trials == 44
    assert fit.log_likelihood == pytest.approx(stats.norm.logpdf(residuals, 0, np.std(residuals)).sum())


@pytest.mark.parametrize("slope", [15, -15, 1e6])
def test_the_log_likelihood_of_yes_and_no(slope):
    answers = np.random.default_rng(3).random((30, 6)) < special.expit(slope * (PREDICTED - 0.15))

    def loss(line):
        return -special.log_expit((2 * answers - 1) * (line[0] + line[1] * PREDICTED)).sum()

    best = optimize.minimize(loss, [0, 1], bounds=[(None, None), (0, None)]).fun
    assert fit_of(PREDICTED, simulated_trials(answers * 1)).log_likelihood == pytest.approx(-best, abs=1e-3)
