"""Random-effects model selection against quadrature, and against the package groupBMC."""

import numpy as np
import pandas as pd
import pytest
from groupBMC.groupBMC import GroupBMC
from scipy.special import expit, logsumexp, softmax

from thali.analysis.fitting.selection import selection_tables


def evidences(people, models, gap):
    rng = np.random.default_rng(people)
    return rng.normal(-200, 50, (people, 1)) + gap * (rng.normal(size=(people, models)) + rng.normal(0, 0.4, models))


def tables(logs):
    frame = pd.DataFrame(logs).rename_axis(index="participant", columns="model").stack().rename("log_evidence")
    frequencies, probabilities = selection_tables(
        frame.reset_index().sample(frac=1, random_state=0), np.random.default_rng(0)
    )
    return frequencies.sort_values("model"), probabilities.sort_index().to_numpy().reshape(np.shape(logs))


def group_bmc(logs, prior=None):
    return GroupBMC(logs.T, prior, max_iter=10_000, tolerance=1e-12).get_result()


@pytest.mark.parametrize("shape", [(3, 2, 1), (12, 2, 0.3), (20, 3, 2), (60, 6, 5)])
def test_the_variational_figures_are_those_of_group_bmc(shape):
    (found, _), theirs = tables(logs := evidences(*shape)), group_bmc(logs)
    assert found["variational_frequency"].to_numpy() == pytest.approx(theirs.frequency_mean, abs=1e-4)
    protected = found["variational_protected_exceedance"].to_numpy()
    assert protected == pytest.approx(theirs.protected_exceedance_probability, abs=2e-4)


def test_where_each_persons_model_is_clear_so_are_the_sampled_ones():
    (found, probabilities), theirs = tables(logs := evidences(40, 4, 400)), group_bmc(logs, np.ones(4))
    assert found["frequency"].to_numpy() == pytest.approx(theirs.frequency_mean, abs=0.002)
    assert found["exceedance"].to_numpy() == pytest.approx(theirs.exceedance_probability, abs=0.01)
    assert probabilities == pytest.approx(theirs.attribution.T, abs=0.01)


@pytest.mark.parametrize(("people", "gap"), [(5, 1), (40, 0.1), (40, 1), (120, 0.5), (120, 3)])
def test_the_sampled_posterior_of_three_models_against_quadrature(people, gap):
    logs, side = evidences(people, 3, gap), (np.arange(200) + 1 / 3) / 200
    grid = np.array([(a, b, 1 - a - b) for a in side for b in side if a + b < 1])  # the centroids of equal triangles
    grid = np.vstack([grid, (grid + np.array([1, 1, -2]) / 600)[grid[:, 2] > 2 / 600]])
    chances = softmax(logs, axis=1)
    heights = np.log(grid @ chances.T).sum(1)
    weights, (found, probabilities) = softmax(heights), tables(logs)
    assert found["frequency"].to_numpy() == pytest.approx(weights @ grid, abs=0.015)
    ends = np.quantile(grid, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")
    assert pytest.approx(ends, abs=0.02) == found[["low", "high"]].to_numpy().T
    assert found["exceedance"].to_numpy() == pytest.approx(np.bincount(grid.argmax(1), weights), abs=0.03)
    risk = expit(-people * np.log(3) - logsumexp(heights) + np.log(len(grid)))
    assert found["omnibus_risk"].iloc[0] == pytest.approx(risk, abs=0.015)
    assert probabilities == pytest.approx(chances * ((weights / (chances @ grid.T)) @ grid), abs=0.025)
