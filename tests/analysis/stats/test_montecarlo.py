"""Each error is checked against the scatter of many simulated runs about a known answer."""

import numpy as np
import pytest
from scipy.special import logsumexp

from tests.support.analysis.runs import Task, autoregressive, make_study, summary
from thali.analysis.inputs import Response
from thali.analysis.stats.montecarlo import log_means_without_each

RUNS = 300


def assert_calibrated(estimates, errors, truth):
    ratio = np.sqrt(np.mean(errors**2) / np.mean((estimates - truth) ** 2))
    assert 0.85 < ratio < 1.4


@pytest.mark.parametrize("chains", [1, 4])
def test_errors_of_autocorrelated_chains(chains):
    draws = autoregressive(np.random.default_rng(0), (RUNS, chains, 2, 300), 0.8)
    logs = 0.5 * draws - np.array([[1000], [1001]])
    tasks = [Task(r, c, traces={"x": draws[r, c, 0]}, logs=logs[r, c]) for r, c in np.ndindex(RUNS, chains)]
    tables = summary(tasks, make_study(items=2))
    first = tables["predictions"].query("item == 'item0'")
    assert_calibrated(tables["posterior"]["mean"], tables["posterior"].mcse, 0)
    assert_calibrated(first.log_predictive, first.mcse, -1000 + 0.5**2 / 2)
    assert_calibrated(first.predicted, first.predicted_mcse, 1 / (1 + np.exp(-1)))


def test_errors_of_filters_come_from_their_replicates():
    rng = np.random.default_rng(1)
    level = rng.normal(size=(RUNS, 8))
    tasks = [
        Task(
            r,
            c,
            method="particles",
            traces={"x": level[r, c] + rng.normal(0, 0.1, 50)},
            estimates={"log_evidence": -500 + 0.6 * level[r, c]},
            logs=[np.full(30, 0.5 * level[r, c]), np.zeros(30)],
        )
        for r, c in np.ndindex(level.shape)
    ]
    tables = summary(tasks, make_study(items=2))
    x, evidence = (tables["posterior"].query(f"quantity == '{name}'") for name in ("x", "log_evidence"))
    first = tables["predictions"].query("item == 'item0'")
    np.testing.assert_allclose(evidence["mean"], logsumexp(-500 + 0.6 * level, 1, b=1 / 8))
    assert_calibrated(x["mean"], x.mcse, 0)
    assert_calibrated(evidence["mean"], evidence.mcse, -500 + 0.6**2 / 2)
    assert_calibrated(first.log_predictive, first.mcse, 0.5**2 / 2)
    assert_calibrated(first.predicted, first.predicted_mcse, 0.5)


@pytest.mark.parametrize(("method", "draws"), [("particles", 100), ("chain", 5)])
def test_an_error_that_cannot_be_known_is_null(method, draws):
    values = np.random.default_rng(2).normal(size=(3, draws))
    tables = summary([Task(method=method, traces={"x": values[0]}, logs=values)])
    assert tables["posterior"].mcse.isna().all()
    assert tables["predictions"][["mcse", "predicted_mcse"]].isna().all(axis=None)


def test_the_error_of_the_predictive_is_carried():
    tasks = [Task(chain=chain, logs=np.full((2, 30), -4.0), error=0.3) for chain in range(4)]
    predictions = summary(tasks, make_study(items=2), responses=[Response(0.1)])["predictions"]
    np.testing.assert_allclose(predictions.mcse, 0.3)
    np.testing.assert_allclose(predictions.predicted_mcse, 0.1 * 0.25 * 0.3 * np.sqrt(2))


def test_leaving_out_a_giant_loses_nothing():
    logs = np.array([-1000.0, 0, -1001])
    expected = [logsumexp(np.delete(logs, i), b=0.5) for i in range(3)]
    np.testing.assert_allclose(log_means_without_each(logs), expected)
